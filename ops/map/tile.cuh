/* The kernel that NVRTC specialises: a block computes one tile, as layout.h describes.
 *
 * The source that includes this has defined `form`, the type `map_params`, and `map_element`, which
 * sets elements[0] from the others. Whatever depends on `form` alone costs nothing at run time. */
#ifndef CLEAVE_OPS_MAP_TILE_CUH
#define CLEAVE_OPS_MAP_TILE_CUH

#include "ops/map/staging.cuh"

constexpr bool stages_any(int first, int end) {
    return first < end && (form.operands[first].access == MAP_STAGED || stages_any(first + 1, end));
}

constexpr bool is_tile_axis(int a) {
    return form.tile_axes >> a & 1;
}

constexpr bool moves_along(int k, int a) {
    for (int i = 0; i < form.operands[k].depth; i++)
        if (form.operands[k].axes[i] == a)
            return true;
    return false;
}

ELEMENT_FUNCTION tile find_tile(const map_layout &layout) {
    tile t;
    unrolled<form.operand_count>([&](auto k) { t.origin[k] = layout.operands[k].origin; });
    uint32_t rest = blockIdx.x;
    unrolled<form.depth>([&](auto a) {
        const map_axis &axis = layout.axes[a];
        int64_t first = a + 1 < form.depth ? split_off(rest, axis.tiles) : rest;
        t.extent[a] = 1;
        if constexpr (is_tile_axis(a)) {
            first *= axis.extent.divisor;
            t.extent[a] = uint32_t(min64(axis.extent.divisor, axis.count - first));
        }
        unrolled<form.operand_count>([&](auto k) { t.origin[k] += first * axis.stride[k]; });
    });
    return t;
}

/* Where a batch begins within its tile. */
struct place {
    uint32_t index[form.depth];
    int room; /* from there to the tile's end on the batch axis; not positive outside the tile */
};

ELEMENT_FUNCTION place find_place(const map_layout &layout, const tile &t, uint32_t slot) {
    place p = {};
    bool exists = true;
    unrolled<form.depth>([&](auto a) {
        if constexpr (is_tile_axis(a)) {
            p.index[a] = form.tile_axes >> a == 1 ? slot : split_off(slot, layout.axes[a].slots);
            exists &= p.index[a] < t.extent[a];
        }
    });
    p.room = exists ? int(t.extent[form.batch_axis] - p.index[form.batch_axis]) : 0;
    return p;
}

/* The addresses, or positions, of a batch's items. */
template <typename Address>
struct series {
    Address first, step;
};

template <int k>
ELEMENT_FUNCTION auto locate(const map_layout &layout, const tile &t, const place &p) {
    constexpr map_operand_form operand = form.operands[k];
    const map_axis &along = layout.axes[form.batch_axis];
    constexpr bool changes = moves_along(k, form.batch_axis);
    const uint32_t distance = changes ? along.slots.divisor : 0;
    if constexpr (operand.access == MAP_STAGED) {
        uint32_t first = t.shared_origin[k];
        unrolled<operand.depth>([&](auto i) {
            constexpr int a = form.operands[k].axes[i];
            first += p.index[a] * layout.axes[a].shared_stride[k];
        });
        keep(first);
        return series<uint32_t>{first, distance * along.shared_stride[k]};
    } else {
        tile_offset offset = 0;
        unrolled<operand.depth>([&](auto i) {
            constexpr int a = form.operands[k].axes[i];
            offset += tile_offset(p.index[a]) * tile_offset(layout.axes[a].stride[k]);
        });
        int64_t first = t.origin[k] + offset;
        keep(first);
        return series<int64_t>{first, tile_offset(distance) * tile_offset(along.stride[k])};
    }
}

/* Sets items[0] from the other items, for `pack` elements. */
template <int pack>
ELEMENT_FUNCTION void compute(const map_layout &layout, const map_params &params, item *items) {
#pragma unroll
    for (int j = 0; j < pack; j++) {
        any_element elements[form.operand_count];
        unrolled<form.operand_count, 1>([&](auto k) {
            constexpr map_operand_form operand = form.operands[k];
            if constexpr (operand.access == MAP_POSITION)
                elements[k].i64 = element_of<8>(items[k], 0).i64 + j * layout.operands[k].step;
            else if constexpr (operand.access == MAP_TWIN)
                elements[k] = elements[operand.twin];
            else if constexpr (operand.access != MAP_UNUSED)
                elements[k] =
                    element_of<operand.size>(items[k], operand.item_size > operand.size ? j : 0);
        });
        map_element(params, elements);
        set_element<form.operands[0].size>(items[0], j, elements[0]);
    }
}

