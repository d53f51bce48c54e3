/* Taking along an axis that no partition cuts. A *lane* is the elements along that axis. Each task
 * reads whole lanes where they lie, so nothing is ravelled, sorted or sent. */
#ifndef CLEAVE_OPS_INDEX_LANES_H
#define CLEAVE_OPS_INDEX_LANES_H

#include "ops/index/ravel.h"

/* A task's arguments. Its loop has the same operands, but the data's stays at the start of the
 * lane, and the last is the element's position in C order. */
enum {
    LANES_OUT,
    LANES_INDEX,
    LANES_DATA,
    LANES_VERDICT,
    LANES_POSITIONS = LANES_VERDICT
};

typedef struct lanes_params {
    number_type index_type;
    int axis;
    int64_t length;                                 /* of the data's lanes */
    int64_t first_position, steps[CLEAVE_MAX_DIMS]; /* within the whole result */
} lanes_params;

/* On the task's first bad index. Its position is inverted, so that zero means none and the largest
 * is the first. The type is the one that CUDA's atomics take. */
typedef struct lanes_verdict {
    unsigned long long inverted_position, bad_row;
} lanes_verdict;

ELEMENT_FUNCTION uint64_t place_in_lane(const lanes_params *p, int64_t value) {
    return index_resolve(value, p->index_type == NUMBER_UINT64 ? 0 : p->length);
}

/* Gives a verdict its `bad_row`, once the position is settled. */
ELEMENT_FUNCTION void verdict_complete(lanes_verdict *v, const lanes_params *p,
                                       const cleave_buffer *index) {
    if (v->inverted_position == 0)
        return;
    int64_t rest = (int64_t)~v->inverted_position - p->first_position;
    const char *at = (const char *)index->data;
    for (int d = 0; d < index->ndim; rest %= p->steps[d++])
        at += rest / p->steps[d] * index->strides[d];
    v->bad_row = (uint64_t)bad_row(p->axis, number_load(p->index_type, at).i,
                                   p->index_type == NUMBER_UINT64);
}

static inline void lanes_loop(const cleave_call *call, loop_nest *nest) {
    const lanes_params *p = (const lanes_params *)call->params;
    const cleave_buffer *out = &call->args[LANES_OUT];
    int64_t between_lanes[CLEAVE_MAX_DIMS];
    for (int d = 0; d < out->ndim; d++)
        between_lanes[d] = d == p->axis ? 0 : call->args[LANES_DATA].strides[d];
    const int64_t *strides[LOOP_OPERANDS] = {out->strides, call->args[LANES_INDEX].strides,
                                             between_lanes, p->steps};
    loop_init(nest, out->ndim, out->shape, strides);
}

CUDA_VARIANT(index_lanes_cuda);

#ifndef __cplusplus
extern const cleave_kernel index_lanes_kernel;
#endif

#endif
