/* No call tells how many threads the limits on processes allow, so they are tried. */
#include "scheduler/starpu/threads.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/job_memory.h"
#include "scheduler/starpu/cores.h"

#include <inttypes.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The first is what the C library gives where `ulimit -s` is unlimited. */
#define SMALLEST_STACK (2 * MIB)
#define USUAL_STACK (8 * MIB)
#define SMALLEST_CALLERS_STACK (64 * KIB)

/* The addresses that malloc reserves for each thread's own heap. */
#define ARENA_BYTES (64 * MIB)

/* Of the address room, stacks take at most this share, and so do those heaps. */
#define ROOM_DIVISOR 8

/* A thread that has been joined is given this many pauses to leave the kernel's count. */
#define MOST_PAUSES 10000
#define PAUSE_MICROSECONDS 100

/* Written only while the engine is stopped, when a runtime's last exports may still start one. */
static pthread_mutex_t plan_lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread_plan {
    int64_t stack_bytes;
    bool has_cores;
    cpu_set_t cores;
} plan;

static struct thread_plan read_plan(void) {
    pthread_mutex_lock(&plan_lock);
    struct thread_plan copy = plan;
    pthread_mutex_unlock(&plan_lock);
    return copy;
}

static bool start_as(const struct thread_plan *p, pthread_t *thread, void *(*function)(void *),
                     void *argument) {
    USE_STANDARD_FLOAT_MODE();
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, (size_t)p->stack_bytes);
    bool has_started = pthread_create(thread, &attributes, function, argument) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}

/* Cores are inherited, and an attribute that names lost ones would keep a thread from starting. */
static bool move_to_cores(const struct thread_plan *p, cpu_set_t *own) {
    return p->has_cores && sched_getaffinity(0, sizeof *own, own) == 0 &&
           !CPU_EQUAL(own, &p->cores) && sched_setaffinity(0, sizeof p->cores, &p->cores) == 0;
}

bool thread_start(pthread_t *thread, void *(*function)(void *), void *argument) {
    struct thread_plan p = read_plan();
    cpu_set_t own;
    bool has_moved = move_to_cores(&p, &own);
    bool has_started = start_as(&p, thread, function, argument);
    if (has_moved)
        sched_setaffinity(0, sizeof own, &own);
    return has_started;
}

/* Returns the size that it replaces. With 0 it only asks. */
static int64_t swap_default_stack(int64_t bytes) {
    pthread_attr_t defaults;
    size_t before = 0;
    if (pthread_getattr_default_np(&defaults) != 0)
        return 0;
    pthread_attr_getstacksize(&defaults, &before);
    if (bytes > 0 && (size_t)bytes != before &&
        pthread_attr_setstacksize(&defaults, (size_t)bytes) == 0)
        pthread_setattr_default_np(&defaults);
    pthread_attr_destroy(&defaults);
    return (int64_t)before;
}

cleave_status threads_lend_plan(cleave_status (*start)(void *context), void *context) {
    USE_STANDARD_FLOAT_MODE();
    struct thread_plan p = read_plan();
    cpu_set_t own;
    bool has_moved = move_to_cores(&p, &own);
    int64_t programs_stack = swap_default_stack(p.stack_bytes);
    cleave_status status = start(context);
    swap_default_stack(programs_stack);
    if (has_moved)
        sched_setaffinity(0, sizeof own, &own);
    return status;
}

typedef struct trial {
    pthread_t thread;
    pid_t id;
    pthread_mutex_t *gate;
    sem_t *arrivals;
    void *first_memory;
} trial;

/* A thread's first allocation reserves a heap, which passes to a later thread. So the workers'
 * heaps are there from the start, and do not take room that has been measured as free. */
static void *wait_to_be_released(void *context) {
    trial *self = context;
    self->id = gettid();
    self->first_memory = malloc(1);
    sem_post(self->arrivals);
    pthread_mutex_lock(self->gate);
    pthread_mutex_unlock(self->gate);
    return NULL;
}

static int try_threads(const struct thread_plan *p, int wanted) {
    trial *trials = calloc((size_t)wanted + 1, sizeof *trials), *t = trials;
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    sem_t arrivals;
    sem_init(&arrivals, 0, 0);
    int started = 0;
    pthread_mutex_lock(&gate);
    for (; trials && started < wanted; started++, t++) {
        t->gate = &gate;
        t->arrivals = &arrivals;
        if (!start_as(p, &t->thread, wait_to_be_released, t))
            break;
    }
    for (int arrived = 0; arrived < started;)
        arrived += sem_wait(&arrivals) == 0;
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < started; i++) {
        pthread_join(trials[i].thread, NULL);
        free(trials[i].first_memory);
        for (int pauses = 0; pauses < MOST_PAUSES && tgkill(getpid(), trials[i].id, 0) == 0;
             pauses++)
            usleep(PAUSE_MICROSECONDS);
    }
    sem_destroy(&arrivals);
    free(trials);
    return started;
}

/* A large `ulimit -s` may be meant for kernels, so it holds unless it would cost threads. */
int threads_plan(int needed, int wanted) {
    struct thread_plan p = {0};
    p.has_cores = cores_of_job(&p.cores);
    int64_t room = address_room(), share = room / ROOM_DIVISOR;
    if (share / ARENA_BYTES < wanted && !getenv("MALLOC_ARENA_MAX"))
        mallopt(M_ARENA_MAX, 1 + (int)(share / ARENA_BYTES));
    int64_t share_of_each = share / max64(wanted, 1) / MIB * MIB;
    p.stack_bytes = max64(min64(swap_default_stack(0), share_of_each), SMALLEST_STACK);
    wanted = (int)min64(wanted, max64(share / p.stack_bytes, needed));
    if (room - ROOM_BEHIND_SMALL_DATA < wanted * p.stack_bytes)
        wanted = 0;
    int allowed = try_threads(&p, wanted);
    if (allowed < wanted && p.stack_bytes > USUAL_STACK) {
        p.stack_bytes = USUAL_STACK;
        allowed = try_threads(&p, wanted);
    }
    pthread_mutex_lock(&plan_lock);
    plan = p;
    pthread_mutex_unlock(&plan_lock);
    return allowed;
}

cleave_status threads_check_own_stack(void) {
    struct rlimit limit;
    if (gettid() != getpid() || getrlimit(RLIMIT_STACK, &limit) != 0 ||
        limit.rlim_cur >= SMALLEST_CALLERS_STACK)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_MEMORY,
                "a stack of %" PRId64 " bytes is needed, but the limit (ulimit -s) is %" PRId64,
                SMALLEST_CALLERS_STACK, (int64_t)limit.rlim_cur);
}

cleave_status threads_refuse(const char *purpose) {
    int64_t room = address_room();
    if (room / ROOM_DIVISOR < read_plan().stack_bytes)
        return FAIL(CLEAVE_ERR_MEMORY,
                    "cannot start a thread for %s: the limit on memory (ulimit -v or -d) leaves "
                    "%" PRId64 " bytes",
                    purpose, room);
    return FAIL(CLEAVE_ERR_MEMORY,
                "cannot start a thread for %s: the job's limit on threads (ulimit -u, or the "
                "control group's pids.max) has been reached",
                purpose);
}
