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

#include <cleave/task.h>

#define AGREEMENT_NOTE_SIZE CLEAVE_MAX_RESULT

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

/* Identifies the message that was last added to the fingerprint, and the program before it. */
uint64_t fingerprint_message(void);

/* Blocks until every rank is here. Returns the earliest failure that any brings as `status`.
 * `what` names the call. `note` may be NULL; agreement_note then gives each rank's. */
cleave_status agreement_exchange(const cluster *c, const char *what, cleave_status status,
                                 const void *note, size_t size);
const void *agreement_note(int rank);

/* These do nothing in a single process. A wait goes between the two. */
cleave_status agreement_check(const cleave_runtime *rt, const char *what);
cleave_status agreement_on_status(const cleave_runtime *rt, cleave_status status);

/* Like `agreement_check`, before a wait for `awaited`, which may be NULL. If any rank has that
 * behind a hold, all get CLEAVE_ERR_DEADLOCK, and none must wait. After another failure a wait is
 * safe. */
cleave_status agreement_before_wait(cleave_runtime *rt, const task *awaited, const char *what);

/* Gives every rank the bytes of rank 0. */
cleave_status agreement_broadcast(const cluster *c, void *bytes, size_t size);

#endif
