/* The dependence patterns of Task Bench (Slaughter and others, SC20): which points have a task in
 * each step, and which points of the step before each task reads. Plain arithmetic, no runtime. */
#ifndef CLEAVE_APP_BENCH_PATTERN_H
#define CLEAVE_APP_BENCH_PATTERN_H

#include "app.h"
#include "task.h"

/* In the order of the enum. */
#define PATTERN_NAMES                                                                              \
    "trivial no_comm stencil_1d stencil_1d_periodic dom tree fft all_to_all nearest spread "       \
    "random_nearest"

typedef enum pattern {
    PATTERN_TRIVIAL,
    PATTERN_NO_COMM,
    PATTERN_STENCIL,
    PATTERN_PERIODIC_STENCIL,
    PATTERN_SWEEP,
    PATTERN_TREE,
    PATTERN_FFT,
    PATTERN_ALL_TO_ALL,
    PATTERN_NEAREST,
    PATTERN_SPREAD,
    PATTERN_RANDOM_NEAREST
} pattern;

typedef struct task_graph {
    const app *app; /* for its random numbers */
    pattern pattern;
    int64_t width, steps;
    int64_t radix; /* inputs of the last three patterns; at most MOST_INPUT_RUNS */
} task_graph;

/* The points that have a task. Step -1 stands for the initial values, which all points have. */
interval points_in_step(const task_graph *g, int64_t step);

/* Fills in the runs of points that a task reads. No point is in two. */
void list_inputs(const task_graph *g, int64_t step, int64_t point, point_list *inputs);

/* Among these steps, each is like the one a period before it. */
interval repeating_steps(const task_graph *g);
int64_t pattern_period(const task_graph *g);

#endif
