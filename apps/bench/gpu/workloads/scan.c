/* Workloads that scan, or reduce segments. */
#include "workload.h"

static const cleave_dtype *result_dtype(const trial *t) {
    return dtype_named(t->row->other_dtype ? t->row->other_dtype : t->row->dtype);
}

/* A vector; or, with a `width`, rows that wide. */
static cleave_array_spec rows_of(const trial *t, int64_t rows, const cleave_dtype *dtype) {
    return CLEAVE_ARRAY(.dtype = dtype, .ndim = t->row->width > 0 ? 2 : 1,
                        .shape = {rows, t->row->width});
}

static int64_t row_count(const trial *t) {
    return t->row->width > 0 ? t->count / t->row->width : t->count;
}

static void prepare_scan(trial *t) {
    add_array(t, RANDOM, rows_of(t, row_count(t), NULL));
    add_array(t, ZEROS, rows_of(t, row_count(t), result_dtype(t)));
    stream_every_array(t);
}

static void step_scan(trial *t) {
    must(cleave_scan(&t->arrays[1], t->arrays[0], CLEAVE_SUM, t->row->axis, NULL));
}

/* Segments of `bins` rows on average, and from 1 to twice that; without `bins`, one of all rows. */
static void prepare_segments(trial *t) {
    int64_t length = t->row->bins > 0 ? t->row->bins : row_count(t), count = row_count(t) / length;
    add_array(t, RANDOM, rows_of(t, row_count(t), NULL));
    cleave_view offsets = ADD_ARRAY(t, ASCENDING, .dtype = CLEAVE_INT32, CLEAVE_SHAPE(count + 1));
    add_array(t, ZEROS, rows_of(t, count, result_dtype(t)));
    stream_every_array(t);
    if (t->reference)
        return;
    cleave_view inner = cleave_rows(offsets, 1, count), shifts;
    must(cleave_multiply(&offsets, offsets, cleave_int(length), NULL));
    must(cleave_array_create_like(inner, NULL, &shifts));
    must(cleave_random_integers(shifts, 0, length, 1, NULL));
    must(cleave_subtract(&inner, inner, shifts, NULL));
    must(cleave_array_destroy(shifts));
}

static void step_segments(trial *t) {
    must(cleave_reduce_segments(&t->arrays[2], t->arrays[0], CLEAVE_SUM, t->arrays[1], 0, NULL));
}

static const operation scan = {"scan", prepare_scan, step_scan};
static const operation segments = {"segments", prepare_segments, step_segments};

const workload scan_workloads[] = {
    {"scan/float64", &scan, "float64", 1.6, .on_eight = {true}},
    {"scan/float32", &scan, "float32", 1.6},
    {"scan/int64", &scan, "int64", 1.25},
    {"scan/int32", &scan, "int32", 1.25, .other_dtype = "int64"},
    {"scan-rows-of-4/float64", &scan, "float64", 1.6, .width = 4, .axis = 1},
    {"scan-rows-of-100/float32", &scan, "float32", 1.6, .width = 100, .axis = 1},
    {"scan-4-columns/float64", &scan, "float64", 1.6, .width = 4},
    {"scan-1024-columns/float32", &scan, "float32", 1.6, .width = 1024},
    {"segments-of-27/float64", &segments, "float64", 1.25, .bins = 27, .on_eight = {true}},
    {"segments-of-27/float32", &segments, "float32", 1.25, .bins = 27},
    {"segments-of-4/float64", &segments, "float64", 1.25, .bins = 4},
    {"segments-of-all/float64", &segments, "float64", 1.25},
    {"segments-of-27-by-32/float64", &segments, "float64", 1.25, .width = 32, .bins = 27},
    {0}};
