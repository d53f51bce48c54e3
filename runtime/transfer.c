/* Manual transfers, as tasks without a kernel. */
#include "core/view.h"
#include "runtime/dispatch.h"
#include "scheduler/graph/array.h"

#include <cleave/transfer.h>

static cleave_status submit_action(const char *name, task_hooks hooks, const cleave_arg *args,
                                   int count, cleave_devices devices,
                                   const cleave_options *options) {
    submission s;
    cleave_future **done;
    CLEAVE_TRY(view_check(&args[0].view));
    CLEAVE_TRY(submission_from_options(options, name, TASK_MOVE, &s, &done));
    s.hooks = hooks;
    s.task.args = args;
    s.task.arg_count = count;
    s.task.devices = devices;
    s.traits.ignores_poison = true;
    return dispatch_submit(array_of(&args[0].view)->runtime, &s, done);
}

cleave_status cleave_replicate(cleave_view view, cleave_devices devices,
                               const cleave_options *options) {
    CLEAVE_TRY(view_check(&view));
    cleave_arg args[CLEAVE_MAX_DEVICES];
    int count = 0;
    cleave_devices rest = devices ? devices : runtime_listed(array_of(&view)->runtime);
    do
        args[count++] = cleave_on(lowest_bit(rest), cleave_in(view));
    while (rest &= rest - 1);
    return submit_action("replicate", (task_hooks){0}, args, count, 0, options);
}

cleave_status cleave_prefetch(cleave_view view, int index, const cleave_options *options) {
    cleave_arg arg = cleave_on(index, cleave_in(view));
    return submit_action("prefetch", (task_hooks){0}, &arg, 1, 0, options);
}

cleave_status cleave_update_host(cleave_view view, const cleave_options *options) {
    cleave_arg arg = cleave_in(view);
    return submit_action("update_host", (task_hooks){0}, &arg, 1, 0, options);
}

/* After a reshape a view may come back to each part again and again. The region around it, which
 * its boxes would bring anyway, has one box in each. */
static cleave_view with_few_boxes(const cleave_view *view) {
    const store *s = &array_of(view)->store;
    region footprint;
    bool exact;
    for (cleave_part part = {0}; cleave_next_part(*view, &part);)
        if (part.number > partition_count(&s->partition) && s->geometry.axes <= CLEAVE_MAX_DIMS &&
            geometry_footprint(&s->geometry, view, &footprint, &exact) == CLEAVE_OK)
            return array_region_view(array_of(view), &footprint);
    return *view;
}

static cleave_status send_parts_home(const cleave_view *given, cleave_group *group) {
    const cleave_view boxed = with_few_boxes(given), *view = &boxed;
    const machine *m = &array_of(view)->runtime->machine;
    int64_t sent[CLEAVE_MAX_DEVICES] = {0};
    cleave_devices with_room = 0;
    for (cleave_part part = {0}; cleave_next_part(*view, &part);) {
        region footprint;
        bool exact;
        const geometry *g = &array_of(view)->store.geometry;
        CLEAVE_TRY(geometry_footprint(g, &part.view, &footprint, &exact));
        int64_t bytes = region_volume(&footprint) * g->cell_size;
        if (part.device == NO_HOME) {
            const partition *p = &array_of(view)->store.partition;
            for (int i = 0; i < p->device_count; i++)
                with_room |=
                    bytes <= m->devices[p->devices[i]].budget ? CLEAVE_ON(p->devices[i]) : 0;
        } else if (bytes <= m->devices[part.device].budget - sent[part.device]) {
            sent[part.device] += bytes;
            CLEAVE_TRY(cleave_prefetch(part.view, part.device, &CLEAVE_OPTIONS(.group = group)));
        }
    }
    return with_room ? cleave_replicate(*view, with_room, &CLEAVE_OPTIONS(.group = group))
                     : CLEAVE_OK;
}

cleave_status cleave_update_device(cleave_view view, const cleave_options *options) {
    CLEAVE_TRY(view_check(&view));
    cleave_group *group;
    CLEAVE_TRY(cleave_group_begin(array_of(&view)->runtime, options, &group));
    return cleave_group_end(group, cleave_dtype_size(view.dtype) > 0 ? send_parts_home(&view, group)
                                                                     : CLEAVE_OK);
}

