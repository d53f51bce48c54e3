/* Arrays in the caller's own memory, and destroying arrays, which must hand that memory back. */
#ifndef CLEAVE_RUNTIME_BORROW_H
#define CLEAVE_RUNTIME_BORROW_H

#include "scheduler/graph/array.h"

/* Submits the task that brings the final values into the caller's memory, after every other use
 * of it. `waiter` is as in a submission. */
cleave_status borrow_write_back(cleave_array *array, const char *waiter, task **result);

#endif
