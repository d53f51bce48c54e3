/* From the public description of a split to a partition. */
#ifndef CLEAVE_CORE_LAYOUT_H
#define CLEAVE_CORE_LAYOUT_H

#include "core/partition.h"

/* Checks a layout against the geometry of an array without padding and the runtime's number of
 * devices. `workers` is read only for CLEAVE_PER_WORKER, and has each device's number of them.
 * A layout's `balance` is left to the caller, who may move the cuts of the first split. */
cleave_status partition_init(partition *p, const cleave_layout *layout, const geometry *g,
                             int device_count, const int *workers);

#endif
