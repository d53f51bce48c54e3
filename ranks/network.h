/* The process's link to the other ranks. Only the thread that made it opens, closes or gathers. */
#ifndef CLEAVE_RANKS_NETWORK_H
#define CLEAVE_RANKS_NETWORK_H

#include "core/error.h"
#include "scheduler/starpu/mpi_module.h"

/* What the environment says of this process; rank 0 of 1 without a launcher. */
job_position network_launched(void);

/* Reads the `ranks` setting, which may be NULL. */
cleave_status network_is_wanted(const char *setting, bool *is_wanted);

/* Loads the module and starts MPI, if that has not been done. Fails if MPI and the launcher count
 * the ranks differently. */
cleave_status network_join(void);
const job_position *network_position(void); /* once it has joined */

/* Collective, while the engine runs. They count their callers. */
cleave_status network_open(void);
void network_close(void);

/* Collective: stops StarPU-MPI whoever has it open, and ends MPI if Cleave started it. */
void network_leave(void);

/* Says that some receive will never be matched. The network then stays as it is for good, since
 * stopping it would wait for that. */
void network_break(void);
bool network_is_broken(void);

/* From any thread, without a runtime's lock. Tags are below NETWORK_TAGS. A parcel that cannot be
 * posted is done at once, and breaks the network. */
#define NETWORK_TAGS ((int64_t)1 << 62)
void network_send(parcel *p);
void network_receive(parcel *p);

/* Collective and blocking: fills the other ranks' `size` bytes of `records` from theirs. It fails,
 * on this rank alone, once a parcel could not be posted. */
cleave_status network_all_gather(void *records, size_t size);

#endif
