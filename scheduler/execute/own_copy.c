/* Counts the copies that the library's own kernels make. */
#include "scheduler/execute/own_copy.h"

#include "core/shape.h"
#include "scheduler/execute/trace.h"

int64_t task_argument_bytes(const task *t, int index) {
    const slice_key *key = t->needs[index].slice->key;
    return shape_count((int)key->ndim, key->shape_then_strides) * key->item_size;
}

void own_copy_count(const task *t, int index, move_purpose purpose, const device *from,
                    const device *to, int64_t bytes) {
    cleave_stats *stats = &t->runtime->machine.stats;
    if (bytes == 0)
        return;
    if (purpose == MOVE_FOR_OPERATION)
        stats->bytes_within_devices += bytes;
    else if (purpose == MOVE_TO_RANK)
        stats->bytes_between_ranks += bytes;
    else
        stats->bytes_between_devices += bytes;
    if (t->runtime->trace)
        trace_own_copy(t, index, purpose, from, to, bytes);
}
