/* The tasks that start and combine partial results, for the built-in operators. */
#ifndef CLEAVE_OPS_LOWERING_COMBINE_H
#define CLEAVE_OPS_LOWERING_COMBINE_H

#include "core/vector.h"
#include "ops/base/number.h"
#include "ops/base/operation.h"

#include <cleave/reduce.h>

typedef struct accumulation {
    cleave_reduction op;
    number_type type;
} accumulation;

accumulation accumulation_of(const cleave_arg *arg);
number accumulation_identity(accumulation a);

/* Sets a view to the identity: within either variant of a kernel, or by a task on one device. */
cleave_status combine_start(const cleave_call *call, int index, accumulation a);
cleave_status combine_submit_start(const operation *op, cleave_view view, int home, accumulation a);

/* Submits one task that combines the partial results, in order, into an accumulating argument, or
 * with ARG_OVERWRITES puts their total in its place. */
cleave_status combine_submit(const operation *op, const cleave_arg *target,
                             const cleave_view *partials, int count);

/* Rows [first, first + count) of a stack of partial results. */
typedef struct stack_range {
    int64_t first, count;
} stack_range;

/* As combine_submit, on the host, for ranges of rows of a contiguous stack. */
cleave_status combine_submit_stack(const operation *op, const cleave_arg *target, cleave_view stack,
                                   const stack_range *ranges, int64_t count);

/* Copies contiguous partial results into the rows of such a stack, on the host. */
cleave_status combine_submit_stacking(const operation *op, cleave_view stack,
                                      const cleave_view *partials);

/* The partial results of a launch for an argument with ARG_OVERWRITES. Small ones wait here, so
 * that a dot product ends in one task and not in a chain of them. It starts zeroed. */
typedef struct fresh_total {
    VECTOR(cleave_view) partials;
    bool is_written;
    bool is_deferred;   /* all wait, whatever the argument's flags, for rank_total.h */
    bool is_only_tried; /* this rank has no part, so its one task never runs */
} fresh_total;

cleave_status fresh_total_add(const operation *op, fresh_total *t, const cleave_arg *target,
                              cleave_view partial);
cleave_status fresh_total_end(const operation *op, fresh_total *t, const cleave_arg *target);

#endif
