/* What gather and scatter move for the indices of real programs, on any kind of device. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <stdlib.h>

#define ROWS 20000
#define WIDTH 32
#define FEW 64

static int64_t moved(cleave_runtime *rt) {
    cleave_stats s = settled_stats(rt);
    return s.bytes_to_device + s.bytes_to_host + s.bytes_between_devices + s.bytes_between_ranks;
}

/* Element (i, j) holds i * WIDTH + j, and is valid at its home alone, or else on the host. */
static cleave_view make_table(cleave_runtime *rt, cleave_layout layout) {
    cleave_view table;
    const cleave_buffer *held;
    OK(cleave_array_create(
        rt, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32, CLEAVE_SHAPE(ROWS, WIDTH), .layout = layout),
        &table));
    OK(cleave_acquire(table, CLEAVE_OUT, &held));
    for (int64_t i = 0; i < held->count; i++)
        *(float *)cleave_element(held, i) = (float)i;
    cleave_release(held);
    for (cleave_part part = {0}; cleave_next_part(table, &part);)
        for (int64_t at = 0, length = part.view.shape[0]; at < length; at += 1000)
            OK(cleave_submit(rt,
                             &CLEAVE_TASK(.kernel = &idle_kernel, .devices = CLEAVE_ON(part.device),
                                          CLEAVE_ARGS(cleave_inout(cleave_rows(
                                              part.view, at, min64(at + 1000, length))))),
                             NULL));
    return table;
}

/* Doubles a few rows, of which the last is named three times and so is quadrupled. */
static int64_t bytes_to_look_up_and_add(cleave_view data, uint64_t seed) {
    cleave_runtime *rt = cleave_runtime_of(data);
    int64_t rows[FEW], width = cleave_count(data) / data.shape[0];
    for (int64_t i = 0; i < FEW; i++)
        rows[i] = min64(i, FEW - 3) * (data.shape[0] / FEW) + (int64_t)(scramble(seed) % 50);
    cleave_view index = make_vector(rt, CLEAVE_INT64, FEW, 0, rows), found = {0};
    int64_t before = moved(rt);
    OK(cleave_gather(&found, data, index, 0, NULL));
    OK(cleave_scatter_add(data, index, found, 0, NULL));
    OK(cleave_gather(&found, data, index, 0, NULL));
    int64_t bytes = moved(rt) - before;
    float values[FEW * WIDTH];
    OK(cleave_read(found, values, (size_t)(FEW * width) * sizeof *values));
    for (int64_t at = 0; at < FEW * width; at++) {
        int64_t offset = data.offset + rows[at / width] * data.strides[0] +
                         (width > 1 ? at % width * data.strides[1] : 0);
        assert_int_equal(values[at], offset / 4 * (at / width >= FEW - 3 ? 4 : 2));
    }
    return bytes;
}

/* Three operations, each of which moves a row at most twice, and lists its index for each piece. */
static void check_few_rows(cleave_view data, uint64_t seed) {
    int64_t ranks = cleave_rank_count(cleave_runtime_of(data));
    assert_in_range(bytes_to_look_up_and_add(data, seed), 0,
                    ranks * 3 * FEW * (2 * WIDTH * 4 + 100));
}

static void few_rows_cost_the_same_in_any_layout_and_view(void **state) {
    const cleave_layout layouts[] = {{0}, {.block = 256}, {.axis = 1}, {.tile = {3000, 16}}};
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        for (int form = 0; form < 5; form++) {
            cleave_view table = make_table(*state, layouts[i]);
            const cleave_view forms[] = {table, cleave_index(table, ":, :16"),
                                         cleave_index(table, "::-2, ::-3"), cleave_at(table, 1, 7),
                                         cleave_reshape(table, 1, (int64_t[]){-1})};
            check_few_rows(forms[form], (uint64_t)i);
            OK(cleave_array_destroy(table));
        }
    }
}

static void few_rows_are_served_wherever_they_were_evicted_to(void **state) {
    require_private_devices(*state, 2);
    cleave_view table = make_table(*state, (cleave_layout){0});
    OK(cleave_evict(table, 0, NULL));
    check_few_rows(table, 1);

    int64_t share = (int64_t)ROWS * WIDTH * 4 / cleave_device_count(*state);
    table = make_table(restart_with(state, &CLEAVE_CONFIG(.device_memory = share * 9 / 10)),
                       (cleave_layout){0});
    (void)bytes_to_look_up_and_add(table, 1); /* which may evict a piece, to make room */
    check_few_rows(table, 2);
}

