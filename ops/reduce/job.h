/* One task of a reduction, as its CPU and GPU kernels see it.
 *
 * Each result comes from a *sequence* of elements: those along the axis, or all in C order. A task
 * cuts its sequences into *blocks* and gives one value for each; those values are the sequences of
 * the next level, until one block is left. Of several axes, a level takes the last few, so that
 * each block is a box, and leaves the others to later levels.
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
    unsigned inner_axes;    /* a bit for each later axis that every block spans */
    bool is_first, is_last; /* level */
    bool is_time;           /* the elements are times, and `in_type` is int64 */
    bool has_one_result;    /* the values of all sequences go into it */
    bool by_index;          /* indices follow the elements, and of equal ones the least wins */
    int64_t block;
    int64_t skip, length; /* the part of each sequence to reduce, which starts a block */
    int64_t total;        /* the elements behind one final result */
    double correction;    /* of a variance */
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
    int64_t index_step; /* from one element of a sequence to the next, within a row */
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

/* Gives the members of a job that have these names. */
void step_order_keys(const reduce_step *step, number_type *key_type, int64_t *flip);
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

ELEMENT_FUNCTION bool is_bitwise(cleave_reduction op) {
    return op == CLEAVE_AND || op == CLEAVE_OR || op == CLEAVE_XOR;
}

/* These add booleans. */
ELEMENT_FUNCTION bool counts_truths(cleave_reduction op) {
    return op == CLEAVE_ANY || op == CLEAVE_ALL || op == CLEAVE_COUNT_NONZERO;
}

/* These measure from the mean. */
ELEMENT_FUNCTION bool is_spread(cleave_reduction op) {
    return op == CLEAVE_VAR || op == CLEAVE_STD;
}

ELEMENT_FUNCTION bool adds_squares(cleave_reduction op) {
    return is_spread(op) || op == CLEAVE_NORM;
}

/* Whether the order of a block's elements shows in its value. A block of integers of up to 32 bits
 * has an exact sum even as a double. */
ELEMENT_FUNCTION bool order_matters(const reduce_step *step) {
    if (step->op == CLEAVE_MEAN)
        return step->in_type >= NUMBER_UINT64;
    return !finds_extreme(step->op) && step->in_type >= NUMBER_FLOAT16;
}

/* The rules of rules.cuh, by name and type. */
#define EACH_GPU_RULE(X)                                                                           \
    X(ADD_INTEGERS, fold_rule<wide_integer, false>)                                                \
    X(MULTIPLY_INTEGERS, fold_rule<wide_integer, true>)                                            \
    X(ADD_REALS, fold_rule<wide_real, false>)                                                      \
    X(MULTIPLY_REALS, fold_rule<wide_real, true>)                                                  \
    X(ADD_COMPLEX, fold_rule<wide_complex, false>)                                                 \
    X(MULTIPLY_COMPLEX, fold_rule<wide_complex, true>)                                             \
    X(FOLD_BITS, bitwise_rule)                                                                     \
    X(LOCATE_NARROW, locate_narrow_rule)                                                           \
    X(LOCATE_WORDS, locate_rule<int32_t>)                                                          \
    X(LOCATE_LONG, locate_rule<int64_t>)                                                           \
    X(LOCATE_WIDEST, locate_rule<widest_key>)

typedef enum gpu_rule {
#define X(name, ...) name,
    EACH_GPU_RULE(X)
#undef X
} gpu_rule;

static inline gpu_rule step_gpu_rule(const reduce_step *step) {
    const int64_t size = number_size(step->in_type);
    const bool multiplies = step->op == CLEAVE_PROD;
    if (finds_extreme(step->op))
        return size < 4    ? LOCATE_NARROW
               : size == 4 ? LOCATE_WORDS
               : size == 8 ? LOCATE_LONG
                           : LOCATE_WIDEST;
    if (is_bitwise(step->op))
        return FOLD_BITS;
    if (!order_matters(step))
        return multiplies ? MULTIPLY_INTEGERS : ADD_INTEGERS;
    if (step->in_type >= NUMBER_COMPLEX64)
        return multiplies ? MULTIPLY_COMPLEX : ADD_COMPLEX;
    return multiplies ? MULTIPLY_REALS : ADD_REALS;
}

/* Whether the step's sequences run along an axis. */
static inline bool step_runs_along(const reduce_step *step, int axis) {
    return step->axis == CLEAVE_ALL_AXES || axis == step->axis || step->inner_axes >> axis & 1;
}

/* The step of the level after `step`. */
static inline reduce_step step_after(const reduce_step *step) {
    reduce_step next = *step;
    next.is_first = false;
    next.inner_axes = 0;
    next.block = SHORT_BLOCK;
    if (!finds_extreme(step->op))
        next.in_type = wide_type_of(step->result_type);
    return next;
}

