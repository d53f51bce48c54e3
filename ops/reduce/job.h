/* One task of a reduction, as its CPU and GPU kernels see it.
 *
 * Each result comes from a *sequence* of elements: those along the axis, or all in C order. A task
 * cuts its sequences into *blocks* and gives one value for each; those values are the sequences of
 * the next level, until one block is left.
 *
 * Within a block, lane l folds elements l, l + LANES, ... in turn, starting from the identity.
 * Then, for w = LANES / 2, ..., 2, 1, each lane l < w folds in lane l + w unless that had no
 * element. Every kernel keeps to this order, which is all that reproducible sums rest on. */
#ifndef CLEAVE_OPS_REDUCE_JOB_H
#define CLEAVE_OPS_REDUCE_JOB_H

#include "ops/base/kernel.h"
#include "ops/reduce/element.h"

#include <cleave/reduce.h>

#define LANES 32

/* The first level of a reduction to one value takes long blocks, which leave the fewest values.
 * All else takes short ones: a block that straddles two partitions moves, for every sequence. */
#define LONG_BLOCK 4096
#define SHORT_BLOCK 512

/* A task's parameters. Its arguments are the input and, with the same axes, the values. */
typedef struct reduce_step {
    cleave_reduction op;
    number_type in_type, result_type;
    int axis;               /* or CLEAVE_ALL_AXES, and then the values have one axis */
    bool is_first, is_last; /* level */
    bool is_time;           /* the elements are times, and `in_type` is int64 */
    bool has_one_result;    /* the values of all sequences go into it */
    bool by_index;          /* indices follow the elements, and of equal ones the least wins */
    int64_t block;
    int64_t skip, length; /* the part of each sequence to reduce, which starts a block */
    int64_t total;        /* the elements behind one final result */
    /* What argmin reports for the first element taken, and how that grows along each axis.
     * Along a whole it grows by 1. */
    int64_t first_index, index_strides[CLEAVE_MAX_DIMS];
} reduce_step;

typedef struct job_axis {
    int64_t count, in_stride, out_stride, index_stride;
} job_axis;

/* Axes, the outermost first, merged where they continue one another. There is at least one. */
typedef struct job_axes {
    int depth;
    job_axis axis[CLEAVE_MAX_DIMS];
} job_axes;

typedef struct reduce_job {
    reduce_step step;
    const char *in;
    char *out;
    number_type key_type; /* with `flip`, how extremes are ordered: see element.h */
    int64_t flip;
    int64_t item_size; /* of one element, without the index that may follow it */
    int64_t sequences, blocks, out_block_stride;
    int64_t index_step; /* from one element of a sequence to the next */
    job_axes kept;      /* from one sequence to another, in the order of the input's memory */
    job_axes along;     /* through one sequence */
    bool across;        /* neighbouring sequences lie closer than neighbouring elements of one */
} reduce_job;

/* Where one sequence and its values are. */
typedef struct sequence {
    const char *in;
    char *out;
    int64_t first_index;
} sequence;

#ifdef __cplusplus
extern "C" {
#endif
void describe_reduction(const cleave_call *call, reduce_job *job);
#ifdef __cplusplus
}
#endif

cleave_status reduce_cpu(const cleave_call *call);
CUDA_VARIANT(reduce_cuda);

ELEMENT_FUNCTION bool gives_index(cleave_reduction op) {
    return op == CLEAVE_ARGMIN || op == CLEAVE_ARGMAX;
}

ELEMENT_FUNCTION bool finds_extreme(cleave_reduction op) {
    return op == CLEAVE_MIN || op == CLEAVE_MAX || gives_index(op);
}

/* Whether the order of a block's elements shows in its value. A block of integers of up to 32 bits
 * has an exact sum even as a double. */
ELEMENT_FUNCTION bool order_matters(const reduce_step *step) {
    if (step->op == CLEAVE_MEAN)
        return step->in_type >= NUMBER_UINT64;
    return !finds_extreme(step->op) && step->in_type >= NUMBER_FLOAT16;
}

/* The step of the level after `step`. */
static inline reduce_step step_after(const reduce_step *step) {
    reduce_step next = *step;
    next.is_first = false;
    next.block = SHORT_BLOCK;
    if (!finds_extreme(step->op))
        next.in_type = wide_type_of(step->result_type);
    return next;
}

/* Between the levels of argmin and argmax, an int64 index follows each element. */
ELEMENT_FUNCTION int64_t index_offset(int64_t item_size) {
    return max64(item_size, (int64_t)sizeof(int64_t));
}

