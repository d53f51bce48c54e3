/* Turns a description into a task in the graph. Everything that can fail comes first, so that a
 * refused task leaves no trace. */
#include "scheduler/execute/submit.h"

#include "core/options.h"
#include "core/view.h"
#include "device/gpu_work.h"
#include "scheduler/execute/dry_task.h"
#include "scheduler/execute/execute.h"
#include "scheduler/execute/trace.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"
#include "scheduler/graph/recording.h"
#include "scheduler/graph/tracker.h"

cleave_status submission_from_task(const cleave_task *given, submission *s) {
    if (!given)
        return FAIL(CLEAVE_ERR_INVALID, "the task is NULL");
    *s = (submission){0};
    CLEAVE_TRY(options_read(&s->task, sizeof s->task, given, "cleave_task"));
    s->action = s->task.kernel ? TASK_KERNEL : TASK_MOVE;
    for (int i = 0; s->task.args && i < s->task.arg_count; i++) {
        const cleave_arg *arg = &s->task.args[i];
        int taken = (arg->flags & ARG_HAS_CUT) != 0;
        CLEAVE_TRY(
            reserved_check(arg->reserved + taken, COUNT_OF(arg->reserved) - taken, "cleave_arg"));
        if (!s->task.kernel && arg->mode != CLEAVE_IN)
            return FAIL(CLEAVE_ERR_INVALID, "a task without a kernel cannot write argument %d", i);
    }
    return CLEAVE_OK;
}

cleave_status submission_from_options(const cleave_options *given, const char *name,
                                      task_action action, submission *s, cleave_future ***done) {
    cleave_options options;
    CLEAVE_TRY(options_read(&options, sizeof options, given, "cleave_options"));
    CLEAVE_TRY(keywords_check(&options, 0));
    *s = (submission){.action = action,
                      .name = name,
                      .task = CLEAVE_TASK(.stream = options.stream, .group = options.group,
                                          .after = options.after, .priority = options.priority,
                                          .after_count = options.after_count)};
    *done = options.done;
    return CLEAVE_OK;
}

/* The device that the description fixes, if any. Arguments without one go there too. */
static device *fixed_device(cleave_runtime *rt, const submission *s) {
    const cleave_task *d = &s->task;
    for (int i = 0; i < d->arg_count && !d->on_host; i++)
        if (d->args[i].device)
            return &rt->machine.devices[arg_device(&d->args[i])];
    if (!d->on_host && s->action == TASK_KERNEL)
        return d->stream ? stream_of(d->stream)->device : NULL;
    device_set named = task_devices(rt, d);
    return !d->on_host && named.count > 0 ? &rt->machine.devices[named.first] : rt->machine.host;
}

static cleave_status intern_view(cleave_runtime *rt, const cleave_arg *given, need *n,
                                 argument *arg) {
    const cleave_view *view = &given->view;
    cleave_view scratch;
    if (given->flags & ARG_SCRATCH) {
        CLEAVE_TRY(array_new(rt,
                             &CLEAVE_ARRAY(.name = "scratch", .dtype = CLEAVE_UINT8,
                                           CLEAVE_SHAPE(view->shape[0]), .layout.replicated = true),
                             &scratch));
        array_register(array_of(&scratch));
        view = &scratch;
    } else if (!view_is_live(view)) {
        return view_check(view); /* another thread has destroyed it just now */
    } else {
        array_of(view)->references++;
    }
    n->store = &array_of(view)->store;
    cleave_status status = slice_intern(&n->store->slices, &n->store->geometry, view, &n->slice);
    if (status == CLEAVE_OK)
        arg->dtype = cleave_dtype_retain(view->dtype);
    else
        array_release(array_of(view));
    return status;
}

