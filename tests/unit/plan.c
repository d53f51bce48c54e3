/* Coherence's decisions: how much an instance covers, and which region moves from where. */
#include "coherence/plan.h"
#include "coherence/extent.h"
#include "core/layout.h"
#include "tests/unit/grid.h"

#include <stdio.h>

#define EMUS 3
#define HOST EMUS

/* One array of int16, on a machine that runs no tasks. */
typedef struct bench {
    machine machine;
    heap heaps[EMUS + 1];
    store store;
    transfer_plan plan;
} bench;

static int open_bench(void **state) {
    bench *b = *state = calloc(1, sizeof *b);
    OK(machine_open(&b->machine, "emu:3", 0));
    for (int d = 0; d <= HOST; d++)
        heap_init(&b->heaps[d], &b->machine.devices[d]);
    store_init(&b->store);
    return 0;
}

static int close_bench(void **state) {
    bench *b = *state;
    store_clear(&b->store);
    VECTOR_FREE(&b->plan);
    machine_close(&b->machine);
    free(b);
    return 0;
}

#define BENCH_TEST(test) cmocka_unit_test_setup_teardown(test, open_bench, close_bench)

/* A new array, in even parts. */
static bench *with_grid(void **state, geometry g) {
    bench *b = *state;
    store_clear(&b->store);
    store_init(&b->store);
    b->store.geometry = g;
    OK(partition_init(&b->store.partition, &(cleave_layout){0}, &g, FIRST_DEVICES(EMUS)));
    return b;
}

static bench *with_length(void **state, int64_t length) {
    geometry g;
    geometry_init(&g, CLEAVE_INT16, 1, &length, false);
    return with_grid(state, g);
}

static instance *place_on(bench *b, int where, const region *r) {
    instance *i;
    memory_block *orders = NULL;
    OK(instance_create(&b->store, &b->heaps[where], r, &orders, &i));
    if (i)
        return i;
    OK(blocks_allocate(orders, false));
    OK(blocks_stock(orders));
    orders = NULL;
    OK(instance_create(&b->store, &b->heaps[where], r, &orders, &i));
    return i;
}

static instance *written_on(bench *b, int where, const region *r) {
    instance *i = place_on(b, where, r);
    OK(store_claim(&b->store, i, r));
    return i;
}

static need reading(bench *b, instance *into, cleave_view view) {
    need n = {.store = &b->store, .device = instance_device(into), .reads = true, .instance = into};
    OK(slice_intern(&b->store.slices, &b->store.geometry, &view, &n.slice));
    return n;
}

static cleave_view view_of(const bench *b, const char *index) {
    return cleave_index(whole_view(&b->store.geometry, CLEAVE_INT16), index);
}

/* Checks the plan against a text such as "[0:4] 3>1", and notes its moves as made. */
static void check_moves(bench *b, const char *expected) {
    char text[400] = "";
    for (const move *m = b->plan.items; m < b->plan.items + b->plan.count; m++) {
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%s%s %d>%d", used ? "; " : "",
                 region_format(&m->region).text, instance_device(m->from)->index,
                 instance_device(m->to)->index);
        OK(store_share(&b->store, m->to, &m->region));
    }
    assert_string_equal(text, expected);
}

static void check_round(bench *b, need *needs, int count, const char *expected) {
    OK(plan_fetch(needs, count, &b->plan));
    check_moves(b, expected);
}

static void a_halo_fetches_only_its_edges(void **state) {
    bench *b = with_length(state, 30);
    written_on(b, 0, LINE(0, 10, 1));
    written_on(b, 2, LINE(20, 30, 1));
    instance *middle = place_on(b, 1, LINE(9, 21, 1));
    OK(store_claim(&b->store, middle, LINE(10, 20, 1)));
    need n = reading(b, middle, view_of(b, "9:21"));
    check_round(b, &n, 1, "[9:10] 0>1; [20:21] 2>1");
    check_round(b, &n, 1, "");
}

