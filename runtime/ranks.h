/* What ranks add to a runtime's life. In a single process these do only the obvious. */
#ifndef CLEAVE_RUNTIME_RANKS_H
#define CLEAVE_RUNTIME_RANKS_H

#include "scheduler/graph/runtime.h"
#include "scheduler/starpu/mpi_module.h"

/* Before the engine starts: joins the job if `config` asks for that, and then gives the rank its
 * share of the workers. The position's count is 0 if it has not joined. */
cleave_status ranks_join(cleave_config *config, job_position *position);

/* Opens rt->machine, with the other ranks' devices if there are any. */
cleave_status ranks_open_devices(cleave_runtime *rt, const cleave_config *config,
                                 const job_position *position);
void ranks_close(cleave_runtime *rt);

/* What tells the runtime from those that the launcher's other processes may have at the same time:
 * the rank that it gave this process, or 0 if the runtime spans them all. */
int ranks_launched_as(const cleave_runtime *rt);

/* Whether a message that was given up on may still come. Its runtime and the engine must stay. */
bool ranks_are_cut_off(void);

/* Fails with `message` if the runtime spans ranks. */
static inline cleave_status ranks_refuse(const cleave_runtime *rt, const char *message) {
    return rt->cluster ? FAIL(CLEAVE_ERR_UNSUPPORTED, "%s", message) : CLEAVE_OK;
}

#endif
