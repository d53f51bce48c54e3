/* A recording is the task graph of one pass of a loop, as plain data. Everything here needs the
 * lock. */
#ifndef CLEAVE_SCHEDULER_GRAPH_RECORDING_H
#define CLEAVE_SCHEDULER_GRAPH_RECORDING_H

#include "scheduler/graph/array.h"
#include "scheduler/graph/task.h"

#define NO_STEP (-1)

typedef struct step_precedent {
    int64_t step;
    bool passes_failure;
} step_precedent;

typedef struct step {
    task *pattern;  /* never runs */
    task *original; /* until it has shown where the step is to run */
    int64_t owner;  /* an earlier step, or NO_STEP */
    VECTOR(step_precedent) after;
    VECTOR(int64_t) successors;
    int64_t predecessor_count;
    int64_t nanoseconds; /* that a worker last spent on it */
} step;

/* Offsets whose values at some rows decided what the steps are. See runtime/premise.h. */
typedef struct premise {
    cleave_view offsets;
    uint64_t last_write; /* of their array, when they were last known to hold */
    int64_t count;
    int64_t *rows, *values; /* one block */
} premise;

/* What a layer above keeps in place of steps. */
typedef struct recording_annex {
    void (*free)(struct recording_annex *self);
} recording_annex;

struct recording_object {
    cleave_recording *handle; /* closed once the user has destroyed it */
    cleave_runtime *runtime;
    list link;
    int64_t references; /* the user's, and one for each unfinished replay */
    VECTOR(step) steps;
    VECTOR(cleave_arg) arrays; /* the whole of each that the user could still reach at the end */
    VECTOR(premise) premises;
    uint64_t last_older_array; /* the id of the last one that was made before the body ran */
    task *latest_pass;
    recording_annex *annex; /* across ranks; see ranks/transcript.h */
};

/* Whether this thread's submissions are being recorded. Needs no lock. */
static inline bool runtime_is_recording(const cleave_runtime *rt) {
    return current_recording && current_recording->runtime == rt && runtime_may_wait();
}

/* Keeps a task that is about to enter the graph. `last_on_stream` may be NULL. */
cleave_status recording_add(recording_object *r, task *t, const cleave_task *description,
                            const task *last_on_stream);

/* Lists an array that the body has used, or refuses what the body did to it. */
cleave_status recording_note_array(recording_object *r, array_object *array, bool writes);

/* Works out the steps' order and the arrays, once the body has returned. */
cleave_status recording_finish(recording_object *r);

/* Ties each step to the device that its original got. Every original has ended. */
void recording_settle(recording_object *r);

void recording_release(recording_object *r);

#endif
