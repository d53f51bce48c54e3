/* Cleave's StarPU policy. */
#include "scheduler/starpu/ready_queue.h"

#include "scheduler/starpu/engine.h"
#include "scheduler/starpu/tsan.h"

#include <pthread.h>
#include <sched.h>
#include <starpu.h>
#include <stdatomic.h>

/* Waking a sleeper costs several small tasks, so a worker first offers its core this many times. */
#define YIELDS_BEFORE_SLEEP 64

_Thread_local bool worker_is_between_tasks;

/* Any worker serves any device, so there is one queue. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    engine_item *top; /* a skew heap, which needs no memory of its own */
    atomic_long count;
    int looking, sleeping; /* a worker that has been woken counts as looking */
    int wakeups;
    bool closed;
} queue = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, .wake = PTHREAD_COND_INITIALIZER};

static bool runs_before(const engine_item *a, const engine_item *b) {
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return a->program_order != b->program_order ? a->program_order < b->program_order
                                                : a->order < b->order;
}

static engine_item *merge(engine_item *a, engine_item *b) {
    engine_item *top, **link = &top;
    while (a && b) {
        engine_item *first = runs_before(b, a) ? b : a;
        b = first == b ? a : b;
        a = first->heap_child[1];
        first->heap_child[1] = first->heap_child[0];
        *link = first;
        link = &first->heap_child[0];
    }
    *link = a ? a : b;
    return top;
}

static int push_task(struct starpu_task *node) {
    HAPPENS_AFTER(node);
    engine_item *item = node->cl_arg;
    item->place(item);
    item->node = node;
    item->heap_child[0] = item->heap_child[1] = NULL;
    starpu_push_task_end(node);
    pthread_mutex_lock(&queue.lock);
    queue.top = merge(queue.top, item);
    bool wakes = ++queue.count > queue.looking + worker_is_between_tasks && queue.sleeping > 0;
    if (wakes) {
        queue.sleeping--;
        queue.looking++;
        queue.wakeups++;
    }
    pthread_mutex_unlock(&queue.lock);
    if (wakes)
        pthread_cond_signal(&queue.wake);
    return 0;
}

static void wait_for_work(void) {
    queue.looking++;
    pthread_mutex_unlock(&queue.lock);
    for (int i = 0; i < YIELDS_BEFORE_SLEEP && queue.count == 0; i++)
        sched_yield();
    pthread_mutex_lock(&queue.lock);
    while (!queue.top && !queue.closed) {
        queue.looking--;
        queue.sleeping++;
        while (queue.wakeups == 0 && !queue.closed)
            pthread_cond_wait(&queue.wake, &queue.lock);
        queue.wakeups--;
    }
    queue.looking--;
}

/* StarPU's workers spin whenever this returns NULL, so it sleeps here instead. */
static struct starpu_task *pop_task(unsigned context) {
    (void)context;
    pthread_mutex_lock(&queue.lock);
    bool waits = !queue.top && !queue.closed;
    if (waits) {
        pthread_mutex_unlock(&queue.lock);
        starpu_worker_relax_on();
        pthread_mutex_lock(&queue.lock);
        wait_for_work();
    }
    engine_item *item = queue.top;
    if (item) {
        queue.top = merge(item->heap_child[0], item->heap_child[1]);
        queue.count--;
    }
    pthread_mutex_unlock(&queue.lock);
    if (waits)
        starpu_worker_relax_off();
    return item ? item->node : NULL;
}

static void nothing_to_do(unsigned context) {
    (void)context;
}

struct starpu_sched_policy *ready_queue_open(void) {
    static struct starpu_sched_policy policy = {.init_sched = nothing_to_do,
                                                .deinit_sched = nothing_to_do,
                                                .push_task = push_task,
                                                .pop_task = pop_task,
                                                .policy_name = "cleave",
                                                .policy_description =
                                                    "data-aware placement with sleeping workers",
                                                .worker_type = STARPU_WORKER_LIST};
    queue.looking = queue.sleeping = queue.wakeups = 0;
    queue.closed = false;
    return &policy;
}

void ready_queue_close(void) {
    pthread_mutex_lock(&queue.lock);
    queue.closed = true;
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_broadcast(&queue.wake);
}
