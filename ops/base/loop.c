/* Walks over several buffers at once, a block at a time. */
#include "ops/base/loop.h"

#include "ops/base/plane_copy.h"

static bool continues(const loop_axis *outer, const loop_axis *inner, int operands) {
    for (int k = 0; k < operands; k++)
        if (outer->stride[k] != inner->stride[k] * inner->count)
            return false;
    return true;
}

void loop_init(loop_nest *nest, int ndim, const int64_t *shape,
               const int64_t *const strides[LOOP_OPERANDS]) {
    int sorted = 0;
    nest->operands = LOOP_OPERANDS;
    while (!strides[nest->operands - 1])
        nest->operands--;
    nest->axis[0] = (loop_axis){.count = 1};
    for (int d = 0; d < ndim; d++) {
        if (shape[d] == 1)
            continue;
        int at = sorted++;
        for (; at > 0 && abs64(nest->axis[at - 1].stride[0]) < abs64(strides[0][d]); at--)
            nest->axis[at] = nest->axis[at - 1];
        nest->axis[at].count = shape[d];
        for (int k = 0; k < LOOP_OPERANDS; k++)
            nest->axis[at].stride[k] = strides[k] ? strides[k][d] : 0;
    }
    nest->depth = 1;
    for (int a = 1; a < sorted; a++) {
        loop_axis inner = nest->axis[a];
        if (continues(&nest->axis[nest->depth - 1], &inner, nest->operands))
            inner.count *= nest->axis[--nest->depth].count;
        nest->axis[nest->depth++] = inner;
    }
}

/* `plane` has any number of elements. `block` has its strides. */
static void visit_plane(const loop_block *plane, loop_block *block, int64_t most_elements,
                        block_visitor visit, void *context) {
    const loop_axis *rows = &plane->rows, *columns = &plane->columns;
    int64_t width = min64(columns->count, most_elements), height = most_elements / width;
    for (int64_t r = 0; r < rows->count; r += height) {
        block->rows.count = min64(height, rows->count - r);
        for (int64_t c = 0; c < columns->count; c += width) {
            block->columns.count = min64(width, columns->count - c);
            for (int k = 0; k < block->operands; k++)
                block->offset[k] = plane->offset[k] + r * rows->stride[k] + c * columns->stride[k];
            visit(block, context);
        }
    }
}

int64_t loop_count(const loop_nest *nest) {
    int64_t count = 1;
    for (int a = 0; a < nest->depth; a++)
        count *= nest->axis[a].count;
    return count;
}

/* Moves on to the next plane, as an odometer does. */
static void step_outer_axes(const loop_nest *nest, int64_t *index, int64_t *offsets) {
    for (int a = nest->depth - 3; a >= 0; a--) {
        const bool wraps = index[a] == nest->axis[a].count - 1;
        const int64_t steps = wraps ? -index[a] : 1;
        index[a] += steps;
        for (int k = 0; k < nest->operands; k++)
            offsets[k] += steps * nest->axis[a].stride[k];
        if (!wraps)
            return;
    }
}

void loop_each_block(const loop_nest *nest, int64_t most_elements, block_visitor visit,
                     void *context) {
    loop_block plane = {.operands = nest->operands,
                        .rows =
                            nest->depth > 1 ? nest->axis[nest->depth - 2] : (loop_axis){.count = 1},
                        .columns = nest->axis[nest->depth - 1]};
    loop_block block = plane;
    int64_t index[LOOP_MAX_DEPTH] = {0};
    for (int64_t at = 0, count = loop_count(nest); at < count; at += block_count(&plane)) {
        visit_plane(&plane, &block, most_elements, visit, context);
        step_outer_axes(nest, index, plane.offset);
    }
}

bool block_is_dense(const loop_block *block, int k, int64_t item_size) {
    return (block->columns.count == 1 || block->columns.stride[k] == item_size) &&
           (block->rows.count == 1 || block->rows.stride[k] == block->columns.count * item_size);
}

void block_gather(const loop_block *block, int k, const void *data, int64_t item_size, void *to) {
    plane_copy(to, (const char *)data + block->offset[k], item_size,
               (struct strided_axis){block->rows.count, block->columns.count * item_size,
                                     block->rows.stride[k]},
               (struct strided_axis){block->columns.count, item_size, block->columns.stride[k]});
}

void block_scatter(const loop_block *block, int k, void *data, int64_t item_size,
                   const void *from) {
    plane_copy((char *)data + block->offset[k], from, item_size,
               (struct strided_axis){block->rows.count, block->rows.stride[k],
                                     block->columns.count * item_size},
               (struct strided_axis){block->columns.count, block->columns.stride[k], item_size});
}
