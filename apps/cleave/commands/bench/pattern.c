/* The eleven dependence patterns. docs/cli.md defines them. */
#include "pattern.h"

#define VARIANTS 3        /* of spread and random_nearest, which take them in turn */
#define RANDOM_SHARE 0.25 /* of its neighbours that random_nearest reads */

static int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t greater(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static int64_t doublings_to(int64_t width) {
    int64_t doublings = 0;
    while (INT64_C(1) << doublings < width)
        doublings++;
    return doublings;
}

/* A sweep's steps are the diagonals of a grid, which cannot have more columns than diagonals. */
static int64_t sweep_columns(const task_graph *g) {
    return lesser(g->width, g->steps);
}

interval points_in_step(const task_graph *g, int64_t step) {
    if (step >= 0 && g->pattern == PATTERN_SWEEP)
        return (interval){greater(0, step + sweep_columns(g) - g->steps),
                          lesser(step + 1, sweep_columns(g))};
    if (step >= 0 && g->pattern == PATTERN_TREE && step < doublings_to(g->width))
        return (interval){0, INT64_C(1) << step};
    return (interval){0, g->width};
}

int64_t pattern_period(const task_graph *g) {
    if (g->pattern == PATTERN_FFT)
        return greater(doublings_to(g->width), 1);
    return g->pattern == PATTERN_SPREAD || g->pattern == PATTERN_RANDOM_NEAREST ? VARIANTS : 1;
}

interval repeating_steps(const task_graph *g) {
    if (g->pattern == PATTERN_SWEEP)
        return (interval){sweep_columns(g), g->steps - sweep_columns(g) + 1};
    if (g->pattern == PATTERN_TREE)
        return (interval){doublings_to(g->width), g->steps};
    /* Without inputs a replayed task cannot tell its step, and the last step must. */
    return (interval){0, g->steps - (g->pattern == PATTERN_TRIVIAL)};
}

/* Adds those of the points from `first` to `last` that are `within`. Runs that meet are equal, or
 * the later one is a single point. */
static void add_run(point_list *list, interval within, int64_t first, int64_t last) {
    interval run = {greater(first, within.begin), lesser(last + 1, within.end)};
    for (int i = 0; i < list->count; i++)
        if (list->runs[i].begin <= run.begin && run.end <= list->runs[i].end)
            return;
    if (run.begin < run.end)
        list->runs[list->count++] = run;
}

static void add_point(point_list *list, interval within, int64_t point) {
    add_run(list, within, point, point);
}

static bool is_drawn(const task_graph *g, int64_t step, int64_t point, int64_t neighbour) {
    int64_t edge = (step % VARIANTS * g->width + point) * g->width + neighbour;
    return app_uniform(g->app, (uint64_t)edge) < RANDOM_SHARE;
}

void list_inputs(const task_graph *g, int64_t step, int64_t point, point_list *inputs) {
    interval before = points_in_step(g, step - 1);
    int64_t nearest_first = point - g->radix / 2, nearest_last = nearest_first + g->radix - 1;
    inputs->count = 0;
    switch (g->pattern) {
    case PATTERN_TRIVIAL:
        break;
    case PATTERN_NO_COMM:
        add_point(inputs, before, point);
        break;
    case PATTERN_STENCIL:
        add_run(inputs, before, point - 1, point + 1);
        break;
    case PATTERN_PERIODIC_STENCIL:
        add_run(inputs, before, point - 1, point + 1);
        add_point(inputs, before, (point + g->width - 1) % g->width);
        add_point(inputs, before, (point + 1) % g->width);
        break;
    case PATTERN_SWEEP:
        add_run(inputs, before, point - 1, point);
        break;
    case PATTERN_TREE:
        add_point(inputs, before, point / 2);
        break;
    case PATTERN_FFT: {
        int64_t levels = pattern_period(g), distance = INT64_C(1) << (step + levels - 1) % levels;
        for (int side = -1; side <= 1; side++)
            add_point(inputs, before, point + side * distance);
        break;
    }
    case PATTERN_ALL_TO_ALL:
        add_run(inputs, before, 0, g->width - 1);
        break;
    case PATTERN_NEAREST:
        add_run(inputs, before, nearest_first, nearest_last);
        break;
    case PATTERN_SPREAD:
        add_point(inputs, before, point);
        for (int64_t i = 1; i < g->radix; i++)
            add_point(inputs, before,
                      (point + i * g->width / g->radix + step % VARIANTS) % g->width);
        break;
    case PATTERN_RANDOM_NEAREST:
        for (int64_t neighbour = nearest_first; neighbour <= nearest_last; neighbour++)
            if (neighbour == point || is_drawn(g, step, point, neighbour))
                add_point(inputs, before, neighbour);
        break;
    }
}
