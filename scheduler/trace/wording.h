/* Puts the events of an analysed trace into words. */
#ifndef CLEAVE_SCHEDULER_TRACE_WORDING_H
#define CLEAVE_SCHEDULER_TRACE_WORDING_H

#include "scheduler/trace/trace_log.h"

typedef struct phrase {
    char text[440];
} phrase;

const char *trace_name_device(const trace_log *log, int id);

/* "task 12 'jacobi'". */
phrase trace_name_task(const trace_log *log, int64_t number);

/* Of a copy: where it came from, where it went, and "[0:4] of 'x'". */
const char *trace_name_source(const trace_log *log, const trace_event *copy);
phrase trace_name_target(const trace_log *log, const trace_event *copy);
phrase trace_name_region(const trace_log *log, const trace_event *e);

/* Why a copy was made: in words that are the same for all of its sort, and in full. */
const char *trace_cause(const trace_event *copy);
phrase trace_explain(const trace_log *log, const trace_event *copy);

#endif
