/* Workloads that rearrange or generate. Matrices have rows of `width` elements. */
#include "workload.h"

static cleave_view add_matrix(trial *t, contents kind, int64_t elements) {
    return ADD_ARRAY(t, kind, CLEAVE_SHAPE(elements / t->row->width, t->row->width));
}

static void prepare_generated(trial *t) {
    add_matrix(t, ZEROS, t->count);
    stream_every_array(t);
}

static void prepare_rearranged(trial *t) {
    add_matrix(t, RANDOM, t->count);
    prepare_generated(t);
}

static void prepare_concat(trial *t) {
    add_matrix(t, RANDOM, t->count / 2);
    add_matrix(t, RANDOM, t->count / 2);
    prepare_generated(t);
}

static void prepare_stack(trial *t) {
    cleave_view half = add_matrix(t, RANDOM, t->count / 2);
    add_matrix(t, RANDOM, t->count / 2);
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(half.shape[0], 2, half.shape[1]));
    stream_every_array(t);
}

static void prepare_tile(trial *t) {
    ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / t->row->width, t->row->width / 8));
    prepare_generated(t);
}

static void prepare_diff(trial *t) {
    cleave_view in = add_matrix(t, RANDOM, t->count);
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(in.shape[0], in.shape[1] - 1));
    stream_every_array(t);
}

static void prepare_seeded(trial *t) {
    ADD_ARRAY(t, RANDOM, .dtype = CLEAVE_INT64, CLEAVE_SHAPE(1));
    prepare_generated(t);
}

static void step_concat(trial *t) {
    must(cleave_concat(&t->arrays[2], t->arrays, 2, 0, NULL));
}

static void step_stack(trial *t) {
    must(cleave_stack(&t->arrays[2], t->arrays, 2, 1, NULL));
}

static void step_roll(trial *t) {
    must(cleave_roll(&t->arrays[1], t->arrays[0], 1, t->row->axis, NULL));
}

static void step_tile(trial *t) {
    must(cleave_tile(&t->arrays[1], t->arrays[0], (int64_t[]){8}, 1, NULL));
}

static void step_diff(trial *t) {
    must(cleave_diff(&t->arrays[1], t->arrays[0], 1, 1, NULL));
}

static void step_tril(trial *t) {
    must(cleave_tril(&t->arrays[1], t->arrays[0], 0, NULL));
}

static void step_eye(trial *t) {
    must(cleave_eye(t->arrays[0], 0, NULL));
}

static void step_linspace(trial *t) {
    must(cleave_linspace(t->arrays[0], cleave_int(1), cleave_int(2), NULL));
}

static void step_random(trial *t) {
    must(cleave_random(t->arrays[1], 0, &CLEAVE_OPTIONS(.seed_array = &t->arrays[0])));
}

static const operation concat = {"concat", prepare_concat, step_concat};
static const operation stack = {"stack", prepare_stack, step_stack};
static const operation roll = {"roll", prepare_rearranged, step_roll};
static const operation tile = {"tile", prepare_tile, step_tile};
static const operation diff = {"diff", prepare_diff, step_diff};
static const operation tril = {"tril", prepare_rearranged, step_tril};
static const operation eye = {"eye", prepare_generated, step_eye};
static const operation linspace = {"linspace", prepare_generated, step_linspace};
static const operation seeded = {"random", prepare_seeded, step_random};

const workload manipulate_workloads[] = {
    {"concat/float64", &concat, "float64", 1.25, .width = 1024},
    {"stack/float32", &stack, "float32", 1.25, .width = 1024},
    {"roll/float64", &roll, "float64", 1.25, .width = 1024, .on_eight = {true}},
    {"tile/float32", &tile, "float32", 1.25, .width = 1024},
    {"diff/float64", &diff, "float64", 1.25, .width = 1024},
    {"tril/float64", &tril, "float64", 1.25, .width = 1024},
    {"eye/float64", &eye, "float64", 1.25, .width = 1024},
    {"linspace/float64", &linspace, "float64", 1.25, .width = 1024},
    {"random-from-a-seed-array/float64", &seeded, "float64", 1.25, .width = 1024},
    {0}};
