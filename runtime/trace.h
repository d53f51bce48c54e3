/* A trace of all ranks, for the program or for the environment. */
#ifndef CLEAVE_RUNTIME_TRACE_H
#define CLEAVE_RUNTIME_TRACE_H

#include "scheduler/execute/trace.h"

cleave_status trace_begin(cleave_runtime *rt, trace_owner owner);

/* As cleave_trace_end_all, but tasks that are still running are not waited for. */
cleave_status trace_end_all(cleave_runtime *rt, trace_owner owner, cleave_file *timeline,
                            cleave_file *copies);

#endif
