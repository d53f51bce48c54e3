/* One runtime across the ranks of an mpirun. Every rank makes every assertion. */
#include "core/clock.h"
#include "ranks/pairs.h"
#include "scheduler/graph/runtime.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <cleave/dlpack.h>

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int64_t bytes_sent(cleave_runtime *rt) {
    return settled_stats(rt).bytes_between_ranks;
}

static int last_device(const cleave_runtime *rt) {
    return cleave_device_count(rt) - 1;
}

/* int64 0, 1, 2, ... that each part's own rank has written. */
static cleave_view make_spread(cleave_runtime *rt, int64_t count) {
    cleave_view array = make_vector(rt, CLEAVE_INT64, count, 0, NULL);
    OK(cleave_iota(array, cleave_int(0), cleave_int(1), NULL));
    return array;
}

typedef struct sighting {
    int64_t rank, time;
} sighting;

/* Ranks of one machine share its clock. */
static cleave_status sight(const cleave_call *call) {
    if (call->params)
        usleep(*(const useconds_t *)call->params);
    *(sighting *)call->result = (sighting){cleave_rank(call->runtime), monotonic_nanoseconds()};
    return CLEAVE_OK;
}

static cleave_future *submit_sighting(cleave_runtime *rt, cleave_task description) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "sight", .cpu = sight, .cuda = sight);
    cleave_future *future;
    description.kernel = &kernel;
    description.result_size = sizeof(sighting);
    OK(cleave_submit(rt, &description, &future));
    return future;
}

static sighting take(cleave_future *future) {
    sighting seen;
    OK(cleave_future_get(future, &seen, sizeof seen));
    assert_true(cleave_future_ready(future));
    cleave_future_release(future);
    return seen;
}

#define RANK_FOR(...) take(submit_sighting(*state, CLEAVE_TASK(__VA_ARGS__))).rank

static void a_task_runs_where_its_output_is_at_home(void **state) {
    int last = cleave_rank_count(*state) - 1;
    assert_true(last > 0);
    assert_int_equal(rank_of(*state, 0), 0);
    assert_int_equal(rank_of(*state, last_device(*state)), last);
    cleave_view a = make_spread(*state, 600);
    cleave_view front = cleave_rows(a, 0, 1), back = cleave_rows(a, 599, 600);
    assert_int_equal(RANK_FOR(CLEAVE_ARGS(cleave_in(front), cleave_inout(back))), last);
    assert_int_equal(RANK_FOR(CLEAVE_ARGS(cleave_inout(front), cleave_inout(back))), 0);
    assert_int_equal(RANK_FOR(CLEAVE_ARGS(cleave_in(back), cleave_in(front))), last);
    assert_int_equal(RANK_FOR(.on_host = true, CLEAVE_ARGS(cleave_in(back))), last);
    assert_int_equal(RANK_FOR(.devices = CLEAVE_ON(0), CLEAVE_ARGS(cleave_inout(back))), 0);
    assert_int_equal(RANK_FOR(.home = CLEAVE_ON(last_device(*state))), last);
}

static void only_missing_regions_cross_and_only_once(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = make_spread(rt, 600), out = make_spread(rt, 600);
    cleave_view front = cleave_rows(out, 0, 1);
    assert_int_equal(bytes_sent(rt), 0);
    OK(submit_affine(front, cleave_index(a, "-10::2"), 1, 0, 0));
    OK(submit_affine(front, cleave_index(a, "-10::2"), 1, 0, 0));
    assert_int_equal(bytes_sent(rt), 5 * 8);
    OK(submit_affine(front, cleave_index(a, "-10:"), 1, 0, 0));
    assert_int_equal(bytes_sent(rt), 10 * 8);
    OK(submit_set(cleave_rows(a, 590, 591), -4, 0));
    OK(submit_affine(front, cleave_index(a, "-10:"), 1, 0, 0));
    assert_int_equal(bytes_sent(rt), 11 * 8);
    HOLDS(front, int64_t, -4);
    assert_int_equal(bytes_sent(rt), (11 + cleave_rank_count(rt) - 1) * 8);
}

