/* Workloads that sort along an axis or by a key, select, search, and find distinct elements. */
#include "workload.h"

/* Of rows `width` long. */
static void prepare_rows(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / t->row->width, t->row->width));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(t->count / t->row->width, t->row->width));
    stream_every_array(t);
}

static void step_rows(trial *t) {
    must(cleave_sort_axis(&t->arrays[1], t->arrays[0], 1, NULL));
}

/* A radix sort reads the keys to count them, and then moves the pairs once for each key byte. */
static void prepare_pairs(trial *t) {
    cleave_view keys = ADD_ARRAY(t, PERMUTATION, CLEAVE_SHAPE(t->count));
    cleave_view payload = ADD_ARRAY(t, RANDOM, .dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, .dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(t->count));
    t->least.streamed_bytes =
        bytes_of(keys) + 2 * cleave_dtype_size(keys.dtype) * (bytes_of(keys) + bytes_of(payload));
}

static void step_pairs(trial *t) {
    must(cleave_sort_by(&t->arrays[2], &t->arrays[1], 1, &t->arrays[0], 1, 0, NULL));
}

/* The `bins` largest. */
static void prepare_top(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(t->row->bins), .layout.parts = 1);
    stream_every_array(t);
}

static void step_top(trial *t) {
    must(cleave_top_k(&t->arrays[1], NULL, t->arrays[0], t->row->bins, 0, NULL));
}

/* In a table of `bins` elements. */
static void prepare_search(trial *t) {
    ADD_ARRAY(t, ASCENDING, CLEAVE_SHAPE(t->row->bins));
    ADD_ARRAY(t, BINNED, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, .dtype = CLEAVE_INT64, CLEAVE_SHAPE(t->count));
    stream_every_array(t);
}

static void step_search(trial *t) {
    must(cleave_searchsorted(&t->arrays[2], t->arrays[0], t->arrays[1], NULL));
}

/* Of `bins` kinds, which all occur; or else of a permutation, which must be sorted. */
static void prepare_unique(trial *t) {
    int64_t kinds = t->row->bins;
    cleave_view in = ADD_ARRAY(t, kinds ? BINNED : PERMUTATION, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(kinds ? kinds : t->count));
    t->least.streamed_bytes = bytes_of(in) * (kinds ? 1 : 3 + 2 * cleave_dtype_size(in.dtype));
}

static void step_unique(trial *t) {
    must(cleave_unique(&t->arrays[1], NULL, NULL, NULL, t->arrays[0], NULL));
}

static const operation rows = {"sort", prepare_rows, step_rows};
static const operation pairs = {"sort_by", prepare_pairs, step_pairs};
static const operation top = {"top_k", prepare_top, step_top};
static const operation search = {"searchsorted", prepare_search, step_search};
static const operation unique = {"unique", prepare_unique, step_unique};

const workload ordering_workloads[] = {
    {"sort-rows-of-32/float32", &rows, "float32", .width = 32},
    {"sort-by/int32", &pairs, "int32"},
    {"top-16/float32", &top, "float32", .bins = 16},
    {"searchsorted-in-1000/int32", &search, "int32", .bins = 1000},
    {"unique-of-100-kinds/int64", &unique, "int64", .bins = 100},
    {"unique/int32", &unique, "int32"},
    {0}};
