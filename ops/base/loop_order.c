/* Chooses the order of a walk, and turns the operands that lie across it. */
#include "ops/base/loop_order.h"

#include "ops/base/plane_copy.h"

#include <stdlib.h>

#define PATCH_BYTES (256 * KIB)
/* What a patch takes of each row of a turned operand, if its own rows can then be long. */
#define TURNED_RUN_BYTES 512
/* Fewer elements stay in the first cache, in any order. */
#define FEWEST_TURNED 1024

/* The axis along which an operand advances least, or -1 if it never does. */
static int fastest_axis(const loop_nest *nest, int k) {
    int best = -1;
    for (int a = 0; a < nest->depth; a++)
        if (nest->axis[a].stride[k] != 0 &&
            (best < 0 || abs64(nest->axis[a].stride[k]) <= abs64(nest->axis[best].stride[k])))
            best = a;
    return best;
}

static unsigned lying_across(const loop_axis *rows, const loop_axis *columns) {
    unsigned across = 0;
    for (int k = 0; k < LOOP_OPERANDS; k++)
        if (rows->stride[k] != 0 && abs64(rows->stride[k]) < abs64(columns->stride[k]))
            across |= 1u << k;
    return across;
}

static int64_t bytes_of(unsigned set, const loop_operand *operands) {
    int64_t bytes = 0;
    for (int k = 0; k < LOOP_OPERANDS; k++)
        bytes += set >> k & 1 ? operands[k].item_size : 0;
    return bytes;
}

void loop_order_choose(loop_order *order, const loop_nest *nest,
                       const loop_operand operands[LOOP_OPERANDS]) {
    order->turned = 0;
    order->patch_rows = order->patch_columns = 0;
    memcpy(&order->nest, nest,
           offsetof(loop_nest, axis) + (size_t)nest->depth * sizeof *nest->axis);
    int last = nest->depth - 1, other = last;
    for (int k = 1; k < nest->operands && other == last; k++)
        if (nest->axis[last].stride[k] != 0)
            other = fastest_axis(nest, k);
    if (other == last || loop_count(nest) < FEWEST_TURNED)
        return;
    for (int a = other; a < last - 1; a++)
        order->nest.axis[a] = nest->axis[a + 1];
    const loop_axis *ours = &nest->axis[last], *theirs = &nest->axis[other];
    bool follows_inputs = bytes_of(lying_across(ours, theirs), operands) <
                          bytes_of(lying_across(theirs, ours), operands);
    loop_axis rows = order->nest.axis[last - 1] = follows_inputs ? *ours : *theirs;
    loop_axis columns = order->nest.axis[last] = follows_inputs ? *theirs : *ours;
    order->turned = lying_across(&rows, &columns);
    if (!order->turned)
        return;
    int64_t elements = PATCH_BYTES / bytes_of(order->turned, operands);
    int64_t wanted = TURNED_RUN_BYTES / operands[lowest_bit(order->turned)].item_size;
    /* Equal patches leave no sliver, and whole lines none that two patches share. */
    int64_t across = ceil_div(columns.count, elements / min64(rows.count, wanted));
    order->patch_columns =
        min64(round_up(ceil_div(columns.count, across), CACHE_LINE), columns.count);
    int64_t down = ceil_div(rows.count, max64(elements / order->patch_columns, 1));
    order->patch_rows = min64(round_up(ceil_div(rows.count, down), CACHE_LINE / 4), rows.count);
}

/* An odd number of lines spreads a column over the cache's sets. Short rows stay dense. */
static int64_t patch_pitch(int64_t row_bytes) {
    return row_bytes / CACHE_LINE < 4 ? row_bytes
                                      : (ceil_div(row_bytes, CACHE_LINE) | 1) * CACHE_LINE;
}

typedef struct turner {
    const loop_order *order;
    const loop_operand *operands;
    char *buffers[LOOP_OPERANDS];
    nest_visitor visit;
    void *context;
} turner;

static void visit_patch(const turner *t, const loop_block *patch) {
    const loop_axis *rows = &patch->rows, *columns = &patch->columns;
    loop_nest nest = {2, patch->operands, {*rows, *columns}};
    loop_operand operands[LOOP_OPERANDS] = {0};
    for (int k = 0; k < patch->operands; k++) {
        const int64_t size = t->operands[k].item_size, pitch = patch_pitch(columns->count * size);
        char *data = size > 0 ? t->operands[k].data + patch->offset[k] : NULL;
        operands[k] = (loop_operand){t->buffers[k] ? t->buffers[k] : data, size};
        if (!t->buffers[k])
            continue;
        nest.axis[0].stride[k] = pitch;
        nest.axis[1].stride[k] = size;
        if (k > 0)
            plane_copy(t->buffers[k], data, size,
                       (struct strided_axis){rows->count, pitch, rows->stride[k]},
                       (struct strided_axis){columns->count, size, columns->stride[k]});
    }
    t->visit(&nest, operands, t->context);
    if (t->buffers[0])
        plane_copy(
            t->operands[0].data + patch->offset[0], t->buffers[0], operands[0].item_size,
            (struct strided_axis){rows->count, rows->stride[0], nest.axis[0].stride[0]},
            (struct strided_axis){columns->count, columns->stride[0], nest.axis[1].stride[0]});
}

static void visit_patches(const loop_block *plane, void *context) {
    const turner *t = context;
    const loop_axis *rows = &plane->rows, *columns = &plane->columns;
    loop_block patch = *plane;
    for (int64_t r = 0; r < rows->count; r += t->order->patch_rows) {
        patch.rows.count = min64(t->order->patch_rows, rows->count - r);
        for (int64_t c = 0; c < columns->count; c += t->order->patch_columns) {
            patch.columns.count = min64(t->order->patch_columns, columns->count - c);
            for (int k = 0; k < patch.operands; k++)
                patch.offset[k] = plane->offset[k] + r * rows->stride[k] + c * columns->stride[k];
            visit_patch(t, &patch);
        }
    }
}

static int64_t buffer_bytes(const turner *t, int k) {
    int64_t pitch = patch_pitch(t->order->patch_columns * t->operands[k].item_size);
    return t->order->turned >> k & 1 ? round_up(t->order->patch_rows * pitch, CACHE_LINE) : 0;
}

/* False without memory. */
static bool visit_turned(turner *t) {
    const loop_nest *nest = &t->order->nest;
    int64_t starts[LOOP_OPERANDS + 1] = {0};
    for (int k = 0; k < nest->operands; k++)
        starts[k + 1] = starts[k] + buffer_bytes(t, k);
    char *memory = aligned_alloc(CACHE_LINE, (size_t)starts[nest->operands]);
    if (!memory)
        return false;
    for (int k = 0; k < nest->operands; k++)
        t->buffers[k] = t->order->turned >> k & 1 ? memory + starts[k] : NULL;
    loop_each_block(nest, loop_count(nest), visit_patches, t);
    free(memory);
    return true;
}

void loop_in_memory_order(const loop_nest *nest, const loop_operand operands[LOOP_OPERANDS],
                          nest_visitor visit, void *context) {
    loop_order order;
    loop_order_choose(&order, nest, operands);
    if (!order.turned || !visit_turned(&(turner){&order, operands, {0}, visit, context}))
        visit(nest, operands, context); /* any order is right */
}