/* The mask itself is copied to a flat one, at a byte for each element. */
static void a_sparse_mask_over_two_axes_does_not_copy_the_table(void **state) {
    cleave_view table = make_table(*state, (cleave_layout){0}), mask = {0}, found = {0};
    OK(cleave_less(&mask, table, cleave_int(3), NULL));
    int64_t before = settled_stats(*state).bytes_within_devices;
    OK(cleave_scatter_add(table, mask, cleave_int(5), 0, NULL));
    OK(cleave_gather(&found, table, mask, 0, NULL));
    assert_in_range(settled_stats(*state).bytes_within_devices - before, 0, 3 * ROWS * WIDTH);
    HOLDS(found, float, 5, 6, 7);
}

static void a_packed_field_is_indexed_in_place(void **state) {
    const cleave_dtype *record;
    OK(cleave_dtype_record((cleave_member[]){{"tag", CLEAVE_UINT8, 0}, {"n", CLEAVE_INT64, 1}}, 2,
                           9, &record));
    void *zeros = calloc(ROWS, 9);
    cleave_view field = cleave_field(make_vector(*state, record, ROWS, 0, zeros), "n"), out = {0};
    free(zeros);
    cleave_dtype_release(record);
    cleave_view index = INTEGERS(*state, 2, -1, 3, -1, 9000);
    int64_t before = moved(*state);
    OK(cleave_scatter(field, index, INTEGERS(*state, 2, 1, 2, 3, 4), 0, NULL));
    OK(cleave_scatter_add(field, index, INTEGERS(*state, 2, 300, 10, 500, 20), 0, NULL));
    OK(cleave_gather(&out, field, index, 0, NULL));
    assert_in_range(moved(*state) - before, 0, 2 * KIB);
    HOLDS(out, int64_t, 803, 12, 803, 24);
    OK(cleave_scatter(field, INTEGERS(*state, 2, 3, ROWS), cleave_int(0), 0, NULL));
    FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, "index 20000 at position 1 ");
    OK(cleave_clear_failure(field, NULL));
    HOLDS(cleave_at(field, 0, 3), int64_t, 12);
}

/* int64 numbers from a function of their position, which are at home. */
static cleave_view make_index(cleave_runtime *rt, int64_t count, int64_t (*row_at)(int64_t)) {
    int64_t *rows = malloc((size_t)count * sizeof *rows);
    for (int64_t i = 0; i < count; i++)
        rows[i] = row_at(i);
    cleave_view index = make_vector(rt, CLEAVE_INT64, count, 0, rows);
    free(rows);
    OK(cleave_update_device(index, NULL));
    return index;
}

#define BAND_ROWS 6000

static int64_t band_column(int64_t i) {
    return (i / 9 + i % 9 - 4 + BAND_ROWS) % BAND_ROWS;
}

static int64_t any_column(int64_t i) {
    return (int64_t)(scramble((uint64_t)i) % BAND_ROWS);
}

/* The bytes of a second x[columns], after x has changed. */
static int64_t bytes_for_product(cleave_runtime *rt, int64_t (*column_at)(int64_t)) {
    const int64_t count = INT64_C(9) * BAND_ROWS;
    cleave_view x = make_counting(rt, BAND_ROWS, 0), columns = make_index(rt, count, column_at);
    cleave_view out = {0};
    int64_t before = 0;
    for (int step = 0; step < 2; step++) {
        OK(cleave_add(&x, x, cleave_int(1), NULL));
        before = moved(rt);
        OK(cleave_gather(&out, x, columns, 0, NULL));
    }
    int64_t bytes = moved(rt) - before, right = 0;
    const cleave_buffer *held;
    OK(cleave_acquire(out, CLEAVE_IN, &held));
    while (right < count && CLEAVE_AT(int64_t, *held, right) == column_at(right) + 2)
        right++;
    cleave_release(held);
    assert_int_equal(right, count);
    return bytes;
}

static void a_sparse_product_moves_the_rows_that_devices_lack(void **state) {
    /* Across ranks a byte is counted on its way to the host, to the other rank, and to its device.
     */
    int64_t devices = cleave_device_count(*state), hops = cleave_rank_count(*state) > 1 ? 3 : 1;
    assert_in_range(bytes_for_product(*state, band_column), 0, 4 * KIB);
    assert_in_range(bytes_for_product(*state, any_column), 0,
                    hops * (devices - 1) * BAND_ROWS * 12 + 4 * KIB);
}

