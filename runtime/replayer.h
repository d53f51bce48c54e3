/* Plays a recording's passes. The replayer is the parameters of the task that stands for a replay,
 * and each pass adds a clone of every step to that task's members. */
#ifndef CLEAVE_RUNTIME_REPLAYER_H
#define CLEAVE_RUNTIME_REPLAYER_H

#include "scheduler/graph/recording.h"

typedef struct replayer {
    recording_object *recording; /* with a reference */
    int64_t passes_left;

    task *replay;
    task_driver driver;
    struct runner *runners;
    int runner_count, busy_runners;
    struct live_step *live; /* of the current pass */
    uint64_t first_order;   /* its clones have consecutive orders from this */
    list ready;
    int64_t unended, unretired;
} replayer;

/* The `issued` hook of such a task, whose submitter has set the first two members. */
void replayer_begin(task *replay);

#endif
