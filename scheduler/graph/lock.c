/* What happens around the runtime's lock: deferred jobs, and sleeping until something is true. */
#include "core/float_mode.h"
#include "core/fork.h"
#include "scheduler/graph/runtime.h"

#include "core/clock.h"
#include "device/poll.h"

#include <sched.h>

/* A waiting thread that has seen nothing finish for so long leaves polling to the progress thread.
 */
#define LONGEST_SPIN_NS 1000000000

typedef struct sleeper {
    list link;
    runtime_condition holds;
    const void *context;
    bool may_poll;
    atomic_bool is_woken;
    pthread_cond_t wake;
} sleeper;

_Thread_local task *current_task;
_Thread_local recording_object *current_recording;
_Thread_local bool thread_holds_lock;

static _Thread_local int job_depth;

static bool should_poll(const cleave_runtime *rt, const sleeper *s) {
    return s->may_poll && machine_wants_poll(&rt->machine) && (!rt->poller || rt->poller == s);
}

/* Conditions are tested here, so that a sleeper is woken once and not for every task. */
static void wake_sleepers(cleave_runtime *rt) {
    LIST_EACH (sleeper, s, &rt->sleepers, link) {
        if (s->holds(rt, s->context) || should_poll(rt, s)) {
            list_remove(&s->link);
            s->is_woken = true;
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

static void *run_long_errand(void *context) {
    errand *e = context;
    cleave_runtime *rt = CONTAINER_OF(e->machine, cleave_runtime, machine);
    thread_may_switch_device = true;
    e->run(e);
    runtime_lock(rt);
    e->finish(e);
    rt->running_jobs--;
    runtime_unlock(rt);
    exit_guard_await(pthread_self());
    engine_leave();
    return NULL;
}

/* Leaves in the list those that the caller must finish, and returns how many the others are. */
static int run_errands(list *errands) {
    list ran;
    list_init(&ran);
    int handed = 0;
    LIST_EACH (errand, e, errands, link) {
        list_remove(&e->link);
        if (e->is_long && engine_start_entered(run_long_errand, e)) {
            handed++;
        } else {
            e->run(e);
            list_append(&ran, &e->link);
        }
    }
    list_move_all(errands, &ran);
    return handed;
}

static void run_jobs(list *jobs) {
    while (!list_is_empty(jobs)) {
        job *next = LIST_FIRST(jobs, job, link);
        list_remove(&next->link);
        next->run(next);
    }
}

/* Starts and ends with the lock. The runtime cannot be destroyed while running_jobs counts us, or
 * an errand that has a thread of its own. Errands go alone, since others wait for their fences. */
static void run_due_work(cleave_runtime *rt) {
    USE_STANDARD_FLOAT_MODE();
    list errands, jobs;
    list_init(&errands);
    list_init(&jobs);
    list_move_all(&errands, &rt->machine.errands);
    if (list_is_empty(&errands))
        list_move_all(&jobs, &rt->machine.due);
    int counted = 1;
    LIST_EACH (const errand, e, &errands, link)
        counted += e->is_long;
    rt->running_jobs += counted;
    unlock_and_start(rt);

    /* None of it is part of whatever kernel happens to be on this thread. */
    task *interrupted = current_task;
    packed_error error;
    error_pack(CLEAVE_ERR_TASK, &error);
    current_task = NULL;
    job_depth++;
    counted -= run_errands(&errands);
    run_jobs(&jobs);
    job_depth--;
    current_task = interrupted;
    (void)error_unpack(&error);

    runtime_lock(rt);
    LIST_EACH (errand, e, &errands, link)
        e->finish(e);
    rt->running_jobs -= counted;
}

static void run_all_due_work(cleave_runtime *rt) {
    while (!list_is_empty(&rt->machine.due) || !list_is_empty(&rt->machine.errands))
        run_due_work(rt);
}

void runtime_unlock(cleave_runtime *rt) {
    run_all_due_work(rt);
    unlock_and_start(rt);
}

void runtime_run_errands(cleave_runtime *rt) {
    while (!list_is_empty(&rt->machine.errands))
        run_due_work(rt);
}

/* For a sleeper it asks until there is news, it is woken, or it has spun for too long. */
static bool poll_gpus(cleave_runtime *rt, sleeper *s) {
    USE_STANDARD_FLOAT_MODE();
    machine *m = &rt->machine;
    gpu_poll p;
    poll_begin(m, &p);
    unlock_and_start(rt);
    int64_t deadline = monotonic_nanoseconds() + LONGEST_SPIN_NS;
    bool has_news, is_patient = true;
    while (!(has_news = poll_ask(&p)) && s && is_patient && !s->is_woken && !m->poll_is_outdated) {
        sched_yield();
        is_patient = monotonic_nanoseconds() < deadline;
    }
    runtime_lock(rt);
    poll_end(&p);
    coherence_collect(&rt->coherence);
    if (!is_patient) {
        s->may_poll = false;
        rt->poller = NULL;
    }
    return has_news;
}

bool runtime_poll(cleave_runtime *rt) {
    return machine_wants_poll(&rt->machine) && !rt->poller && poll_gpus(rt, NULL);
}

void runtime_sleep(cleave_runtime *rt, runtime_condition holds, const void *context,
                   int64_t nanoseconds) {
    int64_t deadline = nanoseconds > 0 ? monotonic_nanoseconds() + nanoseconds : 0;
    struct timespec until = {.tv_sec = deadline / 1000000000, .tv_nsec = deadline % 1000000000};
    sleeper self = {.holds = holds,
                    .context = context,
                    .may_poll = nanoseconds == 0 && runtime_may_wait(),
                    .wake = PTHREAD_COND_INITIALIZER};
    for (int timed_out = 0; !timed_out;) {
        run_all_due_work(rt);
        if (holds(rt, context))
            break;
        if (!list_is_empty(&rt->startable)) {
            unlock_and_start(rt);
            runtime_lock(rt);
            continue;
        }
        bool polls = should_poll(rt, &self);
        if (polls)
            rt->poller = &self;
        wake_sleepers(rt);
        self.is_woken = false;
        list_append(&rt->sleepers, &self.link);
        if (polls)
            poll_gpus(rt, &self);
        else if (deadline)
            timed_out = pthread_cond_clockwait(&self.wake, &rt->lock, CLOCK_MONOTONIC, &until);
        else
            pthread_cond_wait(&self.wake, &rt->lock);
        list_remove(&self.link);
    }
    if (rt->poller == &self)
        rt->poller = NULL;
    pthread_cond_destroy(&self.wake);
}

static bool knows_collectives(const cleave_runtime *rt, const void *unused) {
    (void)unused;
    return rt->machine.nccl.support != COLLECTIVES_STARTING;
}

bool runtime_can_collect(cleave_runtime *rt) {
    runtime_lock(rt);
    if (machine_collective_support(&rt->machine) == COLLECTIVES_STARTING)
        runtime_sleep(rt, knows_collectives, NULL, 0);
    bool can_collect = rt->machine.nccl.support == COLLECTIVES_READY;
    runtime_unlock(rt);
    return can_collect;
}

bool runtime_may_wait(void) {
    return !current_task && job_depth == 0;
}

cleave_status runtime_check_may_wait(const char *what) {
    CLEAVE_TRY(fork_check());
    if (!runtime_may_wait())
        return FAIL(CLEAVE_ERR_DEADLOCK, "%s would block a worker; submit a child task instead",
                    what);
    if (current_recording)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "%s cannot be recorded, since a replay never waits",
                    what);
    return CLEAVE_OK;
}
