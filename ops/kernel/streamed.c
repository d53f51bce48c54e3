/* Runs a kernel's loop on short stretches, and prefetches the inputs of later ones. For a large
 * streamed part the loop writes into a tile on the stack, which is then streamed to its place. So
 * no line of the output is read only to be overwritten. */
#include "ops/kernel/streamed.h"

#include "ops/base/streaming.h"
#include "ops/kernel/operands.h"

#include <stdalign.h>

/* Longer stretches would keep the reading and the writing from overlapping. */
#define TILE_BYTES 1024
#define BYTES_AHEAD 4096

/* A part below the first size may stay in a core's own cache, and one of the second stays in none.
 */
#define SMALLEST_PREFETCHED (1 << 20)
#define SMALLEST_STREAMED (16 << 20)

/* An output that is not declared as streamed must be clearly too large for that cache. */
#define SMALLEST_UNASKED (4 << 20)

/* A stencil whose halo stops at the border has to test its indices, so its loads are masked. */
static bool is_clipped(const cleave_call *call, const cleave_signature_ *s, int index, int output) {
    const cleave_buffer *b = &call->args[index];
    const cleave_window *w = &call->windows[index];
    bool is = s->parameters[index].role == CLEAVE_ROLE_IN_ && s->parameters[index].has_options &&
              b->ndim == s->dims;
    for (int d = 0; is && d < b->ndim; d++)
        is = w->shape[d] == call->windows[output].shape[d] && w->begin[d] >= 0 &&
             w->begin[d] + b->shape[d] <= w->shape[d];
    return is;
}

static bool gains(const cleave_call *call, const cleave_signature_ *s, int output) {
    const int64_t bytes = call->args[output].count * call->args[output].item_size;
    if (s->parameters[output].role == CLEAVE_ROLE_STREAMED_)
        return bytes >= SMALLEST_PREFETCHED;
    for (int i = 0; s->parameters[i].name && bytes >= SMALLEST_UNASKED; i++)
        if (is_clipped(call, s, i, output))
            return true;
    return false;
}

/* Stretches would change the order of a reduction's terms. */
bool streamed_is_worthwhile(const cleave_call *call, const cleave_signature_ *s) {
    bool is_large = false;
    for (int i = 0; s->parameters[i].name; i++) {
        const cleave_buffer *b = &call->args[i];
        if (parameter_reduces(&s->parameters[i]))
            return false;
        if (!parameter_writes(&s->parameters[i]))
            continue;
        if (b->ndim != s->dims || b->item_size > CACHE_LINE ||
            b->shape[b->ndim - 1] * b->item_size < TILE_BYTES)
            return false;
        is_large |= gains(call, s, i);
    }
    return is_large && operands_have_unit_strides(call, s) && operands_are_apart(call, s);
}

/* Addresses are numbers here, since an origin may lie outside any object. */
// NOLINTBEGIN(performance-no-int-to-ptr)

static uintptr_t address_of(const cleave_operand_ *o, int dims, const int64_t *point) {
    uintptr_t address = (uintptr_t)o->origin;
    for (int d = 0; d < dims; d++)
        address += (uintptr_t)(point[3 - dims + d] * o->strides[d]);
    return address;
}

/* The CPU's own prefetching falls behind while it streams, and may ignore masked loads. Of a
 * stencil's input, the cells that are not in the cache yet lie one further along the first axis.
 * GCC drops a call that only prefetches, unless it is inlined. */
ALWAYS_INLINE void prefetch(const cleave_operand_ *o, int dims, const int64_t *point,
                            int64_t bytes) {
    uintptr_t ahead = address_of(o, dims, point) + BYTES_AHEAD;
    if (dims > 1)
        ahead += (uintptr_t)o->strides[0];
#pragma GCC unroll 4
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch((const void *)(ahead + (uintptr_t)at));
}

typedef struct streaming {
    const cleave_signature_ *signature;
    const cleave_operand_ *operands;
    cleave_operand_ redirected[CLEAVE_MOST_ARGUMENTS_]; /* to their tiles, if they have any */
    bool has_tile[CLEAVE_MOST_ARGUMENTS_], is_read_in_step[CLEAVE_MOST_ARGUMENTS_];
    int64_t stretch; /* the points that a tile holds */
    alignas(CACHE_LINE) char tiles[CLEAVE_MOST_ARGUMENTS_][TILE_BYTES];
} streaming;

static void begin(streaming *t, const cleave_signature_ *s, const cleave_operand_ *operands) {
    const int64_t *shape = NULL;
    t->signature = s;
    t->operands = operands;
    t->stretch = TILE_BYTES;
    memcpy(t->redirected, operands, sizeof t->redirected);
    for (int i = 0; s->parameters[i].name; i++) {
        t->has_tile[i] = false;
        if (!parameter_writes(&s->parameters[i]))
            continue;
        t->has_tile[i] = s->parameters[i].role == CLEAVE_ROLE_STREAMED_ &&
                         operands[i].count * s->parameters[i].item_size >= SMALLEST_STREAMED;
        shape = operands[i].shape;
        t->stretch = min64(t->stretch, TILE_BYTES / s->parameters[i].item_size);
        for (int d = 0; t->has_tile[i] && d < s->dims - 1; d++)
            t->redirected[i].strides[d] = 0;
    }
    for (int i = 0; s->parameters[i].name; i++)
        t->is_read_in_step[i] = s->parameters[i].role == CLEAVE_ROLE_IN_ && shape &&
                                memcmp(operands[i].shape, shape, sizeof operands[i].shape) == 0;
}

static void run_stretch(streaming *t, cleave_loop_ loop, const void *values,
                        const cleave_box_ *box) {
    const cleave_parameter_ *p = t->signature->parameters;
    const int dims = t->signature->dims;
    const int64_t first = box->begin[2], count = box->end[2] - first;
    for (int i = 0; p[i].name; i++) {
        if (t->has_tile[i])
            t->redirected[i].origin =
                (char *)((uintptr_t)t->tiles[i] - (uintptr_t)(first * p[i].item_size));
        else if (t->is_read_in_step[i])
            prefetch(&t->operands[i], dims, box->begin, count * p[i].item_size);
    }
    loop(t->redirected, values, box, CLEAVE_ORIGINS_OF_(t->redirected));
    for (int i = 0; p[i].name; i++)
        if (t->has_tile[i])
            stream_bytes((char *)address_of(&t->operands[i], dims, box->begin), t->tiles[i],
                         count * p[i].item_size);
}

// NOLINTEND(performance-no-int-to-ptr)

void streamed_run(const cleave_signature_ *s, cleave_loop_ loop, const cleave_operand_ *operands,
                  const void *values, const cleave_box_ *box) {
    streaming t;
    begin(&t, s, operands);
    for (int64_t i = box->begin[0]; i < box->end[0]; i++)
        for (int64_t j = box->begin[1]; j < box->end[1]; j++)
            for (int64_t k = box->begin[2]; k < box->end[2]; k += t.stretch) {
                cleave_box_ stretch = {{i, j, k},
                                       {i + 1, j + 1, min64(k + t.stretch, box->end[2])}};
                run_stretch(&t, loop, values, &stretch);
            }
    finish_streaming();
}
