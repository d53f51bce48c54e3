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
    int64_t origin[LOOP_OPERANDS];
    uint32_t shared_origin[LOOP_OPERANDS];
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

struct run {
    tile_offset offset; /* from the first run */
    uint32_t shared_address;
    uint32_t chunks_begin, chunks_end; /* bytes into the run */
    bool exists;
};

template <int k>
ELEMENT_FUNCTION run find_run(const map_layout &layout, const tile &t, const runs &r,
                              uint32_t number) {
    constexpr map_operand_form operand = form.operands[k];
    run found = {0, r.shared_first, 0, r.bytes, operand.depth > operand.run_depth || number == 0};
    unrolled<operand.depth, operand.run_depth>([&](auto i) {
        constexpr int a = form.operands[k].axes[i];
        const map_axis &axis = layout.axes[a];
        const uint32_t index =
            i + 1 == form.operands[k].depth ? number : split_off(number, axis.extent);
        found.offset += tile_offset(index) * tile_offset(axis.stride[k]);
        found.shared_address += index * axis.shared_stride[k];
        found.exists &= index < t.extent[a];
    });
    if constexpr (operand.has_edges) { /* Edges end at a sector, so that none is asked for twice. */
        found.chunks_begin =
            min(-(uint32_t(r.first) + uint32_t(found.offset)) % SECTOR_BYTES, r.bytes);
        found.chunks_end -= (r.bytes - found.chunks_begin) % SECTOR_BYTES;
    }
    return found;
}

/* Some bytes of a run. */
struct piece {
    tile_offset offset;
    uint32_t shared_address;
    bool exists;
};

/* Moves `count` pieces of `size` bytes, of which `find` tells the places: out of shared memory for
 * the output, and into it for an input. */
template <int k, int size, typename Find>
ELEMENT_FUNCTION void move_pieces(const runs &r, uint32_t count, Find find) {
    constexpr int shared_width = size < form.operands[k].granule ? size : form.operands[k].granule;
    constexpr int batch = k == 0 ? 1 : 4; /* nothing waits for a store */
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < count; first += batch * MAP_THREADS) {
        piece pieces[batch];
        item items[batch];
        unrolled<batch>([&](auto b) {
            const piece p = pieces[b] = find(first + b * MAP_THREADS);
            if (p.exists)
                items[b] = k == 0 ? load<size, shared_width>(p.shared_address)
                                  : load<size, size>(r.first + p.offset);
        });
        unrolled<batch>([&](auto b) {
            const piece p = pieces[b];
            if (p.exists && k == 0)
                store<size, size>(r.first + p.offset, items[b]);
            else if (p.exists)
                store<size, shared_width>(p.shared_address, items[b]);
        });
    }
}

template <int k>
ELEMENT_FUNCTION void move_runs(const map_layout &layout, const tile &t, const runs &r) {
    constexpr map_operand_form operand = form.operands[k];
    const divider chunks = layout.operands[k].chunks;
    if constexpr (operand.granule >= 4) /* any less is for runs too short to hold a chunk */
        move_pieces<k, CHUNK_BYTES>(
            r, r.bytes < CHUNK_BYTES ? 0 : r.count * chunks.divisor, [&](uint32_t number) {
                const uint32_t chunk = split_off(number, chunks);
                const run in = find_run<k>(layout, t, r, number);
                const uint32_t at = in.chunks_begin + chunk * CHUNK_BYTES;
                return piece{in.offset + tile_offset(at), in.shared_address + at,
                             in.exists && at < in.chunks_end};
            });
    if constexpr (operand.has_edges) {
        constexpr int size = operand.alignment;
        /* The two edges of a run that is as long as whole sectors make one sector together. */
        int bits = layout.operands[k].edge_bits;
        bits -= r.bytes % SECTOR_BYTES == 0 && size << bits > SECTOR_BYTES;
        move_pieces<k, size>(r, r.count << bits, [&](uint32_t number) {
            const run in = find_run<k>(layout, t, r, number >> bits);
            uint32_t at = (number & ((1u << bits) - 1)) * size;
            at += at < in.chunks_begin ? 0 : in.chunks_end - in.chunks_begin;
            return piece{in.offset + tile_offset(at), in.shared_address + at,
                         in.exists && at < r.bytes};
        });
    }
}

#endif
