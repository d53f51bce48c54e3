/* Recording a loop body and replaying it. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <stdatomic.h>

typedef struct loop {
    cleave_runtime *runtime;
    cleave_view x, y, index, total;
    cleave_stream *stream;
    cleave_recording *inner;
    int calls;
} loop;

static cleave_recording *record(loop *l, cleave_loop_body body) {
    cleave_recording *recording;
    OK(cleave_record(l->runtime, body, l, &recording));
    return recording;
}

/* x = rotated(x) + 1, through y. Every part needs an element of its neighbour's. */
static cleave_status rotate(void *context) {
    const loop *l = context;
    CLEAVE_TRY(cleave_assign(cleave_rows(l->y, 0, 3), cleave_rows(l->x, 1, 4), NULL));
    CLEAVE_TRY(cleave_assign(cleave_rows(l->y, 3, 4), cleave_rows(l->x, 0, 1), NULL));
    affine_params params = {1, 1};
    return cleave_launch(l->runtime,
                         &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(params),
                                      CLEAVE_ARGS(cleave_out(l->x), cleave_in(l->y))),
                         NULL);
}

static loop make_loop(cleave_runtime *rt) {
    return (loop){rt, make_counting(rt, 4, 4), make_counting(rt, 4, 4)};
}

static void a_replay_equals_submitting_again(void **state) {
    loop l = make_loop(*state);
    int64_t before = settled_stats(*state).tasks;
    cleave_recording *recording = record(&l, rotate);
    int64_t each = settled_stats(*state).tasks - before;
    OK(cleave_replay(recording, 0, NULL));
    HOLDS(l.x, int64_t, 2, 3, 4, 1);
    OK(cleave_replay(recording, 199, NULL));
    OK(cleave_replay(recording, 1, NULL));
    cleave_recording_destroy(recording);
    HOLDS(l.x, int64_t, 202, 203, 204, 201);
    assert_int_equal(settled_stats(*state).tasks - before, 201 * each);
}

static cleave_status count_and_rotate(void *context) {
    ((loop *)context)->calls++;
    return rotate(context);
}

static cleave_status rotate_twice(void *context) {
    return cleave_iterate(((loop *)context)->runtime, count_and_rotate, context, 2);
}

static void iterating_replays_where_it_can(void **state) {
    loop l = make_loop(*state);
    OK(cleave_iterate(*state, count_and_rotate, &l, 0));
    OK(cleave_iterate(*state, count_and_rotate, &l, 5));
    assert_int_equal(l.calls, 1);
    HOLDS(l.x, int64_t, 6, 7, 8, 5);
    OK(cleave_iterate(*state, rotate_twice, &l, 3));
    assert_int_equal(l.calls, 3);
    HOLDS(l.x, int64_t, 14, 11, 12, 13);
    FAILS(cleave_iterate(*state, rotate, &l, -1), CLEAVE_ERR_INVALID, "0 or more");
    FAILS(cleave_iterate(*state, NULL, &l, 1), CLEAVE_ERR_INVALID, "a body");
    OK(cleave_array_destroy(l.y));
    FAILS(cleave_iterate(*state, rotate, &l, 2), CLEAVE_ERR_INVALID, "destroyed");
}

static void a_replay_sees_what_happened_to_the_data(void **state) {
    loop l = make_loop(*state);
    cleave_recording *recording = record(&l, rotate);
    OK(cleave_replay(recording, 3, NULL));
    OK(submit_set(cleave_rows(l.x, 1, 3), 50, CLEAVE_ON(0)));
    OK(cleave_evict(l.y, 0, NULL));
    OK(cleave_replay(recording, 1, NULL));
    OK(cleave_evict(l.x, 0, NULL));
    OK(cleave_write(cleave_at(l.x, 0, 0), &(int64_t){-7}, sizeof(int64_t)));
    OK(cleave_replay(recording, 1, NULL));
    HOLDS(l.x, int64_t, 52, 9, 6, -6);
}

