/* How the specialised kernel walks a task's inputs, as plain data for the host and the GPU.
 *
 * A *slot* is one block of one sequence, and gives one value. Some threads share a slot, and each
 * holds some of its lanes. Threads that are neighbours read neighbours in memory: the same lane of
 * `width` slots, or else lanes of one slot. Where that would be runs of a few bytes, the thread
 * block first computes all its terms in order, into a *tile* in shared memory. */
#ifndef CLEAVE_OPS_REDUCE_SPECIALISED_LAYOUT_H
#define CLEAVE_OPS_REDUCE_SPECIALISED_LAYOUT_H

#include "ops/base/divider.h"
#include "ops/base/loop_nest.h"
#include "ops/reduce/job.h"

#define MOST_SLOT_THREADS 256 /* of a thread block */

/* With these, the layout and a program fit the 4 KiB of a kernel's parameters. */
#define MOST_WALKED_AXES 8

/* An axis has a stride for the values, for each input, and for argmin's index. */
#define INDEX_STRIDE LOOP_OPERANDS

/* What a kernel is compiled for. It holds no lengths or strides, so one kernel serves many. */
typedef struct slot_form {
    cleave_reduction op;
    number_type source_type, in_type, result_type, key_type;
    int64_t flip;
    gpu_rule rule;
    bool is_last, centres;
    int slot_depth, along_depth;
    int block_axis;     /* among the slots' axes, or -1 if a sequence is one block */
    int threads, lanes; /* of a slot; of a thread */
    int width, groups;  /* a thread block has so many groups of `width` slots */
    int batch;          /* terms that a thread loads before it needs one */
    int length;         /* of every slot, if they are short; else 0 */
    int pitch;          /* from slot to slot in the tile, in terms; 0 without a tile */
    int input_count;
    unsigned fixed, dense; /* a bit for each input that a sequence never moves in, or by elements */
    /* Of the inputs, after the size of what the program gives. */
    int sizes[INDEX_STRIDE + 1], alignments[INDEX_STRIDE + 1];
} slot_form;

/* A stride is given less what the axis inside covers. So an offset is the sum of each stride times
 * a quotient of the position, with no remainders. */
typedef struct walked_axis {
    divider count;
    int64_t carries[INDEX_STRIDE + 1];
} walked_axis;

/* What a kernel is told at its launch. */
typedef struct slot_layout {
    int64_t origins[INDEX_STRIDE + 1];
    int64_t total;
    double correction;
    uint32_t slots, skip, length, block;
    walked_axis axes[MOST_WALKED_AXES]; /* the slots', then a sequence's, each innermost first */
} slot_layout;

#endif
