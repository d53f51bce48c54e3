/* Submission across ranks. Every rank is given every task. It submits its own half of the messages
 * that the task needs, and then the task itself, or a stand-in that keeps its place in the graph.
 */
#ifndef CLEAVE_RANKS_SPREAD_H
#define CLEAVE_RANKS_SPREAD_H

#include "scheduler/execute/submit.h"

/* As dispatch_submit. */
cleave_status spread_submit(cluster *c, const submission *s, task **result);

/* With the lock: whether the network has yet to take a message. False in a single process. */
bool spread_is_sending(const cleave_runtime *rt);

/* How many tasks the program has submitted: the program order of the latest. */
uint64_t spread_submissions(const cluster *c);

#endif
