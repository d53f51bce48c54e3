/* Indexing with arrays: gather, scatter and masks. They are built-in operations, and follow the
 * conventions in copy.h.
 *
 * An index is any view of integers, of any shape, wherever it lives. Negative values count from the
 * end. One that is out of range fails the operation, later, with CLEAVE_ERR_INDEX and its position
 * and value; a scatter has then written nothing.
 *
 * A boolean index is a mask over as many axes as it has. The size of the result then depends on
 * its values, so the call blocks as cleave_acquire does.
 *
 * What is worked out from an index is kept as a plan, in device memory and within the budget, and
 * is used again until the index's array is written or destroyed. */
#ifndef CLEAVE_INDEX_H
#define CLEAVE_INDEX_H

#include <cleave/reduce.h>

/* *out = data[index], along `axis`, which the index's axes replace. A new output is split where a
 * 1-D index is. */
CLEAVE_API cleave_status cleave_gather(cleave_view *out, cleave_view data, cleave_view index,
                                       int axis, const cleave_options *options);

/* data[index] = values, which are broadcast, or a scalar as in cleave_assign. Of duplicate indices
 * the last wins. */
CLEAVE_API cleave_status cleave_scatter(cleave_view data, cleave_view index, cleave_view values,
                                        int axis, const cleave_options *options);

/* data[index] += values, for booleans and numbers. Duplicates are added in the index's order, as
 * by NumPy's add.at, so the bits do not depend on the devices. A float scalar needs float or
 * complex data. */
CLEAVE_API cleave_status cleave_scatter_add(cleave_view data, cleave_view index, cleave_view values,
                                            int axis, const cleave_options *options);

/* In place of an operator: the value replaces the element, as in cleave_scatter. */
#define CLEAVE_ASSIGN ((cleave_reduction)0)

/* NumPy's OP.at(data, index, values), for CLEAVE_SUM, PROD, MIN, MAX, AND, OR and XOR. Otherwise as
 * cleave_scatter_add. Each step is that of the elementwise function, so a NaN wins an extreme. */
CLEAVE_API cleave_status cleave_scatter_reduce(cleave_view data, cleave_view index,
                                               cleave_view values, cleave_reduction op, int axis,
                                               const cleave_options *options);

/* *out = data[..., i, j, ...], and the scatter with CLEAVE_ASSIGN or an operator. The indices stand
 * for consecutive axes from `axis` on. They are integers, broadcast together, and are each checked
 * against their own axis. No plan is kept for more than one. */
CLEAVE_API cleave_status cleave_gather_nd(cleave_view *out, cleave_view data,
                                          const cleave_view *indices, int index_count, int axis,
                                          const cleave_options *options);
CLEAVE_API cleave_status cleave_scatter_nd(cleave_view data, const cleave_view *indices,
                                           int index_count, cleave_view values, cleave_reduction op,
                                           int axis, const cleave_options *options);

/* out[i, j, k] = data[i, index[i, j, k], k], for axis 1; and the scatter with CLEAVE_ASSIGN or an
 * operator. The index holds integers, has as many axes as the data, and broadcasts with it along
 * the others. With CLEAVE_ALL_AXES it is 1-D, and counts the data's elements in C order. */
CLEAVE_API cleave_status cleave_take_along_axis(cleave_view *out, cleave_view data,
                                                cleave_view index, int axis,
                                                const cleave_options *options);
CLEAVE_API cleave_status cleave_put_along_axis(cleave_view data, cleave_view index,
                                               cleave_view values, cleave_reduction op, int axis,
                                               const cleave_options *options);

/* Repeats each element along `axis`, or of the flattened input for CLEAVE_ALL_AXES. `counts` is a
 * scalar, or an array of integers with one count for all or one for each.
 *
 * With an array, a new output makes the call block as cleave_acquire does, until its length is
 * known. An existing output does not: then a negative count, or a sum other than its length, fails
 * the operation later, with CLEAVE_ERR_INVALID and before anything is written. */
CLEAVE_API cleave_status cleave_repeat(cleave_view *out, cleave_view in, cleave_view counts,
                                       int axis, const cleave_options *options);

/* data[...] = data[index], for a 1-D index as long as `axis`. It stages one copy of the data. */
CLEAVE_API cleave_status cleave_permute(cleave_view data, cleave_view index, int axis,
                                        const cleave_options *options);

/* Gives a new int64 array with the positions, in C order, at which a boolean view is true. Blocks
 * until their number is known. Using it in place of the mask lets plans be kept. */
CLEAVE_API cleave_status cleave_nonzero(cleave_view *positions, cleave_view mask,
                                        const cleave_options *options);

/* Makes a task's argument view[*index] along `axis`: it is gathered before the task and, if it is
 * written, scattered afterwards. `index` is read when the task is submitted. */
CLEAVE_API cleave_arg cleave_indexed(cleave_arg arg, const cleave_view *index, int axis);

/* Frees every kept plan, once the tasks that use it have finished. */
CLEAVE_API void cleave_drop_plans(cleave_runtime *runtime);

#endif
