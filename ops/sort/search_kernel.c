/* Binary searches on the CPU. A batch of them goes in step, so that their cache misses overlap and
 * no branch depends on the data. */
#include "ops/sort/search_kernel.h"

#define BATCH 128

/* Narrows each search, which lies in [found[i], found[i] + length], to the number of elements with
 * a smaller key. */
ALWAYS_INLINE void descend(int bytes, bool is_float, const search_job *job, const uint64_t *keys,
                           int64_t count, int64_t length, int64_t *restrict found) {
    key_format f = job->p.format;
    f.bytes = bytes;
    if (!is_float)
        f.infinity = f.negative_flip = 0;
    const char *table = job->table;
    int64_t stride = job->stride;
    while (length > 0) {
        int64_t step = (length + 1) / 2;
        length -= step;
        const char *probed = table + (step - 1) * stride;
        int64_t next = ((length + 1) / 2 - (length > 0)) * stride;
        for (int64_t i = 0; i < count; i++) {
            uint64_t other = key_of(f, load_bits(probed + found[i] * stride, bytes));
            found[i] += step & -(int64_t)(other < keys[i]);
            __builtin_prefetch(table + found[i] * stride + next);
        }
    }
}

static void search_keys(const search_job *job, const uint64_t *keys, int64_t count, int64_t begin,
                        int64_t end, int64_t *found) {
    for (int64_t i = 0; i < count; i++)
        found[i] = begin;
    if (job->p.format.infinity)
        WITH_SIZE(job->p.format.bytes, descend, true, job, keys, count, end - begin, found);
    else
        WITH_SIZE(job->p.format.bytes, descend, false, job, keys, count, end - begin, found);
}

/* The batch's extremes go first, which leaves little to search among values nearly in order. */
static void search_batch(const search_job *job, bool right, const char *values, int64_t stride,
                         int64_t count, int64_t *found) {
    uint64_t keys[BATCH], extremes[] = {UINT64_MAX, 0};
    keys_encode(job->p.format, keys, values, stride, count);
    for (int64_t i = 0; i < count; i++) {
        keys[i] += right;
        extremes[0] = keys[i] < extremes[0] ? keys[i] : extremes[0];
        extremes[1] = keys[i] > extremes[1] ? keys[i] : extremes[1];
    }
    int64_t bounds[COUNT_OF(extremes)];
    search_keys(job, extremes, COUNT_OF(extremes), 0, job->length, bounds);
    /* Searches of the whole table share their first probes, which then stay in the cache. */
    bool is_narrow = bounds[1] - bounds[0] < job->length / BATCH;
    search_keys(job, keys, count, is_narrow ? bounds[0] : 0, is_narrow ? bounds[1] : job->length,
                found);
    for (int64_t i = 0; right && extremes[0] == 0 && i < count; i++)
        if (keys[i] == 0) /* the largest key has wrapped around */
            found[i] = job->length;
}

/* First words go in step, and the others settle the ties. */
static void search_words(const search_job *job, const char *values, int64_t stride, int64_t count,
                         int64_t *found) {
    int64_t ends[BATCH];
    search_batch(job, false, values, stride, count, found);
    search_batch(job, true, values, stride, count, ends);
    for (int64_t i = 0; i < count; i++)
        found[i] = count_before(job, values + i * stride, found[i], ends[i]);
}

static void search_block(const loop_block *block, void *context) {
    const search_job *job = context;
    const int64_t *strides = block->columns.stride, count = block->columns.count;
    for (int64_t row = 0; row < block->rows.count; row++) {
        char *out = job->out + block->offset[SEARCH_OUT] + row * block->rows.stride[SEARCH_OUT];
        const char *values =
            job->values + block->offset[SEARCH_VALUES] + row * block->rows.stride[SEARCH_VALUES];
        int64_t found[BATCH];
        if (job->p.words <= 1)
            search_batch(job, job->p.right, values, strides[SEARCH_VALUES], count, found);
        else
            search_words(job, values, strides[SEARCH_VALUES], count, found);
        for (int64_t i = 0; i < count; i++) {
            int64_t *to = (int64_t *)(out + i * strides[SEARCH_OUT]);
            *to = job->p.adds ? *to + found[i] : found[i];
        }
    }
}

static cleave_status search_cpu(const cleave_call *call) {
    loop_nest nest;
    search_job job = search_job_of(call, &nest);
    loop_each_block(&nest, BATCH, search_block, &job);
    return CLEAVE_OK;
}

const cleave_kernel sort_search =
    CLEAVE_KERNEL(.name = "searchsorted", .cpu = search_cpu, .cuda = IF_CUDA(sort_search_cuda));
