/* The kernel that copies or fills a tile, and its CPU variant. */
#include "ops/copy/copy_kernel.h"

#include <string.h>

/* A transposing copy goes in strips this wide, so that the lines it reads stay in the cache. */
#define STRIP_LENGTH 64

void describe_copy(const cleave_call *call, strided_copy *copy) {
    const cleave_buffer *to = &call->args[0], *from = call->arg_count > 1 ? to + 1 : to;
    *copy = (strided_copy){.to = to->data,
                           .from = from == to ? NULL : from->data,
                           .width = to->item_size,
                           .depth = to->ndim};
    /* The axes are ordered as the output lies in memory. */
    for (int d = 0; d < to->ndim; d++) {
        int at = d;
        for (; at > 0 && abs64(copy->axis[at - 1].to_stride) < abs64(to->strides[d]); at--)
            copy->axis[at] = copy->axis[at - 1];
        copy->axis[at] = (struct strided_axis){to->shape[d], to->strides[d], from->strides[d]};
    }
    strided_simplify(copy);
}

static void fill_run(char *to, int64_t bytes, uint64_t word) {
    if (word == (word & 0xFF) * (UINT64_MAX / 0xFF)) {
        memset(to, (int)(word & 0xFF), (size_t)bytes);
        return;
    }
    int64_t at = 0;
    for (; at + (int64_t)sizeof word <= bytes; at += (int64_t)sizeof word)
        memcpy(to + at, &word, sizeof word);
    if (at < bytes)
        memcpy(to + at, &word, (size_t)(bytes - at));
}

static void fill_from_axis(const strided_copy *copy, int a, char *to, uint64_t word) {
    if (a == copy->depth)
        fill_run(to, copy->width, word);
    for (int64_t i = 0; a < copy->depth && i < copy->axis[a].count; i++)
        fill_from_axis(copy, a + 1, to + i * copy->axis[a].to_stride, word);
}

static void copy_in_strips(const strided_copy *whole) {
    struct strided_axis inner = whole->axis[whole->depth - 1];
    for (int64_t at = 0; at < inner.count; at += STRIP_LENGTH) {
        strided_copy strip = *whole;
        strip.to += at * inner.to_stride;
        strip.from += at * inner.from_stride;
        strip.axis[strip.depth - 1].count = min64(STRIP_LENGTH, inner.count - at);
        strided_run(&strip);
    }
}

static cleave_status copy_cpu(const cleave_call *call) {
    strided_copy copy;
    describe_copy(call, &copy);
    if (!copy.from)
        fill_from_axis(&copy, 0, copy.to, ((const fill_pattern *)call->params)->words[0]);
    else if (copy.depth >= 2 && abs64(copy.axis[copy.depth - 1].from_stride) >
                                    max64(abs64(copy.axis[copy.depth - 2].from_stride), 64))
        copy_in_strips(&copy);
    else
        strided_run(&copy);
    return CLEAVE_OK;
}

const cleave_kernel copy_kernel =
    CLEAVE_KERNEL(.name = "copy", .cpu = copy_cpu, .cuda = IF_CUDA(copy_cuda));