/* Chooses the blocks of a level that reduces a set of axes, of which none is empty. */
static inline void step_choose_blocks(reduce_step *step, unsigned axes, const int64_t *shape) {
    int64_t inner = 1;
    step->inner_axes = 0;
    for (step->axis = CLEAVE_MAX_DIMS - 1;; step->axis--) {
        const unsigned bit = 1u << step->axis;
        if (!(axes & bit))
            continue;
        if (!(axes & (bit - 1)) || inner * shape[step->axis] > SHORT_BLOCK)
            break;
        step->inner_axes |= bit;
        inner *= shape[step->axis];
    }
    step->block = SHORT_BLOCK / inner * inner;
}

/* How many positions along `axis` one block takes. Not for a whole. */
static inline int64_t step_block_extent(const reduce_step *step, const int64_t *shape, int axis) {
    if (axis != step->axis)
        return step->inner_axes >> axis & 1 ? shape[axis] : 1;
    int64_t extent = step->block;
    for (unsigned rest = step->inner_axes; rest != 0; rest &= rest - 1)
        extent /= shape[lowest_bit(rest)];
    return extent;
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
    int64_t index; /* of the first, from that of the sequence */
} element_run;

/* The run from `position`, which counts from the first element taken, to the end of its row. */
ELEMENT_FUNCTION element_run job_run(const reduce_job *job, sequence s, int64_t position) {
    element_run found = {s.in, 0, -job->step.skip * job->index_step};
    position += job->step.skip;
    for (int a = job->along.depth - 1; a >= 0; a--) {
        int64_t rest = a > 0 ? position / job->along.axis[a].count : 0;
        position -= rest * job->along.axis[a].count;
        found.first += position * job->along.axis[a].in_stride;
        found.index += position * job->along.axis[a].index_stride;
        if (a == job->along.depth - 1)
            found.count = job->along.axis[a].count - position;
        position = rest;
    }
    return found;
}

ELEMENT_FUNCTION int64_t job_stride(const reduce_job *job) {
    return job->along.axis[job->along.depth - 1].in_stride;
}

ELEMENT_FUNCTION int64_t job_block_length(const reduce_job *job, int64_t block) {
    return min64(job->step.block, job->step.length - block * job->step.block);
}

/* The result that a fold stands for. */
ELEMENT_FUNCTION double finish_real(const reduce_step *step, double value) {
    if (step->op == CLEAVE_MEAN || is_spread(step->op)) {
        const double count = (double)step->total - step->correction;
        value /= count < 0 ? 0 : count;
    }
    return step->op == CLEAVE_STD || step->op == CLEAVE_NORM ? sqrt(value) : value;
}

/* Processors differ in the sign and payload of the NaNs that they make, so all become one. */
ELEMENT_FUNCTION void store_real_result(const reduce_step *step, char *to, int part, double value) {
    if (step->op != CLEAVE_SUM)
        value = finish_real(step, value);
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

ELEMENT_FUNCTION void store_integer_fold(const reduce_step *step, char *to, wide_integer value) {
    if (!step->is_last || step->result_type >= NUMBER_UINT64)
        *(wide_integer *)to = value;
    else if (step->result_type >= NUMBER_UINT32)
        *(uint32_t *)to = (uint32_t)value;
    else if (step->result_type >= NUMBER_UINT16)
        *(uint16_t *)to = (uint16_t)value;
    else if (step->result_type >= NUMBER_UINT8)
        *(uint8_t *)to = (uint8_t)value;
    else
        *(uint8_t *)to = step->op == CLEAVE_ALL ? value == (wide_integer)step->total : value != 0;
}

ELEMENT_FUNCTION void store_fold(const reduce_step *step, char *to, wide_value value) {
    if (step->result_type >= NUMBER_COMPLEX64)
        store_complex_fold(step, to, value.pair);
    else if (step->result_type >= NUMBER_FLOAT16)
        store_real_fold(step, to, value.real);
    else
        store_integer_fold(step, to, value.integer);
}

/* The winner is copied as it is, so even the sign of a zero is that of the first extreme. */
ELEMENT_FUNCTION void store_located(const reduce_job *job, char *to, const char *winner,
                                    int64_t index) {
    bool index_alone = gives_index(job->step.op) && job->step.is_last;
    if (gives_index(job->step.op))
        *(int64_t *)(index_alone ? to : to + index_offset(job->item_size)) = index;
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

ELEMENT_FUNCTION void store_extreme(const reduce_job *job, sequence s, int64_t block,
                                    int64_t position_in_block) {
    const element_run found = job_run(job, s, block * job->step.block + position_in_block);
    store_located(job, s.out + block * job->out_block_stride, found.first,
                  job->step.is_first || !gives_index(job->step.op)
                      ? s.first_index + found.index
                      : *(const int64_t *)(found.first + index_offset(job->item_size)));
}

#endif
