/* Random access to the boxes of a view. */
#include "core/part_walk.h"

#include <stdlib.h>

bool view_find_axes(const geometry *g, const cleave_view *view, view_axes *axes) {
    unsigned taken = 0;
    geometry_locate(g, view->offset, axes->first);
    for (int d = 0; d < view->ndim; d++) {
        int64_t stride = view->shape[d] > 1 ? view->strides[d] : 0;
        int a = 0;
        while (a < g->ndim && (g->pitch[a] > abs64(stride) || g->extent[a] == 1))
            a++;
        axes->axis[d] = a;
        axes->step[d] = 0;
        if (a == g->ndim)
            continue;
        axes->step[d] = stride / g->pitch[a];
        int64_t last = axes->first[a] + axes->step[d] * (view->shape[d] - 1);
        if (stride % g->pitch[a] != 0 || taken >> a & 1 || last < 0 || last >= g->extent[a])
            return false;
        taken |= 1U << a;
    }
    return true;
}

static int64_t floor_div(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

void view_box_around(const geometry *g, const cleave_view *view, const region *cells, box *around) {
    view_axes axes;
    bool is_regular = view_find_axes(g, view, &axes);
    for (int d = 0; d < view->ndim; d++) {
        around->begin[d] = 0;
        around->end[d] = view->shape[d];
        if (!is_regular || axes.step[d] == 0)
            continue;
        const span s = cells->axis[axes.axis[d]];
        const int64_t first = axes.first[axes.axis[d]], step = abs64(axes.step[d]);
        const int64_t near = axes.step[d] > 0 ? s.start - first : first - span_last(s);
        around->begin[d] = floor_div(near, step);
        around->end[d] = floor_div(near + span_last(s) - s.start, step) + 1;
    }
}

static const axis_split *split_along(const partition *p, int axis) {
    for (const axis_split *split = p->split; split < p->split + p->split_count; split++)
        if (split->axis == axis)
            return split;
    return NULL;
}

/* A run is what a box takes of one axis. */
typedef struct run {
    int64_t index, begin;
} run;

static run run_by_arithmetic(const axis_split *split, int64_t first, int64_t position) {
    int64_t from = axis_split_find(split, min64(max64(first, 0), split->length - 1));
    int64_t to = axis_split_find(split, min64(max64(first + position, 0), split->length - 1));
    run r = {to - from, to == from ? 0 : axis_split_cut(split, to) - first};
    for (int64_t i = from + 1; split->cuts && i < to; i++)
        r.index -= split->cuts[i] == split->cuts[i + 1];
    return r;
}

static run run_at(const partition *p, const geometry *g, const cleave_view *view,
                  const view_axes *axes, int d, int64_t position) {
    run r = {0};
    if (axes) {
        const axis_split *split = axes->step[d] ? split_along(p, axes->axis[d]) : NULL;
        if (!split)
            return r;
        if (axes->step[d] == 1 && split->sliced.step <= 1)
            return run_by_arithmetic(split, axes->first[split->axis] - p->padding, position);
    }
    for (int64_t end; (end = partition_end_of_run(p, g, view, d, r.begin)) <= position;)
        r = (run){r.index + 1, end};
    return r;
}

int64_t partition_count_boxes(const partition *p, const geometry *g, const cleave_view *view) {
    view_axes found;
    const view_axes *axes = view_find_axes(g, view, &found) ? &found : NULL;
    int64_t count = 1;
    for (int d = 0; d < view->ndim; d++)
        count *= run_at(p, g, view, axes, d, view->shape[d] - 1).index + 1;
    return count;
}

typedef struct walk {
    const partition *partition;
    const geometry *geometry;
    const cleave_view *view;
    const box *within;
    run first[CLEAVE_MAX_DIMS];
    int64_t runs[CLEAVE_MAX_DIMS];
    box at;
    box_list *found;
} walk;

static cleave_status walk_from(walk *w, int d, int64_t index, int64_t offset) {
    const partition *p = w->partition;
    if (d == w->view->ndim) {
        int home = partition_home(p, partition_find_offset(p, w->geometry, offset));
        return VECTOR_PUSH(w->found, ((numbered_box){index + 1, home, w->at}));
    }
    for (run r = w->first[d]; r.begin < w->within->end[d]; r = (run){r.index + 1, w->at.end[d]}) {
        w->at.begin[d] = r.begin;
        w->at.end[d] = partition_end_of_run(p, w->geometry, w->view, d, r.begin);
        CLEAVE_TRY(walk_from(w, d + 1, index * w->runs[d] + r.index,
                             offset + r.begin * w->view->strides[d]));
    }
    return CLEAVE_OK;
}

cleave_status partition_list_boxes(const partition *p, const geometry *g, const cleave_view *view,
                                   const box *within, box_list *found) {
    view_axes regular;
    const view_axes *axes = view_find_axes(g, view, &regular) ? &regular : NULL;
    box inside = {0};
    walk w = {p, g, view, &inside, .found = found};
    for (int d = 0; d < view->ndim; d++) {
        inside.begin[d] = max64(within->begin[d], 0);
        inside.end[d] = min64(within->end[d], view->shape[d]);
        if (inside.begin[d] >= inside.end[d])
            return CLEAVE_OK;
        w.first[d] = run_at(p, g, view, axes, d, inside.begin[d]);
        w.runs[d] = d > 0 ? run_at(p, g, view, axes, d, view->shape[d] - 1).index + 1 : 0;
    }
    return walk_from(&w, 0, 0, view->offset);
}

static int compare_numbers(const void *a, const void *b) {
    const numbered_box *x = a, *y = b;
    return (x->number > y->number) - (x->number < y->number);
}

void box_list_sort(box_list *boxes) {
    if (boxes->count < 2)
        return;
    qsort(boxes->items, (size_t)boxes->count, sizeof *boxes->items, compare_numbers);
    int64_t kept = 1;
    for (int64_t i = 1; i < boxes->count; i++)
        if (boxes->items[i].number != boxes->items[kept - 1].number)
            boxes->items[kept++] = boxes->items[i];
    boxes->count = kept;
}

int64_t partition_longest_box(const partition *p, const cleave_view *view, const view_axes *axes,
                              int d) {
    const axis_split *split = axes->step[d] ? split_along(p, axes->axis[d]) : NULL;
    if (!split)
        return view->shape[d];
    int64_t whole = split->sliced.step ? split->sliced.length : split->length;
    int64_t longest = split->cuts ? 0 : split->block ? split->block : ceil_div(whole, split->parts);
    for (int64_t i = 0; split->cuts && i < split->parts; i++)
        longest = max64(longest, split->cuts[i + 1] - split->cuts[i]);
    longest = ceil_div(longest, max64(split->sliced.step, 1));
    return min64(ceil_div(longest, abs64(axes->step[d])), view->shape[d]);
}
