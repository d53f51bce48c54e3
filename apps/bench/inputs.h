/* What every contestant is given. Values follow from their positions, so a check needs no copy. */
#ifndef CLEAVE_BENCH_INPUTS_H
#define CLEAVE_BENCH_INPUTS_H

#include "contestant.h"

/* The setting "threads", which the script makes the number of cores. */
int thread_count(void);

/* Untouched memory on huge pages. It is never freed. */
void *allocate(int64_t bytes);
void zero_in_parallel(void *memory, int64_t bytes);

static inline uint64_t scramble(uint64_t bits) {
    bits = (bits + 1) * 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93u;
    return bits ^ bits >> 32;
}

/* From the settings "rows", "row_bytes" (a multiple of 4) and "pattern": random, sorted, reversed,
 * blocked or skewed. There are as many indices as rows. */
typedef struct gather_input {
    int64_t rows, row_bytes;
    uint32_t *data;
    int64_t *index;
} gather_input;

gather_input make_gather_input(void);
bool is_gathered(const gather_input *input, const uint32_t *out);
bool is_scattered(const gather_input *input, const uint32_t *out);

/* Whole numbers, which add up exactly in any order. */
double *make_values(int64_t count);

#endif
