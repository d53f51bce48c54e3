/* The CPU works through blocks that fit its first cache. An operand whose rows are dense and of the
 * wanted type is used where it lies; any other is gathered and converted on its way in or out.
 *
 * Within a block all the passes take a piece at a time, while later ones are fetched. The
 * processor's own prefetcher stops at the end of each page, and alone is a quarter slower. */
#include "ops/elementwise/program_cpu.h"

#include "ops/base/streaming.h"

/* Shorter rows are gathered, so that one call of a loop takes several. */
#define SHORTEST_ROW_BYTES 128

/* An operation has several tasks for each core, so outputs of this size would not stay cached. */
#define SMALLEST_STREAMED_BYTES (8 * MIB)

#define AHEAD_BYTES 4096
#define SHORTEST_PREFETCHED_BYTES (16 * KIB)

/* A block's elements of one operand. Each row is dense. */
typedef struct values {
    char *data;
    int64_t pitch, size;
    bool runs_on; /* in memory, into later blocks, which are then prefetched */
} values;

static values dense(char *data, const loop_block *block, number_type type) {
    return (values){data, block->columns.count * number_size(type), number_size(type)};
}

static bool is_one_run(values v, const loop_block *block) {
    return block->rows.count == 1 || v.pitch == block->columns.count * v.size;
}

/* Operand `k` where it lies. `data` is NULL if loops cannot use it there. */
static values in_place(const program_runner *r, const loop_block *block, int k) {
    const int64_t size = r->operands[k].item_size;
    bool has_rows =
        block->columns.stride[k] == size && block->columns.count * size >= SHORTEST_ROW_BYTES;
    if (!has_rows && !block_is_dense(block, k, size))
        return (values){0};
    const bool runs_on = block->rows.stride[k] == r->row_length * size ||
                         r->row_length * size >= SHORTEST_PREFETCHED_BYTES;
    return (values){r->operands[k].data + block->offset[k], block->rows.stride[k], size, runs_on};
}

/* The address is an integer, since it may be past the array. */
static inline void prefetch_ahead(const char *piece, int64_t bytes) {
    for (int64_t line = 0; line < bytes; line += CACHE_LINE)
        __builtin_prefetch((void *)((uintptr_t)piece + (uintptr_t)(AHEAD_BYTES + line))); // NOLINT
}

static void convert_input(const program_runner *r, const loop_block *block, int k, values to,
                          values from) {
    const bool is_whole = is_one_run(from, block);
    const int64_t length = is_whole ? block_count(block) : block->columns.count;
    /* A loop over real parts leaves its last vector to scalars. */
    const int64_t step = r->list.stored[k] >= NUMBER_COMPLEX64 ? length : r->piece_length;
    for (int64_t row = 0; row < (is_whole ? 1 : block->rows.count); row++)
        for (int64_t at = 0; at < length; at += step) {
            const int64_t count = min64(step, length - at);
            const char *piece = from.data + row * from.pitch + at * from.size;
            prefetch_ahead(piece, from.runs_on ? count * from.size : 0);
            number_convert_run(r->list.fetched[k], to.data + row * to.pitch + at * to.size,
                               r->list.stored[k], piece, count);
        }
}

static values fetch(program_runner *r, const loop_block *block, int k) {
    const number_type stored = r->list.stored[k], type = r->list.fetched[k];
    const values buffered = dense(r->buffers[k], block, type);
    const struct held wanted = {block->offset[k], block->rows.count, block->columns.count};
    struct held *holds = &r->holds[k];
    if (holds->offset == wanted.offset && holds->columns == wanted.columns &&
        holds->rows >= wanted.rows)
        return buffered;
    const bool converts = !number_same_bits(stored, type);
    values found = in_place(r, block, k);
    if (found.data && !converts)
        return found;
    if (!found.data) {
        found = dense(converts ? r->spare : buffered.data, block, stored);
        block_gather(block, k, r->operands[k].data, found.size, found.data);
    }
    if (converts)
        convert_input(r, block, k, buffered, found);
    *holds = wanted;
    return buffered;
}

