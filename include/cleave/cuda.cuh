/* For .cu files: launches a __global__ function from a kernel's `cuda` variant. */
#ifndef CLEAVE_CUDA_CUH
#define CLEAVE_CUDA_CUH

#include <cleave/task.h>

/* The one way by which a kernel reaches a GPU. A CPU emulation of CUDA defines it beforehand. */
#ifndef CLEAVE_CUDA_ENQUEUE
#define CLEAVE_CUDA_ENQUEUE(call, config, ...) cudaLaunchKernelEx(config, __VA_ARGS__)
#endif

/* Turns the result of a CUDA call into a status, with `what` in the message. */
static inline cleave_status cleave_cuda_check(cudaError_t error, const char *what) {
    if (error == cudaSuccess)
        return CLEAVE_OK;
    (void)cudaGetLastError();
    return cleave_fail(error == cudaErrorMemoryAllocation ? CLEAVE_ERR_MEMORY : CLEAVE_ERR_DEVICE,
                       "%s: %s", what, cudaGetErrorString(error));
}

/* As cleave_cuda_launch, and gives each block `shared_bytes` for its `extern __shared__` array.
 * More than 48 KiB must first be allowed with cudaFuncSetAttribute. */
template <typename... Params, typename... Args>
cleave_status cleave_cuda_launch_shared(const cleave_call *call, void (*kernel)(Params...),
                                        dim3 grid, dim3 block, size_t shared_bytes, Args... args) {
    if (grid.x == 0 || grid.y == 0 || grid.z == 0)
        return CLEAVE_OK;
    cudaLaunchConfig_t config = {};
    config.gridDim = grid;
    config.blockDim = block;
    config.dynamicSmemBytes = shared_bytes;
    config.stream = static_cast<cudaStream_t>(call->stream);
    return cleave_cuda_check(CLEAVE_CUDA_ENQUEUE(call, &config, kernel, args...), "kernel launch");
}

/* Enqueues kernel(args...) on call->stream and returns at once. An empty grid does nothing. */
template <typename... Params, typename... Args>
cleave_status cleave_cuda_launch(const cleave_call *call, void (*kernel)(Params...), dim3 grid,
                                 dim3 block, Args... args) {
    return cleave_cuda_launch_shared(call, kernel, grid, block, 0, args...);
}

/* Launches enough threads for a kernel that loops over `count` items with CLEAVE_CUDA_EACH. */
template <typename... Params, typename... Args>
cleave_status cleave_cuda_each(const cleave_call *call, void (*kernel)(Params...), int64_t count,
                               Args... args) {
    const int64_t threads = 256, most_blocks = 1 << 16;
    int64_t blocks = (count + threads - 1) / threads;
    return cleave_cuda_launch(call, kernel,
                              dim3(unsigned(blocks < most_blocks ? blocks : most_blocks)),
                              dim3(unsigned(threads)), args...);
}

/* A grid-stride loop: the threads share the values of `i` from 0 to count - 1. */
#define CLEAVE_CUDA_EACH(i, count)                                                                 \
    for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; (i) < (count);                \
         (i) += int64_t(gridDim.x) * blockDim.x)

#endif
