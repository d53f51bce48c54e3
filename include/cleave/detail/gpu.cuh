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

constexpr int block_threads = CLEAVE_BLOCK_THREADS_, block_shift = 8, warp_threads = 32;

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
        const bool has_table = o.shared_at >= 0 && partial_count == 0;
        table = has_table ? reinterpret_cast<T *>(shared_tables() + o.shared_at) : nullptr;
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

/* Calls point(at) for this thread's points. Threads lie side by side along the last axis. */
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
        const int shift = dims == 1 ? block_shift : s.shifts[first];
        const int steps = (depth - int(thread) + (1 << shift) - 1) >> shift;
        at[first] = top + thread;
        for (int step = 0; step < steps; step++, at[first] += 1 << shift)
            point(at);
    }
}

template <int most_views, typename Values>
using sweep_kernel = void (*)(frame<most_views>, Values, CLEAVE_ORIGINS_(char *));

template <int most_views, typename Values>
cleave_status sweep(const cleave_call *call, const cleave_signature_ &signature,
                    sweep_kernel<most_views, Values> plain,
                    sweep_kernel<most_views, Values> general) {
    frame<most_views> f = {};
    cleave_operand_ operands[CLEAVE_MOST_ARGUMENTS_] = {};
    CLEAVE_TRY(cleave_kernel_plan_(call, &signature, operands, &f.sweep));
    memcpy(f.operands, operands, sizeof f.operands);
    Values values = {};
    if (signature.values_size > 0)
        memcpy(static_cast<void *>(&values), call->params, sizeof values);
    const auto launch = [&] {
        return cleave_cuda_launch_shared(call, f.sweep.is_plain ? plain : general, f.sweep.blocks,
                                         block_threads, f.sweep.shared_bytes, f, values,
                                         CLEAVE_ORIGINS_OF_(operands));
    };
    CLEAVE_TRY(launch());
    if (!f.sweep.has_partials)
        return CLEAVE_OK;
    f.partial_count = f.sweep.blocks;
    f.sweep.blocks = 1;
    f.sweep.tile_count = 0;
    return launch();
}

} // namespace
} // namespace cleave_detail

// clang-format off
#define CLEAVE_GPU_OPEN_VALUE CLEAVE_NOTHING_
#define CLEAVE_GPU_OPEN_VIEW CLEAVE_MAKE_ACCESSOR_
#define CLEAVE_GPU_OPEN_TOTAL(role, qualifier, type, name, ...) \
    CLEAVE_MAKE_ACCESSOR_(role, qualifier, type, name, ) \
    cleave_detail::reduction<role, type> cleave_total_##name(cleave_accessor_##name, frame_.partial_count);

#define CLEAVE_GPU_CLOSE_VIEW CLEAVE_NOTHING_
#define CLEAVE_GPU_CLOSE_VALUE CLEAVE_NOTHING_
#define CLEAVE_GPU_CLOSE_TOTAL(role, qualifier, type, name, ...) \
    cleave_total_##name.end(frame_.partial_count);

/* Without a least number of blocks, ptxas spills registers to fit more of them. */
#define CLEAVE_GPU_KERNEL_(name, variant, has_unit_strides, pointer, dims, ...) \
    static __global__ void __launch_bounds__(CLEAVE_BLOCK_THREADS_, 2) \
    cleave_##variant##_of_##name( \
        const cleave_detail::frame<CLEAVE_COUNT_(__VA_ARGS__)> frame_, \
        [[maybe_unused]] const name##_values cleave_values_, CLEAVE_ORIGINS_(pointer)) { \
        constexpr bool has_unit_strides_ = has_unit_strides; \
        const cleave_operand_ *operands_ = frame_.operands; \
        char *const all_origins_[] = {CLEAVE_ORIGINS_()}, *const *origins_ = all_origins_; \
        CLEAVE_FOR_(CLEAVE_GPU_OPEN_, __VA_ARGS__) \
        cleave_detail::for_each_point<dims>(frame_.sweep, [&](const int64_t *at_) { \
            CLEAVE_POINT_(name, dims, at_[0], at_[1], at_[2], __VA_ARGS__); \
        }); \
        CLEAVE_FOR_(CLEAVE_GPU_CLOSE_, __VA_ARGS__) \
    }

#define CLEAVE_GPU_VARIANT_(name, dims, ...) \
    CLEAVE_GPU_KERNEL_(name, gpu, true, char *__restrict, dims, __VA_ARGS__) \
    CLEAVE_GPU_KERNEL_(name, gpu_general, false, char *, dims, __VA_ARGS__) \
    extern "C" cleave_status name##_cuda(const cleave_call *call_) { \
        return cleave_detail::sweep(call_, cleave_signature_of_##name, cleave_gpu_of_##name, \
                                    cleave_gpu_general_of_##name); \
    }
// clang-format on

#endif
