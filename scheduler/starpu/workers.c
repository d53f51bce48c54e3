/* The scheduling policy that Cleave starts StarPU with. StarPU's workers spin whenever a policy has
 * no task for them, so this one wraps another and sleeps in pop_task. It sleeps on the condition
 * variable that StarPU itself signals when it needs a worker, as it does to create a context. */
#include "scheduler/starpu/workers.h"

#include "core/base.h"
#include "device/device.h"
#include "scheduler/starpu/tsan.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

/* Waking a sleeper costs several small tasks, so a worker first offers its core this many times. */
#define YIELDS_BEFORE_SLEEP 64

/* Some of the program's own tasks reach a worker unannounced: those of another context, and pinned
 * ones. So once there is a sign of any, every sleep is short. */
#define SHORT_SLEEP_NS 1000000
#define LONG_SLEEP_NS 250000000

struct worker_roster roster;

/* The policy lasts as long as StarPU, which may be longer than the roster. */
static struct starpu_sched_policy inner, wrapper;
static int cpu_workers;
static bool inner_is_stock;
static atomic_ulong pushes;
static atomic_bool is_asleep[STARPU_NMAXWORKERS];
static atomic_bool program_uses_starpu, shutting_down;

static struct {
    pthread_mutex_t lock;
    struct starpu_task_list tasks;
} fifo = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int push_to_fifo(struct starpu_task *task) {
    pthread_mutex_lock(&fifo.lock);
    if (task->priority > 0)
        starpu_task_list_push_front(&fifo.tasks, task);
    else
        starpu_task_list_push_back(&fifo.tasks, task);
    starpu_push_task_end(task);
    pthread_mutex_unlock(&fifo.lock);
    return 0;
}

/* A GPU's worker takes only what no other could run. */
static bool suits(struct starpu_task *task, int worker) {
    unsigned implementation;
    for (int cpu = 0; worker >= cpu_workers && cpu < cpu_workers; cpu++)
        if (starpu_worker_can_execute_task_first_impl((unsigned)cpu, task, &implementation))
            return false;
    if (!starpu_worker_can_execute_task_first_impl((unsigned)worker, task, &implementation))
        return false;
    starpu_task_set_implementation(task, implementation);
    return true;
}

static struct starpu_task *pop_from_fifo(unsigned context) {
    (void)context;
    pthread_mutex_lock(&fifo.lock);
    struct starpu_task *task = starpu_task_list_begin(&fifo.tasks);
    while (task && !suits(task, starpu_worker_get_id()))
        task = starpu_task_list_next(task);
    if (task)
        starpu_task_list_erase(&fifo.tasks, task);
    pthread_mutex_unlock(&fifo.lock);
    return task;
}

static void nothing_to_do(unsigned context) {
    (void)context;
}

/* Returns whether the worker was asleep. */
static bool wake(int worker) {
    if (!is_asleep[worker] || !atomic_exchange(&is_asleep[worker], false))
        return false;
    starpu_pthread_mutex_t *mutex;
    starpu_pthread_cond_t *condition;
    starpu_worker_get_sched_condition(worker, &mutex, &condition);
    /* With the mutex it is either waiting already, or will see the flag. */
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    pthread_cond_broadcast(condition);
    return true;
}

static void wake_all(void) {
    pushes++;
    for (int worker = 0; worker < (int)starpu_worker_get_count(); worker++)
        wake(worker);
}

static void wake_one_for_cpu_work(void) {
    pushes++;
    for (int worker = 0; worker < cpu_workers; worker++)
        if (wake(worker))
            return;
}

static void sleep_until_pushed(int worker, unsigned long pushes_seen, int64_t nanoseconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + nanoseconds) / 1000000000;
    until.tv_nsec = (until.tv_nsec + nanoseconds) % 1000000000;
    starpu_pthread_mutex_t *mutex;
    starpu_pthread_cond_t *condition;
    starpu_worker_get_sched_condition(worker, &mutex, &condition);
    pthread_mutex_lock(mutex);
    is_asleep[worker] = true;
    if (pushes == pushes_seen)
        pthread_cond_timedwait(condition, mutex, &until);
    is_asleep[worker] = false;
    pthread_mutex_unlock(mutex);
}

