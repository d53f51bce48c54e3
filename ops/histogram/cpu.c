/* Finding and counting slots on a CPU, a block at a time. */
#include "ops/histogram/guide.h"

/* Searches go side by side, one step at a time, so that none waits for its own loads. */
#define DEFINE_FIND_SLOTS(domain, VALUE)                                                           \
    WIDEST_VECTORS static void find_slots_##domain(const char *finder, const guide *g,             \
                                                   int32_t bins, const VALUE *restrict values,     \
                                                   int64_t count, int32_t *restrict slots) {       \
        const bin_range_##domain r = *(const bin_range_##domain *)(const void *)finder;            \
        const VALUE *edges = (const void *)(finder + FINDER_EDGES);                                \
        if (r.is_even) {                                                                           \
            for (int64_t i = 0; i < count; i++)                                                    \
                slots[i] = nearest_edge_##domain(r, values[i]);                                    \
            for (int64_t i = 0; i < count; i++)                                                    \
                slots[i] = slot_beside_##domain(edges, slots[i], values[i]);                       \
            return;                                                                                \
        }                                                                                          \
        const guide_grid grid = g->grid;                                                           \
        for (int64_t i = 0; i < count; i++)                                                        \
            slots[i] = cell_of(grid, (double)values[i]);                                           \
        for (int64_t i = 0; i < count; i++)                                                        \
            slots[i] = g->first_bins[slots[i]];                                                    \
        for (int32_t span = g->span; span > 1; span -= span / 2)                                   \
            for (int64_t i = 0; i < count; i++)                                                    \
                slots[i] = halve_##domain(edges, slots[i], span, values[i]);                       \
        for (int64_t i = 0; i < count; i++)                                                        \
            slots[i] = has_bin_##domain(r, values[i]) ? slots[i] : bins;                           \
    }

DEFINE_FIND_SLOTS(float32, float)
DEFINE_FIND_SLOTS(float64, double)
DEFINE_FIND_SLOTS(int64, int64_t)

WIDEST_VECTORS static void take_as_slots(int32_t bins, const int64_t *restrict values,
                                         int64_t count, int32_t *restrict slots) {
    for (int64_t i = 0; i < count; i++)
        slots[i] = (int32_t)((uint64_t)values[i] < (uint64_t)bins ? values[i] : bins);
}

/* The block's values in the domain's type: where they lie, or else in one of the rooms. */
static const void *read_values(const cleave_call *call, const loop_block *block,
                               int64_t rooms[2][BLOCK_LENGTH]) {
    const bin_params *p = call->params;
    const cleave_buffer *given = &call->args[BINS_VALUES];
    const void *values = (const char *)given->data + block->offset[1];
    if (!block_is_dense(block, 1, given->item_size)) {
        block_gather(block, 1, given->data, given->item_size, rooms[0]);
        values = rooms[0];
    }
    if (p->type == p->domain)
        return values;
    number_convert_run(p->domain, rooms[1], p->type, values, block_count(block));
    for (int64_t i = 0; i < block_count(block) && p->domain == NUMBER_INT64 && sign_flip(p); i++)
        rooms[1][i] ^= sign_flip(p);
    return rooms[1];
}

typedef struct search {
    const cleave_call *call;
    guide guide;
} search;

static void find_slots(const search *s, const loop_block *block, int32_t *slots) {
    const cleave_call *call = s->call;
    const bin_params *p = call->params;
    const int32_t bins = (int32_t)p->bins;
    int64_t rooms[2][BLOCK_LENGTH], count = block_count(block);
    const void *values = read_values(call, block, rooms);
    if (!p->has_edges)
        take_as_slots(bins, values, count, slots);
    else if (p->domain == NUMBER_FLOAT32)
        find_slots_float32(call->args[BINS_FINDER].data, &s->guide, bins, values, count, slots);
    else if (p->domain == NUMBER_FLOAT64)
        find_slots_float64(call->args[BINS_FINDER].data, &s->guide, bins, values, count, slots);
    else
        find_slots_int64(call->args[BINS_FINDER].data, &s->guide, bins, values, count, slots);
}

/* Counting waits for no values, so it fetches those that follow the block in memory. */
static void count_block(const loop_block *block, void *context) {
    const search *s = context;
    const cleave_call *call = s->call;
    const cleave_buffer *values = &call->args[BINS_VALUES];
    int64_t *table = call->args[BINS_OUT].data;
    int32_t slots[BLOCK_LENGTH];
    find_slots(s, block, slots);
    const int64_t count = block_count(block), size = values->item_size;
    const uintptr_t next = (uintptr_t)values->data + (uintptr_t)(block->offset[1] + count * size);
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) {
        __builtin_prefetch((const void *)(next + (uintptr_t)(i * size))); // NOLINT
#pragma GCC unroll 8
        for (int64_t k = i; k < i + 8; k++)
            table[slots[k]]++;
    }
    for (; i < count; i++)
        table[slots[i]]++;
}

static void write_block(const loop_block *block, void *context) {
    const search *s = context;
    const cleave_call *call = s->call;
    int32_t slots[BLOCK_LENGTH];
    find_slots(s, block, slots);
    block_scatter(block, 0, call->args[BINS_OUT].data, sizeof *slots, slots);
}

static cleave_status visit_blocks(const cleave_call *call, bool writes_slots) {
    loop_nest nest;
    search s;
    s.call = call;
    if (call->arg_count > BINS_FINDER)
        guide_make(&s.guide, call->params, call->args[BINS_FINDER].data,
                   call->args[BINS_VALUES].count);
    bins_loop(call, writes_slots, &nest);
    loop_each_block(&nest, BLOCK_LENGTH, writes_slots ? write_block : count_block, &s);
    return CLEAVE_OK;
}

static cleave_status count_cpu(const cleave_call *call) {
    return visit_blocks(call, false);
}

static cleave_status find_cpu(const cleave_call *call) {
    return visit_blocks(call, true);
}

const cleave_kernel bins_count_kernel =
    CLEAVE_KERNEL(.name = "count into bins", .cpu = count_cpu, .cuda = IF_CUDA(bins_count_cuda));
const cleave_kernel bins_find_kernel =
    CLEAVE_KERNEL(.name = "find bins", .cpu = find_cpu, .cuda = IF_CUDA(bins_find_cuda));
