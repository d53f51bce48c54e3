/* Copies a rectangle of elements in host memory, in the order that suits its strides. */
#ifndef CLEAVE_OPS_BASE_PLANE_COPY_H
#define CLEAVE_OPS_BASE_PLANE_COPY_H

#include "core/strided.h"

/* For elements of `size` bytes. The two sides must not overlap. */
void plane_copy(char *to, const char *from, int64_t size, struct strided_axis rows,
                struct strided_axis columns);

#endif
