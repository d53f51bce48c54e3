/* The plate split over the devices. Linked with heat4_gpus.cu, it runs on GPUs. */
#include <cleave/cleave.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    N = 64,
    STEPS = 100
};

/* `next` is a band of rows, and `now` the same band with one more row on either side. */
static cleave_status relax_cpu(const cleave_call *call) {
    double(*next)[N] = call->args[0].data, (*now)[N] = call->args[1].data;
    for (int64_t i = 0; i < call->args[0].shape[0]; i++)
        for (int j = 1; j < N - 1; j++)
            next[i][j] = (now[i][j] + now[i + 2][j] + now[i + 1][j - 1] + now[i + 1][j + 1]) / 4;
    return CLEAVE_OK;
}

cleave_status relax_cuda(const cleave_call *call) __attribute__((weak)); /* NULL if not linked */

static const cleave_kernel relax =
    CLEAVE_KERNEL(.name = "relax", .cpu = relax_cpu, .cuda = relax_cuda);

static cleave_status step_once(cleave_runtime *rt, cleave_view next, cleave_view now) {
    cleave_view inner = cleave_rows(next, 1, N - 1);
    for (cleave_part band = {0}; cleave_next_part(inner, &band);) {
        cleave_view around = cleave_rows(now, band.begin[0], band.end[0] + 2);
        cleave_task task = CLEAVE_TASK(.kernel = &relax, .home = CLEAVE_ON(band.device),
                                       CLEAVE_ARGS(cleave_inout(band.view), cleave_in(around)));
        CLEAVE_TRY(cleave_submit(rt, &task, NULL));
    }
    return CLEAVE_OK;
}

static cleave_status simulate(cleave_runtime *rt) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(N, N));
    cleave_view plate[2];
    double hot = 100, centre;
    for (int p = 0; p < 2; p++) {
        CLEAVE_TRY(cleave_array_create(rt, &spec, &plate[p]));
        CLEAVE_TRY(cleave_fill(plate[p], NULL, 0, NULL));
        CLEAVE_TRY(cleave_fill(cleave_at(plate[p], 0, 0), &hot, sizeof hot, NULL));
    }
    for (int step = 0; step < STEPS; step++)
        CLEAVE_TRY(step_once(rt, plate[(step + 1) % 2], plate[step % 2]));

    cleave_view cell = cleave_at(cleave_at(plate[STEPS % 2], 0, N / 2), 0, N / 2);
    CLEAVE_TRY(cleave_read(cell, &centre, sizeof centre));
    printf("%.17g\n", centre);

    cleave_stats stats = {.size = sizeof stats};
    CLEAVE_TRY(cleave_wait(rt));
    CLEAVE_TRY(cleave_runtime_stats(rt, &stats));
    printf("%" PRId64 " bytes between devices\n", stats.bytes_between_devices);
    return CLEAVE_OK;
}

int main(void) {
    cleave_runtime *rt = NULL;
    cleave_status status = cleave_runtime_create(NULL, &rt);
    status = status == CLEAVE_OK ? simulate(rt) : status;
    if (status != CLEAVE_OK)
        fprintf(stderr, "%s\n", cleave_error_message());
    return cleave_runtime_destroy(rt) != CLEAVE_OK || status != CLEAVE_OK;
}
