/* Runs a program (program.h) on the CPU. */
#ifndef CLEAVE_OPS_ELEMENTWISE_PROGRAM_CPU_H
#define CLEAVE_OPS_ELEMENTWISE_PROGRAM_CPU_H

#include "ops/base/loop_order.h"
#include "ops/elementwise/program_passes.h"

/* The kernel whose parameters are a program, and whose arguments are its output and its inputs. */
cleave_status program_cpu(const cleave_call *call);

/* For other kernels, of which each call starts one runner. It needs no freeing, must not be copied,
 * and is large: keep it on a worker's stack, not on that of the library's caller. */
typedef struct program_runner {
    pass_list list;
    int operand_count;
    int64_t piece_length, block_length;
    char *slots[SLOT_COUNT];
    char *buffers[LOOP_OPERANDS], *spare; /* of a block's length */
    /* What a buffer holds, so that an input which is broadcast is fetched only when it changes. */
    struct held {
        int64_t offset, rows, columns;
    } holds[LOOP_OPERANDS];
    const loop_operand *operands;
    int64_t row_length;
    bool streams; /* long runs of the output go past the caches */
    char room[96 * KIB] __attribute__((aligned(CACHE_LINE)));
} program_runner;

/* No later run may have over `most_elements`; a small number makes the start quicker. */
void program_runner_start(program_runner *r, const program *p, int64_t most_elements);

/* Computes `count` consecutive elements of type p->out. Input k, from 1, begins at inputs[k] and
 * steps by strides[k] bytes. What follows it in memory is prefetched. */
void program_run(program_runner *r, void *out, const char *const *inputs, const int64_t *strides,
                 int64_t count);

/* Computes a whole nest, in the order that suits memory. Short rows are taken several at a time. */
void program_run_nest(program_runner *r, const loop_nest *nest,
                      const loop_operand operands[LOOP_OPERANDS]);

#endif
