/* See estimates.h. */
#include "tests/gpu/estimates.h"

namespace {

__global__ void strided_copy(int64_t *to, const int64_t *from, int stride) {
    const int i = int(blockIdx.x * blockDim.x + threadIdx.x);
    to[i] = from[i * stride];
}

__global__ void chase(int64_t *links, int steps) {
    int64_t at = 0;
    for (int step = 0; step < steps; step++)
        at = links[at];
    links[0] = at;
}

__global__ void add_up(int64_t *result, int rounds) {
    unsigned sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int n = 0; n < 10; n++)
            asm volatile("add.u32 %0, %0, 1;" : "+r"(sum));
    }
    *result = sum;
}

} // namespace

void launch_strided_copy(cudaStream_t stream, int64_t *to, const int64_t *from, int count,
                         int stride) {
    strided_copy<<<count / 256, 256, 0, stream>>>(to, from, stride);
}

void launch_chase(cudaStream_t stream, int64_t *links, int steps) {
    chase<<<1, 1, 0, stream>>>(links, steps);
}

void launch_additions(cudaStream_t stream, int64_t *result, int rounds) {
    add_up<<<1, 32, 0, stream>>>(result, rounds);
}
