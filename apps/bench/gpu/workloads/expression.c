/* Workloads of fused expressions. Each reads its arrays once, and writes one. */
#include "workload.h"

static void prepare(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(t->count));
    stream_every_array(t);
}

static void prepare_distance(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count));
    ADD_ARRAY(t, ZEROS, .ndim = 0);
    stream_every_array(t);
}

static void evaluate(trial *t, const char *text) {
    must(cleave_eval(&t->arrays[2], text,
                     CLEAVE_VARIABLES({"a", t->arrays[0]}, {"b", t->arrays[1]}), NULL));
}

static void step_axpby(trial *t) {
    evaluate(t, "2 * a + 3 * b");
}

static void step_cubic(trial *t) {
    evaluate(t, "((0.25 * a + 0.75) * a + 1.5) * a + sqrt(b) / (1 + a)");
}

static void step_decay(trial *t) {
    evaluate(t, "where(a > 0.5, exp(-a) * b, 1)");
}

static void step_distance(trial *t) {
    evaluate(t, "sum((a - b) ** 2)");
}

static const operation axpby = {"axpby", prepare, step_axpby};
static const operation cubic = {"cubic", prepare, step_cubic};
static const operation decay = {"decay", prepare, step_decay, .rounds_freely = true};
static const operation distance = {"distance", prepare_distance, step_distance};

const workload expression_workloads[] = {{"eval-axpby/float16", &axpby, "float16", 1.25},
                                         {"eval-axpby/float32", &axpby, "float32", 1.25},
                                         {"eval-cubic/float32", &cubic, "float32", 1.25},
                                         {"eval-decay/float64", &decay, "float64", 1.25},
                                         {"eval-distance/float32", &distance, "float32", 1.25},
                                         {0}};
