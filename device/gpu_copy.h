/* A transfer as work for a GPU's stream. CUDA may block on pageable memory (C8), so that goes in
 * chunks through pinned buffers. */
#ifndef CLEAVE_DEVICE_GPU_COPY_H
#define CLEAVE_DEVICE_GPU_COPY_H

#include "device/block.h"
#include "device/gpu_work.h"

/* Gives work with room for one turn, on transfer_stream(t). If it must first order a staging buffer
 * it gives NULL. */
cleave_status gpu_copy_create(const transfer *t, memory_block **orders, gpu_work **result);

/* Gives the stream its staging buffers, unless it must first order them. */
cleave_status gpu_copy_take_staging(gpu_stream *gs, memory_block **orders);

#endif
