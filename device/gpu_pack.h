/* Small or strided transfers between two memories, as one piece of work for a GPU.
 *
 * A kernel copies them straight from a peer. Otherwise one side packs them into a pinned buffer and
 * the other unpacks them: a GPU by that kernel, and the host in a host function. */
#ifndef CLEAVE_DEVICE_GPU_PACK_H
#define CLEAVE_DEVICE_GPU_PACK_H

#include "device/block.h"
#include "device/gpu_work.h"

/* Whether CUDA's copies would take a call for every few bytes of it, or go in narrow runs. */
bool transfer_is_scrappy(const transfer *t);

/* Whether transfers between the same two devices are many, or one of them is badly strided. */
bool gpu_pack_is_worthwhile(const transfer *transfers, int64_t count);

/* For transfers that join the same two devices. `may_reach` is false for a source that may lie in a
 * pool which was never opened to peers (C15). The work takes a turn on each of `streams`, of which
 * the second may be NULL. If it must first order a staging buffer it gives NULL. */
cleave_status gpu_pack_create(const transfer *transfers, int64_t count, bool may_reach,
                              memory_block **orders, gpu_stream *streams[2], gpu_work **result);

/* Copies within one GPU that a kernel function enqueues on its stream, many to a launch. */
typedef struct gpu_batch {
    const gpu_stream *stream;
    cleave_status status;
    int count;
    packed_piece pieces[PIECES_PER_LAUNCH];
} gpu_batch;

/* For a simplified copy. The last flush reports any failure. */
void gpu_batch_add(gpu_batch *b, const strided_copy *copy);
cleave_status gpu_batch_flush(gpu_batch *b);

#endif
