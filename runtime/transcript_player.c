/* Makes a transcript's calls again. */
#include "runtime/transcript_player.h"

#include "core/view.h"
#include "runtime/dispatch.h"
#include "runtime/group.h"

/* What a call has given in the current pass. */
typedef struct live_call {
    cleave_group *group; /* while it is open */
    task *task;          /* if a later call follows it */
} live_call;

typedef struct player {
    cleave_runtime *runtime;
    cleave_group *group; /* of the pass or the whole replay; may be NULL */
    live_call *live;
    VECTOR(task *) after;
    section section;
    bool is_in_section;
} player;

/* The program's arrays have been checked, and the transcript keeps the temporaries. */
static bool array_is_kept(const cleave_array *handle) {
    return handle_object(handle) != NULL;
}

static cleave_group *group_for(const player *p, const kept_call *call) {
    return call->group == NO_CALL ? p->group : p->live[call->group].group;
}

/* A task that ends after these, and does not fail with them. */
static cleave_status mark_end_of(cleave_runtime *rt, task *const *earlier, int64_t count,
                                 task **marker) {
    return dispatch_submit(
        rt,
        &(submission){.action = TASK_MOVE,
                      .name = "replay order",
                      .ignores_failed_precedents = true,
                      .task = CLEAVE_TASK(.after = earlier, .after_count = count)},
        marker);
}

/* A stream passes no failure on and a future does, so a call that follows both gets a marker in
 * between. So does a group, which has no such choice. */
static cleave_status set_precedents(player *p, const kept_call *call, submission *s,
                                    task **marker) {
    p->after.count = 0;
    for (int64_t i = 0; i < call->after.count; i++)
        CLEAVE_TRY(VECTOR_PUSH(&p->after, p->live[call->after.items[i]].task));
    if (call->last_on_stream != NO_CALL) {
        task *last = p->live[call->last_on_stream].task;
        if (call->kind == CALL_TASK && p->after.count == 0)
            s->ignores_failed_precedents = true;
        else
            CLEAVE_TRY(mark_end_of(p->runtime, &last, 1, marker));
        CLEAVE_TRY(VECTOR_PUSH(&p->after, *marker ? *marker : last));
    }
    s->task.after = p->after.items;
    s->task.after_count = p->after.count;
    return CLEAVE_OK;
}

static cleave_status open_group(player *p, const submission *s, bool is_followed, live_call *live) {
    const cleave_task *d = &s->task;
    CLEAVE_TRY(group_open(p->runtime,
                          &CLEAVE_OPTIONS(.group = d->group, .after = d->after,
                                          .after_count = d->after_count, .priority = d->priority),
                          s->traits, d->result_size, &live->group));
    if (is_followed)
        live->task = task_retain(group_of(live->group));
    return CLEAVE_OK;
}

static cleave_status submit_again(player *p, const kept_call *call, live_call *live) {
    submission s = call->submission;
    task *marker = NULL;
    s.task.group = group_for(p, call);
    if (p->is_in_section)
        section_resume_part(&p->section, call->part);
    cleave_status status = set_precedents(p, call, &s, &marker);
    if (status == CLEAVE_OK)
        status = call->kind == CALL_GROUP
                     ? open_group(p, &s, call->is_followed, live)
                     : dispatch_submit(p->runtime, &s, call->is_followed ? &live->task : NULL);
    task_release(marker);
    return status;
}

static cleave_status call_blocking(const player *p, const kept_call *call) {
    submission s = call->submission;
    s.task.group = group_for(p, call);
    dispatch_substitute_group(call->submission.task.group, s.task.group);
    cleave_status status = call->submit(p->runtime, &s);
    dispatch_substitute_group(NULL, NULL);
    return status;
}

static cleave_status begin_section(player *p, const kept_call *call) {
    section_plan plan = call->plan;
    plan.group = group_for(p, call);
    CLEAVE_TRY(section_begin(&p->section, p->runtime, &plan));
    p->is_in_section = true;
    return CLEAVE_OK;
}

static cleave_status end_group(live_call *live, cleave_status status) {
    cleave_group *group = live->group;
    live->group = NULL;
    return cleave_group_end(group, status);
}

static cleave_status make_call(player *p, const kept_call *call, live_call *live) {
    switch (call->kind) {
    case CALL_TASK:
    case CALL_GROUP:
        return submit_again(p, call, live);
    case CALL_GROUP_END:
        return end_group(&p->live[call->group], CLEAVE_OK);
    case CALL_BLOCKING:
        return call_blocking(p, call);
    case CALL_SECTION:
        return begin_section(p, call);
    case CALL_SECTION_END:
        p->is_in_section = false;
        return section_end(&p->section, CLEAVE_OK);
    case CALL_SEND:
        return section_send(&p->section, call->views, call->view_count, call->peer);
    default:
        return section_receive(&p->section, call->views, call->view_count, call->peer,
                               call->wanted_on);
    }
}

static cleave_status play_pass(player *p, const transcript *t) {
    cleave_status status = CLEAVE_OK;
    for (int64_t i = 0; i < t->calls.count && status == CLEAVE_OK; i++)
        status = make_call(p, &t->calls.items[i], &p->live[i]);
    if (p->is_in_section)
        status = section_end(&p->section, status);
    for (int64_t i = t->calls.count - 1; i >= 0; i--) {
        if (p->live[i].group)
            status = end_group(&p->live[i], status);
        task_release(p->live[i].task);
        p->live[i].task = NULL;
    }
    return status;
}

static cleave_status play_after_latest_pass(player *p, recording_object *r) {
    const transcript *t = transcript_of(r);
    cleave_group *const outer = p->group;
    task *marker, *pass = NULL;
    CLEAVE_TRY(r->latest_pass
                   ? mark_end_of(r->runtime, &r->latest_pass, 1, &marker)
                   : mark_end_of(r->runtime, t->outermost.items, t->outermost.count, &marker));
    cleave_status status = cleave_group_begin(
        r->runtime, &CLEAVE_OPTIONS(.group = outer, CLEAVE_AFTER(marker), .done = &pass),
        &p->group);
    task_release(marker);
    if (status == CLEAVE_OK)
        status = cleave_group_end(p->group, play_pass(p, t));
    p->group = outer;
    CLEAVE_TRY(status);
    task_release(r->latest_pass);
    r->latest_pass = pass;
    return CLEAVE_OK;
}

cleave_status transcript_play(recording_object *r, int64_t times, const cleave_options *options) {
    cleave_runtime *rt = r->runtime;
    const transcript *t = transcript_of(r);
    player p = {.runtime = rt};
    if (options)
        CLEAVE_TRY(cleave_group_begin(rt, options, &p.group));
    p.live = calloc((size_t)t->calls.count + 1, sizeof *p.live);
    cleave_status status = p.live ? CLEAVE_OK : out_of_memory();
    bool (*const was_given)(const cleave_array *) = view_array_is_given;
    view_array_is_given = array_is_kept;
    for (int64_t pass = 0; pass < times && status == CLEAVE_OK; pass++)
        status = t->orders_passes ? play_after_latest_pass(&p, r) : play_pass(&p, t);
    view_array_is_given = was_given;
    free(p.live);
    VECTOR_FREE(&p.after);
    return p.group ? cleave_group_end(p.group, status) : status;
}
