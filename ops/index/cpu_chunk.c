/* Moving one chunk's rows on a CPU: a direct gather, and the ways into and out of bucket order. */
#include "ops/index/cpu.h"

/* Row 0 may lie before the range that the kernel has, so it is never formed as a pointer. */
ALWAYS_INLINE const char *row_at(uintptr_t row_zero, uint64_t row, int64_t size) {
    return (const char *)(row_zero + row * (uint64_t)size); // NOLINT(performance-no-int-to-ptr)
}

/* `rows` runs MOST_ROWS_AHEAD past `count`. */
ALWAYS_INLINE void take_rows(char *to, uintptr_t row_zero, const uint64_t *rows, int64_t count,
                             int64_t size, bool streams) {
    const uint64_t *later = rows + rows_ahead(size);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        copy_row_before(to + i * size, row_at(row_zero, rows[i], size),
                        row_at(row_zero, later[i], size), size, streams);
}

uint32_t gather_directly(const index_params *p, const cleave_buffer *out, const cleave_buffer *data,
                         const cleave_buffer *index) {
    bool streams = should_stream(out, p->row_bytes, index->count * p->row_bytes);
    uintptr_t row_zero = (uintptr_t)data->data - (uintptr_t)(p->first_row * p->row_bytes);
    uint32_t bad_position = NO_BAD_INDEX;
    /* The last rows of a batch wait for the next, so that the prefetching never pauses. */
    uint64_t rows[MOST_ROWS_AHEAD + BATCH + MOST_ROWS_AHEAD] = {0};
    for (int64_t first = 0, waiting = 0; first < index->count; first += BATCH) {
        int64_t count = min64(BATCH, index->count - first);
        int64_t good = resolve_batch(p, index->data, first, count, rows + waiting);
        if (good < count) {
            bad_position = (uint32_t)(first + good);
            break;
        }
        int64_t taken = waiting + count - (first + count < index->count ? MOST_ROWS_AHEAD : 0);
        if (p->row_bytes > 0)
            WITH_ROW_SIZE(p->row_bytes, streams, take_rows,
                          (char *)out->data + (first - waiting) * p->row_bytes, row_zero, rows,
                          taken);
        waiting = MOST_ROWS_AHEAD;
        memmove(rows, rows + taken, MOST_ROWS_AHEAD * sizeof *rows);
    }
    finish_streaming();
    return bad_position;
}

static cleave_status direct_cpu(const cleave_call *call) {
    const index_params *p = call->params;
    const cleave_buffer *args = call->args;
    uint32_t bad = gather_directly(p, &args[DIRECT_OUT], &args[DIRECT_DATA], &args[DIRECT_INDEX]);
    if (call->arg_count > DIRECT_TABLE) {
        uint32_t *row = memset(args[DIRECT_TABLE].data, 0, (1 + TAIL_WORDS) * sizeof *row);
        row[1 + TAIL_BAD_POSITION] = bad;
        tail_note_value(row + 1, p->index_type, args[DIRECT_INDEX].data);
    }
    return CLEAVE_OK;
}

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
const cleave_kernel index_direct_kernel =
    CLEAVE_KERNEL(.name = "gather", .cpu = direct_cpu, .cuda = IF_CUDA(index_direct_cuda));
const cleave_kernel index_restore_kernel =
    CLEAVE_KERNEL(.name = "restore order", .cpu = restore_cpu, .cuda = IF_CUDA(index_reorder_cuda));
const cleave_kernel index_pack_kernel =
    CLEAVE_KERNEL(.name = "pack values", .cpu = pack_cpu, .cuda = IF_CUDA(index_reorder_cuda));
