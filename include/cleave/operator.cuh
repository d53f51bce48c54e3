/* For .cu files: the `cuda` variant of an operator's kernel, from a function of two elements. */
#ifndef CLEAVE_OPERATOR_CUH
#define CLEAVE_OPERATOR_CUH

#include <cleave/cuda.cuh>
#include <cleave/operator.h>

/* These are no part of the interface. */
namespace cleave_detail {

constexpr int combining_threads = 128;

/* A thread for each run, which suits runs that are short or lie side by side. */
template <typename T, T (*function)(T, T)>
static __global__ void combine_runs(cleave_buffer out, cleave_buffer starts, int length,
                                    int64_t stride) {
    CLEAVE_CUDA_EACH (i, out.count) {
        const char *run = static_cast<const char *>(cleave_element(&starts, i));
        T total = *reinterpret_cast<const T *>(run);
#pragma unroll 5
        for (int k = 1; k < length; k++)
            total = function(total, *reinterpret_cast<const T *>(run + k * stride));
        *static_cast<T *>(cleave_element(&out, i)) = total;
    }
}

/* Whole runs that follow one another pass through shared memory, so that a warp reads whole lines.
 * A gap after each keeps the threads in different banks. */
template <typename T, T (*function)(T, T)>
static __global__ void combine_dense_runs(cleave_buffer out, const T *in) {
    constexpr int length = CLEAVE_LONGEST_RUN, threads = combining_threads;
    alignas(16) __shared__ char storage[threads * (length + 1) * sizeof(T)];
    T *tile = reinterpret_cast<T *>(storage);
    const int thread = int(threadIdx.x);
    const int64_t first = int64_t(blockIdx.x) * threads, left = out.count - first;
    const int runs = left < threads ? int(left) : threads;
#pragma unroll
    for (int k = 0; k < length; k++) {
        const int run = k * (threads / length) + thread / length;
        if (run < runs)
            tile[k * threads + thread + run] = in[first * length + thread + k * threads];
    }
    __syncthreads();
    if (thread >= runs)
        return;
    T total = tile[thread * (length + 1)];
#pragma unroll
    for (int k = 1; k < length; k++)
        total = function(total, tile[thread * (length + 1) + k]);
    *static_cast<T *>(cleave_element(&out, first + thread)) = total;
}

} // namespace cleave_detail

/* The whole body of a `cuda` variant, for a __device__ function. It launches one kernel. */
template <typename T, T (*function)(T, T)>
static cleave_status cleave_cuda_combine(const cleave_call *call) {
    using namespace cleave_detail;
    const cleave_buffer &out = call->args[0], &in = call->args[1];
    const int length = int(in.shape[out.ndim]);
    if constexpr (sizeof(T) <= 16)
        if (in.contiguous && length == CLEAVE_LONGEST_RUN)
            return cleave_cuda_launch(call, combine_dense_runs<T, function>,
                                      dim3(unsigned((out.count - 1) / combining_threads + 1)),
                                      dim3(combining_threads), out,
                                      static_cast<const T *>(in.data));
    cleave_buffer starts = in;
    starts.ndim = out.ndim;
    starts.contiguous = false;
    return cleave_cuda_each(call, combine_runs<T, function>, out.count, out, starts, length,
                            in.strides[out.ndim]);
}

#endif
