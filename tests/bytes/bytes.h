/* Properties of the bytes that an operation moves. A trial draws emu devices, layouts and views,
 * counts the least bytes from each element's home, and bounds the statistics by that count.
 *
 * An operation joins by defining a BYTES_PROPERTY in a file of this folder. */
#ifndef CLEAVE_TESTS_BYTES_H
#define CLEAVE_TESTS_BYTES_H

#include "tests/support/harness.h"

#define TRIAL_MOST_DEVICES 6
#define TRIAL_MOST_ARRAYS 8

typedef struct trial_array_record {
    cleave_view whole;
    int8_t *homes; /* of each element, in the order of the array's storage */
} trial_array_record;

typedef struct trial {
    random_source random;
    cleave_runtime *runtime;
    int device_count; /* drawn before the property is called */
    int64_t budget;   /* 0 if there is none */
    trial_array_record arrays[TRIAL_MOST_ARRAYS];
    int array_count;
} trial;

void bytes_register(const char *name, int trials, void (*run)(trial *t));

/* The body runs `trials` times, each with a seed of its own. */
#define BYTES_PROPERTY(name, trials)                                                               \
    static void name(trial *t);                                                                    \
    __attribute__((constructor)) static void register_##name(void) {                               \
        bytes_register(#name, trials, name);                                                       \
    }                                                                                              \
    static void name(trial *t)

/* Starts the runtime, with that budget for each device, or none for 0. It is called first. The
 * runtime and its arrays are destroyed after the trial. */
void trial_start(trial *t, int64_t budget);

/* A new array in C or Fortran order, split evenly, unevenly, into blocks or into tiles along any
 * axis. It holds `values`, in C order, or zeros for NULL, and is left as by trial_send_home. */
cleave_view trial_array(trial *t, const cleave_dtype *dtype, int ndim, const int64_t *shape,
                        const void *values);

/* The same, as a spec says. */
cleave_view trial_laid_out(trial *t, const cleave_array_spec *spec, const void *values);

/* The same, but a view of that shape into such an array: all of it, or transposed, cut out, with
 * steps, reversed or reshaped. */
cleave_view trial_view(trial *t, const cleave_dtype *dtype, int ndim, const int64_t *shape,
                       const void *values);

/* Makes each part of the view's array valid at its home alone, as if it had been computed there.
 * What exceeds the budget ends on the host. */
void trial_send_home(trial *t, cleave_view view);

/* The home of each element of a view of one of the trial's arrays, in C order, to be freed. */
int8_t *trial_homes(const trial *t, cleave_view view);

/* Waits, and gives the bytes that have gone from one memory to another since the runtime started.
 * A step's bytes are the difference of two calls. */
int64_t trial_moved(trial *t);

/* Fails unless moved <= factor * least + slack. */
void trial_bound(int64_t moved, int64_t least, double factor, int64_t slack);

#endif
