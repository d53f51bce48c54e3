/* What the forms of indexing share, and what the lowering of index views needs of them. */
#ifndef CLEAVE_OPS_INDEX_INDEX_H
#define CLEAVE_OPS_INDEX_INDEX_H

#include "ops/base/operation.h"
#include "ops/index/ravel.h"

/* data[index], where the index numbers, in C order, `axes` of the data's axes from `axis` on. */
typedef struct selection {
    cleave_view data, index;
    int axis, axes;
    cleave_array_spec result;
    ravelled_axes ravelled;
} selection;

cleave_status index_check_integers(const cleave_view *index);

/* Gives a selection the dtype and shape of its result, from the members before that. */
cleave_status selection_shape(selection *s);

/* By an index of integers, or by a mask, for which it blocks. */
cleave_status selection_of_rows(operation *op, cleave_view data, cleave_view index, int axis,
                                selection *s);

/* By integers that count all the data's elements. */
cleave_status selection_of_elements(cleave_view data, cleave_view index, selection *s);

/* *out = data[index], and data[index] = op(data[index], values). */
cleave_status selection_gather(operation *op, selection *s, cleave_view *out);
cleave_status selection_scatter(operation *op, selection *s, cleave_view values,
                                cleave_reduction fold);

/* take_along_axis, with the index broadcast to the result's shape. */
typedef struct lane_taking {
    cleave_view data, index;
    int axis;
} lane_taking;

/* Whether it may go the short way of lanes.h, and that way. A new output is split like the data. */
bool lanes_suit(const operation *op, const lane_taking *t, const cleave_view *out);
cleave_status lanes_take(operation *op, const lane_taking *t, cleave_view *out);

/* Whether one load moves an element. */
static inline bool is_word(const cleave_dtype *dtype) {
    int64_t size = cleave_dtype_size(dtype);
    return size > 0 && size <= (int64_t)sizeof(uint64_t) && size == cleave_dtype_alignment(dtype);
}

/* Checks a scatter's other arguments before any task is made, and makes an array of a scalar. */
cleave_status scatter_prepare(operation *op, const cleave_view *data, cleave_view *values,
                              cleave_reduction fold);

/* Creates a temporary to hold data[*index]. A mask of one axis is replaced by its positions, so
 * that using it twice counts it once. */
cleave_status index_temporary(operation *op, cleave_view data, cleave_view *index, int axis,
                              cleave_view *temporary);

/* cleave_nonzero, within an operation. The caller owns the result. */
cleave_status mask_positions(operation *op, cleave_view mask, cleave_view *positions);

#endif
