/* The GPU kernels on tiles. */
#ifdef TILES_WITH_CUDA
#include "library.cuh"
#include "tiles.h"

#include <cleave/cuda.cuh>
#include <cleave/stream.h>

#include <cublas_v2.h>
#include <cusolverDn.h>

#define CALL_FOR(tile, library, routine, ...)                                                      \
    ((tile).item_size == 4 ? CALL(library##S##routine, __VA_ARGS__)                                \
                           : CALL(library##D##routine, __VA_ARGS__))

namespace {

/* These two become a pointer to whichever type the routine takes. */
struct elements {
    void *data;
    template <typename T>
    operator T *() const {
        return static_cast<T *>(data);
    }
};

template <int value>
struct constant {
    template <typename T>
    operator const T *() const {
        static const T typed = value;
        return &typed;
    }
};

/* What one stream needs. cuSOLVER tells the size of its workspace only through a handle, too late
 * to declare it as the task's scratch memory, so it is kept here. */
struct handles {
    cudaStream_t stream;
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    void *workspace;
    size_t workspace_bytes;
};

void destroy_handles(void *handle) {
    handles *h = static_cast<handles *>(handle);
    if (h->workspace)
        (void)cudaFreeAsync(h->workspace, h->stream);
    if (h->solver)
        (void)CALL(cusolverDnDestroy, h->solver);
    if (h->blas)
        (void)CALL(cublasDestroy_v2, h->blas);
    free(h);
}

cleave_status open_handles(handles *h) {
    CLEAVE_TRY(CALL(cublasCreate_v2, &h->blas));
    CLEAVE_TRY(CALL(cublasSetStream_v2, h->blas, h->stream));
    CLEAVE_TRY(CALL(cusolverDnCreate, &h->solver));
    return CALL(cusolverDnSetStream, h->solver, h->stream);
}

cleave_status create_handles(void *stream, void **handle) {
    handles *h = static_cast<handles *>(calloc(1, sizeof *h));
    if (!h)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    h->stream = static_cast<cudaStream_t>(stream);
    cleave_status status = open_handles(h);
    if (status == CLEAVE_OK)
        *handle = h;
    else
        destroy_handles(h);
    return status;
}

cleave_status handles_for(const cleave_call *call, handles **h) {
    static const cleave_handle_type type = {create_handles, destroy_handles};
    void *handle = nullptr;
    cleave_status status = cleave_handle(call, &type, &handle);
    *h = static_cast<handles *>(handle);
    return status;
}

cleave_status reserve_workspace(handles *h, size_t bytes) {
    if (bytes <= h->workspace_bytes)
        return CLEAVE_OK;
    void *larger;
    CLEAVE_TRY(cleave_cuda_check(cudaMallocAsync(&larger, bytes, h->stream), "cuSOLVER's memory"));
    if (h->workspace)
        (void)cudaFreeAsync(h->workspace, h->stream);
    h->workspace = larger;
    h->workspace_bytes = bytes;
    return CLEAVE_OK;
}

/* Keeps the lowest flaw, where 0 means none. */
__global__ void finish_rows(cleave_buffer tile, int *flaw) {
    CLEAVE_CUDA_EACH (i, tile.shape[0])
        if (!finish_row(&tile, i) && atomicCAS(flaw, 0, int(i + 1)) != 0)
            atomicMin(flaw, int(i + 1));
}

} // namespace

cleave_status tiles_load_cuda(void) {
    CLEAVE_TRY(LOAD_FROM_TOOLKIT("libcublas", CUBLAS_VER_MAJOR, cublasCreate_v2));
    return LOAD_FROM_TOOLKIT("libcusolver", CUSOLVER_VER_MAJOR, cusolverDnCreate);
}

cleave_status tile_potrf_cuda(const cleave_call *call) {
    const cleave_buffer &tile = call->args[0];
    const transposed a = transposed_tile(&tile);
    int *flaw = static_cast<int *>(call->args[1].data), work = 0;
    handles *h;
    CLEAVE_TRY(handles_for(call, &h));
    CLEAVE_TRY(CALL_FOR(tile, cusolverDn, potrf_bufferSize, h->solver, CUBLAS_FILL_MODE_UPPER,
                        a.rows, elements{tile.data}, a.pitch, &work));
    CLEAVE_TRY(reserve_workspace(h, size_t(work * tile.item_size)));
    CLEAVE_TRY(CALL_FOR(tile, cusolverDn, potrf, h->solver, CUBLAS_FILL_MODE_UPPER, a.rows,
                        elements{tile.data}, a.pitch, elements{h->workspace}, work, flaw));
    return cleave_cuda_each(call, finish_rows, a.rows, tile, flaw);
}

cleave_status tile_trsm_cuda(const cleave_call *call) {
    const cleave_buffer *args = call->args;
    const transposed x = transposed_tile(&args[0]), l = transposed_tile(&args[1]);
    handles *h;
    CLEAVE_TRY(handles_for(call, &h));
    return CALL_FOR(args[0], cublas, trsm_v2, h->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER,
                    CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, x.rows, x.columns, constant<1>(),
                    elements{args[1].data}, l.pitch, elements{args[0].data}, x.pitch);
}

cleave_status tile_syrk_cuda(const cleave_call *call) {
    const cleave_buffer *args = call->args;
    const transposed c = transposed_tile(&args[0]), a = transposed_tile(&args[1]);
    handles *h;
    CLEAVE_TRY(handles_for(call, &h));
    return CALL_FOR(args[0], cublas, syrk_v2, h->blas, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, c.rows,
                    a.rows, constant<-1>(), elements{args[1].data}, a.pitch, constant<1>(),
                    elements{args[0].data}, c.pitch);
}

cleave_status tile_gemm_cuda(const cleave_call *call) {
    const cleave_buffer *args = call->args;
    const transposed c = transposed_tile(&args[0]), b = transposed_tile(&args[1]);
    const transposed a = transposed_tile(&args[2]);
    handles *h;
    CLEAVE_TRY(handles_for(call, &h));
    return CALL_FOR(args[0], cublas, gemm_v2, h->blas, CUBLAS_OP_T, CUBLAS_OP_N, c.rows, c.columns,
                    a.rows, constant<-1>(), elements{args[1].data}, b.pitch, elements{args[2].data},
                    a.pitch, constant<1>(), elements{args[0].data}, c.pitch);
}
#endif
