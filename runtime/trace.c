/* Beginning and ending a trace. */
#include "scheduler/execute/trace.h"
#include "core/fork.h"

#include "ranks/agreement.h"
#include "runtime/wait.h"

cleave_status cleave_trace_begin(cleave_runtime *rt) {
    CLEAVE_TRY(fork_check());
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    return trace_start(rt);
}

cleave_status cleave_trace_end(cleave_runtime *rt, cleave_file *timeline, cleave_file *copies) {
    CLEAVE_TRY(runtime_lock_when_quiet(rt, "ending a trace"));
    trace_log *log = trace_stop(rt);
    runtime_unlock(rt);
    cleave_status status = log ? CLEAVE_OK : FAIL(CLEAVE_ERR_INVALID, "no trace has begun");
    if (status == CLEAVE_OK && timeline)
        status = trace_write_timeline(log, timeline);
    if (status == CLEAVE_OK && copies)
        status = trace_write_copies(log, copies);
    trace_log_free(log);
    return agreement_on_status(rt, status);
}
