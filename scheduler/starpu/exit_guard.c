/* Counts the threads that are at work, for an atexit handler that waits a while for them. */
#include "scheduler/starpu/exit_guard.h"

#include "core/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_PATIENCE_MS 1000

static atomic_int busy_threads;
static atomic_bool exiting;
static _Thread_local bool thread_is_busy;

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
    if (exiting || pthread_create(&thread, NULL, function, argument) != 0) {
        busy_threads--;
        return false;
    }
    pthread_detach(thread);
    return true;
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
