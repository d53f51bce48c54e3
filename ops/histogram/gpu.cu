/* Finding and counting slots on a GPU. A thread block counts in shared memory, in a copy of the
 * table for each lane if there is room, so that lanes which meet one value do not collide. */
#include "ops/base/gpu.cuh"
#include "ops/base/short_nest.h"
#include "ops/histogram/bins.h"

#include <type_traits>

namespace {

constexpr int BLOCK = 512, BLOCKS_PER_SM = 3;
/* A thread starts this many loads before it uses the first. */
constexpr int BATCH = 8;

#define DEFINE_FINDER(domain, VALUE)                                                               \
    struct finder_##domain {                                                                       \
        using value = VALUE;                                                                       \
        bin_range_##domain range;                                                                  \
        const VALUE *edges;                                                                        \
                                                                                                   \
        __device__ finder_##domain(const char *bytes, const void *own_edges)                       \
            : range(*reinterpret_cast<const bin_range_##domain *>(bytes)),                         \
              edges(static_cast<const VALUE *>(own_edges)) {}                                      \
                                                                                                   \
        __device__ int32_t slot(int32_t bins, VALUE x) const {                                     \
            if (range.is_even)                                                                     \
                return slot_beside_##domain(edges, nearest_edge_##domain(range, x), x);            \
            int32_t low = 0;                                                                       \
            for (int32_t span = bins; span > 1; span -= span / 2)                                  \
                low = halve_##domain(edges, low, span, x);                                         \
            return has_bin_##domain(range, x) ? low : bins;                                        \
        }                                                                                          \
    };

DEFINE_FINDER(float32, float)
DEFINE_FINDER(float64, double)
DEFINE_FINDER(int64, int64_t)

struct no_finder {
    using value = int64_t;

    __device__ no_finder(const char *, const void *) {}