static cleave_status permute_and_sum(void *context) {
    loop *l = context;
    CLEAVE_TRY(cleave_gather(&l->y, l->x, l->index, 0, NULL));
    CLEAVE_TRY(cleave_scatter_add(l->x, l->index, l->y, 0, NULL));
    return cleave_reduce(&l->total, l->y, CLEAVE_SUM, 0, NULL);
}

static void operations_start_again_from_their_indices(void **state) {
    loop l = make_loop(*state);
    l.index = make_vector(*state, CLEAVE_INT64, 4, 2, (int64_t[]){3, 2, 1, 0});
    OK(cleave_gather(&l.y, l.x, l.index, 0, NULL)); /* leaves a plan that must not be used */
    cleave_recording *recording = record(&l, permute_and_sum);
    HOLDS(l.x, int64_t, 0, 2, 4, 6);
    OK(cleave_write(l.index, (int64_t[]){1, 1, 1, -1}, 4 * sizeof(int64_t)));
    OK(cleave_replay(recording, 2, NULL));
    HOLDS(l.x, int64_t, 0, 32, 4, 24);
    HOLDS(l.total, int64_t, 36);

    OK(cleave_write(cleave_at(l.index, 0, 2), &(int64_t){4}, sizeof(int64_t)));
    OK(cleave_replay(recording, 2, NULL));
    FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, "index 4 at position 2");
    OK(cleave_write(l.index, (int64_t[]){0, 0, 0, 0}, 4 * sizeof(int64_t)));
    OK(submit_set(l.x, 1, 0));
    OK(cleave_replay(recording, 1, NULL));
    HOLDS(l.x, int64_t, 5, 1, 1, 1);
}

static atomic_int turns;

/* Fails unless the calls come strictly in turn. */
static cleave_status take_turn(const cleave_call *call) {
    int turn = turns++ % 4;
    return turn == *(const int *)call->params ? CLEAVE_OK
                                              : cleave_fail(CLEAVE_ERR_TASK, "out of turn");
}

static cleave_status order_by_hand(void *context) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = take_turn, .cuda = take_turn);
    const loop *l = context;
    cleave_future *second = NULL, *third = NULL;
    cleave_group *group;
    for (int turn = 0; turn < 2; turn++)
        OK(cleave_submit(l->runtime,
                         &CLEAVE_TASK(.kernel = &kernel, .stream = l->stream, .priority = turn,
                                      CLEAVE_PARAMS(turn)),
                         turn == 1 ? &second : NULL));
    OK(cleave_group_begin(l->runtime, &CLEAVE_OPTIONS(CLEAVE_AFTER(second), .done = &third),
                          &group));
    OK(cleave_submit(
        l->runtime,
        &CLEAVE_TASK(.kernel = &kernel, .group = group, .priority = 2, CLEAVE_PARAMS((int){2})),
        NULL));
    OK(cleave_group_end(group, CLEAVE_OK));
    OK(cleave_submit(l->runtime,
                     &CLEAVE_TASK(.kernel = &kernel, CLEAVE_AFTER(third), .priority = 3,
                                  CLEAVE_PARAMS((int){3})),
                     NULL));
    cleave_future_release(second);
    cleave_future_release(third);
    return CLEAVE_OK;
}

static void streams_groups_and_futures_keep_their_order(void **state) {
    loop l = {*state};
    turns = 0;
    OK(cleave_stream_create(*state, 0, &l.stream));
    cleave_recording *recording = record(&l, order_by_hand);
    OK(cleave_stream_destroy(l.stream));
    cleave_future *done;
    OK(cleave_replay(recording, 50, &CLEAVE_OPTIONS(.done = &done)));
    OK(cleave_future_wait(done));
    cleave_future_release(done);
    assert_int_equal(turns, 4 * 51);
}

