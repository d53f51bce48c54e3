/* How a GPU reduces short sequences, columns and narrow elements: a thread block copies a *tile* of
 * the input to shared memory, 16 bytes at a time, and its threads reduce that.
 *
 * The input is seen as *groups*. A group is one block of each of the sequences that lie side by
 * side in memory, so a row of it has an element from each *column*. Along the innermost axis there
 * is one column. A tile is several whole groups, or a strip of one group's columns, and has a
 * *slot* for each value that it gives. If its rows do not fit, it is copied in several passes. If
 * it has more slots than its threads can hold, they take those in several *rounds*.
 *
 * What is copied is a list of *runs* of consecutive bytes: one for each row of a strip, one for
 * each group, or one for all if the groups are small and follow one another. A run keeps its
 * address modulo 16, so that any alignment is copied in whole vectors. */
#ifndef CLEAVE_OPS_REDUCE_TILE_H
#define CLEAVE_OPS_REDUCE_TILE_H

#include "ops/base/divider.h"
#include "ops/reduce/job.h"

#define TILE_THREADS 256
#define VECTOR_BYTES 16

/* With a table of a run for each thread, this is within the 48 KiB that every GPU allows. */
#define MOST_TILE_BYTES (44 * 1024)

/* Where the order matters, a thread holds this many of a block's lanes. */
#define LANES_PER_THREAD 8

typedef enum run_kind {
    RUN_FOR_EACH_ROW,
    RUN_FOR_EACH_GROUP,
    RUN_FOR_ALL
} run_kind;

typedef struct tile_plan {
    const char *in;
    const char *dense_begin, *dense_end; /* bytes that may all be read; NULL if there are gaps */
    job_axis outer, columns;
    int64_t row_stride;
    int item_stride; /* an element, with the index that may follow it */
    int groups, longest, last_length;
    divider blocks, strips;
    int tiles, tile_groups;
    divider tile_columns;
    int slot_shift; /* 2 to this power threads share a slot */
    int pass_rows;
    /* A round goes on by `round_length` columns of a strip, or else groups. `round_axis` is that of
     * the input, and `round_pitch` its stride in shared memory. */
    int round_length, round_pitch;
    job_axis round_axis;
    bool in_words;        /* each slot's elements are consecutive, and fill aligned 32-bit words */
    bool has_short_slots; /* of a few narrow elements, and one thread takes each alone */
    run_kind runs;
    divider run_vectors; /* the most that one run touches */
    /* In shared memory: */
    int run_pitch, group_pitch, row_pitch, bytes;
} tile_plan;

#ifdef __cplusplus
extern "C" {
#endif
/* False for a job that is better read straight from memory, or whose elements are not adjacent. */
bool tile_plan_make(const reduce_job *job, const cleave_buffer *in, tile_plan *plan);
#ifdef __cplusplus
}

cleave_status reduce_tiles_cuda(const cleave_call *call, const reduce_job &job,
                                const tile_plan &plan);
#endif

#endif
