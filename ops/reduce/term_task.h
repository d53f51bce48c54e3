/* A task that computes its terms while it reduces them.
 *
 * A large one on a GPU is a kernel of its own (specialised.h). Otherwise it is *staged*: the
 * program's kernel fills a small buffer, the reduction's kernel empties it, and so on. */
#ifndef CLEAVE_OPS_REDUCE_TERM_TASK_H
#define CLEAVE_OPS_REDUCE_TERM_TASK_H

#include "ops/elementwise/program.h"
#include "ops/reduce/job.h"

/* The parameters. The arguments are the values, the inputs and, where there are GPUs, a buffer. */
typedef struct term_task {
    reduce_step step;
    int input_count, leader; /* the leader is an argument's number */
    number_type source_type; /* of what the program gives */
    /* Each block is a whole sequence, and the terms are the squared distances from its mean. */
    bool centres;
    bool has_program; /* if not, the only input stands for its result */
    struct program program;
} term_task;

static inline size_t term_task_size(const term_task *params) {
    return offsetof(term_task, program) +
           (params->has_program ? program_size(&params->program) : 0);
}

#ifdef __cplusplus
extern "C" {
#endif

/* The size of a buffer for a task of `count` terms: about `most` bytes, but at least a block's. */
int64_t staging_bytes(const term_task *params, int64_t count, int64_t most);

/* Runs the task through a buffer in the memory of its device, by that device's two kernels. */
cleave_status stage_terms(const cleave_call *call, char *buffer, int64_t bytes,
                          cleave_kernel_function compute, cleave_kernel_function reduce);

cleave_status reduce_terms_cpu(const cleave_call *call);

#ifdef __cplusplus
}
#endif

CUDA_VARIANT(reduce_terms_cuda);

#endif