static cleave_status add_argument(task *t, const cleave_arg *given, bool receives) {
    int index = t->arg_count;
    need *n = &t->needs[index];
    argument *arg = &t->args[index];
    CLEAVE_TRY(intern_view(t->runtime, given, n, arg));
    t->arg_count++;

    bool is_brought = n->slice->region && !(given->flags & ARG_FOR_CHILDREN);
    n->writes = is_brought && given->mode != CLEAVE_IN;
    /* Cells of the region that the view skips must keep their values. */
    n->reads = is_brought && (given->mode != CLEAVE_OUT || !n->slice->exact);
    n->in_lent_memory = given->flags & ARG_IN_LENT_MEMORY;
    n->device = given->device ? &t->runtime->machine.devices[arg_device(given)] : t->device;
    arg->task = t;
    arg->is_declared_read = given->mode != CLEAVE_OUT;
    arg->ignores_poison = given->flags & ARG_IGNORES_POISON;
    arg->heeds_poison = (given->flags & ARG_HEEDS_POISON) && n->slice->region;
    arg->is_scratch = given->flags & ARG_SCRATCH;
    arg->access = given->mode == CLEAVE_IN                      ? ACCESS_READ
                  : given->mode == CLEAVE_COMMUTE && is_brought ? ACCESS_COMMUTE
                                                                : ACCESS_WRITE;
    if (receives)
        arg->access = ACCESS_RECEIVE;
    if (t->parent)
        CLEAVE_TRY(admit_child_argument(t, index));
    return tracker_examine(t, index);
}

static cleave_status add_precedent(task *t, task *earlier, bool passes_failure) {
    if (!earlier)
        return CLEAVE_OK;
    /* In a dry run's estimate it may well be running still. */
    bool is_estimated = t->runtime->dry_run && earlier->runtime == t->runtime;
    if (earlier->retired && !(passes_failure && earlier->failure) && !is_estimated)
        return CLEAVE_OK;
    CLEAVE_TRY(VECTOR_PUSH(&t->after, ((precedent){earlier, passes_failure})));
    task_retain(earlier);
    return tracker_follow(t, earlier);
}

/* Only siblings are ordered among themselves: any other task may be waiting for the parent. */
static cleave_status check_precedent(const task *t, const task *earlier) {
    if (earlier && !earlier->has_ended && earlier->parent != t->parent)
        return FAIL(CLEAVE_ERR_DEADLOCK, "it cannot start after '%s', which may be waiting for it",
                    task_name(earlier));
    return CLEAVE_OK;
}

/* A member on its owner's stream is within the owner's turn there, and needs none of its own. */
static bool is_owners_stream(const stream_object *stream, const task *owner) {
    while (owner && owner->stream != stream)
        owner = owner->owner;
    return owner != NULL;
}

static bool takes_turn_on_stream(const task *t) {
    return t->stream && !is_owners_stream(t->stream, t->owner);
}

stream_object *submit_stream_turn(const cleave_task *d) {
    stream_object *stream = stream_of(d->stream);
    return stream && !is_owners_stream(stream, group_of(d->group)) ? stream : NULL;
}

/* Work that does not run on its stream's GPU must still follow what the user enqueued there. */
static cleave_status mark_entry(task *t) {
    bool runs_on_stream = t->action == TASK_KERNEL && t->device == t->stream->device;
    if (!t->stream->gpu_stream || runs_on_stream)
        return CLEAVE_OK;
    fence *entry;
    fence_set earlier = {&t->entry, t->entry != NULL, 1};
    CLEAVE_TRY(gpu_stream_mark(t->stream->gpu_stream, &earlier, &entry));
    fence_release(t->entry);
    t->entry = entry;
    return CLEAVE_OK;
}

static cleave_status add_precedents(task *t, const submission *s) {
    const cleave_task *d = &s->task;
    bool passes_failure = !s->ignores_failed_precedents;
    const task *owner = t->owner;
    for (int64_t i = 0; owner && i < owner->after.count; i++)
        CLEAVE_TRY(
            add_precedent(t, owner->after.items[i].task, owner->after.items[i].passes_failure));
    t->entry = owner && owner->entry ? fence_retain(owner->entry) : NULL;
    for (int64_t i = 0; i < d->after_count; i++) {
        CLEAVE_TRY(check_precedent(t, d->after[i]));
        CLEAVE_TRY(add_precedent(t, d->after[i], passes_failure));
    }
    if (!takes_turn_on_stream(t))
        return CLEAVE_OK;
    if (t->parent)
        return FAIL(CLEAVE_ERR_INVALID, "a child can use no stream but its parent's");
    CLEAVE_TRY(add_precedent(t, t->stream->last, false));
    return mark_entry(t);
}

