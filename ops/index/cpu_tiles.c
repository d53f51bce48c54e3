/* Sorting a chunk and moving its values one tile at a time, on a CPU. Within a tile every random
 * access hits the core's own cache; between a tile and the chunk, whole buckets are copied.
 *
 * The sort is bound by its four stores for each index, even when all is in the cache. Serving the
 * rows and restoring their order are bound by memory. */
#include "core/error.h"
#include "ops/base/loop.h"
#include "ops/index/cpu.h"

#include <stdlib.h>

/* Cuts within blocks each cost a pass over the keys. With more, each key is looked up. */
#define MOST_PASSES 16
/* A tile's bucket is mostly shorter than this, and a copy of a constant size needs no branch. */
#define SHORT_COPY 128
#define BUCKETS_AHEAD 16
#define MOST_BYTES_AHEAD KIB
#define POSITIONS_AHEAD KIB
#define GROUP 8

/* A key is a bucket above the bits of an offset. It is the row itself, plus a block for each
 * shard's start that has split a block before it. */
typedef struct tile_sorter {
    const sorter *chunk;
    uint32_t *keys, *cursors;
    int64_t cut_count;
    uint32_t cuts[MOST_PASSES];
} tile_sorter;

/* Enough for indices that are not negative, and far cheaper in 32-bit lanes. */
WIDE_VECTORS static bool narrow_plain_rows(const int64_t *restrict values, uint32_t *restrict keys,
                                           int64_t count, uint64_t last_row) {
    uint64_t bits = 0;
    uint32_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        bits |= (uint64_t)values[i];
        keys[i] = (uint32_t)values[i];
        largest = keys[i] > largest ? keys[i] : largest;
    }
    return bits >> 32 == 0 && largest <= last_row;
}

/* Returns a word whose top bit says that some row is out of range. */
WIDE_VECTORS static uint64_t narrow_rows(const int64_t *restrict values, uint32_t *restrict keys,
                                         int64_t count, int64_t wrap, uint64_t last_row) {
    uint64_t strays = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t row = index_resolve(values[i], wrap);
        strays |= row | (last_row - row);
        keys[i] = (uint32_t)row;
    }
    return strays;
}

WIDE_VECTORS static void step_over_cut(uint32_t *keys, int64_t count, uint32_t cut, uint32_t step) {
    for (int64_t i = 0; i < count; i++)
        keys[i] += keys[i] >= cut ? step : 0;
}

static void find_cuts(tile_sorter *t) {
    const index_params *p = t->chunk->params;
    for (int64_t b = 0; b + 1 < p->bucket_count; b++) {
        if (t->chunk->ends[b] % ((int64_t)1 << p->shift) == 0)
            continue;
        if (t->cut_count < MOST_PASSES)
            t->cuts[t->cut_count] = (uint32_t)t->chunk->ends[b];
        t->cut_count++;
    }
}

/* The last cut goes first, so that no key is raised past one that is still to come. */
static bool make_keys(const tile_sorter *t, int64_t first, int64_t count, uint32_t *keys) {
    const index_params *p = t->chunk->params;
    const uint32_t block = (uint32_t)((int64_t)1 << p->shift);
    int64_t room[BATCH];
    const int64_t *values = widen_batch(p, t->chunk->args[SORT_INDEX].data, first, count, room);
    if (!narrow_plain_rows(values, keys, count, (uint64_t)p->rows - 1) &&
        narrow_rows(values, keys, count, index_wrap(p), (uint64_t)p->rows - 1) >> 63)
        return false;
    if (t->cut_count > MOST_PASSES)
        for (int64_t i = 0; i < count; i++)
            keys[i] = bucket_of_row(t->chunk, keys[i]) * block + (keys[i] & (block - 1));
    else
        for (int64_t c = t->cut_count - 1; c >= 0; c--)
            step_over_cut(keys, count, t->cuts[c], block);
    return true;
}

static bool count_tile(const tile_sorter *t, int64_t first, int64_t length) {
    uint32_t *restrict counts = t->cursors;
    const int shift = (int)t->chunk->params->shift;
    memset(counts, 0, (size_t)t->chunk->params->bucket_count * sizeof *counts);
    for (int64_t at = 0; at < length; at += BATCH) {
        int64_t count = min64(BATCH, length - at);
        const uint32_t *keys = t->keys + at;
        if (!make_keys(t, first + at, count, t->keys + at))
            return false;
#pragma GCC unroll 8
        for (int64_t i = 0; i < count; i++)
            counts[keys[i] >> shift]++;
    }
    return true;
}

/* Turns the counts into cursors. `kept` is NULL for the last tile. */
static void note_counts(const tile_sorter *t, uint16_t *kept) {
    uint32_t *totals = t->chunk->starts + 1, *cursors = t->cursors, start = 0;
    for (int64_t b = 0, buckets = t->chunk->params->bucket_count; b < buckets; b++) {
        uint32_t count = cursors[b];
        if (kept)
            kept[b] = (uint16_t)count;
        totals[b] += count;
        cursors[b] = start;
        start += count;
    }
}