static void an_edge_that_other_readers_have_cut_is_one_move(void **state) {
    bench *b = with_length(state, 30);
    written_on(b, 0, LINE(0, 20, 1));
    OK(store_share(&b->store, place_on(b, 1, LINE(0, 12, 1)), LINE(0, 12, 1)));
    OK(store_share(&b->store, place_on(b, 2, LINE(19, 20, 1)), LINE(19, 20, 1)));
    need n = reading(b, place_on(b, 2, LINE(10, 20, 1)), view_of(b, "10:20"));
    check_round(b, &n, 1, "[10:20] 0>2");
    /* More than a sliver is not fetched again from another device. */
    n = reading(b, place_on(b, 2, LINE(5, 15, 1)), view_of(b, "5:15"));
    check_round(b, &n, 1, "[5:10] 0>2; [10:15] 2>2");
}

static void a_stepped_view_moves_only_its_own_written_cells(void **state) {
    bench *b = with_length(state, 30);
    written_on(b, HOST, LINE(0, 20, 1));
    need n = reading(b, place_on(b, 0, LINE(0, 30, 1)), view_of(b, "::-3"));
    n.reads = false, n.writes = true;
    check_round(b, &n, 1, "");
    n.reads = true;
    check_round(b, &n, 1, "[2:18:3] 3>0");
}

static void the_nearest_valid_copy_is_the_source(void **state) {
    bench *b = with_length(state, 30);
    written_on(b, HOST, LINE(0, 30, 1));
    OK(store_share(&b->store, place_on(b, 1, LINE(0, 20, 1)), LINE(0, 20, 1)));
    OK(store_share(&b->store, place_on(b, 0, LINE(0, 10, 1)), LINE(0, 10, 1)));
    need n = reading(b, place_on(b, 0, LINE(0, 30, 1)), view_of(b, ":"));
    check_round(b, &n, 1, "[0:10] 0>0; [10:20] 1>0; [20:30] 3>0");
}

static void overlapping_needs_fetch_no_cell_twice(void **state) {
    bench *b = with_length(state, 30);
    written_on(b, HOST, LINE(0, 30, 1));
    instance *i = place_on(b, 0, LINE(0, 30, 1));
    need needs[] = {reading(b, i, view_of(b, ":20")), reading(b, i, view_of(b, "10:"))};
    check_round(b, needs, 2, "[0:20] 3>0");
    check_round(b, needs, 2, "[20:30] 3>0");
    check_round(b, needs, 2, "");
}

static void what_several_devices_need_leaves_the_host_once(void **state) {
    bench *b = with_length(state, 30);
    written_on(b, HOST, LINE(0, 30, 1));
    need needs[EMUS];
    for (int d = 0; d < EMUS; d++) {
        needs[d] = reading(b, place_on(b, d, LINE(0, 30, 1)), view_of(b, ":"));
        needs[d].has_audience = true;
    }
    check_round(b, needs, EMUS, "[0:30] 3>0");
    check_round(b, needs, EMUS, "[0:30] 0>1; [0:30] 0>2");
    assert_int_equal(b->plan.items[0].fan_out, 2);
    check_round(b, needs, EMUS, "");
}

static void a_write_that_would_shatter_the_map_takes_its_bounds(void **state) {
    const int64_t step = FRAGMENT_LIMIT + 1, length = step * step;
    bench *b = with_length(state, length);
    written_on(b, HOST, LINE(0, length, 1));
    need n = reading(b, place_on(b, 0, LINE(0, length, 1)),
                     cleave_slice(view_of(b, ":"), 0, 0, length, step));
    n.reads = false, n.writes = true;
    OK(plan_fetch(&n, 1, &b->plan));
    assert_true(n.widened && b->plan.count == 1);
    assert_true(region_equal(&b->plan.items[0].region, LINE(0, length - step + 1, 1)));
}

static void eviction_saves_only_what_is_nowhere_else(void **state) {
    bench *b = with_length(state, 30);
    instance *leaving = written_on(b, 0, LINE(0, 30, 1)), *host = place_on(b, HOST, LINE(0, 30, 1));
    OK(store_share(&b->store, place_on(b, 1, LINE(0, 10, 1)), LINE(0, 10, 1)));
    OK(store_share(&b->store, host, LINE(20, 30, 1)));
    assert_true(instance_has_sole_copies(leaving));
    OK(plan_write_back(leaving, host, &b->plan));
    check_moves(b, "[10:20] 0>3");
    assert_false(instance_has_sole_copies(leaving));
    assert_true(instance_adds_to(leaving, host));
}