/* The padding next to a region goes with it, since the program cannot name that. */
static void add_padding(const array_object *array, region *r) {
    const geometry *g = &array->store.geometry;
    const int64_t padding = array_padding(array);
    for (int a = 0; a < g->ndim && padding > 0; a++) {
        span s = r->axis[a];
        int64_t before = s.start == padding ? padding : 0;
        int64_t after = span_last(s) + 1 == g->extent[a] - padding ? padding : 0;
        if (s.step == 1)
            r->axis[a] = span_make(s.start - before, 1, before + s.count + after);
    }
}

/* From each of the task's allowed devices. */
static cleave_status evict(task *t, obstacle *o) {
    cleave_runtime *rt = t->runtime;
    const need *n = &t->needs[0];
    if (!n->slice->region)
        return CLEAVE_OK;
    region cells;
    region_copy(&cells, n->slice->region);
    add_padding(array_of_store(n->store), &cells);
    for (cleave_devices rest = t->allowed; rest; rest &= rest - 1) {
        const device *d = &rt->machine.devices[lowest_bit(rest)];
        if (d != rt->machine.host && device_is_here(d))
            CLEAVE_TRY(coherence_evict(&rt->coherence, n->store, &cells, d, o));
    }
    /* It finishes with the write-backs, which are the writes that are still unfinished. */
    return store_hazards(n->store, &cells, false, &rt->waits);
}

/* Padding mirrors cells far from it, so it is cured only with all of them. */
static cleave_status cure(task *t, obstacle *o) {
    (void)o;
    const need *n = &t->needs[0];
    if (!n->slice->region)
        return CLEAVE_OK;
    const geometry *g = &n->store->geometry;
    region padded;
    region_copy(&padded, n->slice->region);
    add_padding(array_of_store(n->store), &padded);
    bool is_all = region_volume(&padded) * g->cell_size == geometry_bytes(g);
    return store_cure(n->store, is_all ? &padded : n->slice->region);
}

/* Ordered like a write, so that its task falls between the tasks around it. It changes no value,
 * so the view may be a broadcast one, whose repeats are left out. */
static cleave_arg in_program_order(cleave_view view) {
    for (int d = 0; view.status == CLEAVE_OK && d < min64(view.ndim, CLEAVE_MAX_DIMS); d++)
        if (view.strides[d] == 0)
            view.shape[d] = min64(view.shape[d], 1);
    return cleave_for_children(cleave_inout(view));
}

cleave_status cleave_evict(cleave_view view, cleave_devices devices,
                           const cleave_options *options) {
    cleave_arg arg = in_program_order(view);
    return submit_action("evict", (task_hooks){.prepare = evict}, &arg, 1, devices, options);
}

cleave_status cleave_clear_failure(cleave_view view, const cleave_options *options) {
    cleave_arg arg = in_program_order(view);
    return submit_action("clear_failure", (task_hooks){.prepare = cure}, &arg, 1, 0, options);
}

cleave_status cleave_locate(cleave_view view, cleave_location *location) {
    CLEAVE_TRY(view_check(&view));
    if (!location)
        return FAIL(CLEAVE_ERR_INVALID, "locating a view needs an output");
    cleave_runtime *rt = array_of(&view)->runtime;
    const store *s = &array_of(&view)->store;
    cleave_location found = {runtime_listed(rt), true};
    if (cleave_count(view) * cleave_dtype_size(view.dtype) > 0) {
        region footprint;
        bool exact;
        CLEAVE_TRY(geometry_footprint(&s->geometry, &view, &footprint, &exact));
        runtime_lock(rt);
        found.host = store_is_valid_on(s, &footprint, rt->machine.host);
        for (int d = 0; d < rt->machine.count; d++)
            if (!store_is_valid_on(s, &footprint, &rt->machine.devices[d]))
                found.devices &= ~CLEAVE_ON(d);
        runtime_unlock(rt);
    }
    *location = found;
    return CLEAVE_OK;
}