ALWAYS_INLINE void place_key(uint32_t key, int shift, uint32_t *restrict cursors,
                             uint16_t *restrict position, void *restrict sorted,
                             int64_t offset_size) {
    uint32_t at = cursors[key >> shift]++, offset = key & ((1u << shift) - 1);
    *position = (uint16_t)at;
    if (offset_size == 2)
        ((uint16_t *)sorted)[at] = (uint16_t)offset;
    else
        ((uint32_t *)sorted)[at] = offset;
}

/* This pass waits for no memory, so it fetches what the next tile will need. */
ALWAYS_INLINE void place_tile(const tile_sorter *t, int64_t first, int64_t length,
                              int64_t offset_size) {
    const cleave_buffer *args = t->chunk->args;
    const uint32_t *keys = t->keys;
    uint32_t *cursors = t->cursors;
    uint16_t *positions = (uint16_t *)args[SORT_ROUTE].data + first;
    char *sorted = (char *)args[SORT_SCRATCH].data + first * offset_size;
    const int64_t index_size = args[SORT_INDEX].item_size;
    const char *next_indices = (const char *)args[SORT_INDEX].data + (first + length) * index_size;
    const int shift = (int)t->chunk->params->shift;
    int64_t i = 0;
    for (; i + GROUP <= length; i += GROUP) {
        prefetch_for_later(next_indices, i * index_size);
        prefetch_for_later(sorted, (length + i) * offset_size);
        prefetch_at(positions, 2 * i + POSITIONS_AHEAD);
#pragma GCC unroll 8
        for (int64_t k = i; k < i + GROUP; k++)
            place_key(keys[k], shift, cursors, &positions[k], sorted, offset_size);
    }
    for (; i < length; i++)
        place_key(keys[i], shift, cursors, &positions[i], sorted, offset_size);
}

/* Joins each bucket's pieces from all the tiles. `taken` has a word for each tile. */
WIDE_VECTORS static void merge_tiles(const sorter *s, const uint16_t *counts, int64_t tiles,
                                     uint32_t *taken) {
    const int64_t buckets = s->params->bucket_count, size = s->params->offset_size;
    const int64_t last_short = s->args[SORT_INDEX].count - SHORT_COPY / size;
    const char *sorted = s->args[SORT_SCRATCH].data;
    char *offsets = s->args[SORT_OFFSETS].data;
    for (int64_t tile = 0; tile < tiles; tile++)
        taken[tile] = (uint32_t)(tile * s->params->tile_length);
    for (int64_t b = 0, at = 0; b < buckets; b++) {
        s->starts[b + 1] += s->starts[b];
        for (int64_t tile = 0; tile < tiles; tile++) {
            int64_t count = tile + 1 < tiles ? counts[tile * buckets + b] : s->starts[b + 1] - at;
            int64_t from = taken[tile];
            prefetch_at(sorted, from * size + (int64_t)2 * SHORT_COPY);
            prefetch_at(offsets, at * size + 2 * KIB);
            if (count * size <= SHORT_COPY && max64(at, from) <= last_short)
                memcpy(offsets + at * size, sorted + from * size, SHORT_COPY);
            else
                memcpy(offsets + at * size, sorted + from * size, (size_t)(count * size));
            taken[tile] += (uint32_t)count;
            at += count;
        }
    }
}

cleave_status sort_in_tiles(const sorter *s, bool *are_all_good) {
    const index_params *p = s->params;
    const int64_t count = s->args[SORT_INDEX].count, tiles = ceil_div(count, p->tile_length);
    const int64_t longest = max64(min64(count, p->tile_length), tiles);
    tile_sorter t = {s, malloc((size_t)(longest + p->bucket_count) * sizeof(uint32_t))};
    if (!t.keys)
        return out_of_memory();
    t.cursors = t.keys + longest;
    find_cuts(&t);
    uint16_t *counts = (uint16_t *)s->args[SORT_ROUTE].data + count;
    *are_all_good = true;
    for (int64_t tile = 0; tile < tiles; tile++) {
        int64_t first = tile * p->tile_length, length = min64(p->tile_length, count - first);
        *are_all_good = count_tile(&t, first, length);
        if (!*are_all_good)
            break;
        note_counts(&t, tile + 1 < tiles ? counts + tile * p->bucket_count : NULL);
        if (p->offset_size == 2)
            place_tile(&t, first, length, 2);
        else
            place_tile(&t, first, length, 4);
    }
    if (*are_all_good)
        merge_tiles(s, counts, tiles, t.keys);
    free(t.keys);
    return CLEAVE_OK;
}

/* One chunk's values, on their way between bucket order and index order. */
typedef struct tile_mover {
    int64_t buckets, row_bytes;
    int64_t usual_bytes; /* of a bucket in a tile */
    char *staged, *tile;
    uint32_t *cursors;    /* each bucket's next slot in `staged` */
    const uint32_t *ends; /* and its end */
} tile_mover;

