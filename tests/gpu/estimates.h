/* Kernels whose costs can be worked out by hand. */
#ifndef CLEAVE_TESTS_GPU_ESTIMATES_H
#define CLEAVE_TESTS_GPU_ESTIMATES_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* to[i] = from[i * stride], with a thread for each of `count`, a multiple of 256. */
void launch_strided_copy(cudaStream_t stream, int64_t *to, const int64_t *from, int count,
                         int stride);
/* One thread follows `steps` links from links[0], and stores where it ends there. */
void launch_chase(cudaStream_t stream, int64_t *links, int steps);
/* One warp runs `rounds` times through ten additions. */
void launch_additions(cudaStream_t stream, int64_t *result, int rounds);

#ifdef __cplusplus
}
#endif

#endif
