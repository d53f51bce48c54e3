/* Arrays in the caller's own memory: binding and adopting it, and handing it back. */
#ifndef CLEAVE_RUNTIME_BORROW_H
#define CLEAVE_RUNTIME_BORROW_H

#include "scheduler/graph/array.h"

typedef enum lending {
    LENT_WHOLE,    /* `host_memory` holds the whole array, on every rank */
    LENT_SHARES,   /* those of the layout's shares that are on this rank's devices hold theirs */
    LENT_HOST_SLAB /* `host_memory` holds those shares together */
} lending;

/* For a spec that has been through options_read. Across ranks the last two kinds are collective. */
cleave_status borrow_array(cleave_runtime *rt, const cleave_array_spec *spec, lending kind,
                           void *host_memory, cleave_view *result);

/* Submits what brings the current values into the caller's memory, after every other use of it. */
cleave_status borrow_write_back(array_object *array);

/* For an array that is being destroyed. Sets *may_go unless tasks could still touch memory that
 * the caller will reuse. */
cleave_status borrow_hand_back(array_object *array, bool *may_go);

#endif
