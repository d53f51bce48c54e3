/* Transforms on a GPU, by cuFFT. */
#ifdef FFT_WITH_CUDA
#include "job.h"
#include "library.cuh"

#include <cleave/stream.h>

#include <cufft.h>
#include <stdlib.h>
#include <string.h>

namespace {

/* The arguments of cufftPlanMany. Element i of transform b lies at b * distance + i * stride. */
struct layout {
    int rank, lengths[2];
    int from_stride, from_distance, to_stride, to_distance, batch;
};

layout layout_of(const fft_job &job) {
    int planes = int(job.planes), rows = int(job.rows), columns = int(job.columns);
    int from = int(job.from_pitch), to = int(job.to_pitch);
    if (job.is_across)
        return {1, {planes}, from, 1, to, 1, rows * columns};
    return {2, {rows, columns}, 1, from, 1, to, planes};
}

/* A plan has a work area, so each stream keeps a list of its own. */
struct plan {
    layout shape;
    cufftHandle handle;
    plan *next;
};

struct plan_list {
    plan *first;
};

cleave_status create_list(void *, void **list) {
    *list = calloc(1, sizeof(plan_list));
    return *list ? CLEAVE_OK : cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
}

void destroy_list(void *list) {
    for (plan *p = static_cast<plan_list *>(list)->first, *next; p; p = next) {
        next = p->next;
        (void)CALL(cufftDestroy, p->handle);
        free(p);
    }
    free(list);
}

cleave_status find_plan(plan_list *list, layout s, cufftHandle *handle) {
    plan *p = list->first;
    while (p && memcmp(&p->shape, &s, sizeof s) != 0)
        p = p->next;
    if (!p) {
        CLEAVE_TRY(CALL(cufftPlanMany, handle, s.rank, s.lengths, s.lengths, s.from_stride,
                        s.from_distance, s.lengths, s.to_stride, s.to_distance, CUFFT_Z2Z,
                        s.batch));
        p = static_cast<plan *>(malloc(sizeof *p));
        if (!p) {
            (void)CALL(cufftDestroy, *handle);
            return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
        }
        *p = {s, *handle, list->first};
        list->first = p;
    }
    *handle = p->handle;
    return CLEAVE_OK;
}

} // namespace

cleave_status fft_prepare_cuda(void) {
    return LOAD_FROM_TOOLKIT("libcufft", CUFFT_VER_MAJOR, cufftPlanMany);
}

cleave_status fft_run_cuda(const fft_job *job, const cleave_call *call) {
    static const cleave_handle_type plans = {create_list, destroy_list};
    void *list = nullptr;
    cufftHandle handle = 0;
    CLEAVE_TRY(cleave_handle(call, &plans, &list));
    CLEAVE_TRY(find_plan(static_cast<plan_list *>(list), layout_of(*job), &handle));
    CLEAVE_TRY(CALL(cufftSetStream, handle, static_cast<cudaStream_t>(call->stream)));
    /* A transform of complex numbers into another array leaves its input alone. */
    auto from = reinterpret_cast<cufftDoubleComplex *>(const_cast<double *>(job->from));
    return CALL(cufftExecZ2Z, handle, from, reinterpret_cast<cufftDoubleComplex *>(job->to),
                job->sign < 0 ? CUFFT_FORWARD : CUFFT_INVERSE);
}
#endif