    __device__ int32_t slot(int32_t bins, int64_t x) const {
        return uint64_t(x) < uint64_t(bins) ? int32_t(x) : bins;
    }
};

struct bin_work {
    bin_params params;
    short_nest nest;
    char *out;
    const char *values, *finder;
    int64_t count;
};

template <typename Value>
__device__ Value load_any(const bin_work &w, int64_t offset) {
    const number n = number_load(w.params.type, w.values + offset);
    if constexpr (std::is_integral_v<Value>)
        return n.i ^ sign_flip(&w.params);
    else
        return Value(number_to_double(number_wide(w.params.type), n));
}

/* Calls visit(value) for each of the thread's values. `Stored` is their type if they lie one after
 * another, or else void. */
template <typename Value, typename Stored, typename Visit>
__device__ void each_value(const bin_work &w, Visit visit) {
    int64_t done = 0;
    if constexpr (!std::is_void_v<Stored>) {
        done = w.count - w.count % (BATCH * BLOCK);
        const Stored *values = reinterpret_cast<const Stored *>(w.values) + threadIdx.x;
        for (int64_t first = int64_t(blockIdx.x) * (BATCH * BLOCK); first < done;
             first += int64_t(gridDim.x) * (BATCH * BLOCK)) {
            Stored held[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                held[k] = values[first + k * BLOCK];
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                visit(Value(held[k]));
        }
    }
    CLEAVE_CUDA_EACH (i, w.count - done) {
        if constexpr (std::is_void_v<Stored>) {
            int64_t offsets[SHORT_OPERANDS];
            short_locate(&w.nest, i, offsets);
            visit(load_any<Value>(w, offsets[1]));
        } else {
            visit(Value(reinterpret_cast<const Stored *>(w.values)[done + i]));
        }
    }
}

template <typename Finder, typename Stored>
__global__ void __launch_bounds__(BLOCK, std::is_void_v<Stored> ? 2 : BLOCKS_PER_SM)
    count_slots(const __grid_constant__ bin_work w, int edge_words, int copies) {
    extern __shared__ __align__(8) uint32_t words[];
    const int32_t bins = int32_t(w.params.bins);
    uint32_t *counts = words + edge_words;
    for (int at = threadIdx.x; at < edge_words; at += BLOCK)
        words[at] = reinterpret_cast<const uint32_t *>(w.finder + FINDER_EDGES)[at];
    for (int at = threadIdx.x; at < (bins + 1) * copies; at += BLOCK)
        counts[at] = 0;
    const Finder finder(w.finder, words);
    __syncthreads();
    uint32_t *own = counts + (threadIdx.x & (copies - 1));
    each_value<typename Finder::value, Stored>(
        w, [&](auto x) { atomicAdd(&own[finder.slot(bins, x) * copies], 1u); });
    __syncthreads();
    for (int slot = threadIdx.x; slot <= bins; slot += BLOCK) {
        unsigned long long total = 0;
        for (int copy = 0; copy < copies; copy++)
            total += counts[slot * copies + ((copy + slot) & (copies - 1))];
        if (total > 0)
            atomicAdd(reinterpret_cast<unsigned long long *>(w.out) + slot, total);
    }
}

template <typename Finder>
__global__ void write_slots(const __grid_constant__ bin_work w) {
    const Finder finder(w.finder, w.finder + FINDER_EDGES);
    CLEAVE_CUDA_EACH (i, w.count) {
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&w.nest, i, offsets);
        *reinterpret_cast<int32_t *>(w.out + offsets[0]) =
            finder.slot(int32_t(w.params.bins), load_any<typename Finder::value>(w, offsets[1]));
    }
}

bin_work work_of(const cleave_call *call, bool writes_slots) {
    const bin_params &p = *static_cast<const bin_params *>(call->params);
    bin_work w = {p,
                  {},
                  data_of<char>(call, BINS_OUT),
                  data_of<const char>(call, BINS_VALUES),
                  p.has_edges ? data_of<const char>(call, BINS_FINDER) : nullptr,
                  call->args[BINS_VALUES].count};
    loop_nest nest;
    bins_loop(call, writes_slots, &nest);
    w.nest = short_nest_of(&nest);
    return w;
}

auto counting_kernel(const bin_work &w) {
    const bin_params &p = w.params;
    const bool is_dense = w.nest.depth == 1 && w.nest.axis[0].stride[1] == number_size(p.type);
    const number_type dense = is_dense ? p.type : NUMBER_NONE;
    if (!p.has_edges)
        return dense == NUMBER_INT64   ? count_slots<no_finder, int64_t>
               : dense == NUMBER_INT32 ? count_slots<no_finder, int32_t>
                                       : count_slots<no_finder, void>;
    if (p.domain == NUMBER_FLOAT32)
        return dense == NUMBER_FLOAT32 ? count_slots<finder_float32, float>
                                       : count_slots<finder_float32, void>;
    if (p.domain == NUMBER_FLOAT64)
        return dense == NUMBER_FLOAT64 ? count_slots<finder_float64, double>
                                       : count_slots<finder_float64, void>;
    return count_slots<finder_int64, void>;
}

} // namespace

/* A block takes under 2^32 values, for the sake of its counts. */
CUDA_VARIANT(bins_count_cuda) {
    const bin_work w = work_of(call, false);
    const int64_t edge_bytes = edge_bytes_of(&w.params), count_bytes = (w.params.bins + 1) * 4;
    int copies = WARP;
    while (edge_bytes + copies * count_bytes > SHARED_BIN_BYTES)
        copies /= 2;
    const int64_t blocks = min64(ceil_div(w.count, BATCH * BLOCK),
                                 max64(BLOCKS_PER_SM * gpu_sm_count(call), w.count >> 30));
    return cleave_cuda_launch_shared(call, counting_kernel(w), dim3(unsigned(blocks)), dim3(BLOCK),
                                     size_t(edge_bytes + copies * count_bytes), w,
                                     int(edge_bytes / 4), copies);
}

CUDA_VARIANT(bins_find_cuda) {
    const bin_work w = work_of(call, true);
    return cleave_cuda_each(call,
                            w.params.domain == NUMBER_FLOAT32   ? write_slots<finder_float32>
                            : w.params.domain == NUMBER_FLOAT64 ? write_slots<finder_float64>
                                                                : write_slots<finder_int64>,
                            w.count, w);
}
