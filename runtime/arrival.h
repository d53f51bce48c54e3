/* Arrivals: borrowed memory that another library is still writing on a GPU. */
#ifndef CLEAVE_RUNTIME_ARRIVAL_H
#define CLEAVE_RUNTIME_ARRIVAL_H

#include "scheduler/graph/array.h"

/* A fence that ends with a recorded event, or else with what has been enqueued on a stream of
 * the GPU so far. Neither handle is needed afterwards. None of these needs the lock. */
cleave_status arrival_after_event(cleave_runtime *rt, int gpu, void *event, fence **arrival);
cleave_status arrival_after_stream(cleave_runtime *rt, int gpu, void *stream, fence **arrival);
void arrival_release(cleave_runtime *rt, fence *arrival); /* accepts NULL */

/* Makes every use of an array that has just been bound or adopted wait for the arrival. */
cleave_status arrival_await(cleave_array *array, fence *arrival);

#endif
