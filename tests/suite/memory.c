/* What moves where, and what the devices hold. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <string.h>

#define WORD ((int64_t)sizeof(int64_t))

static int64_t bytes_moved(cleave_runtime *rt) {
    cleave_stats stats = settled_stats(rt);
    return stats.bytes_to_device + stats.bytes_to_host + stats.bytes_between_devices;
}

static cleave_status touch(cleave_arg arg, int device) {
    return cleave_submit(
        cleave_runtime_of(arg.view),
        &CLEAVE_TASK(.kernel = &idle_kernel, .devices = CLEAVE_ON(device), CLEAVE_ARGS(arg)), NULL);
}

static cleave_location location_of(cleave_view view) {
    cleave_location location;
    OK(cleave_wait(cleave_runtime_of(view)));
    OK(cleave_locate(view, &location));
    return location;
}

static void only_missing_bytes_move(void **state) {
    cleave_runtime *rt = *state;
    require_private_devices(rt, 2);
    cleave_view a = make_counting(rt, 100, 0);
    OK(touch(cleave_in(cleave_rows(a, 0, 60)), 0));
    OK(touch(cleave_in(cleave_rows(a, 40, 70)), 0));
    assert_int_equal(bytes_moved(rt), 70 * WORD);
    OK(submit_set(cleave_rows(a, 50, 100), 1, CLEAVE_ON(1)));
    assert_int_equal(bytes_moved(rt), 70 * WORD);
    OK(touch(cleave_in(cleave_index(a, "::-10")), 0));
    cleave_stats stats = settled_stats(rt);
    assert_int_equal(stats.bytes_between_devices, 5 * WORD);
    assert_int_equal(stats.bytes_to_device + stats.bytes_to_host, 70 * WORD);
}

static void one_field_of_one_record_moves_alone(void **state) {
    cleave_runtime *rt = *state;
    const cleave_dtype *pair, *inner, *record;
    OK(cleave_dtype_subarray(CLEAVE_INT16, 1, (int64_t[]){2}, &pair));
    OK(cleave_dtype_record((cleave_member[]){{"x", CLEAVE_FLOAT32, 0}, {"v", pair, 4}}, 2, 8,
                           &inner));
    OK(cleave_dtype_record((cleave_member[]){{"id", CLEAVE_INT16, 0}, {"p", inner, 2}}, 2, 10,
                           &record));
    cleave_view r;
    OK(cleave_array_create(rt, &CLEAVE_ARRAY(.dtype = record, CLEAVE_SHAPE(3)), &r));
    cleave_dtype_release(pair);
    cleave_dtype_release(inner);
    cleave_dtype_release(record);
    OK(cleave_fill(r, NULL, 0, NULL));
    cleave_view v = cleave_field(r, "p.v");
    OK(cleave_write(cleave_index(v, "1::2"), (int16_t[]){7, 8}, 4));
    assert_int_equal(bytes_moved(rt), 0);
    HOLDS(cleave_index(v, "2, 1"), int16_t, 0);
    if (!cleave_devices_of_kind(rt, CLEAVE_DEVICE_HOST))
        assert_int_equal(bytes_moved(rt), 2);
    HOLDS(r, int16_t, 0, 0, 0, 0, 0, 0, 0, 0, 7, 8, 0, 0, 0, 0, 0);
}

static void smooth(cleave_view to, cleave_view from) {
    affine_params params = {1, 0};
    OK(cleave_launch(cleave_runtime_of(to),
                     &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(params),
                                  CLEAVE_ARGS(cleave_out(to), cleave_halo(cleave_in(from), 1))),
                     NULL));
}

static void halos_settle(void **state) {
    cleave_runtime *rt = *state;
    require_private_devices(rt, 2);
    cleave_view u = make_counting(rt, 1000, 0), v = make_counting(rt, 1000, 0);
    cleave_stats before = {0};
    for (int step = 0; step < 6; step++) {
        before = step == 2 ? settled_stats(rt) : before;
        smooth(v, u);
        smooth(u, v);
    }
    cleave_stats after = settled_stats(rt);
    assert_int_equal(after.bytes_between_devices - before.bytes_between_devices,
                     WORD * 8 * 2 * (cleave_device_count(rt) - 1));
    assert_int_equal(after.bytes_within_devices, before.bytes_within_devices);
    assert_int_equal(after.bytes_to_device + after.bytes_to_host, before.bytes_to_device);
    assert_int_equal(after.device_bytes, 2 * WORD * (1000 + 2 * (cleave_device_count(rt) - 1)));
}

static void a_shared_input_goes_out_once(void **state) {
    cleave_runtime *rt = *state;
    require_private_devices(rt, 2);
    cleave_view out = make_vector(rt, CLEAVE_INT64, 64, 16, NULL), table = make_counting(rt, 50, 1);
    OK(cleave_launch(rt,
                     &CLEAVE_TASK(.kernel = &idle_kernel,
                                  CLEAVE_ARGS(cleave_out(out), cleave_shared(cleave_in(table)))),
                     NULL));
    cleave_stats stats = settled_stats(rt);
    assert_int_equal(stats.broadcasts, 1);
    assert_int_equal(stats.bytes_to_device, 50 * WORD);
    assert_int_equal(stats.bytes_between_devices, 50 * WORD * (cleave_device_count(rt) - 1));
}

static void manual_transfers_show_in_the_location(void **state) {
    cleave_runtime *rt = *state;
    require_private_devices(rt, 2);
    cleave_view a = make_counting(rt, 4, 2), first = cleave_rows(a, 0, 2);
    assert_true(location_of(a).host && location_of(first).devices == 0);
    OK(cleave_update_device(a, NULL));
    assert_int_equal(location_of(first).devices, cleave_home(first));
    assert_int_equal(location_of(a).devices, 0);
    OK(cleave_replicate(a, CLEAVE_ON(0) | CLEAVE_ON(1), NULL));
    assert_int_equal(location_of(a).devices, CLEAVE_ON(0) | CLEAVE_ON(1));
    OK(submit_set(first, 9, CLEAVE_ON(1)));
    assert_true(!location_of(first).host && location_of(first).devices == CLEAVE_ON(1));
    OK(cleave_update_host(cleave_rows(a, 0, 1), NULL));
    assert_true(location_of(cleave_rows(a, 0, 1)).host && !location_of(first).host);
    OK(cleave_evict(a, 0, NULL));
    assert_true(location_of(a).host && location_of(first).devices == 0);
    assert_int_equal(settled_stats(rt).device_bytes, 0);
    HOLDS(a, int64_t, 9, 9, 2, 3);
}

static void a_broadcast_view_is_evicted_and_cleared(void **state) {
    require_private_devices(*state, 1);
    cleave_view a = make_counting(*state, 4, 2), tail = cleave_rows(a, 1, 4);
    cleave_view repeated = cleave_broadcast(tail, 2, (int64_t[]){5, 3});
    OK(submit_set(a, 9, CLEAVE_ON(0)));
    OK(cleave_evict(repeated, 0, NULL));
    assert_true(location_of(tail).host && location_of(cleave_at(a, 0, 3)).devices == 0);
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("broken"),
                                  CLEAVE_ARGS(cleave_inout(tail))),
                     NULL));
    OK(cleave_clear_failure(repeated, NULL));
    HOLDS(a, int64_t, 9, 9, 9, 9);
    FAILS(cleave_wait(*state), CLEAVE_ERR_TASK, "broken");
}

static void fragmentation_does_not_waste_the_budget(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = 64 * KIB));
    require_private_devices(rt, 1);
    cleave_view arrays[8];
    for (int i = 0; i < 8; i++)
        OK(submit_set(arrays[i] = make_vector(rt, CLEAVE_INT64, KIB, 1, NULL), i, CLEAVE_ON(0)));
    OK(cleave_wait(rt));
    for (int i = 0; i < 8; i += 2)
        OK(cleave_array_destroy(arrays[i]));
    OK(submit_set(make_vector(rt, CLEAVE_INT64, 3 * KIB, 1, NULL), -1, CLEAVE_ON(0)));
    assert_int_equal(settled_stats(rt).evictions, 0);
    for (int i = 1; i < 8; i += 2)
        HOLDS(cleave_index(arrays[i], "::1023"), int64_t, i, i);
}

static void eviction_never_livelocks(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = 10 * KIB));
    require_private_devices(rt, 1);
    cleave_view arrays[6];
    int64_t expected[6] = {0};
    random_source random = {7};
    for (int i = 0; i < 6; i++)
        OK(submit_set(arrays[i] = make_vector(rt, CLEAVE_INT64, 512, 1, NULL), 0, CLEAVE_ON(0)));
    for (int task = 0; task < 100; task++) {
        int64_t to = random_between(&random, 0, 5), from = (to + random_between(&random, 1, 5)) % 6;
        OK(submit_affine(arrays[to], arrays[from], 1, 1, CLEAVE_ON(0)));
        expected[to] = expected[from] + 1;
    }
    FAILS(cleave_submit(rt,
                        &CLEAVE_TASK(.kernel = &idle_kernel,
                                     CLEAVE_ARGS(cleave_out(arrays[0]), cleave_in(arrays[1]),
                                                 cleave_in(arrays[2]))),
                        NULL),
          CLEAVE_ERR_MEMORY, "need 12288 bytes, but the budget of");
    assert_non_null(strstr(cleave_error_message(), "is 10240"));
    for (int i = 0; i < 6; i++)
        HOLDS(cleave_index(arrays[i], "::511"), int64_t, expected[i], expected[i]);
    cleave_stats stats = settled_stats(rt);
    assert_true(stats.evictions > 0 && stats.peak_device_bytes <= 10 * KIB);
}

static void shared_copies_are_evicted_before_modified_ones(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = 200 * WORD));
    require_private_devices(rt, 1);
    cleave_view modified = make_counting(rt, 100, 1), shared = make_counting(rt, 100, 1);
    OK(submit_set(modified, 1, CLEAVE_ON(0)));
    OK(cleave_wait(rt));
    OK(touch(cleave_in(shared), 0));
    OK(cleave_wait(rt));
    OK(touch(cleave_in(make_counting(rt, 100, 1)), 0));
    assert_int_equal(settled_stats(rt).bytes_to_host, 0);
    assert_int_equal(location_of(modified).devices, CLEAVE_ON(0));
    assert_int_equal(location_of(shared).devices, 0);
}

static void an_array_freed_in_flight_spoils_nothing(void **state) {
    cleave_runtime *rt = *state;
    cleave_stream *streams[2];
    for (int round = 0; round < 20; round++) {
        cleave_view arrays[2];
        for (int i = 0; i < 2; i++) {
            OK(cleave_stream_create(rt, 0, &streams[i]));
            arrays[i] = make_vector(rt, CLEAVE_INT64, 2000, 1, NULL);
            OK(cleave_fill(arrays[i], &(int64_t){round + 100 * i}, WORD,
                           &CLEAVE_OPTIONS(.stream = streams[i])));
            if (i == 0)
                OK(cleave_array_destroy(arrays[0]));
        }
        OK(cleave_stream_destroy(streams[0]));
        HOLDS(cleave_index(arrays[1], "::1999"), int64_t, round + 100, round + 100);
    }
}

static void count_release(void *count) {
    ++*(int *)count;
}

static void bound_memory_is_used_in_place_and_handed_back(void **state) {
    cleave_runtime *rt = *state;
    int64_t values[4] = {1, 2, 3, 4};
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(4));
    cleave_view a;
    FAILS(cleave_array_bind(rt, &spec, (char *)values + 1, &a), CLEAVE_ERR_INVALID, "aligned");
    OK(cleave_array_bind(rt, &spec, values, &a));
    const cleave_buffer *held;
    OK(cleave_acquire(a, CLEAVE_IN, &held));
    assert_ptr_equal(held->data, values);
    FAILS(cleave_array_destroy(a), CLEAVE_ERR_DEADLOCK, "first release");
    cleave_release(held);
    assert_int_equal(bytes_moved(rt), 0);
    OK(submit_affine(a, a, 2, 0, 0));
    OK(cleave_array_destroy(a));
    assert_memory_equal(values, ((int64_t[]){2, 4, 6, 8}), sizeof values);

    int releases = 0;
    spec.release = count_release;
    spec.release_context = &releases;
    OK(cleave_array_bind(rt, &spec, values, &a));
    OK(submit_affine(a, a, 1, 1, 0));
    runtime_teardown(state);
    assert_int_equal(releases, 1);
    assert_memory_equal(values, ((int64_t[]){3, 5, 7, 9}), sizeof values);
}

/* An emulated device's buffer is any host memory; the tests on the double adopt GPU memory. */
static void adopted_buffers_form_one_uneven_array(void **state) {
    cleave_runtime *rt =
        restart_with(state, &CLEAVE_CONFIG(.devices = "emu:3", .device_memory = 32));
    int64_t first[] = {1, 2, 3, 4, 5, 6}, second[] = {7};
    cleave_share shares[] = {{2, 6, first}, {1, 0, NULL}, {0, 1, second}};
    cleave_view a;
    OK(cleave_array_adopt(rt,
                          &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(7),
                                        .layout = {.parts = 3, .shares = shares}),
                          &a));
    OK(cleave_launch(rt,
                     &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(((affine_params){10, 0})),
                                  CLEAVE_ARGS(cleave_out(a), cleave_in(a))),
                     NULL));
    assert_int_equal(bytes_moved(rt) + settled_stats(rt).peak_device_bytes, 0);
    OK(submit_set(cleave_rows(a, 5, 7), -1, CLEAVE_ON(1)));
    OK(cleave_array_destroy(a));
    assert_memory_equal(first, ((int64_t[]){10, 20, 30, 40, 50, -1}), sizeof first);
    assert_int_equal(second[0], -1);
}

