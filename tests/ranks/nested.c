/* Work that nests within a rank: the sort's second level, children, and replay. Every rank makes
 * every assertion. */
#include "core/clock.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"
#include "tests/support/sorting.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int64_t bytes_sent(cleave_runtime *rt) {
    return settled_stats(rt).bytes_between_ranks;
}

static int last_device(const cleave_runtime *rt) {
    return cleave_device_count(rt) - 1;
}

static int64_t *draw(int64_t count, int64_t kinds) {
    random_source random = {(uint64_t)(count + kinds)};
    int64_t *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = random_between(&random, 0, kinds - 1);
    return values;
}

/* Each rank ends up with only its own parts. */
static cleave_view spread_out(cleave_runtime *rt, const int64_t *values, int64_t count,
                              cleave_layout layout) {
    cleave_view array = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(count), .layout = layout);
    OK(cleave_assign(array, make_vector(rt, CLEAVE_INT64, count, 0, values), NULL));
    return array;
}

static void check_sorted(cleave_view view, const int64_t *values, bool positions) {
    void *expected = reference_sort(CLEAVE_INT64, values, view.shape[0], positions);
    check_bytes(view, expected, (size_t)view.shape[0] * sizeof *values, __FILE__, __LINE__);
    free(expected);
}

static void a_sort_is_stable_in_any_layout(void **state) {
    cleave_runtime *rt = *state;
    const int64_t count = 2000;
    const cleave_layout layouts[] = {
        {0}, {.block = 150}, {.block = 4}, {.replicated = true}, {.devices = CLEAVE_ON(3)}};
    int64_t *values = draw(count, 7);
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        CLEAVE_SCOPE();
        cleave_view in = spread_out(rt, values, count, layouts[i]);
        cleave_view out = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(count),
                                     .layout = layouts[(i + 1) % COUNT_OF(layouts)]);
        out = i % 2 == 1 ? cleave_index(out, "::-1") : out;
        OK(cleave_argsort(&out, in, NULL));
        check_sorted(out, values, true);
        OK(cleave_iota(out, cleave_int(0), cleave_int(1), NULL));
        OK(cleave_sort_by((cleave_view[]){in, out}, CLEAVE_VIEWS(in, out), &in, 1, 0, NULL));
        check_sorted(in, values, false);
        check_sorted(out, values, true);
    }
    free(values);
}

static void a_sort_sends_the_values_that_change_ranks(void **state) {
    cleave_runtime *rt = *state;
    const int64_t count = 60000, size = 8 * count, ranks = cleave_rank_count(rt);
    int64_t *values = draw(count, INT32_MAX);
    cleave_view array = spread_out(rt, values, count, (cleave_layout){0});
    const int64_t before = bytes_sent(rt);
    OK(cleave_sort(&array, array, NULL));
    const int64_t once = bytes_sent(rt), least = size * (ranks - 1) / ranks;
    assert_in_range(once - before, least - size / 50, least + size / 20);
    OK(cleave_sort(&array, array, NULL));
    assert_in_range(bytes_sent(rt) - once, 0, size / 200);
    check_sorted(array, values, false);
    free(values);
}

static void data_far_beyond_the_budget_stays_on_the_hosts(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = KIB));
    const int64_t count = 6000;
    int64_t *values = draw(count, 100);
    cleave_view in = make_vector(rt, CLEAVE_INT64, count, 0, values), order = {0};
    OK(cleave_argsort(&order, in, NULL));
    check_sorted(order, values, true);
    cleave_view backwards = cleave_index(in, "::-1");
    OK(cleave_sort(&backwards, in, NULL));
    check_sorted(backwards, values, false);
    assert_int_equal(settled_stats(rt).bytes_to_device, 0);
    free(values);
}

static void a_failed_input_poisons_the_sorted_output(void **state) {
    cleave_runtime *rt = *state;
    cleave_view in = make_counting(rt, 600, 0), out = make_counting(rt, 600, 0);
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("broken"),
                                  CLEAVE_ARGS(cleave_inout(cleave_rows(in, 590, 600)))),
                     NULL));
    OK(cleave_sort(&out, in, &CLEAVE_OPTIONS(.descending = true)));
    FAILS(cleave_read(cleave_at(out, 0, 300), &(int64_t){0}, sizeof(int64_t)), CLEAVE_ERR_TASK,
          "broken");
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "broken");
    OK(cleave_clear_failure(out, NULL));
    HOLDS(cleave_index(out, "::250"), int64_t, 0, 250, 500);
}