static void a_failed_precedent_skips_the_replay(void **state) {
    loop l = make_loop(*state);
    cleave_recording *recording = record(&l, rotate);
    cleave_future *failed;
    int64_t value;
    OK(cleave_submit(*state, &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("broken")),
                     &failed));
    OK(cleave_replay(recording, 2, &CLEAVE_OPTIONS(CLEAVE_AFTER(failed))));
    cleave_future_release(failed);
    FAILS(cleave_read(cleave_at(l.x, 0, 0), &value, sizeof value), CLEAVE_ERR_TASK, "broken");
    FAILS(cleave_wait(*state), CLEAVE_ERR_TASK, "broken");
    OK(cleave_clear_failure(l.x, NULL));
    HOLDS(l.x, int64_t, 2, 3, 4, 1);
}

static cleave_status read_on_host(void *context) {
    int64_t values[4];
    CLEAVE_TRY(rotate(context));
    return cleave_read(((const loop *)context)->x, values, sizeof values);
}

static cleave_group *open_group;

static cleave_status leave_a_group_open(void *context) {
    return cleave_group_begin(((const loop *)context)->runtime, NULL, &open_group);
}

static cleave_status replay_inner(void *context) {
    return cleave_replay(((const loop *)context)->inner, 1, NULL);
}

static cleave_status replace_x(void *context) {
    loop *l = context;
    cleave_view old = l->x;
    l->x = (cleave_view){0};
    CLEAVE_TRY(cleave_copy(&l->x, old, NULL));
    return cleave_array_destroy(old);
}

static void what_cannot_be_replayed_is_refused(void **state) {
    loop l = make_loop(*state);
    cleave_recording *none = NULL;
    FAILS(cleave_record(*state, read_on_host, &l, &none), CLEAVE_ERR_UNSUPPORTED,
          "acquiring a view cannot be recorded");
    HOLDS(l.x, int64_t, 2, 3, 4, 1);
    FAILS(cleave_record(*state, leave_a_group_open, &l, &none), CLEAVE_ERR_INVALID,
          "must end the groups");
    OK(cleave_group_wait(open_group));
    FAILS(cleave_record(*state, replace_x, &l, &none), CLEAVE_ERR_INVALID, "did not create");
    l.inner = record(&l, rotate);
    FAILS(cleave_record(*state, replay_inner, &l, &none), CLEAVE_ERR_UNSUPPORTED,
          "a replay cannot be recorded");
    assert_null(none);
    FAILS(cleave_replay(l.inner, -1, NULL), CLEAVE_ERR_INVALID, "-1 times");
    OK(cleave_array_destroy(l.y));
    FAILS(cleave_replay(l.inner, 1, NULL), CLEAVE_ERR_INVALID, "has been destroyed");
    HOLDS(l.x, int64_t, 4, 5, 2, 3);
}

static void a_replay_keeps_to_a_small_window_and_budget(void **state) {
    loop l = make_loop(restart_with(state, &CLEAVE_CONFIG(.window = 1, .device_memory = 24)));
    cleave_recording *recording = record(&l, rotate);
    OK(cleave_replay(recording, 39, NULL));
    HOLDS(l.x, int64_t, 40, 41, 42, 43);
    assert_in_range(settled_stats(*state).peak_device_bytes, 0, 24);
}

#define INDEXED 9000

/* y = x[index], and then total[index] = x, of which the last duplicate wins. */
static cleave_status gather_and_scatter(void *context) {
    loop *l = context;
    CLEAVE_TRY(cleave_gather(&l->y, l->x, l->index, 0, NULL));
    return cleave_scatter(l->total, l->index, l->x, 0, NULL);
}

static int64_t tasks_in_replay(cleave_runtime *rt, cleave_recording *recording) {
    int64_t before = settled_stats(rt).tasks;
    OK(cleave_replay(recording, 1, NULL));
    return settled_stats(rt).tasks - before;
}

