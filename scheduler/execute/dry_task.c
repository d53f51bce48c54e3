/* Admits a dry run's tasks, and calls the few kernels that it needs. */
#include "scheduler/execute/dry_task.h"

#include "scheduler/graph/dry/values.h"
#include "scheduler/graph/dry_run.h"

#include <stdio.h>

/* The library plans on the host, and its children write something. Otherwise it declares such
 * arguments for their shape or order. */
static bool plans_children(const submission *s) {
    const task *group = group_of(s->task.group);
    const bool is_built_in = group && group->traits.is_built_in;
    bool found = s->traits.only_plans;
    for (int i = 0; s->task.args && i < s->task.arg_count; i++) {
        const cleave_arg *arg = &s->task.args[i];
        if (!is_built_in || (s->task.on_host && arg->mode != CLEAVE_IN))
            found |= (arg->flags & ARG_FOR_CHILDREN) != 0;
    }
    return found;
}

cleave_status dry_task_admit(const cleave_runtime *rt, const submission *s) {
    if (s->action == TASK_EXPORT)
        return dry_run_refuse(rt, "an export, since its arrays have no memory");
    if (s->action != TASK_KERNEL || !s->task.kernel)
        return CLEAVE_OK;
    if (s->traits.is_called_when_dry || !plans_children(s))
        return current_task ? CLEAVE_OK : dry_run_check_may_go_on(rt);
    char what[160];
    snprintf(what, sizeof what, "task '%.60s': its kernel would submit children, and is not called",
             s->task.kernel->name ? s->task.kernel->name : UNNAMED_KERNEL);
    return dry_run_refuse(rt, what);
}

cleave_status dry_task_call(task *t, const cleave_call *call) {
    cleave_buffer *buffers = malloc((size_t)t->arg_count * sizeof *buffers + 1);
    void **memory = calloc((size_t)t->arg_count + 1, sizeof *memory);
    cleave_status status = buffers && memory ? CLEAVE_OK : out_of_memory();
    runtime_lock(t->runtime);
    for (int i = 0; i < t->arg_count && status == CLEAVE_OK; i++) {
        buffers[i] = call->args[i];
        status = dry_values_lend_zeros(t, i, &buffers[i], &memory[i]);
    }
    runtime_unlock(t->runtime);
    cleave_call with_zeros = *call;
    with_zeros.args = buffers;
    if (status == CLEAVE_OK)
        status = t->kernel.cpu(&with_zeros);
    for (int i = 0; memory && i < t->arg_count; i++)
        free(memory[i]);
    free(memory);
    free(buffers);
    return status;
}

#ifndef CLEAVE_WITH_CUDA
static cleave_status missing_variant(const cleave_call *call) {
    return dry_run_refuse(call->runtime, "a GPU's kernel, in a build without CUDA");
}
#endif

void dry_task_complete_kernel(cleave_kernel *kernel) {
#ifdef CLEAVE_WITH_CUDA
    (void)kernel;
#else
    if (!kernel->cuda)
        kernel->cuda = missing_variant;
#endif
}
