/* Kernels that break rules on purpose. */
#include "tests/gpu/rules.h"

#include <cleave/cuda.cuh>

namespace {

template <typename T>
__global__ void store(char *address) {
    *reinterpret_cast<T *>(address) = 1;
}

__global__ void store_shared(int64_t offset) {
    extern __shared__ volatile char bytes[];
    bytes[offset] = 1;
}

__global__ void poll(volatile char *byte) {
    while (*byte == 0) {
    }
}

__global__ void diverge() {
    if (threadIdx.x == 0)
        __syncthreads();
    else
        __syncwarp();
}

int64_t offset_of(const cleave_call *call) {
    return *static_cast<const int64_t *>(call->params);
}

template <typename T>
cleave_status store_on(const cleave_call *call, void *stream, int64_t offset) {
    cleave_call there = *call;
    there.stream = stream;
    return cleave_cuda_launch(&there, store<T>, dim3(1), dim3(1),
                              static_cast<char *>(call->args[0].data) + offset);
}

cleave_status store_from_second_gpu(const cleave_call *call) {
    cudaSetDevice(1);
    cleave_status status = store_on<char>(call, call->streams[1], offset_of(call));
    cudaSetDevice(0);
    return status;
}

} // namespace

CUDA_VARIANT(store_past_argument) {
    return store_on<char>(call, call->stream, offset_of(call));
}

CUDA_VARIANT(store_word) {
    return store_on<int32_t>(call, call->stream, offset_of(call));
}

CUDA_VARIANT(store_in_shared_memory) {
    return cleave_cuda_launch_shared(call, store_shared, dim3(1), dim3(1), 64, offset_of(call));
}

CUDA_VARIANT(store_from_both_gpus) {
    CLEAVE_TRY(store_on<char>(call, call->streams[0], 0));
    return store_from_second_gpu(call);
}

CUDA_VARIANT(store_beside_a_fill) {
    cudaMemsetAsync(call->args[0].data, 0, 1, static_cast<cudaStream_t>(call->streams[0]));
    return store_from_second_gpu(call);
}

CUDA_VARIANT(wait_for_a_change) {
    return cleave_cuda_launch(call, poll, dim3(1), dim3(1),
                              static_cast<char *>(call->args[0].data));
}

CUDA_VARIANT(wait_at_different_barriers) {
    return cleave_cuda_launch(call, diverge, dim3(1), dim3(32));
}
