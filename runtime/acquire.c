/* Host access. An acquire is a task on the host whose kernel is the user's own code. */
#include "runtime/acquire.h"

#include "core/fork.h"
#include "core/host_time.h"
#include "core/view.h"
#include "ranks/agreement.h"
#include "ranks/replicas.h"
#include "ranks/same_values.h"
#include "runtime/dispatch.h"
#include "runtime/lent_memory.h"
#include "runtime/slab_visit.h"
#include "scheduler/execute/execute.h"
#include "scheduler/graph/array.h"
#include "scheduler/graph/dry/log.h"
#include "scheduler/graph/dry/values.h"
#include "scheduler/graph/dry_run.h"

#include <cleave/slab.h>

#include <inttypes.h>

static bool is_answered(const cleave_runtime *rt, const void *context) {
    (void)rt;
    const task *t = context;
    return ((const held_view *)t->params)->is_granted || t->retired;
}

static held_view *held_view_of(const cleave_buffer *buffer) {
    return CONTAINER_OF(buffer, const held_view, buffer)->hold.task->params;
}

/* Elements that nothing has written yet may differ among the ranks through no fault of theirs. */
static cleave_status decide_on_comparison(const cleave_runtime *rt, cleave_mode mode,
                                          held_view *held) {
    int odd_rank = 0;
    if (!runtime_spans_ranks(rt) || !rt->checks || mode == CLEAVE_IN)
        return CLEAVE_OK;
    if (mode != CLEAVE_OUT)
        CLEAVE_TRY(same_values_find_odd_rank(rt->cluster, &held->buffer, &odd_rank));
    held->is_compared = odd_rank == 0;
    return CLEAVE_OK;
}

/* With the lock. */
static cleave_status lend_dry_memory(task *t, bool assumes) {
    held_view *held = t->params;
    bool are_unknown;
    dry_log_granted(t);
    CLEAVE_TRY(dry_values_lend(t, assumes, &held->buffer, &held->dry_memory, &are_unknown));
    if (are_unknown && !assumes)
        dry_run_note_made_up(t->runtime, "array", array_of_store(t->needs[0].store)->name);
    return CLEAVE_OK;
}

typedef enum acquire_purpose {
    FOR_PROGRAM,
    FOR_PROGRAM_IN_ITS_MEMORY,
    FOR_REFILL,
    FOR_ASSUMING
} acquire_purpose;

static cleave_status acquire(cleave_view view, cleave_mode mode, acquire_purpose purpose,
                             const cleave_buffer **buffer) {
    COUNT_HOST_TIME();
    const bool drains = purpose == FOR_REFILL;
    CLEAVE_TRY(view_check(&view));
    if (!buffer)
        return FAIL(CLEAVE_ERR_INVALID, "acquiring a view needs an output");
    held_view blank = {0};
    cleave_arg arg = {.view = view,
                      .mode = mode,
                      .flags = purpose == FOR_PROGRAM_IN_ITS_MEMORY ? ARG_IN_LENT_MEMORY : 0};
    submission s = {.action = TASK_HOLD,
                    .name = "acquire",
                    .traits.drains = drains,
                    .waiter = "acquiring a view",
                    .task = CLEAVE_TASK(.on_host = true, .priority = INT32_MAX,
                                        CLEAVE_PARAMS(blank), .args = &arg, .arg_count = 1)};
    CLEAVE_TRY(runtime_check_may_wait(s.waiter));
    cleave_runtime *rt = array_of(&view)->runtime;
    task *t;
    CLEAVE_TRY(dispatch_submit(rt, &s, &t));
    runtime_lock(rt);
    runtime_sleep(rt, is_answered, t, 0);
    cleave_status status = failure_report(t->failure);
    const held_view *answer = t->params;
    const cleave_buffer *held = answer->is_granted ? &answer->buffer : NULL;
    if (held)
        hold_begin(&rt->holds, t->hold);
    if (held && rt->dry_run && status == CLEAVE_OK)
        status = lend_dry_memory(t, purpose == FOR_ASSUMING);
    runtime_unlock(rt);
    task_release(t);
    status = agreement_on_status(rt, status);
    if (status == CLEAVE_OK && held && !drains)
        status = decide_on_comparison(rt, mode, held_view_of(held));
    if (status == CLEAVE_OK)
        *buffer = held;
    else
        cleave_release(held);
    return status;
}