/* Tracking it would take a piece for every element or every gap. */
static void a_very_sparse_view_moves_only_its_own_bytes(void **state) {
    const int64_t step = 5003, count = 4500;
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host"));
    cleave_view a = make_vector(rt, CLEAVE_UINT8, step * count, 1, NULL), total = {0};
    cleave_view sparse = cleave_slice(a, 0, 0, CLEAVE_NONE, step);
    const cleave_buffer *held;
    OK(cleave_fill(a, &(uint8_t){2}, 1, NULL));
    OK(cleave_acquire(cleave_rows(a, 1, 2), CLEAVE_INOUT, &held));
    int64_t before = bytes_sent(rt);
    mix_params params = {1, MIX_UPDATE};
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &mix_kernel, .home = CLEAVE_ON(1),
                                  CLEAVE_PARAMS(params), CLEAVE_ARGS(cleave_inout(sparse))),
                     NULL));
    assert_int_equal(bytes_sent(rt) - before, 2 * count);
    cleave_release(held);
    int64_t expected = 0;
    for (int64_t i = 0; i < count; i++) {
        uint8_t value = 2;
        mix_element(&(mix_buffers){{.data = &value, .item_size = 1, .ndim = 1}}, params, i);
        expected += value;
    }
    OK(cleave_reduce(&total, a, CLEAVE_SUM, 0, NULL));
    HOLDS(total, int64_t, expected + 2 * (step - 1) * count);
}

static void a_rank_lets_go_of_what_another_overwrites(void **state) {
    require_private_devices(*state, 2);
    cleave_view a = make_vector(*state, CLEAVE_INT64, 1000, 1, NULL);
    OK(submit_set(a, 1, CLEAVE_ON(0)));
    OK(submit_set(a, 2, CLEAVE_ON(last_device(*state))));
    assert_int_equal(settled_stats(*state).device_bytes, 8000);
    assert_int_equal(bytes_sent(*state), 0);
}

static void large_and_deep_regions_go_in_pieces(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host"));
    const int64_t count = 6 * MIB;
    cleave_view a = make_spread(rt, count), deep;
    const cleave_buffer *all;
    OK(cleave_acquire(a, CLEAVE_IN, &all));
    int64_t right = 0;
    while (right < count && CLEAVE_AT(int64_t, *all, right) == right)
        right++;
    cleave_release(all);
    assert_int_equal(right, count);

    const cleave_dtype *pair;
    OK(cleave_dtype_record((cleave_member[]){{"x", CLEAVE_UINT8, 0}, {"y", CLEAVE_UINT8, 1}}, 2, 2,
                           &pair));
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = pair, .ndim = CLEAVE_MAX_DIMS, .layout = {.parts = 1});
    for (int d = 0; d < spec.ndim; d++)
        spec.shape[d] = 2;
    OK(cleave_array_create(rt, &spec, &deep));
    cleave_dtype_release(pair);
    OK(cleave_fill(deep, "ab", 2, NULL));
    OK(cleave_acquire(deep, CLEAVE_IN, &all));
    assert_memory_equal(cleave_element(all, all->count - 1), "ab", 2);
    cleave_release(all);
}

static atomic_bool has_arrived;

static cleave_status await_arrival(const cleave_call *call) {
    (void)call;
    for (int waited = 0; waited < 30000 && !has_arrived; waited++)
        usleep(1000);
    return has_arrived ? CLEAVE_OK : cleave_fail(CLEAVE_ERR_TASK, "nothing came meanwhile");
}

static cleave_status note_arrival(const cleave_call *call) {
    has_arrived = CLEAVE_AT(int64_t, call->args[1], 0) == 599;
    return CLEAVE_OK;
}

/* It has the engine to itself, so that it can ask for two workers. */
static void a_message_travels_while_a_kernel_runs(void **state) {
    static const cleave_kernel waiting = CLEAVE_KERNEL(.cpu = await_arrival);
    static const cleave_kernel noting = CLEAVE_KERNEL(.cpu = note_arrival);
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host", .workers = 2));
    if (cleave_worker_count(rt) < 2)
        skip();
    cleave_view a = make_spread(rt, 600);
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &waiting, .home = CLEAVE_ON(0)), NULL));
    OK(cleave_submit(
        rt,
        &CLEAVE_TASK(.kernel = &noting, CLEAVE_ARGS(cleave_inout(cleave_rows(a, 0, 1)),
                                                    cleave_in(cleave_index(a, "-1:")))),
        NULL));
    OK(cleave_wait(rt));
}

