/* The kernel that counts, for each value, the elements of a sorted table that come before it. */
#ifndef CLEAVE_OPS_SORT_SEARCH_KERNEL_H
#define CLEAVE_OPS_SORT_SEARCH_KERNEL_H

#include "ops/base/loop.h"
#include "ops/base/short_nest.h"
#include "ops/sort/key.h"

typedef struct search_params {
    key_format format;
    int words;  /* as in `comparable`, for the values and the table alike */
    bool right; /* equal elements count too */
    bool adds;  /* to the counts from other ranges of the table */
} search_params;

enum {
    SEARCH_OUT,
    SEARCH_VALUES,
    SEARCH_TABLE
};

typedef struct search_job {
    search_params p;
    char *out;
    const char *values, *table;
    int64_t length, stride; /* of the table */
    int64_t value_word_stride, table_word_stride;
    short_nest nest;
} search_job;

/* Also gives the whole nest, which the CPU walks. */
static inline search_job search_job_of(const cleave_call *call, loop_nest *nest) {
    const cleave_buffer *out = &call->args[SEARCH_OUT], *values = &call->args[SEARCH_VALUES];
    const cleave_buffer *table = &call->args[SEARCH_TABLE];
    search_job job;
    job.p = *(const search_params *)call->params;
    int word_axes = job.p.words > 0;
    job.out = (char *)out->data;
    job.values = (const char *)values->data;
    job.table = (const char *)table->data;
    job.length = table->shape[word_axes];
    job.stride = table->strides[word_axes];
    job.value_word_stride = values->strides[0];
    job.table_word_stride = table->strides[0];
    const int64_t *strides[LOOP_OPERANDS] = {out->strides, values->strides + word_axes};
    loop_init(nest, out->ndim, out->shape, strides);
    job.nest = short_nest_of(nest);
    return job;
}

/* Whether an element comes before a value whose first word it shares. */
static inline CLEAVE_HOST_DEVICE bool wins_tie(const search_job *job, const char *element,
                                               const char *value) {
    for (int word = 1; word < job->p.words; word++) {
        uint64_t a = load_bits(element + word * job->table_word_stride, 8);
        uint64_t b = load_bits(value + word * job->value_word_stride, 8);
        if (a != b)
            return a < b;
    }
    return job->p.right;
}

/* The count is known to be from `low` to `high`. */
static inline CLEAVE_HOST_DEVICE int64_t count_before(const search_job *job, const char *value,
                                                      int64_t low, int64_t high) {
    const key_format f = job->p.format;
    uint64_t key = key_of(f, load_bits(value, f.bytes));
    while (low < high) {
        int64_t middle = (low + high) >> 1;
        const char *element = job->table + middle * job->stride;
        uint64_t other = key_of(f, load_bits(element, f.bytes));
        if (other == key ? wins_tie(job, element, value) : other < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

CUDA_VARIANT(sort_search_cuda);

#ifndef __cplusplus
extern const cleave_kernel sort_search;
#endif

#endif
