/* Workloads that index with an array of int64: gathers and scatters. */
#include "workload.h"

/* `rows` rows of `width` elements, or a vector. */
static cleave_view add_rows(trial *t, contents kind, int64_t rows) {
    if (t->row->width == 0)
        return ADD_ARRAY(t, kind, CLEAVE_SHAPE(rows));
    return ADD_ARRAY(t, kind, CLEAVE_SHAPE(rows, t->row->width));
}

/* The arrays are the source, the index and the target, which has `bins` rows if there are any.
 * Returns how many single accesses the indexed one needs, beside what is streamed. */
static int64_t prepare(trial *t) {
    const workload *row = t->row;
    int64_t rows = row->width > 0 ? t->count / row->width : t->count;
    cleave_view source = add_rows(t, RANDOM, rows);
    ADD_ARRAY(t, row->index, .dtype = CLEAVE_INT64, CLEAVE_SHAPE(rows));
    add_rows(t, ZEROS, row->bins > 0 ? row->bins : rows);
    stream_every_array(t);
    if (row->index == ASCENDING || row->index == BINNED)
        return 0;
    int64_t distinct = row->index == SKEWED ? rows / 2 : rows, row_bytes = bytes_of(source) / rows;
    t->least.link_bytes = distinct * row_bytes / t->gpus * (t->gpus - 1);
    if (row_bytes > 32)
        return 0;
    t->least.streamed_bytes -= bytes_of(source);
    return distinct;
}

static void prepare_gather(trial *t) {
    t->least.scattered_reads = prepare(t);
}

static void prepare_scatter(trial *t) {
    t->least.scattered_writes = prepare(t);
}

static void prepare_scatter_add(trial *t) {
    t->least.scattered_reads = t->least.scattered_writes = prepare(t);
}

static void step_gather(trial *t) {
    must(cleave_gather(&t->arrays[2], t->arrays[0], t->arrays[1], 0,
                       &CLEAVE_OPTIONS(.no_plan_cache = !t->row->keeps_plan)));
}

static void step_scatter(trial *t) {
    must(cleave_scatter(t->arrays[2], t->arrays[1], t->arrays[0], 0,
                        &CLEAVE_OPTIONS(.no_plan_cache = !t->row->keeps_plan)));
}

static void step_scatter_add(trial *t) {
    must(cleave_scatter_add(t->arrays[2], t->arrays[1], t->arrays[0], 0,
                            &CLEAVE_OPTIONS(.no_plan_cache = !t->row->keeps_plan)));
}

static void step_scatter_max(trial *t) {
    must(cleave_scatter_reduce(t->arrays[2], t->arrays[1], t->arrays[0], CLEAVE_MAX, 0,
                               &CLEAVE_OPTIONS(.no_plan_cache = true)));
}

/* A matrix whose rows have `bins` elements, and an index of its shape. */
static void prepare_along_rows(trial *t) {
    int64_t columns = t->row->bins, rows = t->count / columns;
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(rows, columns));
    ADD_ARRAY(t, BINNED, .dtype = CLEAVE_INT64, CLEAVE_SHAPE(rows, columns));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(rows, columns));
    stream_every_array(t);
}

static void step_take_along_rows(trial *t) {
    must(cleave_take_along_axis(&t->arrays[2], t->arrays[0], t->arrays[1], 1, NULL));
}

/* A square table with sides of `bins`, and an index for each of its axes. */
static void prepare_pairs(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->row->bins, t->row->bins));
    for (int axis = 0; axis < 2; axis++)
        ADD_ARRAY(t, BINNED, .dtype = CLEAVE_INT64, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(t->count));
    stream_every_array(t);
}

static void step_gather_pairs(trial *t) {
    must(cleave_gather_nd(&t->arrays[3], t->arrays[0], &t->arrays[1], 2, 0, NULL));
}

static const operation scatter_max = {"scatter_max", prepare_scatter_add, step_scatter_max};
static const operation take_along_rows = {"take_along_rows", prepare_along_rows,
                                          step_take_along_rows};
static const operation gather_pairs = {"gather_pairs", prepare_pairs, step_gather_pairs};
static const operation gather = {"gather", prepare_gather, step_gather};
static const operation scatter = {"scatter", prepare_scatter, step_scatter};
static const operation scatter_add = {"scatter_add", prepare_scatter_add, step_scatter_add};

#define AMONG_PEERS(...) .on_eight = {true, .launches = 5, .cuda_calls = 25, __VA_ARGS__}

const workload index_workloads[] = {
    {"gather/float64", &gather, "float64", 1.25, .index = PERMUTATION, AMONG_PEERS(.speedup = 5)},
    {"gather-planned/float64", &gather, "float64", 1.25, .index = PERMUTATION, .keeps_plan = true,
     AMONG_PEERS(.speedup = 5)},
    {"gather/float32", &gather, "float32", 1.25, .index = PERMUTATION},
    {"gather-ascending/float64", &gather, "float64", 1.25, .index = ASCENDING},
    {"gather-skewed/float64", &gather, "float64", 1.25, .index = SKEWED},
    {"gather-rows-of-16/float64", &gather, "float64", 1.25, .index = PERMUTATION, .width = 16,
     AMONG_PEERS(.link_share = 0.8)},
    {"gather-rows-of-256/float32", &gather, "float32", 1.25, .index = PERMUTATION, .width = 256,
     AMONG_PEERS(.link_share = 0.8)},
    {"scatter/float64", &scatter, "float64", 3, .index = PERMUTATION, AMONG_PEERS(.speedup = 5)},
    {"scatter-planned/float64", &scatter, "float64", 1.25, .index = PERMUTATION, .keeps_plan = true,
     AMONG_PEERS(.speedup = 5)},
    {"scatter-skewed/float64", &scatter, "float64", 3, .index = SKEWED},
    {"scatter-into-16/float64", &scatter, "float64", 3, .index = BINNED, .bins = 16},
    {"scatter-rows-of-16/float64", &scatter, "float64", 3, .index = PERMUTATION, .width = 16,
     AMONG_PEERS(.link_share = 0.8)},
    {"scatter-add/float64", &scatter_add, "float64", 3, .index = PERMUTATION},
    {"scatter-add-skewed/int64", &scatter_add, "int64", 3, .index = SKEWED},
    {"scatter-add-into-16/int64", &scatter_add, "int64", 1.25, .index = BINNED, .bins = 16},
    /* Each bin's sum is one chain of additions, whose length no kernel can shorten. */
    {"scatter-add-into-16/float64", &scatter_add, "float64", 0, .index = BINNED, .bins = 16},
    {"scatter-max/float64", &scatter_max, "float64", 3, .index = PERMUTATION},
    {"scatter-max-into-16/int64", &scatter_max, "int64", 1.25, .index = BINNED, .bins = 16},
    {"take-along-rows/float64", &take_along_rows, "float64", 1.25, .bins = 256},
    {"gather-pairs/float64", &gather_pairs, "float64", 0, .bins = 16},
    {0}};
