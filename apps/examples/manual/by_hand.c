/* The kernel of docs/kernels.md whose variants are written by hand. */
#include "manual.h"

static cleave_status mirror_cpu(const cleave_call *call) {
    const cleave_buffer rows = call->args[0];
    for (int64_t i = 0; i < rows.shape[0]; i++)
        for (int64_t j = 0, k = rows.shape[1] - 1; j < k; j++, k--) {
            double left = CLEAVE_AT2(double, rows, i, j);
            CLEAVE_AT2(double, rows, i, j) = CLEAVE_AT2(double, rows, i, k);
            CLEAVE_AT2(double, rows, i, k) = left;
        }
    return CLEAVE_OK;
}

#ifdef CLEAVE_GPU_VARIANTS
cleave_status mirror_cuda(const cleave_call *call);
#else
#define mirror_cuda NULL
#endif

static const cleave_kernel mirror =
    CLEAVE_KERNEL(.name = "mirror", .cpu = mirror_cpu, .cuda = mirror_cuda);

cleave_status by_hand_section(cleave_runtime *rt) {
    const int64_t length = 7000; /* a row needs more than 48 KiB */
    cleave_view rows = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(2, length));
    CLEAVE_TRY(CLEAVE_FILL(rows, 0, NULL));
    CLEAVE_TRY(CLEAVE_FILL(cleave_index(rows, "0, -1"), 1, NULL));
    CLEAVE_TRY(CLEAVE_FILL(cleave_index(rows, "1, -2"), 2, NULL));
    CLEAVE_TRY(
        cleave_launch(rt, &CLEAVE_TASK(.kernel = &mirror, CLEAVE_ARGS(cleave_inout(rows))), NULL));
    return show("mirrored", cleave_index(rows, ":, :2"));
}
