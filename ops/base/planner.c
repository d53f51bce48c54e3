/* Submits a planner. */
#include "ops/base/planner.h"

#include "ranks/spread.h"
#include "ranks/transcript.h"
#include "runtime/acquire.h"
#include "scheduler/graph/dry_run.h"

static void fail_as_told(task *t) {
    failure *cause = failure_unpack(t->params);
    task_fail(t, cause);
    failure_release(cause);
}

cleave_status planner_fail(cleave_runtime *rt, const char *name, cleave_task description,
                           cleave_status status) {
    packed_error error;
    error_pack(status, &error);
    description.params = &error;
    description.params_size = sizeof error;
    return dispatch_submit(
        rt,
        &(submission){
            .action = TASK_MOVE, .name = name, .hooks.issued = fail_as_told, .task = description},
        NULL);
}

cleave_status planner_blame(const cleave_runtime *rt, const char *name, cleave_status status) {
    if (status == CLEAVE_OK)
        return status;
    cleave_fail(status, "task '%s': %s", name, cleave_error_message());
    error_set_order(spread_submissions(rt->cluster));
    return status;
}

static cleave_status wait_and_plan(cleave_runtime *rt, const submission *s) {
    const cleave_task *t = &s->task;
    const cleave_buffer *table = NULL;
    cleave_status status = acquire_assuming(t->args[0].view, &table);
    if (status == CLEAVE_ERR_DEADLOCK)
        return status;
    if (status == CLEAVE_OK) {
        const cleave_call call = {
            .runtime = rt, .args = table, .arg_count = 1, .device = -1, .params = t->params};
        status = planner_blame(rt, t->kernel->name, t->kernel->cpu(&call));
    }
    cleave_release(table);
    if (status == CLEAVE_OK)
        return status;
    return planner_fail(
        rt, t->kernel->name,
        CLEAVE_TASK(.args = t->args + 1, .arg_count = t->arg_count - 1, .group = t->group), status);
}

cleave_status planner_submit(cleave_runtime *rt, const submission *s) {
    if (rt->dry_run && !s->traits.is_called_when_dry)
        return dry_run_refuse(rt, "an operation whose tasks depend on values");
    return runtime_spans_ranks(rt) ? transcript_call_blocking(rt, s, wait_and_plan)
                                   : dispatch_submit(rt, s, NULL);
}
