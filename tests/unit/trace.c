/* Joining the traces of ranks: clocks, messages and the critical path. */
#include "scheduler/trace/analysis.h"
#include "scheduler/trace/clocks.h"
#include "scheduler/trace/writers.h"
#include "tests/support/harness.h"

#include <stdio.h>

static clock_readings readings(int64_t offset, int64_t lag) {
    clock_readings r;
    for (int i = 0; i <= CLOCK_BARRIERS; i++)
        r.times[i] = offset + INT64_C(1000) * i + (i == 0 ? -5000000 * lag : lag);
    return r;
}

static void barriers_bound_the_offset_of_a_clock(void **state) {
    (void)state;
    clock_readings first = readings(7000000000, 0), beside = readings(7000000000, 300);
    clock_readings elsewhere = readings(40000000000, 300);
    assert_int_equal(clock_offset_between(&first, &beside).nanoseconds, 0);
    clock_offset offset = clock_offset_between(&first, &elsewhere);
    assert_in_range(offset.error, 300, 1000);
    assert_true(llabs(offset.nanoseconds + 33000000000) <= offset.error);
}

static void add(trace_log *log, trace_event e, int64_t after) {
    e.device = e.rank + 1;
    OK(VECTOR_PUSH(&log->events, e));
    if (after)
        OK(VECTOR_PUSH(&log->arrows, ((trace_arrow){after, log->events.count})));
}

static void add_message(trace_log *log, trace_kind kind, int64_t tag, int64_t start,
                        int64_t after) {
    int rank = kind == TRACE_RECEIVE;
    add(log,
        (trace_event){kind, rank, .start = start, .end = start + 10,
                      .message = {.peer = !rank, .tag = tag}},
        after);
}

static void send_to(trace_log *joined, trace_log *log, int64_t offset) {
    char *bytes;
    size_t size;
    OK(trace_log_pack(log, &bytes, &size));
    trace_log_free(log);
    assert_int_equal(size % 8, 0);
    trace_log its = trace_log_borrow(bytes);
    trace_log_shift(&its, offset);
    OK(trace_log_append(joined, &its, (trace_mark){0}, its.events.count));
    free(bytes);
}

/* Rank 1's clock stays behind even when it has been shifted, and it receives in another order. */
static void the_critical_path_follows_messages(void **state) {
    (void)state;
    trace_log first = {.began = 1}, second = {.began = 1}, joined = {0};
    add(&first, (trace_event){.start = 100, .end = 600, .name = trace_add_text(&first, "long")}, 0);
    add_message(&first, TRACE_SEND, 5, 600, 0);
    add_message(&first, TRACE_SEND, 9, 610, 0);
    add_message(&first, TRACE_SEND, 5, 620, 1);
    add_message(&second, TRACE_RECEIVE, 9, 10, 0);
    add_message(&second, TRACE_RECEIVE, 5, 20, 0);
    add_message(&second, TRACE_RECEIVE, 5, 30, 0);
    add(&second, (trace_event){.rank = 1}, 3); /* a marker, which never runs */
    add(&second,
        (trace_event){TRACE_TASK, 1, .start = 40, .end = 800,
                      .name = trace_add_text(&second, "last")},
        4);
    add(&second, (trace_event){.rank = 1, .track = 1, .start = 500, .end = 1100}, 0);
    send_to(&joined, &first, 0);
    send_to(&joined, &second, 50);

    trace_analysis a;
    OK(trace_analyse(&joined, &a));
    const int64_t partners[] = {6, 5, 7}, path[] = {1, 4, 7, 9};
    for (int i = 0; i < COUNT_OF(partners); i++) {
        const trace_event *send = trace_event_at(&joined, 2 + i);
        assert_int_equal(send->message.partner, partners[i]);
        assert_true(trace_event_at(&joined, partners[i])->start >= send->end);
    }
    assert_int_equal(a.critical_path.count, COUNT_OF(path));
    assert_memory_equal(a.critical_path.items, path, sizeof path);
    assert_string_equal(trace_text(&joined, trace_event_at(&joined, 9)->name), "last");
    trace_analysis_free(&a);
    trace_log_free(&joined);
}

static void check_summary_begins_with(trace_log *log, const char *start) {
    FILE *scratch = tmpfile();
    char path[32], line[200];
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(scratch));
    trace_analysis a;
    cleave_file *file;
    OK(trace_analyse(log, &a));
    OK(cleave_file_begin(path, &file));
    OK(cleave_file_end(file, trace_write_summary(&a, file)));
    trace_analysis_free(&a);
    assert_int_equal(fseek(scratch, 0, SEEK_SET), 0);
    assert_non_null(fgets(line, sizeof line, scratch));
    assert_memory_equal(line, start, strlen(start));
    assert_int_equal(fclose(scratch), 0);
}

static void a_stretch_of_a_log_counts_what_it_leaves_out(void **state) {
    (void)state;
    trace_log log = {0}, part = {0};
    add(&log, (trace_event){.name = trace_add_text(&log, "before")}, 0);
    trace_mark since = trace_mark_now(&log);
    add(&log, (trace_event){.name = trace_add_text(&log, "within")}, 1);
    add(&log, (trace_event){TRACE_COPY, .copy = {.task = 2, .writer = 1}}, 2);
    add(&log, (trace_event){.name = trace_add_text(&log, "beyond")}, 3);
    OK(trace_log_append(&part, &log, since, 2));
    assert_true(part.events.count == 2 && part.omitted == 1 && part.arrows.count == 1);
    assert_string_equal(trace_text(&part, part.events.items[0].name), "within");
    assert_int_equal(part.text.count, sizeof "within");
    assert_true(part.events.items[1].copy.task == 1 && part.events.items[1].copy.writer == 0);
    check_summary_begins_with(&log, "# Totals by array");
    check_summary_begins_with(&part, "# The trace was full");
    trace_log_free(&log);
    trace_log_free(&part);
}

UNIT_MAIN(cmocka_unit_test(barriers_bound_the_offset_of_a_clock),
          cmocka_unit_test(the_critical_path_follows_messages),
          cmocka_unit_test(a_stretch_of_a_log_counts_what_it_leaves_out))
