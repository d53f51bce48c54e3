/* Arrays in the caller's own memory. */
#include "runtime/borrow.h"

#include "core/options.h"
#include "core/view.h"
#include "ranks/agreement.h"
#include "runtime/creation.h"
#include "runtime/dispatch.h"
#include "runtime/ranks.h"
#include "scheduler/graph/dry/values.h"
#include "scheduler/graph/dry_run.h"

#include <inttypes.h>

typedef struct loan {
    lender lender;
    void (*release)(void *context);
    void *context;
} loan;

static void end_loan(job *self) {
    loan *ended = CONTAINER_OF(self, loan, lender.job);
    if (ended->release)
        ended->release(ended->context);
    thread_context = NULL;
    free(ended);
}

static cleave_status borrow_region(array_object *array, loan *from, const region *r, device *d,
                                   void *memory) {
    int64_t alignment = cleave_dtype_alignment(array->dtype);
    if (!memory || (uintptr_t)memory % (uint64_t)alignment != 0)
        return FAIL(CLEAVE_ERR_INVALID,
                    "the memory for array '%s' on %s is NULL or not aligned to %" PRId64 " bytes",
                    array->name, d->name, alignment);
    return store_borrow(&array->store, heap_of(&array->runtime->coherence, d), r, &from->lender,
                        memory);
}

static cleave_status borrow_all(array_object *array, loan *from, const cleave_layout *layout,
                                void *host_memory) {
    machine *m = &array->runtime->machine;
    const store *s = &array->store;
    region r;
    geometry_whole(&s->geometry, &r);
    if (geometry_bytes(&s->geometry) == 0)
        return CLEAVE_OK;
    if (array->is_bound)
        return borrow_region(array, from, &r, m->host, host_memory);
    for (int64_t i = 0; i < s->partition.split[0].parts; i++)
        if (partition_region(&s->partition, &s->geometry, i, &r))
            CLEAVE_TRY(borrow_region(array, from, &r, &m->devices[layout->shares[i].device],
                                     layout->shares[i].data));
    return CLEAVE_OK;
}

static cleave_status create_borrowed(cleave_runtime *rt, const cleave_array_spec *given,
                                     bool is_bound, void *host_memory, cleave_view *result) {
    if (!rt || !given || !result)
        return FAIL(CLEAVE_ERR_INVALID, "creating an array needs a runtime, a spec and an output");
    cleave_array_spec spec;
    CLEAVE_TRY(options_read(&spec, sizeof spec, given, "cleave_array_spec"));
    if (!is_bound && (!spec.layout.shares || spec.layout.parts < 1))
        return FAIL(CLEAVE_ERR_INVALID, "adopting buffers needs them as the layout's shares");
    if (!is_bound)
        CLEAVE_TRY(ranks_refuse(rt, "devices' buffers cannot be adopted across ranks"));
    if (!is_bound && spec.ndim == 0)
        return FAIL(CLEAVE_ERR_INVALID,
                    "adopt one element as shape (1,), and view it with cleave_at");
    if (spec.padding != 0)
        return FAIL(CLEAVE_ERR_INVALID, "the caller's memory cannot have hidden padding; give it "
                                        "ghost cells, and use a view of the inside");
    loan *from = malloc(sizeof *from);
    if (!from)
        return out_of_memory();
    *from = (loan){.lender = {.job.run = end_loan, .instances = 1}};
    cleave_view whole;
    cleave_status status = array_prepare(rt, &spec, &whole);
    if (status != CLEAVE_OK) {
        free(from);
        return status;
    }
    array_object *array = array_of(&whole);
    array->lender = &from->lender;
    array->is_bound = is_bound;
    array->bound_memory = host_memory;
    array->is_adopted = !is_bound;
    array->has_release_callback = spec.release != NULL;
    runtime_lock(rt);
    array_register(array);
    status = borrow_all(array, from, &spec.layout, host_memory);
    if (status == CLEAVE_OK) {
        from->release = spec.release;
        from->context = spec.release_context;
        *result = whole;
    } else {
        array_release(array);
    }
    runtime_unlock(rt);
    return status;
}

cleave_status cleave_array_bind(cleave_runtime *rt, const cleave_array_spec *spec, void *data,
                                cleave_view *array) {
    return create_borrowed(rt, spec, true, data, array);
}

cleave_status cleave_array_adopt(cleave_runtime *rt, const cleave_array_spec *spec,
                                 cleave_view *array) {
    return create_borrowed(rt, spec, false, NULL, array);
}

cleave_status borrow_write_back(array_object *array, const char *waiter, task **result) {
    cleave_view whole = array_whole_view(array);
    VECTOR(cleave_arg) args = {0};
    cleave_status status = CLEAVE_OK;
    if (array->is_bound)
        status = VECTOR_PUSH(&args, cleave_inout(whole));
    for (cleave_part part = {0};
         array->is_adopted && status == CLEAVE_OK && cleave_next_part(whole, &part);)
        status = VECTOR_PUSH(&args, cleave_on(part.device, cleave_inout(part.view)));
    for (int64_t i = 0; i < args.count; i++)
        args.items[i].flags |= ARG_IN_LENT_MEMORY;
    if (status == CLEAVE_OK)
        status = dispatch_submit(
            array->runtime,
            &(submission){.action = TASK_MOVE,
                          .name = "write-back",
                          .waiter = waiter,
                          .traits.ignores_poison = true,
                          .task = CLEAVE_TASK(.args = args.items, .arg_count = (int)args.count)},
            result);
    VECTOR_FREE(&args);
    return status;
}

static cleave_status report_poison(array_object *array) {
    region whole;
    geometry_whole(&array->store.geometry, &whole);
    runtime_lock(array->runtime);
    failure *cause = region_volume(&whole) > 0 ? store_poison_in(&array->store, &whole) : NULL;
    if (dry_values_are_unknown(array))
        dry_run_note_made_up(array->runtime, "array", array->name);
    runtime_unlock(array->runtime);
    cleave_status status = failure_report(cause);
    failure_release(cause);
    return status;
}

cleave_status borrow_hand_back(array_object *array, bool *may_go) {
    *may_go = true;
    if (!array->lender)
        return CLEAVE_OK;
    if (array->has_release_callback)
        return array->last_write || current_task ? borrow_write_back(array, NULL, NULL) : CLEAVE_OK;
    const char *waiter = "destroying an array in the caller's memory";
    task *write_back;
    *may_go = false;
    CLEAVE_TRY(runtime_check_may_wait(waiter));
    CLEAVE_TRY(borrow_write_back(array, waiter, &write_back));
    *may_go = true;
    cleave_status status = cleave_future_wait(write_back);
    task_release(write_back);
    return status != CLEAVE_OK ? status : agreement_on_status(array->runtime, report_poison(array));
}
