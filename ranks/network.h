/* The process's link to the other ranks. Only the thread that made it makes collective calls. */
#ifndef CLEAVE_RANKS_NETWORK_H
#define CLEAVE_RANKS_NETWORK_H

#include "core/error.h"
#include "scheduler/starpu/mpi_module.h"

/* What the environment says of this process; rank 0 of 1 without a launcher. A launcher that does
 * not count the ranks on this machine leaves that 0. */
job_position network_launched(void);

/* Reads the `ranks` setting, which may be NULL. */
cleave_status network_is_wanted(const char *setting, bool *is_wanted);

/* Loads the module and starts MPI, if that has not been done. `communicator` is as in
 * cleave_config. Fails if MPI and the launcher count the world's ranks differently. */
cleave_status network_join(const void *communicator, job_position *position);

/* Collective, while the engine runs. They count their callers. */
cleave_status network_open(void);
void network_close(void);

/* Collective: stops StarPU-MPI whoever has it open, and ends MPI if Cleave started it. */
void network_leave(void);

/* Gives the other ranks a moment to come to their exits too, and ends MPI if it then can. */
void network_leave_after_failure(void);

/* Says that some receive will never be matched. The network then stays as it is for good, since
 * stopping it would wait for that. */
void network_break(void);
bool network_is_broken(void);

/* From any thread, without a runtime's lock. Tags are below PARCEL_TAGS. A parcel that cannot be
 * posted is done at once, and breaks the network. */
void network_send(parcel *p);
void network_receive(parcel *p);

/* As in mpi_collectives. They fail on this rank alone, and that breaks the network. The first is
 * an all-reduce by WORDS_OR that others may never come to, since it also fails once a parcel could
 * not be posted: its words must last for good. */
cleave_status network_meet(int64_t *words, int count);
cleave_status network_all_reduce(int64_t *words, int count, word_operation operation);
cleave_status network_broadcast(void *bytes, size_t size, int root);
cleave_status network_all_gather(void *records, size_t size);
cleave_status network_all_to_all(const void *out, void *in, size_t size);
cleave_status network_hand_in(int rank, const void *own, void *received, size_t size);

#endif
