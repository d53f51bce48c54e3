/* What a dry run takes the indices to be: uniformly random, and a permutation if they are as many
 * as the rows. */
#ifndef CLEAVE_OPS_INDEX_ASSUME_H
#define CLEAVE_OPS_INDEX_ASSUME_H

#include "ops/index/kernels.h"

/* Says so in the run's report. */
void assume_random_indices(cleave_runtime *rt);

typedef struct assumed_chunk {
    int64_t rows, indices; /* of the whole job */
    int64_t length;
    bool combines, has_gpu;
} assumed_chunk;

/* Writes the tail of the chunk's row of a table, and returns its number of slots. */
int64_t assume_chunk(const assumed_chunk *chunk, uint32_t *tail);

/* How many of `count` indices name the first `some` of the rows. */
static inline int64_t assumed_share(int64_t count, int64_t some, int64_t rows) {
    return some < rows ? (int64_t)((double)count * ((double)some / (double)rows)) : count;
}

/* Fills a plan's table. */
void assume_table(cleave_runtime *rt, const routing *r, const cleave_buffer *table);

/* Fills a buffer of indices. */
void assume_indices(const index_params *p, const cleave_buffer *index);

#endif
