/* The tasks and the CPU kernel that fill a view from a generator. */
#include "ops/create/generate.h"

#include "core/shape.h"
#include "core/view.h"
#include "ops/base/tiling.h"

#include <string.h>

/* All the cells go through a round together, which vectorises. Few end up past the end. */
WIDE_VECTORS static void shuffle_run(const shuffle *order, int64_t first, int64_t step,
                                     int64_t count, uint64_t *restrict out) {
    const shuffle s = *order;
    uint32_t rows[BLOCK_LENGTH], columns[BLOCK_LENGTH];
    for (int64_t i = 0; i < count; i++) {
        rows[i] = (uint32_t)((uint64_t)(first + i * step) >> s.column_bits);
        columns[i] = (uint32_t)(first + i * step) & ((1u << s.column_bits) - 1);
    }
    for (int round = 0; round < s.rounds; round++)
        for (int64_t i = 0; i < count; i++)
            shuffle_round(&s, round, &rows[i], &columns[i]);
    for (int64_t i = 0; i < count; i++) {
        uint64_t cell = (uint64_t)rows[i] << s.column_bits | columns[i];
        out[i] = cell < s.length ? cell : shuffle_apply(&s, cell);
    }
}

ALWAYS_INLINE void run_as(const generator *given, generator_kind kind, number_type made,
                          int64_t first, int64_t step, int64_t count, char *restrict out) {
    const generator g = *given; /* a copy that the stores cannot alias stays in registers */
    for (int64_t i = 0; i < count; i++)
        number_store(made, out + i * number_size(made), made,
                     generate_one(&g, kind, made, first + i * step));
}

static void generate_run(const generator *g, int64_t first, int64_t step, int64_t count,
                         void *out) {
    if (g->kind == GENERATE_SHUFFLE)
        shuffle_run(&g->order, first, step, count, out);
    else if (g->kind == GENERATE_INTEGERS)
        run_as(g, GENERATE_INTEGERS, NUMBER_UINT64, first, step, count, out);
    else if (g->kind == GENERATE_UNIFORM && g->made == NUMBER_FLOAT64)
        run_as(g, GENERATE_UNIFORM, NUMBER_FLOAT64, first, step, count, out);
    else if (g->kind == GENERATE_STEPS && g->made == NUMBER_UINT64)
        run_as(g, GENERATE_STEPS, NUMBER_UINT64, first, step, count, out);
    else if (g->kind == GENERATE_STEPS && g->made == NUMBER_FLOAT32)
        run_as(g, GENERATE_STEPS, NUMBER_FLOAT32, first, step, count, out);
    else if (g->kind == GENERATE_STEPS && g->made == NUMBER_FLOAT64)
        run_as(g, GENERATE_STEPS, NUMBER_FLOAT64, first, step, count, out);
    else
        run_as(g, g->kind, g->made, first, step, count, out);
}

static void generate_block(const loop_block *block, void *context) {
    const cleave_call *call = context;
    const generator_tile *tile = call->params;
    const generator *g = &tile->values;
    const cleave_buffer *out = &call->args[0];
    block_storage made, converted;
    for (int64_t r = 0; r < block->rows.count; r++)
        generate_run(g, tile->first_position + block->offset[1] + r * block->rows.stride[1],
                     block->columns.stride[1], block->columns.count,
                     (char *)&made + r * block->columns.count * number_size(g->made));
    bool is_dense = block_is_dense(block, 0, out->item_size);
    number_convert_run(g->type,
                       is_dense ? (char *)out->data + block->offset[0] : (char *)&converted,
                       g->made, &made, block_count(block));
    if (!is_dense)
        block_scatter(block, 0, out->data, out->item_size, &converted);
}

static cleave_status generate_cpu(const cleave_call *call) {
    loop_nest nest;
    generator_nest(call, &nest);
    loop_each_block(&nest, BLOCK_LENGTH, generate_block, (void *)call);
    return CLEAVE_OK;
}

static cleave_status submit_tile(const operation *op, const frame *part, int home, void *context) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "generate", .cpu = generate_cpu, .cuda = IF_CUDA(generate_cuda));
    generator_tile *tile = context;
    const cleave_view *positions = &part->views[1];
    tile->first_position = positions->offset;
    memcpy(tile->position_strides, positions->strides, sizeof tile->position_strides);
    return operation_submit(op,
                            CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(cleave_out(part->views[0])),
                                        CLEAVE_PARAMS(*tile), .home = home_on(home)));
}

cleave_status generate(cleave_view out, const generator *values, const cleave_options *options) {
    CLEAVE_TRY(view_check(&out));
    if (view_has_repeats(&out))
        return FAIL(CLEAVE_ERR_INVALID, "a broadcast view of array '%s' cannot be written",
                    cleave_name_of(out));
    generator_tile tile = {.values = *values};
    cleave_view positions = {.ndim = out.ndim};
    memcpy(positions.shape, out.shape, sizeof positions.shape);
    shape_dense_strides(out.ndim, out.shape, 1, positions.strides);
    operation op;
    CLEAVE_TRY(operation_begin(&op, &out, 1, options));
    operation_note(&op, &values->kind, sizeof values->kind);
    operation_note(&op, &values->key, sizeof values->key);
    operation_note(&op, &values->first, (size_t)number_size(values->made));
    operation_note(&op, &values->step, (size_t)number_size(values->made));
    return operation_end(&op,
                         tile_frame(&op, &(frame){2, {out, positions}}, 0, submit_tile, &tile));
}
