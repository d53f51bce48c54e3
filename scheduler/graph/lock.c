/* What happens around the runtime's lock: deferred jobs, and sleeping until something is true. */
#include "scheduler/graph/runtime.h"

#include "core/clock.h"

typedef struct sleeper {
    list link;
    runtime_condition holds;
    const void *context;
    pthread_cond_t wake;
} sleeper;

_Thread_local task *current_task;
_Thread_local cleave_recording *current_recording;
_Thread_local bool thread_holds_lock;

static _Thread_local int job_depth;

/* Conditions are tested here, so that a sleeper is woken once and not for every task. */
static void wake_sleepers(cleave_runtime *rt) {
    LIST_EACH (sleeper, s, &rt->sleepers, link) {
        if (s->holds(rt, s->context)) {
            list_remove(&s->link);
            pthread_cond_signal(&s->wake);
        }
    }
}

/* The items keep the runtime alive, and nothing else touches them until they are submitted. */
static void unlock_and_start(cleave_runtime *rt) {
    list items;
    list_init(&items);
    list_move_all(&items, &rt->startable);
    wake_sleepers(rt);
    thread_holds_lock = false;
    pthread_mutex_unlock(&rt->lock);
    LIST_EACH (engine_item, item, &items, link)
        engine_submit(item);
}

/* Starts and ends with the lock. The runtime cannot be destroyed while running_jobs counts us. */
static void run_due_jobs(cleave_runtime *rt) {
    while (!list_is_empty(&rt->machine.due)) {
        list jobs;
        list_init(&jobs);
        list_move_all(&jobs, &rt->machine.due);
        rt->running_jobs++;
        unlock_and_start(rt);

        /* A job is not part of whatever kernel happens to be on this thread. */
        task *interrupted = current_task;
        packed_error error;
        error_pack(CLEAVE_ERR_TASK, &error);
        current_task = NULL;
        job_depth++;
        while (!list_is_empty(&jobs)) {
            job *next = LIST_FIRST(&jobs, job, link);
            list_remove(&next->link);
            next->run(next);
        }
        job_depth--;
        current_task = interrupted;
        (void)error_unpack(&error);

        runtime_lock(rt);
        rt->running_jobs--;
    }
}

void runtime_unlock(cleave_runtime *rt) {
    run_due_jobs(rt);
    unlock_and_start(rt);
}

void runtime_sleep(cleave_runtime *rt, runtime_condition holds, const void *context,
                   int64_t nanoseconds) {
    int64_t deadline = nanoseconds > 0 ? monotonic_nanoseconds() + nanoseconds : 0;
    struct timespec until = {.tv_sec = deadline / 1000000000, .tv_nsec = deadline % 1000000000};
    sleeper self = {.holds = holds, .context = context, .wake = PTHREAD_COND_INITIALIZER};
    for (int timed_out = 0; !timed_out;) {
        run_due_jobs(rt);
        if (holds(rt, context))
            break;
        if (!list_is_empty(&rt->startable)) {
            unlock_and_start(rt);
            runtime_lock(rt);
            continue;
        }
        wake_sleepers(rt);
        list_append(&rt->sleepers, &self.link);
        timed_out = deadline
                        ? pthread_cond_clockwait(&self.wake, &rt->lock, CLOCK_MONOTONIC, &until)
                        : pthread_cond_wait(&self.wake, &rt->lock);
        list_remove(&self.link);
    }
    pthread_cond_destroy(&self.wake);
}

bool runtime_may_wait(void) {
    return !current_task && job_depth == 0;
}

cleave_status runtime_check_may_wait(const char *what) {
    if (!runtime_may_wait())
        return FAIL(CLEAVE_ERR_DEADLOCK, "%s would block a worker; submit a child task instead",
                    what);
    if (current_recording)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "%s cannot be recorded, since a replay never waits",
                    what);
    return CLEAVE_OK;
}

cleave_devices runtime_listed(const cleave_runtime *rt) {
    return ~(cleave_devices)0 >> (CLEAVE_MAX_DEVICES - rt->machine.count);
}

cleave_status runtime_check_device(const cleave_runtime *rt, int index) {
    if (index < 0 || index >= rt->machine.count)
        return FAIL(CLEAVE_ERR_INVALID, "there is no device %d: the runtime has %d", index,
                    rt->machine.count);
    return CLEAVE_OK;
}

cleave_status runtime_check_devices(const cleave_runtime *rt, cleave_devices set) {
    cleave_devices unknown = set & ~runtime_listed(rt);
    return unknown ? runtime_check_device(rt, lowest_bit(unknown)) : CLEAVE_OK;
}
