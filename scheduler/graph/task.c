/* A task's life: it is made, fails, ends and retires. */
#include "scheduler/graph/task.h"

#include "scheduler/graph/array.h"
#include "scheduler/graph/dry/log.h"
#include "scheduler/graph/tracker.h"

#include <stdalign.h>

static size_t aligned(size_t bytes) {
    return (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
}

cleave_status task_new(cleave_runtime *rt, task_sizes sizes, task **result) {
    size_t args_at = sizeof(task), needs_at = args_at + (size_t)sizes.args * sizeof(argument);
    size_t annex_at = aligned(needs_at + (size_t)sizes.args * sizeof(need));
    size_t result_at = aligned(annex_at + sizes.annex);
    size_t position_at = aligned(result_at + sizes.result);
    size_t params_at = aligned(position_at + sizes.position);
    if (sizes.params >= SIZE_MAX / 4)
        return out_of_memory();
    size_t bytes = params_at + sizes.params;
    if (!room_allows_small((int64_t)bytes, ROOM_BEHIND_TASKS))
        return room_refuse((int64_t)bytes);
    char *block = malloc(bytes);
    if (!block)
        return out_of_memory();
    task *t = memset(block, 0, position_at);
    atomic_init(&t->references, 1);
    t->runtime = rt;
    t->edges = t->inline_edges;
    t->args = (argument *)(void *)(block + args_at);
    t->needs = (need *)(void *)(block + needs_at);
    t->annex = sizes.annex > 0 ? block + annex_at : NULL;
    t->result_size = sizes.result;
    t->result = sizes.result > 0 ? block + result_at : NULL;
    t->position_size = sizes.position;
    t->position = sizes.position > 0 ? (int64_t *)(void *)(block + position_at) : NULL;
    t->params_size = sizes.params;
    t->params = sizes.params > 0 ? block + params_at : NULL;
    t->open_count = t->active_count = 1;
    list_init(&t->member_link);
    list_init(&t->members);
    list_init(&t->unstarted);
    *result = t;
    return CLEAVE_OK;
}

cleave_status task_clone(const task *pattern, task **result) {
    task_sizes sizes = {.args = pattern->arg_count,
                        .params = pattern->params_size,
                        .result = pattern->result_size,
                        .position = pattern->position_size};
    CLEAVE_TRY(task_new(pattern->runtime, sizes, result));
    task *t = *result;
    if (t->params)
        memcpy(t->params, pattern->params, t->params_size);
    if (t->position)
        memcpy(t->position, pattern->position, t->position_size);
    t->item.priority = pattern->item.priority;
    t->action = pattern->action;
    t->kernel = pattern->kernel;
    t->part = pattern->part;
    t->allowed = pattern->allowed;
    t->device = pattern->device;
    t->traits = pattern->traits;
    t->hooks = pattern->hooks;
    t->spans_devices = pattern->spans_devices;
    t->arg_count = pattern->arg_count;
    for (int i = 0; i < t->arg_count; i++) {
        t->needs[i] = pattern->needs[i];
        t->needs[i].slice->references++;
        array_of_store(t->needs[i].store)->references++;
        t->args[i] = pattern->args[i];
        t->args[i].task = t;
        t->args[i].access_list = NULL;
        cleave_dtype_retain(t->args[i].dtype);
    }
    return CLEAVE_OK;
}

void task_assign(task *t, device *d) {
    t->device = d;
    for (need *n = t->needs; n < t->needs + t->arg_count; n++)
        n->device = n->device ? n->device : d;
    t->is_placed = true;
}

uint64_t task_inputs_version(const task *t) {
    uint64_t version = 1;
    for (int i = 0; i < t->arg_count; i++)
        version += t->args[i].is_declared_read ? t->needs[i].store->writes : 0;
    return version;
}

void task_enlist(task *t) {
    if (t->owner) {
        list_append(&t->owner->members, &t->member_link);
        t->owner->open_count++;
        t->owner->active_count++;
    }
    t->runtime->unretired++;
    t->runtime->machine.stats.tasks += t->action == TASK_KERNEL;
    t->runtime->machine.stats.host_fallbacks += t->action == TASK_KERNEL && t->traits.is_fallback;
    if (t->runtime->dry_run)
        dry_log_submitted(t);
}

task *task_retain(task *t) {
    atomic_fetch_add_explicit(&t->references, 1, memory_order_relaxed);
    return t;
}

void task_release(task *t) {
    if (!t || atomic_fetch_sub(&t->references, 1) != 1)
        return;
    failure_release(t->failure);
    if (t->edges != t->inline_edges)
        free(t->edges);
    free(t);
}

static void release_precedents(task *t) {
    for (int64_t i = 0; i < t->after.count; i++)
        task_release(t->after.items[i].task);
    VECTOR_FREE(&t->after);
    fence_release(t->entry);
    t->entry = NULL;
}

void task_let_go(task *t) {
    tracker_remove(t);
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++) {
        slice_release(&n->store->slices, n->slice);
        array_release(array_of_store(n->store));
        cleave_dtype_release(t->args[n - t->needs].dtype);
    }
    t->arg_count = 0;
    release_precedents(t);
    fence_release(t->done);
    t->done = NULL;
    for (int64_t i = 0; i < t->taken.count; i++)
        fence_release(t->taken.items[i]);
    VECTOR_FREE(&t->taken);
}

