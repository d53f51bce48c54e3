/* The plate in blocks that stay on the devices. Compiled by nvcc too, it runs on GPUs. */
#include <cleave/kernel.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    N = 64,
    STEPS = 100
};

CLEAVE_DEFINE_KERNEL(relax, (i, j), out(double, next),
                     in(double, now, .halo = 1, .boundary = CLEAVE_GHOST_CELLS)) {
    double vertical = CLEAVE_REF(now, i - 1, j) + CLEAVE_REF(now, i + 1, j);
    CLEAVE_REF(next, i, j) = (vertical + CLEAVE_REF(now, i, j - 1) + CLEAVE_REF(now, i, j + 1)) / 4;
}

CLEAVE_DEFINE_KERNEL(compare, (i, j), max(double, change), in(double, a), in(double, b)) {
    CLEAVE_CONTRIBUTE(change, fabs(CLEAVE_REF(a, i, j) - CLEAVE_REF(b, i, j)));
}

#ifndef CLEAVE_GPU_PASS
static cleave_status print_traffic(cleave_runtime *rt) {
    cleave_stats stats = {.size = sizeof stats};
    CLEAVE_TRY(cleave_wait(rt));
    CLEAVE_TRY(cleave_runtime_stats(rt, &stats));
    printf("%" PRId64 " bytes between devices\n", stats.bytes_between_devices);
    return CLEAVE_OK;
}

static cleave_status simulate(cleave_runtime *rt) {
    CLEAVE_SCOPE();
    cleave_layout blocks = {.grid_axes = 2, .parts = CLEAVE_PER_WORKER};
    cleave_view plate[2], inside[2];
    for (int p = 0; p < 2; p++) {
        plate[p] = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(N, N), .layout = blocks);
        inside[p] = cleave_index(plate[p], "1:-1, 1:-1");
        CLEAVE_TRY(CLEAVE_FILL(plate[p], 0, NULL));
        CLEAVE_TRY(CLEAVE_FILL(cleave_rows(plate[p], 0, 1), 100, NULL));
    }
    for (int step = 0; step < STEPS; step++)
        CLEAVE_TRY(relax(inside[(step + 1) % 2], inside[step % 2], NULL));

    double value;
    cleave_view centre = cleave_at(cleave_at(plate[STEPS % 2], 0, N / 2), 0, N / 2);
    CLEAVE_TRY(cleave_read(centre, &value, sizeof value));
    printf("%.17g\n", value);
    CLEAVE_TRY(print_traffic(rt));

    cleave_view change = CLEAVE_NEW(rt, CLEAVE_FLOAT64); /* no shape: one number */
    CLEAVE_TRY(compare(change, plate[0], plate[1], NULL));
    CLEAVE_TRY(cleave_read(change, &value, sizeof value));
    printf("the last step changed a cell by %.6f at most\n", value);
    return CLEAVE_OK;
}

int main(void) {
    cleave_runtime *rt = NULL;
    bool failed = cleave_runtime_create(NULL, &rt) != CLEAVE_OK || simulate(rt) != CLEAVE_OK;
    if (failed)
        fprintf(stderr, "%s\n", cleave_error_message());
    return cleave_runtime_destroy(rt) != CLEAVE_OK || failed;
}
#endif
