/* Writes a transcript. */
#include "ranks/transcript.h"

#include "core/device_range.h"
#include "ranks/cluster.h"

/* It is freed with the lock. */
static void transcript_free(recording_annex *annex) {
    transcript *t = CONTAINER_OF(annex, transcript, annex);
    for (int64_t i = 0; i < t->calls.count; i++) {
        kept_call *call = &t->calls.items[i];
        for (int64_t b = 0; b < call->blocks.count; b++)
            free(call->blocks.items[b]);
        VECTOR_FREE(&call->blocks);
        VECTOR_FREE(&call->after);
    }
    for (int64_t i = 0; i < t->arrays.count; i++)
        array_release(array_of(&t->arrays.items[i].view));
    for (int64_t i = 0; i < t->dtypes.count; i++)
        cleave_dtype_release(t->dtypes.items[i]);
    for (int64_t i = 0; i < t->outermost.count; i++)
        task_release(t->outermost.items[i]);
    VECTOR_FREE(&t->outermost);
    VECTOR_FREE(&t->calls);
    VECTOR_FREE(&t->arrays);
    VECTOR_FREE(&t->dtypes);
    VECTOR_FREE(&t->tasks);
    free(t);
}

cleave_status transcript_begin(recording_object *r) {
    transcript *t = calloc(1, sizeof *t);
    if (!t)
        return out_of_memory();
    t->annex.free = transcript_free;
    r->annex = &t->annex;
    return CLEAVE_OK;
}

cleave_status transcript_finish(recording_object *r) {
    transcript *t = transcript_of(r);
    CLEAVE_TRY(error_unpack(&t->error));
    if (t->open_groups > 0)
        return FAIL(CLEAVE_ERR_INVALID, "a recorded body must end the groups that it opens");
    for (int64_t i = 0; i < t->arrays.count; i++) {
        const cleave_arg *whole = &t->arrays.items[i];
        if (!array_of(&whole->view)->is_local)
            CLEAVE_TRY(recording_note_array(r, array_of(&whole->view), whole->mode != CLEAVE_IN));
    }
    return CLEAVE_OK;
}

static void keep_failure(transcript *t, cleave_status status) {
    if (status != CLEAVE_OK && t->error.status == CLEAVE_OK)
        error_pack(status, &t->error);
}

static cleave_status keep_view(transcript *t, const cleave_view *view, cleave_mode mode) {
    if (!view->array)
        return CLEAVE_OK;
    array_object *array = array_of(view);
    if (view->dtype != array->dtype) {
        CLEAVE_TRY(VECTOR_PUSH(&t->dtypes, view->dtype));
        cleave_dtype_retain(view->dtype);
    }
    if (array->recorded_as >= t->arrays.count ||
        t->arrays.items[array->recorded_as].view.array != view->array) {
        CLEAVE_TRY(VECTOR_PUSH(&t->arrays, cleave_in(array_whole_view(array))));
        runtime_lock(array->runtime);
        array->recorded_as = t->arrays.count - 1;
        array->references++;
        runtime_unlock(array->runtime);
    }
    if (mode != CLEAVE_IN)
        t->arrays.items[array->recorded_as].mode = CLEAVE_INOUT;
    return CLEAVE_OK;
}

/* Points *pointer, which may be NULL, at a copy that the call owns. */
static cleave_status keep_block(kept_call *call, const void *pointer, size_t size) {
    void *original, *copy;
    memcpy(&original, pointer, sizeof original);
    if (!original || size == 0)
        return CLEAVE_OK;
    CLEAVE_TRY(VECTOR_RESERVE(&call->blocks, 1));
    if (!(copy = malloc(size)))
        return out_of_memory();
    call->blocks.items[call->blocks.count++] = memcpy(copy, original, size);
    memcpy((void *)pointer, &copy, sizeof copy);
    return CLEAVE_OK;
}

static cleave_status add_call(transcript *t, call_kind kind, kept_call **call) {
    CLEAVE_TRY(
        VECTOR_PUSH(&t->calls, ((kept_call){kind, .group = NO_CALL, .last_on_stream = NO_CALL})));
    *call = &t->calls.items[t->calls.count - 1];
    return CLEAVE_OK;
}