/* Only the last rank has a task behind the hold. The others would wait for its messages. */
static void a_sort_or_gather_behind_a_hold_is_refused_on_all_ranks(void **state) {
    cleave_runtime *rt = *state;
    const int64_t count = 600;
    cleave_view from = make_counting(rt, count, 0), to = make_counting(rt, count, 0);
    cleave_view unrelated = make_counting(rt, count, 0), out = make_counting(rt, count, 0);
    cleave_view rolled = make_counting(rt, count, 0);
    const cleave_buffer *held;
    cleave_future *done;
    OK(cleave_acquire(cleave_rows(from, count - 1, count), CLEAVE_INOUT, &held));
    OK(cleave_assign(to, from, &CLEAVE_OPTIONS(.done = &done)));
    OK(cleave_roll(&rolled, to, count / 2, 0, NULL));
    const cleave_options after = CLEAVE_OPTIONS(CLEAVE_AFTER(done));
    FAILS(cleave_sort(&out, rolled, NULL), CLEAVE_ERR_DEADLOCK, "would wait for ever");
    FAILS(cleave_gather(&out, from, rolled, 0, NULL), CLEAVE_ERR_DEADLOCK, "would wait for ever");
    FAILS(cleave_sort(&out, unrelated, &after), CLEAVE_ERR_DEADLOCK, "would wait for ever");
    OK(cleave_sort(&unrelated, unrelated, &CLEAVE_OPTIONS(.descending = true)));
    OK(cleave_gather(&out, to, unrelated, 0, NULL));
    *(int64_t *)held->data = -1;
    cleave_release(held);
    cleave_future_release(done);
    HOLDS(cleave_index(out, "::250"), int64_t, -1, 349, 99);
    OK(cleave_sort(&out, rolled, NULL));
    HOLDS(cleave_index(out, "::250"), int64_t, -1, 249, 499);
}

/* Value i is (i * 7) % 1100, so each of those occurs twice. */
static void ordering_is_right_beyond_64_devices(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "emu:24"));
    const int64_t count = 2200;
    assert_true(cleave_device_count(rt) > CLEAVE_MAX_DEVICES);
    int64_t *values = draw(count, 1);
    for (int64_t i = 0; i < count; i++)
        values[i] = i * 7 % 1100;
    cleave_view in = spread_out(rt, values, count, (cleave_layout){0});
    cleave_view order = {0}, sorted = {0}, largest = {0}, places = {0}, distinct = {0}, sums = {0};
    OK(cleave_argsort(&order, in, NULL));
    check_sorted(order, values, true);
    OK(cleave_sort(&sorted, in, NULL));
    OK(cleave_top_k(&largest, NULL, in, 3, 0, NULL));
    HOLDS(largest, int64_t, 1099, 1099, 1098);
    OK(cleave_searchsorted(&places, sorted, cleave_rows(in, count - 2, count), NULL));
    HOLDS(places, int64_t, 2172, 2186);
    OK(cleave_unique(&distinct, NULL, NULL, NULL, sorted, NULL));
    HOLDS(cleave_index(distinct, "99::500"), int64_t, 99, 599, 1099);
    OK(cleave_groupby(&sums, in, CLEAVE_SUM, &CLEAVE_GROUPING(.keys = in, .groups = 1100), NULL));
    HOLDS(cleave_index(sums, "99::500"), int64_t, 198, 1198, 2198);
    free(values);
}

typedef struct family {
    cleave_view in, out;
    int device;
} family;

