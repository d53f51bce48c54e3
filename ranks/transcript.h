/* What a recording keeps across ranks: the body's calls to the dispatcher and to sections, in
 * order. The messages that the directory plans are not kept. A replay makes the calls again, so
 * each pass gets those that the data needs then.
 *
 * A transcript is one rank's own, since the tasks inside a section differ from rank to rank. */
#ifndef CLEAVE_RANKS_TRANSCRIPT_H
#define CLEAVE_RANKS_TRANSCRIPT_H

#include "ranks/section.h"
#include "scheduler/execute/submit.h"
#include "scheduler/graph/recording.h"

#define NO_CALL (-1)

/* Submits whatever a description stands for, and may wait meanwhile. */
typedef cleave_status (*blocking_submitter)(cleave_runtime *rt, const submission *s);

typedef enum call_kind {
    CALL_TASK,
    CALL_GROUP,
    CALL_GROUP_END,
    CALL_BLOCKING,
    CALL_SECTION,
    CALL_SECTION_END,
    CALL_SEND,
    CALL_RECEIVE
} call_kind;

/* Its groups, futures and streams are given as the numbers of earlier calls. */
typedef struct kept_call {
    call_kind kind;
    int64_t group;
    VECTOR(int64_t) after;
    int64_t last_on_stream;
    int64_t part;          /* in a section: the number of the leader's part that it is for, or 0 */
    bool is_followed;      /* by a later call, in one of those two ways */
    VECTOR(void *) blocks; /* what the members below point to */
    union {
        struct {
            submission submission;
            blocking_submitter submit;
        };
        section_plan plan;
        struct {
            const cleave_view *views;
            int view_count, peer, wanted_on;
        };
    };
} kept_call;

typedef struct transcript {
    recording_annex annex;
    VECTOR(kept_call) calls;
    VECTOR(cleave_arg) arrays; /* the whole of each that a call names, with a reference */
    VECTOR(const cleave_dtype *) dtypes;
    VECTOR(struct kept_task {
        uint64_t order;
        int64_t call;
    })
    tasks;
    VECTOR(task *) outermost; /* the first pass's tasks and groups that have none of its groups */
    /* The body has effects that its arguments do not order, so a pass must follow the one before.
     * This is the same on every rank. */
    bool orders_passes;
    int64_t open_groups;
    uint64_t section_order; /* of the latest section */
    packed_error error;     /* the first that noting has met */
} transcript;

cleave_status transcript_begin(recording_object *r);

/* Once the body has returned, with the lock: reports what could not be noted, and lists the
 * recording's arrays. */
cleave_status transcript_finish(recording_object *r);

static inline transcript *transcript_of(const recording_object *r) {
    return r->annex ? CONTAINER_OF(r->annex, transcript, annex) : NULL;
}

/* The one that this thread is writing, or NULL. */
static inline transcript *transcript_in_progress(const cleave_runtime *rt) {
    return runtime_is_recording(rt) ? transcript_of(current_recording) : NULL;
}

/* These note a call that has succeeded, and do nothing unless a transcript is in progress.
 * `last_on_stream` is the order of the task that `made` follows on its stream, or 0. */
void transcript_note_task(const submission *s, task *made, uint64_t last_on_stream);
void transcript_note_group_end(const task *group);
void transcript_note_section(cleave_runtime *rt, const section_plan *plan);
void transcript_note_section_end(cleave_runtime *rt);
void transcript_note_message(cleave_runtime *rt, call_kind kind, const cleave_view *views,
                             int count, int peer, int wanted_on);

/* Calls `submit`. A transcript keeps that call in place of the ones that it makes, so it may wait,
 * and submit other tasks in each pass. The arguments must name every array that it uses and does
 * not create. */
cleave_status transcript_call_blocking(cleave_runtime *rt, const submission *s,
                                       blocking_submitter submit);

#endif
