/* Checks a task's description, arguments and devices. */
#include "scheduler/graph/admit.h"

#include "core/view.h"
#include "scheduler/graph/array.h"
#include "scheduler/graph/fallback.h"

#include <inttypes.h>

static cleave_status admit_argument(const cleave_runtime *rt, const cleave_arg *arg) {
    const bool is_numbered = arg_device(arg) >= CLEAVE_MAX_DEVICES;
    if ((arg->flags & ARG_BAD_DEVICE) || (is_numbered && arg_device(arg) >= rt->machine.count))
        return FAIL(CLEAVE_ERR_INVALID, "its device is out of range");
    if (arg->device && !is_numbered)
        CLEAVE_TRY(runtime_check_devices(rt, arg->device, (cleave_device_range){0}));
    if (arg->flags & ARG_SCRATCH)
        return CLEAVE_OK;
    CLEAVE_TRY(view_check(&arg->view));
    if (array_of(&arg->view)->runtime != rt)
        return FAIL(CLEAVE_ERR_INVALID, "array '%s' belongs to another runtime",
                    array_of(&arg->view)->name);
    if (arg->mode != CLEAVE_IN && arg->mode != CLEAVE_OUT && arg->mode != CLEAVE_INOUT &&
        arg->mode != CLEAVE_COMMUTE)
        return FAIL(CLEAVE_ERR_INVALID, "%d is no access mode", (int)arg->mode);
    if (arg->mode != CLEAVE_IN && view_has_repeats(&arg->view))
        return FAIL(CLEAVE_ERR_INVALID, "a broadcast view of array '%s' cannot be written",
                    array_of(&arg->view)->name);
    if (arg->mode != CLEAVE_IN && array_of(&arg->view)->is_read_only &&
        !(arg->flags & (ARG_FOR_CHILDREN | ARG_IN_LENT_MEMORY | ARG_RECEIVED)))
        return FAIL(CLEAVE_ERR_INVALID, "array '%s' was imported read-only; write to a copy of it",
                    array_of(&arg->view)->name);
    return CLEAVE_OK;
}

cleave_status admit_description(const cleave_runtime *rt, const cleave_task *d) {
    if (d->arg_count < 0 || (d->arg_count > 0 && !d->args) || (d->params_size > 0 && !d->params) ||
        d->after_count < 0 || (d->after_count > 0 && !d->after))
        return FAIL(CLEAVE_ERR_INVALID, "it counts arguments, parameters or futures that it lacks");
    if (d->params && d->params_size == 0)
        return FAIL(CLEAVE_ERR_INVALID, "it has parameters but no params_size");
    if (d->result_size > CLEAVE_MAX_RESULT)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a result of %zu bytes is more than the limit of %d",
                    d->result_size, CLEAVE_MAX_RESULT);
    CLEAVE_TRY(runtime_check_devices(rt, d->devices, d->device_range));
    CLEAVE_TRY(runtime_check_devices(rt, d->home, d->home_range));
    const stream_object *stream = stream_of(d->stream);
    const task *group = group_of(d->group);
    if (d->stream && !stream)
        return FAIL(CLEAVE_ERR_INVALID, "its stream has been destroyed");
    if (d->group && !group)
        return FAIL(CLEAVE_ERR_INVALID, "its group is not open: it has been ended");
    if ((stream && stream->runtime != rt) || (group && group->runtime != rt))
        return FAIL(CLEAVE_ERR_INVALID, "its stream or group belongs to another runtime");
    for (int64_t i = 0; i < d->after_count; i++)
        if (d->after[i] && d->after[i]->runtime != rt && !d->after[i]->retired)
            return FAIL(CLEAVE_ERR_INVALID, "future %" PRId64 " belongs to another runtime", i);
    for (int i = 0; i < d->arg_count; i++) {
        cleave_status status = admit_argument(rt, &d->args[i]);
        if (status != CLEAVE_OK)
            return FAIL(status, "argument %d: %s", i, cleave_error_message());
    }
    return CLEAVE_OK;
}

cleave_status admit_child_argument(const task *child, int index) {
    const task *parent = child->parent;
    const need *n = &child->needs[index];
    const array_object *array = array_of_store(n->store);
    bool writes = child->args[index].access != ACCESS_READ;
    if (!n->slice->region || array->creator == parent->item.order)
        return CLEAVE_OK;
    for (int i = 0; i < parent->arg_count; i++) {
        const need *granted = &parent->needs[i];
        access_class access = parent->args[i].access;
        if (granted->store == n->store && granted->slice->region &&
            (access == ACCESS_WRITE || (access == ACCESS_READ && !writes)) &&
            region_contains(granted->slice->region, n->slice->region))
            return CLEAVE_OK;
    }
    return FAIL(CLEAVE_ERR_INVALID,
                "argument %d %s %s of array '%s', which its parent '%s' may not", index,
                writes ? "writes" : "reads", region_format(n->slice->region).text, array->name,
                task_name(parent));
}