/* out = sort(in)[argsort(in)] + sum(in), by way of arrays of its own. */
static cleave_status call_operations(const cleave_call *call) {
    const family *f = call->params;
    CLEAVE_SCOPE();
    cleave_view sorted = CLEAVE_NEW(call->runtime, CLEAVE_INT64, CLEAVE_SHAPE(f->in.shape[0]));
    cleave_view order = {0}, taken = {0}, total = {0}, out = f->out;
    cleave_device_range own = cleave_rank_devices(call->runtime, cleave_rank(call->runtime));
    for (cleave_part part = {0}; cleave_next_part(f->in, &part);)
        if (part.device < own.first || part.device >= own.first + own.count)
            return cleave_fail(CLEAVE_ERR_TASK, "device %d is another rank's", part.device);
    CLEAVE_TRY(cleave_sort(&sorted, f->in, NULL));
    CLEAVE_TRY(cleave_argsort(&order, f->in, NULL));
    CLEAVE_TRY(cleave_gather(&taken, sorted, order, 0, NULL));
    CLEAVE_TRY(cleave_reduce(&total, f->in, CLEAVE_SUM, 0, NULL));
    return cleave_add(&out, taken, total, NULL);
}

static cleave_status name_a_device(const cleave_call *call) {
    const family *f = call->params;
    return submit_set(cleave_rows(f->out, 0, 1), 5, CLEAVE_ON(f->device));
}

static cleave_status submit_parent(cleave_status (*function)(const cleave_call *), family f) {
    cleave_runtime *rt = cleave_runtime_of(f.in);
    const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = function);
    return cleave_submit(rt,
                         &CLEAVE_TASK(.kernel = &kernel, .on_host = true,
                                      .home_range = {last_device(rt), 1}, CLEAVE_PARAMS(f),
                                      CLEAVE_ARGS(cleave_for_children(cleave_in(f.in)),
                                                  cleave_for_children(cleave_out(f.out)))),
                         NULL);
}

static void children_call_operations_on_their_parents_rank(void **state) {
    cleave_runtime *rt = *state;
    const int64_t count = 600, total = count * (count - 1) / 2, ranks = cleave_rank_count(rt);
    cleave_view in = make_vector(rt, CLEAVE_INT64, count, 0, NULL), later = {0};
    cleave_view out = make_vector(rt, CLEAVE_INT64, count, 0, NULL);
    OK(cleave_iota(in, cleave_int(count - 1), cleave_int(-1), NULL));
    const int64_t before = bytes_sent(rt);
    OK(submit_parent(call_operations, (family){in, out}));
    assert_int_equal(bytes_sent(rt) - before, 8 * count * (ranks - 1) / ranks);
    OK(cleave_subtract(&later, out, cleave_int(total), NULL));
    HOLDS(cleave_index(later, "::250"), int64_t, 599, 349, 99);
}

static void a_child_cannot_name_another_ranks_device(void **state) {
    cleave_runtime *rt = *state;
    cleave_view in = make_counting(rt, 6, 0), out = make_vector(rt, CLEAVE_INT64, 6, 0, NULL);
    OK(cleave_iota(out, cleave_int(10), cleave_int(1), NULL));
    OK(submit_parent(name_a_device, (family){in, out, last_device(rt)}));
    HOLDS(out, int64_t, 5, 11, 12, 13, 14, 15);
    OK(submit_parent(name_a_device, (family){in, out, 0}));
    FAILS(cleave_wait(rt), CLEAVE_ERR_UNSUPPORTED, "stays on its parent's rank");
}

static cleave_view made_in_a_kernel;

static cleave_status make_and_destroy(const cleave_call *call) {
    made_in_a_kernel = cleave_detach(CLEAVE_NEW(call->runtime, CLEAVE_INT64, CLEAVE_SHAPE(6)));
    return cleave_array_destroy(*(const cleave_view *)call->params);
}

static void a_kernels_arrays_are_its_ranks_and_the_others_are_not(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = make_and_destroy);
    cleave_runtime *rt = *state;
    cleave_view shared = make_counting(rt, 6, 0);
    for (int rank = 0; rank < cleave_rank_count(rt); rank++)
        OK(cleave_submit(rt,
                         &CLEAVE_TASK(.kernel = &kernel, .on_host = true, CLEAVE_PARAMS(shared),
                                      .home_range = {cleave_rank_devices(rt, rank).first, 1}),
                         NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_UNSUPPORTED, "cannot destroy it");
    FAILS(submit_set(made_in_a_kernel, 1, 0), CLEAVE_ERR_UNSUPPORTED, "this rank alone");
    FAILS(cleave_add(&shared, shared, made_in_a_kernel, NULL), CLEAVE_ERR_UNSUPPORTED,
          "this rank alone");
    OK(cleave_array_destroy(made_in_a_kernel));
    HOLDS(shared, int64_t, 0, 1, 2, 3, 4, 5);
}

