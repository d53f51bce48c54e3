/* cleave jacobi: each step, every inner cell becomes the mean of its four neighbours. */
#include "jacobi/kernels.h"
#include "matrix.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct relaxation {
    cleave_view start, grids[2], result;
} relaxation;

static cleave_status iterate(app *a, void *context) {
    relaxation *r = context;
    r->result = r->start;
    for (int64_t step = 0, steps = app_integer(a, "--steps"); step < steps; step++) {
        CLEAVE_TRY(jacobi_step(r->grids[step % 2], r->result));
        r->result = r->grids[step % 2];
    }
    return CLEAVE_OK;
}

static cleave_status check(app *a, const cleave_buffer *buffers) {
    int64_t n = a->size, steps = app_integer(a, "--steps");
    size_t bytes = (size_t)(n * n) * sizeof(double);
    double *both = malloc(2 * bytes + 1);
    if (!both)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory for the check");
    for (int64_t i = 0; i < n * n; i++)
        both[i] = both[n * n + i] = ((const double *)buffers[0].data)[i];
    for (int64_t step = 0; step < steps; step++) {
        double *now = both + step % 2 * n * n, *next = both + (step + 1) % 2 * n * n;
        for (int64_t row = n; row < n * (n - 1); row += n)
            for (int64_t i = row + 1; i < row + n - 1; i++)
                next[i] = (now[i - n] + now[i + n] + now[i - 1] + now[i + 1]) / 4;
    }
    bool same = n == 0 || memcmp(both + steps % 2 * n * n, buffers[1].data, bytes) == 0;
    free(both);
    if (!same)
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed: a serial loop gives another grid");
    app_checked(a, "%" PRId64 " cells match a serial loop", n * n);
    return CLEAVE_OK;
}

static cleave_status run(app *a) {
    relaxation r = {0};
    cleave_view given;
    CLEAVE_TRY(app_matrix(a, "GRID", a->size, a->size, 2, &given));
    if (cleave_is_contiguous(given))
        r.start = given;
    else
        CLEAVE_TRY(cleave_copy(&r.start, given, &a->options));
    for (int i = 0; i < 2; i++)
        r.grids[i] = cleave_new_like(r.start, NULL);
    CLEAVE_TRY(app_place(a, r.start));
    CLEAVE_TRY(app_time(a, iterate, NULL, &r));
    if (a->checks)
        CLEAVE_TRY(app_check(a, check, (cleave_view[]){r.start, r.result}, 2));
    return app_save(a, r.result);
}

const app_command jacobi_command = {
    .name = "jacobi",
    .summary = "relax a grid: inner cells become the mean of their four neighbours",
    .details = "The border stays as it is. --size N makes a grid of N by N.",
    .parameters = {{"GRID", APP_INPUT, .help = "a 2-D .npy file of float32 or float64"},
                   {"--steps", APP_INTEGER, "N", "how many steps to take", .fallback = "100"},
                   APP_RESULT(true)},
    .run = run};
