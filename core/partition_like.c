/* Copies a partition, or derives one from the boxes of a view. */
#include "core/partition_like.h"

#include "core/error.h"

#include <string.h>

/* `p` has its splits, which still point to the tables of `from`. */
static cleave_status copy_tables(partition *p, const partition *from) {
    if (!from->homes)
        return CLEAVE_OK;
    CLEAVE_TRY(partition_add_tables(p));
    memcpy(p->homes, from->homes, (size_t)partition_count(p) * sizeof *p->homes);
    for (int s = 0; s < p->split_count; s++)
        memcpy(p->split[s].cuts, from->split[s].cuts,
               (size_t)(p->split[s].parts + 1) * sizeof *p->split[s].cuts);
    return CLEAVE_OK;
}

cleave_status partition_copy(partition *p, const partition *from, const geometry *g) {
    const int64_t padding = p->padding;
    *p = *from;
    p->padding = padding;
    for (int s = 0; s < p->split_count; s++)
        p->split[s].axis = geometry_axis(g, from->split[s].axis);
    return copy_tables(p, from);
}

/* For each axis of the array, the view's axis that runs along it, or -1. Fails unless each of the
 * view's axes repeats one cell, or goes forward along an axis of its own. */
static bool match_axes(const geometry *g, const cleave_view *view, const int64_t *corner,
                       int *view_axes) {
    for (int a = 0; a < g->axes; a++)
        view_axes[a] = -1;
    for (int d = 0; d < view->ndim; d++) {
        if (view->shape[d] == 1 || view->strides[d] == 0)
            continue;
        int a = partition_axis_of_stride(g, corner, view->strides[d], view->shape[d]);
        if (a < 0 || view_axes[a] >= 0)
            return false;
        view_axes[a] = d;
    }
    return true;
}

static void slice_split(axis_split *split, int64_t start, int64_t step, int64_t length) {
    if (length == split->length)
        return;
    if (!split->sliced.step) {
        split->sliced.length = split->length;
        split->sliced.step = 1;
    }
    split->sliced.start += start * split->sliced.step;
    split->sliced.step *= step;
    split->length = length;
}

/* A plain slice that touches most of the parts keeps them all, which takes no search for them. */
static bool slice_splits(partition *p, const geometry *g, const cleave_view *view) {
    int64_t corner[REGION_MAX_AXES];
    int view_axes[REGION_MAX_AXES];
    geometry_locate(g, view->offset, corner);
    if (!match_axes(g, view, corner, view_axes))
        return false;
    region cells;
    geometry_whole(g, &cells);
    for (int s = 0; s < p->split_count; s++) {
        int a = p->split[s].axis, d = view_axes[a];
        if (d < 0)
            return false;
        cells.axis[a] = span_make(corner[a], view->strides[d] / g->pitch[a], view->shape[d]);
        if (corner[a] < p->padding || span_last(cells.axis[a]) >= g->extent[a] - p->padding)
            return false;
    }
    int64_t touched = partition_count_under(p, &cells);
    for (axis_split *split = p->split; split < p->split + p->split_count; split++) {
        span kept = cells.axis[split->axis];
        slice_split(split, kept.start - p->padding, kept.step, kept.count);
        split->axis = view_axes[split->axis];
    }
    return 2 * touched > partition_count(p);
}

/* Counts the view's runs along an axis, and lists their ends if `cuts` is given. */
static int64_t list_runs(const partition *from, const geometry *g, const cleave_view *view,
                         int axis, int64_t *cuts) {
    int64_t runs = 0;
    for (int64_t end = 0; end < view->shape[axis];) {
        end = partition_end_of_run(from, g, view, axis, end);
        runs++;
        if (cuts)
            cuts[runs] = end;
    }
    return runs;
}

/* A reshape may be cut along every axis, into far more boxes than there are parts. So after the
 * first axis that is cut, others are followed only while the array itself has as many. */
static void choose_splits(partition *p, const partition *from, const geometry *g,
                          const cleave_view *view) {
    for (int d = 0; d < view->ndim && p->split_count < from->split_count; d++) {
        int64_t runs = list_runs(from, g, view, d, NULL);
        bool fits = p->split_count == 0 || runs <= partition_count(from) / partition_count(p);
        if (runs > 1 && fits)
            p->split[p->split_count++] =
                (axis_split){.axis = d, .length = view->shape[d], .parts = runs};
    }
    if (p->split_count == 0)
        p->split[p->split_count++] = (axis_split){.length = view->shape[0], .parts = 1};
}

cleave_status partition_follow(partition *p, const partition *from, const geometry *g,
                               const cleave_view *view) {
    partition sliced = *from;
    if (slice_splits(&sliced, g, view)) {
        sliced.padding = p->padding;
        *p = sliced;
        return copy_tables(p, from);
    }
    choose_splits(p, from, g, view);
    CLEAVE_TRY(partition_add_tables(p));
    for (int s = 0; s < p->split_count; s++)
        (void)list_runs(from, g, view, p->split[s].axis, p->split[s].cuts);
    for (int64_t part = partition_count(p) - 1; part >= 0; part--) {
        int64_t corner = view->offset, rest = part;
        for (int s = p->split_count - 1; s >= 0; rest /= p->split[s--].parts)
            corner += p->split[s].cuts[rest % p->split[s].parts] * view->strides[p->split[s].axis];
        p->homes[part] = partition_home(from, partition_find_offset(from, g, corner));
    }
    return CLEAVE_OK;
}