static int compare_orders(const void *sought, const void *kept) {
    uint64_t a = *(const uint64_t *)sought, b = ((const struct kept_task *)kept)->order;
    return (a > b) - (a < b);
}

static int64_t call_of_order(const transcript *t, uint64_t order) {
    const struct kept_task *found = t->tasks.count == 0
                                        ? NULL
                                        : bsearch(&order, t->tasks.items, (size_t)t->tasks.count,
                                                  sizeof *found, compare_orders);
    return found ? found->call : NO_CALL;
}

static int64_t call_of(const transcript *t, const cleave_runtime *rt, const task *sought) {
    return sought && sought->runtime == rt ? call_of_order(t, sought->item.order) : NO_CALL;
}

static int64_t followed(transcript *t, int64_t call) {
    if (call != NO_CALL)
        t->calls.items[call].is_followed = true;
    return call;
}

/* A stream is kept as an order and a device, since it may be gone before the replays are. */
static cleave_status keep_submission(transcript *t, const cleave_runtime *rt, kept_call *call,
                                     const submission *given) {
    if (given->hooks.issued)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "task '%s' cannot be recorded",
                    given->name ? given->name : "unnamed");
    call->submission = *given;
    submission *s = &call->submission;
    cleave_task *d = &s->task;
    call->group = call_of(t, rt, group_of(d->group));
    for (int64_t i = 0; i < d->after_count; i++) {
        int64_t earlier = followed(t, call_of(t, rt, d->after[i]));
        if (earlier != NO_CALL)
            CLEAVE_TRY(VECTOR_PUSH(&call->after, earlier));
    }
    bool runs_on_stream = d->stream && s->action == TASK_KERNEL && !d->on_host;
    for (int i = 0; i < d->arg_count; i++) {
        runs_on_stream &= !d->args[i].device;
        CLEAVE_TRY(keep_view(t, &d->args[i].view, d->args[i].mode));
    }
    if (runs_on_stream) {
        d->devices = 0;
        d->device_range = on_device(stream_of(d->stream)->device->index);
    }
    d->stream = NULL;
    d->after = NULL;
    d->after_count = 0;
    CLEAVE_TRY(keep_block(call, &d->kernel, d->kernel ? d->kernel->size : 0));
    CLEAVE_TRY(keep_block(call, &d->args, (size_t)d->arg_count * sizeof *d->args));
    CLEAVE_TRY(keep_block(call, &d->params, d->params_size));
    return keep_block(call, &s->position, s->position_size);
}

static bool is_ordered_by_hand(const kept_call *call) {
    const cleave_task *d = &call->submission.task;
    bool writes = call->submission.action != TASK_KERNEL;
    for (int i = 0; i < d->arg_count; i++)
        writes |= d->args[i].view.array && d->args[i].mode != CLEAVE_IN;
    return !writes || call->after.count > 0 || call->last_on_stream != NO_CALL;
}

static cleave_status note_task(transcript *t, const submission *s, task *made,
                               uint64_t last_on_stream) {
    kept_call *call;
    CLEAVE_TRY(add_call(t, s->opens_group ? CALL_GROUP : CALL_TASK, &call));
    t->open_groups += s->opens_group;
    call->last_on_stream = followed(t, call_of_order(t, last_on_stream));
    CLEAVE_TRY(keep_submission(t, made->runtime, call, s));
    if (runtime_spans_ranks(made->runtime)) {
        const task *group = group_of(s->task.group);
        t->orders_passes |= !(group && group->traits.is_built_in) && is_ordered_by_hand(call);
        if (call->group == NO_CALL) {
            CLEAVE_TRY(VECTOR_PUSH(&t->outermost, made));
            task_retain(made);
        }
    } else {
        call->part = (int64_t)(made->runtime->cluster->submissions - t->section_order);
    }
    return VECTOR_PUSH(&t->tasks, ((struct kept_task){made->item.order, t->calls.count - 1}));
}

void transcript_note_task(const submission *s, task *made, uint64_t last_on_stream) {
    transcript *t = transcript_in_progress(made->runtime);
    if (t)
        keep_failure(t, note_task(t, s, made, last_on_stream));
}

static cleave_status note_group_end(transcript *t, int64_t group) {
    kept_call *call;
    CLEAVE_TRY(add_call(t, CALL_GROUP_END, &call));
    call->group = group;
    t->open_groups--;
    return CLEAVE_OK;
}

