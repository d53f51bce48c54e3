/* Builds a recording from the tasks of one pass. */
#include "scheduler/graph/recording.h"

#include "scheduler/graph/tracker.h"

static int compare_orders(const void *t, const void *s) {
    uint64_t sought = ((const task *)t)->item.order, its = ((const step *)s)->pattern->item.order;
    return (sought > its) - (sought < its);
}

/* A pattern has the order of its original, and the steps are sorted by that. */
static int64_t step_of(const recording_object *r, const task *t) {
    if (!t || r->steps.count == 0)
        return NO_STEP;
    const step *s = bsearch(t, r->steps.items, (size_t)r->steps.count, sizeof *s, compare_orders);
    return s && (s->original == t || s->pattern == t) ? s - r->steps.items : NO_STEP;
}

static cleave_status add_precedent(const recording_object *r, step *s, const task *earlier,
                                   bool passes_failure) {
    step_precedent found = {step_of(r, earlier), passes_failure};
    return found.step == NO_STEP ? CLEAVE_OK : VECTOR_PUSH(&s->after, found);
}

/* These come from the description, since the task itself has dropped those that have finished. */
static cleave_status add_precedents(const recording_object *r, step *s, const cleave_task *d,
                                    const task *last_on_stream) {
    for (int64_t i = 0; s->owner != NO_STEP && i < r->steps.items[s->owner].after.count; i++)
        CLEAVE_TRY(VECTOR_PUSH(&s->after, r->steps.items[s->owner].after.items[i]));
    for (int64_t i = 0; i < d->after_count; i++)
        CLEAVE_TRY(add_precedent(r, s, d->after[i], true));
    return add_precedent(r, s, last_on_stream, false);
}

cleave_status recording_add(recording_object *r, task *t, const cleave_task *description,
                            const task *last_on_stream) {
    if (r->annex)
        return CLEAVE_OK;
    if (t->hooks.issued)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a replay cannot be recorded");
    step s = {.owner = step_of(r, t->owner), .nanoseconds = INT64_MAX};
    cleave_status status = VECTOR_RESERVE(&r->steps, 1);
    if (status == CLEAVE_OK)
        status = add_precedents(r, &s, description, last_on_stream);
    if (status == CLEAVE_OK)
        status = task_clone(t, &s.pattern);
    if (status != CLEAVE_OK) {
        VECTOR_FREE(&s.after);
        return status;
    }
    s.original = task_retain(t);
    s.pattern->item.order = t->item.order;
    r->steps.items[r->steps.count++] = s;
    return CLEAVE_OK;
}

/* The tracker knows only tasks in flight, so the originals' edges depend on their timing. The
 * patterns go through it again, as siblings that never end. */
static cleave_status link_step(recording_object *r, step *s) {
    cleave_runtime *rt = r->runtime;
    task *t = s->pattern;
    if (task_is_held(s->original))
        return FAIL(CLEAVE_ERR_INVALID, "a recorded body must end the groups that it opens");
    t->parent = r->steps.items[0].pattern;
    rt->predecessors.count = 0;
    for (int i = 0; i < t->arg_count; i++)
        CLEAVE_TRY(tracker_examine(t, i));
    for (int64_t i = 0; i < s->after.count; i++)
        CLEAVE_TRY(tracker_follow(t, r->steps.items[s->after.items[i].step].pattern));
    for (int64_t i = 0; i < rt->predecessors.count; i++) {
        step *earlier = &r->steps.items[step_of(r, rt->predecessors.items[i])];
        CLEAVE_TRY(VECTOR_PUSH(&earlier->successors, s - r->steps.items));
    }
    s->predecessor_count = rt->predecessors.count;
    tracker_enter(t);
    return CLEAVE_OK;
}

cleave_status recording_note_array(recording_object *r, array_object *array, bool writes) {
    for (int64_t i = 0; writes && i < r->premises.count; i++)
        if (r->premises.items[i].offsets.array == array->handle)
            return FAIL(CLEAVE_ERR_UNSUPPORTED,
                        "the body writes array '%s', whose offsets cut one of its launches",
                        array->name);
    if (array_is_destroyed(array) && array->id <= r->last_older_array)
        return FAIL(
            CLEAVE_ERR_INVALID,
            "the body destroyed array '%s', which it did not create, so it cannot run again",
            array->name);
    if (array_is_destroyed(array))
        return CLEAVE_OK;
    if (array->recorded_as >= r->arrays.count ||
        r->arrays.items[array->recorded_as].view.array != array->handle) {
        array->recorded_as = r->arrays.count;
        CLEAVE_TRY(
            VECTOR_PUSH(&r->arrays, cleave_for_children(cleave_in(array_whole_view(array)))));
    }
    if (writes)
        r->arrays.items[array->recorded_as].mode = CLEAVE_INOUT;
    return CLEAVE_OK;
}

static cleave_status analyse(recording_object *r) {
    for (step *s = r->steps.items; s < r->steps.items + r->steps.count; s++) {
        CLEAVE_TRY(link_step(r, s));
        for (int i = 0; i < s->pattern->arg_count; i++)
            if (!s->pattern->args[i].is_scratch)
                CLEAVE_TRY(recording_note_array(r, array_of_store(s->pattern->needs[i].store),
                                                s->pattern->args[i].access != ACCESS_READ));
    }
    return CLEAVE_OK;
}

cleave_status recording_finish(recording_object *r) {
    cleave_status status = r->steps.count > 0 ? analyse(r) : CLEAVE_OK;
    for (int64_t i = 0; i < r->steps.count; i++)
        tracker_remove(r->steps.items[i].pattern);
    return status;
}

void recording_settle(recording_object *r) {
    for (int64_t i = 0; i < r->steps.count && r->steps.items[i].original; i++) {
        step *s = &r->steps.items[i];
        task_assign(s->pattern, s->original->device);
        s->pattern->inputs_version = s->original->inputs_version;
        task_release(s->original);
        s->original = NULL;
    }
}

void recording_release(recording_object *r) {
    if (--r->references > 0)
        return;
    for (int64_t i = 0; i < r->steps.count; i++) {
        step *s = &r->steps.items[i];
        task_let_go(s->pattern);
        task_release(s->pattern);
        task_release(s->original);
        VECTOR_FREE(&s->after);
        VECTOR_FREE(&s->successors);
    }
    for (int64_t i = 0; i < r->premises.count; i++)
        free(r->premises.items[i].rows);
    if (r->annex)
        r->annex->free(r->annex);
    VECTOR_FREE(&r->premises);
    VECTOR_FREE(&r->steps);
    VECTOR_FREE(&r->arrays);
    task_release(r->latest_pass);
    handle_free(r->handle);
    list_remove(&r->link);
    free(r);
}
