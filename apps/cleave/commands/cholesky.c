/* cleave cholesky: the lower triangular L with L L' = matrix, as a graph of tasks on tiles. */
#include "cholesky/tiles.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The libraries are at their best from about these sides, and too slow below the last. */
enum {
    CPU_TILE = 512,
    GPU_TILE = 2048,
    SMALLEST_GOOD_TILE = 64
};

typedef struct factoring {
    cleave_view matrix, factor;
    cleave_view flaws; /* int32 for each diagonal tile: see tiles.h */
    int64_t n, side, tiles;
} factoring;

static cleave_view tile(const factoring *f, cleave_view of, int64_t i, int64_t j) {
    return cleave_slice(cleave_slice(of, 0, i * f->side, (i + 1) * f->side, 1), 1, j * f->side,
                        (j + 1) * f->side, 1);
}

/* Updates the tile (i, j) from column k. Tiles further left are on the critical path. */
static cleave_status update(app *a, const factoring *f, int64_t i, int64_t j, int64_t k) {
    cleave_arg args[] = {cleave_inout(tile(f, f->factor, i, j)),
                         cleave_in(tile(f, f->factor, j, k)), cleave_in(tile(f, f->factor, i, k))};
    const cleave_kernel *kernel = j == k ? &tile_trsm : i == j ? &tile_syrk : &tile_gemm;
    return cleave_submit(a->runtime,
                         &CLEAVE_TASK(.kernel = kernel, .args = args, .priority = (int)-j,
                                      .arg_count = kernel == &tile_gemm ? 3 : 2),
                         NULL);
}

/* A GPU's verdict comes later than its kernel function, so a task on the host reads it. */
static cleave_status factor_diagonal(app *a, const factoring *f, int64_t k) {
    cleave_view flaw = cleave_at(f->flaws, 0, k);
    int64_t first_row = k * f->side;
    cleave_task potrf =
        CLEAVE_TASK(.kernel = &tile_potrf, .priority = 1,
                    CLEAVE_ARGS(cleave_inout(tile(f, f->factor, k, k)), cleave_out(flaw)));
    cleave_task verdict = CLEAVE_TASK(.kernel = &tile_verdict, .on_host = true,
                                      CLEAVE_ARGS(cleave_in(flaw)), CLEAVE_PARAMS(first_row));
    CLEAVE_TRY(cleave_submit(a->runtime, &potrf, NULL));
    return cleave_submit(a->runtime, &verdict, NULL);
}

static cleave_status factor(app *a, void *context) {
    const factoring *f = context;
    for (int64_t k = 0; k < f->tiles; k++) {
        CLEAVE_TRY(factor_diagonal(a, f, k));
        for (int64_t j = k; j < f->tiles; j++)
            for (int64_t i = j + (j == k); i < f->tiles; i++)
                CLEAVE_TRY(update(a, f, i, j, k));
    }
    return CLEAVE_OK;
}

/* The factor starts as the matrix's lower tiles, each at its home. */
static cleave_status lay_out(app *a, void *context) {
    const factoring *f = context;
    for (int64_t i = 0; i < f->tiles; i++) {
        for (int64_t j = 0; j < f->tiles; j++) {
            cleave_view to = tile(f, f->factor, i, j);
            CLEAVE_TRY(j <= i ? cleave_assign(to, tile(f, f->matrix, i, j), &a->options)
                              : cleave_fill(to, NULL, 0, &a->options));
        }
    }
    return CLEAVE_OK;
}

/* Small enough for every device and core to find work, and for three tiles to fit a task. */
static int64_t choose_side(const app *a, int64_t n, int64_t item_size) {
    if (app_given(a, "--tile"))
        return app_integer(a, "--tile") < n ? app_integer(a, "--tile") : n + (n == 0);
    if (a->layout.parts > 0)
        return (n + (n == 0) - 1) / a->layout.parts + 1;
    app_capacity capacity = app_measure(a);
    int64_t side =
        cleave_device_count_of_kind(a->runtime, CLEAVE_DEVICE_CUDA) ? GPU_TILE : CPU_TILE;
    while (side > SMALLEST_GOOD_TILE && n / side * (n / side) < 16 * (capacity.tasks - 1))
        side /= 2;
    while (side > 1 && 3 * side * side * item_size > capacity.task_bytes)
        side /= 2;
    return side;
}

