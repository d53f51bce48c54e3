/* Starting threads that suit the job, whatever the state of the thread that starts them. */
#ifndef CLEAVE_SCHEDULER_STARPU_THREADS_H
#define CLEAVE_SCHEDULER_STARPU_THREADS_H

#include <cleave/status.h>

#include <pthread.h>

/* For an engine that is about to start: settles the size of stacks and the cores, and returns how
 * many of the wanted threads the job's limits allow. Fewer than `needed` are of no use. */
int threads_plan(int needed, int wanted);

/* Refuses a main thread whose stack is too small for Cleave's calls. */
cleave_status threads_check_own_stack(void);

/* Says why a thread could not start, as this thread's error. */
cleave_status threads_refuse(const char *purpose);

/* Starts a joinable thread with that stack and those cores, in the standard floating-point mode. */
bool thread_start(pthread_t *thread, void *(*function)(void *), void *argument);

/* Calls a function that starts threads of another library's, which then get the same. Meanwhile
 * the process's default for stacks is changed. */
cleave_status threads_lend_plan(cleave_status (*start)(void *context), void *context);

#endif
