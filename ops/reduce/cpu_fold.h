/* How the CPU kernel folds consecutive elements in the order of job.h. */
#ifndef CLEAVE_OPS_REDUCE_CPU_FOLD_H
#define CLEAVE_OPS_REDUCE_CPU_FOLD_H

#include "ops/reduce/loops.h"

#define STRIP_WIDTH 1024

typedef struct worker {
    reduce_job job;
    sum_loops sums;
    each_loop fold_wide;
    key_loops keys;
    turn_loop turn; /* may be NULL */
    bool adds;
    number_type wide;
    int64_t wide_size;
    char *scratch;
} worker;

const loop_table *fastest_loops(void);

/* Sets all but the scratch, for a call such as reduce_cpu takes. */
void worker_start(worker *w, const cleave_call *call);

/* Whether the job is a sum that `sums` has the loops for. */
static inline bool only_adds(const worker *w) {
    return w->adds && wide_type_of(w->job.step.in_type) == w->wide;
}

void fill_with_identity(const worker *w, char *values, int64_t count);

/* Folds element i into wide value i, for at most STRIP_WIDTH of them. */
void fold_each(const worker *w, char *values, const char *elements, int64_t count);

void store_wide(const worker *w, sequence s, int64_t block, const char *wide);

/* Folds a block's lanes together, and stores its value. */
void finish_block(const worker *w, sequence s, int64_t block, char *lanes);

/* A place in a sequence, and the lanes of the block that it is in. */
typedef struct fold_cursor {
    _Alignas(64) wide_complex lanes[LANES];
    int64_t position;
} fold_cursor;

/* Takes the next `count` elements, and stores the value of each block that they complete. Those
 * outside the job's part of the sequence are passed over. A cursor starts where a block does, or
 * before the first. */
void fold_onwards(const worker *w, sequence s, fold_cursor *cursor, const char *elements,
                  int64_t count, bool prefetches);

#endif
