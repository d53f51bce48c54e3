/* The order of elements of any type. It is composed of sorts of single words, and of gathers. */
#ifndef CLEAVE_OPS_ORDER_ORDER_H
#define CLEAVE_OPS_ORDER_ORDER_H

#include "ops/base/operation.h"

/* Moves `axis`, which has been resolved, to a later place. */
cleave_view with_axis_at(cleave_view view, int axis, int place);

static inline cleave_view with_axis_last(cleave_view view, int axis) {
    return with_axis_at(view, axis, view.ndim - 1);
}

/* operation_output for the shape and the partitions of `like`. */
cleave_status output_like(operation *op, cleave_view *out, const cleave_dtype *dtype,
                          cleave_view like);

/* Refuses outputs that share a byte. Some may be NULL or zeroed. */
cleave_status outputs_check_apart(cleave_view *const *outputs, int count);

/* Writes the positions that sort each line stably. All have one shape, and may overlap. */
cleave_status order_lines(operation *op, cleave_view order, const cleave_view *keys, int key_count,
                          bool descending);

/* out = data[order] along the order's last axis. The data may have further axes after it. */
cleave_status follow_order(operation *op, cleave_view out, cleave_view data, cleave_view order);

#endif
