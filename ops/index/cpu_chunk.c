/* Moving one chunk's rows on a CPU: a direct gather, and the ways into and out of bucket order. */
#include "ops/index/cpu.h"

/* `rows` runs MOST_ROWS_AHEAD past `count`. */
ALWAYS_INLINE void take_rows(char *to, const char *data, const uint64_t *rows, int64_t count,
                             int64_t size, bool streams) {
    const uint64_t *later = rows + rows_ahead(size);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        copy_row_before(to + i * size, data + (int64_t)rows[i] * size,
                        data + (int64_t)later[i] * size, size, streams);
}

static cleave_status direct_cpu(const cleave_call *call) {
    const index_params *p = call->params;
    const cleave_buffer *out = &call->args[DIRECT_OUT], *index = &call->args[DIRECT_INDEX];
    bool streams = should_stream(out, p->row_bytes, index->count * p->row_bytes);
    uint32_t unused[1 + TAIL_WORDS];
    uint32_t *row = call->arg_count > DIRECT_TABLE ? call->args[DIRECT_TABLE].data : unused;
    uint32_t *tail = row + 1;
    row[0] = 0;
    tail[TAIL_BAD_POSITION] = NO_BAD_INDEX;
    /* The last rows of a batch wait for the next, so that the prefetching never pauses. */
    uint64_t rows[MOST_ROWS_AHEAD + BATCH + MOST_ROWS_AHEAD] = {0};
    for (int64_t first = 0, waiting = 0; first < index->count; first += BATCH) {
        int64_t count = min64(BATCH, index->count - first);
        int64_t good = resolve_batch(p, index->data, first, count, rows + waiting);
        if (good < count) {
            tail[TAIL_BAD_POSITION] = (uint32_t)(first + good);
            break;
        }
        int64_t taken = waiting + count - (first + count < index->count ? MOST_ROWS_AHEAD : 0);
        if (p->row_bytes > 0)
            WITH_ROW_SIZE(p->row_bytes, streams, take_rows,
                          (char *)out->data + (first - waiting) * p->row_bytes,
                          call->args[DIRECT_DATA].data, rows, taken);
        waiting = MOST_ROWS_AHEAD;
        memmove(rows, rows + taken, MOST_ROWS_AHEAD * sizeof *rows);
    }
    tail_note_value(tail, p->index_type, index->data);
    finish_streaming();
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
    if (p->tile_length > 0)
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

const cleave_kernel index_direct_kernel =
    CLEAVE_KERNEL(.name = "gather", .cpu = direct_cpu, .cuda = IF_CUDA(index_direct_cuda));
const cleave_kernel index_restore_kernel =
    CLEAVE_KERNEL(.name = "restore order", .cpu = restore_cpu, .cuda = IF_CUDA(index_reorder_cuda));
const cleave_kernel index_pack_kernel =
    CLEAVE_KERNEL(.name = "pack values", .cpu = pack_cpu, .cuda = IF_CUDA(index_reorder_cuda));
