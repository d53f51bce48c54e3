/* What is worked out from a finished trace before it is written. */
#ifndef CLEAVE_SCHEDULER_TRACE_ANALYSIS_H
#define CLEAVE_SCHEDULER_TRACE_ANALYSIS_H

#include "scheduler/trace/trace_log.h"

typedef struct event_facts {
    int64_t first_arrow, arrow_count; /* those that lead to it */
    int64_t issued_before;            /* the previous event on its track */
    /* Of the longest chain that ends with it: its events' nanoseconds, and the last but one. */
    int64_t chain_time, previous;
    bool is_visited, opens_track, is_critical;
} event_facts;

typedef struct trace_analysis {
    trace_log *log;
    event_facts *facts; /* by an event's number */
    /* The events that ran, each after its predecessors and its track's earlier ones. */
    VECTOR(int64_t) in_order;
    /* The chain of dependent events that ran for longest, from its first on. */
    VECTOR(int64_t) critical_path;
    int64_t ended;
} trace_analysis;

/* Changes the log: pairs its sends and receives, sorts its devices and arrows, and settles its
 * times. The analysis is to be freed even after a failure. */
cleave_status trace_analyse(trace_log *log, trace_analysis *analysis);
void trace_analysis_free(trace_analysis *analysis);

/* Part of that: gives each message its partner and an arrow, and each receive its reader. */
cleave_status trace_pair_messages(trace_log *log);

#endif
