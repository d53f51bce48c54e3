/* cleave kmeans: Lloyd's algorithm. The points stay where they are; the centres go to them, and
 * each partition's sums come back. */
#include "kmeans.h"

#include <cleave/accumulate.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct clustering {
    cleave_view points, start, centres, sums;
} clustering;

static void tally(const cleave_buffer *points, const cleave_buffer *centres,
                  const cleave_buffer *sums) {
    for (int64_t i = 0; i < points->shape[0]; i++) {
        double *sum = &CLEAVE_AT(double, *sums, nearest_centre(points, i, centres));
        for (int64_t j = 0; j < points->shape[1]; j++)
            sum[j] += matrix_get(points, i, j);
        sum[points->shape[1]]++;
    }
}

static cleave_status tally_cpu(const cleave_call *call) {
    tally(&call->args[TALLY_POINTS], &call->args[TALLY_CENTRES], &call->args[TALLY_SUMS]);
    return CLEAVE_OK;
}

static cleave_status move_cpu(const cleave_call *call) {
    for (int64_t i = 0; i < call->args[MOVE_CENTRES].count; i++)
        move_centre(&call->args[MOVE_CENTRES], &call->args[MOVE_SUMS], i);
    return CLEAVE_OK;
}

cleave_status kmeans_tally_cuda(const cleave_call *call);
cleave_status kmeans_move_cuda(const cleave_call *call);

static const cleave_kernel tally_kernel =
    CLEAVE_KERNEL(.name = "kmeans", .cpu = tally_cpu, .cuda = APP_IF_CUDA(kmeans_tally_cuda));
static const cleave_kernel move_kernel =
    CLEAVE_KERNEL(.name = "move centres", .cpu = move_cpu, .cuda = APP_IF_CUDA(kmeans_move_cuda));

static cleave_status iterate(app *a, void *context) {
    const clustering *k = context;
    cleave_task tally_all =
        CLEAVE_TASK(.kernel = &tally_kernel,
                    CLEAVE_ARGS(cleave_in(k->points), cleave_shared(cleave_in(k->centres)),
                                cleave_accumulate(k->sums, CLEAVE_SUM)));
    cleave_task move = CLEAVE_TASK(.kernel = &move_kernel,
                                   CLEAVE_ARGS(cleave_inout(k->centres), cleave_in(k->sums)));
    CLEAVE_TRY(cleave_assign(k->centres, k->start, NULL));
    for (int64_t step = app_integer(a, "--steps"); step > 0; step--) {
        CLEAVE_TRY(cleave_fill(k->sums, NULL, 0, NULL));
        CLEAVE_TRY(cleave_launch(a->runtime, &tally_all, NULL));
        CLEAVE_TRY(cleave_submit(a->runtime, &move, NULL));
    }
    return CLEAVE_OK;
}

/* The same steps on one thread, without the runtime. Only the order of the additions differs. */
static cleave_status check(app *a, const cleave_buffer *buffers) {
    cleave_buffer centres = buffers[1], sums = centres;
    int64_t clusters = centres.shape[0], width = centres.shape[1] + 1, wrong = 0;
    double *memory = calloc((size_t)(2 * clusters * width), sizeof *memory);
    if (!memory)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory for the check");
    centres.data = memory + clusters * width;
    sums.data = memory;
    sums.strides[0] = width * (int64_t)sizeof *memory;
    centres.strides[1] = sums.strides[1] = sizeof *memory;
    for (int64_t i = 0; i < centres.count; i++)
        ((double *)centres.data)[i] = ((const double *)buffers[1].data)[i];
    for (int64_t step = app_integer(a, "--steps"); step > 0; step--) {
        for (int64_t i = 0; i < clusters * width; i++)
            memory[i] = 0;
        tally(&buffers[0], &centres, &sums);
        for (int64_t i = 0; i < centres.count; i++)
            move_centre(&centres, &sums, i);
    }
    for (int64_t i = 0; i < centres.count; i++)
        wrong += !(fabs(((double *)centres.data)[i] - ((double *)buffers[2].data)[i]) <= 1e-9);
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
    CLEAVE_TRY(cleave_array_create_like(k.start, NULL, &k.centres));
    cleave_array_spec sums =
        CLEAVE_ARRAY(.name = "sums", .dtype = CLEAVE_FLOAT64,
                     CLEAVE_SHAPE(clusters, dimensions + 1), .layout.replicated = true);
    CLEAVE_TRY(cleave_array_create(a->runtime, &sums, &k.sums));
    CLEAVE_TRY(app_place(a, k.points));
    CLEAVE_TRY(app_time(a, iterate, NULL, &k));
    if (a->generates)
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
