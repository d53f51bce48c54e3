/* Makes the MPI of a program on the double take the double's device memory, through MPI's profiling
 * interface. The double checks that no work on a GPU races with it. */
#ifndef CLEAVE_TESTS_RANKS_GPU_AWARE_MPI_H
#define CLEAVE_TESTS_RANKS_GPU_AWARE_MPI_H

#include <stdatomic.h>
#include <stdint.h>

/* What MPIX_Query_cuda_support answers. */
extern atomic_bool mpi_claims_gpu_support;

/* That this rank has sent from a GPU's memory, or received there. */
extern _Atomic int64_t mpi_gpu_bytes;

#endif