static void futures_groups_and_streams_order_tasks_of_other_ranks(void **state) {
    cleave_runtime *rt = *state;
    const useconds_t slowly = 30000;
    cleave_devices far = CLEAVE_ON(last_device(rt));
    cleave_future *first = submit_sighting(rt, CLEAVE_TASK(.devices = far, CLEAVE_PARAMS(slowly)));
    cleave_future *between;
    OK(cleave_submit(rt, &CLEAVE_TASK(CLEAVE_AFTER(first)), &between));
    cleave_future *second =
        submit_sighting(rt, CLEAVE_TASK(.devices = CLEAVE_ON(0), CLEAVE_AFTER(between)));
    cleave_future_release(between);
    int64_t time = take(second).time;
    assert_true(take(first).time < time);

    cleave_stream *stream;
    cleave_group *group;
    OK(cleave_stream_create(rt, 0, &stream));
    first = submit_sighting(rt, CLEAVE_TASK(.stream = stream, CLEAVE_PARAMS(slowly)));
    OK(cleave_group_begin(rt, &CLEAVE_OPTIONS(.stream = stream), &group));
    cleave_future *third = submit_sighting(rt, CLEAVE_TASK(.stream = stream));
    second =
        submit_sighting(rt, CLEAVE_TASK(.devices = far, .group = group, CLEAVE_PARAMS(slowly)));
    OK(cleave_group_end(group, CLEAVE_OK));
    OK(cleave_stream_wait(stream));
    time = take(second).time;
    assert_true(take(first).time + slowly * INT64_C(1000) < time);
    assert_true(time < take(third).time);
}

static void a_held_view_holds_up_only_what_needs_it(void **state) {
    cleave_view a = make_spread(*state, 600), near = cleave_at(a, 0, 0);
    cleave_view held = cleave_at(a, 0, -1), shared = cleave_at(a, 0, -2), sum = cleave_at(a, 0, -3);
    cleave_view echo = cleave_at(a, 0, -4);
    const cleave_buffer *buffer;
    cleave_future *behind, *beside;
    OK(cleave_acquire(held, CLEAVE_INOUT, &buffer));
    OK(cleave_add(&sum, held, shared, &CLEAVE_OPTIONS(.done = &behind)));
    OK(cleave_assign(near, shared, NULL));
    OK(cleave_assign(echo, near, &CLEAVE_OPTIONS(.done = &beside)));
    OK(cleave_future_wait(beside));
    HOLDS(shared, int64_t, 598);
    FAILS(cleave_future_wait(behind), CLEAVE_ERR_DEADLOCK, "would wait for ever");
    FAILS(cleave_wait(*state), CLEAVE_ERR_DEADLOCK, "would wait for ever");
    OK(submit_set(shared, 0, CLEAVE_ON(0)));
    *(int64_t *)buffer->data = 2;
    cleave_release(buffer);
    HOLDS(cleave_index(a, "-4:"), int64_t, 598, 600, 0, 2);
    cleave_future_release(behind);
    cleave_future_release(beside);
}

/* Only the first rank has a task that touches the held cell, and its result goes round the ranks.
 */
static void a_hold_is_followed_from_rank_to_rank(void **state) {
    cleave_runtime *rt = *state;
    const int64_t length = 60 * (int64_t)cleave_rank_count(rt);
    cleave_view a = make_spread(rt, length), b = {0}, c = make_spread(rt, length);
    cleave_view last = cleave_at(c, 0, -1);
    const cleave_buffer *buffer, *slab;
    cleave_future *behind;
    int64_t value;
    char path[4096];
    snprintf(path, sizeof path, "%s/refused.npy", getenv("TMPDIR") ? getenv("TMPDIR") : ".");
    OK(cleave_acquire(cleave_at(a, 0, 0), CLEAVE_INOUT, &buffer));
    OK(cleave_add(&b, a, a, NULL));
    for (int64_t at = 60; at < length; at += 60)
        OK(cleave_assign(cleave_rows(b, at, at + 60), cleave_rows(b, at - 60, at), NULL));
    OK(cleave_assign(last, cleave_at(b, 0, -60), &CLEAVE_OPTIONS(.done = &behind)));
    FAILS(cleave_future_wait(behind), CLEAVE_ERR_DEADLOCK, "would wait for ever");
    FAILS(cleave_read(last, &value, sizeof value), CLEAVE_ERR_DEADLOCK, "would wait for ever");
    FAILS(cleave_slab_acquire(c, CLEAVE_IN, &slab), CLEAVE_ERR_DEADLOCK, "for ever");
    FAILS(cleave_npy_save(path, c), CLEAVE_ERR_DEADLOCK, "would wait for ever");
    FAILS(cleave_gather(&(cleave_view){0}, b, cleave_index(c, "::-1"), 0, NULL),
          CLEAVE_ERR_DEADLOCK, "would wait for ever");
    HOLDS(cleave_at(c, 0, -2), int64_t, length - 2);
    *(int64_t *)buffer->data = 21;
    cleave_release(buffer);
    OK(cleave_acquire(cleave_at(a, 0, 0), CLEAVE_INOUT, &buffer));
    OK(cleave_future_wait(behind));
    HOLDS(last, int64_t, 42);
    cleave_release(buffer);
    cleave_future_release(behind);
}