static void a_replay_keeps_its_plans_while_the_index_is_unchanged(void **state) {
    cleave_runtime *rt = *state;
    loop l = {rt, make_counting(rt, INDEXED, 0), make_counting(rt, INDEXED, 0),
              cleave_index(make_counting(rt, INDEXED, 0), "::-1"), make_counting(rt, INDEXED, 0)};
    cleave_view last = cleave_at(l.index, 0, -1), ends = cleave_index(l.total, "::8999");
    cleave_recording *recording = record(&l, gather_and_scatter);
    int64_t kept = tasks_in_replay(rt, recording);
    OK(cleave_add(&l.x, l.x, cleave_int(1), NULL));
    assert_int_equal(tasks_in_replay(rt, recording), kept);
    HOLDS(ends, int64_t, 9000, 1);

    for (int64_t row = INDEXED - 1; row >= 0; row -= INDEXED - 1) {
        OK(cleave_write(last, &row, sizeof row));
        OK(cleave_fill(l.total, NULL, 0, NULL));
        int64_t planning = tasks_in_replay(rt, recording);
        kept = tasks_in_replay(rt, recording);
        assert_true(planning > kept && tasks_in_replay(rt, recording) == kept);
        HOLDS(cleave_at(l.y, 0, -1), int64_t, row + 1);
        HOLDS(ends, int64_t, row ? 0 : 9000, row ? 9000 : 1);
    }

    cleave_future *failed;
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("broken"),
                                  CLEAVE_ARGS(cleave_in(l.x))),
                     &failed));
    OK(cleave_fill(last, NULL, 0, &CLEAVE_OPTIONS(CLEAVE_AFTER(failed))));
    cleave_future_release(failed);
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "broken");
    OK(cleave_replay(recording, 2, NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "broken");
    const cleave_view poisoned[] = {l.index, l.y, l.total};
    for (int i = 0; i < COUNT_OF(poisoned); i++)
        OK(cleave_clear_failure(poisoned[i], NULL));
    assert_true(tasks_in_replay(rt, recording) > kept);
    HOLDS(ends, int64_t, 9000, 1);
}

static cleave_status draw_and_advance(void *context) {
    loop *l = context;
    CLEAVE_TRY(cleave_random(l->y, 100, &CLEAVE_OPTIONS(.seed_array = &l->index)));
    CLEAVE_TRY(cleave_add(&l->x, l->x, l->y, NULL));
    return cleave_add(&l->index, l->index, cleave_int(1), NULL);
}

static void a_replayed_sampler_draws_afresh_from_its_seed_array(void **state) {
    loop l = make_loop(*state);
    l.index = INTEGERS(*state, 1, 0);
    cleave_recording *recording = record(&l, draw_and_advance);
    OK(cleave_replay(recording, 4, NULL));
    cleave_recording_destroy(recording);
    for (uint64_t seed = 100; seed < 105; seed++) {
        OK(cleave_random(l.y, seed, NULL));
        OK(cleave_subtract(&l.x, l.x, l.y, NULL));
    }
    HOLDS(l.x, int64_t, 0, 1, 2, 3);
}

SUITE_MAIN(SUITE_TEST(a_replayed_sampler_draws_afresh_from_its_seed_array),
           SUITE_TEST(a_replay_keeps_its_plans_while_the_index_is_unchanged),
           SUITE_TEST(a_replay_equals_submitting_again), SUITE_TEST(iterating_replays_where_it_can),
           SUITE_TEST(a_replay_sees_what_happened_to_the_data),
           SUITE_TEST(operations_start_again_from_their_indices),
           SUITE_TEST(streams_groups_and_futures_keep_their_order),
           SUITE_TEST(a_failed_precedent_skips_the_replay),
           SUITE_TEST(what_cannot_be_replayed_is_refused),
           SUITE_TEST(a_replay_keeps_to_a_small_window_and_budget))
