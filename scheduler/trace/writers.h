/* The ways to write an analysed trace. */
#ifndef CLEAVE_SCHEDULER_TRACE_WRITERS_H
#define CLEAVE_SCHEDULER_TRACE_WRITERS_H

#include "scheduler/trace/analysis.h"

cleave_status trace_write_timeline(const trace_analysis *a, cleave_file *file);

/* A line for each copy. */
cleave_status trace_write_copies(const trace_log *log, cleave_file *file);

/* What goes before those: totals and the critical path. Every line begins with '#'. */
cleave_status trace_write_summary(const trace_analysis *a, cleave_file *file);

#endif
