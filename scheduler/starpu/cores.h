/* The cores of the job, which may be more than those of the calling thread. */
#ifndef CLEAVE_SCHEDULER_STARPU_CORES_H
#define CLEAVE_SCHEDULER_STARPU_CORES_H

#include <sched.h>
#include <stdbool.h>

/* The calling thread's cores, unless it is OpenMP that has bound it: then all of OpenMP's. Returns
 * false if they are unknown. */
bool cores_of_job(cpu_set_t *cores);

/* How many of them the job's quota of CPU time can keep busy. */
int cores_usable(void);

#endif
