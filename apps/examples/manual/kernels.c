/* The excerpts of docs/kernels.md. */
#include <cleave/kernel.h>

CLEAVE_DEFINE_KERNEL(axpy, (i), inout(double, y), value(double, a), in(double, x)) {
    CLEAVE_REF(y, i) += a * CLEAVE_REF(x, i);
}

CLEAVE_FUNCTION double neighbours(CLEAVE_PARAMETER(in(double, u)), int64_t i, int64_t j) {
    return CLEAVE_REF(u, i - 1, j) + CLEAVE_REF(u, i + 1, j) + CLEAVE_REF(u, i, j - 1) +
           CLEAVE_REF(u, i, j + 1);
}

CLEAVE_DEFINE_KERNEL(laplacian, (i, j), out(double, v),
                     in(double, u, .halo = 1, .boundary = CLEAVE_PERIODIC)) {
    CLEAVE_REF(v, i, j) = neighbours(u, i, j) - 4 * CLEAVE_REF(u, i, j);
}

CLEAVE_DEFINE_KERNEL(multiply, (i), out(double, y), in(int64_t, rows, .is_offsets = true),
                     in(int64_t, columns, .offsets = &rows), in(double, a, .offsets = &rows),
                     in(double, x, .whole = true)) {
    double row = 0;
    for (int64_t e = CLEAVE_REF(rows, i); e < CLEAVE_REF(rows, i + 1); e++)
        row += CLEAVE_REF(a, e) * CLEAVE_REF(x, CLEAVE_REF(columns, e));
    CLEAVE_REF(y, i) = row;
}

CLEAVE_DEFINE_KERNEL(sum_squares, (i), in(double, x), sum(double, total)) {
    CLEAVE_CONTRIBUTE(total, CLEAVE_REF(x, i) * CLEAVE_REF(x, i));
}

CLEAVE_DEFINE_KERNEL(divide_by_root, (i), inout(double, x), in(double, total, .whole = true)) {
    CLEAVE_REF(x, i) /= sqrt(CLEAVE_REF(total));
}

CLEAVE_DEFINE_KERNEL(count_keys, (i), in(int64_t, keys), sum(int32_t, bins)) {
    CLEAVE_CONTRIBUTE(bins, 1, CLEAVE_REF(keys, i) % CLEAVE_LENGTH(bins, 0));
}

#ifndef CLEAVE_GPU_PASS
#include "manual.h"

static cleave_view filled(cleave_view view, const void *values) {
    size_t size = (size_t)cleave_count(view) * 8;
    return cleave_write(view, values, size) == CLEAVE_OK ? view : (cleave_view){0};
}

#define REALS(...) filled(CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(4)), (double[]){__VA_ARGS__})
#define INTEGERS(...)                                                                              \
    filled(CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(sizeof((int64_t[]){__VA_ARGS__}) / 8)),       \
           (int64_t[]){__VA_ARGS__})

cleave_status kernels_page(cleave_runtime *rt) {
    cleave_view x = REALS(1, 2, 2, 4), y = REALS(1, 1, 1, 1);
    CLEAVE_TRY(axpy(y, 0.5, x, NULL));
    CLEAVE_TRY(show("axpy", y));

    CLEAVE_TRY(laplacian(cleave_new_axis(y, 1), cleave_new_axis(x, 1), NULL));
    CLEAVE_TRY(show("laplacian", y));

    cleave_view columns = INTEGERS(0, 3, 1, 3);
    CLEAVE_TRY(multiply(y, INTEGERS(0, 2, 2, 3, 4), columns, REALS(1, 2, 3, 4), x, NULL));
    CLEAVE_TRY(show("product", y));

    cleave_view total = CLEAVE_NEW(rt, CLEAVE_FLOAT64); /* no dimensions */
    CLEAVE_TRY(sum_squares(x, total, NULL));
    CLEAVE_TRY(divide_by_root(x, total, NULL));
    CLEAVE_TRY(show("unit vector", x));

    cleave_view bins = CLEAVE_NEW(rt, CLEAVE_INT32, CLEAVE_SHAPE(3));
    CLEAVE_TRY(count_keys(columns, bins, NULL));
    CLEAVE_TRY(show("keys by bin", bins));
    return by_hand_section(rt);
}
#endif