ELEMENT_FUNCTION item item_of_position(int64_t position) {
    return {{uint32_t(position), uint32_t(position >> 32)}};
}

/* For the first `length` items of a batch. */
template <int length>
ELEMENT_FUNCTION void compute_batch(const map_layout &layout, const map_params &params,
                                    const tile &t, const place &p) {
    item items[length][form.operand_count];
    unrolled<form.operand_count, 1>([&](auto k) {
        constexpr map_operand_form operand = form.operands[k];
        constexpr bool changes = moves_along(k, form.batch_axis);
        if constexpr (operand.access == MAP_POSITION || operand.access >= MAP_DIRECT) {
            auto [at, step] = locate<k>(layout, t, p);
#pragma unroll
            for (int b = 0; b < length; b++, at += step) {
                if constexpr (operand.access == MAP_POSITION)
                    items[b][k] = item_of_position(at);
                else if (b == 0 || changes)
                    items[b][k] = load<operand.item_size, operand.alignment>(at);
                else
                    items[b][k] = items[0][k];
            }
        }
    });
    constexpr map_operand_form out = form.operands[0];
    auto [at, step] = locate<0>(layout, t, p);
#pragma unroll
    for (int b = 0; b < length; b++, at += step) {
        compute<form.pack>(layout, params, items[b]);
        store<out.item_size, out.alignment>(at, items[b][0]);
    }
}

/* A batch that the tile's end cuts short goes item by item, so that whole ones need no checks. */
ELEMENT_FUNCTION void compute_tile(const map_layout &layout, const map_params &params,
                                   const tile &t) {
    uint32_t slots = 1;
    unrolled<form.depth>([&](auto a) { slots *= layout.axes[a].slots.divisor; });
    const int distance = int(layout.axes[form.batch_axis].slots.divisor);
#pragma unroll 1
    for (uint32_t slot = threadIdx.x; slot < slots; slot += MAP_THREADS) {
        place p = find_place(layout, t, slot);
        if (p.room > (form.batch - 1) * distance) {
            compute_batch<form.batch>(layout, params, t, p);
            continue;
        }
#pragma unroll 1
        for (; p.room > 0; p.room -= distance, p.index[form.batch_axis] += distance)
            compute_batch<1>(layout, params, t, p);
    }
}

ELEMENT_FUNCTION void compute_leftover(const map_layout &layout, const map_params &params) {
    const int64_t index = layout.axes[0].count * form.pack + threadIdx.x;
    item items[form.operand_count];
    unrolled<form.operand_count, 1>([&](auto k) {
        constexpr map_operand_form operand = form.operands[k];
        constexpr int alignment =
            operand.alignment < operand.size ? operand.alignment : operand.size;
        const int64_t at = layout.operands[k].origin + index * layout.operands[k].step;
        if constexpr (operand.access == MAP_POSITION)
            items[k] = item_of_position(at);
        else if constexpr (operand.access >= MAP_DIRECT)
            items[k] = load<operand.size, alignment>(at);
    });
    compute<1>(layout, params, items);
    constexpr int size = form.operands[0].size;
    store<size, size>(layout.operands[0].origin + index * size, items[0]);
}

/* The source may say how many blocks must fit a multiprocessor, which sets a thread's registers. */
#ifdef MAP_LEAST_BLOCKS
#define MAP_BOUNDS __launch_bounds__(MAP_THREADS, MAP_LEAST_BLOCKS)
#else
#define MAP_BOUNDS __launch_bounds__(MAP_THREADS)
#endif

extern "C" __global__ void MAP_BOUNDS map_tiles(const __grid_constant__ map_layout layout,
                                                const __grid_constant__ map_params params) {
    tile t = find_tile(layout);
    runs staged[form.operand_count];
    unrolled<form.operand_count>([&](auto k) {
        constexpr map_access access = form.operands[k].access;
        if constexpr (access == MAP_STAGED) {
            const runs &r = staged[k] = find_runs<k>(layout, t);
            t.shared_origin[k] = r.shared_first + uint32_t(t.origin[k] - r.first);
            keep(t.shared_origin[k]);
            if constexpr (k > 0)
                move_runs<k>(layout, t, r);
        } else if constexpr (access == MAP_DIRECT || access == MAP_POSITION) {
            keep(t.origin[k]);
        }
    });
    if constexpr (stages_any(1, form.operand_count))
        __syncthreads();
    compute_tile(layout, params, t);
    if constexpr (stages_any(0, 1)) {
        __syncthreads();
        move_runs<0>(layout, t, staged[0]);
    }
    if constexpr (form.depth == 1 && form.pack > 1)
        if (blockIdx.x == 0 && threadIdx.x < layout.leftover)
            compute_leftover(layout, params);
}

#endif
