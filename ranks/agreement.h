/* How the ranks stay in step.
 *
 * Each keeps a fingerprint of all that its program has submitted. *A rank waits for its tasks only
 * after an agreement check has shown all fingerprints to be equal*: then every message that those
 * tasks need has been submitted by its sender. So ranks whose programs differ get an error, and
 * never hang. The error lasts until the process's last such runtime is gone.
 *
 * One thread does all of this for the process, without a runtime's lock. */
#ifndef CLEAVE_RANKS_AGREEMENT_H
#define CLEAVE_RANKS_AGREEMENT_H

#include "scheduler/graph/runtime.h"
#include "scheduler/starpu/mpi_module.h"

#include <cleave/task.h>

/* Enter and leave the process's list of clusters. */
cleave_status agreement_enrol(cluster *c);
void agreement_withdraw(cluster *c);
list *agreement_clusters(void);

/* Fails on a thread that may not take part, or if the programs have differed. */
cleave_status agreement_may_join(const char *what);
cleave_status agreement_thread_may_join(const char *what); /* the first half of that */

/* Refuses from now on, with this thread's error. */
void agreement_close(cleave_status status);

void fingerprint_add(int64_t word);
void fingerprint_add_text(const char *text);

uint64_t fingerprint_now(void);

/* For each end of a message. When programs have differed, this tells whether any is unmatched. */
void agreement_note_message(int from, int to, int64_t size, bool is_sender);

/* Blocks until every rank is here. Returns the earliest failure that any brings as `status`.
 * `what` names the call. Unless something is wrong, that is one all-reduce of 64 bytes. */
cleave_status agreement_exchange(const cluster *c, const char *what, cleave_status status);

/* These do nothing unless runtime_spans_ranks. A wait goes between the two. */
cleave_status agreement_check(const cleave_runtime *rt, const char *what);
cleave_status agreement_on_status(const cleave_runtime *rt, cleave_status status);

/* The rest begin as agreement_exchange does, and if that fails they look at nothing else. Counts
 * and sizes of records must be the same on all ranks. */

/* Combines each of `count` words over the ranks, in place. */
cleave_status agreement_reduce(const cluster *c, const char *what, cleave_status status,
                               int64_t *words, int count, word_operation operation);

/* Gives every rank the bytes of `root`. */
cleave_status agreement_broadcast(const cluster *c, const char *what, cleave_status status,
                                  void *bytes, size_t size, int root);

/* `records` has `size` bytes for each rank. It fills the other ranks' from theirs. */
cleave_status agreement_all_gather(const cluster *c, const char *what, cleave_status status,
                                   void *records, size_t size);

/* Both have `size` bytes for each rank. Record r of `in` is rank r's record for this rank. */
cleave_status agreement_all_to_all(const cluster *c, const char *what, cleave_status status,
                                   const void *out, void *in, size_t size);

/* Rank r's bytes lie from starts[r] to starts[r + 1]. The caller frees both. */
typedef struct gathered_bytes {
    char *bytes;
    int64_t *starts;
} gathered_bytes;

/* Collects bytes of any sizes on rank 0. On other ranks, and after a failure, *all is zeroed. */
cleave_status agreement_gather(const cluster *c, const char *what, cleave_status status,
                               const void *bytes, size_t size, gathered_bytes *all);

#endif