/* Moves a cursor past a tile's rows, and returns their bytes. The last tile, which has no
 * `counts`, takes what is left. */
ALWAYS_INLINE int64_t take_bucket(const tile_mover *m, const uint16_t *counts, int64_t b) {
    uint32_t length = counts ? counts[b] : m->ends[b] - m->cursors[b];
    m->cursors[b] += length;
    return length * m->row_bytes;
}

/* The same amount for every bucket, since a loop of varying length would be mispredicted. */
ALWAYS_INLINE void prefetch_bucket(const tile_mover *m, int64_t b) {
    int64_t start = m->cursors[min64(b, m->buckets - 1)] * m->row_bytes;
    for (int64_t at = 0; at <= m->usual_bytes + CACHE_LINE; at += CACHE_LINE)
        prefetch_at(m->staged, start + at);
}

/* It copies whole lines where the chunk has them, and so may write a line past the tile. */
WIDE_VECTORS static void fill_tile(tile_mover m, const uint16_t *counts) {
    const int64_t last_line = m.ends[m.buckets - 1] * m.row_bytes - CACHE_LINE;
    for (int64_t b = 0; b < m.buckets; b++) {
        prefetch_bucket(&m, b + BUCKETS_AHEAD);
        int64_t from = m.cursors[b] * m.row_bytes, bytes = take_bucket(&m, counts, b);
        if (from + bytes <= last_line)
            for (int64_t at = 0; at < bytes; at += CACHE_LINE)
                memcpy(m.tile + at, m.staged + from + at, CACHE_LINE);
        else
            memcpy(m.tile, m.staged + from, (size_t)bytes);
        m.tile += bytes;
    }
}

static void drain_tile(tile_mover m, const uint16_t *counts) {
    for (int64_t b = 0; b < m.buckets; b++) {
        prefetch_bucket(&m, b + BUCKETS_AHEAD);
        int64_t to = m.cursors[b] * m.row_bytes, bytes = take_bucket(&m, counts, b);
        memcpy(m.staged + to, m.tile, (size_t)bytes);
        m.tile += bytes;
    }
}

ALWAYS_INLINE void restore_tile(char *to, const char *tile, const uint16_t *positions,
                                int64_t length, int64_t size, bool streams) {
    int64_t i = 0;
    for (; i + GROUP <= length; i += GROUP) {
        prefetch_at(positions, 2 * i + POSITIONS_AHEAD);
#pragma GCC unroll 8
        for (int64_t k = i; k < i + GROUP; k++)
            copy_row(to + k * size, tile + positions[k] * size, size, streams);
    }
    for (; i < length; i++)
        copy_row(to + i * size, tile + positions[i] * size, size, streams);
}

ALWAYS_INLINE void pack_tile(char *tile, const char *from, const uint16_t *positions,
                             int64_t length, int64_t size, bool streams) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < length; i++)
        copy_row(tile + positions[i] * size, from + i * size, size, streams);
}

cleave_status reorder_in_tiles(const cleave_call *call, bool restores) {
    const index_params *p = call->params;
    const cleave_buffer *in_order = &call->args[restores ? REORDER_TO : REORDER_FROM];
    const uint16_t *route = call->args[REORDER_ROUTE].data;
    const uint32_t *starts = call->args[REORDER_TABLE].data;
    const int64_t count = in_order->shape[0], size = p->row_bytes;
    const int64_t tile_bytes =
        round_up(min64(count, p->tile_length) * size, CACHE_LINE) + CACHE_LINE;
    const int64_t cursor_bytes = p->bucket_count * (int64_t)sizeof *starts;
    char *memory =
        aligned_alloc(CACHE_LINE, (size_t)round_up(tile_bytes + cursor_bytes, CACHE_LINE));
    if (!memory)
        return out_of_memory();
    tile_mover m = {.buckets = p->bucket_count,
                    .row_bytes = size,
                    .usual_bytes = min64(tile_bytes / p->bucket_count, MOST_BYTES_AHEAD),
                    .staged = call->args[restores ? REORDER_FROM : REORDER_TO].data,
                    .tile = memory,
                    .cursors = memcpy(memory + tile_bytes, starts, (size_t)cursor_bytes),
                    .ends = starts + 1};
    bool streams = should_stream(in_order, size, count * size);
    for (int64_t first = 0, tile = 0; first < count; first += p->tile_length, tile++) {
        int64_t length = min64(p->tile_length, count - first);
        const uint16_t *counts =
            first + length < count ? route + count + tile * p->bucket_count : NULL;
        char *values = (char *)in_order->data + first * size;
        if (restores) {
            fill_tile(m, counts);
            WITH_ROW_SIZE(size, streams, restore_tile, values, m.tile, route + first, length);
        } else {
            WITH_ROW_SIZE(size, false, pack_tile, m.tile, values, route + first, length);
            drain_tile(m, counts);
        }
    }
    finish_streaming();
    free(memory);
    return CLEAVE_OK;
}
