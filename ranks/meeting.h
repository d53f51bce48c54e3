/* How the ranks stay in step.
 *
 * Each keeps a fingerprint of all that its program has submitted. *A rank waits for its tasks only
 * after a meeting has shown all fingerprints to be equal*: then every message that those tasks need
 * has been submitted by its sender. So ranks whose programs differ get an error, and never hang.
 * The error lasts until the process's last such runtime is gone.
 *
 * One thread does all of this for the process, without a runtime's lock. */
#ifndef CLEAVE_RANKS_MEETING_H
#define CLEAVE_RANKS_MEETING_H

#include "ranks/cluster.h"

#include <cleave/task.h>

#define MEETING_NOTE_SIZE CLEAVE_MAX_RESULT

/* Enter and leave the process's list of clusters. */
cleave_status meeting_enrol(cluster *c);
void meeting_withdraw(cluster *c);
list *meeting_clusters(void);

/* Fails on a thread that may not take part, or if the programs have differed. */
cleave_status meeting_check(const char *what);
cleave_status meeting_check_thread(const char *what); /* the first half of that */

/* Refuses from now on, with this thread's error. */
void meeting_close(cleave_status status);

void fingerprint_add(int64_t word);
void fingerprint_add_text(const char *text);

/* The tag for a message that the fingerprint has just been told of. A message of a program that
 * differs then matches no receive. */
int64_t fingerprint_tag(void);

/* Blocks until every rank is here. Returns the earliest failure that any brings as `status`.
 * `what` names the call. `note` may be NULL; meeting_note then gives each rank's. */
cleave_status meet_with_note(const cluster *c, const char *what, cleave_status status,
                             const void *note, size_t size);
const void *meeting_note(int rank);

/* These do nothing in a single process. A wait goes between the two. */
cleave_status meet(const cleave_runtime *rt, const char *what);
cleave_status meet_to_agree(const cleave_runtime *rt, cleave_status status);

/* Like `meet`, before a wait for `awaited`, which may be NULL. If any rank has that behind a hold,
 * all get CLEAVE_ERR_DEADLOCK, and none must wait. After another failure a wait is safe. */
cleave_status meet_to_wait(cleave_runtime *rt, const task *awaited, const char *what);

/* Gives every rank the bytes of rank 0. */
cleave_status meet_to_share(const cluster *c, void *bytes, size_t size);

#endif
