/* Arrays in the caller's own memory: binding and adopting it, and handing it back. */
#ifndef CLEAVE_RUNTIME_BORROW_H
#define CLEAVE_RUNTIME_BORROW_H

#include "scheduler/graph/array.h"

/* Submits the task that brings the final values into the caller's memory, after every other use
 * of it. `waiter` is as in a submission. */
cleave_status borrow_write_back(array_object *array, const char *waiter, task **result);

/* For an array that is being destroyed. Sets *may_go unless tasks could still touch memory that
 * the caller will reuse. */
cleave_status borrow_hand_back(array_object *array, bool *may_go);

#endif
