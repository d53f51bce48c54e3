/* Starts StarPU quietly, whatever the environment and the home directory are like. */
#ifndef CLEAVE_SCHEDULER_STARPU_STARTUP_H
#define CLEAVE_SCHEDULER_STARPU_STARTUP_H

#include <cleave/status.h>

struct starpu_sched_policy;

/* With that many CPU workers, and none of another kind. */
cleave_status startup_run(struct starpu_sched_policy *policy, int workers);

/* Calls a function that starts MPI or StarPU-MPI, under the settings that those should have. */
typedef cleave_status (*startup_function)(void *context);
cleave_status startup_run_mpi(startup_function start, void *context);

#endif
