/* The stencil of `cleave bench tasks`, as its peers run it. They check only the final counts. */
#ifndef CLEAVE_BENCH_STENCIL_H
#define CLEAVE_BENCH_STENCIL_H

#include "bench/task.h"

/* Sets a block to one more than the least count that it reads, so every count equals the number of
 * steps only if every task ran, in order. */
static inline void stencil_step(int64_t *out, int64_t left, int64_t middle, int64_t right,
                                int64_t work) {
    int64_t least = left < middle ? left : middle;
    int64_t count = count_slowly(right < least ? right : least, work);
    for (int i = 0; i < BLOCK_WORDS; i++)
        out[i] = count;
}

#endif
