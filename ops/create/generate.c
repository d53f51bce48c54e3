/* The tasks and the CPU kernel that fill a view from a generator. */
#include "ops/create/generate.h"

#include "core/shape.h"
#include "core/view.h"
#include "ops/base/tiling.h"

#include <cleave/elementwise.h>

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
    else if (g->kind == GENERATE_SPACED && g->made == NUMBER_FLOAT64)
        run_as(g, GENERATE_SPACED, NUMBER_FLOAT64, first, step, count, out);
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
    generator_tile tile = *(const generator_tile *)call->params;
    if (call->arg_count > 1)
        generator_seed(&tile.values, tile.values.kind, *(const uint64_t *)call->args[1].data);
    cleave_call seeded = *call;
    seeded.params = &tile;
    loop_nest nest;
    generator_nest(call, &nest);
    loop_each_block(&nest, BLOCK_LENGTH, generate_block, &seeded);
    return CLEAVE_OK;
}

typedef struct generation {
    generator_tile tile;
    cleave_view seed_array; /* zeroed if there is none */
} generation;

static cleave_status submit_tile(const operation *op, const frame *part, int home, void *context) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "generate", .cpu = generate_cpu, .cuda = IF_CUDA(generate_cuda));
    generation *g = context;
    const cleave_view *positions = &part->views[1];
    g->tile.first_position = positions->offset;
    memcpy(g->tile.position_strides, positions->strides, sizeof g->tile.position_strides);
    const cleave_arg args[] = {cleave_out(part->views[0]), cleave_in(g->seed_array)};
    return operation_submit(op, CLEAVE_TASK(.kernel = &kernel, .args = args,
                                            .arg_count = g->seed_array.array ? 2 : 1,
                                            CLEAVE_PARAMS(g->tile), .home_range = on_device(home)));
}

/* Gives the option's array as one word, which the tiles cannot overwrite. */
static cleave_status take_seed_array(operation *op, const cleave_view *out, cleave_view *word) {
    const cleave_view *given = op->options.seed_array;
    CLEAVE_TRY(view_check(given));
    if (!number_is_integer(number_type_of(given->dtype)) || cleave_count(*given) != 1)
        return FAIL(CLEAVE_ERR_INVALID, "seed array '%s' must be one integer, not %s of shape %s",
                    cleave_name_of(*given), cleave_dtype_name(given->dtype),
                    shape_format(given->ndim, given->shape).text);
    *word = cleave_reshape(*given, 0, NULL);
    if (cleave_dtype_size(word->dtype) == sizeof(uint64_t) && !views_overlap(word, out))
        return CLEAVE_OK;
    cleave_view source = *word;
    CLEAVE_TRY(operation_temporary_like(op, source, CLEAVE_UINT64, word));
    return cleave_cast(word, source, NULL, WITHIN(op));
}

static cleave_status submit_tiles(operation *op, cleave_view out, const generator *values) {
    generation g = {.tile.values = *values};
    generator_seed(&g.tile.values, values->kind, 0);
    if (op->options.seed_array)
        CLEAVE_TRY(take_seed_array(op, &out, &g.seed_array));
    cleave_view positions = {.ndim = out.ndim};
    memcpy(positions.shape, out.shape, sizeof positions.shape);
    shape_dense_strides(out.ndim, out.shape, 1, positions.strides);
    const tile_access access = {"generate", CLEAVE_OUT, g.seed_array.array ? &g.seed_array : NULL};
    return tile_frame_by_rank(op, &FRAME(out, positions), 0, &access, submit_tile, &g);
}

cleave_status generate(cleave_view out, const generator *values, const cleave_options *options,
                       unsigned keywords) {
    CLEAVE_TRY(view_check(&out));
    if (view_has_repeats(&out))
        return FAIL(CLEAVE_ERR_INVALID, "a broadcast view of array '%s' cannot be written",
                    cleave_name_of(out));
    operation op;
    CLEAVE_TRY(operation_begin_taking(&op, &out, 1, options, keywords));
    operation_note(&op, &values->kind, sizeof values->kind);
    operation_note(&op, &values->seed, sizeof values->seed);
    operation_note(&op, &values->first, (size_t)number_size(values->made));
    operation_note(&op, &values->step, (size_t)number_size(values->made));
    return operation_end(&op, submit_tiles(&op, out, values));
}
