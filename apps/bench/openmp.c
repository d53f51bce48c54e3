/* What one would write without Cleave: plain OpenMP loops on huge pages, and OpenMP's tasks. */
#include "inputs.h"
#include "stencil.h"

#include <stdlib.h>
#include <string.h>

#define LANES 32

static gather_input input;
static uint32_t *moved;

/* With cold=1 the output is left untouched, so that the first run pays for its pages. */
static void prepare_rows(void) {
    input = make_gather_input();
    moved = allocate(input.rows * input.row_bytes);
}

static void clear_rows(void) {
    if (!setting("cold", 0))
        zero_in_parallel(moved, input.rows * input.row_bytes);
}

/* A loop written for one kind of row knows its size. */
#define MOVE_ROWS(size, to_row, from_row)                                                          \
    _Pragma("omp parallel for num_threads(thread_count())") for (int64_t i = 0; i < rows; i++)     \
        memcpy(to + (to_row) * (size), from + (from_row) * (size), (size_t)(size))

#define GATHER_CASE(size)                                                                          \
    case size:                                                                                     \
        MOVE_ROWS(size, i, index[i]);                                                              \
        break

static void gather(void) {
    char *const to = (char *)moved;
    const char *const from = (const char *)input.data;
    const int64_t *const index = input.index, rows = input.rows, row_bytes = input.row_bytes;
    switch (row_bytes) {
        GATHER_CASE(4); // NOLINT(bugprone-branch-clone)
        GATHER_CASE(8);
        GATHER_CASE(12);
        GATHER_CASE(16);
        GATHER_CASE(32);
        GATHER_CASE(64);
        GATHER_CASE(256);
    default:
        MOVE_ROWS(row_bytes, i, index[i]);
    }
}

static void scatter(void) {
    char *const to = (char *)moved;
    const char *const from = (const char *)input.data;
    const int64_t *const index = input.index, rows = input.rows;
    if (input.row_bytes != 8)
        give_up("the scatter is for rows of 8 bytes");
    MOVE_ROWS(8, index[i], i);
}

static bool gather_is_right(void) {
    return is_gathered(&input, moved);
}

static bool scatter_is_right(void) {
    return is_scattered(&input, moved);
}

static double *values, total;
static int64_t count;

static void prepare_sum(void) {
    count = setting("count", 1);
    values = make_values(count);
}

static void clear_sum(void) {
    total = 0;
}

/* With one accumulator the additions' latency would be the limit, and not the memory. */
static void sum(void) {
    const int threads = thread_count();
    const int64_t length = count / threads / LANES * LANES;
    double all = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : all)
    for (int thread = 0; thread < threads; thread++) {
        double lanes[LANES] = {0};
        for (int64_t first = thread * length; first < (thread + 1) * length; first += LANES)
            for (int lane = 0; lane < LANES; lane++)
                lanes[lane] += values[first + lane];
        for (int lane = 0; lane < LANES; lane++)
            all += lanes[lane];
    }
    for (int64_t i = threads * length; i < count; i++)
        all += values[i];
    total = all;
}

static bool sum_is_right(void) {
    double expected = 0;
    for (int64_t i = 0; i < count; i++)
        expected += values[i];
    return total == expected;
}

static double *start, *grids[2];
static int64_t side, steps;

static void prepare_jacobi(void) {
    side = setting("side", 3);
    steps = setting("steps", 1);
    start = make_values(side * side);
    for (int i = 0; i < 2; i++)
        grids[i] = allocate(side * side * (int64_t)sizeof(double));
}

static void clear_jacobi(void) {
    for (int i = 0; i < 2; i++)
        memcpy(grids[i], start, (size_t)(side * side) * sizeof(double));
}

static void relax(double *const *pair, int threads) {
    const int64_t n = side;
#pragma omp parallel num_threads(threads)
    for (int64_t step = 0; step < steps; step++) {
        const double *restrict now = pair[step % 2];
        double *restrict next = pair[(step + 1) % 2];
#pragma omp for
        for (int64_t row = 1; row < n - 1; row++)
#pragma omp simd
            for (int64_t i = row * n + 1; i < (row + 1) * n - 1; i++)
                next[i] = (now[i - n] + now[i + n] + now[i - 1] + now[i + 1]) / 4;
    }
}

static void jacobi(void) {
    relax(grids, thread_count());
}

static bool jacobi_is_right(void) {
    double *serial[] = {make_values(side * side), make_values(side * side)};
    relax(serial, 1);
    return memcmp(serial[steps % 2], grids[steps % 2], (size_t)(side * side) * sizeof(double)) == 0;
}

static int64_t *counts, width;

static void prepare_tasks(void) {
    width = setting("width", 1);
    steps = setting("steps", 1);
    counts = allocate(2 * width * BLOCK_WORDS * (int64_t)sizeof *counts);
}

static void clear_tasks(void) {
    memset(counts, 0, (size_t)(2 * width * BLOCK_WORDS) * sizeof *counts);
}

static int64_t *block_at(int64_t step, int64_t b) {
    b = b < 0 ? 0 : b < width ? b : width - 1;
    return &counts[(step % 2 * width + b) * BLOCK_WORDS];
}

static void tasks(void) {
    const int64_t work = setting("work", 0);
#pragma omp parallel num_threads(thread_count())
#pragma omp single
    for (int64_t step = 0; step < steps; step++) {
        for (int64_t b = 0; b < width; b++) {
            int64_t *out = block_at(step + 1, b), *left = block_at(step, b - 1),
                    *middle = block_at(step, b), *right = block_at(step, b + 1);
#pragma omp task depend(out : *out) depend(in : *left, *middle, *right)
            stencil_step(out, *left, *middle, *right, work);
        }
    }
}

/* The same kernels with no runtime at all, from which efficiency is reckoned. */
static void serial_tasks(void) {
    const int64_t work = setting("work", 0);
    for (int64_t step = 0; step < steps; step++)
        for (int64_t b = 0; b < width; b++)
            stencil_step(block_at(step + 1, b), *block_at(step, b - 1), *block_at(step, b),
                         *block_at(step, b + 1), work);
}

static bool tasks_are_right(void) {
    for (int64_t b = 0; b < width; b++)
        if (*block_at(steps, b) != steps)
            return false;
    return true;
}

const contestant openmp_contestants[] = {
    {"openmp-gather", prepare_rows, clear_rows, gather, gather_is_right},
    {"openmp-scatter", prepare_rows, clear_rows, scatter, scatter_is_right},
    {"openmp-sum", prepare_sum, clear_sum, sum, sum_is_right},
    {"openmp-jacobi", prepare_jacobi, clear_jacobi, jacobi, jacobi_is_right},
    {"openmp-tasks", prepare_tasks, clear_tasks, tasks, tasks_are_right},
    {"serial-tasks", prepare_tasks, clear_tasks, serial_tasks, tasks_are_right},
    {0}};
