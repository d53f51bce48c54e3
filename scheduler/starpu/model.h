/* How long something takes on each device of a machine, as StarPU history models that last from
 * one run to the next. A model is for one thread at a time, and only while the engine runs. */
#ifndef CLEAVE_SCHEDULER_STARPU_MODEL_H
#define CLEAVE_SCHEDULER_STARPU_MODEL_H

#include "device/machine.h"

#define MODEL_SYMBOL_SIZE 100

typedef struct model model;

/* The mean of the durations that one footprint has had on one device. */
typedef struct model_estimate {
    double seconds;
    int64_t samples;
} model_estimate;

/* Reads the files of `symbol`, which has no '.' or '/'. A model whose symbol is empty is not kept.
 * NULL without memory. */
model *model_open(const machine *m, const char *symbol);

/* Adds what has been recorded to the files, and frees the model. */
void model_close(model *self);

model_estimate model_look_up(model *self, const device *d, uint32_t footprint);

/* `bytes` is for StarPU's tools to show. */
void model_record(model *self, const device *d, uint32_t footprint, int64_t bytes, double seconds);

#endif
