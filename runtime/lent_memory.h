/* Finding the caller's own memory among the copies of an array. */
#ifndef CLEAVE_RUNTIME_LENT_MEMORY_H
#define CLEAVE_RUNTIME_LENT_MEMORY_H

#include "scheduler/graph/array.h"

/* Whether all of a valid view lies in memory of the caller's on that device. Without the lock. */
bool lent_memory_covers(const cleave_view *view, const device *d);

#endif