typedef struct loop {
    cleave_view x, y, index, total;
    int calls;
} loop;

static loop make_loop(cleave_runtime *rt) {
    const int64_t count = 300;
    int64_t *values = draw(count, count);
    loop l = {spread_out(rt, values, count, (cleave_layout){0}),
              make_vector(rt, CLEAVE_INT64, count, 0, NULL),
              spread_out(rt, values, count, (cleave_layout){0})};
    free(values);
    return l;
}

static cleave_status step(void *context) {
    loop *l = context;
    l->calls++;
    CLEAVE_SCOPE();
    cleave_view taken = {0}, sums = {0};
    const mix_params params = {1, MIX_REPLACE};
    CLEAVE_TRY(
        cleave_launch(cleave_runtime_of(l->x),
                      &CLEAVE_TASK(.kernel = &mix_kernel, CLEAVE_PARAMS(params),
                                   CLEAVE_ARGS(cleave_out(l->y), cleave_halo(cleave_in(l->x), 1))),
                      NULL));
    CLEAVE_TRY(cleave_gather(&taken, l->y, l->index, 0, NULL));
    CLEAVE_TRY(cleave_groupby(&sums, taken, CLEAVE_MAX,
                              &CLEAVE_GROUPING(.keys = l->index, .groups = 300), NULL));
    CLEAVE_TRY(cleave_sort(&l->x, sums, NULL));
    return cleave_reduce(&l->total, l->x, CLEAVE_SUM, 0, NULL);
}

static void disturb(const loop *l) {
    OK(submit_set(cleave_rows(l->x, 0, 120), 3, CLEAVE_ON(last_device(cleave_runtime_of(l->x)))));
    OK(cleave_iota(l->index, cleave_int(299), cleave_int(-1), NULL));
}

static void a_replay_equals_the_plain_loop_and_sends_no_more(void **state) {
    cleave_runtime *rt = *state;
    loop plain = make_loop(rt), replayed = make_loop(rt);
    plain.total = CLEAVE_NEW(rt, CLEAVE_INT64);
    replayed.total = CLEAVE_NEW(rt, CLEAVE_INT64);
    const cleave_stats start = settled_stats(rt);
    for (int pass = 0; pass < 4; pass++) {
        if (pass == 2)
            disturb(&plain);
        OK(step(&plain));
    }
    const cleave_stats middle = settled_stats(rt);
    cleave_recording *recording;
    OK(cleave_record(rt, step, &replayed, &recording));
    OK(cleave_replay(recording, 1, NULL));
    disturb(&replayed);
    OK(cleave_replay(recording, 2, &CLEAVE_OPTIONS(.priority = 1)));
    cleave_recording_destroy(recording);
    const cleave_stats end = settled_stats(rt);
    assert_int_equal(replayed.calls, 1);
    assert_in_range(end.bytes_between_ranks - middle.bytes_between_ranks, 1,
                    middle.bytes_between_ranks - start.bytes_between_ranks);
    assert_in_range(end.tasks - middle.tasks, 1, middle.tasks - start.tasks);
    int64_t expected[300], total;
    OK(cleave_read(plain.x, expected, sizeof expected));
    OK(cleave_read(plain.total, &total, sizeof total));
    check_bytes(replayed.x, expected, sizeof expected, __FILE__, __LINE__);
    HOLDS(replayed.total, int64_t, total);
}

static void a_replay_recovers_from_a_bad_index(void **state) {
    cleave_runtime *rt = *state;
    loop loops[] = {make_loop(rt), make_loop(rt)};
    cleave_recording *recording = NULL;
    int64_t totals[2];
    for (int i = 0; i < 2; i++) {
        loop *l = &loops[i];
        l->total = CLEAVE_NEW(rt, CLEAVE_INT64);
        OK(i == 0 ? step(l) : cleave_record(rt, step, l, &recording));
        OK(submit_set(cleave_rows(l->index, 299, 300), 300, 0));
        OK(i == 0 ? step(l) : cleave_replay(recording, 1, NULL));
        FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, "300");
        OK(cleave_clear_failure(l->x, NULL));
        OK(cleave_clear_failure(l->y, NULL));
        OK(cleave_clear_failure(l->total, NULL));
        disturb(l);
        OK(i == 0 ? step(l) : cleave_replay(recording, 1, NULL));
        OK(cleave_read(l->total, &totals[i], sizeof totals[i]));
    }
    assert_int_equal(totals[0], totals[1]);
}