/* A block on its way through the passes. The sets have a bit for each operand. */
typedef struct block_work {
    values of[LOOP_OPERANDS];
    unsigned used, prefetched;
    unsigned constant; /* within each row */
    bool is_whole;     /* its rows can be taken as one */
} block_work;

static void find_constants(const program_runner *r, const loop_block *block, block_work *w) {
    for (const pass *p = r->list.passes; p < r->list.passes + r->list.count; p++) {
        const int k = p->from[SECOND];
        if (!p->by_constant || !place_is_input(k) || block->columns.stride[k] != 0)
            continue;
        const bool by_row = block->rows.stride[k] != 0;
        if (by_row && block->columns.count < SHORTEST_ROW_BYTES)
            continue;
        w->constant |= 1u << k;
        w->is_whole &= !by_row;
    }
}

static inline void run_passes(const program_runner *r, const block_work *w, int64_t count) {
    char *const *slots = r->slots;
    for (const pass *p = r->list.passes, *end = p + r->list.count; p < end; p++) {
        for (unsigned set = p->first_uses & w->prefetched; set; set &= set - 1)
            prefetch_ahead(slots[lowest_bit(set)], count * w->of[lowest_bit(set)].size);
        const run piece = {slots[p->to],
                           {slots[p->from[FIRST]], slots[p->from[SECOND]], slots[p->from[THIRD]]},
                           count,
                           p->outcomes};
        const int second = p->from[SECOND];
        if (p->by_constant &&
            (second >= SLOT_SCALAR || (place_is_input(second) && w->constant >> second & 1)))
            p->by_constant(&piece);
        else if (p->each)
            p->each(&piece);
        else if (piece.out != piece.in[FIRST])
            number_convert_run(p->to_type, piece.out, p->from_type, piece.in[FIRST], count);
    }
}

static void compute_block(const loop_block *block, void *context) {
    program_runner *r = context;
    block_work w;
    w.used = w.prefetched = w.constant = 0;
    w.is_whole = true;
    const values out = in_place(r, block, 0);
    w.of[0] = out.data ? out : dense(r->buffers[0], block, r->list.stored[0]);
    for (int k = 0; k < r->operand_count; k++) {
        if (!r->list.is_used[k])
            continue;
        if (k > 0)
            w.of[k] = fetch(r, block, k);
        w.used |= 1u << k;
        w.prefetched |= (unsigned)w.of[k].runs_on << k;
        w.is_whole &= is_one_run(w.of[k], block);
    }
    find_constants(r, block, &w);
    const bool streams = r->streams && out.runs_on && (uintptr_t)out.data % 4 == 0;
    w.prefetched &= ~(unsigned)streams;
    const int64_t length = w.is_whole ? block_count(block) : block->columns.count;
    for (int64_t row = 0; row < (w.is_whole ? 1 : block->rows.count); row++)
        for (int64_t at = 0; at < length; at += r->piece_length) {
            for (unsigned set = w.used; set; set &= set - 1) {
                const values *v = &w.of[lowest_bit(set)];
                r->slots[lowest_bit(set)] = v->data + row * v->pitch + at * v->size;
            }
            const int64_t count = min64(r->piece_length, length - at);
            char *to = r->slots[0];
            r->slots[0] = streams ? r->buffers[0] : to;
            run_passes(r, &w, count);
            if (streams)
                stream_bytes(to, r->buffers[0], count * out.size);
        }
    if (!out.data)
        block_scatter(block, 0, r->operands[0].data, r->operands[0].item_size, r->buffers[0]);
}

static void compute_nest(const loop_nest *nest, const loop_operand operands[LOOP_OPERANDS],
                         void *context) {
    program_runner *r = context;
    r->operands = operands;
    r->row_length = nest->axis[nest->depth - 1].count;
    memset(r->holds, 0, (size_t)r->operand_count * sizeof *r->holds);
    loop_each_block(nest, r->block_length, compute_block, r);
}

