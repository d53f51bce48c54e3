/* Indexing as real programs do it: a few rows of an embedding table, a band matrix's columns, and a
 * histogram. Each run reports the bytes that it moved. */
#include "inputs.h"
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

#define WIDTH 128
#define LOOKED_UP 256
#define BAND 9
#define BINS 16

static cleave_runtime *runtime;
static cleave_view whole, data, indices, values;
static int64_t steps;
static double moved_before;

static void report_bytes(void) {
    must(cleave_wait(runtime));
    stop_clock();
    report("bytes", bytes_moved(runtime) - moved_before);
}

static double total_of(cleave_view view) {
    cleave_view wide = {0}, sum = {0};
    double total;
    must(cleave_cast(&wide, view, CLEAVE_FLOAT64, NULL));
    must(cleave_reduce(&sum, wide, CLEAVE_SUM, CLEAVE_ALL_AXES, NULL));
    must(cleave_read(sum, &total, sizeof total));
    must(cleave_array_destroy(wide));
    must(cleave_array_destroy(sum));
    return total;
}

static bool is_form(const char *name) {
    return strcmp(setting_text("form", "rows"), name) == 0;
}

/* The table holds ones, and so does the field, which is the first half of a record's bytes. */
static void prepare_table(void) {
    int64_t rows = setting("rows", 1), share = rows * WIDTH * (int64_t)sizeof(float) / 4;
    runtime = start_with_budget(is_form("evicted") ? share / 10 * 9 : 0);
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32, CLEAVE_SHAPE(rows, WIDTH),
                                          .layout.block = is_form("blocks") ? 256 : 0);
    if (is_form("field")) {
        const cleave_dtype *half;
        must(cleave_dtype_subarray(CLEAVE_FLOAT32, 1, (int64_t[]){WIDTH / 2}, &half));
        must(cleave_dtype_record((cleave_member[]){{"x", half, 0}}, 1, WIDTH * sizeof(float),
                                 &spec.dtype));
        spec.ndim = 1;
    }
    must(cleave_zeros(runtime, &spec, &whole, NULL));
    data = is_form("field")     ? cleave_field(whole, "x")
           : is_form("columns") ? cleave_range(whole, 1, 0, WIDTH / 2)
           : is_form("flat")    ? cleave_reshape(whole, 1, (int64_t[]){-1})
                                : whole;
    must(cleave_assign(data, cleave_int(1), NULL));
    must(cleave_array_create(runtime, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(LOOKED_UP)),
                             &indices));
}

static void draw_rows(void) {
    if (is_form("blocks"))
        must(cleave_add(&data, data, cleave_int(1), NULL));
    must(cleave_random_integers(indices, 0, data.shape[0], (uint64_t)++steps, NULL));
    moved_before = bytes_moved(runtime);
}

static void look_up_and_add(void) {
    must(cleave_gather(&values, data, indices, 0, NULL));
    must(cleave_scatter_add(data, indices, values, 0, NULL));
    report_bytes();
}

/* One more step must add to the table just what it has looked up. */
static bool lookup_is_right(void) {
    double before = total_of(data);
    must(cleave_gather(&values, data, indices, 0, NULL));
    must(cleave_scatter_add(data, indices, values, 0, NULL));
    double found = total_of(values);
    return found >= (double)cleave_count(values) && total_of(data) == before + found;
}

static cleave_recording *recording;

static cleave_status gather_columns(void *unused) {
    (void)unused;
    return cleave_gather(&values, data, indices, 0, NULL);
}

/* x[i] is i plus the steps so far. With random=1 the columns are a permutation instead. */
static void prepare_matrix(void) {
    int64_t rows = setting("rows", 1), count = setting("random", 0) ? rows : rows * BAND;
    const cleave_buffer *columns;
    runtime = start_with_budget(0);
    must(cleave_arange(runtime, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64), cleave_int(0),
                       cleave_int(rows), cleave_int(1), &data, NULL));
    must(cleave_array_create(runtime, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(count)),
                             &indices));
    must(cleave_acquire(indices, CLEAVE_OUT, &columns));
    for (int64_t i = 0; i < count; i++) {
        int64_t column = i / BAND + i % BAND - BAND / 2;
        CLEAVE_AT(int64_t, *columns, i) = column < 0 ? 0 : column < rows ? column : rows - 1;
    }
    cleave_release(columns);
    if (setting("random", 0))
        must(cleave_random_permutation(indices, 1, NULL));
    must(gather_columns(NULL));
    if (setting("replay", 0))
        must(cleave_record(runtime, gather_columns, NULL, &recording));
}

static void change_vector(void) {
    steps++;
    must(cleave_add(&data, data, cleave_int(1), NULL));
    moved_before = bytes_moved(runtime);
}

static void multiply(void) {
    must(recording ? cleave_replay(recording, 1, NULL) : gather_columns(NULL));
    report_bytes();
}

static bool product_is_right(void) {
    cleave_view gap = {0};
    must(cleave_subtract(&gap, values, indices, NULL));
    must(cleave_not_equal(&gap, gap, cleave_int(steps), NULL));
    return total_of(gap) == 0;
}

static void prepare_bins(void) {
    runtime = start_with_budget(0);
    must(cleave_ones(runtime,
                     &CLEAVE_ARRAY(.dtype = CLEAVE_INT32, CLEAVE_SHAPE(setting("rows", 1))),
                     &values, NULL));
    must(cleave_array_create_like(values, NULL, &indices));
    must(cleave_zeros(runtime, &CLEAVE_ARRAY(.dtype = CLEAVE_INT32, CLEAVE_SHAPE(BINS)), &data,
                      NULL));
}

static void empty_bins(void) {
    must(cleave_random_integers(indices, 0, BINS, (uint64_t)++steps, NULL));
    must(cleave_fill(data, NULL, 0, NULL));
    moved_before = bytes_moved(runtime);
}

static void count_into_bins(void) {
    must(cleave_scatter_add(data, indices, values, 0, NULL));
    report_bytes();
}

static bool bins_are_right(void) {
    int32_t counts[BINS];
    const cleave_buffer *keys;
    must(cleave_read(data, counts, sizeof counts));
    must(cleave_acquire(indices, CLEAVE_IN, &keys));
    for (int64_t i = 0; i < keys->count; i++)
        counts[CLEAVE_AT(int32_t, *keys, i)]--;
    cleave_release(keys);
    return memcmp(counts, (int32_t[BINS]){0}, sizeof counts) == 0;
}

const contestant sparse_contestants[] = {
    {"cleave-lookup", prepare_table, draw_rows, look_up_and_add, lookup_is_right},
    {"cleave-columns", prepare_matrix, change_vector, multiply, product_is_right},
    {"cleave-bins", prepare_bins, empty_bins, count_into_bins, bins_are_right},
    {0}};
