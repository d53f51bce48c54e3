/* cleave kmeans: Lloyd's algorithm. The points stay where they are; the centres go to them, and
 * each partition's sums come back. */
#include "kmeans/kernels.h"
#include "kmeans/nearest.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct clustering {
    cleave_view points, start, centres, sums;
} clustering;

static cleave_status iterate(app *a, void *context) {
    const clustering *k = context;
    CLEAVE_TRY(cleave_assign(k->centres, k->start, NULL));
    for (int64_t step = app_integer(a, "--steps"); step > 0; step--) {
        CLEAVE_TRY(CLEAVE_FILL(k->sums, 0, NULL));
        CLEAVE_TRY(kmeans_tally(k->sums, k->points, k->centres));
        CLEAVE_TRY(kmeans_move(k->centres, k->sums));
    }
    return CLEAVE_OK;
}

static void step_serially(const cleave_buffer *centres, const cleave_buffer *points, double *sums) {
    const int64_t clusters = centres->shape[0], dimensions = centres->shape[1];
    double *members = sums + centres->count;
    memset(sums, 0, (size_t)(centres->count + clusters) * sizeof *sums);
    for (int64_t i = 0; i < points->shape[0]; i++) {
        int64_t c = nearest_centre(points, i, centres);
        members[c]++;
        for (int64_t j = 0; j < dimensions; j++)
            sums[c * dimensions + j] += matrix_get(points, i, j);
    }
    for (int64_t c = 0; c < clusters; c++)
        for (int64_t j = 0; j < dimensions && members[c] > 0; j++)
            matrix_set(centres, c, j, sums[c * dimensions + j] / members[c]);
}

/* The same steps on one thread, without the runtime. Only the order of the additions differs. */
static cleave_status check(app *a, const cleave_buffer *buffers) {
    cleave_buffer centres = buffers[1];
    int64_t clusters = centres.shape[0], wrong = 0;
    double *memory = malloc((size_t)(2 * centres.count + clusters) * sizeof *memory);
    if (!memory)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory for the check");
    centres.data = memcpy(memory, centres.data, (size_t)centres.count * sizeof *memory);
    for (int64_t step = app_integer(a, "--steps"); step > 0; step--)
        step_serially(&centres, &buffers[0], memory + centres.count);
    for (int64_t i = 0; i < centres.count; i++)
        wrong += !(fabs(memory[i] - ((double *)buffers[2].data)[i]) <= 1e-9);
    free(memory);
    if (wrong > 0)
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed for %" PRId64 " coordinates", wrong);
    app_checked(a, "%" PRId64 " centres of %" PRId64 " points match a serial loop", clusters,
                a->size);
    return CLEAVE_OK;
}

static cleave_status run(app *a) {
    clustering k;
    int64_t clusters = app_integer(a, "--clusters"), dimensions = app_integer(a, "--dimensions");
    if (!a->generates && (app_given(a, "--clusters") || app_given(a, "--dimensions")))
        return app_usage(a, "--clusters and --dimensions go with --size");
    CLEAVE_TRY(app_matrix(a, "--init", clusters, dimensions, 0, &k.start));
    CLEAVE_TRY(app_matrix(a, "POINTS", a->size, dimensions, 1, &k.points));
    clusters = k.start.shape[0];
    dimensions = k.start.shape[1];
    if (clusters == 0)
        return cleave_fail(CLEAVE_ERR_INVALID, "%s holds no centres", app_text(a, "--init"));
    if (k.points.shape[1] != dimensions)
        return cleave_fail(CLEAVE_ERR_INVALID,
                           "the points have %" PRId64 " coordinates, but the centres have %" PRId64,
                           k.points.shape[1], dimensions);
    k.centres = cleave_new_like(k.start, NULL);
    k.sums = CLEAVE_NEW(a->runtime, CLEAVE_FLOAT64, CLEAVE_SHAPE(clusters, dimensions + 1),
                        .name = "sums", .layout.replicated = true);
    CLEAVE_TRY(app_place(a, k.points));
    CLEAVE_TRY(app_time(a, iterate, NULL, &k));
    if (a->checks)
        CLEAVE_TRY(app_check(a, check, (cleave_view[]){k.points, k.start, k.centres}, 3));
    return app_save(a, k.centres);
}

const app_command kmeans_command = {
    .name = "kmeans",
    .summary = "move centres to the means of their nearest points",
    .details = "An empty cluster keeps its centre. --size N makes N points in the unit cube.",
    .parameters = {{"POINTS", APP_INPUT,
                    .help = "a .npy file of float32 or float64, a point a row"},
                   {"--init", APP_INPUT, "CENTRES", "the first centres, likewise"},
                   {"--steps", APP_INTEGER, "N", "how many steps to take", .fallback = "10"},
                   {"--clusters", APP_INTEGER, "K", "with --size: the number of centres",
                    .fallback = "16", .minimum = 1},
                   {"--dimensions", APP_INTEGER, "D", "with --size: the coordinates of a point",
                    .fallback = "8", .minimum = 1},
                   APP_RESULT(true)},
    .run = run};