/* A group ends after its members, so none of them may be behind its end. */
static cleave_status check_holds(task *t, const submission *s) {
    cleave_runtime *rt = t->runtime;
    if (rt->holds.taken == 0)
        return CLEAVE_OK;
    for (int64_t i = 0; i < rt->predecessors.count; i++)
        hold_set_join(&rt->holds, &t->behind, task_holds(rt->predecessors.items[i]));
    for (const task *owner = t->owner; owner != t->parent; owner = owner->owner)
        if (t->behind.slots & owner->hold->slot)
            return FAIL(CLEAVE_ERR_DEADLOCK, "it depends on a task that waits for its own group");
    return s->waiter ? runtime_check_not_held(rt, t->behind, s->waiter) : CLEAVE_OK;
}

static cleave_status prepare(task *t, const submission *s) {
    cleave_runtime *rt = t->runtime;
    const task *group = group_of(s->task.group);
    if (s->task.group && (!group || group->parent != t->parent))
        return FAIL(CLEAVE_ERR_INVALID, "its group is not open, or was opened by another kernel");
    t->item.order = ++rt->last_order;
    t->item.program_order = t->parent ? t->parent->item.program_order : t->item.order;
    if (s->program_order)
        t->item.program_order = s->program_order;
    rt->predecessors.count = 0;
    for (int i = 0; i < s->task.arg_count; i++)
        CLEAVE_TRY(add_argument(t, &s->task.args[i], s->received && !s->receives_new_values));
    CLEAVE_TRY(admit_devices(t, &s->task, s->within.count > 0 ? s->within : rt->machine.own.range));
    if (s->admitted)
        s->admitted(t);
    CLEAVE_TRY(admit_to_this_rank(t));
    CLEAVE_TRY(add_precedents(t, s));
    if (s->received) {
        fence_release(t->entry);
        t->entry = fence_retain(s->received);
    }
    if (s->follows)
        CLEAVE_TRY(tracker_follow(t, *s->follows));
    CLEAVE_TRY(check_holds(t, s));
    if (rt->predecessors.count > INLINE_EDGES)
        t->edges = malloc((size_t)rt->predecessors.count * sizeof(edge));
    if (!t->edges)
        return out_of_memory();
    if (!runtime_is_recording(rt) || s->is_trial)
        return CLEAVE_OK;
    return recording_add(current_recording, t, &s->task,
                         takes_turn_on_stream(t) ? t->stream->last : NULL);
}

static void enter_graph(task *t, const submission *s) {
    cleave_runtime *rt = t->runtime;
    t->unmet = rt->predecessors.count + 1;
    for (int64_t i = 0; i < rt->predecessors.count; i++) {
        t->edges[i] = (edge){rt->predecessors.items[i]->successors, t};
        rt->predecessors.items[i]->successors = &t->edges[i];
    }
    tracker_enter(t);
    for (int i = 0; i < t->arg_count && !t->traits.fills_padding; i++)
        if (t->args[i].access != ACCESS_READ && t->args[i].access != ACCESS_RECEIVE && !t->parent)
            array_of_store(t->needs[i].store)->last_write = t->item.order;
    if (takes_turn_on_stream(t)) {
        task_release(t->stream->last);
        t->stream->last = task_retain(t);
    }
    if (t->stream)
        t->stream->unretired++;
    task_enlist(t);
    if (rt->trace)
        trace_submitted(t, rt->predecessors.items, rt->predecessors.count);
    rt->holds.with_dependents |= t->behind.slots;
    for (task *owner = t->owner; owner && t->behind.slots; owner = owner->owner)
        hold_set_join(&rt->holds, &owner->behind, t->behind);
    if (s->opens_group) {
        t->open_count++;
        hold_begin(&rt->holds, t->hold);
    }
    if (t->parent)
        list_append(&t->parent->unstarted, &t->item.link);
    else
        task_satisfy_one(t);
    if (s->entered)
        s->entered(t);
}

static bool window_has_room(const cleave_runtime *rt, const void *unused) {
    (void)unused;
    return rt->unretired - rt->holds.live_count <= rt->window / 2;
}