static void a_new_instance_takes_each_cell_once_from_those_within_it(void **state) {
    bench *b = with_length(state, 30);
    instance *left = written_on(b, 0, LINE(0, 12, 1)), *right = written_on(b, 0, LINE(10, 20, 1));
    OK(store_share(&b->store, left, LINE(10, 12, 1)));
    instance *outside = written_on(b, 0, LINE(20, 30, 1)), *heir = place_on(b, 0, LINE(0, 25, 1));
    OK(plan_regrouping(heir, &b->plan));
    check_moves(b, "[0:12] 0>0; [12:20] 0>0");
    assert_false(instance_adds_to(left, heir) || instance_adds_to(right, heir));
    assert_false(instance_gives_way(outside, heir));
}

/* Each device holds the whole grid. `current` says which of them have a cell's latest value. */
typedef struct replicas {
    instance *on[EMUS + 1];
    int16_t values[GRID_CELLS];
    bool current[EMUS + 1][GRID_CELLS];
} replicas;

static void write_at_random(bench *b, replicas *all, random_source *source, int where) {
    region r = random_region(source, &b->store.geometry);
    OK(store_claim(&b->store, all->on[where], &r));
    for (int64_t cell = 0; cell < GRID_CELLS; cell++) {
        if (!has_cell(&b->store.geometry, &r, cell))
            continue;
        all->values[cell] = (int16_t)random_between(source, 1, INT16_MAX);
        ((int16_t *)all->on[where]->data)[cell] = all->values[cell];
        for (int d = 0; d <= HOST; d++)
            all->current[d][cell] = d == where;
    }
}

static void read_at_random(bench *b, replicas *all, random_source *source, int where) {
    cleave_view view = random_view(source, view_of(b, "..."), false);
    need n = reading(b, all->on[where], view);
    int64_t moved = 0, missing = 0, estimated = 0;
    store_estimate(&b->store, n.slice->region, n.device, &estimated, &(double){0});
    OK(plan_fetch(&n, 1, &b->plan));
    for (const move *m = b->plan.items; m < b->plan.items + b->plan.count; m++) {
        transfer t;
        move_transfer(m, &t);
        strided_run(&t.copy);
        moved += strided_bytes(&t.copy);
        OK(store_share(&b->store, m->to, &m->region));
    }
    for (int64_t i = 0; i < cleave_count(view); i++) {
        int64_t cell = element_offset(&view, i) / 2;
        if (all->values[cell] == 0)
            continue;
        assert_int_equal(((int16_t *)n.instance->data)[cell], all->values[cell]);
        missing += all->current[where][cell] ? 0 : 2;
        all->current[where][cell] = true;
    }
    assert_int_equal(moved, missing);
    assert_int_equal(estimated, missing);
}

static void a_read_moves_exactly_the_missing_cells(void **state) {
    random_source source = {1};
    for (int trial = 0; trial < 60; trial++) {
        bench *b = with_grid(state, grid_with_axes(1 + trial % 3));
        replicas all = {0};
        region whole;
        geometry_whole(&b->store.geometry, &whole);
        for (int d = 0; d <= HOST; d++)
            instance_pin(all.on[d] = place_on(b, d, &whole));
        for (int step = 0; step < 80; step++) {
            bool writes = random_one_in(&source, 2);
            int on = (int)random_between(&source, 0, HOST);
            if (writes)
                write_at_random(b, &all, &source, on);
            else
                read_at_random(b, &all, &source, on);
        }
        for (int d = 0; d <= HOST; d++)
            instance_unpin(all.on[d]);
    }
}

static void check_extent(bench *b, int where, const region *wanted, int64_t most_bytes,
                         const char *expected) {
    region chosen;
    extent_choose(&b->store, &b->heaps[where], wanted, most_bytes, &chosen);
    IS_REGION(&chosen, expected);
}

