/* Submission across ranks. Every rank is given every task. It submits its own half of the messages
 * that the task needs, and then the task itself, or a stand-in that keeps its place in the graph.
 */
#ifndef CLEAVE_RANKS_SPREAD_H
#define CLEAVE_RANKS_SPREAD_H

#include "ranks/cluster.h"
#include "scheduler/execute/submit.h"

/* As scheduler_submit. */
cleave_status spread_submit(cluster *c, const submission *s, task **result);

#endif
