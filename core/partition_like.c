/* Copies a partition, or derives one from the boxes of a view. */
#include "core/partition_like.h"

#include "core/error.h"

#include <string.h>

cleave_status partition_copy(partition *p, const partition *from, const geometry *g) {
    const int64_t padding = p->padding;
    *p = *from;
    p->padding = padding;
    for (int s = 0; s < p->split_count; s++)
        p->split[s].axis = geometry_axis(g, from->split[s].axis);
    if (!from->homes)
        return CLEAVE_OK;
    CLEAVE_TRY(partition_add_tables(p));
    memcpy(p->homes, from->homes, (size_t)partition_count(p) * sizeof *p->homes);
    for (int s = 0; s < p->split_count; s++)
        memcpy(p->split[s].cuts, from->split[s].cuts,
               (size_t)(p->split[s].parts + 1) * sizeof *p->split[s].cuts);
    return CLEAVE_OK;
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
