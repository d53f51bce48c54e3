/* Running across machines. Under `mpirun`, the ranks' runtimes act as one that has all their
 * devices; docs/ranks.md says what that asks of a program. Here a single process is rank 0 of 1.
 *
 * A *collective* call is one that every rank must make at the same point of the program, on the
 * thread that created the runtime. Across ranks, so is every call that submits or waits. */
#ifndef CLEAVE_RANKS_H
#define CLEAVE_RANKS_H

#include <cleave/runtime.h>

/* This process's rank, and their number. With NULL, what a runtime with the default `ranks` would
 * give; that does not start MPI. */
CLEAVE_API int cleave_rank(const cleave_runtime *runtime);
CLEAVE_API int cleave_rank_count(const cleave_runtime *runtime);

/* The devices that a rank drives. The range is zeroed if there is no such rank. */
CLEAVE_API cleave_device_range cleave_rank_devices(const cleave_runtime *runtime, int rank);

/* Collective, and blocks until every rank has called it. Returns `status` if that is CLEAVE_OK on
 * all of them, and otherwise the same failure and message on each. It is for work that only some
 * ranks do, such as opening a log. Not for kernels. */
CLEAVE_API cleave_status cleave_agree(cleave_runtime *runtime, cleave_status status);

/* As cleave_runtime_stats, which counts for one rank, but collective and blocking: the sums over
 * all ranks, and the highest peaks. */
CLEAVE_API cleave_status cleave_total_stats(cleave_runtime *runtime, cleave_stats *stats);

#endif
