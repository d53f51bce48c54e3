/* The placement policies. Each is a cleave_placer: a decision on plain data. */
#ifndef CLEAVE_SCHEDULER_PLACEMENT_POLICY_H
#define CLEAVE_SCHEDULER_PLACEMENT_POLICY_H

#include <cleave/runtime.h>

#define STOCK_PREFIX "starpu:"
#define POLICY_NAMES "locality, owner, round-robin, random or " STOCK_PREFIX "NAME"

/* The context of every built-in policy. Zero it to start. */
typedef struct policy_state {
    uint64_t turn;
} policy_state;

typedef struct policy {
    const char *name;
    cleave_placer place;
    bool obeys_given_home; /* a task that names its home goes there without a comparison */
    bool weighs_transfers;
} policy;

/* Picks among the devices that the worker chosen by a stock StarPU policy stands for. */
extern const policy policy_beneath_stock;

/* NULL if there is none of that name. */
const policy *policy_named(const char *name);

#endif
