/* MG in OpenMP. A grid has a layer of ghost cells, which holds the cells of the opposite side. */
#include "peer.h"

typedef struct level {
    int64_t n;
    double *u, *v, *r;
} level;

static const mg_class *problem;
static level levels[MG_MOST_LEVELS];
static double norm;

/* Below this side, starting the threads costs more than they save. */
#define SHARED(n) ((n) > 16)

static inline int64_t cell(int64_t n, int64_t i, int64_t j, int64_t k) {
    return ((i + 1) * (n + 2) + j + 1) * (n + 2) + k + 1;
}

static int64_t grid_bytes(int64_t n) {
    return (n + 2) * (n + 2) * (n + 2) * (int64_t)sizeof(double);
}

static inline double beside(const double *at, int64_t n) {
    int64_t y = n + 2, z = y * y;
    return at[-z] + at[z] + at[-y] + at[y];
}

static inline double diagonal(const double *at, int64_t n) {
    int64_t y = n + 2, z = y * y;
    return at[-z - y] + at[-z + y] + at[z - y] + at[z + y];
}

static inline double faces(const double *at, int64_t n) {
    return beside(at, n) + at[-1] + at[1];
}

static inline double edges(const double *at, int64_t n) {
    return diagonal(at, n) + beside(at - 1, n) + beside(at + 1, n);
}

static inline double corners(const double *at, int64_t n) {
    return diagonal(at - 1, n) + diagonal(at + 1, n);
}

/* The ghost cells of one plane are filled while it is in the cache. */
static void wrap_plane(double *g, int64_t n, int64_t i) {
    size_t row = (size_t)(n + 2) * sizeof *g;
    for (int64_t j = 0; j < n; j++) {
        g[cell(n, i, j, -1)] = g[cell(n, i, j, n - 1)];
        g[cell(n, i, j, n)] = g[cell(n, i, j, 0)];
    }
    memcpy(g + cell(n, i, -1, -1), g + cell(n, i, n - 1, -1), row);
    memcpy(g + cell(n, i, n, -1), g + cell(n, i, 0, -1), row);
    if (i == 0 || i == n - 1)
        memcpy(g + cell(n, i == 0 ? n : -1, -1, -1), g + cell(n, i, -1, -1), row * (size_t)(n + 2));
}

static void residual(double *r, const double *v, const double *u, int64_t n) {
#pragma omp parallel for if (SHARED(n))
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
#pragma omp simd
            for (int64_t c = cell(n, i, j, 0); c < cell(n, i, j, n); c++)
                r[c] = v[c] -
                       (-8. / 3 * u[c] + 1. / 6 * edges(u + c, n) + 1. / 12 * corners(u + c, n));
        }
        wrap_plane(r, n, i);
    }
}

static void smooth(double *u, const double *r, int64_t n) {
    double centre = problem->smoother[0], face = problem->smoother[1], edge = problem->smoother[2];
#pragma omp parallel for if (SHARED(n))
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
#pragma omp simd
            for (int64_t c = cell(n, i, j, 0); c < cell(n, i, j, n); c++)
                u[c] += centre * r[c] + face * faces(r + c, n) + edge * edges(r + c, n);
        }
        wrap_plane(u, n, i);
    }
}

/* Here and below, n is the side of the coarse grid. */
static void coarsen(double *coarse, const double *fine, int64_t n) {
#pragma omp parallel for if (SHARED(2 * n))
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
            const double *from = fine + cell(2 * n, 2 * i + 1, 2 * j + 1, 1);
            double *to = coarse + cell(n, i, j, 0);
#pragma omp simd
            for (int64_t k = 0; k < n; k++)
                to[k] = from[2 * k] / 2 + faces(from + 2 * k, 2 * n) / 4 +
                        edges(from + 2 * k, 2 * n) / 8 + corners(from + 2 * k, 2 * n) / 16;
        }
        wrap_plane(coarse, n, i);
    }
}

