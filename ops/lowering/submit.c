/* The public way to submit a task. Arguments that the scheduler does not know are lowered first. */
#include "ops/lowering/submit.h"

#include "core/view.h"
#include "ops/index/index.h"
#include "ops/lowering/accumulate.h"
#include "runtime/group.h"
#include "scheduler/graph/admit.h"

#include <cleave/index.h>

cleave_status submit_member(operation *op, const submission *s, fresh_total *fresh) {
    for (int i = 0; i < s->task.arg_count; i++)
        if (s->task.args[i].reduction != 0)
            return accumulate_submit(op, s, fresh);
    return dispatch_submit(op->runtime, s, NULL);
}

static cleave_status submit_alone(operation *op, const submission *s) {
    return submit_member(op, s, NULL);
}

static cleave_status gather_argument(operation *op, cleave_arg *arg, cleave_view *index) {
    cleave_view data = arg->view;
    *index = *arg->index;
    arg->index = NULL;
    if (arg->reduction != 0)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "to accumulate into an index view, use cleave_scatter_add");
    CLEAVE_TRY(index_temporary(op, data, index, arg->index_axis, &arg->view));
    return arg->mode == CLEAVE_OUT
               ? CLEAVE_OK
               : cleave_gather(&arg->view, data, *index, arg->index_axis, WITHIN(op));
}

/* A task sees its index views' elements where the data is, so it may not touch them otherwise. */
static cleave_status check_aliasing(const cleave_task *t, int indexed) {
    const cleave_arg *arg = &t->args[indexed];
    for (int i = 0; i < t->arg_count && arg->mode != CLEAVE_IN; i++)
        if (i != indexed && t->args[i].mode != CLEAVE_IN && t->args[i].view.array &&
            (views_overlap(&t->args[i].view, &arg->view) ||
             (view_is_live(arg->index) && views_overlap(&t->args[i].view, arg->index))))
            return FAIL(CLEAVE_ERR_INVALID,
                        "argument %d writes to the array or index of argument %d, an index view", i,
                        indexed);
    return CLEAVE_OK;
}

static cleave_status submit_around_index_views(operation *op, const submission *s,
                                               member_submitter submit, cleave_arg *args,
                                               cleave_view *indices) {
    const cleave_task *t = &s->task;
    for (int i = 0; i < t->arg_count; i++) {
        args[i] = t->args[i];
        if (!args[i].index)
            continue;
        CLEAVE_TRY(check_aliasing(t, i));
        CLEAVE_TRY(gather_argument(op, &args[i], &indices[i]));
    }
    submission member = *s;
    member.task.args = args;
    member.task.group = op->group;
    member.task.after_count = 0;
    member.traits.gives_result = true;
    CLEAVE_TRY(submit(op, &member));
    for (int i = 0; i < t->arg_count; i++)
        if (t->args[i].index && t->args[i].mode != CLEAVE_IN)
            CLEAVE_TRY(cleave_scatter(t->args[i].view, indices[i], args[i].view,
                                      t->args[i].index_axis, WITHIN(op)));
    return CLEAVE_OK;
}

cleave_status submit_as_operation(cleave_runtime *rt, const submission *s, member_submitter submit,
                                  cleave_future **future) {
    const cleave_task *t = &s->task;
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    CLEAVE_TRY(admit_description(rt, t));
    operation op = {.runtime = rt,
                    .options = CLEAVE_OPTIONS(.stream = t->stream, .group = t->group,
                                              .after = t->after, .after_count = t->after_count,
                                              .priority = t->priority, .done = future)};
    CLEAVE_TRY(group_open(rt, &op.options, (task_traits){0}, t->result_size, &op.group));
    cleave_arg *args = malloc((size_t)t->arg_count * (sizeof *args + sizeof(cleave_view)) + 1);
    cleave_status status =
        args ? submit_around_index_views(&op, s, submit, args, (cleave_view *)(args + t->arg_count))
             : out_of_memory();
    free(args);
    return operation_end(&op, status);
}

cleave_status cleave_submit(cleave_runtime *rt, const cleave_task *given, cleave_future **future) {
    submission s;
    CLEAVE_TRY(submission_from_task(given, &s));
    bool is_plain = true;
    for (int i = 0; s.task.args && i < s.task.arg_count; i++) {
        const cleave_arg *arg = &s.task.args[i];
        if (arg->halo != 0 || (arg->flags & (ARG_HAS_CUT | ARG_OVER)))
            return FAIL(
                CLEAVE_ERR_INVALID,
                "argument %d has a halo or a cut, or leads, which is only for cleave_launch", i);
        is_plain &= !arg->index && arg->reduction == 0;
    }
    return is_plain ? dispatch_submit(rt, &s, future)
                    : submit_as_operation(rt, &s, submit_alone, future);
}