void task_fail(task *t, failure *cause) {
    failure_keep_earliest(&t->failure, cause);
    t->is_doomed = true;
    for (int i = 0; i < t->arg_count && !t->traits.ignores_poison; i++)
        if (t->args[i].access != ACCESS_READ && t->needs[i].slice->region)
            store_poison(t->needs[i].store, t->needs[i].slice->region, cause);
}

void task_fail_here(task *t, cleave_status status) {
    const char *reason = cleave_error_message();
    cleave_fail(status, "task '%s': %s", task_name(t), *reason ? reason : "its kernel failed");
    failure *cause = failure_capture(status, t->item.program_order);
    task_fail(t, cause);
    failure_release(cause);
}

cleave_status task_outstanding_fences(const task *t, fence_set *set) {
    if (t->done)
        CLEAVE_TRY(fence_set_add(set, t->done));
    for (int64_t i = 0; i < t->taken.count; i++)
        CLEAVE_TRY(fence_set_add(set, t->taken.items[i]));
    LIST_EACH (const task, member, &t->members, member_link)
        CLEAVE_TRY(task_outstanding_fences(member, set));
    return CLEAVE_OK;
}

cleave_status task_precedent_fences(const task *t, fence_set *set) {
    for (int64_t i = 0; i < t->after.count; i++)
        CLEAVE_TRY(task_outstanding_fences(t->after.items[i].task, set));
    return t->entry ? fence_set_add(set, t->entry) : CLEAVE_OK;
}

static void retire(task *t) {
    cleave_runtime *rt = t->runtime;
    if (t->gpu_result) {
        memcpy(t->result, t->gpu_result, t->result_size);
        machine_return_result(&rt->machine, t->gpu_result);
    }
    if (t->traits.gives_result && t->owner && t->result_size > 0)
        memcpy(t->owner->result, t->result, t->result_size);
    task_let_go(t);
    list_remove(&t->member_link);
    if (t->stream) {
        t->stream->unretired--;
        failure_keep_earliest(&t->stream->unreported, t->failure);
    }
    failure_keep_earliest(&rt->unreported, t->failure);
    rt->unretired--;
    if (t->driver)
        t->driver->retired(t->driver);
    atomic_store_explicit(&t->retired, true, memory_order_release);
}

/* Owners finish with their last member. Both walks are loops, since recursion may nest deeply. */
static void deactivate(task *t) {
    while (t && --t->active_count == 0) {
        task *owner = t->owner;
        if (owner)
            failure_keep_earliest(&owner->failure, t->failure);
        retire(t);
        task_release(t);
        t = owner;
    }
}

void task_set_runnable(task *t, bool is_runnable) {
    t->runtime->runnable += is_runnable - t->is_runnable;
    t->is_runnable = is_runnable;
}

void task_make_startable(task *t) {
    task_set_runnable(t, true);
    list_append(&t->runtime->startable, &t->item.link);
}

void task_satisfy_one(task *t) {
    if (--t->unmet == 0)
        task_make_startable(t);
}

static void end(task *t) {
    tracker_remove(t);
    release_precedents(t);
    t->has_ended = true;
    if (t->driver)
        t->driver->ended(t->driver, t);
    /* The latest is first, and they should be placed in program order. */
    edge *in_order = NULL;
    for (edge *e = t->successors, *next; e; in_order = e, e = next) {
        next = e->next;
        e->next = in_order;
    }
    for (const edge *e = in_order; e; e = e->next)
        task_satisfy_one(e->successor);
}

void task_close(task *t) {
    while (t && --t->open_count == 0) {
        task *owner = t->owner;
        if (owner)
            failure_keep_earliest(&owner->failure, t->failure);
        end(t);
        deactivate(t);
        t = owner;
    }
}

static void fence_moved_on(job *self);

/* Leaves the task with the fence, unless that is complete. */
static bool left_with(task *t, fence *f) {
    if (f->state == FENCE_COMPLETE)
        return false;
    t->wakeup.run = fence_moved_on;
    list_append(&f->waiters, &t->wakeup.link);
    return true;
}

/* Waits for the task's fences one after another, then counts them as finished. */
static void watch_fences(task *t) {
    if (t->done && left_with(t, t->done))
        return;
    bool abandoned = t->done && t->done->abandoned;
    for (int64_t i = 0; i < t->taken.count; i++) {
        if (left_with(t, t->taken.items[i]))
            return;
        abandoned |= t->taken.items[i]->abandoned;
    }
    if (abandoned)
        task_fail(t, t->runtime->machine.lost);
    if (t->ticket.is_timed && t->done && device_is_gpu(t->device) && !t->is_doomed)
        t->ticket.measured_seconds = t->done->seconds;
    placement_finish(&t->runtime->placement, &t->ticket, t->device);
    deactivate(t);
}

static void fence_moved_on(job *self) {
    task *t = CONTAINER_OF(self, task, wakeup);
    cleave_runtime *rt = t->runtime;
    runtime_lock(rt);
    watch_fences(t);
    runtime_unlock(rt);
}

void task_issued(task *t) {
    coherence_unpin(t->needs, t->arg_count);
    coherence_collect(&t->runtime->coherence);
    t->active_count++;
    watch_fences(t);
    task_close(t); // NOLINT(clang-analyzer-unix.Malloc): an open task is still active
}
