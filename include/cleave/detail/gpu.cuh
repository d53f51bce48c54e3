/* A kernel's GPU variant. Included by kernel.h.
 *
 * Contributions without an index go to a register, then across the warp and the block, and a second
 * launch combines the blocks' totals in order. The others go atomically to a table: the block's own
 * in shared memory, if it fits there. */
#ifndef CLEAVE_DETAIL_GPU_CUH
#define CLEAVE_DETAIL_GPU_CUH

#include <cleave/cuda.cuh>

#include <string.h>

namespace cleave_detail {
namespace {

constexpr int block_threads = CLEAVE_BLOCK_THREADS_, warp_threads = 32;

template <typename To, typename From>
__device__ inline To bits_as(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

template <int role, typename T>
__device__ inline T combine(T a, T b) {
    return CLEAVE_COMBINE_(role, a, b);
}

/* It is declared for the host too, since a body is, but only the GPU calls it. */
template <int role, typename T>
__host__ __device__ inline void combine_atomically(T *at, T term) {
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
    using word = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    using signed_word = std::make_signed_t<word>;
    using integer = std::conditional_t<std::is_signed_v<T>, signed_word, word>;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
    constexpr bool adds_natively = sizeof(T) == 4;
#else
    constexpr bool adds_natively = true;
#endif
    if constexpr (role == CLEAVE_ROLE_SUM_ && std::is_integral_v<T>) {
        atomicAdd(reinterpret_cast<word *>(at), word(term));
    } else if constexpr (role == CLEAVE_ROLE_SUM_ && adds_natively) {
        atomicAdd(at, term);
    } else if constexpr (role == CLEAVE_ROLE_MIN_ && std::is_integral_v<T>) {
        atomicMin(reinterpret_cast<integer *>(at), integer(term));
    } else if constexpr (role == CLEAVE_ROLE_MAX_ && std::is_integral_v<T>) {
        atomicMax(reinterpret_cast<integer *>(at), integer(term));
    } else {
        word *address = reinterpret_cast<word *>(at);
        for (word seen = *static_cast<volatile word *>(address), old = ~seen; old != seen;) {
            old = seen;
            const word next = bits_as<word>(combine<role>(bits_as<T>(old), term));
            if (next != old)
                seen = atomicCAS(address, old, next);
        }
    }
#else
    (void)at, (void)term;
#endif
}

__device__ inline char *shared_tables() {
#ifdef __CUDACC__
    extern __shared__ uint64_t cleave_tables[];
#else
    __shared__ uint64_t cleave_tables[CLEAVE_MOST_TABLE_BYTES_ / sizeof(uint64_t)];
#endif
    return reinterpret_cast<char *>(cleave_tables);
}

/* Thread 0 gets the block's total. */
template <int role, typename T>
__device__ inline T combine_over_block(T total) {
    __shared__ T warps[block_threads / warp_threads];
    for (int distance = warp_threads / 2; distance > 0; distance /= 2)
        total = combine<role>(total, __shfl_down_sync(~0u, total, distance));
    __syncthreads(); /* another reduction may have used `warps` */
    if (threadIdx.x % warp_threads == 0)
        warps[threadIdx.x / warp_threads] = total;
    __syncthreads();
    for (int warp = 1; threadIdx.x == 0 && warp < block_threads / warp_threads; warp++)
        total = combine<role>(total, warps[warp]);
    return total;
}

/* What a launch is given. The second one has no tiles, and `partial_count` totals to combine. */
template <int most_views>
struct frame {
    cleave_sweep_ sweep;
    uint32_t partial_count;
    cleave_operand_ operands[most_views];
};

/* One thread's share of a reduction. Every thread of the block makes it, and ends it. */
template <int role, typename T>
struct reduction {
    T total, identity;
    T *target, *table, *partials;
    int count;

    __device__ reduction(cleave_accessor_ &accessor, uint32_t partial_count) {
        const cleave_operand_ &o = accessor.operand;
        total = identity = bits_as<T>(o.identity);
        target = reinterpret_cast<T *>(o.origin);
        partials = reinterpret_cast<T *>(o.partials);
        table = o.shared_at < 0 ? nullptr : reinterpret_cast<T *>(shared_tables() + o.shared_at);
        count = table || o.count == 1 ? int(o.count) : 0;
        accessor.total = &total;
        for (uint32_t i = threadIdx.x; partials && i < partial_count; i += block_threads)
            total = combine<role>(total, partials[i]);
        if (!table)
            return;
        accessor.operand.origin = reinterpret_cast<char *>(table);
#pragma unroll 1
        for (int i = int(threadIdx.x); i < count; i += block_threads)
            table[i] = identity;
        __syncthreads();
    }

    __device__ void end(uint32_t partial_count) {
        if (count == 1)
            total = combine_over_block<role>(total);
        if (count == 1 && threadIdx.x == 0) {
            if (partials && partial_count == 0)
                partials[blockIdx.x] = total;
            else
                combine_atomically<role>(target, total);
        }
        if (!table)
            return;
        __syncthreads();
#pragma unroll 1
        for (int i = int(threadIdx.x); i < count; i += block_threads)
            if (table[i] != identity)
                combine_atomically<role>(target + i, table[i]);
    }
};

/* Calls point(i, j, k) for this thread's points. Neighbouring threads have neighbours along k. */
template <int dims, typename Point>
__device__ __forceinline__ void for_each_point(const cleave_sweep_ &s, Point point) {
    constexpr int first = 3 - dims;
    for (uint32_t tile = blockIdx.x; tile < s.tile_count; tile += gridDim.x) {
        int64_t at[3] = {};
        uint32_t rest = tile, thread = threadIdx.x;
        bool is_inside = true;
#pragma unroll
        for (int d = 2; d > first; d--) {
            at[d] = s.box.begin[d] + (int64_t(rest % s.tiles[d]) << s.shifts[d]) +
                    (thread & ((1u << s.shifts[d]) - 1));
            is_inside &= at[d] < s.box.end[d];
            rest /= s.tiles[d];
            thread >>= s.shifts[d];
        }
        const int64_t top = s.box.begin[first] + int64_t(rest) * s.depth;
        const int64_t left = s.box.end[first] - top;
        const int depth = !is_inside ? 0 : left < s.depth ? int(left) : s.depth;
        const int step = dims == 1 ? block_threads : 1 << s.shifts[first];
        at[first] = top + thread;
        for (int down = int(thread); down < depth; down += step, at[first] += step)
            point(at[0], at[1], at[2]);
    }
}

template <int most_views, typename Values>
cleave_status sweep(const cleave_call *call, const cleave_signature_ &signature,
                    void (*unit)(frame<most_views>, Values),
                    void (*general)(frame<most_views>, Values)) {
    frame<most_views> f = {};
    Values values = {};
    CLEAVE_TRY(cleave_kernel_plan_(call, &signature, f.operands, &f.sweep));
    if (signature.values_size > 0)
        memcpy(static_cast<void *>(&values), call->params, sizeof values);
    const auto kernel = f.sweep.has_unit_strides ? unit : general;
    CLEAVE_TRY(cleave_cuda_launch_shared(call, kernel, f.sweep.blocks, block_threads,
                                         f.sweep.shared_bytes, f, values));
    if (!f.sweep.has_partials)
        return CLEAVE_OK;
    f.partial_count = f.sweep.blocks;
    f.sweep.tile_count = 0;
    for (cleave_operand_ &operand : f.operands)
        operand.shared_at = -1;
    return cleave_cuda_launch(call, kernel, 1, block_threads, f, values);
}

} // namespace
} // namespace cleave_detail

// clang-format off
#define CLEAVE_GPU_OPEN_VALUE CLEAVE_NOTHING_
#define CLEAVE_GPU_OPEN_VIEW(role, qualifier, type, name, ...) \
    cleave_accessor_ cleave_accessor_##name = {*operands_++, has_unit_strides_, nullptr};
#define CLEAVE_GPU_OPEN_TOTAL(role, qualifier, type, name, ...) \
    CLEAVE_GPU_OPEN_VIEW(role, qualifier, type, name, ) \
    cleave_detail::reduction<role, type> cleave_total_##name(cleave_accessor_##name, frame_.partial_count);

#define CLEAVE_GPU_CLOSE_VIEW CLEAVE_NOTHING_
#define CLEAVE_GPU_CLOSE_VALUE CLEAVE_NOTHING_
#define CLEAVE_GPU_CLOSE_TOTAL(role, qualifier, type, name, ...) \
    cleave_total_##name.end(frame_.partial_count);

#define CLEAVE_GPU_VARIANT_(name, dims, ...) \
    template <bool has_unit_strides_> \
    static __global__ void __launch_bounds__(CLEAVE_BLOCK_THREADS_) \
    name##_gpu(const cleave_detail::frame<CLEAVE_COUNT_(__VA_ARGS__)> frame_, \
               [[maybe_unused]] const name##_values cleave_values_) { \
        const cleave_operand_ *operands_ = frame_.operands; \
        CLEAVE_FOR_(CLEAVE_GPU_OPEN_, __VA_ARGS__) \
        cleave_detail::for_each_point<dims>(frame_.sweep, [&]([[maybe_unused]] int64_t i_, \
                                                             [[maybe_unused]] int64_t j_, int64_t k_) { \
            CLEAVE_POINT_(name, dims, i_, j_, k_, __VA_ARGS__); \
        }); \
        CLEAVE_FOR_(CLEAVE_GPU_CLOSE_, __VA_ARGS__) \
    } \
    extern "C" cleave_status name##_cuda(const cleave_call *call_) { \
        return cleave_detail::sweep(call_, name##_signature, name##_gpu<true>, name##_gpu<false>); \
    }
// clang-format on

#endif
