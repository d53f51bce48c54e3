/* The model test runs a random program on Cleave and, step by step, on flat buffers. Every read,
 * and every array at its end, must match byte for byte.
 *
 * A feature joins by defining a MODEL_STEP in a file of this folder. */
#ifndef CLEAVE_TESTS_MODEL_H
#define CLEAVE_TESTS_MODEL_H

#include "core/device_range.h"
#include "tests/support/harness.h"

#define MODEL_ARRAYS 4
#define MODEL_STREAMS 2

typedef struct model_array {
    cleave_view whole;
    char *expected; /* the serial run's bytes, as the views' offsets and strides address them */
    char *bound;    /* the memory behind a bound array, else NULL */
    size_t bytes;
} model_array;

/* What a run of programs has done and left out. */
typedef struct model_tally {
    int64_t steps, failures, skipped_steps, programs_with_skips;
} model_tally;

typedef struct model {
    model_tally *tally;
    random_source random;
    cleave_runtime *runtime;
    int device_count;
    int64_t budget; /* 0 if there is none */
    model_array arrays[MODEL_ARRAYS];
    cleave_stream *streams[MODEL_STREAMS];
    int64_t grid[3]; /* what the latest layout points to */
    cleave_view offsets;
} model;

typedef void (*model_step)(model *m);

/* Whether a step may be picked when the program runs across ranks. */
enum {
    IN_ONE_PROCESS,
    ANYWHERE
};

void model_register(const char *name, int weight, int where, model_step step);

/* `weight` is how often it is picked, relative to the others. */
#define MODEL_STEP(name, weight) MODEL_STEP_FOR(ANYWHERE, name, weight)
#define MODEL_STEP_FOR(where, name, weight)                                                        \
    static void name(model *m);                                                                    \
    __attribute__((constructor)) static void register_##name(void) {                               \
        model_register(#name, weight, where, name);                                                \
    }                                                                                              \
    static void name(model *m)

/* Creates an array of a random type, shape and layout, or checks and destroys one. */
void model_create(model *m, model_array *array);
void model_destroy(model_array *array);

/* A random layout for an array of this shape. `shares` is room for its list. It is valid until
 * the next. */
#define MODEL_MOST_SHARES 5
cleave_layout model_layout(model *m, int ndim, const int64_t *shape, cleave_share *shares);

/* A random view, without repeats, of a random array or of a given view. */
cleave_view model_view(model *m);
cleave_view model_subview(model *m, cleave_view view);

/* Slices `view` to the shape of `like` at random, or returns false if it is too small. */
bool model_fit(model *m, cleave_view *view, const cleave_view *like);

/* The view as it lies in the serial run's buffer. */
cleave_buffer model_buffer(model *m, cleave_view view);

/* Its elements there in C order, for the caller to free; and the reverse. */
char *model_load(model *m, cleave_view view);
void model_store(model *m, cleave_view view, const char *values);
/* Writes the same random bytes to the view, from the host, and to its serial copy. */
void model_write_random(model *m, cleave_view view);

/* Adds integers of any size, which all the model's numbers are. */
void model_add(void *total, const void *term, int64_t size);

/* Reads the view from Cleave and compares. */
void model_check(model *m, cleave_view view);

/* A random device, or sometimes none (-1, or no range); a random stream, or mostly none. */
int model_device(model *m);
cleave_device_range model_devices(model *m);
cleave_stream *model_stream(model *m);

/* Options with a random stream and priority. */
#define MODEL_OPTIONS(m)                                                                           \
    (&CLEAVE_OPTIONS(.stream = model_stream(m),                                                    \
                     .priority = (int)random_between(&(m)->random, -1, 1)))

/* Whether a submission went ahead. It may be refused only for a budget that is too small. */
bool model_accepted(model *m, cleave_status status);

/* Counts a step that is left out because the program has a budget, if `is_too_much`. */
bool model_skips(model *m, bool is_too_much);

/* After work that must fail with `status` and `cause`, and poison a view that is not empty: submits
 * more that must be skipped, checks the reports, clears every array, and releases the future. */
void model_recover(model *m, cleave_view poisoned, cleave_future *failed, cleave_status status,
                   const char *cause);

#endif
