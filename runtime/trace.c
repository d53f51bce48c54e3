/* Beginning and ending a trace. */
#include "runtime/trace.h"

#include "core/clock.h"
#include "core/fork.h"
#include "ranks/agreement.h"
#include "runtime/collect.h"
#include "runtime/wait.h"
#include "scheduler/trace/clocks.h"
#include "scheduler/trace/writers.h"

cleave_status trace_begin(cleave_runtime *rt, trace_owner owner) {
    runtime_lock(rt);
    cleave_status status = trace_start(rt, owner);
    runtime_unlock(rt);
    return status;
}

cleave_status cleave_trace_begin(cleave_runtime *rt) {
    CLEAVE_TRY(fork_check());
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    return trace_begin(rt, TRACE_FOR_PROGRAM);
}

static cleave_status write_files(trace_log *log, cleave_file *timeline, cleave_file *copies,
                                 bool summarises) {
    if (!timeline && !copies)
        return CLEAVE_OK;
    trace_analysis analysis;
    cleave_status status = trace_analyse(log, &analysis);
    if (status == CLEAVE_OK && timeline)
        status = trace_write_timeline(&analysis, timeline);
    if (status == CLEAVE_OK && copies && summarises)
        status = trace_write_summary(&analysis, copies);
    if (status == CLEAVE_OK && copies)
        status = trace_write_copies(log, copies);
    trace_analysis_free(&analysis);
    return status;
}

cleave_status cleave_trace_end(cleave_runtime *rt, cleave_file *timeline, cleave_file *copies) {
    CLEAVE_TRY(runtime_lock_when_quiet(rt, "ending a trace"));
    trace_log log = {0};
    cleave_status status = trace_stop(rt, TRACE_FOR_PROGRAM, CLEAVE_MAX_TRACE_EVENTS, &log);
    runtime_unlock(rt);
    if (status == CLEAVE_OK)
        status = write_files(&log, timeline, copies, false);
    trace_log_free(&log);
    return agreement_on_status(rt, status);
}

static cleave_status collect_clocks(cleave_runtime *rt, cleave_status status, collected *all) {
    clock_readings own = {{monotonic_nanoseconds()}};
    for (int i = 1; i <= CLOCK_BARRIERS; i++) {
        status = agreement_on_status(rt, status);
        own.times[i] = monotonic_nanoseconds();
    }
    return collect(rt, "comparing clocks", status, &own, sizeof own, all);
}

static cleave_status join_logs(const collected *logs, const collected *clocks, trace_log *joined) {
    const clock_readings *readings = (const void *)clocks->bytes;
    for (int rank = 0; rank < logs->count; rank++) {
        trace_log its = trace_log_borrow(logs->bytes + logs->starts[rank]);
        clock_offset offset = clock_offset_between(&readings[0], &readings[rank]);
        trace_log_shift(&its, offset.nanoseconds);
        its.clock_error = rank == 0 ? 0 : offset.error;
        CLEAVE_TRY(trace_log_append(joined, &its, (trace_mark){0}, its.events.count));
    }
    return CLEAVE_OK;
}

/* Replaces this rank's log by everyone's, or on a rank that does not write, by none. */
static cleave_status collect_logs(cleave_runtime *rt, cleave_status status, trace_log *log) {
    collected clocks, logs;
    char *packed = NULL;
    size_t size = 0;
    status = collect_clocks(rt, status, &clocks);
    if (status == CLEAVE_OK)
        status = trace_log_pack(log, &packed, &size);
    trace_log_free(log);
    status = collect(rt, "collecting a trace", status, packed, size, &logs);
    free(packed);
    if (status == CLEAVE_OK)
        status = join_logs(&logs, &clocks, log);
    collected_free(&logs);
    collected_free(&clocks);
    return status;
}

cleave_status trace_end_all(cleave_runtime *rt, trace_owner owner, cleave_file *timeline,
                            cleave_file *copies) {
    int ranks = collect_rank_count(rt);
    trace_log log = {0};
    runtime_lock(rt);
    cleave_status status = trace_stop(rt, owner, CLEAVE_MAX_TRACE_EVENTS / ranks, &log);
    runtime_unlock(rt);
    if (ranks > 1)
        status = collect_logs(rt, status, &log);
    if (status == CLEAVE_OK && collect_is_here(rt))
        status = write_files(&log, timeline, copies, true);
    trace_log_free(&log);
    return agreement_on_status(rt, status);
}

cleave_status cleave_trace_end_all(cleave_runtime *rt, cleave_file *timeline, cleave_file *copies) {
    CLEAVE_TRY(runtime_lock_when_quiet(rt, "ending a trace of all ranks"));
    runtime_unlock(rt);
    return trace_end_all(rt, TRACE_FOR_PROGRAM, timeline, copies);
}
