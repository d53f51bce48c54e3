/* What scans and segmented reductions share on their way from a request to tasks. */
#ifndef CLEAVE_OPS_SCAN_TASK_H
#define CLEAVE_OPS_SCAN_TASK_H

#include "ops/base/operation.h"
#include "ops/scan/job.h"

/* Checks a request, and gives the step that all its tasks start from, and the result's dtype. */
cleave_status scan_step_init(scan_step *step, const cleave_view *in, cleave_reduction op,
                             const cleave_dtype **result);

/* Whether tasks can follow a view's parts and take boxes of it. If not, a temporary stands in. */
bool scan_can_use(const operation *op, const cleave_view *view);

/* Gives the step its axis. For CLEAVE_ALL_AXES the view becomes a vector of its elements in C
 * order: the same ones, or a temporary copy. */
cleave_status scan_choose_axis(operation *op, scan_step *step, cleave_view *view, int axis);

/* Orders the axes of both views as the first lies in memory, and finds the step's among them. */
void scan_sort_axes(scan_step *step, cleave_view *leader, cleave_view *other);

/* Steps like cleave_next_part through the *bundles* of a view that is not empty: boxes of whole
 * sequences, which partitions cut along the axis only. In one memory there is one. */
bool scan_next_bundle(const operation *op, cleave_view view, int axis, cleave_part *part);

/* That bundle of any view that has the same sequences. */
cleave_view bundle_of(cleave_view view, const cleave_part *part, int axis);

/* Positions along the axis that have one home. */
typedef struct stretch {
    int64_t begin, end;
    int home;
} stretch;

typedef VECTOR(stretch) stretch_list;

/* Replaces the list by the stretches of the view's first sequence. There is at least one. */
cleave_status scan_find_stretches(const operation *op, cleave_view view, int axis,
                                  stretch_list *stretches);

/* The arguments of a task, by scan_argument. It has those with an array, and its scratch memory. */
typedef struct scan_arguments {
    cleave_arg of[SCAN_SCRATCH];
} scan_arguments;

/* If no device has room, the task is cut across its sequences, and at last left to the host. */
cleave_status scan_submit(const operation *op, const cleave_kernel *kernel, scan_step step,
                          const scan_arguments *arguments, int home);

/* How many elements of `in` a task at `home` should take. */
int64_t scan_task_elements(const operation *op, const scan_step *step, const cleave_view *in,
                           int home);

#endif
