/* Counts the threads that are at work, for an atexit handler that waits a while for them. */
#include "scheduler/starpu/exit_guard.h"

#include "core/error.h"
#include "scheduler/starpu/threads.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_PATIENCE_MS 1000
#define JOIN_PATIENCE_SECONDS 5
#define MOST_ENDING_THREADS 256

static atomic_int busy_threads;
static atomic_bool exiting;
static _Thread_local bool thread_is_busy;

/* Threads that are on their way out, and that no one else will join. */
static struct ending_threads {
    pthread_mutex_t lock;
    pthread_t threads[MOST_ENDING_THREADS];
    int count;
    bool has_handler;
} ending = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool process_is_exiting(void) {
    return exiting;
}

bool engine_try_enter(void) {
    busy_threads++;
    thread_is_busy = !exiting;
    if (!thread_is_busy)
        busy_threads--;
    return thread_is_busy;
}

void engine_leave(void) {
    thread_is_busy = false;
    busy_threads--;
}

bool engine_start_entered(void *(*function)(void *), void *argument) {
    pthread_t thread;
    busy_threads++;
    if (exiting || !thread_start(&thread, function, argument)) {
        busy_threads--;
        return false;
    }
    return true;
}

/* The lock is not held while waiting, since a thread that is ending may start another. */
static void join_ending_threads(void) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += JOIN_PATIENCE_SECONDS;
    pthread_mutex_lock(&ending.lock);
    while (ending.count > 0) {
        pthread_t thread = ending.threads[--ending.count];
        pthread_mutex_unlock(&ending.lock);
        pthread_timedjoin_np(thread, NULL, &until);
        pthread_mutex_lock(&ending.lock);
    }
    ending.has_handler = false;
    pthread_mutex_unlock(&ending.lock);
}

/* The handler is added this late so that it runs before those of CUDA, which the thread may use. */
void exit_guard_await(pthread_t thread) {
    pthread_mutex_lock(&ending.lock);
    for (int i = ending.count - 1; i >= 0; i--)
        if (pthread_tryjoin_np(ending.threads[i], NULL) == 0)
            ending.threads[i] = ending.threads[--ending.count];
    ending.has_handler = ending.has_handler || atexit(join_ending_threads) == 0;
    if (ending.count < MOST_ENDING_THREADS)
        ending.threads[ending.count++] = thread;
    else
        pthread_detach(thread);
    pthread_mutex_unlock(&ending.lock);
}

static void quiesce_at_exit(void) {
    exiting = true;
    for (int waited = 0; busy_threads > thread_is_busy && waited < EXIT_PATIENCE_MS; waited++)
        usleep(1000);
}

cleave_status exit_guard_install(void) {
    static bool is_installed;
    if (!is_installed && atexit(quiesce_at_exit) != 0)
        return out_of_memory();
    is_installed = true;
    return CLEAVE_OK;
}

void exit_guard_forget_threads(void) {
    busy_threads = thread_is_busy;
    ending.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    ending.count = 0;
}
