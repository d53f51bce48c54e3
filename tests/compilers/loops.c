/* Kernels that test_kernels.py compiles, in C and in C++. Each must be vectorised. */
#include <cleave/kernel.h>

CLEAVE_FUNCTION double ring(CLEAVE_PARAMETER(in(double, u)), int64_t i, int64_t j, int64_t k) {
    return CLEAVE_REF(u, i - 1, j, k) + CLEAVE_REF(u, i + 1, j, k) + CLEAVE_REF(u, i, j - 1, k) +
           CLEAVE_REF(u, i, j + 1, k) + CLEAVE_REF(u, i - 1, j - 1, k) +
           CLEAVE_REF(u, i - 1, j + 1, k) + CLEAVE_REF(u, i + 1, j - 1, k) +
           CLEAVE_REF(u, i + 1, j + 1, k) + CLEAVE_REF(u, i, j, k);
}

CLEAVE_DEFINE_KERNEL(stencil, (i, j, k), out(double, v), value(double, weight),
                     in(double, u, .halo = 1, .boundary = CLEAVE_PERIODIC)) {
    CLEAVE_REF(v, i, j, k) =
        weight * (ring(u, i, j, k - 1) + ring(u, i, j, k) + ring(u, i, j, k + 1));
}

/* A kernel leaves such names to the program. */
extern int stencil_body, stencil_loop, stencil_cpu, stencil_parameters;

CLEAVE_DEFINE_KERNEL(bordered, (i, j), out(float, v), in(float, u, .halo = 1)) {
    if (j == 0 || j == CLEAVE_LENGTH(u, 1) - 1)
        CLEAVE_REF(v, i, j) = 0;
    else
        CLEAVE_REF(v, i, j) = CLEAVE_REF(u, i, j - 1) + CLEAVE_REF(u, i, j + 1);
}

CLEAVE_DEFINE_KERNEL(summed, (i), in(double, x), sum(double, total, .accumulate = true)) {
    CLEAVE_CONTRIBUTE(total, CLEAVE_REF(x, i));
}

CLEAVE_DEFINE_KERNEL(peaked, (i), over(space), inout(double, x), in(double, shift, .whole = true),
                     max(double, most)) {
    CLEAVE_REF(x, i) += CLEAVE_REF(shift);
    CLEAVE_CONTRIBUTE(most, CLEAVE_REF(x, i));
}
