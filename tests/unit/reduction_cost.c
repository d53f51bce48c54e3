/* What a reduction costs a rank, in dry runs of 16 and of 1,024 devices. */
#include "scheduler/graph/runtime.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <cleave/dry_run.h>

#include <stdlib.h>

#define ROWS_EACH 1000

/* From 2 ranks to 128. */
#define DOUBLINGS 6

typedef cleave_status (*step)(cleave_view matrix);

static cleave_status reduce(cleave_view in, cleave_reduction op, int axis) {
    return cleave_reduce(&(cleave_view){0}, in, op, axis, NULL);
}

static cleave_status sum(cleave_view matrix) {
    return reduce(matrix, CLEAVE_SUM, CLEAVE_ALL_AXES);
}

static cleave_status short_sum(cleave_view matrix) {
    return reduce(cleave_range(cleave_rows(matrix, 1, matrix.shape[0]), 1, 0, 1), CLEAVE_SUM,
                  CLEAVE_ALL_AXES);
}

static cleave_status row_sums(cleave_view matrix) {
    return reduce(matrix, CLEAVE_SUM, 1);
}

static cleave_status column_sums(cleave_view matrix) {
    return reduce(matrix, CLEAVE_SUM, 0);
}

static cleave_status argmax(cleave_view matrix) {
    return reduce(matrix, CLEAVE_ARGMAX, CLEAVE_ALL_AXES);
}

static cleave_status column_maxima(cleave_view matrix) {
    return reduce(matrix, CLEAVE_MAX, 0);
}

static cleave_status by_own_operator(cleave_view matrix) {
    cleave_reduction op;
    OK(cleave_operator_define(
        cleave_runtime_of(matrix),
        &CLEAVE_OPERATOR(.dtype = matrix.dtype, .identity = &(double){0}, .combine = &idle_kernel),
        &op));
    return reduce(matrix, op, CLEAVE_ALL_AXES);
}

static cleave_status scan(cleave_view matrix) {
    return cleave_scan(&(cleave_view){0}, cleave_range(matrix, 1, 0, 4), CLEAVE_SUM, 0, NULL);
}

static cleave_status histogram(cleave_view matrix) {
    return cleave_histogram(&(cleave_view){0}, NULL, matrix, NULL, cleave_int(6), (double[]){0, 1},
                            NULL);
}

static cleave_status accumulate(cleave_view matrix, const cleave_dtype *dtype, int64_t length) {
    cleave_runtime *rt = cleave_runtime_of(matrix);
    const cleave_view total = CLEAVE_NEW(rt, dtype, CLEAVE_SHAPE(length), .layout.parts = 1);
    return cleave_launch(
        rt,
        &CLEAVE_TASK(.kernel = &idle_kernel,
                     CLEAVE_ARGS(cleave_accumulate(total, CLEAVE_SUM), cleave_in(matrix))),
        NULL);
}

static cleave_status dot_product(cleave_view matrix) {
    return accumulate(matrix, CLEAVE_FLOAT64, 1);
}

static cleave_status many_counts(cleave_view matrix) {
    return accumulate(matrix, CLEAVE_INT32, 1 << 20);
}

static cleave_status many_sums(cleave_view matrix) {
    return accumulate(matrix, CLEAVE_FLOAT64, 1 << 20);
}

static const struct {
    const char *name;
    step submit;
    int64_t tasks_per_doubling; /* at most */
} cases[] = {
#define CASE(name, tasks)                                                                          \
    { #name, name, tasks }
    CASE(sum, 2),       CASE(short_sum, 2),     CASE(row_sums, 0),        CASE(column_sums, 2),
    CASE(argmax, 2),    CASE(column_maxima, 2), CASE(by_own_operator, 2), CASE(scan, 0),
    CASE(histogram, 3), CASE(dot_product, 2),   CASE(many_counts, 4),     CASE(many_sums, 0)};

typedef struct cost {
    int64_t tasks; /* that the rank has looked at, with groups, stand-ins and messages */
    int64_t sends;
} cost;

static cost cost_so_far(cleave_runtime *rt) {
    cleave_dry_run_stats stats = {sizeof stats};
    OK(cleave_wait(rt));
    OK(cleave_dry_run_describe(rt, &stats));
    return (cost){(int64_t)rt->last_order, stats.messages};
}

static void measure(const char *played, cost *costs) {
    cleave_runtime *rt;
    setenv("CLEAVE_DRY_RUN", played, 1);
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "auto"), &rt));
    unsetenv("CLEAVE_DRY_RUN");
    cleave_view matrix;
    OK(cleave_zeros(rt,
                    &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64,
                                  CLEAVE_SHAPE((int64_t)cleave_device_count(rt) * ROWS_EACH, 3001)),
                    &matrix, NULL));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        CLEAVE_SCOPE();
        const cost before = cost_so_far(rt);
        OK(cases[i].submit(matrix));
        const cost after = cost_so_far(rt);
        costs[i] = (cost){after.tasks - before.tasks, after.sends - before.sends};
    }
    OK(cleave_runtime_destroy(rt));
}

/* A rank in the middle has a neighbour on both sides, which takes one task more. */
static void a_ranks_tasks_grow_with_the_logarithm_of_the_job(void **state) {
    (void)state;
    static const char *const large_jobs[] = {"128x8", "128x8:64"};
    cost small[COUNT_OF(cases)], large[COUNT_OF(cases)];
    measure("2x8", small);
    for (int k = 0; k < COUNT_OF(large_jobs); k++) {
        measure(large_jobs[k], large);
        for (int i = 0; i < COUNT_OF(cases); i++)
            if (large[i].tasks > small[i].tasks + k + cases[i].tasks_per_doubling * DOUBLINGS ||
                large[i].sends > small[i].sends + DOUBLINGS)
                fail_msg("%s takes %d tasks and %d sends in %s, but %d and %d in 2x8",
                         cases[i].name, (int)large[i].tasks, (int)large[i].sends, large_jobs[k],
                         (int)small[i].tasks, (int)small[i].sends);
    }
}

UNIT_MAIN(cmocka_unit_test(a_ranks_tasks_grow_with_the_logarithm_of_the_job))
