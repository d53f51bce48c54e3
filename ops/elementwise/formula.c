/* The CPU works through blocks that fit its first cache. An operand whose rows are dense and of the
 * loop's type is used where it lies; any other is gathered and converted on its way in or out. */
#include "ops/elementwise/formula.h"

#include "ops/base/loop_order.h"
#include "ops/elementwise/run_plan.h"

/* Shorter rows are gathered, so that one call of a loop takes several. */
#define SHORTEST_ROW_BYTES 128

/* A loop takes a piece at a time, while later ones are fetched. The processor's own prefetcher
 * stops at the end of each page, and alone is a quarter slower. */
#define PIECE_BYTES 512
#define SHORTEST_PIECE 64
#define AHEAD_BYTES 2048
#define SHORTEST_PREFETCHED_BYTES (16 * KIB)

/* A block's elements, somewhere on their way from the inputs to the output. Each row is dense. */
typedef struct values {
    char *data;
    int64_t pitch;
    number_type type;
    int64_t size;
    bool runs_on; /* in memory, into later blocks, which are then prefetched */
} values;

/* What an operand's buffer holds, so that one which is broadcast is fetched only when it changes.
 */
typedef struct held {
    int64_t offset, rows, columns;
} held;

typedef struct workspace {
    block_storage inputs[FORMULA_OPERANDS], spare[2];
    held holds[FORMULA_OPERANDS];
    const formula *f;
    run_plan plan;
    const loop_operand *operands;
    int64_t row_length;
} workspace;

static values dense(void *data, const loop_block *block, number_type type) {
    return (values){data, block->columns.count * number_size(type), type, number_size(type)};
}

static bool is_one_run(values v, const loop_block *block) {
    return block->rows.count == 1 || v.pitch == block->columns.count * v.size;
}

/* Loop operand `k` where it lies. `data` is NULL if loops cannot use it there. */
static values in_place(const workspace *w, const loop_block *block, int k, number_type type) {
    const int64_t size = w->operands[k].item_size;
    bool has_rows =
        block->columns.stride[k] == size && block->columns.count * size >= SHORTEST_ROW_BYTES;
    if (!has_rows && !block_is_dense(block, k, size))
        return (values){0};
    const bool runs_on = block->rows.stride[k] == w->row_length * size ||
                         w->row_length * size >= SHORTEST_PREFETCHED_BYTES;
    return (values){w->operands[k].data + block->offset[k], block->rows.stride[k], type, size,
                    runs_on};
}

/* How loops go through a block: `runs` of `length` elements, in pieces of `step`. */
typedef struct pace {
    int64_t runs, length, step;
} pace;

static pace pace_of(const loop_block *block, bool is_whole, int64_t widest) {
    return (pace){is_whole ? 1 : block->rows.count,
                  is_whole ? block_count(block) : block->columns.count,
                  max64(PIECE_BYTES >> lowest_bit((uint64_t)widest), SHORTEST_PIECE)};
}

/* Also prefetches a later piece. That address is an integer, since it may be past the array. */
static inline char *piece_of(const values *v, int64_t row, int64_t at, int64_t count) {
    char *piece = v->data + row * v->pitch + at * v->size;
    for (int64_t line = 0; v->runs_on && line < count * v->size; line += CACHE_LINE)
        __builtin_prefetch((void *)((uintptr_t)piece + (uintptr_t)(AHEAD_BYTES + line))); // NOLINT
    return piece;
}

static values convert_into(values to, values from, const loop_block *block) {
    pace p =
        pace_of(block, is_one_run(to, block) && is_one_run(from, block), max64(to.size, from.size));
    if (from.type >=
        NUMBER_COMPLEX64) /* a loop over real parts leaves its last vector to scalars */
        p.step = p.length;
    for (int64_t row = 0; row < p.runs; row++)
        for (int64_t at = 0; at < p.length; at += p.step) {
            const int64_t count = min64(p.step, p.length - at);
            number_convert_run(to.type, piece_of(&to, row, at, count), from.type,
                               piece_of(&from, row, at, count), count);
        }
    return to;
}

static values convert(values from, number_type type, void *room, const loop_block *block) {
    if (!number_same_bits(from.type, type))
        return convert_into(dense(room, block, type), from, block);
    from.type = type;
    return from;
}