/* Ranks with parts start their totals before the first task is refused. */
static void a_refused_launch_leaves_its_output(void **state) {
    static const cleave_kernel for_gpus = CLEAVE_KERNEL(.cuda = sight);
    cleave_runtime *rt = *state;
    cleave_view total = make_spread(rt, 10000), a = make_spread(rt, 600);
    for (int64_t begin = 0; begin <= 599; begin += 599) {
        OK(submit_set(a, 7, CLEAVE_ON(0)));
        FAILS(cleave_launch(rt,
                            &CLEAVE_TASK(.kernel = &for_gpus,
                                         CLEAVE_ARGS(cleave_out(cleave_rows(a, begin, 600)),
                                                     cleave_accumulate(total, CLEAVE_SUM))),
                            NULL),
              CLEAVE_ERR_INVALID, "no cpu variant");
        HOLDS(cleave_index(a, "::599"), int64_t, 7, 7);
    }
}

static void a_pair_of_ranks_may_remember_very_many_pieces(void **state) {
    const int64_t pieces = 20000;
    cleave_view a = make_vector(*state, CLEAVE_UINT8, 4 * pieces, 1, NULL);
    const way w = {0, 1, -1};
    shipment_list rest = {0};
    for (int64_t i = 0; i < pieces; i++)
        OK(pairs_remember(array_of(&a), &(region){1, {{4 * i, 1, 2}}}, w));
    OK(pairs_ship_the_rest(array_of(&a), &(region){1, {{0, 1, 4 * pieces}}}, w, &rest));
    assert_int_equal(rest.count, pieces);
    VECTOR_FREE(&rest);
}

static void a_failure_on_one_rank_is_the_same_on_all(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = make_spread(rt, 600), b = make_spread(rt, 600);
    cleave_view broken = cleave_rows(a, 598, 599);
    cleave_future *failed, *follower;
    int64_t value;
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("the first"),
                                  CLEAVE_ARGS(cleave_inout(broken))),
                     &failed));
    OK(cleave_submit(
        rt, &CLEAVE_TASK(.kernel = &failing_kernel, .home = 1, CLEAVE_PARAMS("a later one")),
        NULL));
    OK(submit_affine(cleave_rows(b, 0, 1), broken, 1, 0, 0));
    OK(submit_affine(cleave_rows(b, 1, 2), cleave_rows(a, 599, 600), 1, 0, 0));
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &idle_kernel, .home = 1, CLEAVE_AFTER(failed)),
                     &follower));
    FAILS(cleave_future_wait(follower), CLEAVE_ERR_TASK, "task 'failing': the first");
    FAILS(cleave_future_wait(failed), CLEAVE_ERR_TASK, "task 'failing': the first");
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "task 'failing': the first");
    FAILS(cleave_read(cleave_at(b, 0, 0), &value, sizeof value), CLEAVE_ERR_TASK, "the first");
    HOLDS(cleave_rows(b, 1, 2), int64_t, 599);
    OK(cleave_clear_failure(a, NULL));
    HOLDS(broken, int64_t, 598);
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "the first");
    cleave_future_release(failed);
    cleave_future_release(follower);
    bool is_last = cleave_rank(rt) == cleave_rank_count(rt) - 1;
    FAILS(cleave_agree(rt, is_last ? cleave_fail(CLEAVE_ERR_IO, "no log") : CLEAVE_OK),
          CLEAVE_ERR_IO, "no log");
}

static void only_the_failed_cells_of_a_message_are_poisoned(void **state) {
    cleave_view tail = cleave_index(make_spread(*state, 600), "-6:");
    int64_t values[6];
    for (int64_t at = 0; at < 6; at += 5)
        OK(cleave_submit(*state,
                         &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("broken"),
                                      CLEAVE_ARGS(cleave_out(cleave_at(tail, 0, at)))),
                         NULL));
    FAILS(cleave_read(tail, values, sizeof values), CLEAVE_ERR_TASK, "broken");
    HOLDS(cleave_rows(tail, 1, 5), int64_t, 595, 596, 597, 598);
    FAILS(cleave_read(cleave_at(tail, 0, 5), values, sizeof *values), CLEAVE_ERR_TASK, "broken");
    OK(submit_set(cleave_index(tail, "::5"), 0, 0));
    HOLDS(tail, int64_t, 0, 595, 596, 597, 598, 0);
    FAILS(cleave_wait(*state), CLEAVE_ERR_TASK, "broken");
}