static void a_very_sparse_write_stays_correct(void **state) {
    cleave_runtime *rt = *state;
    const int64_t step = 4500, count = step * step;
    cleave_view a = make_vector(rt, CLEAVE_UINT8, count, 1, NULL);
    const cleave_buffer *held;
    OK(cleave_acquire(a, CLEAVE_OUT, &held));
    memset(held->data, 1, (size_t)count);
    cleave_release(held);
    for (int64_t start = 0; start < 3; start++)
        OK(cleave_fill(cleave_slice(a, 0, start, CLEAVE_NONE, step + start),
                       &(uint8_t){(uint8_t)(5 + start)}, 1, NULL));
    HOLDS(cleave_rows(a, 0, 4), uint8_t, 5, 6, 7, 1);
    HOLDS(cleave_rows(a, step - 1, step + 6), uint8_t, 1, 5, 1, 6, 1, 7, 1);
}

SUITE_MAIN(SUITE_TEST(only_missing_bytes_move), SUITE_TEST(one_field_of_one_record_moves_alone),
           SUITE_TEST(halos_settle), SUITE_TEST(a_shared_input_goes_out_once),
           SUITE_TEST(manual_transfers_show_in_the_location),
           SUITE_TEST(a_broadcast_view_is_evicted_and_cleared),
           SUITE_TEST(fragmentation_does_not_waste_the_budget),
           SUITE_TEST(eviction_never_livelocks),
           SUITE_TEST(shared_copies_are_evicted_before_modified_ones),
           SUITE_TEST(an_array_freed_in_flight_spoils_nothing),
           SUITE_TEST(bound_memory_is_used_in_place_and_handed_back),
           SUITE_TEST(adopted_buffers_form_one_uneven_array),
           SUITE_TEST(a_very_sparse_write_stays_correct))