void transcript_note_group_end(const task *group) {
    transcript *t = transcript_in_progress(group->runtime);
    int64_t opened = t ? call_of(t, group->runtime, group) : NO_CALL;
    if (opened != NO_CALL)
        keep_failure(t, note_group_end(t, opened));
}

static cleave_status keep_use(transcript *t, const cleave_runtime *rt, kept_call *call,
                              const section_use *use) {
    CLEAVE_TRY(keep_view(t, &use->view, use->mode));
    CLEAVE_TRY(keep_block(call, &use->rank_rows,
                          (size_t)(rt->cluster->position.count + 1) * sizeof *use->rank_rows));
    CLEAVE_TRY(keep_block(call, &use->rule, sizeof *use->rule));
    if (!use->rule || use->rule->kind != CUT_RAGGED)
        return CLEAVE_OK;
    const ragged_edges *edges = &use->rule->edges;
    CLEAVE_TRY(keep_block(call, &edges->rows, (size_t)edges->count * sizeof *edges->rows));
    return keep_block(call, &edges->offsets, (size_t)edges->count * sizeof *edges->offsets);
}

static cleave_status note_section(transcript *t, const cleave_runtime *rt,
                                  const section_plan *given) {
    kept_call *call;
    CLEAVE_TRY(add_call(t, CALL_SECTION, &call));
    t->section_order = rt->cluster->submissions;
    call->plan = *given;
    section_plan *plan = &call->plan;
    call->group = call_of(t, rt, group_of(plan->group));
    if (plan->leader)
        CLEAVE_TRY(keep_view(t, plan->leader, CLEAVE_IN));
    CLEAVE_TRY(keep_block(call, &plan->name, plan->name ? strlen(plan->name) + 1 : 0));
    CLEAVE_TRY(keep_block(call, &plan->leader, sizeof *plan->leader));
    CLEAVE_TRY(keep_block(call, &plan->uses, (size_t)plan->use_count * sizeof *plan->uses));
    for (int i = 0; i < plan->use_count; i++)
        CLEAVE_TRY(keep_use(t, rt, call, &plan->uses[i]));
    return CLEAVE_OK;
}

void transcript_note_section(cleave_runtime *rt, const section_plan *plan) {
    transcript *t = transcript_in_progress(rt);
    if (t)
        keep_failure(t, note_section(t, rt, plan));
}

void transcript_note_section_end(cleave_runtime *rt) {
    transcript *t = transcript_in_progress(rt);
    kept_call *call;
    if (t)
        keep_failure(t, add_call(t, CALL_SECTION_END, &call));
}

static cleave_status note_message(transcript *t, call_kind kind, const cleave_view *views,
                                  int count, int peer, int wanted_on) {
    kept_call *call;
    CLEAVE_TRY(add_call(t, kind, &call));
    call->views = views;
    call->view_count = count;
    call->peer = peer;
    call->wanted_on = wanted_on;
    for (int i = 0; i < count; i++)
        CLEAVE_TRY(keep_view(t, &views[i], kind == CALL_SEND ? CLEAVE_IN : CLEAVE_OUT));
    return keep_block(call, &call->views, (size_t)count * sizeof *views);
}

void transcript_note_message(cleave_runtime *rt, call_kind kind, const cleave_view *views,
                             int count, int peer, int wanted_on) {
    transcript *t = transcript_in_progress(rt);
    if (t)
        keep_failure(t, note_message(t, kind, views, count, peer, wanted_on));
}

static cleave_status note_blocking(transcript *t, const cleave_runtime *rt, const submission *s,
                                   blocking_submitter submit) {
    kept_call *call;
    CLEAVE_TRY(add_call(t, CALL_BLOCKING, &call));
    call->submit = submit;
    return keep_submission(t, rt, call, s);
}

cleave_status transcript_call_blocking(cleave_runtime *rt, const submission *s,
                                       blocking_submitter submit) {
    transcript *t = transcript_in_progress(rt);
    if (!t)
        return submit(rt, s);
    recording_object *recording = current_recording;
    current_recording = NULL;
    cleave_status status = submit(rt, s);
    current_recording = recording;
    if (status == CLEAVE_OK)
        keep_failure(t, note_blocking(t, rt, s, submit));
    return status;
}
