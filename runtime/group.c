/* Opening, ending and waiting for groups. */
#include "runtime/group.h"

#include "runtime/dispatch.h"
#include "scheduler/execute/execute.h"

/* The params of a group's task. */
typedef struct group_params {
    hold hold;
    cleave_future **done; /* gets the task when the group is ended; may be NULL */
} group_params;

cleave_status group_open(cleave_runtime *rt, const cleave_options *options, bool is_built_in,
                         size_t result_size, cleave_group **group) {
    if (!group)
        return FAIL(CLEAVE_ERR_INVALID, "opening a group needs an output");
    submission s;
    group_params params = {0};
    CLEAVE_TRY(submission_from_options(options, "group", TASK_MOVE, &s, &params.done));
    s.opens_group = true;
    s.task.params = &params;
    s.task.params_size = sizeof params;
    s.traits.is_built_in = is_built_in;
    s.task.result_size = result_size;
    task *t;
    CLEAVE_TRY(dispatch_submit(rt, &s, &t));
    *group = (cleave_group *)t;
    task_release(t); /* An open group cannot retire, so the runtime's reference is enough. */
    return CLEAVE_OK;
}

cleave_status cleave_group_begin(cleave_runtime *rt, const cleave_options *options,
                                 cleave_group **group) {
    return group_open(rt, options, false, 0, group);
}

static task *close_group(cleave_group *group) {
    task *t = task_retain((task *)group);
    runtime_lock(t->runtime);
    execute_end_hold(t);
    runtime_unlock(t->runtime);
    return t;
}

cleave_status cleave_group_end(cleave_group *group, cleave_status status) {
    if (!group && status == CLEAVE_OK)
        return FAIL(CLEAVE_ERR_INVALID, "the group is NULL");
    if (!group)
        return status;
    task *t = close_group(group);
    cleave_future **done = ((const group_params *)t->params)->done;
    if (status == CLEAVE_OK && done)
        *done = t;
    else
        task_release(t);
    return status;
}

cleave_status cleave_group_wait(cleave_group *group) {
    if (!group)
        return FAIL(CLEAVE_ERR_INVALID, "the group is NULL");
    task *t = task_retain((task *)group);
    (void)cleave_group_end(group, CLEAVE_OK);
    cleave_status status = cleave_future_wait(t);
    task_release(t);
    return status;
}
