/* Sorts lines on the CPU, one after another. */
#include "ops/sort/line_kernel.h"

#include "ops/sort/radix.h"

#define LONGEST_RANKED 64
#define LANES 8

/* Counts for each key those that go before it. That is quadratic, but has no branch to mispredict
 * and fills the vector registers. The keys are padded to whole LANES. */
WIDEST_VECTORS static void rank_keys(const uint64_t *keys, int64_t count, int64_t *ranks) {
    typedef int64_t lanes __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
    const lanes steps = {0, 1, 2, 3, 4, 5, 6, 7};
    for (int64_t first = 0; first < count; first += LANES) {
        lanes own = *(const lanes *)(keys + first) ^ INT64_MIN, before = {0};
        int64_t j = 0;
        for (; j < first; j++)
            before -= ((int64_t)keys[j] ^ INT64_MIN) <= own;
        for (; j < min64(first + LANES, count); j++) {
            int64_t key = (int64_t)keys[j] ^ INT64_MIN;
            before -= (key < own) | ((key == own) & (j - first < steps));
        }
        for (; j < count; j++)
            before -= ((int64_t)keys[j] ^ INT64_MIN) < own;
        *(lanes *)(ranks + first) = before;
    }
}

static void encode_line(const line_job *job, const int64_t *offsets, int64_t begin, int64_t count,
                        uint64_t *keys) {
    keys_encode(job->p.format, keys, line_element(job, offsets, LINE_KEYS, begin),
                job->strides[LINE_KEYS], count);
}

/* `keys` has LONGEST_RANKED elements, all of them initialised. */
static void sort_short_line(const line_job *job, const int64_t *offsets, uint64_t *keys,
                            key_run run) {
    int64_t ranks[LONGEST_RANKED];
    encode_line(job, offsets, 0, job->p.length, keys);
    rank_keys(keys, job->p.length, ranks);
    for (int64_t i = 0; i < job->p.length; i++) {
        run.keys[ranks[i]] = keys[i];
        if (run.positions)
            run.positions[ranks[i]] = i;
    }
}

/* Past the run's capacity, only a key that beats the last of those kept so far is added. */
static void sort_long_line(const line_job *job, const int64_t *offsets, key_run run,
                           key_run spare) {
    const int64_t length = job->p.length, kept = job->p.kept, capacity = line_capacity(&job->p);
    encode_line(job, offsets, 0, capacity, run.keys);
    for (int64_t i = 0; run.positions && i < capacity; i++)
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
            if (run.positions)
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

/* Steps through the lines, mostly without a division. Zero it to start. */
typedef struct line_cursor {
    int64_t visited, left; /* along the innermost axis */
    int64_t offsets[LOOP_OPERANDS];
} line_cursor;

static bool next_line(const line_job *job, line_cursor *c) {
    const loop_axis *inner = &job->starts.axis[job->starts.depth - 1];
    if (c->left > 0) {
        for (int k = 0; k < LINE_OPERANDS; k++)
            c->offsets[k] += inner->stride[k];
    } else {
        loop_locate(&job->starts, c->visited, c->offsets);
        c->left = inner->count;
    }
    c->left--;
    return c->visited++ < job->lines;
}

static cleave_status lines_cpu(const cleave_call *call) {
    const line_job job = line_job_of(call);
    const int64_t capacity = line_capacity(&job.p);
    const bool has_order = job.p.has[LINE_ORDER], is_short = job.p.length <= LONGEST_RANKED;
    uint64_t *scratch = call->args[call->arg_count - 1].data, short_keys[LONGEST_RANKED] = {0};
    key_run run = {scratch, has_order ? (int64_t *)scratch + capacity : NULL};
    key_run spare = {scratch + 2 * capacity, has_order ? (int64_t *)scratch + 3 * capacity : NULL};
    for (line_cursor c = {0}; next_line(&job, &c);) {
        const int64_t *offsets = c.offsets;
        if (is_short && capacity == job.p.length)
            sort_short_line(&job, offsets, short_keys, run);
        else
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
    for (line_cursor c = {0}; next_line(&job, &c);)
        for (int64_t rank = 0; rank < job.p.kept; rank++)
            line_follow(&job, c.offsets, rank);
    return CLEAVE_OK;
}

const cleave_kernel sort_follow_kernel =
    CLEAVE_KERNEL(.name = "sort: follow", .cpu = follow_cpu, .cuda = IF_CUDA(sort_follow_cuda));
const cleave_kernel sort_lines_kernel =
    CLEAVE_KERNEL(.name = "sort: lines", .cpu = lines_cpu, .cuda = IF_CUDA(sort_lines_cuda));
