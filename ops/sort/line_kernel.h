/* The kernel that sorts many lines, each by itself, and keeps the first few elements of each or all
 * of them. A line is what lies along the last axis. */
#ifndef CLEAVE_OPS_SORT_LINE_KERNEL_H
#define CLEAVE_OPS_SORT_LINE_KERNEL_H

#include "ops/base/gpu_sort.h"
#include "ops/base/loop.h"
#include "ops/base/short_nest.h"
#include "ops/sort/key.h"

/* The members of `sorting`. Those that are there are the arguments, and scratch memory follows. */
enum {
    LINE_KEYS,
    LINE_CARRIED,
    LINE_SORTED,
    LINE_ORDER,
    LINE_OPERANDS
};

typedef struct line_params {
    key_format format;
    int64_t length, kept;
    int64_t origin; /* the position of each line's first element */
    bool has[LINE_OPERANDS];
} line_params;

typedef struct line_job {
    line_params p;
    char *data[LINE_OPERANDS];
    int64_t strides[LINE_OPERANDS]; /* along a line */
    int order_bytes;
    int64_t item_size; /* of the keys */
    int64_t lines;
    short_nest starts; /* of the lines */
} line_job;

static inline line_job line_job_of(const cleave_call *call) {
    line_job job;
    job.p = *(const line_params *)call->params;
    const cleave_buffer *keys = call->args, *arg = keys;
    const int64_t *strides[LOOP_OPERANDS] = {NULL};
    for (int i = 0; i < LINE_OPERANDS; arg += job.p.has[i++]) {
        const cleave_buffer *buffer = job.p.has[i] ? arg : keys;
        strides[i] = buffer->strides;
        job.data[i] = (char *)buffer->data;
        job.strides[i] = buffer->strides[buffer->ndim - 1];
        job.order_bytes = (int)buffer->item_size;
    }
    job.item_size = keys->item_size;
    job.lines = keys->count / job.p.length;
    loop_nest starts;
    loop_init(&starts, keys->ndim - 1, keys->shape, strides);
    job.starts = short_nest_of(&starts);
    return job;
}

/* An element of the line that starts at `offsets`. */
static inline CLEAVE_HOST_DEVICE char *line_element(const line_job *job, const int64_t *offsets,
                                                    int operand, int64_t i) {
    return job->data[operand] + offsets[operand] + i * job->strides[operand];
}

/* Writes the outputs for the element at `position`, which belongs at `rank`. Without an order the
 * key tells its bits, so that the output may be the input. */
static inline CLEAVE_HOST_DEVICE void line_deliver(const line_job *job, const int64_t *offsets,
                                                   int64_t rank, uint64_t key, int64_t position) {
    const line_params *p = &job->p;
    if (p->has[LINE_SORTED])
        store_bits(line_element(job, offsets, LINE_SORTED, rank), p->format.bytes,
                   p->has[LINE_ORDER]
                       ? load_bits(line_element(job, offsets, LINE_KEYS, position), p->format.bytes)
                       : bits_of(p->format, key));
    if (p->has[LINE_ORDER])
        store_bits(
            line_element(job, offsets, LINE_ORDER, rank), job->order_bytes,
            p->has[LINE_CARRIED]
                ? load_bits(line_element(job, offsets, LINE_CARRIED, position), job->order_bytes)
                : (uint64_t)(p->origin + position));
}

/* For the kernel that only follows an order: sorted[rank] = keys[carried[rank]], of any type. */
static inline CLEAVE_HOST_DEVICE void line_follow(const line_job *job, const int64_t *offsets,
                                                  int64_t rank) {
    int64_t position = *(const int64_t *)line_element(job, offsets, LINE_CARRIED, rank);
    const char *from = line_element(job, offsets, LINE_KEYS, position);
    char *to = line_element(job, offsets, LINE_SORTED, rank);
    const int unit = job->p.format.bytes;
    for (int64_t at = 0; at < job->item_size; at += unit)
        store_bits(to + at, unit, load_bits(from + at, unit));
}

/* How many elements a CPU holds at a time. When there are so many, it drops all but those kept. */
static inline int64_t line_capacity(const line_params *p) {
    return min64(p->length, 2 * p->kept + 24);
}

/* A thread block sorts this many elements in its shared memory. */
#define LINE_TILE 2048
/* If it keeps no more than this, one tile serves a longer line, or a segment of it. */
#define LINE_MOST_SELECTED 512
#define LINE_SHORTEST_SEGMENT 8192

static inline int64_t line_scratch_bytes(const line_params *p, int64_t lines, bool with_gpus) {
    int64_t for_cpu = 32 * line_capacity(p), count = lines * p->length;
    if (!with_gpus || p->length <= LINE_TILE)
        return for_cpu;
    if (p->kept <= LINE_MOST_SELECTED)
        return max64(for_cpu, count / LINE_SHORTEST_SEGMENT * p->kept * 4);
    return 32 * round_up(count, 8) + gpu_sort_scratch_bytes(count);
}

CUDA_VARIANT(sort_lines_cuda);
CUDA_VARIANT(sort_follow_cuda);

#ifndef __cplusplus
extern const cleave_kernel sort_lines_kernel, sort_follow_kernel;
#endif

#endif
