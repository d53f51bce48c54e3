/* Arrays in the caller's own memory. */
#include "runtime/borrow.h"

#include "core/fork.h"
#include "core/options.h"
#include "core/view.h"
#include "ranks/agreement.h"
#include "runtime/creation.h"
#include "runtime/dispatch.h"
#include "runtime/slab_visit.h"
#include "scheduler/graph/dry/values.h"
#include "scheduler/graph/dry_run.h"

#include <cleave/slab.h>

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
    region r, slab = {0};
    geometry_whole(&s->geometry, &r);
    if (geometry_bytes(&s->geometry) == 0)
        return CLEAVE_OK;
    if (array->is_bound)
        return borrow_region(array, from, &r, m->host, host_memory);
    for (int64_t i = 0; i < s->partition.split[0].parts; i++) {
        device *d = &m->devices[layout->shares[i].device];
        if (!device_is_here(d) || !partition_region(&s->partition, &s->geometry, i, &r))
            continue;
        if (array->is_adopted)
            CLEAVE_TRY(borrow_region(array, from, &r, d, layout->shares[i].data));
        else
            region_hull(slab.axes > 0 ? &slab : &r, &r, &slab);
    }
    return slab.axes > 0 ? borrow_region(array, from, &slab, m->host, host_memory) : CLEAVE_OK;
}

/* Until it is written, an array counts as being on every rank. */
static cleave_status settle_at_homes(cleave_runtime *rt, const cleave_layout *layout,
                                     const cleave_view *whole, cleave_status status) {
    const char *what = "adopting memory";
    CLEAVE_TRY(agreement_thread_may_join(what));
    for (int64_t i = 0; i < layout->parts; i++) {
        fingerprint_add(layout->shares[i].device);
        fingerprint_add(layout->shares[i].length);
    }
    CLEAVE_TRY(agreement_exchange(rt->cluster, what, status));
    section s;
    section_use use = {*whole, CLEAVE_OUT, .is_at_home = true};
    CLEAVE_TRY(section_begin(&s, rt, &(section_plan){.name = what, .uses = &use, .use_count = 1}));
    return section_end(&s, CLEAVE_OK);
}

/* Even after a failure `whole` may name an array to release. */
static cleave_status borrow_here(cleave_runtime *rt, const cleave_array_spec *spec, lending kind,
                                 void *host_memory, cleave_view *whole) {
    if (spec->padding != 0)
        return FAIL(CLEAVE_ERR_INVALID, "the caller's memory cannot have hidden padding; give it "
                                        "ghost cells, and use a view of the inside");
    loan *from = malloc(sizeof *from);
    if (!from)
        return out_of_memory();
    *from = (loan){.lender = {.job.run = end_loan, .instances = 1}};
    cleave_view made;
    cleave_status status = array_prepare(rt, spec, &made);
    if (status != CLEAVE_OK) {
        free(from);
        return status;
    }
    *whole = made;
    array_object *array = array_of(whole);
    array->lender = &from->lender;
    array->is_bound = kind == LENT_WHOLE;
    array->bound_memory = kind == LENT_WHOLE ? host_memory : NULL;
    array->is_adopted = kind == LENT_SHARES;
    array->has_release_callback = spec->release != NULL;
    runtime_lock(rt);
    array_register(array);
    status = borrow_all(array, from, &spec->layout, host_memory);
    runtime_unlock(rt);
    return status;
}

cleave_status borrow_array(cleave_runtime *rt, const cleave_array_spec *spec, lending kind,
                           void *host_memory, cleave_view *result) {
    cleave_view whole = {0};
    cleave_status status = borrow_here(rt, spec, kind, host_memory, &whole);
    if (kind != LENT_WHOLE && runtime_spans_ranks(rt))
        status = settle_at_homes(rt, &spec->layout, &whole, status);
    if (!whole.array)
        return status;
    array_object *array = array_of(&whole);
    runtime_lock(rt);
    if (status == CLEAVE_OK) {
        loan *from = CONTAINER_OF(array->lender, loan, lender);
        from->release = spec->release;
        from->context = spec->release_context;
        *result = whole;
    } else {
        array_release(array);
    }
    runtime_unlock(rt);
    return status;
}

static cleave_status read_spec(const cleave_runtime *rt, const cleave_array_spec *given,
                               const cleave_view *result, cleave_array_spec *spec) {
    if (!rt || !given || !result)
        return FAIL(CLEAVE_ERR_INVALID, "creating an array needs a runtime, a spec and an output");
    return options_read(spec, sizeof *spec, given, "cleave_array_spec");
}

cleave_status cleave_array_bind(cleave_runtime *rt, const cleave_array_spec *given, void *data,
                                cleave_view *array) {
    cleave_array_spec spec;
    CLEAVE_TRY(read_spec(rt, given, array, &spec));
    return borrow_array(rt, &spec, LENT_WHOLE, data, array);
}

