/* Submits a kernel's children across ranks. */
#include "ranks/children.h"

#include "core/device_range.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

/* A device of another rank that the task cannot do without, or -1. A home is only a wish. */
static int foreign_device(const cleave_runtime *rt, const cleave_task *t) {
    for (int i = 0; t->args && i < t->arg_count; i++) {
        int named = arg_device(&t->args[i]);
        if (named >= 0 && !range_has(rt->machine.own.range, named))
            return named;
    }
    const device_set allowed = task_devices(rt, t);
    bool has_own =
        allowed.count == 0 || device_set_within(allowed, rt->machine.own.range).count > 0;
    return has_own || t->on_host ? -1 : allowed.first;
}

cleave_status children_submit(cleave_runtime *rt, const submission *s, task **result) {
    int foreign = foreign_device(rt, &s->task);
    if (foreign < 0 || foreign >= rt->machine.count)
        return submit_here(rt, s, result);
    const cleave_device_range own = rt->machine.own.range;
    return FAIL(
        CLEAVE_ERR_UNSUPPORTED,
        "a child stays on its parent's rank, which has devices %d to %d, but this one names "
        "device %d",
        own.first, own.first + own.count - 1, foreign);
}

cleave_status children_check_is_shared(const cleave_view *view) {
    if (!view->array || !array_of(view)->is_local)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "array '%s' was created in a kernel, so it exists on this rank alone",
                array_of(view)->name);
}
