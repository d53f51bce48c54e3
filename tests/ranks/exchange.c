/* Gather and scatter across the ranks of an mpirun. Every rank makes every assertion. */
#include "tests/support/harness.h"

#define ROWS 3000

/* For a test that chooses its own devices, and so need run only once. */
static void skip_on_gpus(cleave_runtime *rt) {
    if (cleave_devices_of_kind(rt, CLEAVE_DEVICE_CUDA))
        skip();
}

static cleave_view make_from(cleave_runtime *rt, const cleave_dtype *dtype, int64_t count,
                             cleave_layout layout, const void *values) {
    cleave_view array;
    OK(cleave_array_create(rt, &CLEAVE_ARRAY(.dtype = dtype, CLEAVE_SHAPE(count), .layout = layout),
                           &array));
    OK(cleave_write(array, values, (size_t)(count * cleave_dtype_size(dtype))));
    return array;
}

/* Values of very different sizes, whose sum depends on their order. */
static void check_against_a_loop(cleave_runtime *rt, cleave_layout layout, int64_t count,
                                 int64_t named) {
    static double data[ROWS], values[ROWS], found[ROWS];
    static int32_t index[ROWS];
    random_source source = {(uint64_t)count};
    for (int64_t i = 0; i < ROWS; i++) {
        data[i] = (double)i;
        values[i] = (double)(random_bits(&source) >> random_between(&source, 0, 60));
        index[i] = (int32_t)(random_between(&source, 0, named - 1) * (ROWS / named) - i % 2 * ROWS);
    }
    cleave_view a = make_from(rt, CLEAVE_FLOAT64, ROWS, layout, data), out = {0};
    cleave_view at = make_from(rt, CLEAVE_INT32, count, (cleave_layout){0}, index);
    cleave_view v = make_from(rt, CLEAVE_FLOAT64, count, layout, values);
    const cleave_reduction steps[] = {CLEAVE_ASSIGN, CLEAVE_SUM, CLEAVE_SUM, CLEAVE_MIN};
    for (int step = 0; step < COUNT_OF(steps); step++) {
        cleave_reduction op = steps[step];
        OK(cleave_scatter_reduce(a, at, v, op, 0, &CLEAVE_OPTIONS(.any_order = op == CLEAVE_MIN)));
        OK(cleave_gather(&out, a, at, 0, NULL));
        for (int64_t i = 0; i < count; i++) {
            double *row = &data[(index[i] + ROWS) % ROWS];
            *row = op == CLEAVE_SUM                       ? *row + values[i]
                   : op == CLEAVE_MIN && *row < values[i] ? *row
                                                          : values[i];
        }
        for (int64_t i = 0; i < count; i++)
            found[i] = data[(index[i] + ROWS) % ROWS];
        check_bytes(a, data, sizeof data, __FILE__, __LINE__);
        check_bytes(out, found, (size_t)count * sizeof *found, __FILE__, __LINE__);
    }
}

static void duplicates_keep_their_order_in_any_layout(void **state) {
    int last = cleave_device_count(*state) - 1;
    const cleave_share uneven[] = {{0, ROWS - 7}, {last, 7}};
    check_against_a_loop(*state, (cleave_layout){0}, ROWS, ROWS);
    check_against_a_loop(*state, (cleave_layout){.parts = 2, .shares = uneven}, ROWS, 20);
    check_against_a_loop(*state, (cleave_layout){.block = 200}, 1000, 300);
    check_against_a_loop(*state, (cleave_layout){.block = 200}, 40, 20); /* in place */
}

static void so_do_they_on_the_host(void **state) {
    skip_on_gpus(*state);
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host"));
    check_against_a_loop(rt, (cleave_layout){0}, ROWS, ROWS);
    check_against_a_loop(rt, (cleave_layout){0}, ROWS, 20);
}

static void and_where_own_slots_have_devices_of_their_own(void **state) {
    skip_on_gpus(*state);
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "emu:17"));
    check_against_a_loop(rt, (cleave_layout){0}, 1000, 300);
}

static void a_tight_budget_makes_rounds_and_a_tighter_one_uses_the_host(void **state) {
    int64_t share = ROWS * 8 / cleave_device_count(*state);
    check_against_a_loop(restart_with(state, &CLEAVE_CONFIG(.device_memory = 4 * share)),
                         (cleave_layout){0}, ROWS, 1000);
    check_against_a_loop(restart_with(state, &CLEAVE_CONFIG(.device_memory = share)),
                         (cleave_layout){0}, ROWS, 20);
}

typedef struct permutation {
    cleave_view data, index, out;
} permutation;

static permutation make_permutation(cleave_runtime *rt, int64_t count) {
    permutation p = {make_vector(rt, CLEAVE_INT64, count, 0, NULL),
                     make_vector(rt, CLEAVE_INT64, count, 0, NULL)};
    OK(cleave_iota(p.data, cleave_int(0), cleave_int(1), NULL));
    OK(cleave_iota(p.index, cleave_int(0), cleave_int(7), NULL));
    OK(cleave_remainder(&p.index, p.index, cleave_int(count), NULL));
    return p;
}

