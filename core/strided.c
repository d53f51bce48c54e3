/* Simplifies strided copies, and runs them in host memory. */
#include "core/strided.h"

#include <string.h>

void strided_simplify(strided_copy *copy) {
    int kept = 0;
    for (int a = 0; a < copy->depth; a++) {
        struct strided_axis inner = copy->axis[a];
        if (inner.count == 1)
            continue;
        if (kept > 0 && copy->axis[kept - 1].to_stride == inner.to_stride * inner.count &&
            copy->axis[kept - 1].from_stride == inner.from_stride * inner.count)
            inner.count *= copy->axis[--kept].count;
        copy->axis[kept++] = inner;
    }
    if (kept > 0 && copy->axis[kept - 1].to_stride == copy->width &&
        copy->axis[kept - 1].from_stride == copy->width)
        copy->width *= copy->axis[--kept].count;
    copy->depth = kept;
}

strided_copy strided_narrowed(const strided_copy *copy, int axis, int64_t begin, int64_t count) {
    strided_copy part = *copy;
    part.to += begin * copy->axis[axis].to_stride;
    part.from += begin * copy->axis[axis].from_stride;
    part.axis[axis].count = count;
    strided_simplify(&part);
    return part;
}

int64_t strided_bytes(const strided_copy *copy) {
    int64_t bytes = copy->width;
    for (int a = 0; a < copy->depth; a++)
        bytes *= copy->axis[a].count;
    return bytes;
}

static inline __attribute__((always_inline)) void
copy_runs(char *to, const char *from, struct strided_axis axis, size_t width) {
    char value[16];
    if (axis.from_stride == 0 && axis.to_stride == (int64_t)width && width <= sizeof value) {
        /* A broadcast value in a variable of its own lets the stores vectorise. */
        memcpy(value, from, width);
        for (int64_t i = 0; i < axis.count; i++)
            memcpy(to + (size_t)i * width, value, width);
        return;
    }
    for (int64_t i = 0; i < axis.count; i++)
        memcpy(to + i * axis.to_stride, from + i * axis.from_stride, width);
}

static void copy_from_axis(const strided_copy *copy, int a, char *to, const char *from) {
    struct strided_axis axis = copy->axis[a];
    if (a + 1 < copy->depth) {
        for (int64_t i = 0; i < axis.count; i++)
            copy_from_axis(copy, a + 1, to + i * axis.to_stride, from + i * axis.from_stride);
        return;
    }
    /* A constant width turns memcpy into one load and one store. */
    switch (copy->width) {
    case 1:
        copy_runs(to, from, axis, 1);
        break;
    case 2:
        copy_runs(to, from, axis, 2);
        break;
    case 4:
        copy_runs(to, from, axis, 4);
        break;
    case 8:
        copy_runs(to, from, axis, 8);
        break;
    case 16:
        copy_runs(to, from, axis, 16);
        break;
    default:
        copy_runs(to, from, axis, (size_t)copy->width);
    }
}

void strided_run(const strided_copy *copy) {
    if (strided_bytes(copy) == 0)
        return;
    if (copy->depth == 0)
        memcpy(copy->to, copy->from, (size_t)copy->width);
    else
        copy_from_axis(copy, 0, copy->to, copy->from);
}
