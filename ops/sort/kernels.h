/* The tasks of a sort. plan.h explains the terms. */
#ifndef CLEAVE_OPS_SORT_KERNELS_H
#define CLEAVE_OPS_SORT_KERNELS_H

#include "ops/base/kernel.h"
#include "ops/sort/plan.h"

typedef struct sort_params {
    sort_plan plan;
    int64_t begin;        /* of a chunk */
    int64_t first_sample; /* in that chunk */
} sort_params;

/* Takes the keys of the samples that lie in a chunk. */
enum {
    SAMPLE_KEYS,
    SAMPLE_CHUNK
};

/* On the host: sorts the samples and takes the splitters from them. */
typedef struct choice_params {
    sort_plan plan;
    int32_t first_samples[SORT_MOST_BUCKETS]; /* of each bucket, among the sorted samples */
} choice_params;

enum {
    CHOOSE_SPLITTERS,
    CHOOSE_SAMPLES,
    CHOOSE_SCRATCH
};

/* Copies a chunk in order of bucket, stably. The offsets say where each bucket's piece starts in
 * the whole grouped array, and where the last ends. Only an argsort has positions, which are
 * taken from the last argument if it carries one. */
enum {
    GROUP_VALUES,
    GROUP_OFFSETS,
    GROUP_CHUNK,
    GROUP_SPLITTERS,
    GROUP_SCRATCH,
    GROUP_POSITIONS,
    GROUP_CARRIED
};

/* Sorts the pieces, which are the last arguments. In an argsort each is followed by its positions,
 * unless the only piece is the input itself and carries nothing. */
enum {
    BUCKET_OUT, /* the positions in an argsort, and else the keys */
    BUCKET_SCRATCH,
    BUCKET_SORTED /* the keys, if the plan gives both */
};

CUDA_VARIANT(sort_sample_cuda);
CUDA_VARIANT(sort_group_cuda);
CUDA_VARIANT(sort_bucket_cuda);

static inline CLEAVE_HOST_DEVICE uint64_t sampled_key(const sort_params *p,
                                                      const cleave_buffer *chunk, int64_t i) {
    int64_t at = sample_position(&p->plan, p->first_sample + i) - p->begin;
    return key_of(p->plan.format, load_bits(&CLEAVE_AT(char, *chunk, at), p->plan.format.bytes));
}

static inline bool pieces_have_positions(const sort_plan *plan) {
    return plan->with_positions && (plan->buckets > 1 || plan->carries);
}

static inline int first_piece(const sort_plan *plan) {
    return BUCKET_SORTED + plan->gives_both;
}

/* Where a bucket's sorted keys go, or NULL. */
static inline const cleave_buffer *sorted_keys_of(const cleave_call *call, const sort_plan *plan) {
    if (plan->gives_both)
        return &call->args[BUCKET_SORTED];
    return plan->with_positions ? NULL : &call->args[BUCKET_OUT];
}

#ifndef __cplusplus
/* What sort_choose does. The scratch memory begins with the samples. */
void choose_splitters(const sort_plan *plan, const int32_t *first_samples, uint64_t *scratch,
                      uint64_t *splitters);

extern const cleave_kernel sort_sample, sort_choose, sort_group, sort_bucket;
#endif

#endif
