/* Opening, ending and waiting for groups. */
#include "runtime/group.h"

#include "core/fork.h"
#include "core/options.h"
#include "ranks/transcript.h"
#include "runtime/dispatch.h"
#include "scheduler/execute/execute.h"

/* The params of a group's task. */
typedef struct group_params {
    hold hold;
    cleave_future **done; /* gets the task when the group is ended; may be NULL */
    bool allows_any_order;
} group_params;

static void close_group(task *t) {
    runtime_lock(t->runtime);
    execute_end_hold(t);
    runtime_unlock(t->runtime);
}

bool group_allows_any_order(cleave_group *group) {
    const task *t = group_of(group);
    return t && ((const group_params *)t->params)->allows_any_order;
}

cleave_status group_open(cleave_runtime *rt, const cleave_options *options, task_traits traits,
                         size_t result_size, cleave_group **group) {
    if (!group)
        return FAIL(CLEAVE_ERR_INVALID, "opening a group needs an output");
    submission s;
    group_params params = {0};
    CLEAVE_TRY(submission_from_options(options, "group", TASK_MOVE, &s, &params.done));
    cleave_options own;
    CLEAVE_TRY(options_read(&own, sizeof own, options, "cleave_options"));
    params.allows_any_order = own.any_order || group_allows_any_order(own.group);
    s.opens_group = true;
    s.task.params = &params;
    s.task.params_size = sizeof params;
    s.traits = traits;
    s.task.result_size = result_size;
    task *t;
    CLEAVE_TRY(dispatch_submit(rt, &s, &t));
    t->hold->group = handle_open(t);
    if (t->hold->group)
        *group = t->hold->group;
    else
        close_group(t);
    cleave_status status = t->hold->group ? CLEAVE_OK : out_of_memory();
    task_release(t); /* An open group cannot retire, so the runtime's reference is enough. */
    return status;
}

cleave_status cleave_group_begin(cleave_runtime *rt, const cleave_options *options,
                                 cleave_group **group) {
    return group_open(rt, options, (task_traits){0}, 0, group);
}

static cleave_status refuse(const cleave_group *group) {
    return FAIL(CLEAVE_ERR_INVALID, group ? "the group has been ended" : "the group is NULL");
}

cleave_status cleave_group_end(cleave_group *group, cleave_status status) {
    CLEAVE_TRY(fork_check());
    task *t = group_of(group);
    if (!t)
        return status == CLEAVE_OK ? refuse(group) : status;
    transcript_note_group_end(t);
    close_group(task_retain(t));
    cleave_future **done = ((const group_params *)t->params)->done;
    if (status == CLEAVE_OK && done)
        *done = t;
    else
        task_release(t);
    return status;
}

cleave_status cleave_group_wait(cleave_group *group) {
    CLEAVE_TRY(fork_check());
    task *t = group_of(group);
    if (!t)
        return refuse(group);
    task_retain(t);
    (void)cleave_group_end(group, CLEAVE_OK);
    cleave_status status = cleave_future_wait(t);
    task_release(t);
    return status;
}
