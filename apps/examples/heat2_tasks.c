/* The loop as tasks, on the program's own memory. */
#include <cleave/cleave.h>
#include <stdio.h>

enum {
    N = 64,
    STEPS = 100
};

static cleave_status relax_cpu(const cleave_call *call) {
    double(*next)[N] = call->args[0].data, (*now)[N] = call->args[1].data;
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            next[i][j] = (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]) / 4;
    return CLEAVE_OK;
}

static const cleave_kernel relax = CLEAVE_KERNEL(.name = "relax", .cpu = relax_cpu);

static cleave_status simulate(cleave_runtime *rt) {
    static double memory[2][N][N];
    for (int j = 0; j < N; j++)
        memory[0][0][j] = memory[1][0][j] = 100;
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(N, N));
    cleave_view plate[2];
    for (int p = 0; p < 2; p++)
        CLEAVE_TRY(cleave_array_bind(rt, &spec, memory[p], &plate[p]));

    for (int step = 0; step < STEPS; step++) {
        cleave_view next = plate[(step + 1) % 2], now = plate[step % 2];
        cleave_task task =
            CLEAVE_TASK(.kernel = &relax, CLEAVE_ARGS(cleave_inout(next), cleave_in(now)));
        CLEAVE_TRY(cleave_submit(rt, &task, NULL));
    }

    const cleave_buffer *result;
    CLEAVE_TRY(cleave_acquire(plate[STEPS % 2], CLEAVE_IN, &result));
    printf("%.17g\n", CLEAVE_AT2(double, *result, N / 2, N / 2));
    cleave_release(result);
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