/* Tasks behind one of this thread's holds would never make room, so then the window gives way. */
void submit_wait_for_window(cleave_runtime *rt) {
    if (rt->unretired - rt->holds.live_count >= rt->window && runtime_may_wait() &&
        !hold_set_blocks_me(&rt->holds, hold_set_of_all_tasks(&rt->holds)))
        runtime_sleep(rt, window_has_room, NULL, 0);
}

static cleave_status build(cleave_runtime *rt, const submission *s, const cleave_kernel *kernel,
                           task **result) {
    const cleave_task *d = &s->task;
    CLEAVE_TRY(admit_description(rt, d));
    if (current_task && current_task->runtime != rt)
        return FAIL(CLEAVE_ERR_INVALID, "a kernel can submit only to its own runtime");
    task *t;
    CLEAVE_TRY(task_new(
        rt,
        (task_sizes){d->arg_count, d->params_size, d->result_size, s->annex_size, s->position_size},
        &t));
    if (t->params)
        memcpy(t->params, d->params, d->params_size);
    if (t->position)
        memcpy(t->position, s->position, s->position_size);
    if (s->opens_group || s->action == TASK_HOLD)
        t->hold = t->params;
    if (t->hold)
        t->hold->task = t;
    t->action = s->action;
    t->kernel = *kernel;
    t->part = s->part;
    t->traits = s->traits;
    t->hooks = s->hooks;
    t->stream = stream_of(d->stream);
    t->device = fixed_device(rt, s);
    t->parent = current_task;
    t->owner = d->group ? group_of(d->group) : t->parent;
    t->item.priority = d->priority == 0 && t->owner ? t->owner->item.priority : d->priority;
    t->traits.is_built_in |= t->owner && t->owner->traits.is_built_in;
    t->traits.is_memoised |= t->owner && t->owner->traits.is_memoised;
    t->item.place = execute_place;
    t->item.run = execute_run;
    *result = t;
    return CLEAVE_OK;
}

static cleave_status build_and_enter(cleave_runtime *rt, const submission *s,
                                     const cleave_kernel *kernel, task **result) {
    task *t;
    CLEAVE_TRY(build(rt, s, kernel, &t));
    runtime_lock(rt);
    if (!s->program_order)
        submit_wait_for_window(rt);
    cleave_status status = prepare(t, s);
    if (status == CLEAVE_OK && !s->is_trial) {
        enter_graph(t, s);
        if (result)
            *result = task_retain(t);
    } else {
        task_let_go(t);
        task_release(t);
    }
    runtime_unlock(rt);
    return status;
}

/* Only this rank's devices get an argument. The one with the least room goes first wherever it is,
 * so that every rank refuses the same tasks. */
static cleave_status enter_for_each_device(cleave_runtime *rt, const submission *s,
                                           const cleave_kernel *kernel, task **result) {
    CLEAVE_TRY(admit_description(rt, &s->task));
    const machine *m = &rt->machine;
    const device_set all = task_devices(rt, &s->task), own = device_set_within(all, m->own.range);
    const int first = m->own.range.count < m->count ? machine_tightest(m, all)->index : own.first;
    cleave_arg args[CLEAVE_MAX_DEVICES + 1];
    submission each = *s;
    each.task.args = args;
    args[0] = cleave_on(first, s->task.args[0]);
    FOR_EACH_DEVICE (d, own)
        if (d != first)
            args[each.task.arg_count++] = cleave_on(d, s->task.args[0]);
    return build_and_enter(rt, &each, kernel, result);
}

cleave_status submit_here(cleave_runtime *rt, const submission *s, task **result) {
    cleave_kernel kernel;
    CLEAVE_TRY(options_read(&kernel, sizeof kernel, s->task.kernel, "cleave_kernel"));
    if (!kernel.name)
        kernel.name = s->name ? s->name : UNNAMED_KERNEL;
    if (rt->dry_run && s->task.kernel)
        dry_task_complete_kernel(&kernel);
    cleave_status status = s->to_each_device ? enter_for_each_device(rt, s, &kernel, result)
                                             : build_and_enter(rt, s, &kernel, result);
    if (status != CLEAVE_OK && !s->waiter)
        cleave_fail(status, "task '%s': %s", kernel.name, cleave_error_message());
    return status;
}