static atomic_int consumed;

static cleave_status consume_slowly(const cleave_call *call) {
    (void)call;
    usleep(100);
    consumed++;
    return CLEAVE_OK;
}

static void a_large_message_waits_for_its_receiver(void **state) {
    const useconds_t slowly = 10000;
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host"));
    cleave_view buffer = make_vector(rt, CLEAVE_UINT8, 8 * MIB, 1, NULL);
    cleave_future *written[8], *read[8];
    for (int turn = 0; turn < COUNT_OF(read); turn++) {
        written[turn] = submit_sighting(rt, CLEAVE_TASK(CLEAVE_ARGS(cleave_out(buffer))));
        read[turn] = submit_sighting(rt, CLEAVE_TASK(.home = CLEAVE_ON(1), CLEAVE_PARAMS(slowly),
                                                     CLEAVE_ARGS(cleave_in(buffer))));
    }
    int64_t read_at[COUNT_OF(read)];
    for (int turn = 0; turn < COUNT_OF(read); turn++) {
        read_at[turn] = take(read[turn]).time;
        assert_true(take(written[turn]).time > (turn < 2 ? 0 : read_at[turn - 2]));
    }
}

/* Small messages are kept until they are read: 32 MiB, and as much again between two checks. */
static void a_sender_does_not_run_far_ahead_of_its_receiver(void **state) {
    static const cleave_kernel consumer = CLEAVE_KERNEL(.cpu = consume_slowly);
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host"));
    cleave_view buffer = make_vector(rt, CLEAVE_UINT8, 64 * KIB, 1, NULL);
    int lead = 0;
    for (int turn = 1; turn <= 1600; turn++) {
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_out(buffer))),
                         NULL));
        OK(cleave_submit(
            rt,
            &CLEAVE_TASK(.kernel = &consumer, .home = CLEAVE_ON(1), CLEAVE_ARGS(cleave_in(buffer))),
            NULL));
        lead = (int)max64(lead, turn - consumed);
    }
    assert_true(cleave_rank(rt) != 1 || lead <= 2 * 512 + 2);
}

static void a_bad_index_on_one_rank_fails_all_and_writes_nothing(void **state) {
    cleave_runtime *rt = *state;
    cleave_view data = make_spread(rt, 60000), index = make_spread(rt, 60000), out = {0};
    int64_t value;
    OK(submit_set(cleave_rows(index, 59990, 59991), 60000, 0));
    OK(cleave_gather(&out, data, index, 0, NULL));
    FAILS(cleave_read(cleave_at(out, 0, 0), &value, sizeof value), CLEAVE_ERR_INDEX,
          "index 60000 at position 59990");
    OK(cleave_scatter(data, index, cleave_index(index, "::-1"), 0, NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, "index 60000 at position 59990");
    OK(cleave_clear_failure(data, NULL));
    HOLDS(cleave_index(data, "::20000"), int64_t, 0, 20000, 40000);
}

/* 2 in every element, which other ranks than those of the next operation's tasks hold. */
static cleave_view make_twos(cleave_runtime *rt, cleave_layout layout, bool fortran_order) {
    cleave_view a;
    OK(cleave_ones(rt,
                   &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(64, 30), .layout = layout,
                                 .fortran_order = fortran_order),
                   &a, NULL));
    OK(cleave_add(&a, a, cleave_int(1), NULL));
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &idle_kernel, .home = CLEAVE_ON(last_device(rt)),

                                  CLEAVE_ARGS(cleave_inout(cleave_rows(a, 0, 40)))),
                     NULL));
    return a;
}

static void a_failed_operation_leaves_its_destination_in_any_layout(void **state) {
    static const cleave_layout layouts[] = {
        {.replicated = true}, {0}, {.axis = 1}, {.block = 5}, {.tile = {16, 8}}, {.grid_axes = 2}};
    int64_t twos[64 * 30];
    for (int i = 0; i < COUNT_OF(twos); i++)
        twos[i] = 2;
    for (int i = 0; i < COUNT_OF(layouts) * 2 * 3; i++) {
        int axis = i % 2, kind = i / 2 % 3;
        cleave_view a = make_twos(*state, layouts[i / 6], i % 4 == 3);
        cleave_view index = make_spread(*state, a.shape[axis]);
        OK(submit_set(cleave_rows(index, 7, 8), kind == 2 ? -1 : 99, 0));
        if (kind == 0)
            OK(cleave_scatter(a, index, cleave_int(5), axis, NULL));
        else if (kind == 1)
            OK(cleave_permute(a, index, axis, NULL));
        else
            OK(cleave_pow(&a, cleave_int(3), cleave_new_axis(index, !axis), NULL));
        FAILS(cleave_wait(*state), kind == 2 ? CLEAVE_ERR_INVALID : CLEAVE_ERR_INDEX,
              kind == 2 ? "the power -1" : "index 99");
        OK(cleave_clear_failure(a, NULL));
        check_bytes(a, twos, sizeof twos, __FILE__, __LINE__);
    }
}

