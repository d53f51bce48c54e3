/* Moving one chunk's rows into and out of bucket order, on a CPU. */
#include "ops/index/cpu.h"

ALWAYS_INLINE void move_by_slots(const cleave_buffer *args, bool restores, int64_t size,
                                 bool streams) {
    char *to = args[REORDER_TO].data;
    const char *from = args[REORDER_FROM].data;
    const uint32_t *slots = args[REORDER_ROUTE].data;
    for (int64_t i = 0, count = args[REORDER_ROUTE].count; i < count; i++)
        copy_row(to + (restores ? i : slots[i]) * size, from + (restores ? slots[i] : i) * size,
                 size, streams);
}

static cleave_status reorder_cpu(const cleave_call *call, bool restores) {
    const index_params *p = call->params;
    const cleave_buffer *to = &call->args[REORDER_TO];
    if (call->arg_count > REORDER_TABLE)
        return reorder_in_tiles(call, restores);
    bool streams = should_stream(to, p->row_bytes, to->count * to->item_size);
    if (restores)
        WITH_ROW_SIZE(p->row_bytes, streams, move_by_slots, call->args, true);
    else
        WITH_ROW_SIZE(p->row_bytes, streams && p->row_bytes % CACHE_LINE == 0, move_by_slots,
                      call->args, false);
    finish_streaming();
    return CLEAVE_OK;
}

static cleave_status restore_cpu(const cleave_call *call) {
    return reorder_cpu(call, true);
}

static cleave_status pack_cpu(const cleave_call *call) {
    return reorder_cpu(call, false);
}

static cleave_status combine_cpu(const cleave_call *call) {
    const index_params *p = call->params;
    const cleave_buffer *to = &call->args[REORDER_TO], *slots = &call->args[COMBINE_SLOTS];
    const row_fold all = {to->data,     0,           slots->data, call->args[REORDER_FROM].data,
                          slots->count, p->row_bytes};
    fold_start_rows(p->fold, to->data, to->count);
    if (call->arg_count <= COMBINE_POSITIONS) {
        fold_rows(p->fold, &all);
        return CLEAVE_OK;
    }
    const uint32_t *positions = call->args[COMBINE_POSITIONS].data;
    for (int64_t i = 0; i < all.count; i++)
        fold_rows(p->fold, &(row_fold){all.data, 0, all.rows + i,
                                       all.values + positions[i] * p->row_bytes, 1, p->row_bytes});
    return CLEAVE_OK;
}

const cleave_kernel index_combine_kernel =
    CLEAVE_KERNEL(.name = "combine values", .cpu = combine_cpu,
                  .cuda = IF_CUDA(index_combine_cuda));
const cleave_kernel index_restore_kernel =
    CLEAVE_KERNEL(.name = "restore order", .cpu = restore_cpu, .cuda = IF_CUDA(index_reorder_cuda));
const cleave_kernel index_pack_kernel =
    CLEAVE_KERNEL(.name = "pack values", .cpu = pack_cpu, .cuda = IF_CUDA(index_reorder_cuda));
