/* CG in plain OpenMP. Its loops are those of Cleave's kernels. */
#include "npb/cg_matrix.h"
#include "peer.h"

static const cg_class *problem;
static cg_matrix a;
static double *x, *z, *r, *p, *q, zeta;

static void *on_huge_pages(const void *data, int64_t count, size_t item_size) {
    return memcpy(allocate(count * (int64_t)item_size), data, (size_t)count * item_size);
}

static void prepare(void) {
    problem = &cg_classes[begin_peer()];
    const int64_t n = problem->n;
    cg_matrix made = cg_make_matrix(problem);
    if (!made.offsets)
        give_up("out of memory for the matrix");
    a.offsets = on_huge_pages(made.offsets, n + 1, sizeof *a.offsets);
    a.values = on_huge_pages(made.values, made.offsets[n], sizeof *a.values);
    a.columns = on_huge_pages(made.columns, made.offsets[n], sizeof *a.columns);
    free(made.offsets);
    x = allocate(5 * n * (int64_t)sizeof *x);
    z = x + n;
    r = z + n;
    p = r + n;
    q = p + n;
}

static void clear(void) {
    zeta = 0;
    for (int64_t i = 0; i < problem->n; i++)
        x[i] = 1;
}

static double restart(int64_t n) {
    double rr = 0;
#pragma omp parallel for simd reduction(+ : rr)
    for (int64_t i = 0; i < n; i++) {
        z[i] = 0;
        r[i] = p[i] = x[i];
        rr += x[i] * x[i];
    }
    return rr;
}

static double iterate(int64_t n, double rr) {
    double pq = 0, next_rr = 0;
#pragma omp parallel
    {
#pragma omp for reduction(+ : pq)
        for (int64_t i = 0; i < n; i++) {
            double total = 0;
            for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++)
                total += a.values[k] * p[a.columns[k]];
            q[i] = total;
            pq += p[i] * total;
        }
        const double alpha = rr / pq;
#pragma omp for simd reduction(+ : next_rr)
        for (int64_t i = 0; i < n; i++) {
            z[i] += alpha * p[i];
            r[i] -= alpha * q[i];
            next_rr += r[i] * r[i];
        }
        const double beta = next_rr / rr;
#pragma omp for simd nowait
        for (int64_t i = 0; i < n; i++)
            p[i] = r[i] + beta * p[i];
    }
    return next_rr;
}

static void run(void) {
    const int64_t n = problem->n;
    for (int64_t step = 0; step < problem->steps; step++) {
        double rr = restart(n), xz = 0, zz = 0;
        for (int i = 0; i < CG_ITERATIONS; i++)
            rr = iterate(n, rr);
#pragma omp parallel for simd reduction(+ : xz, zz)
        for (int64_t i = 0; i < n; i++) {
            xz += x[i] * z[i];
            zz += z[i] * z[i];
        }
        const double length = sqrt(zz);
#pragma omp parallel for simd
        for (int64_t i = 0; i < n; i++)
            x[i] = z[i] / length;
        zeta = problem->shift + 1 / xz;
    }
}

static bool is_right(void) {
    return npb_is_close(zeta, problem->zeta, CG_TOLERANCE);
}

const contestant npb_cg_contestants[] = {{"openmp-npb-cg", prepare, clear, run, is_right}, {0}};
