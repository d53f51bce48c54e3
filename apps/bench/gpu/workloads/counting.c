/* Workloads that count into bins, or repeat by counts. */
#include "workload.h"

#define REPEATS 4 /* on average */

static void prepare_histogram(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, .dtype = CLEAVE_INT64, CLEAVE_SHAPE(t->row->bins));
    stream_every_array(t);
}

static void step_histogram(trial *t) {
    must(cleave_histogram(&t->arrays[1], NULL, t->arrays[0], NULL, cleave_int(t->row->bins),
                          (double[]){0, 1}, NULL));
}

static void prepare_bincount(trial *t) {
    ADD_ARRAY(t, t->row->index, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, .dtype = CLEAVE_INT64, CLEAVE_SHAPE(t->row->bins));
    stream_every_array(t);
}

static void step_bincount(trial *t) {
    must(cleave_bincount(&t->arrays[1], t->arrays[0], NULL, 0, NULL));
}

static void prepare_repeat(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / REPEATS));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(t->count));
    stream_every_array(t);
}

static void step_repeat(trial *t) {
    must(cleave_repeat(&t->arrays[1], t->arrays[0], cleave_int(REPEATS), 0, NULL));
}

/* The counts are below the row's `bins`. */
static void prepare_repeat_by_counts(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / REPEATS));
    cleave_view counts =
        ADD_ARRAY(t, BINNED, .dtype = CLEAVE_INT64, CLEAVE_SHAPE(t->count / REPEATS));
    cleave_view sum = {0};
    int64_t total = 0;
    must(cleave_reduce(&sum, counts, CLEAVE_SUM, 0, NULL));
    must(cleave_read(sum, &total, sizeof total));
    must(cleave_array_destroy(sum));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(total));
    stream_every_array(t);
}

static void step_repeat_by_counts(trial *t) {
    must(cleave_repeat(&t->arrays[2], t->arrays[0], t->arrays[1], 0, NULL));
}

static const operation histogram = {"histogram", prepare_histogram, step_histogram};
static const operation bincount = {"bincount", prepare_bincount, step_bincount};
static const operation repeat = {"repeat", prepare_repeat, step_repeat};
static const operation repeat_by_counts = {"repeat_by_counts", prepare_repeat_by_counts,
                                           step_repeat_by_counts};

const workload counting_workloads[] = {
    {"histogram-256/float64", &histogram, "float64", 1.25, .bins = 256},
    {"histogram-256/float32", &histogram, "float32", 1.25, .bins = 256},
    {"bincount-16/int64", &bincount, "int64", 1.25, .index = BINNED, .bins = 16},
    {"bincount-skewed-1000/int32", &bincount, "int32", 1.25, .index = SKEWED_BINS, .bins = 1000},
    {"repeat/float64", &repeat, "float64", 1.25},
    {"repeat-by-counts/float64", &repeat_by_counts, "float64", 1.25, .bins = 2 * REPEATS + 1},
    {0}};
