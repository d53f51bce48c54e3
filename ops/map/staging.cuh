/* Moves an operand's tile between global and shared memory, in the order in which it lies. The
 * middle of each run goes in aligned chunks, and its edges in small pieces. For tile.cuh. */
#ifndef CLEAVE_OPS_MAP_STAGING_CUH
#define CLEAVE_OPS_MAP_STAGING_CUH

#include "ops/map/item.cuh"

extern __shared__ __align__(CHUNK_BYTES)
char shared_memory[];

template <bool is_wide>
struct offset_type {
    using type = int32_t;
};

template <>
struct offset_type<true> {
    using type = int64_t;
};

using tile_offset = offset_type<form.has_wide_offsets>::type;

/* This block's. */
struct tile {
    uint32_t extent[form.depth];
    int64_t origin[form.operand_count];
    uint32_t shared_origin[form.operand_count];
};

/* Returns the remainder, and leaves the quotient in `number`. */
ELEMENT_FUNCTION uint32_t split_off(uint32_t &number, divider by) {
    const uint32_t whole = number;
    number = divide(whole, by);
    return whole - number * by.divisor;
}

/* The runs of a tile, and the lowest address of the first in either memory. */
struct runs {
    int64_t first;
    uint32_t shared_first, bytes, count;
};

template <int k>
ELEMENT_FUNCTION runs find_runs(const map_layout &layout, const tile &t) {
    constexpr map_operand_form operand = form.operands[k];
    runs r = {t.origin[k], 0, operand.item_size, 1};
    unrolled<operand.depth>([&](auto i) {
        constexpr int a = form.operands[k].axes[i];
        if constexpr (i < form.operands[k].run_depth) {
            r.first += min(layout.axes[a].shared_stride[k], 0) * int32_t(t.extent[a] - 1);
            r.bytes *= t.extent[a];
        } else {
            r.count *=
                i + 1 == form.operands[k].depth ? t.extent[a] : layout.axes[a].extent.divisor;
        }
    });
    r.shared_first = uint32_t(__cvta_generic_to_shared(shared_memory)) +
                     layout.operands[k].shared_offset + uint32_t(r.first) % operand.granule;
    keep(r.first);
    keep(r.shared_first);
    return r;
}

/* A thread's part in one run: the chunk of that number, and some of the edges' pieces. */
struct share {
    int64_t address; /* of the run */
    uint32_t shared_address;
    uint32_t number;
    uint32_t chunks_begin, chunks_end, end; /* bytes into the run; all 0 outside the tile */
};

template <int k>
ELEMENT_FUNCTION share find_share(const map_layout &layout, const tile &t, const runs &r,
                                  uint32_t slot) {
    constexpr map_operand_form operand = form.operands[k];
    share s = {0, r.shared_first, split_off(slot, layout.operands[k].shares)};
    bool exists = operand.depth > operand.run_depth || slot == 0;
    tile_offset offset = 0;
    unrolled<operand.depth, operand.run_depth>([&](auto i) {
        constexpr int a = form.operands[k].axes[i];
        constexpr bool is_last = i + 1 == form.operands[k].depth;
        const map_axis &axis = layout.axes[a];
        const uint32_t index = is_last ? slot : split_off(slot, axis.extent);
        offset += tile_offset(index) * tile_offset(axis.stride[k]);
        s.shared_address += index * axis.shared_stride[k];
        exists &= index < t.extent[a];
    });
    s.address = r.first + offset;
    s.chunks_end = s.end = exists ? r.bytes : 0;
    if constexpr (operand.has_edges) { /* Edges end at a sector, so that none is asked for twice. */
        s.chunks_begin = min(-uint32_t(s.address) % SECTOR_BYTES, s.end);
        s.chunks_end -= (s.end - s.chunks_begin) % SECTOR_BYTES;
    }
    return s;
}

/* Moves `size` bytes of each share's run, from `at` on if that lies before `end`: out of shared
 * memory for the output, and into it for an input. */
template <int k, int size, int count>
ELEMENT_FUNCTION void move_pieces(const share (&shares)[count], const uint32_t *at,
                                  const uint32_t *end) {
    constexpr int shared_width = size < form.operands[k].granule ? size : form.operands[k].granule;
    item items[count];
#pragma unroll
    for (int b = 0; b < count; b++) {
        if (at[b] < end[b] && k == 0)
            items[b] = load<size, shared_width>(shares[b].shared_address + at[b]);
        else if (at[b] < end[b])
            items[b] = load<size, size>(shares[b].address + at[b]);
    }
#pragma unroll
    for (int b = 0; b < count; b++) {
        if (at[b] < end[b] && k == 0)
            store<size, size>(shares[b].address + at[b], items[b]);
        else if (at[b] < end[b])
            store<size, shared_width>(shares[b].shared_address + at[b], items[b]);
    }
}

template <int k>
ELEMENT_FUNCTION void move_runs(const map_layout &layout, const tile &t, const runs &r) {
    constexpr map_operand_form operand = form.operands[k];
    constexpr int count = k == 0 ? 1 : 4; /* nothing waits for a store */
    const uint32_t shares_of_run = layout.operands[k].shares.divisor;
    /* The most that a run's two edges make together. */
    const uint32_t edge_bytes = min(r.bytes, SECTOR_BYTES + r.bytes % SECTOR_BYTES);
#pragma unroll 1
    for (uint32_t slot = threadIdx.x; slot < r.count * shares_of_run; slot += count * MAP_THREADS) {
        share shares[count];
        uint32_t at[count], end[count];
#pragma unroll
        for (int b = 0; b < count; b++) {
            const share &s = shares[b] = find_share<k>(layout, t, r, slot + b * MAP_THREADS);
            at[b] = s.chunks_begin + s.number * CHUNK_BYTES;
            end[b] = s.chunks_end;
        }
        if constexpr (operand.granule >= 4) /* any less is for runs too short to hold a chunk */
            move_pieces<k, CHUNK_BYTES>(shares, at, end);
#pragma unroll 1
        for (uint32_t done = 0; operand.has_edges && done < edge_bytes;
             done += shares_of_run * operand.alignment) {
#pragma unroll
            for (int b = 0; b < count; b++) {
                const share &s = shares[b];
                at[b] = done + s.number * operand.alignment;
                at[b] += at[b] < s.chunks_begin ? 0 : s.chunks_end - s.chunks_begin;
                end[b] = s.end;
            }
            move_pieces<k, operand.alignment>(shares, at, end);
        }
    }
}

#endif
