/* CG: estimates an eigenvalue of a sparse matrix A by inverse iteration. Each step solves A z = x
 * roughly, by conjugate gradients. The dot products stay on the devices, so nothing waits. */
#include "npb.h"

#include <cleave/kernel.h>

CLEAVE_DEFINE_KERNEL(cg_restart, (i), out(double, z), out(double, r), out(double, p), in(double, x),
                     sum(double, rr)) {
    CLEAVE_REF(z, i) = 0;
    CLEAVE_REF(r, i) = CLEAVE_REF(p, i) = CLEAVE_REF(x, i);
    CLEAVE_CONTRIBUTE(rr, CLEAVE_REF(x, i) * CLEAVE_REF(x, i));
}

CLEAVE_DEFINE_KERNEL(cg_multiply, (i), out(double, q), in(int64_t, offsets, .is_offsets = true),
                     in(int32_t, columns, .offsets = &offsets),
                     in(double, values, .offsets = &offsets), in(double, p, .whole = true),
                     sum(double, pq)) {
    double total = 0;
    for (int64_t k = CLEAVE_REF(offsets, i); k < CLEAVE_REF(offsets, i + 1); k++)
        total += CLEAVE_REF(values, k) * CLEAVE_REF(p, CLEAVE_REF(columns, k));
    CLEAVE_REF(q, i) = total;
    CLEAVE_CONTRIBUTE(pq, CLEAVE_REF(p, i) * total);
}

CLEAVE_DEFINE_KERNEL(cg_advance, (i), inout(double, z), inout(double, r), in(double, p),
                     in(double, q), in(double, rr, .whole = true), in(double, pq, .whole = true),
                     sum(double, next_rr)) {
    double alpha = CLEAVE_REF(rr) / CLEAVE_REF(pq);
    CLEAVE_REF(z, i) += alpha * CLEAVE_REF(p, i);
    CLEAVE_REF(r, i) -= alpha * CLEAVE_REF(q, i);
    CLEAVE_CONTRIBUTE(next_rr, CLEAVE_REF(r, i) * CLEAVE_REF(r, i));
}

CLEAVE_DEFINE_KERNEL(cg_turn, (i), inout(double, p), in(double, r), in(double, rr, .whole = true),
                     in(double, next_rr, .whole = true)) {
    CLEAVE_REF(p, i) = CLEAVE_REF(r, i) + CLEAVE_REF(next_rr) / CLEAVE_REF(rr) * CLEAVE_REF(p, i);
}

CLEAVE_DEFINE_KERNEL(cg_measure, (i), in(double, x), in(double, z), sum(double, xz),
                     sum(double, zz)) {
    CLEAVE_CONTRIBUTE(xz, CLEAVE_REF(x, i) * CLEAVE_REF(z, i));
    CLEAVE_CONTRIBUTE(zz, CLEAVE_REF(z, i) * CLEAVE_REF(z, i));
}

CLEAVE_DEFINE_KERNEL(cg_normalise, (i), out(double, x), in(double, z),
                     in(double, zz, .whole = true)) {
    CLEAVE_REF(x, i) = CLEAVE_REF(z, i) / sqrt(CLEAVE_REF(zz));
}

#ifndef CLEAVE_GPU_PASS
#include "cg_matrix.h"

typedef struct solver {
    int64_t steps;
    cleave_view offsets, columns, values; /* A */
    cleave_view x, z, r, p, q;
    cleave_view rr[2], pq, xz, zz; /* dot products */
} solver;

/* The product is not needed, but takes each part's rows of A to its device. */
static cleave_status start(void *state) {
    const solver *s = state;
    CLEAVE_TRY(CLEAVE_FILL(s->x, 1, NULL));
    return cg_multiply(s->q, s->offsets, s->columns, s->values, s->x, s->pq, NULL);
}

static cleave_status take_step(void *state) {
    const solver *s = state;
    CLEAVE_TRY(cg_restart(s->z, s->r, s->p, s->x, s->rr[0], NULL));
    for (int i = 0; i < CG_ITERATIONS; i++) {
        cleave_view rr = s->rr[i % 2], next_rr = s->rr[(i + 1) % 2];
        CLEAVE_TRY(cg_multiply(s->q, s->offsets, s->columns, s->values, s->p, s->pq, NULL));
        CLEAVE_TRY(cg_advance(s->z, s->r, s->p, s->q, rr, s->pq, next_rr, NULL));
        CLEAVE_TRY(cg_turn(s->p, s->r, rr, next_rr, NULL));
    }
    CLEAVE_TRY(cg_measure(s->x, s->z, s->xz, s->zz, NULL));
    return cg_normalise(s->x, s->z, s->zz, NULL);
}

static cleave_status solve(void *state) {
    const solver *s = state;
    return cleave_iterate(cleave_runtime_of(s->x), take_step, state, s->steps);
}

static cleave_status load_matrix(cleave_runtime *rt, int64_t n, cg_matrix m, solver *s) {
    if (!m.offsets)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory for the matrix");
    int64_t count = m.offsets[n];
    s->offsets = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(n + 1));
    s->columns = CLEAVE_NEW(rt, CLEAVE_INT32, CLEAVE_SHAPE(count));
    s->values = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(count));
    CLEAVE_TRY(cleave_write(s->offsets, m.offsets, (size_t)(n + 1) * sizeof *m.offsets));
    CLEAVE_TRY(cleave_write(s->columns, m.columns, (size_t)count * sizeof *m.columns));
    return cleave_write(s->values, m.values, (size_t)count * sizeof *m.values);
}

cleave_status npb_cg(npb *b, double *zeta) {
    CLEAVE_SCOPE();
    const cg_class *c = &cg_classes[b->size_class];
    solver s = {npb_steps(b, c->steps)};
    cg_matrix matrix = cg_make_matrix(c);
    cleave_status status = load_matrix(b->runtime, c->n, matrix, &s);
    free(matrix.offsets);
    CLEAVE_TRY(status);
    s.x = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64, CLEAVE_SHAPE(c->n),
                     .layout = {.parts = b->parts, .balance = &s.offsets});
    s.z = cleave_new_like(s.x, NULL);
    s.r = cleave_new_like(s.x, NULL);
    s.p = cleave_new_like(s.x, NULL);
    s.q = cleave_new_like(s.x, NULL);
    s.rr[0] = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64);
    s.rr[1] = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64);
    s.pq = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64);
    s.xz = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64);
    s.zz = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64);
    CLEAVE_TRY(npb_time(b, start, solve, &s));
    if (cleave_is_dry_run(b->runtime))
        return CLEAVE_OK;

    double xz;
    CLEAVE_TRY(cleave_read(s.xz, &xz, sizeof xz));
    *zeta = c->shift + 1 / xz;
    return npb_check(b, "zeta", *zeta, c->zeta, CG_TOLERANCE);
}

#endif
