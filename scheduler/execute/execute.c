/* A worker never waits. A task that cannot go on is left with whatever is in its way;
 * when that changes, it is queued for another attempt. */
#include "scheduler/execute/execute.h"

#include "core/host_time.h"
#include "scheduler/execute/export_registry.h"
#include "scheduler/execute/kernel_call.h"
#include "scheduler/execute/trace.h"
#include "scheduler/graph/dry/log.h"

#define MOST_MEMORY_RETRIES 4096

/* Fails the task with the earliest failure among what it depends on. */
static void inherit_failure(task *t) {
    failure *cause = failure_retain(t->runtime->machine.lost);
    for (int64_t i = 0; i < t->after.count; i++)
        if (t->after.items[i].passes_failure)
            failure_keep_earliest(&cause, t->after.items[i].task->failure);
    for (const need *n = t->needs; n < t->needs + t->arg_count && !t->traits.ignores_poison; n++) {
        const argument *arg = &t->args[n - t->needs];
        bool heeds = arg->heeds_poison || (n->reads && !arg->ignores_poison);
        failure *poison = heeds ? store_poison_in(n->store, n->slice->region) : NULL;
        failure_keep_earliest(&cause, poison);
        failure_release(poison);
    }
    if (cause)
        task_fail(t, cause);
    failure_release(cause);
}

/* A task without a kernel finishes with the fences that a kernel would have waited for. */
static cleave_status take_over_fences(task *t) {
    const fence_set *waits = &t->runtime->waits;
    CLEAVE_TRY(VECTOR_RESERVE(&t->taken, waits->count));
    for (int64_t i = 0; i < waits->count; i++)
        t->taken.items[t->taken.count++] = fence_retain(waits->items[i]);
    t->has_waited = true;
    return CLEAVE_OK;
}

static cleave_status grant_hold(task *t) {
    CLEAVE_TRY(fence_create(&t->done));
    cleave_status status = coherence_commit(t->needs, t->arg_count, t->done);
    if (status != CLEAVE_OK) {
        fence_complete(&t->runtime->machine, t->done);
        return status;
    }
    if (t->event)
        trace_started(t, NULL);
    held_view *held = t->params;
    describe_argument(t, 0, &held->buffer);
    t->has_waited = held->is_granted = true;
    return CLEAVE_OK;
}

static cleave_status attempt(task *t, obstacle *o) {
    cleave_runtime *rt = t->runtime;
    export_collect(rt);
    if (rt->trace)
        trace_attempt(t);
    if (rt->dry_run)
        dry_log_attempt(t);
    rt->waits.count = 0;
    if (t->hooks.prepare)
        CLEAVE_TRY(t->hooks.prepare(t, o));
    else
        CLEAVE_TRY(coherence_prepare(&rt->coherence, t->needs, t->arg_count, o));
    if (obstacle_exists(o))
        return CLEAVE_OK;
    CLEAVE_TRY(coherence_hazards(t->needs, t->arg_count, &rt->waits));
    if (t->traits.drains && t->needs[0].slice->region)
        CLEAVE_TRY(store_hazards(t->needs[0].store, t->needs[0].slice->region, true, &rt->waits));
    if (!t->traits.only_plans)
        CLEAVE_TRY(task_precedent_fences(t, &rt->waits));
    bool runs_on_cpu =
        t->action == TASK_HOLD ||
        ((t->action == TASK_KERNEL || t->action == TASK_EXPORT) && !device_is_gpu(t->device));
    fence *blocker = fence_set_blocker(&rt->waits, !runs_on_cpu);
    if (blocker) {
        obstacle_set_fence(o, blocker);
        return CLEAVE_OK;
    }
    if (t->action == TASK_KERNEL)
        return kernel_call(t, o);
    if (t->action == TASK_HOLD)
        return grant_hold(t);
    CLEAVE_TRY(take_over_fences(t));
    return t->action == TASK_EXPORT ? export_grant(t) : CLEAVE_OK;
}

static void attempt_and_issue(task *t);

/* A thread is waiting for the view, and has most likely polled the fence itself. Going by way of a
 * worker would cost it two wake-ups. */
static void try_hold_at_once(job *self) {
    task *t = CONTAINER_OF(self, task, wakeup);
    cleave_runtime *rt = t->runtime;
    runtime_lock(rt);
    attempt_and_issue(t);
    runtime_unlock(rt);
}

static void try_again(job *self) {
    engine_submit(&CONTAINER_OF(self, task, wakeup)->item);
}

static cleave_status allocate_unlocked(cleave_runtime *rt, const obstacle *o, bool is_last_resort) {
    runtime_unlock(rt);
    cleave_status status = blocks_allocate(o->orders, is_last_resort);
    runtime_lock(rt);
    return status;
}

/* Host memory that is missing now may come with other tasks: they allocate the same array, or are
 * the last to use one that has been destroyed. A runtime that never rests must not keep a failure
 * back for ever, so the retries are counted. */
static bool may_get_memory_later(task *t, uint64_t runs_ended_before) {
    const cleave_runtime *rt = t->runtime;
    return (rt->runnable > 1 || rt->runs_ended != runs_ended_before) &&
           t->memory_retries++ < MOST_MEMORY_RETRIES;
}

