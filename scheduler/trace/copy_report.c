/* Writes the report of copies, and the summary that it starts with. */
#include "core/text_file.h"
#include "scheduler/trace/wording.h"
#include "scheduler/trace/writers.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define MOST_ROWS 20
#define MOST_STEPS 24

/* Names may hold line breaks. */
static __attribute__((format(printf, 2, 3))) void put_line(text_file *out, const char *format,
                                                           ...) {
    char line[990];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    for (char *at = line; *at; at++)
        *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    text_print(out, "%s\n", line);
}

cleave_status trace_write_copies(const trace_log *log, cleave_file *file) {
    text_file out = {file};
    TRACE_EACH (e, log)
        if (e->kind == TRACE_COPY)
            put_line(&out, "%s %s %s, %" PRId64 " bytes from %s to %s: %s",
                     trace_name_task(log, e->copy.task).text,
                     e->copy.purpose == MOVE_WRITE_BACK ? "displaced" : "needed",
                     trace_name_region(log, e).text, e->bytes, trace_name_source(log, e),
                     trace_name_target(log, e).text, trace_explain(log, e).text);
    if (log->omitted > 0)
        put_line(&out, "%" PRId64 " tasks and copies did not fit in the trace", log->omitted);
    return text_flush(&out);
}

/* A row of a table. `amount` is bytes or nanoseconds, and `between_ranks` a part of the bytes. */
typedef struct total {
    const char *label;
    int64_t amount, count, between_ranks;
} total;

typedef VECTOR(total) table;

static int compare_labels(const void *a, const void *b) {
    return strcmp(((const total *)a)->label, ((const total *)b)->label);
}

static int compare_amounts(const void *a, const void *b) {
    int64_t x = ((const total *)a)->amount, y = ((const total *)b)->amount;
    return x != y ? (x < y) - (x > y) : compare_labels(a, b);
}

static void add_to(total *sum, const total *part) {
    sum->amount += part->amount;
    sum->count += part->count;
    sum->between_ranks += part->between_ranks;
}

/* Leaves a row for each label, the largest first. The last stands for all that do not fit. */
static void add_up(table *t) {
    if (t->count == 0)
        return;
    qsort(t->items, (size_t)t->count, sizeof(total), compare_labels);
    int64_t rows = 1;
    for (int64_t i = 1; i < t->count; i++) {
        if (compare_labels(&t->items[rows - 1], &t->items[i]) == 0)
            add_to(&t->items[rows - 1], &t->items[i]);
        else
            t->items[rows++] = t->items[i];
    }
    qsort(t->items, (size_t)rows, sizeof(total), compare_amounts);
    for (int64_t i = MOST_ROWS; i < rows; i++) {
        add_to(&t->items[MOST_ROWS - 1], &t->items[i]);
        t->items[MOST_ROWS - 1].label = "(all others)";
    }
    t->count = min64(rows, MOST_ROWS);
}

static void put_totals(text_file *out, const trace_log *log, table *t, bool by_array) {
    const char *by = by_array ? "array" : "cause";
    t->count = 0;
    TRACE_EACH (e, log)
        if (e->kind == TRACE_COPY)
            t->items[t->count++] =
                (total){by_array ? trace_text(log, e->array) : trace_cause(e), e->bytes, 1,
                        e->copy.purpose == MOVE_TO_RANK ? e->bytes : 0};
    add_up(t);
    put_line(out, "# Totals by %s", by);
    put_line(out, "# %14s %14s %9s  %s", "bytes", "between ranks", "copies", by);
    for (const total *row = t->items; row < t->items + t->count; row++)
        put_line(out, "# %14" PRId64 " %14" PRId64 " %9" PRId64 "  %s", row->amount,
                 row->between_ranks, row->count, row->label);
    put_line(out, "#");
}

static double milliseconds(int64_t nanoseconds) {
    return (double)nanoseconds / 1e6;
}

static const trace_event *step_at(const trace_analysis *a, int64_t step) {
    return trace_event_at(a->log, a->critical_path.items[step]);
}

static const char *label_step(const trace_log *log, const trace_event *e) {
    if (e->kind == TRACE_TASK)
        return trace_text(log, e->name);
    return e->kind == TRACE_COPY ? "(copies)" : "(sending and receiving)";
}

/* The rows add up to the time from the path's first start to its last end. */
static void put_path_totals(text_file *out, const trace_analysis *a, table *t) {
    t->count = 0;
    for (int64_t step = 0; step < a->critical_path.count; step++) {
        const trace_event *e = step_at(a, step), *before = step > 0 ? step_at(a, step - 1) : NULL;
        t->items[t->count++] = (total){label_step(a->log, e), e->end - e->start, 1};
        if (before)
            t->items[t->count++] =
                (total){before->rank == e->rank ? "(waiting to be submitted or for a device)"
                                                : "(waiting for a message)",
                        e->start - before->end, 1};
    }
    add_up(t);
    put_line(out, "# %14s %9s  %s", "ms", "times", "spent on");
    for (const total *row = t->items; row < t->items + t->count; row++)
        put_line(out, "# %14.3f %9" PRId64 "  %s", milliseconds(row->amount), row->count,
                 row->label);
}

static void put_step(text_file *out, const trace_log *log, const trace_event *e) {
    bool is_copy = e->kind == TRACE_COPY;
    phrase what =
        is_copy ? trace_name_region(log, e) : trace_name_task(log, trace_number_of(log, e));
    put_line(out, "# %14.3f %9.3f  %s%s %s %s", milliseconds(e->start - log->began),
             milliseconds(e->end - e->start), is_copy ? "copy of " : "", what.text,
             is_copy ? "to" : "on",
             is_copy ? trace_name_target(log, e).text : trace_name_device(log, e->device));
}

static void put_critical_path(text_file *out, const trace_analysis *a, table *t) {
    int64_t steps = a->critical_path.count, left_out = steps - MOST_STEPS;
    int64_t work = steps > 0 ? a->facts[a->critical_path.items[steps - 1]].chain_time : 0;
    put_line(
        out,
        "# The critical path has %" PRId64 " step%s, with %.3f ms of work in a trace of %.3f ms",
        steps, steps == 1 ? "" : "s", milliseconds(work), milliseconds(a->ended - a->log->began));
    put_path_totals(out, a, t);
    put_line(out, "# %14s %9s  %s", "at ms", "for ms", "step");
    for (int64_t step = 0; step < steps; step++) {
        if (step == MOST_STEPS / 2 && left_out > 0) {
            put_line(out, "# %24s  ... and %" PRId64 " more, which the timeline marks", "",
                     left_out);
            step += left_out;
        }
        put_step(out, a->log, step_at(a, step));
    }
    put_line(out, "#");
}

cleave_status trace_write_summary(const trace_analysis *a, cleave_file *file) {
    table t = {0};
    CLEAVE_TRY(VECTOR_RESERVE(&t, max64(a->log->events.count, 2 * a->critical_path.count) + 1));
    text_file out = {file};
    if (a->log->omitted > 0)
        put_line(&out,
                 "# The trace was full: all that follows leaves out the last %" PRId64
                 " of %" PRId64 " tasks and copies",
                 a->log->omitted, a->log->omitted + a->log->events.count);
    put_totals(&out, a->log, &t, true);
    put_totals(&out, a->log, &t, false);
    put_critical_path(&out, a, &t);
    VECTOR_FREE(&t);
    return text_flush(&out);
}