static struct starpu_task *pop_task(unsigned context) {
    static _Thread_local bool was_idle;
    unsigned long pushes_seen = pushes;
    /* StarPU's "random" has no queues: it hands each task straight to a worker. */
    struct starpu_task *task = inner.pop_task ? inner.pop_task(context) : NULL;
    if (!task && !shutting_down) {
        int worker = starpu_worker_get_id();
        if (starpu_sched_ctx_overlapping_ctxs_on_worker(worker))
            program_uses_starpu = true;
        starpu_worker_relax_on();
        /* Otherwise the worker has lingered in its turn. */
        int yields = inner_is_stock && !was_idle ? YIELDS_BEFORE_SLEEP : 0;
        for (; yields > 0 && pushes == pushes_seen; yields--)
            sched_yield();
        bool is_brief = program_uses_starpu || !was_idle;
        sleep_until_pushed(worker, pushes_seen, is_brief ? SHORT_SLEEP_NS : LONG_SLEEP_NS);
        starpu_worker_relax_off();
    }
    was_idle = !task;
    return task;
}

/* Cleave's tasks have no callback, which leaves its argument free to mark them. */
static bool is_cleaves(const struct starpu_task *task) {
    return task->callback_arg == &roster;
}

/* The workers are woken here because the program's tasks may be pushed long after submission. */
static int push_task(struct starpu_task *task) {
    bool is_turn = is_cleaves(task) && !inner_is_stock;
    if (!is_cleaves(task))
        program_uses_starpu = true;
    int error = inner.push_task(task);
    if (is_turn)
        wake_one_for_cpu_work();
    else
        wake_all();
    return error;
}

static void notice_pinned_task(struct starpu_task *task, int worker, int like, unsigned context) {
    if (inner.push_task_notify)
        inner.push_task_notify(task, worker, like, context);
    if (!is_cleaves(task) && !atomic_exchange(&program_uses_starpu, true))
        wake_all();
}

struct starpu_sched_policy *workers_policy(const char *stock_name, int cpu_count) {
    struct starpu_sched_policy **stock = starpu_sched_get_predefined_policies();
    while (stock_name && *stock && strcmp((*stock)->policy_name, stock_name) != 0)
        stock++;
    if (!*stock)
        return NULL;
    inner = stock_name ? **stock
                       : (struct starpu_sched_policy){.init_sched = nothing_to_do,
                                                      .deinit_sched = nothing_to_do,
                                                      .push_task = push_to_fifo,
                                                      .pop_task = pop_from_fifo,
                                                      .policy_name = "cleave",
                                                      .policy_description = "a queue for each GPU",
                                                      .worker_type = STARPU_WORKER_LIST};
    inner_is_stock = stock_name != NULL;
    cpu_workers = cpu_count;
    wrapper = inner;
    wrapper.push_task = push_task;
    wrapper.push_task_notify = notice_pinned_task;
    wrapper.pop_task = pop_task;
    starpu_task_list_init(&fifo.tasks);
    program_uses_starpu = shutting_down = false;
    return &wrapper;
}

bool workers_are_shared(void) {
    return roster.is_guest || roster.has_stock_policy || program_uses_starpu;
}

void workers_forget_current_gpu(void) {
    if (roster.is_guest || program_uses_starpu)
        thread_context = NULL;
}

int workers_nearest_priority(int priority) {
    return (int)max64(starpu_sched_ctx_get_min_priority(roster.context),
                      min64(priority, starpu_sched_ctx_get_max_priority(roster.context)));
}

/* StarPU frees the task. It refuses one only if no worker can run it, and there is always one. */
static void submit(struct starpu_task *task) {
    task->callback_arg = &roster;
    task->sched_ctx = roster.context;
    HAPPENS_BEFORE(task);
    int no_worker = starpu_task_submit(task);
    (void)no_worker;
}

void workers_submit_among(struct starpu_task *task, worker_set *set) {
    task->workerids = set->words;
    task->workerids_len = COUNT_OF(set->words);
    submit(task);
}

void workers_submit_to(struct starpu_task *task, int worker) {
    task->execute_on_a_specific_worker = 1;
    task->workerid = (unsigned)worker;
    submit(task);
    pushes++;
    wake(worker);
}

/* If StarPU goes on, the program will shut it down unannounced. */
void workers_shut_down(void) {
    program_uses_starpu = shutting_down = true;
    wake_all();
    starpu_shutdown();
    shutting_down = false;
}