cleave_status cleave_array_adopt(cleave_runtime *rt, const cleave_array_spec *given,
                                 cleave_view *array) {
    cleave_array_spec spec;
    CLEAVE_TRY(read_spec(rt, given, array, &spec));
    if (!spec.layout.shares || spec.layout.parts < 1)
        return FAIL(CLEAVE_ERR_INVALID, "adopting buffers needs them as the layout's shares");
    if (spec.ndim == 0)
        return FAIL(CLEAVE_ERR_INVALID,
                    "adopt one element as shape (1,), and view it with cleave_at");
    return borrow_array(rt, &spec, LENT_SHARES, NULL, array);
}

/* Every rank gets all of a bound array back, and of any other its own parts. */
typedef struct write_back {
    array_object *array;
    cleave_view whole;
    section_use use;
    section_plan plan;
    section section; /* zeroed for a bound array */
} write_back;

static void describe_write_back(write_back *w, array_object *array, const char *name) {
    *w = (write_back){array, array_whole_view(array)};
    w->use = (section_use){w->whole, array->is_read_only ? CLEAVE_IN : CLEAVE_INOUT};
    w->plan = (section_plan){name, .leader = &w->whole, .uses = &w->use, .use_count = 1};
}

/* The program may go on to write its memory, so no other copy may stay valid. Poison stays. */
static cleave_status prepare_sole_copy(task *t, obstacle *o) {
    CLEAVE_TRY(coherence_prepare(&t->runtime->coherence, t->needs, t->arg_count, o));
    for (const need *n = t->needs; n < t->needs + t->arg_count && !obstacle_exists(o); n++) {
        if (!n->instance)
            continue;
        CLEAVE_TRY(store_claim(n->store, n->instance, n->slice->region));
        n->store->writes++;
    }
    return CLEAVE_OK;
}

static cleave_status submit_write_back(write_back *w, const char *waiter, task **result) {
    const array_object *array = w->array;
    VECTOR(cleave_arg) args = {0};
    cleave_status status = CLEAVE_OK;
    if (array->is_bound)
        status = VECTOR_PUSH(&args, cleave_inout(w->whole));
    for (cleave_part part = {0};
         !array->is_bound && status == CLEAVE_OK && section_next_part(&w->section, &part);) {
        cleave_arg arg = cleave_inout(part.view);
        status = VECTOR_PUSH(&args, array->is_adopted ? cleave_on(part.device, arg) : arg);
    }
    for (int64_t i = 0; i < args.count; i++)
        args.items[i].flags |= ARG_IN_LENT_MEMORY;
    if (status == CLEAVE_OK)
        status = dispatch_submit(
            array->runtime,
            &(submission){.action = TASK_MOVE,
                          .name = "write-back",
                          .waiter = waiter,
                          .traits.ignores_poison = true,
                          .hooks.prepare = waiter ? prepare_sole_copy : NULL,
                          .task = CLEAVE_TASK(.args = args.items, .arg_count = (int)args.count)},
            result);
    VECTOR_FREE(&args);
    return status;
}

cleave_status borrow_write_back(array_object *array) {
    write_back w;
    describe_write_back(&w, array, "write-back");
    if (array->is_bound)
        return submit_write_back(&w, NULL, NULL);
    CLEAVE_TRY(section_begin(&w.section, array->runtime, &w.plan));
    return section_end(&w.section, submit_write_back(&w, NULL, NULL));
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

static cleave_status await_write_back(write_back *w, bool *has_begun) {
    task *t = NULL;
    cleave_status status = slab_visit_agree(&w->section, submit_write_back(w, w->plan.name, &t));
    *has_begun = status == CLEAVE_OK;
    if (*has_begun)
        status = cleave_future_wait(t);
    task_release(t);
    return status;
}

static cleave_status reclaim(array_object *array, const char *waiter, bool *has_begun) {
    write_back w;
    describe_write_back(&w, array, waiter);
    *has_begun = false;
    CLEAVE_TRY(runtime_check_may_wait(waiter));
    if (!array->is_bound)
        CLEAVE_TRY(slab_visit_begin(&w.section, array->runtime, &w.plan, NULL));
    cleave_status status = await_write_back(&w, has_begun);
    CLEAVE_TRY(array->is_bound ? status : slab_visit_end(&w.section, status));
    return agreement_on_status(array->runtime, report_poison(array));
}

cleave_status borrow_hand_back(array_object *array, bool *may_go) {
    *may_go = true;
    if (!array->lender)
        return CLEAVE_OK;
    if (array->has_release_callback)
        return array->last_write || current_task ? borrow_write_back(array) : CLEAVE_OK;
    return reclaim(array, "destroying an array in the caller's memory", may_go);
}

cleave_status cleave_slab_reclaim(cleave_view view) {
    CLEAVE_TRY(fork_check());
    CLEAVE_TRY(view_check(&view));
    array_object *array = array_of(&view);
    bool has_begun;
    if (!array->lender)
        return FAIL(CLEAVE_ERR_INVALID,
                    "array '%s' is in Cleave's own memory; use cleave_slab_acquire", array->name);
    return reclaim(array, "reclaiming an array's memory", &has_begun);
}
