/* How devices are named in a job with more than a set can hold. It needs two or three ranks of
 * emu:50, so that a rank's devices lie on both sides of number 64. */
#include "scheduler/graph/runtime.h"
#include "tests/support/harness.h"

#include <cleave/npy.h>

#include <stdio.h>
#include <stdlib.h>

#define EACH 50

static cleave_status tell_device(const cleave_call *call) {
    *(int *)call->result = call->device;
    return CLEAVE_OK;
}

static const cleave_kernel teller = CLEAVE_KERNEL(.name = "tell", .cpu = tell_device);

static int device_for(cleave_runtime *rt, cleave_task description) {
    cleave_future *future;
    int number;
    description.kernel = &teller;
    description.result_size = sizeof number;
    OK(cleave_submit(rt, &description, &future));
    OK(cleave_future_get(future, &number, sizeof number));
    cleave_future_release(future);
    return number;
}

#define DEVICE_FOR(...) device_for(rt, CLEAVE_TASK(__VA_ARGS__))
#define REFUSED(message, ...)                                                                      \
    FAILS(cleave_submit(rt, &CLEAVE_TASK(.kernel = &teller, __VA_ARGS__), NULL),                   \
          CLEAVE_ERR_INVALID, message)

static cleave_view counting(cleave_runtime *rt, cleave_array_spec spec) {
    cleave_view array;
    spec.dtype = CLEAVE_INT64;
    OK(cleave_array_create(rt, &spec, &array));
    OK(cleave_iota(array, cleave_int(0), cleave_int(1), NULL));
    return array;
}

static void sets_name_the_first_devices_and_ranges_any(cleave_runtime *rt) {
    const int count = cleave_device_count(rt);
    assert_int_equal(count, EACH * cleave_rank_count(rt));
    assert_int_equal(cleave_rank_devices(rt, 1).first, EACH);
    assert_int_equal(DEVICE_FOR(.devices = CLEAVE_ON(63)), 63);
    assert_int_equal(DEVICE_FOR(.device_range = {64, 1}), 64);
    assert_int_equal(DEVICE_FOR(.home_range = {count - 1, 1}), count - 1);
    assert_int_equal(DEVICE_FOR(.devices = CLEAVE_ALL_DEVICES, .home_range = {70, 1}), 70);
    assert_int_equal(DEVICE_FOR(.device_range = {60, 10}, .home = CLEAVE_ON(61)), 61);
    assert_in_range(DEVICE_FOR(.device_range = {62, 4}, .home_range = {3, 1}), 62, 65);

    int later = 64;
    assert_true(CLEAVE_ON(later++) == 0 && later == 65);
    cleave_view a = counting(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(count)));
    assert_int_equal(DEVICE_FOR(CLEAVE_ARGS(cleave_on(99, cleave_in(a)))), 99);
    assert_int_equal(DEVICE_FOR(.home = cleave_home(cleave_at(a, 0, 80)),
                                CLEAVE_ARGS(cleave_inout(cleave_at(a, 0, 80)))),
                     80);
    assert_int_equal(
        DEVICE_FOR(CLEAVE_ARGS(cleave_on(65, cleave_in(a)), cleave_on(51, cleave_in(a)))), 65);

    REFUSED("no device", .device_range = {count - 1, 2});
    REFUSED("out of range", CLEAVE_ARGS(cleave_on(count, cleave_in(a))));
    REFUSED("out of range", CLEAVE_ARGS(cleave_on(INT32_MAX, cleave_in(a))));
    REFUSED("range", .home_range = {-1, 2});
    REFUSED("range", .device_range = {INT32_MAX, INT32_MAX});
    REFUSED("range", .device_range = {3, 0});
    REFUSED("both", .devices = CLEAVE_ON(1), .device_range = {1, 1});
    REFUSED("not among", .device_range = {1, 1}, CLEAVE_ARGS(cleave_on(65, cleave_in(a))));
}

