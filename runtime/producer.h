/* Waiting for a producer: another library that is still writing borrowed memory on a GPU. */
#ifndef CLEAVE_RUNTIME_PRODUCER_H
#define CLEAVE_RUNTIME_PRODUCER_H

#include "scheduler/graph/array.h"

/* A fence that ends with a recorded event, or else with what has been enqueued on a stream so
 * far: the GPU's, unless it may be elsewhere. Neither handle is needed afterwards. None of these
 * needs the lock. */
cleave_status producer_fence_after_event(cleave_runtime *rt, int gpu, void *event,
                                         fence **produced);
cleave_status producer_fence_after_stream(cleave_runtime *rt, int gpu, void *stream,
                                          bool may_be_elsewhere, fence **produced);
void producer_fence_release(cleave_runtime *rt, fence *produced); /* accepts NULL */

/* Makes every use of an array that has just been bound or adopted wait for the fence. */
cleave_status producer_await(array_object *array, fence *produced);

#endif
