/* A queue is served in turns. A turn is a StarPU task that runs items until none are left, since a
 * StarPU task for each would cost more than all the rest of a small task. Whenever a queue holds an
 * item, a turn has been called for that will look at it. */
#include "scheduler/starpu/queue.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "scheduler/starpu/exit_guard.h"
#include "scheduler/starpu/threads.h"
#include "scheduler/starpu/tsan.h"
#include "scheduler/starpu/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* A new turn costs several small tasks, so one first offers its core this many times. */
#define YIELDS_BEFORE_LEAVING 64

/* It goes on doing so for this long while another turn runs an item, since the parts of a launch
 * end a little apart, and the last one releases work for all. */
#define STRAGGLER_NS 200000

/* After this long a turn makes way for StarPU's other tasks, if there may be any. */
#define SHARED_TURN_NS 1000000

struct engine_queue {
    pthread_mutex_t lock;
    engine_item *top; /* a skew heap, which needs no memory of its own */
    atomic_long count;
    atomic_int running; /* turns that are running an item; like `count`, for those who linger */
    int turns;          /* called for, and not over */
    int looking;        /* those of them that are not running an item */
    int worker;         /* of a GPU's queue, or -1 if it has `thread` instead */
    worker_set only_worker;
    pthread_t thread;
    pthread_cond_t changed; /* for that thread, and for whoever closes the queue */
    bool is_closing;
};

static engine_queue cpu_queue = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                                 .changed = PTHREAD_COND_INITIALIZER};
static _Atomic(engine_queue *) queue_of_worker[STARPU_NMAXWORKERS];

static _Thread_local struct {
    engine_queue *queue;
    bool is_expected_back;
} this_turn;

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

/* The count is written only with the lock, and read without it by those who linger. */
static long add_to_count(engine_queue *q, long change) {
    long count = atomic_load_explicit(&q->count, memory_order_relaxed) + change;
    atomic_store_explicit(&q->count, count, memory_order_relaxed);
    return count;
}

static void linger(engine_queue *q) {
    pthread_mutex_unlock(&q->lock);
    for (int i = 0; i < YIELDS_BEFORE_LEAVING && q->count == 0; i++)
        sched_yield();
    if (q->count == 0 && q->running > 0 && !workers_are_shared()) {
        int64_t deadline = monotonic_nanoseconds() + STRAGGLER_NS;
        while (q->count == 0 && q->running > 0 && monotonic_nanoseconds() < deadline)
            sched_yield();
    }
    pthread_mutex_lock(&q->lock);
}

static void run_next_item(engine_queue *q) {
    engine_item *item = q->top;
    q->top = merge(item->heap_child[0], item->heap_child[1]);
    add_to_count(q, -1);
    q->looking--;
    atomic_store_explicit(&q->running, q->turns - q->looking, memory_order_relaxed);
    pthread_mutex_unlock(&q->lock);
    item->run(item);
    this_turn.is_expected_back = false;
    pthread_mutex_lock(&q->lock);
    q->looking++;
    atomic_store_explicit(&q->running, q->turns - q->looking, memory_order_relaxed);
}

static bool turn_is_up(int64_t *deadline) {
    if (!workers_are_shared())
        return false;
    int64_t now = monotonic_nanoseconds();
    if (*deadline == 0)
        *deadline = now + SHARED_TURN_NS;
    return now > *deadline;
}

/* With the queue's lock. Returns false if the turn has made way, and must be submitted again. */
static bool take_turn(engine_queue *q, int worker) {
    int64_t deadline = 0;
    bool is_over = true;
    if (engine_try_enter()) {
        this_turn.queue = q;
        while (is_over) {
            if (!q->top && !q->is_closing && !roster.has_stock_policy)
                linger(q);
            if (!q->top || process_is_exiting())
                break;
            if (worker >= 0 && turn_is_up(&deadline))
                is_over = false;
            else
                run_next_item(q);
        }
        this_turn.queue = NULL;
        engine_leave();
    }
    q->looking -= is_over;
    q->turns -= is_over;
    if (q->is_closing)
        pthread_cond_broadcast(&q->changed);
    return is_over;
}

static void run_turn(void *buffers[], void *queue);

/* A turn is as urgent as its first item. It is never below the default, as others may join it. */
static struct starpu_task *create_turn(engine_queue *q, int priority) {
    static struct starpu_codelet codelet = {
        .where = STARPU_CPU, .cpu_funcs = {run_turn}, .name = "cleave"};
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    task->cl_arg = q;
    if (roster.has_stock_policy && priority > 0)
        task->priority = workers_nearest_priority(priority);
    return task;
}