static void arrays_are_at_home_on_any_devices(cleave_runtime *rt) {
    const int count = cleave_device_count(rt);
    cleave_view all =
        counting(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(count, 2), .layout.devices = CLEAVE_ALL_DEVICES));
    cleave_view some = counting(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(60), .device_range = {45, 30}));
    cleave_view inner = cleave_new_like(cleave_rows(all, 1, count), NULL);
    for (int i = 0; i < count; i++) {
        assert_int_equal(cleave_home_device(cleave_at(all, 0, i)), i);
        assert_true(cleave_home(cleave_at(all, 0, i)) == CLEAVE_ON(i));
        assert_true(i == 0 || cleave_home_device(cleave_at(inner, 0, i - 1)) == i);
        assert_true(i >= 60 || cleave_home_device(cleave_at(some, 0, i)) == 45 + i / 2);
    }
    assert_int_equal(cleave_home_device(cleave_new_like(cleave_at(some, 0, 59), NULL)), 74);
    HOLDS(cleave_slice(some, 0, 9, 60, 25), int64_t, 9, 34, 59);

    const cleave_layout layouts[] = {{.grid_axes = 2}, {.parts = CLEAVE_PER_WORKER}, {.block = 1}};
    for (const cleave_layout *l = layouts; l < layouts + 3; l++) {
        cleave_view grid = CLEAVE_NEW(rt, CLEAVE_INT8, CLEAVE_SHAPE(40, 40), .layout = *l,
                                      .device_range = {60, 40});
        uint64_t homes = 0;
        for (cleave_part part = {0}; cleave_next_part(grid, &part);)
            homes |= CLEAVE_ON(part.device - 60);
        assert_true(homes == CLEAVE_ON(40) - 1);
    }
    FAILS(cleave_view_check(CLEAVE_NEW(rt, CLEAVE_INT8, .device_range = {count, 1})),
          CLEAVE_ERR_INVALID, "no device");
    FAILS(
        cleave_view_check(CLEAVE_NEW(rt, CLEAVE_INT8, .layout.devices = 1, .device_range = {0, 1})),
        CLEAVE_ERR_INVALID, "both");
}

/* Of this rank's devices, exactly those in the range have the view. */
static void check_valid_on(cleave_view view, cleave_device_range range) {
    cleave_runtime *rt = cleave_runtime_of(view);
    const cleave_device_range own = cleave_rank_devices(rt, cleave_rank(rt));
    cleave_location first_ones, here;
    OK(cleave_wait(rt));
    OK(cleave_locate(view, &first_ones));
    OK(cleave_locate_from(view, own.first, &here));
    for (int d = own.first; d < own.first + own.count; d++) {
        bool is_valid = d >= range.first && d < range.first + range.count;
        assert_int_equal((here.devices & CLEAVE_ON(d - own.first)) != 0, is_valid);
        assert_int_equal((first_ones.devices & CLEAVE_ON(d)) != 0, is_valid && d < 64);
    }
}

static void transfers_reach_any_devices(cleave_runtime *rt) {
    const int count = cleave_device_count(rt);
    cleave_view a = counting(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(8), .device_range = {70, 1}));
    OK(cleave_replicate_on_range(a, (cleave_device_range){45, 25}, NULL));
    check_valid_on(a, (cleave_device_range){45, 26});
    OK(cleave_evict_from_range(a, (cleave_device_range){66, 20}, NULL));
    check_valid_on(a, (cleave_device_range){45, 21});
    OK(cleave_replicate(a, 0, NULL));
    check_valid_on(a, (cleave_device_range){0, count});
    OK(cleave_evict(a, CLEAVE_ALL_DEVICES >> 1, NULL));
    check_valid_on(a, (cleave_device_range){63, count});
    OK(cleave_evict(a, CLEAVE_ALL_DEVICES, NULL));
    OK(cleave_prefetch(a, count - 1, NULL));
    check_valid_on(a, (cleave_device_range){count - 1, 1});
    HOLDS(cleave_at(a, 0, 7), int64_t, 7);

    cleave_view everywhere = counting(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(8), .layout.replicated = true));
    OK(cleave_update_device(everywhere, NULL));
    check_valid_on(everywhere, (cleave_device_range){0, count});
    FAILS(cleave_replicate_on_range(a, (cleave_device_range){1, count}, NULL), CLEAVE_ERR_INVALID,
          "no device");
}

