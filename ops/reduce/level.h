/* Cuts one level of a reduction into tasks. */
#ifndef CLEAVE_OPS_REDUCE_LEVEL_H
#define CLEAVE_OPS_REDUCE_LEVEL_H

#include "ops/base/operation.h"
#include "ops/reduce/terms.h"

/* Shorter runs of a partition are not worth a task and a seam, and are read with the next. */
#define SHORTEST_RUN ((int64_t)4 * LONG_BLOCK)

typedef enum reduction_order {
    ORDER_IS_FIXED,    /* as job.h says, since it shows in the rounding */
    ORDER_BREAKS_TIES, /* elements may be grouped freely, but the first of equal extremes wins */
    ORDER_IS_FREE
} reduction_order;

typedef struct reduction {
    reduction_order order;
    unsigned axes;     /* a bit for each that is reduced */
    reduce_step first; /* the first level's step; its axis is CLEAVE_ALL_AXES if none is kept */
    bool keeps_dims;
    cleave_array_spec result;
    const cleave_dtype *partial; /* of the values between levels */
    const cleave_dtype *indexed; /* for extremes: an element and its index */
} reduction;

/* Gives `values` one element for each block of `in`, which is not empty. The step's `skip` and
 * `length` are chosen here, task by task. */
cleave_status level_submit(operation *op, const reduce_step *step, const terms *in,
                           cleave_view values);

/* The same for a whole, of which `slab` holds the positions from `origin` on. The values are those
 * of the blocks that begin there, as many as `values` takes, and none reaches beyond the slab. */
cleave_status level_submit_slab(operation *op, const reduce_step *step, const terms *slab,
                                int64_t origin, cleave_view values);

/* Assigns positions from `begin` on, in C order, to all of the vector `to`. */
cleave_status level_assign_positions(operation *op, cleave_view to, cleave_view from,
                                     int64_t begin);

/* level_submit in one task, or along an axis in as many as it takes, at `home` (-1 for none) and
 * without regard to partitions. */
cleave_status level_submit_at(operation *op, const reduce_step *step, const terms *in,
                              cleave_view values, int home);

/* How many elements of `in` a task at `home` should take, if `value_bytes` come of each. */
int64_t level_task_elements(const operation *op, const terms *in, int64_t value_bytes, int home);

/* The first element of each block of `in`. Not for a whole. */
cleave_view level_block_starts(const reduce_step *step, cleave_view in);

/* cleave_next_part, except that a view in one memory is one part. */
bool level_next_part(const operation *op, cleave_view view, cleave_part *part);

/* The last level of a whole, whose one block of stored values the host reduces. */
cleave_status level_submit_on_host(operation *op, const reduce_step *step, const terms *in,
                                   cleave_view value);

#endif