ELEMENT_FUNCTION sequence job_sequence(const reduce_job *job, int64_t which) {
    sequence s = {job->in, job->out, job->step.first_index};
    for (int a = job->kept.depth - 1; a >= 0; a--) {
        int64_t rest = a > 0 ? which / job->kept.axis[a].count : 0;
        int64_t position = which - rest * job->kept.axis[a].count;
        s.in += position * job->kept.axis[a].in_stride;
        s.out += position * job->kept.axis[a].out_stride;
        s.first_index += position * job->kept.axis[a].index_stride;
        which = rest;
    }
    return s;
}

/* Elements that follow one another at the innermost stride. */
typedef struct element_run {
    const char *first;
    int64_t count;
} element_run;

/* The run from `position`, which counts from the first element taken, to the end of its row. */
ELEMENT_FUNCTION element_run job_run(const reduce_job *job, sequence s, int64_t position) {
    element_run run = {s.in, 0};
    position += job->step.skip;
    for (int a = job->along.depth - 1; a >= 0; a--) {
        int64_t rest = a > 0 ? position / job->along.axis[a].count : 0;
        position -= rest * job->along.axis[a].count;
        run.first += position * job->along.axis[a].in_stride;
        if (a == job->along.depth - 1)
            run.count = job->along.axis[a].count - position;
        position = rest;
    }
    return run;
}

ELEMENT_FUNCTION int64_t job_stride(const reduce_job *job) {
    return job->along.axis[job->along.depth - 1].in_stride;
}

ELEMENT_FUNCTION int64_t job_block_length(const reduce_job *job, int64_t block) {
    return min64(job->step.block, job->step.length - block * job->step.block);
}

/* Processors differ in the sign and payload of the NaNs that they make, so all become one. */
ELEMENT_FUNCTION void store_real_result(const reduce_step *step, char *to, int part, double value) {
    if (step->op == CLEAVE_MEAN)
        value /= (double)step->total;
    bool is_nan = value != value;
    if (step->result_type == NUMBER_FLOAT16) {
        ((uint16_t *)to)[part] = is_nan ? 0x7E00 : narrow_to_half(value);
    } else if (step->result_type == NUMBER_BFLOAT16) {
        ((uint16_t *)to)[part] = is_nan ? 0x7FC0 : bfloat_from_double(value);
    } else if (step->result_type == NUMBER_FLOAT32 || step->result_type == NUMBER_COMPLEX64) {
        ((uint32_t *)to)[part] = is_nan ? 0x7FC00000u : bits_of_float((float)value);
    } else {
        ((uint64_t *)to)[part] = is_nan ? 0x7FF8000000000000u : bits_of_double(value);
    }
}

ELEMENT_FUNCTION void store_real_fold(const reduce_step *step, char *to, wide_real value) {
    if (step->is_last)
        store_real_result(step, to, 0, value);
    else
        *(wide_real *)to = value;
}

ELEMENT_FUNCTION void store_complex_fold(const reduce_step *step, char *to, wide_complex value) {
    if (step->is_last) {
        store_real_result(step, to, 0, value.re);
        store_real_result(step, to, 1, value.im);
    } else {
        *(wide_complex *)to = value;
    }
}

ELEMENT_FUNCTION void store_fold(const reduce_step *step, char *to, wide_value value) {
    if (step->result_type >= NUMBER_COMPLEX64)
        store_complex_fold(step, to, value.pair);
    else if (step->result_type >= NUMBER_FLOAT16)
        store_real_fold(step, to, value.real);
    else
        *(wide_integer *)to = value.integer;
}

/* The winner is copied as it is, so even the sign of a zero is that of the first extreme. */
ELEMENT_FUNCTION void store_extreme(const reduce_job *job, sequence s, int64_t block,
                                    int64_t position_in_block) {
    const reduce_step *step = &job->step;
    int64_t position = block * step->block + position_in_block;
    const char *winner = job_run(job, s, position).first;
    char *to = s.out + block * job->out_block_stride;
    bool index_alone = gives_index(step->op) && step->is_last;
    if (gives_index(step->op)) {
        int64_t offset = index_offset(job->item_size);
        *(int64_t *)(index_alone ? to : to + offset) =
            step->is_first ? s.first_index + position * job->index_step
                           : *(const int64_t *)(winner + offset);
    }
    if (index_alone)
        return;
    if (job->item_size == 1)
        *to = *winner;
    else if (job->item_size == 2)
        *(uint16_t *)to = *(const uint16_t *)winner;
    else /* no wider than the parts of a complex64 are aligned */
        for (int64_t word = 0; word < job->item_size / 4; word++)
            ((uint32_t *)to)[word] = ((const uint32_t *)winner)[word];
}

#endif