static void check_mode_finds_values_that_differ_among_the_ranks(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.check = true));
    const char *complaint = "ranks 0 and 1 give array";
    cleave_view x = make_spread(rt, 600), first = cleave_at(x, 0, 0), bound, sum = {0};
    int64_t own = cleave_rank(rt), value;
    const cleave_buffer *held;
    FAILS(cleave_write(first, &own, sizeof own), CLEAVE_ERR_INVALID, complaint);
    FAILS(cleave_read(first, &value, sizeof value), CLEAVE_ERR_INVALID, complaint);
    FAILS(cleave_wait(rt), CLEAVE_ERR_INVALID, complaint);
    OK(submit_set(first, 0, 0));
    OK(cleave_acquire(x, CLEAVE_INOUT, &held));
    CLEAVE_AT(int64_t, *held, 599) = own;
    cleave_release(held);
    FAILS(cleave_wait(rt), CLEAVE_ERR_INVALID, complaint);

    int64_t memory[] = {1, 2, own};
    OK(cleave_array_bind(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(3)), memory,
                         &bound));
    HOLDS(cleave_rows(bound, 0, 2), int64_t, 1, 2);
    FAILS(cleave_reduce(&sum, bound, CLEAVE_SUM, 0, NULL), CLEAVE_ERR_INVALID, complaint);
    OK(cleave_array_destroy(bound));
}

static void check_mode_passes_over_padding_and_unwritten_elements(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.check = true));
    const cleave_dtype *padded;
    OK(cleave_dtype_record((cleave_member[]){{"x", CLEAVE_UINT8, 1}}, 1, 2, &padded));
    uint8_t memory[] = {(uint8_t)cleave_rank(rt), 7};
    HOLDS(cleave_field(make_vector(rt, padded, 1, 1, memory), "x"), uint8_t, 7);
    cleave_dtype_release(padded);

    cleave_view output;
    const cleave_buffer *held;
    OK(cleave_array_bind(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_UINT8, CLEAVE_SHAPE(2)), memory,
                         &output));
    OK(cleave_acquire(output, CLEAVE_INOUT, &held));
    CLEAVE_AT(uint8_t, *held, 1) = 8;
    cleave_release(held);
    HOLDS(cleave_at(output, 0, 1), uint8_t, 8);
    OK(cleave_array_destroy(output));
}

static int64_t heap_in_use(void) {
    return (int64_t)mallinfo2().uordblks;
}

static void exchange_and_wait(cleave_view a, int turns) {
    for (int turn = 0; turn < turns; turn++) {
        OK(submit_affine(cleave_at(a, 0, 0), cleave_at(a, 0, -1), 1, 1, 0));
        OK(submit_affine(cleave_at(a, 0, -1), cleave_at(a, 0, 0), 1, 1, 0));
        OK(cleave_wait(cleave_runtime_of(a)));
    }
}

/* A new tag for each wait or message would take 100 bytes. */
static void a_long_loop_takes_no_more_memory(void **state) {
    cleave_view a = make_spread(*state, 600);
    exchange_and_wait(a, 50);
    int64_t before = heap_in_use();
    exchange_and_wait(a, 1500);
    assert_in_range(max64(heap_in_use() - before, 0), 0, 1500 * 50);
    HOLDS(cleave_at(a, 0, -1), int64_t, 599 + 2 * 1550);
}

static double random_sum(cleave_runtime *rt, int64_t parts) {
    cleave_view values = make_vector(rt, CLEAVE_FLOAT64, 100003, parts, NULL), sum = {0};
    double result;
    OK(cleave_random_normal(values, 5, NULL));
    OK(cleave_reduce(&sum, values, CLEAVE_SUM, CLEAVE_ALL_AXES, NULL));
    OK(cleave_read(sum, &result, sizeof result));
    return result;
}