/* Returns false if the task should wait for other tasks, and then try again. */
static bool fill_orders(task *t, const obstacle *o, uint64_t runs_ended_before) {
    cleave_runtime *rt = t->runtime;
    cleave_status status = allocate_unlocked(rt, o, false);
    if (status == CLEAVE_ERR_MEMORY) {
        blocks_release_idle(&rt->machine);
        status = allocate_unlocked(rt, o, true);
    }
    bool is_put_off = status == CLEAVE_ERR_MEMORY && blocks_lack_host_memory(o->orders) &&
                      !t->is_doomed && may_get_memory_later(t, runs_ended_before);
    cleave_status stocked = blocks_stock(o->orders);
    if (stocked != CLEAVE_OK || (status != CLEAVE_OK && !is_put_off))
        task_fail_here(t, stocked != CLEAVE_OK ? stocked : status);
    return !is_put_off;
}

/* Does, without the lock, what an attempt has decided. That is due even if it has failed. Returns
 * false if the task has been set aside for want of memory. */
static bool carry_out(task *t, obstacle *o) {
    cleave_runtime *rt = t->runtime;
    uint64_t runs_ended = rt->runs_ended;
    if (o->copies_done) {
        runtime_unlock(rt);
        obstacle_run_copies(o);
        runtime_lock(rt);
        obstacle_finish_copies(&rt->coherence, o);
    }
    bool goes_on = !o->orders || fill_orders(t, o, runs_ended);
    runtime_run_errands(rt);
    if (goes_on || rt->runnable == 1)
        return true;
    task_set_runnable(t, false);
    list_append(&rt->short_of_memory, &t->item.link);
    return false;
}

/* One that is short of memory tries again, and its own end brings the next. */
static void end_run(task *t) {
    cleave_runtime *rt = t->runtime;
    task_set_runnable(t, false);
    rt->runs_ended++;
    if (list_is_empty(&rt->short_of_memory))
        return;
    task *next = LIST_FIRST(&rt->short_of_memory, task, item.link);
    list_remove(&next->item.link);
    task_make_startable(next);
}

/* Returns false if the task has been set aside. */
static bool attempt_until_blocked(task *t) {
    cleave_runtime *rt = t->runtime;
    bool has_ordered = false;
    task_set_runnable(t, true);
    for (inherit_failure(t); !t->is_doomed; inherit_failure(t)) {
        obstacle o = {0};
        cleave_status status = attempt(t, &o);
        if (status != CLEAVE_OK)
            task_fail_here(t, status);
        if (!obstacle_exists(&o))
            break;
        list *behind = o.orders ? blocks_admit(&rt->machine, &o.orders) : NULL;
        if (behind) {
            o.waiters = behind;
            o.is_gpu_work = false;
        }
        if (obstacle_has_work(&o) || !list_is_empty(&rt->machine.errands)) {
            has_ordered |= o.orders != NULL;
            if (!carry_out(t, &o))
                return false;
        } else if (status == CLEAVE_OK) {
            t->wakeup.run = t->action == TASK_HOLD && o.is_gpu_work ? try_hold_at_once : try_again;
            list_append(o.waiters, &t->wakeup.link);
            rt->machine.stats.host_waits += o.is_gpu_work;
            end_run(t);
            return false;
        }
    }
    if (has_ordered) /* another task may have been quicker with the same block */
        blocks_keep_within_limits(&rt->machine);
    end_run(t);
    return true;
}

/* A skipped task still stands between its predecessors and its successors. */
static void pass_order_on(task *t) {
    t->runtime->waits.count = 0;
    (void)task_precedent_fences(t, &t->runtime->waits);
    (void)take_over_fences(t);
}

void execute_end_hold(task *t) {
    hold_end(&t->runtime->holds, t->hold);
    if (t->action == TASK_HOLD) {
        free(((held_view *)t->params)->dry_memory);
        if (t->runtime->dry_run)
            dry_log_released(t);
        fence_complete(&t->runtime->machine, t->done);
        task_issued(t);
    } else {
        task_close(t);
    }
}

/* Children start once their parent's kernel has returned, and not at all if it failed. */
static void release_children(task *t) {
    LIST_EACH (task, child, &t->unstarted, item.link) {
        list_remove(&child->item.link);
        if (t->is_doomed)
            task_fail(child, t->failure);
        if (task_is_held(child))
            execute_end_hold(child);
        task_satisfy_one(child);
    }
}

static void attempt_and_issue(task *t) {
    if (!attempt_until_blocked(t))
        return;
    if (t->action == TASK_HOLD && ((const held_view *)t->params)->is_granted)
        return;
    if (!t->has_waited)
        pass_order_on(t);
    if (t->traits.is_memoised && !t->failure)
        t->inputs_version = task_inputs_version(t);
    release_children(t);
    if (t->hooks.called && t->action == TASK_KERNEL && !t->is_doomed)
        t->hooks.called(t);
    if (t->hooks.issued)
        t->hooks.issued(t);
    task_issued(t);
}

void execute_attempt(task *t) {
    thread_may_switch_device = true;
    if (t->is_placed || place_on_this_worker(t))
        attempt_and_issue(t);
}

void execute_run(engine_item *item) {
    COUNT_HOST_TIME();
    task *t = task_of_item(item);
    cleave_runtime *rt = t->runtime;
    runtime_lock(rt);
    execute_attempt(t);
    /* Then a successor can stay on this core, unless the thread has other work to do first. */
    if (list_is_empty(&rt->machine.due) && list_is_empty(&rt->machine.errands))
        engine_expect_return();
    runtime_unlock(rt);
}
