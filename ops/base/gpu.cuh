/* What the operations' CUDA sources share. */
#ifndef CLEAVE_OPS_BASE_GPU_CUH
#define CLEAVE_OPS_BASE_GPU_CUH

#include "ops/base/gpu.h"

#include <cleave/cuda.cuh>

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xFFFFFFFFu;

template <typename T>
T *data_of(const cleave_call *call, int argument) {
    return static_cast<T *>(call->args[argument].data);
}

static inline cleave_status clear_bytes(const cleave_call *call, void *bytes, int64_t count) {
    return cleave_cuda_check(
        cudaMemsetAsync(bytes, 0, size_t(count), static_cast<cudaStream_t>(call->stream)),
        "clearing memory");
}

#endif