static void a_sum_has_the_bits_of_a_single_process(void **state) {
    cleave_runtime *alone;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host", .ranks = "alone"), &alone));
    assert_int_equal(cleave_rank_count(alone), 1);
    double expected = random_sum(alone, 1);
    OK(cleave_runtime_destroy(alone));
    for (int64_t parts = 0; parts <= 14; parts += 7) {
        double sum = random_sum(*state, parts);
        assert_memory_equal(&sum, &expected, sizeof sum);
    }
}

static void *submit_from_elsewhere(void *runtime) {
    bool is_refused = cleave_submit(runtime, &CLEAVE_TASK(.kernel = &idle_kernel), NULL) ==
                          CLEAVE_ERR_UNSUPPORTED &&
                      strstr(cleave_error_message(), "only for the thread that created") &&
                      cleave_wait(runtime) == CLEAVE_ERR_UNSUPPORTED;
    return is_refused ? runtime : NULL;
}

static void what_cannot_cross_ranks_is_refused(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = make_spread(rt, 600);
    FAILS(cleave_submit(rt,
                        &CLEAVE_TASK(.kernel = &idle_kernel,
                                     CLEAVE_ARGS(cleave_on(0, cleave_in(a)),
                                                 cleave_on(last_device(rt), cleave_in(a)))),
                        NULL),
          CLEAVE_ERR_UNSUPPORTED, "cannot span devices of different ranks");
    struct DLManagedTensorVersioned *tensor;
    FAILS(cleave_dlpack_export(a, NULL, NULL, &tensor), CLEAVE_ERR_UNSUPPORTED,
          "exported across ranks");
    pthread_t thread;
    void *outcome;
    assert_int_equal(pthread_create(&thread, NULL, submit_from_elsewhere, rt), 0);
    assert_int_equal(pthread_join(thread, &outcome), 0);
    assert_non_null(outcome);
    HOLDS(cleave_index(a, "::599"), int64_t, 0, 599);
}

static void check_mode_names_the_first_task_that_differs(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.check = cleave_rank(NULL) == 1));
    cleave_view a = make_spread(rt, 600);
    const char *complaint = "the ranks have submitted different programs";
    OK(submit_affine(cleave_rows(a, 0, 1), cleave_rows(a, 599, 600), 1, 0, 0));
    FAILS(submit_affine(cleave_rows(a, 0, 1), cleave_at(a, 0, 500 + cleave_rank(rt)), 1, 0, 0),
          CLEAVE_ERR_INVALID, complaint);
    assert_non_null(strstr(cleave_error_message(), "rank 1 is at task 'affine'"));
    FAILS(cleave_wait(rt), CLEAVE_ERR_INVALID, complaint);
    FAILS(cleave_runtime_destroy(rt), CLEAVE_ERR_INVALID, complaint);
    *state = NULL;
}

static void operations_that_differ_in_an_operator_or_a_number_are_found(void **state) {
    for (int kind = 0; kind < 5; kind++) {
        cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.check = true));
        cleave_view a = make_spread(rt, 600), out = {0};
        int64_t odd = cleave_rank(rt) == 1;
        const cleave_share shares[] = {{0, 100 + odd}, {last_device(rt), 500 - odd}};
        cleave_view uneven = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(600),
                                        .layout = {.parts = 2, .shares = shares});
        FAILS(kind == 0   ? cleave_reduce(&out, a, odd ? CLEAVE_MIN : CLEAVE_MAX, 0, NULL)
              : kind == 1 ? cleave_add(&a, a, cleave_int(odd), NULL)
              : kind == 2 ? cleave_fill(a, &odd, sizeof odd, NULL)
              : kind == 3 ? cleave_assign(a, uneven, NULL)
                          : cleave_random(a, (uint64_t)odd, NULL),
              CLEAVE_ERR_INVALID, "different programs");
        FAILS(cleave_runtime_destroy(rt), CLEAVE_ERR_INVALID, "different programs");
        *state = NULL;
    }
}