/* Only the lower triangle counts, so a heavy diagonal makes it positive definite. */
static cleave_status make_definite(app *a, cleave_view matrix) {
    double heavy = (double)a->size;
    cleave_view flat = cleave_reshape(matrix, 1, (int64_t[]){a->size * a->size});
    return cleave_fill(cleave_slice(flat, 0, 0, CLEAVE_NONE, a->size + 1), &heavy, sizeof heavy,
                       &a->options);
}

/* Compares L (L' x) with matrix x for a random x, which takes n^2 steps and not n^3. */
static cleave_status check(app *a, const cleave_buffer *buffers) {
    int64_t n = a->size, wrong = 0;
    double *x = calloc((size_t)(3 * n + 1), sizeof *x);
    if (!x)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory for the check");
    double *half = x + n, *expected = half + n;
    for (int64_t i = 0; i < n; i++)
        x[i] = 1 + app_uniform(a, (uint64_t)i);
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
            double entry = j <= i ? matrix_get(&buffers[0], i, j) : 0;
            expected[i] += entry * x[j];
            expected[j] += j < i ? entry * x[i] : 0;
            half[j] += matrix_get(&buffers[1], i, j) * x[i];
        }
    }
    for (int64_t i = 0; i < n; i++) {
        double found = 0;
        for (int64_t j = 0; j < n; j++)
            found += matrix_get(&buffers[1], i, j) * half[j];
        wrong += !(fabs(found - expected[i]) <= 1e-11 * expected[i]);
    }
    free(x);
    if (wrong > 0)
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed for %" PRId64 " rows", wrong);
    app_checked(a, "the factor times its transpose matches the %" PRId64 " rows", n);
    return CLEAVE_OK;
}

static cleave_status run(app *a) {
    factoring f;
    CLEAVE_TRY(tiles_load_libraries(a->runtime));
    CLEAVE_TRY(app_matrix(a, "MATRIX", a->size, a->size, 0, &f.matrix));
    f.n = f.matrix.shape[0];
    if (f.matrix.shape[1] != f.n)
        return cleave_fail(CLEAVE_ERR_INVALID,
                           "%s: expected a square matrix, not %" PRId64 " by %" PRId64,
                           app_text(a, "MATRIX"), f.n, f.matrix.shape[1]);
    if (a->generates)
        CLEAVE_TRY(make_definite(a, f.matrix));
    f.side = choose_side(a, f.n, cleave_dtype_size(f.matrix.dtype));
    f.tiles = (f.n + f.side - 1) / f.side;
    cleave_array_spec tiled = CLEAVE_ARRAY(.name = "factor", .dtype = f.matrix.dtype,
                                           CLEAVE_SHAPE(f.n, f.n), .layout.tile = {f.side, f.side});
    cleave_array_spec flaws = CLEAVE_ARRAY(.name = "flaws", .dtype = CLEAVE_INT32,
                                           CLEAVE_SHAPE(f.tiles), .layout.replicated = true);
    CLEAVE_TRY(cleave_array_create(a->runtime, &tiled, &f.factor));
    CLEAVE_TRY(cleave_array_create(a->runtime, &flaws, &f.flaws));
    CLEAVE_TRY(lay_out(a, &f));
    CLEAVE_TRY(app_time(a, factor, lay_out, &f));
    app_statistic(a, "tile", (double)f.side);
    if (a->checks)
        CLEAVE_TRY(app_check(a, check, (cleave_view[]){f.matrix, f.factor}, 2));
    return app_save(a, f.factor);
}

const app_command cholesky_command = {
    .name = "cholesky",
    .summary = "factor a positive definite matrix into L times its transpose",
    .details = "Only the lower triangle is read. --size N makes a matrix of N by N.\n"
               "It loads OpenBLAS, or what $CLEAVE_LAPACK names; on GPUs, cuBLAS and cuSOLVER.",
    .parameters = {{"MATRIX", APP_INPUT, .help = "a square .npy file of float32 or float64"},
                   {"--tile", APP_INTEGER, "N", "the side of a tile; default: --parts to a side",
                    .minimum = 1},
                   APP_RESULT(true)},
    .run = run};
