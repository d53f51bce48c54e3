/* The devices of a dry run. They have budgets, streams and events as real ones do, but no memory,
 * and all that they are given has finished at once. */
#ifndef CLEAVE_DEVICE_PHANTOM_H
#define CLEAVE_DEVICE_PHANTOM_H

#include "device/device.h"

/* A larger block is only an address, which must never be followed. */
#define LARGEST_REAL_BLOCK (64 * KIB)

typedef struct phantom_hardware {
    const char *gpu_name;
    const char *models_from; /* the host whose performance models apply, or NULL for this one */
    int gpus;
    int64_t gpu_memory, host_memory;
} phantom_hardware;

/* While this is set, the machines that this thread opens are phantoms. */
extern _Thread_local const phantom_hardware *phantom_to_open;

/* In place of cuda_device_open, or after host_device_open. The GPUs are all peers. */
void phantom_device_open(device *d);

#endif
