/* Copies between two strided layouts, as plain data, and their execution in host memory. */
#ifndef CLEAVE_CORE_STRIDED_H
#define CLEAVE_CORE_STRIDED_H

#include "core/region.h"

#include <cleave/array.h>

/* Runs of `width` bytes, repeated along `depth` axes, the outermost first. */
typedef struct strided_copy {
    char *to;
    const char *from;
    int64_t width;
    int depth;
    struct strided_axis {
        int64_t count, to_stride, from_stride;
    } axis[REGION_MAX_AXES];
} strided_copy;

/* Drops axes of length 1 and merges those that continue one another on both sides. */
void strided_simplify(strided_copy *copy);

/* The part of a copy that has `count` steps of one axis, simplified. */
strided_copy strided_narrowed(const strided_copy *copy, int axis, int64_t begin, int64_t count);

int64_t strided_bytes(const strided_copy *copy);

/* The two halves of a copy that goes by way of dense memory at `buffer`. */
void strided_through(const strided_copy *copy, char *buffer, strided_copy *in, strided_copy *out);

/* Visits, in order, the parts of a simplified copy that have at most `most` bytes each. */
void strided_each_chunk(const strided_copy *copy, int64_t most,
                        void (*visit)(const strided_copy *chunk, void *context), void *context);

/* Visits, in order, the few parts that hold bytes `begin` to `end` of a simplified copy. */
void strided_each_between(const strided_copy *copy, int64_t begin, int64_t end,
                          void (*visit)(const strided_copy *part, void *context), void *context);

/* The two sides must not overlap. */
void strided_run(const strided_copy *copy);

/* Copy a buffer's elements, in C order, to or from memory in which they follow one another. */
void strided_pack(void *dense, const cleave_buffer *from);
void strided_unpack(const cleave_buffer *to, const void *dense);

#endif