/* Writes x and y with one operation of each family, none of which may wait. */
static cleave_status mix_families(void *context) {
    loop *l = context;
    CLEAVE_SCOPE();
    cleave_view bins = {0}, rolled = {0}, squares = cleave_reshape(l->y, 2, (int64_t[]){20, 15});
    cleave_view offsets = CLEAVE_NEW(cleave_runtime_of(l->x), CLEAVE_INT64, CLEAVE_SHAPE(101));
    cleave_view front = cleave_rows(l->x, 0, 100), back = cleave_rows(l->x, 250, 300);
    cleave_view columns = cleave_rows(l->x, 100, 115);
    CLEAVE_TRY(cleave_scan(&l->y, l->x, CLEAVE_SUM, 0, NULL));
    CLEAVE_TRY(cleave_scatter_add(l->y, l->index, l->x, 0, NULL));
    CLEAVE_TRY(cleave_sort_axis(&squares, squares, 0, &CLEAVE_OPTIONS(.descending = true)));
    CLEAVE_TRY(cleave_reduce(&columns, squares, CLEAVE_MAX, 0, NULL));
    CLEAVE_TRY(cleave_iota(offsets, cleave_int(0), cleave_int(3), NULL));
    CLEAVE_TRY(cleave_reduce_segments(&front, l->y, CLEAVE_MIN, offsets, 0, NULL));
    CLEAVE_TRY(cleave_top_k(&back, NULL, l->y, 50, 0, NULL));
    CLEAVE_TRY(
        cleave_histogram(&bins, NULL, l->index, NULL, cleave_int(300), (double[]){0, 300}, NULL));
    CLEAVE_TRY(cleave_roll(&rolled, bins, 7, 0, NULL));
    CLEAVE_TRY(cleave_add(&l->x, l->x, rolled, NULL));
    const affine_params params = {1, 1};
    return cleave_launch(cleave_runtime_of(l->x),
                         &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(params),
                                      CLEAVE_ARGS(cleave_out(l->y), cleave_in(l->x))),
                         NULL);
}

static cleave_status mix_in_a_kernel(const cleave_call *call) {
    loop l = *(const loop *)call->params;
    return cleave_iterate(call->runtime, mix_families, &l, 2);
}

static void operations_give_the_same_in_a_kernel_and_in_a_replay(void **state) {
    static const cleave_kernel parent = CLEAVE_KERNEL(.cpu = mix_in_a_kernel);
    cleave_runtime *rt = *state;
    loop plain = make_loop(rt), replayed = make_loop(rt), nested = make_loop(rt);
    for (int pass = 0; pass < 2; pass++)
        OK(mix_families(&plain));
    OK(cleave_iterate(rt, mix_families, &replayed, 2));
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &parent, .on_host = true, CLEAVE_PARAMS(nested),
                                  .home_range = {last_device(rt), 1},
                                  CLEAVE_ARGS(cleave_for_children(cleave_inout(nested.x)),
                                              cleave_for_children(cleave_out(nested.y)),
                                              cleave_for_children(cleave_in(nested.index)))),
                     NULL));
    int64_t expected[300];
    OK(cleave_read(plain.y, expected, sizeof expected));
    check_bytes(replayed.y, expected, sizeof expected, __FILE__, __LINE__);
    check_bytes(nested.y, expected, sizeof expected, __FILE__, __LINE__);
}

#define TURNS 3

static int64_t times[4 * TURNS];
static int turns_taken;

/* Ranks of one machine share its clock. An earlier turn takes longer. */
static cleave_status take_turn(const cleave_call *call) {
    const int turn = *(const int *)call->params;
    usleep((useconds_t)(TURNS - turn) * 1000);
    times[turns_taken++] = monotonic_nanoseconds();
    return CLEAVE_OK;
}