/* An odd fine row lies on a coarse one, and an even one halfway between two. */
static inline void prolong_row(double *fine, const double *coarse, int64_t n, int64_t i,
                               int64_t j) {
    const double *a = coarse + cell(n, i / 2, j / 2, 0), *b = a - (j % 2 ? 0 : n + 2);
    int64_t back = i % 2 ? 0 : (n + 2) * (n + 2);
    const double *c = a - back, *d = b - back;
    double *to = fine + cell(2 * n, i, j, 0);
#pragma omp simd
    for (int64_t k = 0; k < n; k++) {
        double before = (a[k - 1] + b[k - 1] + (c[k - 1] + d[k - 1])) / 4;
        double here = (a[k] + b[k] + (c[k] + d[k])) / 4;
        to[2 * k] += (before + here) / 2;
        to[2 * k + 1] += here;
    }
}

static void prolong(double *fine, const double *coarse, int64_t n) {
#pragma omp parallel for if (SHARED(2 * n))
    for (int64_t i = 0; i < 2 * n; i++) {
        for (int64_t j = 0; j < 2 * n; j++)
            prolong_row(fine, coarse, n, i, j);
        wrap_plane(fine, 2 * n, i);
    }
}

static void zero(double *g, int64_t n) {
#pragma omp parallel for if (SHARED(n))
    for (int64_t i = -1; i <= n; i++)
        memset(g + cell(n, i, -1, -1), 0, (size_t)(grid_bytes(n) / (n + 2)));
}

static void cycle(const level *fine, const double *r) {
    if (fine->n > 2) {
        const level *coarse = fine + 1;
        coarsen(coarse->v, r, coarse->n);
        zero(coarse->u, coarse->n);
        cycle(coarse, coarse->v);
        prolong(fine->u, coarse->u, coarse->n);
        residual(fine->r, fine->v, fine->u, fine->n);
        r = fine->r;
    }
    smooth(fine->u, r, fine->n);
}

static void run(void) {
    const level *top = levels;
    int64_t n = top->n;
    residual(top->r, top->v, top->u, n);
    for (int64_t step = 0; step < problem->steps; step++) {
        cycle(top, top->r);
        residual(top->r, top->v, top->u, n);
    }
    double squares = 0;
#pragma omp parallel for reduction(+ : squares)
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
            const double *row = top->r + cell(n, i, j, 0);
#pragma omp simd reduction(+ : squares)
            for (int64_t k = 0; k < n; k++)
                squares += row[k] * row[k];
        }
    }
    norm = sqrt(squares / (double)(n * n * n));
}

/* Puts `sign` where the draws, times `sign`, are largest. */
static void place_charges(double *v, int64_t n, double sign) {
    struct {
        double draw;
        int64_t cell;
    } best[MG_CHARGES + 1];
    int count = 0;
    uint64_t state = NPB_SEED;
    for (int64_t row = 0; row < n * n; row++) {
        for (int64_t k = 0, first = cell(n, row / n, row % n, 0); k < n; k++) {
            double draw = sign * npb_draw(&state);
            int at = count;
            for (; at > 0 && best[at - 1].draw < draw; at--)
                best[at] = best[at - 1];
            best[at].draw = draw;
            best[at].cell = first + k;
            count += count < MG_CHARGES;
        }
    }
    for (int i = 0; i < count; i++)
        v[best[i].cell] = sign;
}

static void prepare(void) {
    problem = &mg_classes[begin_peer()];
    level *l = levels;
    for (int64_t n = problem->n; n >= 2; n /= 2)
        *l++ =
            (level){n, allocate(grid_bytes(n)), allocate(grid_bytes(n)), allocate(grid_bytes(n))};
    zero(levels->v, problem->n);
    place_charges(levels->v, problem->n, 1);
    place_charges(levels->v, problem->n, -1);
}

static void clear(void) {
    norm = 0;
    zero(levels->u, problem->n);
}

static bool is_right(void) {
    return npb_is_close(norm, problem->norm, MG_TOLERANCE);
}

const contestant npb_mg_contestants[] = {{"openmp-npb-mg", prepare, clear, run, is_right}, {0}};