cleave_status cleave_acquire(cleave_view view, cleave_mode mode, const cleave_buffer **buffer) {
    CLEAVE_TRY(acquire(view, mode, FOR_PROGRAM, buffer));
    replicas_note_acquired_view(array_of(&view)->runtime);
    return CLEAVE_OK;
}

/* Old values are fetched even for CLEAVE_OUT, so that they are still there if this fails. */
cleave_status cleave_slab_acquire(cleave_view view, cleave_mode mode,
                                  const cleave_buffer **buffer) {
    CLEAVE_TRY(view_check(&view));
    const array_object *array = array_of(&view);
    const bool may_write = mode != CLEAVE_IN && !array->is_read_only;
    const section_use use = {view, may_write ? CLEAVE_INOUT : CLEAVE_IN};
    const section_plan plan = {"acquiring a slab", .leader = &view, .uses = &use, .use_count = 1};
    const cleave_buffer *held = NULL;
    cleave_part slab;
    section s;
    CLEAVE_TRY(slab_visit_begin(&s, array->runtime, &plan, &slab));
    bool is_lent = (may_write || mode == CLEAVE_IN) &&
                   lent_memory_covers(&slab.view, array->runtime->machine.host);
    cleave_status status = slab_visit_end(
        &s, acquire(slab.view, mode, is_lent ? FOR_PROGRAM_IN_ITS_MEMORY : FOR_PROGRAM,
                    buffer ? &held : NULL));
    if (status != CLEAVE_OK || !buffer) {
        cleave_release(held);
        return status;
    }
    *buffer = held;
    replicas_note_acquired_view(array->runtime);
    return CLEAVE_OK;
}

cleave_status acquire_for_refill(cleave_view view, const cleave_buffer **buffer) {
    return acquire(view, CLEAVE_OUT, FOR_REFILL, buffer);
}

cleave_status acquire_assuming(cleave_view view, const cleave_buffer **buffer) {
    return acquire(view, CLEAVE_IN, FOR_ASSUMING, buffer);
}

/* Values that differ among the ranks are poisoned, as a failed kernel's are. */
static cleave_status release(const cleave_buffer *buffer) {
    if (!buffer || forked_from_live_runtime)
        return CLEAVE_OK;
    const held_view *held = held_view_of(buffer);
    task *t = held->hold.task;
    cleave_runtime *rt = t->runtime;
    cleave_status status = CLEAVE_OK;
    if (held->is_compared && agreement_thread_may_join("comparing values") == CLEAVE_OK)
        status =
            same_values_check(rt->cluster, &held->buffer, array_of_store(t->needs[0].store)->name);
    runtime_lock(rt);
    if (status != CLEAVE_OK)
        task_fail_here(t, status);
    execute_end_hold(t);
    runtime_unlock(rt);
    return status;
}

/* The caller may be on its way to reporting an error of its own. */
void cleave_release(const cleave_buffer *buffer) {
    bool may_fail = buffer && held_view_of(buffer)->is_compared;
    packed_error callers;
    if (may_fail)
        error_pack(CLEAVE_ERR_TASK, &callers);
    (void)release(buffer);
    if (may_fail)
        (void)error_unpack(&callers);
}

static cleave_status copy_values(const cleave_view *view, cleave_mode mode, char *values,
                                 size_t size) {
    CLEAVE_TRY(view_check(view));
    int64_t bytes = cleave_count(*view) * cleave_dtype_size(view->dtype);
    if ((size_t)bytes != size || (size > 0 && !values))
        return FAIL(CLEAVE_ERR_INVALID, "the view of array '%s' holds %" PRId64 " bytes, not %zu",
                    array_of(view)->name, bytes, values ? size : 0);
    const cleave_buffer *held = NULL;
    CLEAVE_TRY(acquire(*view, mode, FOR_PROGRAM, &held));
    if (mode == CLEAVE_IN)
        strided_pack(values, held);
    else
        strided_unpack(held, values);
    return release(held);
}

cleave_status cleave_read(cleave_view view, void *values, size_t size) {
    return copy_values(&view, CLEAVE_IN, values, size);
}

cleave_status cleave_write(cleave_view view, const void *values, size_t size) {
    return copy_values(&view, CLEAVE_OUT, (char *)values, size);
}
