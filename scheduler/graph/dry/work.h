/* What a kernel, a copy or a message occupies on the described machine, and for how long. */
#ifndef CLEAVE_SCHEDULER_GRAPH_DRY_WORK_H
#define CLEAVE_SCHEDULER_GRAPH_DRY_WORK_H

#include "scheduler/graph/dry/state.h"
#include "scheduler/graph/task.h"

/* Two resources that work side by side, such as the ends of a link. The second may be zeroed. */
typedef struct work_pair {
    step_work first, second;
} work_pair;

/* Where a kernel's time comes from. */
typedef enum kernel_source {
    FROM_DESCRIPTION,
    FROM_MODEL,
    FROM_HINT,
    FROM_BYTES
} kernel_source;

typedef struct kernel_time {
    kernel_source source;
    uint64_t gpus;                /* those that work, by their ordinals; none for a CPU's kernel */
    double seconds, peer_seconds; /* on each */
} kernel_time;

kernel_time work_time_kernel(const dry_run *dry, const task *t, const cleave_call *call);
work_pair work_on_gpu(const kernel_time *time, int ordinal);
step_work work_on_cpu(const dry_run *dry, double seconds);

/* `is_call` is false for a piece that shares its call with another. */
work_pair work_of_copy(const dry_run *dry, const device *to, const device *from, int64_t bytes,
                       bool is_pinned, bool is_call);

step_work work_of_submission(const dry_run *dry);
step_work work_of_collective(const dry_run *dry, int64_t bytes);

/* A message takes the thread that drives MPI, and a network card: that of `d` if it is a GPU. */
/* So many messages in a row between other ranks. */
step_work work_of_hops(const dry_run *dry, message_pattern pattern, int hops, int64_t bytes_each);
step_work work_of_posting(const dry_run *dry);
step_work work_on_wire(const dry_run *dry, const device *d, int64_t bytes, bool is_send);

#endif
