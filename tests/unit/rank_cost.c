/* What a rank submits must not grow with the job. Dry runs play ranks of jobs of two sizes. */
#include "scheduler/graph/runtime.h"
#include "tests/support/harness.h"

#include <stdlib.h>

static cleave_status never_called(const cleave_call *call) {
    (void)call;
    abort();
}

static const cleave_kernel stencil =
    CLEAVE_KERNEL(.name = "stencil", .cpu = never_called, .cuda = never_called);

typedef struct workload {
    cleave_array_spec spec;
    cleave_cut halo;
    cleave_status (*step)(const struct workload *w, cleave_view to, cleave_view from);
} workload;

static cleave_status relax(const workload *w, cleave_view to, cleave_view from) {
    return cleave_launch(
        cleave_runtime_of(to),
        &CLEAVE_TASK(.kernel = &stencil,
                     CLEAVE_ARGS(cleave_out(to), cleave_cut_as(cleave_in(from), &w->halo))),
        NULL);
}

static cleave_status add_neighbours(const workload *w, cleave_view to, cleave_view from) {
    const int64_t rows = w->spec.shape[0];
    cleave_view inside = cleave_rows(to, 1, rows - 1);
    return cleave_add(&inside, cleave_rows(from, 0, rows - 2), cleave_rows(from, 2, rows), NULL);
}

static cleave_status relax_after_future(const workload *w, cleave_view to, cleave_view from) {
    cleave_future *filled;
    (void)w;
    CLEAVE_TRY(CLEAVE_FILL(from, 1, &CLEAVE_OPTIONS(.done = &filled)));
    cleave_status status = CLEAVE_FILL(to, 2, &CLEAVE_OPTIONS(CLEAVE_AFTER(filled)));
    cleave_future_release(filled);
    return status;
}

static cleave_status read_one(const workload *w, cleave_view to, cleave_view from) {
    (void)w;
    const cleave_view corner = cleave_at(cleave_at(from, 0, 0), 0, 0);
    CLEAVE_TRY(CLEAVE_FILL(corner, 1, NULL));
    return cleave_add(&to, to, corner, NULL);
}

/* Entries in the rank's graph, of every kind, for two steps once the first two have been taken. */
static int64_t submissions_for(const char *played, const workload *w) {
    cleave_runtime *rt;
    setenv("CLEAVE_DRY_RUN", played, 1);
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "emu"), &rt));
    const cleave_view grids[] = {cleave_new_array(rt, &w->spec), cleave_new_array(rt, &w->spec)};
    OK(CLEAVE_FILL(grids[0], 1, NULL));
    uint64_t before = 0;
    for (int step = 0; step < 4; step++) {
        before = step == 2 ? rt->last_order : before;
        OK(w->step(w, grids[(step + 1) % 2], grids[step % 2]));
    }
    const uint64_t after = rt->last_order;
    OK(cleave_runtime_destroy(rt));
    return (int64_t)(after - before);
}

#define SQUARE(...) CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(4096, 4096), __VA_ARGS__)

/* Both ranks lie inside their grids, and so have as many neighbours. */
static void check_same_cost(const char *small, const char *large, const workload *w) {
    const int64_t few = submissions_for(small, w);
    assert_in_range(few, 16, 400);
    assert_in_range(submissions_for(large, w), 16, few + few / 4);
}

static void a_stencil_costs_a_rank_the_same_in_any_job(void **state) {
    (void)state;
    const cleave_cut clipped = CLEAVE_CUT(.halo = 1);
    const cleave_cut periodic = CLEAVE_CUT(.halo = 1, .boundary = CLEAVE_PERIODIC);
    check_same_cost("4x8:1", "512x8:37", &(workload){SQUARE(.name = "rows"), clipped, relax});
    check_same_cost("4x8", "512x8", &(workload){SQUARE(.padding = 1), periodic, relax});
    check_same_cost("32x8", "512x8",
                    &(workload){SQUARE(.layout.grid_axes = 2, .padding = 1), periodic, relax});
    check_same_cost("4x8:1", "128x8:37", &(workload){SQUARE(.name = "rows"), {0}, add_neighbours});
}

/* From 4 ranks to 128, there are five more rounds, each of at most three entries. */
static void news_and_broadcasts_grow_with_the_logarithm(void **state) {
    (void)state;
    const workload each[] = {{SQUARE(.name = "news"), {0}, relax_after_future},
                             {SQUARE(.name = "broadcast"), {0}, read_one}};
    for (const workload *w = each; w < each + COUNT_OF(each); w++) {
        const int64_t few = submissions_for("4x8", w);
        assert_in_range(submissions_for("128x8", w), few + 1, few + INT64_C(2) * 5 * 3);
    }
}

UNIT_MAIN(cmocka_unit_test(a_stencil_costs_a_rank_the_same_in_any_job),
          cmocka_unit_test(news_and_broadcasts_grow_with_the_logarithm))
