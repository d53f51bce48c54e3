/* A CPU takes a *strip* of neighbouring sequences at a time, in batches of positions that fit its
 * first cache. A batch is widened, computed on and narrowed there. */
#ifndef CLEAVE_OPS_SCAN_CPU_STRIP_H
#define CLEAVE_OPS_SCAN_CPU_STRIP_H

#include "ops/scan/cpu_loops.h"
#include "ops/scan/job.h"

#define BATCH_WORDS 1024
#define STRIP_STATE_WORDS (SCAN_LEVELS * BATCH_WORDS)

typedef struct __attribute__((aligned(CACHE_LINE))) batch_storage {
    any_element elements[BATCH_WORDS / 2];
} batch_storage;

typedef struct strip {
    const scan_job *job;
    const scan_loops *loops;
    short_axis sequences;
    int64_t at[SHORT_OPERANDS]; /* where the first sequence is */
    bool is_interleaved;        /* a batch holds a position after another, not a sequence */
    int64_t batch_length;
    const char
        *dense_input;   /* where the last batch lay, if the input goes straight on from there */
    int64_t prefetched; /* bytes from that place */
    batch_storage narrow, in;
    batch_storage out[2];               /* has room for results that are moved on by one position */
    uint64_t states[STRIP_STATE_WORDS]; /* as scan_loops.across has them */
} strip;

void each_strip(const scan_job *job, void (*visit)(strip *s));

/* How many positions from `position` up to `end` make the next batch. Rows end at a round position,
 * which suits the vector loops. */
static inline int64_t strip_batch_length(const strip *s, int64_t position, int64_t end) {
    const int64_t round = (int64_t)1 << (63 - __builtin_clzll((uint64_t)s->batch_length));
    return min64(s->is_interleaved ? s->batch_length : round - (position & (round - 1)),
                 end - position);
}

/* Positions [begin, begin + count) of the task's input, in the batch type. They last until the next
 * call. */
const void *strip_read(strip *s, int64_t begin, int64_t count);

/* Asks for as many further elements of the input as are about to be computed on. */
void strip_prefetch(strip *s, int64_t elements);

/* Writes such values to the output. */
void strip_write(strip *s, int64_t begin, int64_t count, const void *values);

static inline scan_state strip_state(const strip *s, int64_t sequence) {
    return state_load(s->job->step.rule, s->states + sequence, s->sequences.count * WORD_BYTES);
}

static inline void strip_set_state(strip *s, int64_t sequence, const scan_state *state) {
    state_store(s->job->step.rule, s->states + sequence, s->sequences.count * WORD_BYTES, state);
}

/* Gives every sequence the state of no elements. */
void strip_reset(strip *s);

/* Takes a batch that starts at `position` into the states. `y` receives its results, or is NULL. */
void strip_advance(strip *s, int64_t position, const void *x, void *y, int64_t count);

/* Give each sequence one value: what its state comes to, or the result of no elements. */
void strip_results(const strip *s, void *values);
void strip_results_of_nothing(const strip *s, void *values);

#endif
