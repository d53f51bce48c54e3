#include <cleave/kernel.h>
#include <stdio.h>

CLEAVE_DEFINE_KERNEL(squares, (i), out(double, u)) {
    CLEAVE_REF(u, i) = (double)(i * i);
}

CLEAVE_DEFINE_KERNEL(smooth, (i), out(double, v),
                     in(double, u, .halo = 1, .boundary = CLEAVE_PERIODIC)) {
    CLEAVE_REF(v, i) = (CLEAVE_REF(u, i - 1) + CLEAVE_REF(u, i + 1)) / 2;
}

#ifndef CLEAVE_GPU_PASS /* nvcc needs only the kernels */
static cleave_status run(cleave_runtime *rt) {
    CLEAVE_SCOPE(); /* destroys the arrays on every return */
    cleave_view u = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(1000)); /* split over the devices */
    cleave_view v = cleave_new_like(u, NULL);
    CLEAVE_TRY(squares(u, NULL)); /* submits a task for each part, and returns */
    CLEAVE_TRY(smooth(v, u, NULL));

    double middle[2];
    CLEAVE_TRY(cleave_read(cleave_rows(v, 499, 501), middle, sizeof middle)); /* waits for them */
    printf("%g %g\n", middle[0], middle[1]);
    return CLEAVE_OK;
}

int main(void) {
    cleave_runtime *rt = NULL; /* on every GPU, else the host, or as $CLEAVE_DEVICES says */
    bool failed = cleave_runtime_create(NULL, &rt) != CLEAVE_OK || run(rt) != CLEAVE_OK;
    if (failed)
        fprintf(stderr, "%s\n", cleave_error_message());
    return cleave_runtime_destroy(rt) != CLEAVE_OK || failed;
}
#endif
