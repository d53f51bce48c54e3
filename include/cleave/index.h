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

#include <cleave/task.h>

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
