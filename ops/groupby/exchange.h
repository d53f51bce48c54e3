/* Sends lists to the groups' homes, and settles the groups there. */
#ifndef CLEAVE_OPS_GROUPBY_EXCHANGE_H
#define CLEAVE_OPS_GROUPBY_EXCHANGE_H

#include "ops/groupby/grouper.h"

/* List i has row i of `indices`, and the i-th share of `entries`. */
typedef struct list_set {
    cleave_view entries, indices;
    int64_t count;
    const cleave_share *shares;
} list_set;

/* Creates the arrays for a set whose `count` and `shares`, none of them empty, are given. */
cleave_status lists_create(const grouper *g, list_set *lists);

cleave_status lists_settle(const grouper *g, const list_set *lists);

/* Submits a task where the plan says, or on the host if no device has room for it. */
cleave_status submit_as_planned(cleave_runtime *rt, const group_plan *plan,
                                cleave_task description);

#endif
