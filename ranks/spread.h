/* Submission across ranks. Outside a section, every rank is given every task. It submits its own
 * half of the messages that the task needs, and then the task itself, or a stand-in. */
#ifndef CLEAVE_RANKS_SPREAD_H
#define CLEAVE_RANKS_SPREAD_H

#include "ranks/cluster.h"
#include "ranks/shipment.h"
#include "scheduler/execute/submit.h"

/* As dispatch_submit. */
cleave_status spread_submit(cluster *c, const submission *s, task **result);

/* Submits this rank's halves of the messages in the list, and empties it. */
cleave_status spread_ship(cluster *c, shipment_list *shipments);

/* A task's parameters are left out: they may hold pointers, which differ from rank to rank. */
void spread_fingerprint_task(const submission *s);
void spread_fingerprint_view(const cleave_view *view);

/* With the lock: notes that a group, which may be NULL, has members on these ranks. */
void spread_note_members(const cleave_group *group, rank_range ranks);

/* Whether a rank that is to overwrite cells in this group must be sent their old values first. */
bool spread_keeps_values(const cleave_group *group);

/* With the lock: whether the network has yet to take a message. False in a single process. */
bool spread_is_sending(const cleave_runtime *rt);

/* How many tasks the program has submitted: the program order of the latest. */
uint64_t spread_submissions(const cluster *c);

#endif
