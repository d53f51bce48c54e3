/* Turning a batch of indices of any type into rows, on a CPU. */
#include "ops/base/loop.h"
#include "ops/index/cpu.h"

/* Returns a word whose top bit says that some row is out of range. */
WIDEST_VECTORS static uint64_t resolve_values(const int64_t *restrict values,
                                              uint64_t *restrict rows, int64_t count, int64_t wrap,
                                              uint64_t last_row) {
    uint64_t strays = 0;
    for (int64_t i = 0; i < count; i++) {
        rows[i] = index_resolve(values[i], wrap);
        strays |= rows[i] | (last_row - rows[i]);
    }
    return strays;
}

const int64_t *widen_batch(const index_params *p, const void *indices, int64_t first, int64_t count,
                           int64_t *room) {
    int64_t size = number_size(p->index_type);
    if (size == sizeof *room)
        return (const int64_t *)indices + first;
    number_convert_run(NUMBER_INT64, room, p->index_type, (const char *)indices + first * size,
                       count);
    return room;
}

const int64_t *widen_block(const loop_block *block, int k, const cleave_buffer *index,
                           number_type type, int64_t rooms[2][BLOCK_LENGTH]) {
    const void *values = (const char *)index->data + block->offset[k];
    if (!block_is_dense(block, k, index->item_size)) {
        block_gather(block, k, index->data, index->item_size, rooms[0]);
        values = rooms[0];
    }
    if (index->item_size == sizeof(int64_t))
        return values;
    number_convert_run(NUMBER_INT64, rooms[1], type, values, block_count(block));
    return rooms[1];
}

int64_t resolve_fetched(const index_params *p, const void *indices, int64_t first, int64_t count,
                        uint64_t *rows) {
    int64_t room[BATCH], good = 0;
    const int64_t *values = widen_batch(p, indices, first, count, room);
    if (resolve_values(values, rows, count, index_wrap(p), (uint64_t)p->rows - 1) >> 63 == 0)
        return count;
    while (good < count && index_resolve(values[good], index_wrap(p)) < (uint64_t)p->rows)
        good++;
    return good;
}

int64_t resolve_batch(const index_params *p, const void *indices, int64_t first, int64_t count,
                      uint64_t *rows) {
    for (int64_t size = number_size(p->index_type), at = 0; at < count * size; at += CACHE_LINE)
        prefetch_at(indices, (first + (int64_t)2 * BATCH) * size + at);
    return resolve_fetched(p, indices, first, count, rows);
}
