/* Sorts lines on the CPU, one after another. */
#include "ops/sort/line_kernel.h"

#include "ops/sort/radix.h"

#include <string.h>

#define LONGEST_RANKED 64
#define LANES 8

static void encode_line(const line_job *job, const int64_t *offsets, int64_t begin, int64_t count,
                        uint64_t *keys) {
    keys_encode(job->p.format, keys, line_element(job, offsets, LINE_KEYS, begin),
                job->strides[LINE_KEYS], count);
}

/* Past the run's capacity, only a key that beats the last of those kept so far is added. */
static void sort_long_line(const line_job *job, const int64_t *offsets, key_run run,
                           key_run spare) {
    const int64_t length = job->p.length, kept = job->p.kept, capacity = line_capacity(&job->p);
    encode_line(job, offsets, 0, capacity, run.keys);
    for (int64_t i = 0; job->p.has[LINE_ORDER] && i < capacity; i++)
        run.positions[i] = i;
    radix_sort(run, spare, capacity);
    int64_t filled = kept;
    uint64_t keys[BLOCK_LENGTH], bound = run.keys[kept - 1];
    for (int64_t at = capacity; at < length; at += BLOCK_LENGTH) {
        int64_t count = min64(BLOCK_LENGTH, length - at);
        encode_line(job, offsets, at, count, keys);
        for (int64_t i = 0; i < count; i++) {
            if (__builtin_expect(keys[i] >= bound, 1))
                continue;
            run.keys[filled] = keys[i];
            if (job->p.has[LINE_ORDER])
                run.positions[filled] = at + i;
            if (++filled < capacity)
                continue;
            radix_sort(run, spare, filled);
            filled = kept;
            bound = run.keys[kept - 1];
        }
    }
    if (filled > kept)
        radix_sort(run, spare, filled);
}

/* Counts for each key those that are smaller. That is quadratic, but has no branch to mispredict
 * and fills the vector registers. Both arrays have LANES to spare. */
WIDEST_VECTORS static void rank_keys(const uint64_t *restrict keys, int64_t lines, int64_t length,
                                     int64_t *restrict ranks) {
    for (; lines > 0; lines--, keys += length, ranks += length)
        for (int64_t first = 0; first < length; first += LANES) {
            int64_t smaller[LANES] = {0};
            for (int64_t j = 0; j < length; j++)
#pragma GCC unroll 1
                for (int lane = 0; lane < LANES; lane++)
                    smaller[lane] += keys[j] < keys[first + lane];
            memcpy(ranks + first, smaller, sizeof smaller);
        }
}

/* Whether an operand's lines follow one another like the elements of one. */
static bool lines_join(const line_job *job, const short_axis *lines, int operand) {
    return lines->stride[operand] == job->p.length * job->strides[operand];
}

static void step_offsets(int64_t *offsets, const short_axis *lines) {
    for (int k = 0; k < LINE_OPERANDS; k++)
        offsets[k] += lines->stride[k];
}

/* A batch of short lines, the first of which is at `offsets`. */
static void sort_batch(const line_job *job, const short_axis *lines, int64_t *offsets) {
    const int64_t length = job->p.length, count = lines->count * length;
    uint64_t keys[BLOCK_LENGTH + LANES], sorted[BLOCK_LENGTH];
    int64_t ranks[BLOCK_LENGTH + LANES];
    uint8_t positions[BLOCK_LENGTH], ties[BLOCK_LENGTH] = {0};
    int64_t run = lines_join(job, lines, LINE_KEYS) ? count : length;
    const char *from = line_element(job, offsets, LINE_KEYS, 0);
    for (int64_t at = 0; at < count; at += run, from += lines->stride[LINE_KEYS])
        keys_encode(job->p.format, keys + at, from, job->strides[LINE_KEYS], run);
    memset(keys + count, 0, LANES * sizeof *keys);
    rank_keys(keys, lines->count, length, ranks);
    for (int64_t first = 0; first < count; first += length)
        for (int64_t i = 0; i < length; i++) {
            int64_t place = first + ranks[first + i];
            place += ties[place]++;
            sorted[place] = keys[first + i];
            positions[place] = (uint8_t)i;
        }
    if (!job->p.has[LINE_ORDER] && lines_join(job, lines, LINE_SORTED) && job->p.kept == length) {
        keys_decode(job->p.format, line_element(job, offsets, LINE_SORTED, 0),
                    job->strides[LINE_SORTED], sorted, count);
        return;
    }
    for (int64_t first = 0; first < count; first += length, step_offsets(offsets, lines))
        for (int64_t rank = 0; rank < job->p.kept; rank++)
            line_deliver(job, offsets, rank, sorted[first + rank], positions[first + rank]);
}

static void sort_short_lines(const line_job *job) {
    const short_axis inner = job->starts.axis[job->starts.depth - 1];
    short_axis batch = inner;
    for (int64_t line = 0; line < job->lines; line += batch.count) {
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&job->starts, line, offsets);
        batch.count = min64(BLOCK_LENGTH / job->p.length, inner.count - line % inner.count);
        sort_batch(job, &batch, offsets);
    }
}

static cleave_status lines_cpu(const cleave_call *call) {
    const line_job job = line_job_of(call);
    if (job.p.length <= LONGEST_RANKED) {
        sort_short_lines(&job);
        return CLEAVE_OK;
    }
    const int64_t capacity = line_capacity(&job.p);
    const bool has_order = job.p.has[LINE_ORDER];
    uint64_t *scratch = call->args[call->arg_count - 1].data;
    key_run run = {scratch, has_order ? (int64_t *)scratch + capacity : NULL};
    key_run spare = {scratch + 2 * capacity, has_order ? (int64_t *)scratch + 3 * capacity : NULL};
    for (int64_t line = 0; line < job.lines; line++) {
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&job.starts, line, offsets);
        sort_long_line(&job, offsets, run, spare);
        if (!has_order)
            keys_decode(job.p.format, line_element(&job, offsets, LINE_SORTED, 0),
                        job.strides[LINE_SORTED], run.keys, job.p.kept);
        for (int64_t rank = 0; has_order && rank < job.p.kept; rank++)
            line_deliver(&job, offsets, rank, run.keys[rank], run.positions[rank]);
    }
    return CLEAVE_OK;
}

static cleave_status follow_cpu(const cleave_call *call) {
    const line_job job = line_job_of(call);
    const short_axis *inner = &job.starts.axis[job.starts.depth - 1];
    for (int64_t first = 0; first < job.lines; first += inner->count) {
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&job.starts, first, offsets);
        for (int64_t line = 0; line < inner->count; line++, step_offsets(offsets, inner))
            for (int64_t rank = 0; rank < job.p.kept; rank++)
                line_follow(&job, offsets, rank);
    }
    return CLEAVE_OK;
}

const cleave_kernel sort_follow_kernel =
    CLEAVE_KERNEL(.name = "sort: follow", .cpu = follow_cpu, .cuda = IF_CUDA(sort_follow_cuda));
const cleave_kernel sort_lines_kernel =
    CLEAVE_KERNEL(.name = "sort: lines", .cpu = lines_cpu, .cuda = IF_CUDA(sort_lines_cuda));
