/* Kernels that find their cells through a launch's positions, for the CPU and the GPU alike. */
#ifndef CLEAVE_TESTS_SUITE_CUTS_H
#define CLEAVE_TESTS_SUITE_CUTS_H

#include "ops/base/kernel.h"

#include <cleave/launch.h>

#define AXES 3

/* An argument of int64, indexed by positions in its launched view. Missing axes have length 1. */
typedef struct placed {
    char *data;
    int64_t begin[AXES], end[AXES], strides[AXES], shape[AXES];
} placed;

static inline placed placed_of(const cleave_call *call, int index) {
    const cleave_buffer *buffer = &call->args[index];
    placed p = {(char *)buffer->data, {0, 0, 0}, {1, 1, 1}, {0, 0, 0}, {1, 1, 1}};
    for (int d = 0; d < buffer->ndim; d++) {
        p.begin[d] = call->windows[index].begin[d];
        p.end[d] = p.begin[d] + buffer->shape[d];
        p.strides[d] = buffer->strides[d];
        p.shape[d] = call->windows[index].shape[d];
    }
    return p;
}

static inline CLEAVE_HOST_DEVICE int64_t *cell_of(const placed *p, int64_t i, int64_t j,
                                                  int64_t k) {
    return (int64_t *)(void *)(p->data + (i - p->begin[0]) * p->strides[0] +
                               (j - p->begin[1]) * p->strides[1] +
                               (k - p->begin[2]) * p->strides[2]);
}

typedef struct stencil_axis {
    int64_t before, after, finer, coarser;
    cleave_boundary boundary;
} stencil_axis;

typedef struct stencil {
    stencil_axis axes[AXES];
} stencil;

/* The input's positions that cell i of `cells` looks at: all that a part of that one cell gets. */
static inline CLEAVE_HOST_DEVICE void stencil_reach(stencil_axis a, int64_t i, int64_t cells,
                                                    int64_t length, int64_t *low, int64_t *high) {
    *low = i * a.finer / a.coarser - a.before;
    *high = (i + 1 == cells ? length : min64(i * a.finer / a.coarser + a.finer, length)) + a.after;
    if (a.boundary == CLEAVE_CLIPPED) {
        *low = max64(*low, 0);
        *high = min64(*high, length);
    }
}

/* A cell of the output becomes a hash of what it looks at, in order. */
static inline CLEAVE_HOST_DEVICE void stencil_cell(const placed *out, const placed *in,
                                                   const stencil *s, int64_t number) {
    int64_t at[AXES], low[AXES], high[AXES];
    for (int d = AXES - 1; d >= 0; d--) {
        at[d] = out->begin[d] + number % (out->end[d] - out->begin[d]);
        number /= out->end[d] - out->begin[d];
        stencil_reach(s->axes[d], at[d], out->shape[d], in->shape[d], &low[d], &high[d]);
    }
    uint64_t hash = 1;
    for (int64_t i = low[0]; i < high[0]; i++)
        for (int64_t j = low[1]; j < high[1]; j++)
            for (int64_t k = low[2]; k < high[2]; k++)
                hash = hash * 1000003 + (uint64_t)*cell_of(in, i, j, k);
    *cell_of(out, at[0], at[1], at[2]) = (int64_t)hash;
}

/* A row's sum of its entries, which are then raised by one. */
static inline CLEAVE_HOST_DEVICE void sum_row(const placed *sums, const placed *offsets,
                                              const placed *entries, int64_t row) {
    int64_t sum = 0;
    for (int64_t e = *cell_of(offsets, row, 0, 0); e < *cell_of(offsets, row + 1, 0, 0); e++)
        sum += (*cell_of(entries, e, 0, 0))++;
    *cell_of(sums, row, 0, 0) = sum;
}

CUDA_VARIANT(stencil_cuda);
CUDA_VARIANT(sum_rows_cuda);

#endif
