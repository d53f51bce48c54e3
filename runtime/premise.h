/* A recording's premises: the offsets that were read to decide what its tasks are. */
#ifndef CLEAVE_RUNTIME_PREMISE_H
#define CLEAVE_RUNTIME_PREMISE_H

#include "scheduler/graph/recording.h"

/* For the recorded body: a vector of integers had these values, none negative, at these rows. */
cleave_status premise_add(recording_object *r, const cleave_view *offsets, uint64_t last_write,
                          const int64_t *rows, const int64_t *values, int64_t count);

/* Fails unless all still hold. It waits to read those whose arrays have been written. */
cleave_status premises_check(recording_object *r);

#endif
