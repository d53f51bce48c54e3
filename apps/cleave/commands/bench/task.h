/* One task of `cleave bench tasks`, for the CPU and the GPU. Its peers share the arithmetic.
 *
 * Each point has a block, one cache line, which says how many steps have been taken there and
 * which point it is. A task checks both in each block that it reads, and writes its own. */
#ifndef CLEAVE_APP_BENCH_TASK_H
#define CLEAVE_APP_BENCH_TASK_H

#include <cleave/task.h>

#define BLOCK_WORDS 8
#define MOST_INPUT_RUNS 16

typedef struct interval {
    int64_t begin, end;
} interval;

typedef struct point_list {
    int count;
    interval runs[MOST_INPUT_RUNS];
} point_list;

typedef struct task_params {
    int64_t point, step, work;
    int64_t period; /* a replayed task also stands for steps this far apart; else 0 */
    point_list inputs;
} task_params;

/* Only the runs in use are passed. */
static inline size_t params_size(int runs) {
    return offsetof(task_params, inputs.runs) + (size_t)runs * sizeof(interval);
}

/* The task's own block, and the first block of each run. */
typedef struct task_blocks {
    int64_t *out;
    const int64_t *in[MOST_INPUT_RUNS];
} task_blocks;

static inline void find_blocks(const cleave_call *call, task_blocks *blocks) {
    blocks->out = (int64_t *)call->args[0].data;
    for (int i = 0; i < ((const task_params *)call->params)->inputs.count; i++)
        blocks->in[i] = (const int64_t *)call->args[1 + i].data;
}

/* `work` rounds of arithmetic, each of which needs the one before, give a task its duration.
 * Returns taken + 1, in a way that the compiler cannot see through. */
static inline CLEAVE_HOST_DEVICE int64_t count_slowly(int64_t taken, int64_t work) {
    uint64_t odd = 2 * (uint64_t)taken + 1;
    for (int64_t round = 0; round < work; round++)
        odd = (odd * odd + 2) ^ (odd >> 32 << 1);
    return taken + (odd != 0);
}

/* Before the first step all words are zero. */
static inline CLEAVE_HOST_DEVICE bool block_holds(const int64_t *block, int64_t point,
                                                  int64_t taken) {
    return block[0] == taken && block[BLOCK_WORDS - 1] == taken * (point + 1);
}

/* Returns false, and writes nothing, if an input is not the one that the task is due. */
static inline CLEAVE_HOST_DEVICE bool run_task(const task_params *p, const task_blocks *blocks) {
    int64_t taken = p->inputs.count > 0 ? blocks->in[0][0] : p->step;
    if (taken != p->step && (p->period == 0 || taken < p->step || (taken - p->step) % p->period))
        return false;
    for (int i = 0; i < p->inputs.count; i++) {
        interval run = p->inputs.runs[i];
        for (int64_t point = run.begin; point < run.end; point++)
            if (!block_holds(blocks->in[i] + (point - run.begin) * BLOCK_WORDS, point, taken))
                return false;
    }
    blocks->out[0] = count_slowly(taken, p->work);
    for (int i = 1; i < BLOCK_WORDS; i++)
        blocks->out[i] = blocks->out[0] * (p->point + 1);
    return true;
}

#endif
