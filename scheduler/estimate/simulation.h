/* Works out how long a graph of steps takes on resources that each serve one step at a time, in
 * the order in which the steps become ready. It knows nothing of tasks or devices. */
#ifndef CLEAVE_SCHEDULER_ESTIMATE_SIMULATION_H
#define CLEAVE_SCHEDULER_ESTIMATE_SIMULATION_H

#include "core/vector.h"

#include <cleave/dry_run.h>

typedef int32_t step_number;

/* An edge from or to this is ignored. */
#define NO_SIMULATED_STEP (-1)

/* A zeroed one takes no time. */
typedef struct step_work {
    cleave_resource kind; /* what its time counts as */
    int first, servers;   /* it occupies one of these resources, if there are any */
    double seconds;
    double latency; /* after that, until it ends, and while the resource is free again */
} step_work;

typedef enum edge_kind {
    AFTER_END,
    AFTER_START,
    AFTER_START_IF_POSSIBLE /* is dropped if it would close a circle */
} edge_kind;

typedef struct simulation {
    VECTOR(struct simulated_step) steps;
    VECTOR(struct simulated_edge) edges;
    int resources;
    bool lacks_memory;
} simulation;

/* Without memory these set `lacks_memory`, and the first gives NO_SIMULATED_STEP. */
step_number simulation_add(simulation *s, step_work work);
void simulation_order(simulation *s, step_number earlier, step_number later, edge_kind kind);

/* Adds to `seconds` the parts of the longest chain, by kind, and removes all steps. */
void simulation_run(simulation *s, double seconds[CLEAVE_RESOURCES]);

void simulation_free(simulation *s);

#endif