typedef struct relay {
    cleave_runtime *runtime;
    cleave_stream *stream;
} relay;

/* Two turns on the last rank's stream, and then one on the first rank. */
static cleave_status take_turns(void *context) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = take_turn);
    const relay *r = context;
    cleave_future *second = NULL;
    for (int turn = 0; turn < TURNS; turn++) {
        cleave_task t = CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(turn), CLEAVE_AFTER(second));
        t.stream = turn < 2 ? r->stream : NULL;
        t.devices = turn < 2 ? 0 : CLEAVE_ON(0);
        CLEAVE_TRY(cleave_submit(r->runtime, &t, turn == 1 ? &second : NULL));
    }
    cleave_future_release(second);
    return CLEAVE_OK;
}

static cleave_status give_times(const cleave_call *call) {
    memcpy(call->args[0].data, times, sizeof times);
    return CLEAVE_OK;
}

static void read_times(cleave_runtime *rt, int of_device, int64_t *result) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = give_times);
    cleave_view copy = make_vector(rt, CLEAVE_INT64, COUNT_OF(times), 1, NULL);
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(of_device),
                                  CLEAVE_ARGS(cleave_out(copy))),
                     NULL));
    OK(cleave_read(copy, result, sizeof times));
}

static void passes_keep_the_order_of_streams_and_futures(void **state) {
    relay r = {*state};
    cleave_recording *recording;
    cleave_future *done;
    int64_t first[COUNT_OF(times)], last[COUNT_OF(times)];
    OK(cleave_stream_create(*state, last_device(*state), &r.stream));
    OK(cleave_record(*state, take_turns, &r, &recording));
    OK(cleave_replay(recording, 1, NULL));
    OK(cleave_stream_destroy(r.stream));
    OK(cleave_replay(recording, 2, &CLEAVE_OPTIONS(.done = &done)));
    OK(cleave_future_wait(done));
    cleave_future_release(done);
    read_times(*state, 0, first);
    read_times(*state, last_device(*state), last);
    for (int64_t pass = 0; pass < 4; pass++) {
        assert_true(last[2 * pass] > (pass > 0 ? first[pass - 1] : 0));
        assert_true(first[pass] > last[2 * pass + 1]);
    }
}

static cleave_status read_total(void *context) {
    CLEAVE_TRY(step(context));
    return cleave_read(((const loop *)context)->total, &(int64_t){0}, sizeof(int64_t));
}

static void what_cannot_be_replayed_is_refused_on_all_ranks(void **state) {
    loop l = make_loop(*state);
    cleave_recording *recording = NULL;
    l.total = CLEAVE_NEW(*state, CLEAVE_INT64);
    FAILS(cleave_record(*state, read_total, &l, &recording), CLEAVE_ERR_UNSUPPORTED,
          "cannot be recorded");
    OK(cleave_record(*state, step, &l, &recording));
    OK(cleave_array_destroy(l.index));
    FAILS(cleave_replay(recording, 1, NULL), CLEAVE_ERR_INVALID, "has been destroyed");
}

SUITE_MAIN(SUITE_TEST(a_sort_is_stable_in_any_layout),
           SUITE_TEST(a_sort_sends_the_values_that_change_ranks),
           SUITE_TEST(data_far_beyond_the_budget_stays_on_the_hosts),
           SUITE_TEST(a_failed_input_poisons_the_sorted_output),
           SUITE_TEST(a_sort_or_gather_behind_a_hold_is_refused_on_all_ranks),
           SUITE_TEST(ordering_is_right_beyond_64_devices),
           SUITE_TEST(children_call_operations_on_their_parents_rank),
           SUITE_TEST(a_child_cannot_name_another_ranks_device),
           SUITE_TEST(a_kernels_arrays_are_its_ranks_and_the_others_are_not),
           SUITE_TEST(a_replay_equals_the_plain_loop_and_sends_no_more),
           SUITE_TEST(a_replay_recovers_from_a_bad_index),
           SUITE_TEST(operations_give_the_same_in_a_kernel_and_in_a_replay),
           SUITE_TEST(passes_keep_the_order_of_streams_and_futures),
           SUITE_TEST(what_cannot_be_replayed_is_refused_on_all_ranks))