static void an_instance_takes_in_its_home_and_its_neighbours_if_there_is_room(void **state) {
    bench *b = with_length(state, 300);
    check_extent(b, 1, LINE(110, 120, 1), INT64_MAX, "[100:200]");
    check_extent(b, 1, LINE(110, 120, 1), 199, "[110:120]");
    check_extent(b, 1, LINE(99, 201, 1), INT64_MAX, "[99:201]");
    check_extent(b, 0, LINE(110, 120, 2), INT64_MAX, "[110:119:2]");
    written_on(b, 0, LINE(200, 250, 1));
    check_extent(b, 0, LINE(240, 260, 1), INT64_MAX, "[200:260]");
    check_extent(b, 0, LINE(240, 260, 1), 100, "[240:260]");
    check_extent(b, 1, LINE(240, 260, 1), INT64_MAX, "[240:260]");
}

static void a_row_and_a_column_stay_apart(void **state) {
    bench *b = with_grid(state, grid_with_axes(2));
    written_on(b, 2, BOX(0, 1, 0, 18));
    check_extent(b, 2, BOX(0, 12, 3, 4), INT64_MAX, "[0:12, 3:4]");
}

static void a_sliding_window_is_copied_a_constant_number_of_times(void **state) {
    const int64_t length = 30000, window = 50;
    bench *b = with_length(state, 3 * length);
    instance *held = written_on(b, 2, LINE(0, window, 1));
    int64_t copied = 0;
    for (int64_t start = 1; start + window <= length; start++) {
        region wanted = *LINE(start, start + window, 1), chosen;
        if (region_contains(held->layout.region, &wanted))
            continue;
        int growths = extent_choose(&b->store, &b->heaps[2], &wanted, INT64_MAX, &chosen);
        assert_true(region_contains(&chosen, &wanted));
        copied += region_volume(held->layout.region);
        held = written_on(b, 2, &chosen);
        held->growths = growths;
    }
    assert_in_range(copied, window, 4 * length);
}

static void an_extent_holds_what_is_wanted_within_the_array_and_the_limit(void **state) {
    random_source source = {2};
    for (int trial = 0; trial < 300; trial++) {
        bench *b = with_grid(state, grid_with_axes(1 + trial % 3));
        for (int step = 0; step < 12; step++) {
            region wanted = random_region(&source, &b->store.geometry), chosen, whole;
            int64_t most_cells = random_between(&source, region_volume(&wanted), GRID_CELLS + 50);
            int growths = extent_choose(&b->store, &b->heaps[1], &wanted, 2 * most_cells, &chosen);
            geometry_whole(&b->store.geometry, &whole);
            assert_canonical(&chosen);
            assert_true(region_contains(&chosen, &wanted) && region_contains(&whole, &chosen));
            assert_in_range(region_volume(&chosen), 1, most_cells);
            written_on(b, 1, &chosen)->growths = growths;
        }
    }
}

UNIT_MAIN(BENCH_TEST(a_halo_fetches_only_its_edges),
          BENCH_TEST(an_edge_that_other_readers_have_cut_is_one_move),
          BENCH_TEST(a_stepped_view_moves_only_its_own_written_cells),
          BENCH_TEST(the_nearest_valid_copy_is_the_source),
          BENCH_TEST(overlapping_needs_fetch_no_cell_twice),
          BENCH_TEST(what_several_devices_need_leaves_the_host_once),
          BENCH_TEST(a_write_that_would_shatter_the_map_takes_its_bounds),
          BENCH_TEST(eviction_saves_only_what_is_nowhere_else),
          BENCH_TEST(a_new_instance_takes_each_cell_once_from_those_within_it),
          BENCH_TEST(a_read_moves_exactly_the_missing_cells),
          BENCH_TEST(an_instance_takes_in_its_home_and_its_neighbours_if_there_is_room),
          BENCH_TEST(a_row_and_a_column_stay_apart),
          BENCH_TEST(a_sliding_window_is_copied_a_constant_number_of_times),
          BENCH_TEST(an_extent_holds_what_is_wanted_within_the_array_and_the_limit))
