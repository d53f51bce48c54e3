/* The streams that a GPU task's kernel function gets: one for each of its GPUs, its own first. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_LAUNCH_STREAMS_H
#define CLEAVE_SCHEDULER_EXECUTE_LAUNCH_STREAMS_H

#include "device/gpu_work.h"
#include "scheduler/graph/task.h"

typedef struct stream_list {
    int count;
    gpu_stream *streams[CLEAVE_MAX_DEVICES];
} stream_list;

/* Chooses them for the hazards in rt->waits, and finds the task a place for its result. It may name
 * an obstacle instead. */
cleave_status launch_streams_choose(task *t, stream_list *chosen, obstacle *o);

/* Gives `work` a turn on each, and the task the first one's fence. It may fail after some. */
cleave_status launch_streams_take(task *t, const stream_list *chosen, gpu_work *work);

/* The cudaStream_t of the work's turn on a device. */
void *launch_stream_on(const gpu_work *work, const device *d);

#endif
