/* Runs the clones of a recording's steps. A runner is one queued item that takes them as they
 * become ready. They still go through coherence, whose hints make that a lookup while the data
 * stays put, and which is what keeps a replay right when it has not. */
#include "runtime/replayer.h"

#include "core/clock.h"
#include "core/host_time.h"
#include "scheduler/execute/execute.h"
#include "scheduler/execute/trace.h"

/* A shorter step is over before another worker could have started on the next. */
#define SHORTEST_SHARED_NS 2500
/* After this long a runner gives other tasks a chance. */
#define LONGEST_TURN_NS 1000000

typedef struct runner {
    engine_item item;
    replayer *replayer;
    bool is_busy;
} runner;

typedef struct live_step {
    task *task;
    int64_t unmet;
} live_step;

/* The clone that this thread's runner is attempting. */
static _Thread_local const task *attempted;

static step *step_of_clone(const replayer *p, const task *t) {
    return &p->recording->steps.items[t->item.order - p->first_order];
}

static void call_runner(replayer *p) {
    for (runner *r = p->runners; r < p->runners + p->runner_count; r++) {
        if (r->is_busy)
            continue;
        r->is_busy = true;
        p->busy_runners++;
        list_append(&p->replay->runtime->startable, &r->item.link);
        return;
    }
}

/* A pass has ended once it is issued, so the window is what keeps it from running far ahead. */
static bool pass_may_begin(const replayer *p) {
    return p->unended == 0 && p->passes_left > 0 && p->unretired < p->replay->runtime->window;
}

/* What it wrote in an earlier pass still holds, so it only passes the order on. */
static void skip_if_memoised(const replayer *p, task *t) {
    if (!t->traits.is_memoised || t->action != TASK_KERNEL ||
        step_of_clone(p, t)->pattern->inputs_version != task_inputs_version(t))
        return;
    t->action = TASK_MOVE;
    t->runtime->machine.stats.tasks--;
    for (need *n = t->needs; n < t->needs + t->arg_count; n++)
        n->reads = n->writes = false;
}

/* With GPUs a runner is on the first one's worker, and leaves other steps to their own workers. */
static void make_ready(replayer *p, task *t) {
    skip_if_memoised(p, t);
    if (place_queue(t) != p->runners->item.queue) {
        list_append(&t->runtime->startable, &t->item.link);
        return;
    }
    bool goes_first = !list_is_empty(&p->ready) &&
                      t->item.priority > LIST_FIRST(&p->ready, task, item.link)->item.priority;
    if (goes_first)
        list_prepend(&p->ready, &t->item.link);
    else
        list_append(&p->ready, &t->item.link);
}

static void step_ended(task_driver *self, task *t) {
    replayer *p = CONTAINER_OF(self, replayer, driver);
    const step *s = step_of_clone(p, t);
    if (t->traits.is_memoised)
        s->pattern->inputs_version = t->inputs_version;
    for (int64_t i = 0; i < s->successors.count; i++) {
        live_step *successor = &p->live[s->successors.items[i]];
        if (--successor->unmet == 0)
            make_ready(p, successor->task);
    }
    p->unended--;
    /* Otherwise the runner that it ended on is about to look. */
    if (t != attempted && (p->unended == 0 || !list_is_empty(&p->ready)))
        call_runner(p);
}

static void step_retired(task_driver *self) {
    replayer *p = CONTAINER_OF(self, replayer, driver);
    p->unretired--;
    if (p->busy_runners == 0 && pass_may_begin(p))
        call_runner(p);
}

static void add_precedent(task *t, precedent earlier) {
    task_retain(earlier.task);
    t->after.items[t->after.count++] = earlier;
}

/* As the members of a group do, each step has the replay's precedents too. */
static cleave_status clone_step(replayer *p, int64_t number) {
    const step *s = &p->recording->steps.items[number];
    const task *replay = p->replay;
    task *t;
    CLEAVE_TRY(task_clone(s->pattern, &t));
    p->live[number] = (live_step){t, s->predecessor_count};
    CLEAVE_TRY(VECTOR_RESERVE(&t->after, s->after.count + replay->after.count));
    for (int64_t i = 0; i < s->after.count; i++)
        add_precedent(
            t, (precedent){p->live[s->after.items[i].step].task, s->after.items[i].passes_failure});
    for (int64_t i = 0; i < replay->after.count; i++)
        add_precedent(t, replay->after.items[i]);
    t->entry = replay->entry ? fence_retain(replay->entry) : NULL;
    t->owner = s->owner == NO_STEP ? p->replay : p->live[s->owner].task;
    t->item.place = execute_place;
    t->item.run = execute_run;
    t->item.order = ++t->runtime->last_order;
    t->item.program_order = replay->item.program_order;
    t->is_placed = true;
    t->driver = &p->driver;
    return CLEAVE_OK;
}

