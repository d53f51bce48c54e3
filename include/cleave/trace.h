/* Traces: when each task and copy ran, and why each copy was needed. */
#ifndef CLEAVE_TRACE_H
#define CLEAVE_TRACE_H

#include <cleave/file.h>
#include <cleave/runtime.h>

/* A trace holds this many tasks and copies, at 250 to 500 bytes each, and counts the rest. */
#define CLEAVE_MAX_TRACE_EVENTS 2000000

/* Starts tracing the tasks that are submitted from now on. A runtime has one trace at a time. */
CLEAVE_API cleave_status cleave_trace_begin(cleave_runtime *runtime);

/* Waits as cleave_wait does, but leaves tasks' failures for that to report. It then ends the trace
 * and writes a timeline in Chrome's trace format, which Perfetto opens, and a report with a line
 * for each copy. Either file may be NULL; the caller ends them. Fails as cleave_file_write does. */
CLEAVE_API cleave_status cleave_trace_end(cleave_runtime *runtime, cleave_file *timeline,
                                          cleave_file *copies);

/* As cleave_trace_end, but one trace covers every rank, and the report starts with totals and the
 * critical path, in lines that begin with '#'. It is collective, and each rank must have begun a
 * trace. Only rank 0's files are used. The ranks share CLEAVE_MAX_TRACE_EVENTS equally. */
CLEAVE_API cleave_status cleave_trace_end_all(cleave_runtime *runtime, cleave_file *timeline,
                                              cleave_file *copies);

#endif