/* The longest power of two, up to `wanted`, of which so many buffers fit half the room. */
static int64_t length_that_fits(const program_runner *r, int buffers, int64_t wanted) {
    while (wanted * buffers * r->list.widest > (int64_t)sizeof r->room / 2)
        wanted /= 2;
    return wanted;
}

void program_runner_start(program_runner *r, const program *p, int64_t most_elements) {
    const pass_list *list = &r->list;
    pass_list_make(&r->list, p);
    const int slot_count = SLOT_SCALAR + list->scalar_count;
    int pieces = 0;
    for (int slot = PLACE_NONE; slot < slot_count; slot++)
        pieces += list->is_used[slot];
    r->operand_count = 1 + p->input_count;
    r->streams = false;
    r->piece_length = length_that_fits(r, pieces, list->piece_length);
    r->block_length =
        length_that_fits(r, r->operand_count + 1, (int64_t)sizeof(block_storage) / list->widest);
    char *next = r->room;
    for (int slot = PLACE_NONE; slot < slot_count; slot++) {
        r->slots[slot] = next;
        next += list->is_used[slot] ? r->piece_length * list->widest : 0;
    }
    for (int k = 0; k < r->operand_count; k++, next += r->block_length * list->widest)
        r->buffers[k] = next;
    r->spare = next;
    const int64_t filled = min64(r->piece_length, most_elements);
    if (list->is_used[PLACE_NONE])
        memset(r->slots[PLACE_NONE], 0, (size_t)(filled * list->widest));
    for (int i = 0; i < list->scalar_count; i++)
        number_repeat(list->scalars[i].type, r->slots[SLOT_SCALAR + i], &list->scalars[i].value,
                      filled);
}

void program_run(program_runner *r, void *out, const char *const *inputs, const int64_t *strides,
                 int64_t count) {
    loop_operand operands[LOOP_OPERANDS] = {0};
    loop_block block = {r->operand_count, .rows.count = 1};
    operands[0] = (loop_operand){out, number_size(r->list.stored[0])};
    for (int k = 0; k < r->operand_count; k++) {
        if (k > 0)
            operands[k] = (loop_operand){(char *)inputs[k], number_size(r->list.stored[k])};
        block.columns.stride[k] = k > 0 ? strides[k] : operands[0].item_size;
        r->holds[k] = (struct held){0};
    }
    r->operands = operands;
    r->row_length = SHORTEST_PREFETCHED_BYTES;
    for (int64_t at = 0; at < count; at += r->block_length) {
        block.columns.count = min64(r->block_length, count - at);
        for (int k = 0; k < r->operand_count; k++)
            block.offset[k] = at * block.columns.stride[k];
        compute_block(&block, r);
    }
}

void program_run_nest(program_runner *r, const loop_nest *nest,
                      const loop_operand operands[LOOP_OPERANDS]) {
    loop_in_memory_order(nest, operands, compute_nest, r);
}

/* Not an output that is read anyway, nor one that may be turned in a buffer. */
static bool should_stream(const cleave_buffer *operands, int input_count, const loop_nest *nest) {
    const loop_axis *columns = &nest->axis[nest->depth - 1];
    bool should = operands->count * operands->item_size >= SMALLEST_STREAMED_BYTES;
    for (int k = 1; k <= input_count; k++)
        should &= operands[k].data != operands->data &&
                  (nest->depth == 1 || abs64(columns->stride[k]) <= operands[k].item_size);
    return should;
}

cleave_status program_cpu(const cleave_call *call) {
    const program *p = call->params;
    program_runner runner;
    loop_nest nest;
    loop_operand operands[LOOP_OPERANDS] = {0};
    for (int k = 0; k <= p->input_count; k++)
        operands[k] = (loop_operand){call->args[k].data, call->args[k].item_size};
    program_runner_start(&runner, p, call->args[0].count);
    program_nest(p, call->args, &nest);
    runner.streams = should_stream(call->args, p->input_count, &nest);
    program_run_nest(&runner, &nest, operands);
    if (runner.streams)
        finish_streaming();
    return CLEAVE_OK;
}
