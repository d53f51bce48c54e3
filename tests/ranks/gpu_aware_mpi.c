/* These take the place of MPI's own. */
#include "tests/ranks/gpu_aware_mpi.h"

#include "tests/double/double.h"

#include <mpi.h>

#define STANDS_IN __attribute__((visibility("default")))

atomic_bool mpi_claims_gpu_support;
_Atomic int64_t mpi_gpu_bytes;

STANDS_IN int MPIX_Query_cuda_support(void);

int MPIX_Query_cuda_support(void) {
    return mpi_claims_gpu_support;
}

static void *reach(const void *buffer, int count, MPI_Datatype type, bool written) {
    int size = 0;
    PMPI_Type_size(type, &size);
    void *backing = cuda_double_reach(buffer, (size_t)count * (size_t)size, written);
    mpi_gpu_bytes += backing ? (int64_t)count * size : 0;
    return backing ? backing : (void *)buffer;
}

STANDS_IN int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                         MPI_Comm comm, MPI_Request *request) {
    return PMPI_Issend(reach(buf, count, datatype, false), count, datatype, dest, tag, comm,
                       request);
}

STANDS_IN int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag,
                        MPI_Comm comm, MPI_Request *request) {
    return PMPI_Irecv(reach(buf, count, datatype, true), count, datatype, source, tag, comm,
                      request);
}
