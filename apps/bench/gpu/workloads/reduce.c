/* Workloads that reduce or reorder by value: reductions, group-by, sorts, jacobi and k-means. */
#include "workload.h"

#include "jacobi/kernels.h"
#include "kmeans/kernels.h"

/* The dtype that cleave_reduce gives. */
static const cleave_dtype *result_dtype(const trial *t) {
    return dtype_named(t->row->other_dtype ? t->row->other_dtype : t->row->dtype);
}

/* Of everything; or, with a `width`, along `axis` of rows that wide. */
static void prepare_reduction(trial *t) {
    int64_t width = t->row->width;
    if (width == 0) {
        ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
        ADD_ARRAY(t, ZEROS, .dtype = result_dtype(t));
    } else {
        cleave_view matrix = ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / width, width));
        ADD_ARRAY(t, ZEROS, .dtype = result_dtype(t), CLEAVE_SHAPE(matrix.shape[1 - t->row->axis]));
    }
    stream_every_array(t);
}

static void reduce(trial *t, cleave_reduction op) {
    int axis = t->row->width > 0 ? t->row->axis : CLEAVE_ALL_AXES;
    must(cleave_reduce(&t->arrays[1], t->arrays[0], op, axis, NULL));
}

static void step_sum(trial *t) {
    reduce(t, CLEAVE_SUM);
}

static void step_min(trial *t) {
    reduce(t, CLEAVE_MIN);
}

static void step_argmax(trial *t) {
    reduce(t, CLEAVE_ARGMAX);
}

/* Into `bins` groups, by keys of int32. */
static void prepare_groupby(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, t->row->index, .dtype = CLEAVE_INT32, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, .dtype = result_dtype(t), CLEAVE_SHAPE(t->row->bins));
    stream_every_array(t);
}

static void step_groupby(trial *t) {
    must(cleave_groupby(&t->arrays[2], t->arrays[0], CLEAVE_SUM,
                        &CLEAVE_GROUPING(.keys = t->arrays[1], .groups = t->row->bins), NULL));
}

/* A radix sort reads the keys to count them, and then moves them once for each of their bytes. */
static void prepare_sort(trial *t) {
    cleave_view keys = ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(t->count));
    t->least.streamed_bytes = bytes_of(keys) * (1 + 2 * cleave_dtype_size(keys.dtype));
    t->least.link_bytes = bytes_of(keys) / t->gpus * (t->gpus - 1);
}

static void step_sort(trial *t) {
    must(cleave_sort(&t->arrays[1], t->arrays[0], NULL));
}

/* The two applications' kernels are the command's own. */
static void prepare_jacobi(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / t->row->width, t->row->width));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(t->count / t->row->width, t->row->width));
    stream_every_array(t);
}

static void step_jacobi(trial *t) {
    must(jacobi_step(t->arrays[1], t->arrays[0]));
}

/* Points of `width` coordinates, and `bins` centres. */
static void prepare_kmeans(trial *t) {
    int64_t width = t->row->width, centres = t->row->bins;
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / width, width));
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(centres, width), .layout.replicated = true);
    ADD_ARRAY(t, ZEROS, .dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(centres, width + 1),
              .layout.replicated = true);
    stream_every_array(t);
}

static void step_kmeans(trial *t) {
    must(kmeans_tally(t->arrays[2], t->arrays[0], t->arrays[1]));
}

static const operation sum = {"sum", prepare_reduction, step_sum};
static const operation min = {"min", prepare_reduction, step_min};
static const operation argmax = {"argmax", prepare_reduction, step_argmax};
static const operation groupby = {"groupby", prepare_groupby, step_groupby};
static const operation sort = {"sort", prepare_sort, step_sort};
static const operation jacobi = {"jacobi", prepare_jacobi, step_jacobi};
static const operation kmeans = {"kmeans", prepare_kmeans, step_kmeans, .rounds_freely = true};

const workload reduce_workloads[] = {
    {"sum/float64", &sum, "float64", 1.25, .on_eight = {true, .speedup = 7}},
    {"sum/float32", &sum, "float32", 1.25},
    {"sum/float16", &sum, "float16", 1.25},
    {"sum/bfloat16", &sum, "bfloat16", 1.25},
    {"sum/complex128", &sum, "complex128", 1.25},
    {"sum/int32", &sum, "int32", 1.25, .other_dtype = "int64"},
    {"sum/int64", &sum, "int64", 1.25},
    {"sum/int8", &sum, "int8", 1.25, .other_dtype = "int64"},
    {"min/float32", &min, "float32", 1.25},
    {"argmax/float64", &argmax, "float64", 1.25, .other_dtype = "int64"},
    {"sum-rows-of-4/float64", &sum, "float64", 1.25, .width = 4, .axis = 1},
    {"sum-rows-of-32/float64", &sum, "float64", 1.25, .width = 32, .axis = 1},
    {"sum-rows-of-1024/float64", &sum, "float64", 1.25, .width = 1024, .axis = 1},
    {"sum-rows-of-65536/float64", &sum, "float64", 1.25, .width = 65536, .axis = 1},
    {"sum-rows-of-32/float32", &sum, "float32", 1.25, .width = 32, .axis = 1},
    {"sum-4-columns/float64", &sum, "float64", 1.25, .width = 4},
    {"sum-1024-columns/float64", &sum, "float64", 1.25, .width = 1024},
    {"sum-rows-of-4/float16", &sum, "float16", 1.25, .width = 4, .axis = 1},
    {"min-rows-of-4/int8", &min, "int8", 1.25, .width = 4, .axis = 1},
    {"argmax-1024-columns/int8", &argmax, "int8", 1.25, .other_dtype = "int64", .width = 1024},
    {"groupby-16/float64", &groupby, "float64", 2, .index = BINNED, .bins = 16, .on_eight = {true}},
    {"groupby-1000/float64", &groupby, "float64", 2, .index = BINNED, .bins = 1000},
    {"groupby-4000/float64", &groupby, "float64", 2, .index = BINNED, .bins = 4000},
    {"groupby-9000/float64", &groupby, "float64", 2, .index = BINNED, .bins = 9000},
    {"groupby-20000/float64", &groupby, "float64", 2, .index = BINNED, .bins = 20000},
    {"groupby-skewed-1000/float64", &groupby, "float64", 2, .index = SKEWED_BINS, .bins = 1000},
    {"groupby-1000/float32", &groupby, "float32", 2, .index = BINNED, .bins = 1000},
    {"groupby-16/int64", &groupby, "int64", 2, .index = BINNED, .bins = 16},
    {"sort/int32", &sort, "int32", 1.25},
    {"sort/float64", &sort, "float64", 1.25},
    {"jacobi/float64", &jacobi, "float64", 1.25, .width = 1024, .on_eight = {true}},
    {"kmeans/float64", &kmeans, "float64", 1.25, .width = 8, .bins = 16},
    {0}};
