/* The kernels of unique. Each takes one range of a `comparable` vector as its first argument. */
#ifndef CLEAVE_OPS_ORDER_UNIQUE_KERNELS_H
#define CLEAVE_OPS_ORDER_UNIQUE_KERNELS_H

#include "ops/base/kernel.h"
#include "ops/sort/key.h"

typedef struct unique_params {
    key_format format;
    int words;
    int64_t begin;     /* of the range */
    int64_t first_run; /* how many start in earlier ranges */
    bool with_counts, with_ranks;
} unique_params;

typedef struct key_vector {
    key_format format;
    int words;
    const char *data;
    int64_t length, stride, word_stride;
} key_vector;

static inline key_vector key_vector_of(const cleave_call *call) {
    const unique_params *p = (const unique_params *)call->params;
    const cleave_buffer *keys = call->args;
    int last = keys->ndim - 1;
    key_vector v = {p->format,         (int)max64(p->words, 1), (const char *)keys->data,
                    keys->shape[last], keys->strides[last],     keys->strides[0]};
    return v;
}

static inline CLEAVE_HOST_DEVICE const char *word_address(const key_vector *v, int word,
                                                          int64_t i) {
    return v->data + word * v->word_stride + i * v->stride;
}

static inline CLEAVE_HOST_DEVICE uint64_t word_at(const key_vector *v, int word, int64_t i) {
    return key_of(v->format, load_bits(word_address(v, word, i), v->format.bytes));
}

static inline CLEAVE_HOST_DEVICE bool keys_are_equal(const key_vector *v, int64_t i, int64_t j) {
    for (int word = 0; word < v->words; word++)
        if (word_at(v, word, i) != word_at(v, word, j))
            return false;
    return true;
}

/* A *run* is a stretch of equal keys in a sorted vector. One kernel counts those that start in each
 * even strip of the range. The other lists them, and has only those outputs that are wanted. */
enum {
    RUN_KEYS, /* with the element before the range, if there is one */
    RUN_COUNTS,
    RUN_SOURCE,
    RUN_PICKED, /* the source's element at the start of each run */
    RUN_STARTS  /* if with_counts; then, if with_ranks, the number of each element's run */
};

typedef struct run_lists {
    int bytes; /* of the source's elements */
    const char *source;
    char *picked;
    int64_t source_stride, picked_stride;
    int64_t *starts, *ranks;
} run_lists;

static inline run_lists run_lists_of(const cleave_call *call) {
    const unique_params *p = (const unique_params *)call->params;
    const cleave_buffer *source = &call->args[RUN_SOURCE], *picked = &call->args[RUN_PICKED];
    run_lists lists = {(int)source->item_size,
                       (const char *)source->data,
                       (char *)picked->data,
                       source->strides[0],
                       picked->strides[0],
                       p->with_counts ? (int64_t *)call->args[RUN_STARTS].data : NULL,
                       p->with_ranks ? (int64_t *)call->args[RUN_STARTS + p->with_counts].data
                                     : NULL};
    return lists;
}

/* Hashing finds where each distinct key of an unsorted range first occurs, and how often. It gives
 * up when they are more than the lists hold, and leaves a larger number. */
enum {
    HASH_KEYS,
    HASH_FOUND, /* one uint32 */
    HASH_FIRSTS,
    HASH_COUNTS,
    HASH_SCRATCH
};

/* It also gives up after so many collisions, which only keys that are made for it have. */
#define HASH_MOST_PROBES 128
#define HASH_SLOT_BYTES 16

/* A power of two. */
static inline int64_t hash_slots(int64_t most_keys) {
    int64_t slots = 2;
    while (slots < 2 * most_keys)
        slots *= 2;
    return slots;
}

CUDA_VARIANT(unique_count_cuda);
CUDA_VARIANT(unique_list_cuda);
CUDA_VARIANT(unique_hash_cuda);

#ifndef __cplusplus
extern const cleave_kernel unique_count, unique_list, unique_hash;
#endif

#endif