static cleave_stats cost_of_gather(permutation *p) {
    cleave_runtime *rt = cleave_runtime_of(p->data);
    cleave_stats before = settled_stats(rt);
    OK(cleave_gather(&p->out, p->data, p->index, 0, NULL));
    cleave_stats cost = settled_stats(rt);
    cost.bytes_between_ranks -= before.bytes_between_ranks;
    cost.messages -= before.messages;
    HOLDS(cleave_rows(p->out, 1, 3), int64_t, 7, 14);
    return cost;
}

static void a_kept_plan_sends_only_values_and_does_not_block(void **state) {
    permutation p = make_permutation(*state, 6000);
    int64_t first = cost_of_gather(&p).bytes_between_ranks;
    assert_true(first > 0);
    assert_int_equal(cost_of_gather(&p).bytes_between_ranks, first / (8 + 2) * 8);
    const cleave_buffer *held;
    OK(cleave_acquire(p.data, CLEAVE_INOUT, &held));
    OK(cleave_gather(&p.out, p.data, p.index, 0, NULL));
    CLEAVE_AT(int64_t, *held, 7) = -1;
    cleave_release(held);
    HOLDS(cleave_rows(p.out, 1, 3), int64_t, -1, 14);

    OK(cleave_assign(cleave_at(p.index, 0, 1), cleave_int(5999), NULL));
    OK(cleave_gather(&p.out, p.data, p.index, 0, NULL));
    HOLDS(cleave_rows(p.out, 1, 3), int64_t, 5999, 14);
}

static void two_ranks_exchange_one_message_however_many_devices_they_have(void **state) {
    skip_on_gpus(*state);
    const char *const devices[] = {"emu:1", "emu:3", "emu:40"};
    for (int i = 0; i < COUNT_OF(devices); i++) {
        cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = devices[i]));
        permutation p = make_permutation(rt, 6000);
        int64_t ranks = cleave_rank_count(rt);
        assert_int_equal(cost_of_gather(&p).messages, 2 * ranks * (ranks - 1));
        assert_int_equal(cost_of_gather(&p).messages, ranks * (ranks - 1));
    }
}

static void all_ranks_name_the_first_bad_index_on_every_path(void **state) {
    const int64_t lengths[] = {10, 5000, 5000};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        cleave_view data = make_counting(*state, lengths[i], 0), out = {0};
        cleave_view rows = i == 2 ? cleave_index(data, "::-1") : data;
        cleave_view index = INTEGERS(*state, 0, 1, 2, 3, -9000, 4, 9001);
        OK(cleave_gather(&out, rows, index, 0, NULL));
        FAILS(cleave_read(cleave_at(out, 0, 0), &(int64_t){0}, 8), CLEAVE_ERR_INDEX,
              "task 'gather': index -9000 at position 3 ");
        FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, "index -9000 at position 3 ");
        OK(cleave_scatter(rows, index, cleave_int(0), 0, NULL));
        FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, "task 'scatter': index -9000 at position 3 ");
        OK(cleave_clear_failure(data, NULL));
        HOLDS(cleave_rows(data, 1, 4), int64_t, 1, 2, 3);
    }
}

static void offsets_may_exceed_32_bits(void **state) {
    cleave_view one = cleave_at(make_counting(*state, 12, 0), 0, 11), out = {0};
    cleave_view data = cleave_broadcast(one, 1, (int64_t[]){INT64_C(1) << 40});
    OK(cleave_gather(&out, data, INTEGERS(*state, 0, INT64_C(1) << 39, -1, 5), 0, NULL));
    HOLDS(out, int64_t, 11, 11, 11);
}

static void masks_and_repeats_work_beyond_64_devices(void **state) {
    skip_on_gpus(*state);
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "emu:40"));
    cleave_view a = make_permutation(rt, 600).data, mask = {0}, large = {0}, repeated = {0};
    OK(cleave_greater(&mask, a, cleave_int(596), NULL));
    OK(cleave_gather(&large, a, mask, 0, NULL));
    HOLDS(large, int64_t, 597, 598, 599);
    OK(cleave_repeat(&repeated, a, mask, 0, NULL));
    HOLDS(repeated, int64_t, 597, 598, 599);
}

SUITE_MAIN(SUITE_TEST(duplicates_keep_their_order_in_any_layout),
           SUITE_TEST(so_do_they_on_the_host),
           SUITE_TEST(and_where_own_slots_have_devices_of_their_own),
           SUITE_TEST(a_tight_budget_makes_rounds_and_a_tighter_one_uses_the_host),
           SUITE_TEST(a_kept_plan_sends_only_values_and_does_not_block),
           SUITE_TEST(two_ranks_exchange_one_message_however_many_devices_they_have),
           SUITE_TEST(all_ranks_name_the_first_bad_index_on_every_path),
           SUITE_TEST(offsets_may_exceed_32_bits),
           SUITE_TEST(masks_and_repeats_work_beyond_64_devices))
