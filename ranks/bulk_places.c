/* Finds memory for the pieces of a large message. */
#include "ranks/bulk_places.h"

#include "core/device_range.h"
#include "scheduler/execute/kernel_call.h"

#define CONTAINERS_EACH(each, n)                                                                   \
    for (instance * (each) =                                                                       \
             instance_of_node(tree_first(&(n)->store->instances, (n)->slice->region));             \
         (each); (each) = instance_of_node(tree_next(&(each)->node, (n)->slice->region)))          \
        if (region_contains((each)->layout.region, (n)->slice->region))

/* Higher for fewer copies, and then for leaving the GPUs' links alone. */
static int merit_as_source(const need *n, const instance *i, bool takes_gpu_memory) {
    slice_map(n->slice, &n->store->geometry, &i->layout, (uintptr_t)i->data, i->id);
    bool on_gpu = device_is_gpu(instance_device(i));
    return 2 * (n->slice->local.contiguous && (!on_gpu || takes_gpu_memory)) + !on_gpu;
}

static instance *best_source(const task *t, const need *n) {
    instance *best = NULL;
    int best_merit = -1;
    CONTAINERS_EACH(i, n) {
        int merit = merit_as_source(n, i, t->runtime->cluster->transport.takes_gpu_memory);
        if (merit > best_merit && instance_holds(i, n->slice->region)) {
            best = i;
            best_merit = merit;
        }
    }
    return best;
}

cleave_status bulk_pin_sources(task *t, obstacle *o) {
    need *end = t->needs + t->arg_count;
    coherence_unpin(t->needs, t->arg_count);
    for (need *n = t->needs; n < end; n++) {
        n->device = t->device;
        n->reads = n->slice->region && !best_source(t, n);
    }
    CLEAVE_TRY(coherence_prepare(&t->runtime->coherence, t->needs, t->arg_count, o));
    for (need *n = t->needs; n < end && !obstacle_exists(o); n++) {
        if (n->reads || !n->slice->region)
            continue;
        n->reads = true;
        n->instance = best_source(t, n);
        n->device = instance_device(n->instance);
        instance_pin(n->instance);
    }
    return CLEAVE_OK;
}

static bool has_instance_on(const need *n, const device *d) {
    CONTAINERS_EACH(i, n)
    if (instance_device(i) == d)
        return true;
    return false;
}

/* A piece with gaps stays on the host, where writing it can never mean fetching those. */
static bool is_box(const need *n) {
    region bounds;
    region_bounds(n->slice->region, &bounds);
    return n->slice->exact && region_equal(n->slice->region, &bounds);
}

/* A message may come long before its reader runs, so it evicts nothing. */
void bulk_choose_targets(task *t, const int *devices) {
    machine *m = &t->runtime->machine;
    int64_t taken[CLEAVE_MAX_DEVICES] = {0};
    for (int i = 0; i < t->arg_count; i++) {
        need *n = &t->needs[i];
        device *d = devices[i] >= 0 ? &m->devices[devices[i]] : NULL;
        if (!d || !device_is_here(d) || !n->slice->region || !is_box(n))
            continue;
        int64_t *others = &taken[device_slot(d->index)];
        int64_t bytes = region_volume(n->slice->region) * n->store->geometry.cell_size;
        if (has_instance_on(n, d))
            bytes = 0;
        if (bytes > d->budget - d->used - *others)
            continue;
        *others += bytes;
        n->device = d;
    }
}

/* What a device refuses after all, the host takes. */
cleave_status bulk_reserve_targets(task *t, obstacle *o) {
    coherence *c = &t->runtime->coherence;
    cleave_status status = coherence_prepare(c, t->needs, t->arg_count, o);
    if (status == CLEAVE_OK)
        return CLEAVE_OK;
    bool was_on_host = true;
    coherence_unpin(t->needs, t->arg_count);
    for (need *n = t->needs; n < t->needs + t->arg_count; n++) {
        was_on_host &= n->device == t->device;
        n->device = t->device;
    }
    if (was_on_host)
        return status;
    return obstacle_exists(o) ? CLEAVE_OK : coherence_prepare(c, t->needs, t->arg_count, o);
}

piece_place bulk_place_of(const task *t, int index) {
    cleave_buffer b;
    describe_argument(t, index, &b);
    piece_place place = {t->needs[index].device, {b.data, b.data, b.item_size, b.ndim}};
    for (int d = 0; d < b.ndim; d++)
        place.cells.axis[d] = (struct strided_axis){b.shape[d], b.strides[d], b.strides[d]};
    strided_simplify(&place.cells);
    return place;
}
