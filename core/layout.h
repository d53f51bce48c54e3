/* From the public description of a split to a partition. */
#ifndef CLEAVE_CORE_LAYOUT_H
#define CLEAVE_CORE_LAYOUT_H

#include "core/partition.h"

typedef struct layout_devices {
    device_set chosen;  /* in place of the layout's own `devices`; not empty */
    int in_job;         /* shares may name any of these */
    const int *workers; /* for CLEAVE_PER_WORKER, each chosen device's number of them; else NULL */
} layout_devices;

/* Checks a layout against the geometry of an array without padding. A layout's `balance` is left
 * to the caller, who may move the cuts of the first split. */
cleave_status partition_init(partition *p, const cleave_layout *layout, const geometry *g,
                             const layout_devices *on);

#endif
