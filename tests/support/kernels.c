/* The small kernels that tests submit. */
#include "tests/support/kernels.h"

static cleave_status mix_cpu(const cleave_call *call) {
    mix_buffers b = mix_buffers_of(call);
    for (int64_t i = 0; i < b.out.count; i++)
        mix_element(&b, *(const mix_params *)call->params, i);
    return CLEAVE_OK;
}

static cleave_status affine_cpu(const cleave_call *call) {
    mix_buffers b = mix_buffers_of(call);
    for (int64_t i = 0; i < b.out.count; i++)
        affine_element(&b, *(const affine_params *)call->params, i);
    return CLEAVE_OK;
}

static cleave_status do_nothing(const cleave_call *call) {
    (void)call;
    return CLEAVE_OK;
}

static cleave_status fail_with_params(const cleave_call *call) {
    return cleave_fail(CLEAVE_ERR_TASK, "%s", (const char *)call->params);
}

const cleave_kernel mix_kernel =
    CLEAVE_KERNEL(.name = "mix", .cpu = mix_cpu, .cuda = IF_CUDA(mix_cuda));
const cleave_kernel affine_kernel =
    CLEAVE_KERNEL(.name = "affine", .cpu = affine_cpu, .cuda = IF_CUDA(affine_cuda));
const cleave_kernel idle_kernel =
    CLEAVE_KERNEL(.name = "idle", .cpu = do_nothing, .cuda = do_nothing);
const cleave_kernel failing_kernel =
    CLEAVE_KERNEL(.name = "failing", .cpu = fail_with_params, .cuda = fail_with_params);

cleave_status submit_set(cleave_view view, int64_t value, cleave_devices devices) {
    affine_params params = {0, value};
    return cleave_submit(cleave_runtime_of(view),
                         &CLEAVE_TASK(.kernel = &affine_kernel, .devices = devices,
                                      CLEAVE_ARGS(cleave_out(view)), CLEAVE_PARAMS(params)),
                         NULL);
}

cleave_status submit_affine(cleave_view out, cleave_view in, int64_t scale, int64_t offset,
                            cleave_devices devices) {
    affine_params params = {scale, offset};
    return cleave_submit(cleave_runtime_of(out),
                         &CLEAVE_TASK(.kernel = &affine_kernel, .devices = devices,
                                      CLEAVE_ARGS(cleave_out(out), cleave_in(in)),
                                      CLEAVE_PARAMS(params)),
                         NULL);
}
