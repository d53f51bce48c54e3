/* The launches of the transforms. */
#include "fft.h"
#include "job.h"

#include <cleave/cleave.h>

static cleave_status describe(const cleave_call *call, fft_job *job) {
    const cleave_buffer *to = &call->args[0], *from = &call->args[1];
    for (const cleave_buffer *b = to; b <= from; b++)
        if (b->strides[2] != b->item_size ||
            (b->shape[1] > 1 && b->strides[1] != b->shape[2] * b->item_size))
            return cleave_fail(CLEAVE_ERR_UNSUPPORTED, "a transform needs dense planes");
    const fft_job *asked = call->params;
    *job = (fft_job){to->data,
                     from->data,
                     to->shape[0],
                     to->shape[1],
                     to->shape[2],
                     to->strides[0] / to->item_size,
                     from->strides[0] / from->item_size,
                     asked->is_across,
                     asked->sign};
    return CLEAVE_OK;
}

static cleave_status transform_cpu(const cleave_call *call) {
    fft_job job = {0};
    CLEAVE_TRY(describe(call, &job));
    fft_run_cpu(&job, call->args[2].data);
    return CLEAVE_OK;
}

#ifdef FFT_WITH_CUDA
static cleave_status transform_cuda(const cleave_call *call) {
    fft_job job = {0};
    CLEAVE_TRY(describe(call, &job));
    return fft_run_cuda(&job, call);
}
#else
#define transform_cuda NULL
#define fft_prepare_cuda() cleave_fail(CLEAVE_ERR_UNSUPPORTED, "ft was built without cuFFT")
#endif

cleave_status fft_prepare(const cleave_runtime *runtime, const int64_t shape[3]) {
    if (cleave_is_dry_run(runtime))
        return CLEAVE_OK;
    int gpus = cleave_device_count_of_kind(runtime, CLEAVE_DEVICE_CUDA);
    if (gpus > 0)
        CLEAVE_TRY(fft_prepare_cuda());
    return gpus < cleave_device_count(runtime) ? fft_prepare_cpu(shape) : CLEAVE_OK;
}

static cleave_status launch(const cleave_kernel *kernel, cleave_view to, cleave_view from,
                            fft_job job) {
    CLEAVE_TRY(cleave_view_check(to));
    cleave_arg written = to.array == from.array ? cleave_inout(to) : cleave_out(to);
    cleave_task task = CLEAVE_TASK(.kernel = kernel, CLEAVE_PARAMS(job),
                                   CLEAVE_ARGS(written, cleave_in(from),
                                               cleave_scratch(fft_scratch_bytes(to.shape))));
    return cleave_launch(cleave_runtime_of(to), &task, NULL);
}

cleave_status fft_within_planes(cleave_view to, cleave_view from, int sign) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "fft within planes", .cpu = transform_cpu, .cuda = transform_cuda);
    return launch(&kernel, to, from, (fft_job){.sign = sign});
}

cleave_status fft_across_planes(cleave_view to, cleave_view from, int sign) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "fft across planes", .cpu = transform_cpu, .cuda = transform_cuda);
    return launch(&kernel, to, from, (fft_job){.is_across = true, .sign = sign});
}
