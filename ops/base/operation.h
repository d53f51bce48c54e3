/* What every built-in operation does around its tasks. */
#ifndef CLEAVE_OPS_BASE_OPERATION_H
#define CLEAVE_OPS_BASE_OPERATION_H

#include "core/device_range.h"
#include "core/error.h"
#include "core/options.h"
#include "core/vector.h"
#include "scheduler/graph/kernel_cost.h"

#include <cleave/task.h>

#define MOST_OUTPUTS 32

/* An operation's tasks form one group, which carries the caller's options. */
typedef struct operation {
    cleave_runtime *runtime;
    cleave_group *group;
    cleave_options options;
    VECTOR(cleave_array *) temporaries;
    cleave_view *new_outputs[MOST_OUTPUTS];
    int new_output_count;
} operation;

/* Checks the views, which must all belong to one runtime. On success operation_end is due. */
cleave_status operation_begin(operation *op, const cleave_view *views, int count,
                              const cleave_options *options);
/* The same for an operation that takes a set of keywords, which it finds in op->options. */
cleave_status operation_begin_taking(operation *op, const cleave_view *views, int count,
                                     const cleave_options *options, unsigned keywords);

/* Returns `status`, the outcome of submitting the tasks. Destroys the temporaries and, after a
 * failure, the outputs that the operation created. */
cleave_status operation_end(operation *op, cleave_status status);

/* In its place, for an operation without temporaries or outputs: as cleave_group_wait. */
cleave_status operation_wait(operation *op);

/* Tells the check that all ranks run one program about a choice that is only in the tasks'
 * parameters. The object must have no padding. */
void operation_note(const operation *op, const void *object, size_t size);

/* Options that make another operation part of this one. */
#define WITHIN(op) (&CLEAVE_OPTIONS(.group = (op)->group))

/* Submits a task, whose arguments are plain views, as part of the operation. */
cleave_status operation_submit(const operation *op, cleave_task description);
/* The same for a kernel that accesses memory at random, or is bound by arithmetic. */
cleave_status operation_submit_with_cost(const operation *op, cleave_task description,
                                         cost_hint cost);

/* For a part of an operation that waits across ranks, which a recording cannot keep task by task.
 * It calls `part` with the description's parameters, and so does every replay across ranks. They
 * must be plain data, and the arguments must name all the arrays in them; any but the first may be
 * a zeroed view. */
typedef cleave_status (*operation_part)(operation *op, const void *params);
cleave_status operation_call(operation *op, operation_part part, cleave_task description);

/* Hands over an array, to be destroyed at the end or at once if this fails. */
cleave_status operation_own(operation *op, cleave_view array);

/* Creates a temporary from a spec, or split like a view. */
cleave_status operation_temporary(operation *op, const cleave_array_spec *spec, cleave_view *array);
cleave_status operation_temporary_like(operation *op, cleave_view like, const cleave_dtype *dtype,
                                       cleave_view *array);

/* Refuses data that no memory of the job's could hold, before any task is made for it. */
cleave_status operation_check_size(const cleave_runtime *rt, int ndim, const int64_t *shape,
                                   const cleave_dtype *dtype);
/* The same for a view of which every element will be touched. */
cleave_status operation_check_view_size(const operation *op, const cleave_view *view);

/* Creates *out from `spec`, or split like `like` if that is given, when *out is a zeroed view.
 * Otherwise checks that it is writable and has the spec's dtype and shape. */
cleave_status operation_output(operation *op, cleave_view *out, const cleave_array_spec *spec,
                               const cleave_view *like);

/* If *out is a zeroed view, makes a temporary that output, and returns true. */
bool operation_promote(operation *op, cleave_view *out, cleave_view temporary);

/* The smallest of the devices' budgets. */
int64_t operation_budget(const operation *op);

/* The bytes that one task should need at most: a share of the smallest budget that leaves room
 * for the next task's data to arrive meanwhile. */
int64_t operation_task_bytes(const operation *op);

/* How many tasks can usefully run at once on one device. */
int operation_concurrency(const operation *op, int device_index);

/* Whether the host is the only device, so that partitions keep nothing apart. */
bool operation_has_one_memory(const operation *op);

/* Whether two valid views may share a byte. */
bool views_overlap(const cleave_view *a, const cleave_view *b);

#endif
