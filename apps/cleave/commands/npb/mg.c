/* MG: V-cycles of multigrid for Poisson's equation on a periodic cube. */
#include "npb.h"

#include <cleave/kernel.h>

#define PERIODIC .boundary = CLEAVE_PERIODIC
#define GRID CLEAVE_PARAMETER(in(double, g))

/* Sums of the neighbours of a cell. The first two keep to its own k. */
CLEAVE_FUNCTION double beside(GRID, int64_t i, int64_t j, int64_t k) {
    return CLEAVE_REF(g, i - 1, j, k) + CLEAVE_REF(g, i + 1, j, k) + CLEAVE_REF(g, i, j - 1, k) +
           CLEAVE_REF(g, i, j + 1, k);
}

CLEAVE_FUNCTION double diagonal(GRID, int64_t i, int64_t j, int64_t k) {
    return CLEAVE_REF(g, i - 1, j - 1, k) + CLEAVE_REF(g, i - 1, j + 1, k) +
           CLEAVE_REF(g, i + 1, j - 1, k) + CLEAVE_REF(g, i + 1, j + 1, k);
}

CLEAVE_FUNCTION double faces(GRID, int64_t i, int64_t j, int64_t k) {
    return beside(g, i, j, k) + CLEAVE_REF(g, i, j, k - 1) + CLEAVE_REF(g, i, j, k + 1);
}

CLEAVE_FUNCTION double edges(GRID, int64_t i, int64_t j, int64_t k) {
    return diagonal(g, i, j, k) + beside(g, i, j, k - 1) + beside(g, i, j, k + 1);
}

CLEAVE_FUNCTION double corners(GRID, int64_t i, int64_t j, int64_t k) {
    return diagonal(g, i, j, k - 1) + diagonal(g, i, j, k + 1);
}

/* r = v - A u */
CLEAVE_DEFINE_KERNEL(mg_residual, (i, j, k), out(double, r), in(double, v),
                     in(double, u, .halo = 1, PERIODIC)) {
    double applied = -8. / 3 * CLEAVE_REF(u, i, j, k) + 1. / 6 * edges(u, i, j, k) +
                     1. / 12 * corners(u, i, j, k);
    CLEAVE_REF(r, i, j, k) = CLEAVE_REF(v, i, j, k) - applied;
}

/* u += S r */
CLEAVE_DEFINE_KERNEL(mg_smooth, (i, j, k), inout(double, u), in(double, r, .halo = 1, PERIODIC),
                     value(double, centre), value(double, face), value(double, edge)) {
    CLEAVE_REF(u, i, j, k) +=
        centre * CLEAVE_REF(r, i, j, k) + face * faces(r, i, j, k) + edge * edges(r, i, j, k);
}

/* coarse = P fine. Coarse cell i lies on fine cell 2i + 1. */
CLEAVE_DEFINE_KERNEL(mg_restrict, (i, j, k), out(double, coarse),
                     in(double, fine, .finer = 2, .after = {1, 1, 1}, PERIODIC)) {
    int64_t z = 2 * i + 1, y = 2 * j + 1, x = 2 * k + 1;
    CLEAVE_REF(coarse, i, j, k) = CLEAVE_REF(fine, z, y, x) / 2 + faces(fine, z, y, x) / 4 +
                                  edges(fine, z, y, x) / 8 + corners(fine, z, y, x) / 16;
}

/* The mean over the rectangle from (i0, j0) to (i, j), which may be a line or a point. */
CLEAVE_FUNCTION double mean(GRID, int64_t i0, int64_t i, int64_t j0, int64_t j, int64_t k) {
    return ((CLEAVE_REF(g, i0, j0, k) + CLEAVE_REF(g, i0, j, k)) +
            (CLEAVE_REF(g, i, j0, k) + CLEAVE_REF(g, i, j, k))) /
           4;
}

/* fine += Q coarse, for the eight fine cells of each coarse one. */
CLEAVE_DEFINE_KERNEL(mg_prolong, (i, j, k), over(cells), inout(double, fine, .finer = 2),
                     in(double, coarse, .before = {1, 1, 1}, PERIODIC)) {
    for (int a = 0; a < 2; a++) {
        for (int b = 0; b < 2; b++) {
            double before = mean(coarse, i - 1 + a, i, j - 1 + b, j, k - 1);
            double here = mean(coarse, i - 1 + a, i, j - 1 + b, j, k);
            CLEAVE_REF(fine, 2 * i + a, 2 * j + b, 2 * k) += (before + here) / 2;
            CLEAVE_REF(fine, 2 * i + a, 2 * j + b, 2 * k + 1) += here;
        }
    }
}

