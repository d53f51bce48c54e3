/* The CPU kernels of a sort. */
#include "ops/sort/kernels.h"

#include "core/base.h"
#include "core/error.h"
#include "ops/sort/radix.h"

#include <inttypes.h>
#include <string.h>

/* Calls `function` with the element's size as a constant, so that each size gets its own loop. */
#define WITH_SIZE(bytes, function, ...)                                                            \
    ((bytes) == 8   ? function(8, __VA_ARGS__)                                                     \
     : (bytes) == 4 ? function(4, __VA_ARGS__)                                                     \
     : (bytes) == 2 ? function(2, __VA_ARGS__)                                                     \
                    : function(1, __VA_ARGS__))

/* Keys are classified a block at a time. */
#define BLOCK_LENGTH 512

/* The hardware's prefetcher cannot follow as many streams as there are buckets. */
#define PREFETCH_BYTES 128

ALWAYS_INLINE void encode_sized(int bytes, key_format f, uint64_t *restrict keys, const char *from,
                                int64_t stride, int64_t count) {
    f.bytes = bytes;
    for (int64_t i = 0; i < count; i++)
        keys[i] = key_of(f, load_bits(from + i * stride, bytes));
}

static void encode(key_format f, uint64_t *keys, const cleave_buffer *from, int64_t begin,
                   int64_t count) {
    WITH_SIZE(f.bytes, encode_sized, f, keys, &CLEAVE_AT(char, *from, begin), from->strides[0],
              count);
}

ALWAYS_INLINE void decode_sized(int bytes, key_format f, cleave_buffer to,
                                const uint64_t *restrict keys) {
    f.bytes = bytes;
    for (int64_t i = 0; i < to.count; i++)
        store_bits(&CLEAVE_AT(char, to, i), bytes, bits_of(f, keys[i]));
}

static cleave_status sample_cpu(const cleave_call *call) {
    const cleave_buffer *keys = &call->args[SAMPLE_KEYS];
    for (int64_t i = 0; i < keys->count; i++)
        CLEAVE_AT(uint64_t, *keys, i) = sampled_key(call->params, &call->args[SAMPLE_CHUNK], i);
    return CLEAVE_OK;
}

/* The run to sort is number 0, and the spare one number 1. */
static key_run run_in(const cleave_buffer *scratch, int64_t count, int number, bool positions) {
    uint64_t *keys = (uint64_t *)scratch->data + number * scratch_pitch(count);
    return (key_run){keys, positions ? (int64_t *)keys + 2 * scratch_pitch(count) : NULL};
}

static cleave_status choose_cpu(const cleave_call *call) {
    const choice_params *p = call->params;
    const sort_plan *plan = &p->plan;
    const cleave_buffer *scratch = &call->args[CHOOSE_SCRATCH];
    key_run samples = run_in(scratch, plan->samples, 0, true);
    memcpy(samples.keys, call->args[CHOOSE_SAMPLES].data, (size_t)plan->samples * sizeof(uint64_t));
    for (int64_t i = 0; i < plan->samples; i++)
        samples.positions[i] = sample_position(plan, i);
    radix_sort(samples, run_in(scratch, plan->samples, 1, true), plan->samples);

    uint64_t *splitters = call->args[CHOOSE_SPLITTERS].data;
    memset(splitters, 0xFF, 2 * (size_t)plan->table_length * sizeof *splitters);
    for (int64_t bucket = 1; bucket < plan->buckets; bucket++) {
        int64_t sample = p->first_samples[bucket];
        splitters[bucket - 1] = samples.keys[sample];
        splitters[plan->table_length + bucket - 1] = (uint64_t)samples.positions[sample];
    }
    return CLEAVE_OK;
}

/* The splitters' keys as a heap: node n has children 2n and 2n + 1, so a step needs no branch. */
static void build_tree(const uint64_t *splitters, int64_t length, uint64_t *tree) {
    for (int64_t level = 1; level < length; level *= 2)
        for (int64_t i = 0; i < level; i++)
            tree[level + i] = splitters[(2 * i + 1) * (length / level / 2) - 1];
}

ALWAYS_INLINE uint64_t descend(const uint64_t *tree, uint64_t node, uint64_t key) {
    return tree[node] < key ? 2 * node + 1 : 2 * node;
}

/* Searches by key alone, and settles a tie afterwards. All the keys go down the tree together, so
 * that no step waits for another. */
