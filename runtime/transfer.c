/* Manual transfers, as tasks without a kernel. */
#include "core/view.h"
#include "ranks/section.h"
#include "runtime/dispatch.h"
#include "scheduler/graph/array.h"

#include <cleave/transfer.h>

/* `given` has the task's name, its hooks and its devices. */
static cleave_status submit_action(submission given, cleave_arg arg,
                                   const cleave_options *options) {
    submission s;
    cleave_future **done;
    CLEAVE_TRY(view_check(&arg.view));
    CLEAVE_TRY(submission_from_options(options, given.name, TASK_MOVE, &s, &done));
    s.hooks = given.hooks;
    s.to_each_device = given.to_each_device;
    s.task.args = &arg;
    s.task.arg_count = 1;
    s.task.devices = given.task.devices;
    s.task.device_range = given.task.device_range;
    s.traits.ignores_poison = true;
    return dispatch_submit(array_of(&arg.view)->runtime, &s, done);
}

static cleave_status replicate(const cleave_view *view, cleave_devices mask,
                               cleave_device_range range, const cleave_options *options) {
    CLEAVE_TRY(view_check(view));
    submission s = {.name = "replicate", .to_each_device = true};
    bool is_all = mask ? mask == CLEAVE_ALL_DEVICES : range.first == 0 && range.count == 0;
    s.task.devices = is_all ? 0 : mask;
    s.task.device_range = is_all ? runtime_scope(array_of(view)->runtime) : range;
    return submit_action(s, cleave_in(*view), options);
}

cleave_status cleave_replicate(cleave_view view, cleave_devices devices,
                               const cleave_options *options) {
    return replicate(&view, devices, (cleave_device_range){0}, options);
}

cleave_status cleave_replicate_on_range(cleave_view view, cleave_device_range devices,
                                        const cleave_options *options) {
    return replicate(&view, 0, devices, options);
}

cleave_status cleave_prefetch(cleave_view view, int index, const cleave_options *options) {
    return submit_action((submission){.name = "prefetch"}, cleave_on(index, cleave_in(view)),
                         options);
}

cleave_status cleave_update_host(cleave_view view, const cleave_options *options) {
    return submit_action((submission){.name = "update_host"}, cleave_in(view), options);
}

/* After a reshape a view may come back to each part again and again. The region around it, which
 * its boxes would bring anyway, has one box in each. */
static cleave_view with_few_boxes(const cleave_view *view) {
    const store *s = &array_of(view)->store;
    region footprint;
    bool exact;
    if (cleave_count(*view) > 0 && s->geometry.axes <= CLEAVE_MAX_DIMS &&
        partition_count_boxes(&s->partition, &s->geometry, view) > partition_count(&s->partition) &&
        geometry_footprint(&s->geometry, view, &footprint, &exact) == CLEAVE_OK)
        return array_region_view(array_of(view), &footprint);
    return *view;
}

/* The devices with room are named in ranges, of which there is usually one. */
static cleave_status replicate_where_it_fits(const cleave_view *view, int64_t bytes,
                                             const cleave_options *options) {
    const cleave_runtime *rt = array_of(view)->runtime;
    const device_set devices =
        device_set_within(array_of(view)->store.partition.devices, runtime_scope(rt));
    if (devices.count == 0)
        return CLEAVE_OK;
    if (!devices.bits && bytes <= machine_tightest(&rt->machine, devices)->budget)
        return cleave_replicate_on_range(*view, device_set_range_around(devices), options);
    cleave_devices first_ones = 0;
    cleave_device_range run = {0};
    FOR_EACH_DEVICE (d, devices) {
        bool fits = bytes <= rt->machine.devices[d].budget;
        if (fits && device_set_end(devices) <= CLEAVE_MAX_DEVICES) {
            first_ones |= CLEAVE_ON(d);
        } else if (fits) {
            run = (cleave_device_range){d - run.count, run.count + 1};
        } else if (run.count > 0) {
            CLEAVE_TRY(cleave_replicate_on_range(*view, run, options));
            run.count = 0;
        }
    }
    if (run.count > 0)
        return cleave_replicate_on_range(*view, run, options);
    return first_ones ? cleave_replicate(*view, first_ones, options) : CLEAVE_OK;
}