static values fetch(workspace *w, const loop_block *block, int k) {
    const number_type stored = w->f->operands[k].stored, type = w->plan.takes[k];
    const values buffered = dense(&w->inputs[k], block, type);
    const held wanted = {block->offset[1 + k], block->rows.count, block->columns.count};
    held *holds = &w->holds[k];
    if (w->f->operands[k].arg == 0 ||
        (holds->offset == wanted.offset && holds->columns == wanted.columns &&
         holds->rows >= wanted.rows))
        return buffered;
    values found = in_place(w, block, 1 + k, stored);
    if (!found.data) {
        found = dense(number_same_bits(stored, type) ? &w->inputs[k] : w->spare, block, stored);
        block_gather(block, 1 + k, w->operands[1 + k].data, number_size(stored), found.data);
    }
    found = convert(found, type, &w->inputs[k], block);
    if (found.data == buffered.data)
        *holds = wanted;
    return found;
}

static void apply(workspace *w, const loop_block *block, values out) {
    const bool by_row = block->rows.stride[1 + SECOND] != 0;
    const bool is_constant = w->plan.by_constant && block->columns.stride[1 + SECOND] == 0 &&
                             (!by_row || block->columns.count >= SHORTEST_ROW_BYTES);
    values in[FORMULA_OPERANDS];
    bool is_whole = is_one_run(out, block) && !(is_constant && by_row);
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        in[k] = fetch(w, block, k);
        is_whole &= is_one_run(in[k], block);
    }
    const run_function loop = is_constant ? w->plan.by_constant : w->plan.each;
    pace p = pace_of(block, is_whole, in[FIRST].size);
    if (is_constant) /* each call prepares its constant anew */
        p.step = max64(p.step, (int64_t)4 * SHORTEST_PIECE);
    run r = {.outcomes = w->plan.outcomes};
    for (int64_t row = 0; row < p.runs; row++)
        for (int64_t at = 0; at < p.length; at += p.step) {
            r.count = min64(p.step, p.length - at);
            r.out = piece_of(&out, row, at, r.count);
            for (int k = 0; k < FORMULA_OPERANDS; k++)
                r.in[k] = piece_of(&in[k], row, at, r.count);
            loop(&r);
        }
}

static void compute_block(const loop_block *block, void *context) {
    workspace *w = context;
    const formula *f = w->f;
    const values out = in_place(w, block, 0, f->out);
    values v = dense(&w->spare[0], block, w->plan.makes);
    if (!w->plan.each) {
        v = fetch(w, block, FIRST);
    } else if (out.data && v.type == f->result && number_same_bits(v.type, f->out)) {
        apply(w, block, out);
        return;
    } else {
        apply(w, block, v);
    }
    if (f->result != f->out)
        v = convert(v, f->result, &w->spare[1], block);
    if (!out.data) {
        values room = dense(&w->spare[v.data == (char *)&w->spare[0]], block, f->out);
        if (!number_same_bits(v.type, f->out) || !is_one_run(v, block))
            v = convert_into(room, v, block);
        block_scatter(block, 0, w->operands[0].data, number_size(f->out), v.data);
    } else if (v.data != out.data) {
        convert_into(out, v, block);
    }
}

static void compute_nest(const loop_nest *nest, const loop_operand operands[LOOP_OPERANDS],
                         void *context) {
    workspace *w = context;
    w->operands = operands;
    w->row_length = nest->axis[nest->depth - 1].count;
    memset(w->holds, 0, sizeof w->holds);
    loop_each_block(nest, w->plan.block_length, compute_block, w);
}

cleave_status formula_cpu(const cleave_call *call) {
    workspace w;
    w.f = call->params;
    w.plan = run_plan_of(w.f);
    loop_operand operands[LOOP_OPERANDS] = {{call->args[0].data, call->args[0].item_size}};
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        const cleave_buffer *in = &call->args[w.f->operands[k].arg];
        if (w.f->operands[k].arg > 0)
            operands[1 + k] = (loop_operand){in->data, in->item_size};
        else
            number_repeat(w.plan.takes[k], &w.inputs[k], &w.plan.scalars[k],
                          min64(call->args[0].count, w.plan.block_length));
    }
    loop_nest nest;
    formula_nest(call, &nest);
    loop_in_memory_order(&nest, operands, compute_nest, &w);
    return CLEAVE_OK;
}
