/* Ravelling indices on a CPU, a block at a time. */
#include "ops/index/cpu.h"
#include "ops/index/ravel.h"

WIDEST_VECTORS static void add_term(int64_t *restrict rows, const int64_t *restrict values,
                                    int64_t count, ravel_term term) {
    for (int64_t i = 0; i < count; i++)
        rows[i] = ravel_step(rows[i], term, values[i]);
}

WIDEST_VECTORS static void add_positions(int64_t *restrict rows, const loop_block *block) {
    const int64_t columns = block->columns.count, step = block->columns.stride[RAVEL_POSITIONS];
    int64_t first = block->offset[RAVEL_POSITIONS];
    for (int64_t r = 0; r < block->rows.count; r++, first += block->rows.stride[RAVEL_POSITIONS])
        for (int64_t c = 0; c < columns; c++)
            rows[r * columns + c] += first + c * step;
}

static void ravel_block(const loop_block *block, void *context) {
    const cleave_call *call = context;
    const ravel_params *p = call->params;
    int64_t rows[BLOCK_LENGTH], rooms[2][BLOCK_LENGTH];
    number_repeat(NUMBER_INT64, rows, &p->first_row, block_count(block));
    if (p->is_along_axis)
        add_positions(rows, block);
    for (int k = 1; k < call->arg_count; k++)
        add_term(rows, widen_block(block, k, &call->args[k], p->terms[k - 1].type, rooms),
                 block_count(block), p->terms[k - 1]);
    block_scatter(block, 0, call->args[0].data, sizeof *rows, rows);
}

static cleave_status ravel_cpu(const cleave_call *call) {
    loop_nest nest;
    cleave_call context = *call;
    ravel_loop(call, &nest);
    loop_each_block(&nest, BLOCK_LENGTH, ravel_block, &context);
    return CLEAVE_OK;
}

const cleave_kernel index_ravel_kernel =
    CLEAVE_KERNEL(.name = "ravel indices", .cpu = ravel_cpu, .cuda = IF_CUDA(index_ravel_cuda));
