/* Stops the runtime's own threads from starting work while `exit` tears libraries down. */
#ifndef CLEAVE_SCHEDULER_STARPU_EXIT_GUARD_H
#define CLEAVE_SCHEDULER_STARPU_EXIT_GUARD_H

#include <cleave/status.h>

/* One thread at a time. Only the first call does anything. */
cleave_status exit_guard_install(void);
bool process_is_exiting(void);

/* These bracket work. Once the process is exiting, the first fails and the second never returns. */
bool engine_try_enter(void);
void engine_enter(void);
void engine_leave(void);

#endif
