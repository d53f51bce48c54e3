/* What a dry run keeps. Unless noted, it is under the runtime's lock. */
#ifndef CLEAVE_SCHEDULER_GRAPH_DRY_STATE_H
#define CLEAVE_SCHEDULER_GRAPH_DRY_STATE_H

#include "device/phantom.h"
#include "scheduler/estimate/description.h"
#include "scheduler/estimate/simulation.h"
#include "scheduler/graph/dry/message_place.h"
#include "scheduler/graph/dry/setting.h"
#include "scheduler/graph/runtime.h"

typedef struct logged_message {
    int32_t call;       /* of the program's, in which it was submitted */
    int32_t size_class; /* the logarithm of its size */
    step_number order;  /* grows with program order */
    step_number step;   /* of a send, its time on the wire; of a receive, what precedes that */
    bool is_send;
} logged_message;

/* The steps since the runtime was last quiet: see log.h. */
typedef struct dry_log {
    coherence_observer observer;
    simulation simulation;
    int64_t first;      /* the lasting number of the simulation's first step, from 1 */
    step_number thread; /* the last step of the program's thread */
    VECTOR(logged_message) messages;
    VECTOR(step_number) calls; /* the first step of each of the program's calls */
    int32_t last_call;
    message_place next_message;
    int64_t passed_on; /* the lasting number of the end, at another rank, of a gather or chain */
    unsigned sources_noted; /* of kernels' times, among the assumptions */
    task *attempted;        /* the task for which data is being moved */
    int broadcast_left;     /* moves that are still to come of the present broadcast */
    struct {
        uint64_t stream, sequence;
    } last_copy; /* moves that end at the same fence are one call */
    double seconds[CLEAVE_RESOURCES];
} dry_log;

typedef struct dry_run {
    /* These never change. */
    cleave_runtime *runtime;
    dry_setting setting;
    machine_description machine;
    phantom_hardware hardware;
    char devices[24];
    bool accepts_zeros;

    /* Under a lock of dry_run.c's. */
    list link;
    VECTOR(char *) assumptions;
    char made_up[96]; /* the first read of values that no kernel has computed */
    atomic_bool has_made_up, has_lost_assumption;

    dry_log log;
    cleave_dry_run_stats start, step_start;
    bool is_in_step;
    VECTOR(cleave_dry_run_stats) steps;
} dry_run;

/* What it keeps for an array. */
typedef struct dry_array {
    /* See history.h. */
    region_tree accesses[CLEAVE_MAX_DEVICES + 1]; /* by the device's place */
    list access_list;
    int64_t accesses_as_of; /* the log's `first` */
    int64_t last_writer; /* the lasting number of the end of the last kernel that was submitted */

    /* See values.h. */
    char *values;       /* all of a small array, once the host has accessed it */
    void *allocation;   /* in which those lie */
    bool has_unknown;   /* some values have been computed, or were too many to keep */
    region_map unknown; /* which, if there are `values` */
    map_tag unknown_tag;
} dry_array;

#endif
