/* Submits a planner. */
#include "ops/base/planner.h"

#include "ranks/spread.h"

static void fail_as_told(task *t) {
    failure *cause = failure_unpack(t->params);
    task_fail(t, cause);
    failure_release(cause);
}

/* As a failed parent would, this poisons what the planner was to write, and is reported later. */
static cleave_status submit_failure(cleave_runtime *rt, const submission *s, cleave_status status) {
    packed_error error;
    error_pack(status, &error);
    return dispatch_submit(
        rt,
        &(submission){.action = TASK_MOVE,
                      .name = s->task.kernel->name,
                      .hooks.issued = fail_as_told,
                      .task =
                          CLEAVE_TASK(.args = s->task.args + 1, .arg_count = s->task.arg_count - 1,
                                      .group = s->task.group, CLEAVE_PARAMS(error))},
        NULL);
}

cleave_status planner_submit(cleave_runtime *rt, const submission *s) {
    if (!rt->cluster)
        return dispatch_submit(rt, s, NULL);
    const cleave_buffer *table = NULL;
    cleave_status status = cleave_acquire(s->task.args[0].view, CLEAVE_IN, &table);
    if (status == CLEAVE_ERR_DEADLOCK)
        return status;
    if (status == CLEAVE_OK) {
        status = s->task.kernel->cpu(&(cleave_call){
            .runtime = rt, .args = table, .arg_count = 1, .device = -1, .params = s->task.params});
        if (status != CLEAVE_OK) {
            cleave_fail(status, "task '%s': %s", s->task.kernel->name, cleave_error_message());
            error_set_order(spread_submissions(rt->cluster));
        }
    }
    cleave_release(table);
    return status == CLEAVE_OK ? CLEAVE_OK : submit_failure(rt, s, status);
}