static void questions_cover_every_device(cleave_runtime *rt) {
    assert_true(cleave_devices_of_kind(rt, CLEAVE_DEVICE_EMU) == CLEAVE_ALL_DEVICES);
    assert_true(cleave_devices_of_kind(rt, CLEAVE_DEVICE_HOST) == 0);
    assert_int_equal(cleave_device_count_of_kind(rt, CLEAVE_DEVICE_EMU), cleave_device_count(rt));
    cleave_device_info info = {.size = sizeof info};
    OK(cleave_device_describe(rt, 70, &info));
    assert_string_equal(info.name, "rank1/emu:20");
    assert_true(info.peers == CLEAVE_ALL_DEVICES << EACH);
    assert_true(cleave_device_has_peer(rt, 70, 99) && cleave_device_has_peer(rt, 70, 50));
    assert_false(cleave_device_has_peer(rt, 70, 99 - 64) || cleave_device_has_peer(rt, 70, 70) ||
                 cleave_device_has_peer(rt, 70, -1) || cleave_device_has_peer(rt, 1000, 70));
}

/* The hold stops the second rank's pieces alone. */
static void a_rank_moves_only_its_own_parts(cleave_runtime *rt) {
    char path[400];
    snprintf(path, sizeof path, "%s/parts.npy", getenv("TMPDIR"));
    cleave_view a = counting(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(cleave_device_count(rt), 3))), loaded;
    const cleave_buffer *held;
    OK(cleave_acquire(cleave_at(a, 0, 70), CLEAVE_INOUT, &held));
    FAILS(cleave_npy_save(path, a), CLEAVE_ERR_DEADLOCK, "using a file");
    cleave_release(held);

    const cleave_stats before = settled_stats(rt);
    const uint64_t submitted = rt->last_order;
    OK(cleave_npy_save(path, a));
    OK(cleave_npy_load(rt, path, NULL, &loaded));
    OK(cleave_update_device(loaded, NULL));
    const cleave_stats after = settled_stats(rt);
    assert_int_equal(after.bytes_between_ranks, before.bytes_between_ranks);
    assert_in_range(rt->last_order - submitted, 3 * EACH, 3 * EACH + 10);
    check_valid_on(cleave_at(loaded, 0, 70), (cleave_device_range){70, 1});
    HOLDS(cleave_at(loaded, 0, 70), int64_t, 210, 211, 212);
}

static void devices_are_named_by_the_rules(void **state) {
    sets_name_the_first_devices_and_ranges_any(*state);
    arrays_are_at_home_on_any_devices(*state);
    transfers_reach_any_devices(*state);
    questions_cover_every_device(*state);
    a_rank_moves_only_its_own_parts(*state);
}

/* Only the last rank is short of room, and it has the host beside its emulated devices. */
static void unequal_ranks_come_to_one_verdict(void **state) {
    (void)state;
    const bool is_last = cleave_rank(NULL) == cleave_rank_count(NULL) - 1;
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = is_last ? "emu:3+host" : "emu:64",
                                            .device_memory = is_last ? 4096 : 0),
                             &rt));
    const cleave_device_range last = cleave_rank_devices(rt, cleave_rank_count(rt) - 1);
    assert_true(cleave_devices_of_kind(rt, CLEAVE_DEVICE_EMU) == CLEAVE_ALL_DEVICES >> 1);
    assert_int_equal(cleave_device_count_of_kind(rt, CLEAVE_DEVICE_HOST), 1);
    cleave_view a = counting(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(1000), .device_range = {0, 1}));
    FAILS(cleave_replicate(a, 0, NULL), CLEAVE_ERR_MEMORY, "/emu:0 is 4096");
    FAILS(cleave_submit(rt,
                        &CLEAVE_TASK(.kernel = &teller, .device_range = {last.first, 3},
                                     CLEAVE_ARGS(cleave_in(a))),
                        NULL),
          CLEAVE_ERR_MEMORY, "/emu:0 is 4096");
    assert_int_equal(DEVICE_FOR(.device_range = last, CLEAVE_ARGS(cleave_in(a))), last.first + 3);
    OK(cleave_runtime_destroy(rt));
}

UNIT_MAIN(SUITE_TEST(devices_are_named_by_the_rules),
          cmocka_unit_test(unequal_ranks_come_to_one_verdict))
