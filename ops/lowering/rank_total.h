/* The total of a launch's accumulating argument, when each rank submits only its own parts. */
#ifndef CLEAVE_OPS_LOWERING_RANK_TOTAL_H
#define CLEAVE_OPS_LOWERING_RANK_TOTAL_H

#include "ops/base/rank_tree.h"
#include "ops/lowering/accumulate.h"

typedef enum total_route {
    /* All partial results go along a tree to the first rank, which combines them in order. */
    TOTAL_IS_GATHERED,
    /* Too large for that: the total goes from rank to rank, and each combines its own into it. */
    TOTAL_IS_PASSED_ON,
    /* The order is free: each rank has a total of its own, and those are combined along a tree. */
    TOTAL_IS_FOLDED
} total_route;

typedef struct rank_total {
    cleave_arg target;
    const defined_operator *own;
    const holders *holders;
    total_route route;
    rank_tree tree;
} rank_total;

/* Before the launch's section, where all ranks refuse alike. `h` lists the leader's holders, and
 * each part has a task. rank_total_free is due even after a failure. */
cleave_status rank_total_plan(rank_total *t, operation *op, const cleave_arg *target,
                              const cleave_view *leader, const holders *h);

/* Within it, changes the argument and `fresh` to those that this rank's tasks accumulate into. */
cleave_status rank_total_begin(rank_total *t, cleave_arg *arg, fresh_total *fresh);

/* After it, in a section of its own. */
cleave_status rank_total_end(rank_total *t, const fresh_total *fresh);

void rank_total_free(rank_total *t);

#endif
