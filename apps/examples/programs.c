/* A sparse solver, a graph search and a particle code, from built-in operations alone. */
#include <cleave/cleave.h>

#include <inttypes.h>
#include <stdio.h>

/* A ring of N nodes, each joined to the next and the one before. */
#define N 24

typedef struct sparse_matrix {
    cleave_view offsets, rows, columns, values; /* CSR, and the row of each entry */
} sparse_matrix;

static cleave_status count_to(cleave_runtime *rt, int64_t stop, int64_t step, cleave_view *out) {
    return cleave_arange(rt, NULL, cleave_int(0), cleave_int(stop), cleave_int(step), out, NULL);
}

/* Each row holds -1, 3, -1. */
static cleave_status make_ring(cleave_runtime *rt, sparse_matrix *a) {
    cleave_view entry;
    CLEAVE_TRY(count_to(rt, 3 * N + 1, 3, &a->offsets));
    CLEAVE_TRY(count_to(rt, 3 * (int64_t)N, 1, &entry));
    const cleave_variable names[] = {{"k", entry}, {"n", cleave_int(N)}};
    CLEAVE_TRY(cleave_eval(&a->rows, "k // 3", names, 2, NULL));
    CLEAVE_TRY(cleave_eval(&a->columns, "(k // 3 + k % 3 - 1) % n", names, 2, NULL));
    return cleave_eval(&a->values, "where(k % 3 == 1, 3.0, -1.0)", names, 2, NULL);
}

/* y = a x */
static cleave_status multiply(cleave_view y, const sparse_matrix *a, cleave_view x) {
    CLEAVE_SCOPE();
    cleave_view terms = {0};
    CLEAVE_TRY(cleave_gather(&terms, x, a->columns, 0, NULL));
    CLEAVE_TRY(cleave_multiply(&terms, terms, a->values, NULL));
    return cleave_reduce_segments(&y, terms, CLEAVE_SUM, a->offsets, 0, NULL);
}

/* Conjugate gradients. The step lengths stay on the devices, so the loop never waits. */
static cleave_status solve(cleave_view x, const sparse_matrix *a, cleave_view b, int steps) {
    CLEAVE_SCOPE();
    cleave_view q = cleave_new_like(b, NULL), r = {0}, p = {0}, rr = {0}, pq = {0}, next = {0};
    CLEAVE_TRY(CLEAVE_FILL(x, 0, NULL));
    CLEAVE_TRY(cleave_copy(&r, b, NULL));
    CLEAVE_TRY(cleave_copy(&p, b, NULL));
    CLEAVE_TRY(cleave_vecdot(&next, r, r, 0, NULL));
    for (int step = 0; step < steps; step++) {
        CLEAVE_TRY(cleave_copy(&rr, next, NULL));
        CLEAVE_TRY(multiply(q, a, p));
        CLEAVE_TRY(cleave_vecdot(&pq, p, q, 0, NULL));
        const cleave_variable names[] = {{"x", x},   {"r", r},   {"p", p},      {"q", q},
                                         {"rr", rr}, {"pq", pq}, {"next", next}};
        CLEAVE_TRY(cleave_eval(&x, "x + rr / pq * p", names, 7, NULL));
        CLEAVE_TRY(cleave_eval(&r, "r - rr / pq * q", names, 7, NULL));
        CLEAVE_TRY(cleave_vecdot(&next, r, r, 0, NULL));
        CLEAVE_TRY(cleave_eval(&p, "r + next / rr * p", names, 7, NULL));
    }
    return CLEAVE_OK;
}

static cleave_status run_solver(cleave_runtime *rt, const sparse_matrix *a) {
    CLEAVE_SCOPE();
    cleave_view b = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(N)), x = cleave_new_like(b, NULL);
    double at_the_source;
    CLEAVE_TRY(CLEAVE_FILL(b, 0, NULL));
    CLEAVE_TRY(CLEAVE_FILL(cleave_at(b, 0, 0), 1, NULL));
    CLEAVE_TRY(solve(x, a, b, 10));
    CLEAVE_TRY(cleave_read(cleave_at(x, 0, 0), &at_the_source, sizeof at_the_source));
    printf("solution at the source: %.5f\n", at_the_source);
    return CLEAVE_OK;
}

/* Every edge offers its end one step more than its start has, until no node is out of reach. */
static cleave_status run_search(cleave_runtime *rt, const sparse_matrix *graph) {
    CLEAVE_SCOPE();
    cleave_view distances = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(N));
    cleave_view offers = {0}, farthest = {0};
    int64_t most = N;
    CLEAVE_TRY(CLEAVE_FILL(distances, N, NULL));
    CLEAVE_TRY(CLEAVE_FILL(cleave_at(distances, 0, 0), 0, NULL));
    while (most == N) {
        CLEAVE_TRY(cleave_gather(&offers, distances, graph->rows, 0, NULL));
        CLEAVE_TRY(cleave_add(&offers, offers, cleave_int(1), NULL));
        CLEAVE_TRY(cleave_scatter_reduce(distances, graph->columns, offers, CLEAVE_MIN, 0, NULL));
        CLEAVE_TRY(cleave_reduce(&farthest, distances, CLEAVE_MAX, 0, NULL));
        CLEAVE_TRY(cleave_read(farthest, &most, sizeof most));
    }
    printf("the farthest node: %" PRId64 " steps\n", most);
    return CLEAVE_OK;
}

/* Moves particles in a periodic box, sorts them by cell, and finds where each cell's begin. */
static cleave_status run_particles(cleave_runtime *rt) {
    CLEAVE_SCOPE();
    cleave_view x = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(100));
    cleave_view cells = {0}, counts = {0}, starts = {0};
    int64_t first[4];
    CLEAVE_TRY(cleave_linspace(x, cleave_int(0), cleave_int(4), NULL));
    CLEAVE_TRY(cleave_eval(&x, "(x + 3 * exp(-x) + 0.5) % 4", CLEAVE_VARIABLES({"x", x}), NULL));
    CLEAVE_TRY(cleave_cast(&cells, x, CLEAVE_INT32, NULL));
    CLEAVE_TRY(cleave_sort_by(&x, CLEAVE_VIEWS(x), CLEAVE_VIEWS(cells), 0, NULL));
    CLEAVE_TRY(cleave_bincount(&counts, cells, NULL, 4, NULL));
    CLEAVE_TRY(cleave_scan(&starts, counts, CLEAVE_SUM, 0, &CLEAVE_OPTIONS(.exclusive = true)));
    CLEAVE_TRY(cleave_read(starts, first, sizeof first));
    printf("cells begin at:");
    for (int cell = 0; cell < 4; cell++)
        printf(" %" PRId64, first[cell]);
    printf("\n");
    return CLEAVE_OK;
}

static cleave_status run(cleave_runtime *rt) {
    CLEAVE_SCOPE(); /* it gets the arrays of make_ring, which has none of its own */
    sparse_matrix ring = {0};
    CLEAVE_TRY(make_ring(rt, &ring));
    CLEAVE_TRY(run_solver(rt, &ring));
    CLEAVE_TRY(run_search(rt, &ring));
    return run_particles(rt);
}

int main(void) {
    cleave_runtime *rt = NULL;
    bool failed = cleave_runtime_create(NULL, &rt) != CLEAVE_OK || run(rt) != CLEAVE_OK;
    if (failed)
        fprintf(stderr, "%s\n", cleave_error_message());
    return cleave_runtime_destroy(rt) != CLEAVE_OK || failed;
}