/* A turn that makes way goes through the policy, since a pinned one would come first again. */
static void run_turn(void *buffers[], void *queue) {
    (void)buffers;
    USE_STANDARD_FLOAT_MODE(); /* the worker may be the program's */
    HAPPENS_AFTER(starpu_task_get_current());
    engine_queue *q = queue;
    workers_forget_current_gpu();
    pthread_mutex_lock(&q->lock);
    bool is_over = take_turn(q, starpu_worker_get_id());
    int priority = is_over ? 0 : q->top->priority;
    pthread_mutex_unlock(&q->lock);
    if (!is_over)
        workers_submit_among(create_turn(q, priority),
                             q == &cpu_queue ? &roster.cpu_set : &q->only_worker);
}

static void *serve_without_starpu(void *queue) {
    engine_queue *q = queue;
    pthread_mutex_lock(&q->lock);
    while (q->turns > 0 || !q->is_closing) {
        if (q->turns > 0)
            take_turn(q, -1);
        else
            pthread_cond_wait(&q->changed, &q->lock);
    }
    pthread_mutex_unlock(&q->lock);
    return NULL;
}

void engine_push(engine_item *item) {
    engine_queue *q = item->queue ? item->queue : &cpu_queue;
    bool is_coming_back = this_turn.is_expected_back && this_turn.queue == q;
    item->heap_child[0] = item->heap_child[1] = NULL;
    pthread_mutex_lock(&q->lock);
    q->top = merge(q->top, item);
    bool needs_turn = add_to_count(q, 1) > q->looking + is_coming_back &&
                      q->turns < (q == &cpu_queue ? roster.cpu_count : 1);
    bool needs_worker = needs_turn && (q == &cpu_queue || q->worker >= 0);
    q->turns += needs_turn;
    q->looking += needs_turn;
    if (needs_turn && !needs_worker)
        pthread_cond_signal(&q->changed);
    int priority = q->top->priority;
    pthread_mutex_unlock(&q->lock);
    if (!needs_worker)
        return;
    USE_STANDARD_FLOAT_MODE(); /* StarPU's policies compare NaNs */
    if (q == &cpu_queue)
        workers_submit_among(create_turn(q, priority), &roster.cpu_set);
    else
        workers_submit_to(create_turn(q, priority), q->worker);
}

void engine_expect_return(void) {
    this_turn.is_expected_back = this_turn.queue != NULL;
}

engine_queue *engine_current_queue(void) {
    if (this_turn.queue)
        return this_turn.queue == &cpu_queue ? NULL : this_turn.queue;
    int worker = roster.has_stock_policy ? starpu_worker_get_id() : -1;
    return worker < 0 ? NULL : queue_of_worker[worker];
}

int engine_queue_worker(const engine_queue *q) {
    return q->worker;
}

static int claim_worker(engine_queue *q) {
    for (int i = roster.cpu_count; i < roster.cpu_count + roster.gpu_count; i++) {
        engine_queue *none = NULL;
        if (atomic_compare_exchange_strong(&queue_of_worker[roster.ids[i]], &none, q))
            return roster.ids[i];
    }
    return -1;
}

cleave_status engine_queue_open(engine_queue **result) {
    engine_queue *q = malloc(sizeof *q);
    if (!q)
        return out_of_memory();
    *q = (engine_queue){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                        .changed = PTHREAD_COND_INITIALIZER};
    q->worker = claim_worker(q);
    if (q->worker >= 0)
        worker_set_add(&q->only_worker, q->worker);
    if (q->worker < 0 && !thread_start(&q->thread, serve_without_starpu, q)) {
        free(q);
        return threads_refuse("a GPU");
    }
    *result = q;
    return CLEAVE_OK;
}

void engine_queue_close(engine_queue *queue) {
    engine_queue *q = queue ? queue : &cpu_queue;
    pthread_mutex_lock(&q->lock);
    q->is_closing = true;
    pthread_cond_broadcast(&q->changed);
    while (q->turns > 0)
        pthread_cond_wait(&q->changed, &q->lock);
    if (!queue)
        q->is_closing = false; /* for the next engine */
    pthread_mutex_unlock(&q->lock);
    if (!queue)
        return;
    if (q->worker < 0)
        pthread_join(q->thread, NULL);
    else
        queue_of_worker[q->worker] = NULL;
    pthread_cond_destroy(&q->changed);
    pthread_mutex_destroy(&q->lock);
    free(q);
}
