/* Workloads that reduce along several axes, or that compute the terms which they add. */
#include "workload.h"

/* The longest sequence of which a variance needs no second pass through memory. */
#define LONGEST_CENTRED 512

/* A vector; rows of `width`; or with `bins`, that many rows to each plane. */
static cleave_view add_input(trial *t) {
    int64_t width = t->row->width, rows = t->row->bins;
    if (width == 0)
        return ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
    if (rows == 0)
        return ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / width, width));
    return ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / width / rows, rows, width));
}

static void prepare_reduction(trial *t) {
    cleave_view in = add_input(t);
    const char *dtype = t->row->other_dtype ? t->row->other_dtype : t->row->dtype;
    if (in.ndim == 1)
        ADD_ARRAY(t, ZEROS, .dtype = dtype_named(dtype));
    else
        ADD_ARRAY(t, ZEROS, .dtype = dtype_named(dtype), CLEAVE_SHAPE(in.shape[1 - t->row->axis]));
    stream_every_array(t);
}

static void prepare_vecdot(trial *t) {
    add_input(t);
    prepare_reduction(t);
}

/* The least time counts both passes, unless the sequences are short. */
static void prepare_var(trial *t) {
    prepare_reduction(t);
    if (t->arrays[0].shape[t->row->axis] > LONGEST_CENTRED)
        t->least.streamed_bytes += bytes_of(t->arrays[0]);
}

static void reduce(trial *t, cleave_reduction op) {
    must(cleave_reduce(&t->arrays[1], t->arrays[0], op, t->row->axis, NULL));
}

static void step_any(trial *t) {
    reduce(t, CLEAVE_ANY);
}

static void step_count(trial *t) {
    reduce(t, CLEAVE_COUNT_NONZERO);
}

static void step_var(trial *t) {
    reduce(t, CLEAVE_VAR);
}

static void step_norm(trial *t) {
    reduce(t, CLEAVE_NORM);
}

static void step_vecdot(trial *t) {
    must(cleave_vecdot(&t->arrays[2], t->arrays[0], t->arrays[1], t->row->axis, NULL));
}

static void step_sum_outer(trial *t) {
    must(cleave_reduce_axes(&t->arrays[1], t->arrays[0], CLEAVE_SUM, CLEAVE_AXES(0, 2), NULL));
}

static void step_max_outer(trial *t) {
    must(cleave_reduce_axes(&t->arrays[1], t->arrays[0], CLEAVE_MAX, CLEAVE_AXES(0, 2), NULL));
}

static const operation any = {"any", prepare_reduction, step_any};
static const operation count = {"count_nonzero", prepare_reduction, step_count};
static const operation var = {"var", prepare_var, step_var};
static const operation norm = {"norm", prepare_reduction, step_norm};
static const operation vecdot = {"vecdot", prepare_vecdot, step_vecdot};
static const operation sum_outer = {"sum_outer_axes", prepare_reduction, step_sum_outer};
static const operation max_outer = {"max_outer_axes", prepare_reduction, step_max_outer};

const workload statistics_workloads[] = {
    {"sum-axes-0-2-rows-of-64/float32", &sum_outer, "float32", 1.25, .width = 64, .bins = 16},
    {"max-axes-0-2-rows-of-4/float32", &max_outer, "float32", 1.25, .width = 4, .bins = 64},
    {"any/float32", &any, "float32", 1.25, .other_dtype = "bool"},
    {"count-nonzero/int32", &count, "int32", 1.25, .other_dtype = "int64"},
    {"vecdot/float64", &vecdot, "float64", 1.25, .on_eight = {true, .speedup = 7}},
    {"vecdot-rows-of-4/float32", &vecdot, "float32", 1.25, .width = 4, .axis = 1},
    {"norm/float32", &norm, "float32", 1.25},
    {"var/float64", &var, "float64", 1.25},
    {"var-rows-of-32/float32", &var, "float32", 1.25, .width = 32, .axis = 1},
    {"var-64-columns/float32", &var, "float32", 1.25, .width = 64},
    {0}};
