/* The CPU kernels of a sort. */
#include "ops/sort/kernels.h"

#include "core/base.h"
#include "core/error.h"
#include "ops/sort/classify.h"
#include "ops/sort/radix.h"

#include <inttypes.h>
#include <string.h>

/* The hardware's prefetcher cannot follow as many streams as there are buckets. */
#define PREFETCH_BYTES 128

static void encode(key_format f, uint64_t *keys, const cleave_buffer *from, int64_t begin,
                   int64_t count) {
    keys_encode(f, keys, &CLEAVE_AT(char, *from, begin), from->strides[0], count);
}

static cleave_status sample_cpu(const cleave_call *call) {
    const cleave_buffer *keys = &call->args[SAMPLE_KEYS];
    for (int64_t i = 0; i < keys->count; i++)
        CLEAVE_AT(uint64_t, *keys, i) = sampled_key(call->params, &call->args[SAMPLE_CHUNK], i);
    return CLEAVE_OK;
}

/* The run to sort is number 0, and the spare one number 1. */
static key_run run_in(void *scratch, int64_t count, int which, bool positions) {
    uint64_t *keys = (uint64_t *)scratch + which * scratch_pitch(count);
    return (key_run){keys, positions ? (int64_t *)keys + 2 * scratch_pitch(count) : NULL};
}

void choose_splitters(const sort_plan *plan, const int32_t *first_samples, uint64_t *scratch,
                      uint64_t *splitters) {
    key_run samples = run_in(scratch, plan->samples, 0, true);
    for (int64_t i = 0; i < plan->samples; i++)
        samples.positions[i] = sample_position(plan, i);
    radix_sort(samples, run_in(scratch, plan->samples, 1, true), plan->samples);

    memset(splitters, 0xFF, 2 * (size_t)plan->table_length * sizeof *splitters);
    for (int64_t bucket = 1; bucket < plan->buckets; bucket++) {
        int64_t sample = first_samples[bucket];
        splitters[bucket - 1] = samples.keys[sample];
        splitters[plan->table_length + bucket - 1] = (uint64_t)samples.positions[sample];
    }
}

static cleave_status choose_cpu(const cleave_call *call) {
    const choice_params *p = call->params;
    const cleave_buffer *samples = &call->args[CHOOSE_SAMPLES];
    uint64_t *scratch = call->args[CHOOSE_SCRATCH].data;
    memcpy(scratch, samples->data, (size_t)samples->count * sizeof *scratch);
    choose_splitters(&p->plan, p->first_samples, scratch, call->args[CHOOSE_SPLITTERS].data);
    return CLEAVE_OK;
}

ALWAYS_INLINE void scatter_sized(int bytes, char *values, int64_t *positions, cleave_buffer chunk,
                                 int64_t begin, const uint16_t *buckets, const int64_t *starts) {
    int64_t next[SORT_LONGEST_TABLE];
    memcpy(next, starts, sizeof next);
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
    int64_t next[SORT_LONGEST_TABLE] = {0};
    uint64_t keys[BLOCK_LENGTH] = {0};
    classifier c = {call->args[GROUP_SPLITTERS].data, plan->table_length};
    classifier_prepare(&c);
    for (int64_t at = 0; at < chunk->count; at += BLOCK_LENGTH) {
        int64_t count = min64(BLOCK_LENGTH, chunk->count - at);
        encode(plan->format, keys, chunk, at, count);
        classify(&c, keys, p->begin + at, count, buckets + at);
        for (int64_t i = at; i < at + count; i++)
            next[buckets[i]]++;
    }
    int64_t *offsets = call->args[GROUP_OFFSETS].data;
    offsets[0] = p->begin;
    for (int64_t bucket = 0; bucket < plan->buckets; bucket++) {
        offsets[bucket + 1] = offsets[bucket] + next[bucket];
        next[bucket] = offsets[bucket] - p->begin;
    }
    void *positions = plan->with_positions ? call->args[GROUP_POSITIONS].data : NULL;
    WITH_SIZE(plan->format.bytes, scatter_sized, call->args[GROUP_VALUES].data,
              plan->carries ? NULL : positions, *chunk, p->begin, buckets, next);
    if (plan->carries)
        WITH_SIZE(call->args[GROUP_CARRIED].item_size, scatter_sized,
                  call->args[GROUP_POSITIONS].data, NULL, call->args[GROUP_CARRIED], 0, buckets,
                  next);
    return CLEAVE_OK;
}

/* Turns positions, or what stands for them, into 64-bit words and back without changing a bit. */
static key_format plain_format(const cleave_buffer *buffer) {
    return (key_format){.bytes = (int)buffer->item_size, .mask = UINT64_MAX};
}

static cleave_status bucket_cpu(const cleave_call *call) {
    const sort_plan *plan = call->params;
    const cleave_buffer *out = &call->args[BUCKET_OUT], *scratch = &call->args[BUCKET_SCRATCH];
    if (out->count > RADIX_MOST_KEYS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a bucket of %" PRId64 " elements is too long",
                    out->count);
    key_run run = run_in(scratch->data, out->count, 0, plan->with_positions);
    int64_t filled = 0;
    bool is_given = pieces_have_positions(plan);
    for (int a = first_piece(plan); a < call->arg_count; a += 1 + is_given) {
        const cleave_buffer *piece = &call->args[a];
        encode(plan->format, run.keys + filled, piece, 0, piece->count);
        if (is_given)
            encode(plain_format(piece + 1), (uint64_t *)run.positions + filled, piece + 1, 0,
                   piece->count);
        for (int64_t i = 0; run.positions && !is_given && i < piece->count; i++)
            run.positions[i] = i;
        filled += piece->count;
    }
    radix_sort(run, run_in(scratch->data, out->count, 1, plan->with_positions), out->count);
    const cleave_buffer *sorted = sorted_keys_of(call, plan);
    if (sorted)
        keys_decode(plan->format, sorted->data, sorted->strides[0], run.keys, out->count);
    if (run.positions)
        keys_decode(plain_format(out), out->data, out->strides[0], (uint64_t *)run.positions,
                    out->count);
    return CLEAVE_OK;
}

const cleave_kernel sort_sample =
    CLEAVE_KERNEL(.name = "sort: sample", .cpu = sample_cpu, .cuda = IF_CUDA(sort_sample_cuda));
const cleave_kernel sort_choose = CLEAVE_KERNEL(.name = "sort: splitters", .cpu = choose_cpu);
const cleave_kernel sort_group =
    CLEAVE_KERNEL(.name = "sort: group", .cpu = group_cpu, .cuda = IF_CUDA(sort_group_cuda));
const cleave_kernel sort_bucket =
    CLEAVE_KERNEL(.name = "sort: bucket", .cpu = bucket_cpu, .cuda = IF_CUDA(sort_bucket_cuda));