/* The passes that will not run would have written to the arrays, so those are poisoned. */
static void give_up(replayer *p, cleave_status status) {
    p->passes_left = 0;
    p->replay->traits.ignores_poison = false;
    task_fail_here(p->replay, status);
}

static void begin_pass(replayer *p) {
    int64_t count = p->recording->steps.count;
    cleave_status status = CLEAVE_OK;
    p->first_order = p->replay->runtime->last_order + 1;
    memset(p->live, 0, (size_t)count * sizeof *p->live);
    for (int64_t i = 0; i < count && status == CLEAVE_OK; i++)
        status = clone_step(p, i);
    if (status != CLEAVE_OK) {
        for (int64_t i = 0; i < count && p->live[i].task; i++) {
            task_let_go(p->live[i].task);
            task_release(p->live[i].task);
        }
        give_up(p, status);
        return;
    }
    for (const live_step *s = p->live; s < p->live + count; s++) {
        task_enlist(s->task);
        if (p->replay->runtime->trace)
            trace_submitted(s->task, NULL, 0);
        if (s->unmet == 0)
            make_ready(p, s->task);
    }
    p->passes_left--;
    p->unended = count;
    p->unretired += count;
}

static bool has_work(const replayer *p) {
    return !list_is_empty(&p->ready) || pass_may_begin(p);
}

/* `now` is the time before, and after. */
static void run_next_step(replayer *p, int64_t *now) {
    task *t = LIST_FIRST(&p->ready, task, item.link);
    step *s = step_of_clone(p, t);
    list_remove(&t->item.link);
    if (s->nanoseconds >= SHORTEST_SHARED_NS && !list_is_empty(&p->ready))
        call_runner(p);
    attempted = t;
    execute_attempt(t);
    attempted = NULL;
    int64_t began = *now;
    *now = monotonic_nanoseconds();
    s->nanoseconds = *now - began;
}

static void finish(replayer *p) {
    free(p->runners);
    free(p->live);
    recording_release(p->recording);
    task_close(p->replay);
}

static void run_steps(engine_item *item) {
    COUNT_HOST_TIME();
    runner *self = CONTAINER_OF(item, runner, item);
    replayer *p = self->replayer;
    cleave_runtime *rt = p->replay->runtime;
    runtime_lock(rt);
    int64_t now = monotonic_nanoseconds();
    for (int64_t deadline = now + LONGEST_TURN_NS; now < deadline && has_work(p);) {
        if (list_is_empty(&p->ready)) {
            begin_pass(p);
            now = monotonic_nanoseconds();
        } else {
            run_next_step(p, &now);
        }
    }
    self->is_busy = false;
    p->busy_runners--;
    if (has_work(p) && (p->busy_runners == 0 || !list_is_empty(&p->ready)))
        call_runner(p);
    if (p->busy_runners == 0 && p->unended == 0 && p->passes_left == 0)
        finish(p);
    runtime_unlock(rt);
}

void replayer_begin(task *replay) {
    replayer *p = replay->params;
    int64_t count = p->recording->steps.count;
    recording_settle(p->recording);
    p->replay = replay;
    p->driver = (task_driver){step_ended, step_retired};
    const placement *placing = &replay->runtime->placement;
    const device *gpu = placing->machine->gpu;
    p->runner_count = gpu ? 1 : placing->workers;
    p->runners = malloc((size_t)p->runner_count * sizeof *p->runners);
    p->live = malloc((size_t)(count + 1) * sizeof *p->live);
    list_init(&p->ready);
    replay->open_count++;
    if (!p->runners || !p->live)
        give_up(p, out_of_memory());
    if (count == 0 || p->passes_left == 0) {
        finish(p);
        return;
    }
    for (int i = 0; i < p->runner_count; i++)
        p->runners[i] = (runner){.item = {.run = run_steps,
                                          .queue = gpu ? placing->queues[gpu->index] : NULL,
                                          .priority = replay->item.priority,
                                          .program_order = UINT64_MAX},
                                 .replayer = p};
    call_runner(p);
}
