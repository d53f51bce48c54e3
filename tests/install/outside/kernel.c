/* The same with a kernel that is written once. */
#include <cleave/kernel.h>

CLEAVE_DEFINE_KERNEL(square, (i), inout(double, x)) {
    CLEAVE_REF(x, i) = round(exp(2 * log(CLEAVE_REF(x, i)))); /* which needs libm */
}

#ifndef CLEAVE_GPU_PASS
#include <stdio.h>

static cleave_status print_squares(cleave_runtime *rt) {
    double v[] = {1, 2, 3, 4, 5, 6};
    cleave_view a = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(6));
    CLEAVE_TRY(cleave_write(a, v, sizeof v));
    CLEAVE_TRY(square(a, NULL));
    CLEAVE_TRY(cleave_read(a, v, sizeof v));
    printf("%g %g %g %g %g %g\n", v[0], v[1], v[2], v[3], v[4], v[5]);
    return CLEAVE_OK;
}

int main(void) {
    cleave_runtime *rt = NULL;
    cleave_status status = cleave_runtime_create(NULL, &rt);
    if (status == CLEAVE_OK)
        status = print_squares(rt);
    if (status != CLEAVE_OK)
        fprintf(stderr, "%s\n", cleave_error_message());
    return cleave_runtime_destroy(rt) != CLEAVE_OK || status != CLEAVE_OK;
}
#endif