/* These ranks share a machine and its limits. */
/* Rows that are dealt to the first device and the last, of which the last fails on one. */
static void many_small_pieces_are_one_message(void **state) {
    cleave_view a;
    OK(cleave_array_create(
        *state,
        &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(200, 2),
                      .layout = {.block = 2, .devices = 1 | CLEAVE_ON(last_device(*state))}),
        &a));
    OK(cleave_iota(a, cleave_int(0), cleave_int(1), NULL));
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("spoilt"),
                                  CLEAVE_ARGS(cleave_out(cleave_rows(a, 6, 7)))),
                     NULL));
    FAILS(cleave_wait(*state), CLEAVE_ERR_TASK, "spoilt");
    cleave_stats before = settled_stats(*state);
    OK(cleave_prefetch(a, 0, NULL));
    cleave_stats after = settled_stats(*state);
    assert_int_equal(after.tasks - before.tasks, 2);
    assert_int_equal(after.bytes_between_ranks - before.bytes_between_ranks, 200 * sizeof(int64_t));
    assert_int_equal(after.bytes_staged - before.bytes_staged, 200 * sizeof(int64_t));
    int64_t row[2];
    FAILS(cleave_read(cleave_rows(a, 6, 7), row, sizeof row), CLEAVE_ERR_TASK, "spoilt");
    HOLDS(cleave_index(a, "7::64, 1"), int64_t, 15, 143, 271, 399);
    FAILS(cleave_wait(*state), CLEAVE_ERR_TASK, "spoilt");
}

static void the_ranks_memory_adds_up(void **state) {
    cleave_runtime *rt = *state;
    assert_int_equal(rt->machine.host_capacity, cleave_rank_count(rt) * job_memory_read().capacity);
    cleave_view huge;
    FAILS(cleave_zeros(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE((int64_t)1 << 47)),
                       &huge, NULL),
          CLEAVE_ERR_MEMORY, "all of the job's memory");
}

static void every_rank_makes_the_same_parts_for_its_workers(void **state) {
    cleave_runtime *rt = *state;
    const int ranks = cleave_rank_count(rt);
    const int64_t each = max64(cleave_worker_count(rt), cleave_device_count(rt) / ranks);
    CLEAVE_SCOPE();
    cleave_view offsets = make_spread(rt, 1001), squares = {0};
    OK(cleave_square(&squares, offsets, NULL));
    cleave_view rows = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(1000),
                                  .layout = {.parts = CLEAVE_PER_WORKER, .balance = &squares});
    cleave_part part = {0};
    while (cleave_next_part(rows, &part)) {
        const int64_t entries = part.end[0] * part.end[0] - part.begin[0] * part.begin[0];
        assert_int_equal(rank_of(rt, part.device), (part.number - 1) / each);
        assert_true(abs64(entries - 1000000 / (each * ranks)) <= 2000);
    }
    assert_int_equal(part.number, each * ranks);
}

/* Each test starts StarPU and StarPU-MPI afresh. */
UNIT_MAIN(SUITE_TEST(a_task_runs_where_its_output_is_at_home),
          SUITE_TEST(only_missing_regions_cross_and_only_once),
          SUITE_TEST(a_very_sparse_view_moves_only_its_own_bytes),
          SUITE_TEST(a_rank_lets_go_of_what_another_overwrites),
          SUITE_TEST(many_small_pieces_are_one_message),
          SUITE_TEST(large_and_deep_regions_go_in_pieces),
          SUITE_TEST(a_message_travels_while_a_kernel_runs),
          SUITE_TEST(check_mode_names_the_first_task_that_differs),
          SUITE_TEST(operations_that_differ_in_an_operator_or_a_number_are_found),
          SUITE_TEST(futures_groups_and_streams_order_tasks_of_other_ranks),
          SUITE_TEST(a_held_view_holds_up_only_what_needs_it),
          SUITE_TEST(a_hold_is_followed_from_rank_to_rank),
          SUITE_TEST(a_refused_launch_leaves_its_output),
          SUITE_TEST(a_pair_of_ranks_may_remember_very_many_pieces),
          SUITE_TEST(a_failure_on_one_rank_is_the_same_on_all),
          SUITE_TEST(only_the_failed_cells_of_a_message_are_poisoned),
          SUITE_TEST(a_large_message_waits_for_its_receiver),
          SUITE_TEST(a_sender_does_not_run_far_ahead_of_its_receiver),
          SUITE_TEST(a_bad_index_on_one_rank_fails_all_and_writes_nothing),
          SUITE_TEST(a_failed_operation_leaves_its_destination_in_any_layout),
          SUITE_TEST(check_mode_finds_values_that_differ_among_the_ranks),
          SUITE_TEST(check_mode_passes_over_padding_and_unwritten_elements),
          SUITE_TEST(the_ranks_memory_adds_up), SUITE_TEST(a_long_loop_takes_no_more_memory),
          SUITE_TEST(a_sum_has_the_bits_of_a_single_process),
          SUITE_TEST(every_rank_makes_the_same_parts_for_its_workers),
          SUITE_TEST(what_cannot_cross_ranks_is_refused))
