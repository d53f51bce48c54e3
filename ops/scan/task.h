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

/* The view's elements in C order, as a vector: the same ones, or a temporary copy. */
cleave_status scan_flatten(operation *op, cleave_view *view);

/* Orders the axes of both views as the first lies in memory, and finds the step's among them. */
void scan_sort_axes(scan_step *step, cleave_view *leader, cleave_view *other);

/* cleave_next_part, except that a view in one memory is one part. */
bool scan_next_part(const operation *op, cleave_view view, cleave_part *part);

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
