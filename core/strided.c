/* Simplifies strided copies, and runs them in host memory. */
#include "core/strided.h"

#include "core/base.h"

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

void strided_through(const strided_copy *copy, char *buffer, strided_copy *in, strided_copy *out) {
    *in = *out = *copy;
    out->from = in->to = buffer;
    int64_t dense = copy->width;
    for (int a = copy->depth - 1; a >= 0; a--) {
        in->axis[a].to_stride = out->axis[a].from_stride = dense;
        dense *= copy->axis[a].count;
    }
    strided_simplify(in);
    strided_simplify(out);
}

void strided_each_chunk(const strided_copy *copy, int64_t most,
                        void (*visit)(const strided_copy *chunk, void *context), void *context) {
    int64_t bytes = strided_bytes(copy);
    if (bytes <= most) {
        visit(copy, context);
    } else if (copy->depth == 0) {
        for (int64_t at = 0; at < bytes; at += most)
            visit(&(strided_copy){copy->to + at, copy->from + at, min64(most, bytes - at)},
                  context);
    } else {
        int64_t rows = copy->axis[0].count, batch = max64(most / (bytes / rows), 1);
        for (int64_t at = 0; at < rows; at += batch) {
            strided_copy part = strided_narrowed(copy, 0, at, min64(batch, rows - at));
            strided_each_chunk(&part, most, visit, context);
        }
    }
}

void strided_each_between(const strided_copy *copy, int64_t begin, int64_t end,
                          void (*visit)(const strided_copy *part, void *context), void *context) {
    if (copy->depth == 0) {
        visit(&(strided_copy){copy->to + begin, copy->from + begin, end - begin}, context);
        return;
    }
    int64_t row_bytes = strided_bytes(copy) / copy->axis[0].count;
    for (int64_t at = begin, taken; at < end; at += taken) {
        int64_t within = at % row_bytes, rows = within == 0 ? (end - at) / row_bytes : 0;
        strided_copy part = strided_narrowed(copy, 0, at / row_bytes, max64(rows, 1));
        taken = rows > 0 ? rows * row_bytes : min64(row_bytes - within, end - at);
        if (rows > 0)
            visit(&part, context);
        else
            strided_each_between(&part, within, within + taken, visit, context);
    }
}

ALWAYS_INLINE void copy_runs(char *to, const char *from, struct strided_axis axis, size_t width) {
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
