/* Walks over several buffers at once, a block at a time. */
#include "ops/base/loop.h"

#include "core/strided.h"

/* A transposed input is read in strips this wide, so that its lines stay in the cache. */
#define STRIP_COLUMNS 64

static bool continues(const loop_axis *outer, const loop_axis *inner) {
    for (int k = 0; k < LOOP_OPERANDS; k++)
        if (outer->stride[k] != inner->stride[k] * inner->count)
            return false;
    return true;
}

void loop_init(loop_nest *nest, int ndim, const int64_t *shape,
               const int64_t *const strides[LOOP_OPERANDS]) {
    int sorted = 0;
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
        if (continues(&nest->axis[nest->depth - 1], &inner))
            inner.count *= nest->axis[--nest->depth].count;
        nest->axis[nest->depth++] = inner;
    }
}

static bool is_transposed(const loop_axis *rows, const loop_axis *columns) {
    for (int k = 1; k < LOOP_OPERANDS; k++)
        if (rows->stride[k] != 0 && abs64(columns->stride[k]) > max64(abs64(rows->stride[k]), 64))
            return true;
    return false;
}

/* `strip` has any number of elements. */
static void visit_strip(const loop_block *strip, int64_t most_elements, block_visitor visit,
                        void *context) {
    const loop_axis *rows = &strip->rows, *columns = &strip->columns;
    int64_t width = min64(columns->count, most_elements), height = most_elements / width;
    loop_block block = *strip;
    for (int64_t r = 0; r < rows->count; r += height) {
        block.rows.count = min64(height, rows->count - r);
        for (int64_t c = 0; c < columns->count; c += width) {
            block.columns.count = min64(width, columns->count - c);
            for (int k = 0; k < LOOP_OPERANDS; k++)
                block.offset[k] = strip->offset[k] + r * rows->stride[k] + c * columns->stride[k];
            visit(&block, context);
        }
    }
}

void loop_each_block(const loop_nest *nest, int64_t most_elements, block_visitor visit,
                     void *context) {
    loop_axis columns = nest->axis[nest->depth - 1];
    loop_axis rows = nest->depth > 1 ? nest->axis[nest->depth - 2] : (loop_axis){.count = 1};
    int64_t count = 1, width = is_transposed(&rows, &columns) ? STRIP_COLUMNS : columns.count;
    for (int a = 0; a < nest->depth; a++)
        count *= nest->axis[a].count;
    loop_block strip = {.rows = rows, .columns = columns};
    for (int64_t plane = 0; plane < count; plane += rows.count * columns.count) {
        for (int64_t c = 0; c < columns.count; c += width) {
            strip.columns.count = min64(width, columns.count - c);
            loop_locate(nest, plane + c, strip.offset);
            visit_strip(&strip, most_elements, visit, context);
        }
    }
}

bool block_is_dense(const loop_block *block, int k, int64_t item_size) {
    return (block->columns.count == 1 || block->columns.stride[k] == item_size) &&
           (block->rows.count == 1 || block->rows.stride[k] == block->columns.count * item_size);
}

/* The inner loop follows the operand's memory, unless that would make it very short. */
static void move_block(strided_copy *copy, struct strided_axis rows, struct strided_axis columns) {
    const int64_t long_enough = 8;
    bool columns_inside = min64(rows.count, columns.count) < long_enough
                              ? columns.count >= rows.count
                              : abs64(columns.to_stride) + abs64(columns.from_stride) <=
                                    abs64(rows.to_stride) + abs64(rows.from_stride);
    copy->depth = 2;
    copy->axis[0] = columns_inside ? rows : columns;
    copy->axis[1] = columns_inside ? columns : rows;
    strided_simplify(copy);
    strided_run(copy);
}

void block_gather(const loop_block *block, int k, const void *data, int64_t item_size, void *to) {
    strided_copy copy;
    copy.to = to;
    copy.from = (const char *)data + block->offset[k];
    copy.width = item_size;
    move_block(&copy,
               (struct strided_axis){block->rows.count, block->columns.count * item_size,
                                     block->rows.stride[k]},
               (struct strided_axis){block->columns.count, item_size, block->columns.stride[k]});
}

void block_scatter(const loop_block *block, int k, void *data, int64_t item_size,
                   const void *from) {
    strided_copy copy;
    copy.to = (char *)data + block->offset[k];
    copy.from = from;
    copy.width = item_size;
    move_block(&copy,
               (struct strided_axis){block->rows.count, block->rows.stride[k],
                                     block->columns.count * item_size},
               (struct strided_axis){block->columns.count, block->columns.stride[k], item_size});
}
