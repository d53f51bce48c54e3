/* Shapes and strides. */
#ifndef CLEAVE_CORE_SHAPE_H
#define CLEAVE_CORE_SHAPE_H

#include "core/base.h"

/* No array is this large, so sums of a few offsets cannot overflow. */
#define SHAPE_MAX_BYTES ((int64_t)1 << 60)

/* Refuses bad dimensions and sizes that overflow; otherwise gives the size in bytes. */
cleave_status shape_check(int ndim, const int64_t *shape, int64_t item_size, int64_t *bytes);

int64_t shape_count(int ndim, const int64_t *shape);
bool shape_equal(int a_ndim, const int64_t *a, int b_ndim, const int64_t *b);
void shape_dense_strides(int ndim, const int64_t *shape, int64_t item_size, int64_t *strides);
bool shape_is_dense(int ndim, const int64_t *shape, const int64_t *strides, int64_t item_size);

/* Turns an axis that may count from the end into one that does not. */
cleave_status shape_resolve_axis(int ndim, int *axis);

/* "(3, 4)", for messages. */
typedef struct shape_text {
    char text[CLEAVE_MAX_DIMS * 22 + 4];
} shape_text;
shape_text shape_format(int ndim, const int64_t *shape);

#endif
