/* The public calls for recording a loop body and replaying it. */
#include "core/fork.h"
#include "core/view.h"
#include "ranks/agreement.h"
#include "runtime/dispatch.h"
#include "runtime/premise.h"
#include "runtime/replayer.h"
#include "runtime/transcript_player.h"
#include "scheduler/graph/array.h"

#include <inttypes.h>

/* The task that the first replay follows. */
static cleave_status mark_recorded_pass(recording_object *r) {
    task **originals = malloc((size_t)(r->steps.count + 1) * sizeof(task *));
    if (!originals)
        return out_of_memory();
    for (int64_t i = 0; i < r->steps.count; i++)
        originals[i] = r->steps.items[i].original;
    cleave_status status = dispatch_submit(
        r->runtime,
        &(submission){.action = TASK_MOVE,
                      .name = "recording",
                      .task = CLEAVE_TASK(.after = originals, .after_count = r->steps.count)},
        &r->latest_pass);
    free(originals);
    return status;
}

cleave_status cleave_record(cleave_runtime *rt, cleave_loop_body body, void *context,
                            cleave_recording **result) {
    CLEAVE_TRY(fork_check());
    if (!rt || !body || !result)
        return FAIL(CLEAVE_ERR_INVALID, "recording needs a runtime, a body and an output");
    if (!runtime_may_wait() || current_recording)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a kernel or a recorded body cannot record");
    if (rt->cluster)
        CLEAVE_TRY(agreement_may_join("recording"));
    recording_object *r = malloc(sizeof *r);
    cleave_recording *handle = r ? handle_open(r) : NULL;
    if (!handle) {
        free(r);
        return out_of_memory();
    }
    *r = (recording_object){.handle = handle, .runtime = rt, .references = 1};
    runtime_lock(rt);
    r->last_older_array = rt->last_array_id;
    runtime_unlock(rt);
    cleave_status status = rt->cluster ? transcript_begin(r) : CLEAVE_OK;
    current_recording = r;
    if (status == CLEAVE_OK)
        status = body(context);
    current_recording = NULL;
    runtime_lock(rt);
    list_append(&rt->recordings, &r->link);
    if (status == CLEAVE_OK)
        status = rt->cluster ? transcript_finish(r) : recording_finish(r);
    runtime_unlock(rt);
    if (status == CLEAVE_OK && !rt->cluster)
        status = mark_recorded_pass(r);
    if (status == CLEAVE_OK)
        *result = r->handle;
    else
        cleave_recording_destroy(r->handle);
    return status;
}

/* Replays share the recording's temporaries, so each follows the one before, from any thread. */
static void join_earlier_passes(task *replay) {
    recording_object *r = ((replayer *)replay->params)->recording;
    r->references++;
    task_release(r->latest_pass);
    r->latest_pass = task_retain(replay);
}

cleave_status cleave_replay(cleave_recording *handle, int64_t times,
                            const cleave_options *options) {
    CLEAVE_TRY(fork_check());
    recording_object *r = handle_find(handle);
    if (handle && !r)
        return FAIL(CLEAVE_ERR_INVALID, "the recording has been destroyed");
    if (!r || times < 0)
        return FAIL(CLEAVE_ERR_INVALID, "cannot replay %s %" PRId64 " times",
                    r ? "a recording" : "NULL", times);
    if (!runtime_may_wait())
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a kernel cannot replay");
    for (int64_t i = 0; i < r->arrays.count; i++)
        if (!view_is_live(&r->arrays.items[i].view))
            return FAIL(CLEAVE_ERR_INVALID, "the recording's array '%s' has been destroyed",
                        array_of(&r->arrays.items[i].view)->name);
    if (r->annex && current_recording)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a replay cannot be recorded");
    CLEAVE_TRY(premises_check(r));
    if (r->annex)
        return transcript_play(r, times, options);
    submission s;
    cleave_future **done;
    CLEAVE_TRY(submission_from_options(options, "replay", TASK_MOVE, &s, &done));
    replayer p = {.recording = r, .passes_left = times};
    s.task.params = &p;
    s.task.params_size = sizeof p;
    s.task.args = r->arrays.items;
    s.task.arg_count = (int)r->arrays.count;
    s.traits.ignores_poison = true;
    s.follows = &r->latest_pass;
    s.entered = join_earlier_passes;
    s.hooks.issued = replayer_begin;
    return dispatch_submit(r->runtime, &s, done);
}

/* A blocking call may have kept a plan for an index that the body had destroyed long before. */
static void forget_plans_of_temporaries(const cleave_runtime *rt, const transcript *t) {
    runtime_extension *plans = rt->extension;
    for (int64_t i = 0; plans && i < t->arrays.count; i++) {
        const array_object *array = array_of(&t->arrays.items[i].view);
        if (array_is_destroyed(array) && !array->is_local)
            plans->array_destroyed(plans, array->id);
    }
}

void cleave_recording_destroy(cleave_recording *handle) {
    if (forked_from_live_runtime)
        return;
    if (!handle_close(handle))
        return;
    recording_object *r = handle_object(handle);
    cleave_runtime *rt = r->runtime;
    if (r->annex)
        forget_plans_of_temporaries(rt, transcript_of(r));
    runtime_lock(rt);
    recording_release(r);
    runtime_unlock(rt);
}

cleave_status cleave_iterate(cleave_runtime *rt, cleave_loop_body body, void *context,
                             int64_t times) {
    CLEAVE_TRY(fork_check());
    if (!rt || !body || times < 0)
        return FAIL(CLEAVE_ERR_INVALID, "a loop needs a runtime, a body and 0 or more passes");
    if (times < 2 || !runtime_may_wait() || current_recording) {
        for (int64_t pass = 0; pass < times; pass++)
            CLEAVE_TRY(body(context));
        return CLEAVE_OK;
    }
    cleave_recording *recording = NULL;
    CLEAVE_TRY(cleave_record(rt, body, context, &recording));
    cleave_status status = cleave_replay(recording, times - 1, NULL);
    cleave_recording_destroy(recording);
    return status;
}
