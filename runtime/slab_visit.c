/* Finds a rank's slab of a view, and brings its cells to the rank. */
#include "runtime/slab_visit.h"

#include "core/device_range.h"
#include "core/view.h"
#include "ranks/agreement.h"
#include "scheduler/graph/array.h"

#include <cleave/ranks.h>
#include <cleave/slab.h>

/* The box around some parts, and how many of its elements they have. */
typedef struct hull {
    cleave_part box;
    int64_t filled;
} hull;

static void hull_add(hull *h, const cleave_part *part) {
    if (h->filled == 0)
        h->box = *part;
    for (int d = 0; d < part->view.ndim; d++) {
        h->box.begin[d] = min64(h->box.begin[d], part->begin[d]);
        h->box.end[d] = max64(h->box.end[d], part->end[d]);
    }
    h->filled += cleave_count(part->view);
}

static cleave_part whole_slab(const cleave_view *view) {
    cleave_part whole = {.device = NO_HOME, .view = *view}, first = {0};
    memcpy(whole.end, view->shape, (size_t)view->ndim * sizeof *whole.end);
    if (cleave_next_part(*view, &first))
        whole.device = first.device;
    return whole;
}

/* It is empty along the first axis that the view is cut on, so that its shape goes with the
 * others'.
 */
static cleave_part empty_slab(const cleave_view *view) {
    cleave_part slab = whole_slab(view), first = {0};
    int axis = 0;
    slab.device = NO_HOME;
    if (!cleave_next_part(*view, &first))
        return slab;
    while (axis < view->ndim && first.end[axis] == view->shape[axis])
        axis++;
    slab.end[axis < view->ndim ? axis : 0] = 0;
    return slab;
}

static cleave_status hull_finish(const hull *h, const cleave_view *view, cleave_part *result) {
    if (view->ndim == 0)
        return FAIL(CLEAVE_ERR_INVALID, "a view of array '%s' without axes has no slabs",
                    cleave_name_of(*view));
    cleave_part slab = h->filled > 0 ? h->box : empty_slab(view);
    slab.number = 0;
    slab.view = *view;
    for (int d = 0; d < view->ndim; d++)
        view_narrow(&slab.view, d, slab.begin[d], slab.end[d]);
    if (cleave_count(slab.view) != h->filled)
        return FAIL(CLEAVE_ERR_INVALID,
                    "rank %d's parts of array '%s' are not side by side, so they are no slab",
                    cleave_rank(cleave_runtime_of(*view)), cleave_name_of(*view));
    *result = slab;
    return CLEAVE_OK;
}

cleave_status cleave_slab_find(cleave_view view, cleave_part *slab) {
    CLEAVE_TRY(view_check(&view));
    if (!slab)
        return FAIL(CLEAVE_ERR_INVALID, "finding a slab needs an output");
    const array_object *array = array_of(&view);
    const cleave_runtime *rt = array->runtime;
    if (!rt->cluster) {
        *slab = whole_slab(&view);
        return CLEAVE_OK;
    }
    hull h = {0};
    for (cleave_part part = {0};
         partition_next_box(&array->store.partition, &array->store.geometry, &view, &part);)
        if (range_has(cleave_rank_devices(rt, cleave_rank(rt)),
                      part.device == NO_HOME ? 0 : part.device))
            hull_add(&h, &part);
    return hull_finish(&h, &view, slab);
}

static cleave_status find_in_section(section *s, cleave_part *slab) {
    if (!s->cluster) {
        *slab = whole_slab(s->plan.leader);
        return CLEAVE_OK;
    }
    hull h = {0};
    for (cleave_part part = {0}; section_next_part(s, &part);)
        hull_add(&h, &part);
    return hull_finish(&h, s->plan.leader, slab);
}

cleave_status slab_visit_begin(section *s, cleave_runtime *rt, const section_plan *plan,
                               cleave_part *slab) {
    CLEAVE_TRY(runtime_check_may_wait(plan->name));
    CLEAVE_TRY(section_begin(s, rt, plan));
    cleave_status status = section_check_not_held(s, slab ? find_in_section(s, slab) : CLEAVE_OK);
    return status == CLEAVE_OK ? CLEAVE_OK : section_end(s, status);
}

cleave_status slab_visit_agree(const section *s, cleave_status status) {
    return s->cluster ? agreement_exchange(s->cluster, s->plan.name, status) : status;
}

cleave_status slab_visit_end(section *s, cleave_status status) {
    return section_end(s, slab_visit_agree(s, status));
}
