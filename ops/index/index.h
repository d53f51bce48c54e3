/* What the lowering of index views needs of indexing. */
#ifndef CLEAVE_OPS_INDEX_INDEX_H
#define CLEAVE_OPS_INDEX_INDEX_H

#include "ops/base/operation.h"

/* Creates a temporary to hold data[*index]. A mask of one axis is replaced by its positions, so
 * that using it twice counts it once. */
cleave_status index_temporary(operation *op, cleave_view data, cleave_view *index, int axis,
                              cleave_view *temporary);

/* cleave_nonzero, within an operation. The caller owns the result. */
cleave_status mask_positions(operation *op, cleave_view mask, cleave_view *positions);

#endif
