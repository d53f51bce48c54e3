#include <cleave/cuda.cuh>

/* A block for each row. */
static __global__ void mirror(cleave_buffer rows) {
    extern __shared__ double row[];
    const int64_t length = rows.shape[1];
    for (int64_t j = threadIdx.x; j < length; j += blockDim.x)
        row[j] = CLEAVE_AT2(double, rows, blockIdx.x, j);
    __syncthreads();
    for (int64_t j = threadIdx.x; j < length; j += blockDim.x)
        CLEAVE_AT2(double, rows, blockIdx.x, j) = row[length - 1 - j];
}

extern "C" cleave_status mirror_cuda(const cleave_call *call) {
    const cleave_buffer &rows = call->args[0];
    const size_t bytes = rows.shape[1] * sizeof(double);
    if (bytes > 48 << 10)
        CLEAVE_TRY(cleave_cuda_check(
            cudaFuncSetAttribute(mirror, cudaFuncAttributeMaxDynamicSharedMemorySize, int(bytes)),
            "asking for shared memory"));
    return cleave_cuda_launch_shared(call, mirror, unsigned(rows.shape[0]), 256, bytes, rows);
}
