/* The network of a dry run, in which every other rank says what this one says. */
#ifndef CLEAVE_RANKS_NULL_NETWORK_H
#define CLEAVE_RANKS_NULL_NETWORK_H

#include "scheduler/starpu/mpi_module.h"

/* In the job that $CLEAVE_DRY_RUN describes, each rank has a machine. Without one, `count` is 0. */
job_position null_network_position(void);

extern const mpi_module null_network;

#endif
