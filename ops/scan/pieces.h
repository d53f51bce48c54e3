/* The planner of a segmented reduction. It gives each piece a task for the segments that lie within
 * it. A segment that crosses a cut is a scan of which only the last result is wanted. */
#ifndef CLEAVE_OPS_SCAN_PIECES_H
#define CLEAVE_OPS_SCAN_PIECES_H

#include "ops/scan/task.h"

/* Its parameters. The views have sorted axes. */
typedef struct segmentation {
    scan_step step;
    cleave_view in, out, offsets;
    cleave_group *group;
    int64_t cut_count;
    int64_t cuts[];
} segmentation;

/* Its first argument is the survey's table. It fails if that holds a bad offset. */
cleave_status plan_segments(const cleave_call *call);

#endif