static int64_t bin_of(int64_t i) {
    return (int64_t)(scramble((uint64_t)i) % 16);
}

static void additions_are_combined_before_they_travel(void **state) {
    const int64_t count = 30000;
    cleave_view index = make_index(*state, count, bin_of);
    const cleave_dtype *dtypes[] = {CLEAVE_INT32, CLEAVE_INT16, CLEAVE_FLOAT64};
    int64_t expected[16] = {0};
    for (int64_t i = 0; i < count; i++)
        expected[bin_of(i)]++;
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        cleave_view bins, ones, counts = {0};
        OK(cleave_zeros(*state, &CLEAVE_ARRAY(.dtype = dtypes[i], CLEAVE_SHAPE(16)), &bins, NULL));
        OK(cleave_ones_like(index, dtypes[i], &ones, NULL));
        int64_t before = moved(*state);
        OK(cleave_scatter_add(bins, index, ones, 0, &CLEAVE_OPTIONS(.any_order = i == 2)));
        assert_in_range(moved(*state) - before, 0, 8 * KIB);
        OK(cleave_cast(&counts, bins, CLEAVE_INT64, NULL));
        check_bytes(counts, expected, sizeof expected, __FILE__, __LINE__);
    }
}

static int64_t backwards(int64_t i) {
    return -1 - i;
}

/* Far more shards than a routing may have would be needed on the devices. */
static void no_size_is_too_many_times_the_budget(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = 300));
    const int64_t count = 100000;
    cleave_view data = make_counting(rt, count, 0), index = make_index(rt, count, backwards);
    cleave_view out = {0};
    int64_t tasks = settled_stats(rt).tasks;
    OK(cleave_gather(&out, data, index, 0, NULL));
    OK(cleave_scatter_add(data, index, out, 0, NULL));
    assert_in_range(settled_stats(rt).tasks - tasks, 0, 1000);
    HOLDS(cleave_index(out, "::49999"), int64_t, 99999, 50000, 1);
    HOLDS(cleave_index(data, "::49999"), int64_t, 0, 99998, 199996);
}

/* The tasks that make the plan read the first array, whose failure is not the second's. */
static void gather_from_broken_and_sound(cleave_runtime *rt, int64_t count) {
    cleave_view broken = make_counting(rt, count, 0), sound = make_counting(rt, count, 0);
    cleave_view index = make_index(rt, count, backwards), gate = make_counting(rt, 1, 1);
    cleave_view first = {0}, second = {0};
    const cleave_buffer *held;
    OK(cleave_acquire(gate, CLEAVE_INOUT, &held));
    OK(cleave_submit(
        rt,
        &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("broken"),
                     CLEAVE_ARGS(cleave_inout(cleave_at(broken, 0, 0)), cleave_in(gate))),
        NULL));
    if (cleave_rank_count(rt) > 1) /* where a gather waits */
        cleave_release(held);
    OK(cleave_gather(&first, broken, index, 0, NULL));
    OK(cleave_gather(&second, sound, index, 0, NULL));
    if (cleave_rank_count(rt) == 1)
        cleave_release(held);
    HOLDS(cleave_rows(second, 0, 2), int64_t, count - 1, count - 2);
    FAILS(cleave_read(cleave_at(first, 0, -1), &(int64_t){0}, 8), CLEAVE_ERR_TASK, "broken");
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "broken");
}

static void a_kept_plan_passes_on_no_failure_of_the_data(void **state) {
    gather_from_broken_and_sound(*state, 8);
    if (!cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA))
        gather_from_broken_and_sound(*state, 600000);
}

SUITE_MAIN(SUITE_TEST(few_rows_cost_the_same_in_any_layout_and_view),
           SUITE_TEST(few_rows_are_served_wherever_they_were_evicted_to),
           SUITE_TEST(a_sparse_mask_over_two_axes_does_not_copy_the_table),
           SUITE_TEST(a_packed_field_is_indexed_in_place),
           SUITE_TEST(a_sparse_product_moves_the_rows_that_devices_lack),
           SUITE_TEST(additions_are_combined_before_they_travel),
           SUITE_TEST(no_size_is_too_many_times_the_budget),
           SUITE_TEST(a_kept_plan_passes_on_no_failure_of_the_data))
