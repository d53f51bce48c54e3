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

ALWAYS_INLINE void add_to_slots(const cleave_call *call, int64_t size, number_type type) {
    char *to = call->args[REORDER_TO].data;
    const char *from = call->args[REORDER_FROM].data;
    const uint32_t *slots = call->args[COMBINE_SLOTS].data;
    const uint32_t *positions =
        call->arg_count > COMBINE_POSITIONS ? call->args[COMBINE_POSITIONS].data : NULL;
    for (int64_t i = 0, count = call->args[COMBINE_SLOTS].count; i < count; i++)
        for (int64_t at = 0; at < size; at += number_size(type))
            element_add(type, to + slots[i] * size + at,
                        from + (positions ? positions[i] : i) * size + at);
}

static cleave_status combine_cpu(const cleave_call *call) {
    const index_params *p = call->params;
    memset(call->args[REORDER_TO].data, 0, (size_t)call->args[REORDER_TO].count);
    switch (p->added_type) {
#define X(name, kind, size, wide)                                                                  \
    case NUMBER_##name:                                                                            \
        add_to_slots(call, p->row_bytes, NUMBER_##name);                                           \
        break;
        EACH_NUMBER_TYPE(X)
#undef X
    case NUMBER_NONE:
        break;
    }
    return CLEAVE_OK;
}

const cleave_kernel index_combine_kernel =
    CLEAVE_KERNEL(.name = "combine values", .cpu = combine_cpu,
                  .cuda = IF_CUDA(index_combine_cuda));
const cleave_kernel index_restore_kernel =
    CLEAVE_KERNEL(.name = "restore order", .cpu = restore_cpu, .cuda = IF_CUDA(index_reorder_cuda));
const cleave_kernel index_pack_kernel =
    CLEAVE_KERNEL(.name = "pack values", .cpu = pack_cpu, .cuda = IF_CUDA(index_reorder_cuda));
