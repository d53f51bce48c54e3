/* Every inner cell becomes the mean of its four neighbours, and the border stays. */
#include <cleave/kernel.h>

#define DEFINE_JACOBI(name, real)                                                                  \
    CLEAVE_DEFINE_KERNEL(name, (i, j), streamed(real, next), in(real, now, .halo = 1)) {           \
        const int64_t rows = CLEAVE_LENGTH(now, 0), columns = CLEAVE_LENGTH(now, 1);               \
        if (i > 0 && i < rows - 1 && j > 0 && j < columns - 1) {                                   \
            real sum = CLEAVE_REF(now, i - 1, j) + CLEAVE_REF(now, i + 1, j) +                     \
                       CLEAVE_REF(now, i, j - 1) + CLEAVE_REF(now, i, j + 1);                      \
            CLEAVE_REF(next, i, j) = sum / 4;                                                      \
        } else {                                                                                   \
            CLEAVE_REF(next, i, j) = CLEAVE_REF(now, i, j);                                        \
        }                                                                                          \
    }

DEFINE_JACOBI(jacobi, double)
DEFINE_JACOBI(jacobi_float32, float)

#ifndef CLEAVE_GPU_PASS
#include "kernels.h"

cleave_status jacobi_step(cleave_view next, cleave_view now) {
    if (now.dtype != CLEAVE_FLOAT32)
        return jacobi(next, now, NULL);
    cleave_kernel kernel = jacobi_float32_kernel;
    kernel.name = "jacobi"; /* in traces, for either type */
    cleave_task task = CLEAVE_TASK(.kernel = &kernel,
                                   CLEAVE_ARGS(cleave_out(next), cleave_halo(cleave_in(now), 1)));
    return cleave_launch(cleave_runtime_of(now), &task, NULL);
}
#endif
