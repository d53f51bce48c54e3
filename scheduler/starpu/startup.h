/* Starts StarPU quietly, whatever the environment and the home directory are like. */
#ifndef CLEAVE_SCHEDULER_STARPU_STARTUP_H
#define CLEAVE_SCHEDULER_STARPU_STARTUP_H

#include <cleave/status.h>

struct starpu_conf;

cleave_status startup_run(struct starpu_conf *conf);

/* Calls a function that starts MPI or StarPU-MPI, under the settings that those should have. */
typedef cleave_status (*startup_function)(void *context);
cleave_status startup_run_mpi(startup_function start, void *context);

#endif
