/* The loop as a kernel, on the program's own memory. */
#include <cleave/kernel.h>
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

static cleave_status simulate(cleave_runtime *rt, double memory[2][N][N]) {
    CLEAVE_SCOPE();
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(N, N));
    cleave_view plate[2], inside[2];
    for (int p = 0; p < 2; p++) {
        CLEAVE_TRY(cleave_array_bind(rt, &spec, memory[p], &plate[p]));
        inside[p] = cleave_index(plate[p], "1:-1, 1:-1");
    }
    for (int step = 0; step < STEPS; step++)
        CLEAVE_TRY(relax(inside[(step + 1) % 2], inside[step % 2], NULL));
    return cleave_wait(rt);
}

int main(void) {
    static double plate[2][N][N];
    for (int j = 0; j < N; j++)
        plate[0][0][j] = plate[1][0][j] = 100;

    cleave_runtime *rt = NULL;
    bool failed = cleave_runtime_create(NULL, &rt) != CLEAVE_OK || simulate(rt, plate) != CLEAVE_OK;
    if (failed)
        fprintf(stderr, "%s\n", cleave_error_message());
    else
        printf("%.17g\n", plate[STEPS % 2][N / 2][N / 2]);
    return cleave_runtime_destroy(rt) != CLEAVE_OK || failed;
}
