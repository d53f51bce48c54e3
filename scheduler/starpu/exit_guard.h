/* Stops the runtime's own threads from starting work while `exit` tears libraries down. */
#ifndef CLEAVE_SCHEDULER_STARPU_EXIT_GUARD_H
#define CLEAVE_SCHEDULER_STARPU_EXIT_GUARD_H

#include <cleave/status.h>

#include <pthread.h>

/* One thread at a time. Only the first call does anything. */
cleave_status exit_guard_install(void);
bool process_is_exiting(void);

/* These bracket work. Once the process is exiting, the first fails. */
bool engine_try_enter(void);
void engine_leave(void);

/* Starts a thread that has entered already. It must have itself awaited, and then leave. Fails
 * during exit. */
bool engine_start_entered(void *(*function)(void *), void *argument);

/* In place of detaching a thread that will soon end by itself: exit joins it at the latest. */
void exit_guard_await(pthread_t thread);

/* For the child of a fork, which has none of them. */
void exit_guard_forget_threads(void);

#endif