static void classify(const uint64_t *splitters, const uint64_t *tree, int64_t length,
                     const uint64_t *keys, int64_t position, int64_t count, uint16_t *buckets) {
    uint64_t nodes[BLOCK_LENGTH];
    int levels = lowest_bit((uint64_t)length);
    for (int64_t i = 0; i < count; i++)
        nodes[i] = levels % 2 == 1 ? descend(tree, 1, keys[i]) : 1;
    for (int pair = 0; pair < levels / 2; pair++)
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            nodes[i] = descend(tree, descend(tree, nodes[i], keys[i]), keys[i]);
    for (int64_t i = 0; i < count; i++) {
        int64_t bucket = (int64_t)nodes[i] - length;
        if (__builtin_expect(splitters[bucket] == keys[i], 0))
            bucket = bucket_of(splitters, length, keys[i], position + i);
        buckets[i] = (uint16_t)bucket;
    }
}

ALWAYS_INLINE void scatter_sized(int bytes, char *values, int64_t *positions, cleave_buffer chunk,
                                 int64_t begin, const uint16_t *buckets, int64_t *next) {
    for (int64_t i = 0; i < chunk.count; i++) {
        int64_t at = next[buckets[i]]++;
        store_bits(values + at * bytes, bytes, load_bits(&CLEAVE_AT(char, chunk, i), bytes));
        __builtin_prefetch(values + at * bytes + PREFETCH_BYTES, 1);
        if (positions) {
            positions[at] = begin + i;
            __builtin_prefetch((char *)&positions[at] + PREFETCH_BYTES, 1);
        }
    }
}

static cleave_status group_cpu(const cleave_call *call) {
    const sort_params *p = call->params;
    const sort_plan *plan = &p->plan;
    const cleave_buffer *chunk = &call->args[GROUP_CHUNK];
    uint16_t *buckets = call->args[GROUP_SCRATCH].data;
    int64_t next[SORT_MOST_BUCKETS] = {0};
    const uint64_t *splitters = call->args[GROUP_SPLITTERS].data;
    uint64_t keys[BLOCK_LENGTH] = {0}, tree[SORT_MOST_BUCKETS] = {0};
    build_tree(splitters, plan->table_length, tree);
    for (int64_t at = 0; at < chunk->count; at += BLOCK_LENGTH) {
        int64_t count = min64(BLOCK_LENGTH, chunk->count - at);
        encode(plan->format, keys, chunk, at, count);
        classify(splitters, tree, plan->table_length, keys, p->begin + at, count, buckets + at);
        for (int64_t i = at; i < at + count; i++)
            next[buckets[i]]++;
    }
    int64_t *offsets = call->args[GROUP_OFFSETS].data;
    offsets[0] = p->begin;
    for (int64_t bucket = 0; bucket < plan->buckets; bucket++) {
        offsets[bucket + 1] = offsets[bucket] + next[bucket];
        next[bucket] = offsets[bucket] - p->begin;
    }
    WITH_SIZE(plan->format.bytes, scatter_sized, call->args[GROUP_VALUES].data,
              plan->with_positions ? call->args[GROUP_POSITIONS].data : NULL, *chunk, p->begin,
              buckets, next);
    return CLEAVE_OK;
}

static cleave_status bucket_cpu(const cleave_call *call) {
    const sort_plan *plan = call->params;
    const cleave_buffer *out = &call->args[BUCKET_OUT], *scratch = &call->args[BUCKET_SCRATCH];
    if (out->count > RADIX_MOST_KEYS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a bucket of %" PRId64 " elements is too long",
                    out->count);
    key_run run = run_in(scratch, out->count, 0, plan->with_positions);
    int64_t filled = 0;
    for (int a = BUCKET_PIECES; a < call->arg_count; a += 1 + pieces_have_positions(plan)) {
        const cleave_buffer *piece = &call->args[a];
        const int64_t *given = pieces_have_positions(plan) ? piece[1].data : NULL;
        encode(plan->format, run.keys + filled, piece, 0, piece->count);
        for (int64_t i = 0; run.positions && i < piece->count; i++)
            run.positions[filled + i] = given ? given[i] : i;
        filled += piece->count;
    }
    radix_sort(run, run_in(scratch, out->count, 1, plan->with_positions), out->count);
    if (!run.positions)
        WITH_SIZE(plan->format.bytes, decode_sized, plan->format, *out, run.keys);
    for (int64_t i = 0; run.positions && i < out->count; i++)
        CLEAVE_AT(int64_t, *out, i) = run.positions[i];
    return CLEAVE_OK;
}

const cleave_kernel sort_sample =
    CLEAVE_KERNEL(.name = "sort: sample", .cpu = sample_cpu, .cuda = IF_CUDA(sort_sample_cuda));
const cleave_kernel sort_choose = CLEAVE_KERNEL(.name = "sort: splitters", .cpu = choose_cpu);
const cleave_kernel sort_group =
    CLEAVE_KERNEL(.name = "sort: group", .cpu = group_cpu, .cuda = IF_CUDA(sort_group_cuda));
const cleave_kernel sort_bucket =
    CLEAVE_KERNEL(.name = "sort: bucket", .cpu = bucket_cpu, .cuda = IF_CUDA(sort_bucket_cuda));