static cleave_status send_own_parts_home(const section *s, cleave_group *group) {
    const cleave_view *view = s->plan.leader;
    const machine *m = &array_of(view)->runtime->machine;
    const geometry *g = &array_of(view)->store.geometry;
    const cleave_options within = CLEAVE_OPTIONS(.group = group);
    int64_t sent[CLEAVE_MAX_DEVICES] = {0};
    for (cleave_part part = {0}; section_next_part(s, &part);) {
        region footprint;
        bool exact;
        CLEAVE_TRY(geometry_footprint(g, &part.view, &footprint, &exact));
        int64_t bytes = region_volume(&footprint) * g->cell_size;
        if (part.device == NO_HOME)
            return replicate_where_it_fits(view, bytes, &within);
        const device *home = &m->devices[part.device];
        int64_t *there = &sent[device_slot(part.device)];
        if (device_is_here(home) && bytes <= home->budget - *there) {
            *there += bytes;
            CLEAVE_TRY(cleave_prefetch(part.view, part.device, &within));
        }
    }
    return CLEAVE_OK;
}

static cleave_status send_parts_home(const cleave_view *given, cleave_group *group) {
    const cleave_view view = with_few_boxes(given);
    const section_use use = {view, CLEAVE_IN};
    const section_plan plan = {"prefetch", group, &view, &use, 1};
    section s = section_of_all(&view);
    if (array_of(&view)->store.partition.split_count > 0)
        CLEAVE_TRY(section_begin(&s, array_of(&view)->runtime, &plan));
    return section_end(&s, send_own_parts_home(&s, group));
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
    FOR_EACH_DEVICE (number, t->allowed) {
        const device *d = &rt->machine.devices[number];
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
    submission s = {.name = "evict", .hooks.prepare = evict, .task.devices = devices};
    return submit_action(s, in_program_order(view), options);
}

cleave_status cleave_evict_from_range(cleave_view view, cleave_device_range devices,
                                      const cleave_options *options) {
    submission s = {.name = "evict", .hooks.prepare = evict, .task.device_range = devices};
    return submit_action(s, in_program_order(view), options);
}

cleave_status cleave_clear_failure(cleave_view view, const cleave_options *options) {
    submission s = {.name = "clear_failure", .hooks.prepare = cure};
    return submit_action(s, in_program_order(view), options);
}

/* For the 64 devices from `first` on. */
static cleave_status locate_from(const cleave_view *view, int first, cleave_location *location) {
    cleave_runtime *rt = array_of(view)->runtime;
    const machine *m = &rt->machine;
    const store *s = &array_of(view)->store;
    cleave_location found = {device_set_bits_from(device_set_of_range(m->job.range), first), true};
    if (cleave_count(*view) * cleave_dtype_size(view->dtype) > 0) {
        region footprint;
        bool exact;
        CLEAVE_TRY(geometry_footprint(&s->geometry, view, &footprint, &exact));
        runtime_lock(rt);
        found.host = store_is_valid_on(s, &footprint, m->host);
        for (int i = 0; i < min64(m->count - first, CLEAVE_MAX_DEVICES); i++)
            if (!device_is_here(&m->devices[first + i]) ||
                !store_is_valid_on(s, &footprint, &m->devices[first + i]))
                found.devices &= ~CLEAVE_ON(i);
        runtime_unlock(rt);
    }
    *location = found;
    return CLEAVE_OK;
}

cleave_status cleave_locate(cleave_view view, cleave_location *location) {
    return cleave_locate_from(view, 0, location);
}

cleave_status cleave_locate_from(cleave_view view, int first, cleave_location *location) {
    CLEAVE_TRY(view_check(&view));
    if (!location)
        return FAIL(CLEAVE_ERR_INVALID, "locating a view needs an output");
    CLEAVE_TRY(runtime_check_device(array_of(&view)->runtime, first));
    return locate_from(&view, first, location);
}