CLEAVE_DEFINE_KERNEL(mg_add_squares, (i, j, k), in(double, r), sum(double, squares)) {
    CLEAVE_CONTRIBUTE(squares, CLEAVE_REF(r, i, j, k) * CLEAVE_REF(r, i, j, k));
}

CLEAVE_DEFINE_KERNEL(mg_draw, (row), out(double, draws)) {
    int64_t n = CLEAVE_LENGTH(draws, 1);
    uint64_t state = npb_skip(NPB_SEED, row * n);
    for (int64_t k = 0; k < n; k++)
        CLEAVE_REF(draws, row, k) = npb_draw(&state);
}

#ifndef CLEAVE_GPU_PASS

/* One grid's problem A u = v, and its residual. */
typedef struct level {
    cleave_view u, v, r;
} level;

typedef struct multigrid {
    const double *smoother;
    int64_t steps;
    level levels[MG_MOST_LEVELS]; /* from the finest, down to a side of 2 */
    cleave_view squares;
} multigrid;

/* u += M(r), for the level's residual r. */
static cleave_status cycle(const level *fine, cleave_view r, const double *smoother) {
    if (r.shape[0] > 2) {
        const level *coarse = fine + 1;
        CLEAVE_TRY(mg_restrict(coarse->v, r, NULL));
        CLEAVE_TRY(CLEAVE_FILL(coarse->u, 0, NULL));
        CLEAVE_TRY(cycle(coarse, coarse->v, smoother));
        CLEAVE_TRY(mg_prolong(coarse->u, fine->u, coarse->u, NULL));
        CLEAVE_TRY(mg_residual(fine->r, fine->v, fine->u, NULL));
        r = fine->r;
    }
    return mg_smooth(fine->u, r, smoother[0], smoother[1], smoother[2], NULL);
}

static cleave_status start(void *state) {
    const multigrid *m = state;
    return CLEAVE_FILL(m->levels->u, 0, NULL);
}

static cleave_status solve(void *state) {
    const multigrid *m = state;
    const level *top = m->levels;
    CLEAVE_TRY(mg_residual(top->r, top->v, top->u, NULL));
    for (int64_t step = 0; step < m->steps; step++) {
        CLEAVE_TRY(cycle(top, top->r, m->smoother));
        CLEAVE_TRY(mg_residual(top->r, top->v, top->u, NULL));
    }
    return mg_add_squares(top->r, m->squares, NULL);
}

/* v is 1 at the largest draws, and -1 at the smallest. */
static cleave_status place_charges(const npb *b, cleave_view v) {
    CLEAVE_SCOPE();
    int64_t n = v.shape[0];
    cleave_view draws =
        CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64, CLEAVE_SHAPE(n * n, n), .layout.parts = b->parts);
    CLEAVE_TRY(mg_draw(draws, NULL));
    CLEAVE_TRY(CLEAVE_FILL(v, 0, NULL));
    for (int64_t sign = -1; sign <= 1; sign += 2) {
        cleave_view cells = {0}, flat = cleave_reshape(draws, 1, (int64_t[]){-1});
        CLEAVE_TRY(cleave_top_k(NULL, &cells, flat, sign * MG_CHARGES, 0, NULL));
        CLEAVE_TRY(cleave_put_along_axis(v, cells, cleave_int(sign), CLEAVE_ASSIGN, CLEAVE_ALL_AXES,
                                         NULL));
    }
    return CLEAVE_OK;
}

cleave_status npb_mg(npb *b, double *value) {
    CLEAVE_SCOPE();
    const mg_class *problem = &mg_classes[b->size_class];
    multigrid m = {problem->smoother, npb_steps(b, problem->steps)};
    level *next = m.levels;
    for (int64_t n = problem->n; n >= 2; n /= 2) {
        cleave_view u = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64, CLEAVE_SHAPE(n, n, n), .padding = 1,
                                   .layout = {.parts = b->parts, .grid_axes = 3});
        *next++ = (level){u, cleave_new_like(u, NULL), cleave_new_like(u, NULL)};
    }
    m.squares = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64);
    CLEAVE_TRY(place_charges(b, m.levels->v));
    CLEAVE_TRY(npb_time(b, start, solve, &m));
    if (cleave_is_dry_run(b->runtime))
        return CLEAVE_OK;

    double squares;
    CLEAVE_TRY(cleave_read(m.squares, &squares, sizeof squares));
    *value = sqrt(squares / (double)cleave_count(m.levels->r));
    return npb_check(b, "the norm", *value, problem->norm, MG_TOLERANCE);
}

#endif
