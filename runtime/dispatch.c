/* Sends a task to this process's graph, or to every rank's. */
#include "runtime/dispatch.h"

#include "core/fork.h"
#include "core/host_time.h"
#include "ranks/spread.h"
#include "ranks/transcript.h"
#include "scheduler/execute/dry_task.h"

static _Thread_local struct {
    const cleave_group *recorded;
    cleave_group *live;
} substitute;

void dispatch_substitute_group(const cleave_group *recorded, cleave_group *live) {
    substitute.recorded = recorded;
    substitute.live = live;
}

static cleave_status submit_and_note(cleave_runtime *rt, const submission *s, task **result) {
    const stream_object *stream = submit_stream_turn(&s->task);
    const uint64_t last_on_stream = stream && stream->last ? stream->last->item.order : 0;
    task *t = NULL;
    CLEAVE_TRY(spread_submit(rt->cluster, s, &t));
    if (t)
        transcript_note_task(s, t, last_on_stream);
    if (result)
        *result = t;
    else
        task_release(t);
    return CLEAVE_OK;
}

cleave_status dispatch_submit(cleave_runtime *rt, const submission *s, task **result) {
    CLEAVE_TRY(fork_check());
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    if (substitute.recorded && s->task.group == substitute.recorded) {
        submission in_live_group = *s;
        in_live_group.task.group = substitute.live;
        return dispatch_submit(rt, &in_live_group, result);
    }
    COUNT_HOST_TIME();
    if (rt->dry_run)
        CLEAVE_TRY(dry_task_admit(rt, s));
    if (transcript_in_progress(rt))
        return submit_and_note(rt, s, result);
    return rt->cluster ? spread_submit(rt->cluster, s, result) : submit_here(rt, s, result);
}

cleave_status submit_plain(cleave_runtime *rt, const cleave_task *given, cleave_future **future) {
    submission s;
    CLEAVE_TRY(submission_from_task(given, &s));
    return dispatch_submit(rt, &s, future);
}