static bool can_run(const task *t, const device *d) {
    return t->action != TASK_KERNEL || (device_is_gpu(d) ? t->kernel.cuda : t->kernel.cpu) != NULL;
}

/* What the task needs on `d`, if that is where arguments without a device of their own go. */
static int64_t bytes_needed_on(const task *t, const device *d) {
    int64_t bytes = 0;
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++)
        if ((n->reads || n->writes) && !n->is_repeat && (!n->device || n->device == d) &&
            !array_of_store(n->store)->is_adopted)
            bytes += region_volume(n->slice->region) * n->store->geometry.cell_size;
    return bytes;
}

static _Thread_local bool refused_for_size;

bool admit_refused_for_size(void) {
    bool refused = refused_for_size;
    refused_for_size = false;
    return refused;
}

static cleave_status check_device(const task *t, const device *d, int64_t bytes) {
    if (!can_run(t, d))
        return FAIL(CLEAVE_ERR_INVALID, "its kernel has no %s variant for %s",
                    device_is_gpu(d) ? "cuda" : "cpu", d->name);
    refused_for_size = bytes > d->budget;
    if (refused_for_size)
        return FAIL(CLEAVE_ERR_MEMORY,
                    "its arguments need %" PRId64 " bytes, but the budget of %s is %" PRId64, bytes,
                    d->name, d->budget);
    return CLEAVE_OK;
}

static cleave_status admit_fixed_devices(task *t) {
    uint64_t slots = 0;
    const device *checked[CLEAVE_MAX_DEVICES]; /* in each of those slots */
    CLEAVE_TRY(check_device(t, t->device, bytes_needed_on(t, t->device)));
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++) {
        const int number = n->device->index;
        if (n->device == t->device ||
            ((slots & device_bit(number)) && checked[device_slot(number)] == n->device))
            continue;
        slots |= device_bit(number);
        checked[device_slot(number)] = n->device;
        t->spans_devices = true;
        if (t->action == TASK_KERNEL && device_is_gpu(n->device) != device_is_gpu(t->device))
            return FAIL(CLEAVE_ERR_INVALID, "it spans %s and %s, of which only one is a GPU",
                        t->device->name, n->device->name);
        CLEAVE_TRY(check_device(t, n->device, bytes_needed_on(t, n->device)));
    }
    return CLEAVE_OK;
}

static cleave_status refuse_other_rank(const device *d) {
    return FAIL(CLEAVE_ERR_UNSUPPORTED, "it must stay within its rank, but names %s", d->name);
}

cleave_status admit_devices(task *t, const cleave_task *description, cleave_device_range within) {
    machine *m = &t->runtime->machine;
    const device_set given = task_devices(t->runtime, description);
    const device_set named =
        given.count > 0 ? device_set_within(given, within) : device_set_of_range(within);
    t->preferred = device_set_within(task_home(t->runtime, description), within);
    if (t->device && t->action == TASK_KERNEL && given.count > 0 && !description->on_host &&
        !device_set_has(given, t->device->index))
        return FAIL(CLEAVE_ERR_INVALID,
                    "its stream or arguments put it on %s, which is not among "
                    "its devices",
                    t->device->name);
    if (t->device) {
        t->allowed = named;
        return admit_fixed_devices(t);
    }
    if (named.count == 0)
        return refuse_other_rank(&m->devices[given.first]);
    int64_t bytes = bytes_needed_on(t, NULL);
    const device *roomiest = NULL;
    uint64_t with_room = 0;
    FOR_EACH_DEVICE (number, named) {
        const device *d = &m->devices[number];
        if (!can_run(t, d))
            continue;
        roomiest = !roomiest || d->budget > roomiest->budget ? d : roomiest;
        with_room |= (uint64_t)(bytes <= d->budget) << (number - named.first);
    }
    t->allowed = device_set_of_bits(named.first, with_room);
    if (with_room) {
        device_set wanted = device_set_common(named, t->preferred);
        return fallback_note(t, wanted.count > 0 ? wanted : named);
    }
    if (!roomiest && given.count == 0 && can_run(t, m->host)) {
        t->device = m->host;
        return fallback_note(t, named);
    }
    return check_device(t, roomiest ? roomiest : &m->devices[named.first], bytes);
}

cleave_status admit_to_this_rank(task *t) {
    if (t->action == TASK_KERNEL && t->device && !device_is_here(t->device))
        return refuse_other_rank(t->device);
    for (need *n = t->needs; n < t->needs + t->arg_count; n++) {
        if (!n->device || device_is_here(n->device))
            continue;
        if (t->action == TASK_KERNEL)
            return refuse_other_rank(n->device);
        n->reads = n->writes = false;
    }
    return CLEAVE_OK;
}
