/* Finding the bins of values, on a CPU and on a GPU. A value's *slot* is its bin, or the number of
 * bins if it has none. */
#ifndef CLEAVE_OPS_HISTOGRAM_BINS_H
#define CLEAVE_OPS_HISTOGRAM_BINS_H

#include "ops/base/loop.h"

typedef struct bin_params {
    int64_t bins;
    number_type type;   /* of the values */
    number_type domain; /* in which they meet the edges: FLOAT32, FLOAT64 or INT64 */
    bool has_edges;     /* or else each value is the number of its bin */
} bin_params;

/* What makes the order of uint64 that of int64. */
ELEMENT_FUNCTION int64_t sign_flip(const bin_params *p) {
    return p->has_edges && p->type == NUMBER_UINT64 ? INT64_MIN : 0;
}

/* A *finder* is an array of bytes: a bin_range, and from this offset on each slot's lower edge.
 * That of the last slot is the lowest value that there is. */
#define FINDER_EDGES 64

#define VALUE float
#define REAL float
#define TYPED(name) name##_float32
#include "ops/histogram/bins.inc"

#define VALUE double
#define REAL double
#define TYPED(name) name##_float64
#include "ops/histogram/bins.inc"

#define VALUE int64_t
#define REAL double
#define TYPED(name) name##_int64
#include "ops/histogram/bins.inc"

/* A task adds to a table of int64 with an entry for each slot, or writes each value's slot as an
 * int32. */
enum {
    BINS_OUT,
    BINS_VALUES,
    BINS_FINDER /* if there are edges */
};

/* A thread block keeps the edges and its 32-bit counts in this much shared memory. */
#define SHARED_BIN_BYTES (48 * KIB)

static inline int64_t edge_bytes_of(const bin_params *p) {
    return p->has_edges ? (p->bins + 1) * number_size(p->domain) : 0;
}

/* Operand 1 is the values. Counts need no order, so that walk follows the values' memory. */
static inline void bins_loop(const cleave_call *call, bool writes_slots, loop_nest *nest) {
    const cleave_buffer *values = &call->args[BINS_VALUES];
    const int64_t *strides[LOOP_OPERANDS] = {
        writes_slots ? call->args[BINS_OUT].strides : values->strides, values->strides};
    loop_init(nest, values->ndim, values->shape, strides);
}

CUDA_VARIANT(bins_count_cuda);
CUDA_VARIANT(bins_find_cuda);

#ifndef __cplusplus
extern const cleave_kernel bins_count_kernel, bins_find_kernel;
#endif

#endif
