/* An export is a task that reads its views, and leaves them frozen instead of running a kernel. */
#include "runtime/export.h"

#include "core/view.h"
#include "runtime/dispatch.h"
#include "runtime/lent_memory.h"

static cleave_status submit_and_wait(cleave_runtime *rt, exported *e, const cleave_arg *args,
                                     int target) {
    submission s = {.action = TASK_EXPORT,
                    .name = "export",
                    .waiter = "exporting a view",
                    .task = CLEAVE_TASK(.args = args, .arg_count = e->count, .params = &e,
                                        .params_size = sizeof(exported *), .priority = INT32_MAX,
                                        .on_host = target == EXPORT_ON_HOST,
                                        .device_range = on_device(target < 0 ? NO_HOME : target))};
    CLEAVE_TRY(runtime_check_may_wait(s.waiter));
    task *t;
    CLEAVE_TRY(dispatch_submit(rt, &s, &t));
    runtime_lock(rt);
    runtime_sleep(rt, task_has_ended, t, 0);
    cleave_status status = e->registry ? CLEAVE_OK : failure_report(t->failure);
    runtime_unlock(rt);
    task_release(t);
    return status;
}

/* The caller's own memory is exported where it lies, even if there is a larger copy beside it. */
static cleave_arg argument_for(const cleave_runtime *rt, const cleave_view *view, int target) {
    const device *d = target < 0 ? rt->machine.host : &rt->machine.devices[target];
    cleave_arg arg = cleave_in(*view);
    if (view_check(view) == CLEAVE_OK && lent_memory_covers(view, d))
        arg.flags |= ARG_IN_LENT_MEMORY;
    return arg;
}

cleave_status export_views(cleave_runtime *rt, const cleave_view *views, int count, int target,
                           exported **result) {
    exported *e = calloc(1, sizeof *e + (size_t)count * sizeof *e->views);
    cleave_arg *args = malloc(((size_t)count + 1) * sizeof *args);
    cleave_status status = e && args ? CLEAVE_OK : out_of_memory();
    if (status == CLEAVE_OK) {
        e->count = count;
        for (int i = 0; i < count; i++)
            args[i] = argument_for(rt, &views[i], target);
        status = submit_and_wait(rt, e, args, target);
    }
    free(args);
    if (status == CLEAVE_OK)
        *result = e;
    else
        free(e);
    return status;
}
