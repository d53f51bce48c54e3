/* The CPU's inner loops over contiguous elements: a table of them for each instruction set. */
#ifndef CLEAVE_OPS_REDUCE_LOOPS_H
#define CLEAVE_OPS_REDUCE_LOOPS_H

#include "ops/reduce/job.h"

#include <stdatomic.h>

/* Addresses are integers, since they may pass the array's end. */
static inline void prefetch_at(const void *base, int64_t offset, size_t bytes) {
    for (uintptr_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset + at)); // NOLINT
}

/* Some cores draw more from memory in several streams than in one, but the order of a sum is fixed.
 * So for each line that a loop takes from one window of addresses, it asks for a line of the next
 * window, from each of its pages in turn. */
static inline void prefetch_in_streams(const void *elements, size_t bytes) {
    const uintptr_t line = CACHE_LINE, streams = 4, window = streams * 4096;
    const uintptr_t step = bytes < streams * line ? line : streams * line;
    uintptr_t address = (uintptr_t)elements, offset = address % window;
    for (uintptr_t at = 0; at < bytes; at += line) {
        uintptr_t taken = offset / step * step / line + at / line;
        uintptr_t wanted = address - offset + window + taken % streams * (window / streams) +
                           taken / streams * line;
        __builtin_prefetch((const void *)wanted); // NOLINT(performance-no-int-to-ptr)
    }
}

/* AMD's cores fill the bus from one stream, and lose a sixth of their speed to several. */
static inline void prefetch_ahead(const void *elements, size_t bytes) {
#ifdef __x86_64__
    if (__builtin_cpu_is("amd")) {
        prefetch_at(elements, 2048, bytes);
        return;
    }
#endif
    prefetch_in_streams(elements, bytes);
}

typedef void (*each_loop)(void *restrict wide, const void *restrict elements, int64_t count);

typedef struct sum_loops {
    each_loop add_each; /* adds element i to wide value i */
    /* The same for several runs in turn, which are `apart` bytes apart. It prefetches what lies
     * `ahead` bytes on. */
    void (*add_runs)(void *restrict wide, const char *restrict elements, int64_t count,
                     int64_t runs, int64_t apart, int64_t ahead);
    /* Adds at most 128 rounds of LANES elements to the lanes. */
    void (*add_rounds)(void *restrict lanes, const void *restrict elements, int64_t rounds,
                       bool prefetches);
} sum_loops;

/* Gives the lanes of one block whose terms are x[i] * y[i]. */
typedef void (*product_loop)(wide_real *restrict lanes, const void *x, const void *y,
                             int64_t count);

typedef struct key_loops {
    /* The least key of at least one element. */
    widest_key (*least)(const void *elements, int64_t count, int64_t flip);
    /* The first element that has this key. There is one. */
    int64_t (*find)(const void *elements, int64_t count, int64_t flip, widest_key key);
    /* Where element i beats key i, or if `row` is 0, replaces that key and notes the row. */
    void (*improve)(void *restrict keys, int16_t *restrict rows, const void *restrict elements,
                    int64_t count, int64_t flip, int16_t row);
} key_loops;

/* Copies a line's worth of dense columns, `stride` apart, to a multiple of 4 rows that are
 * `pitch` apart. It prefetches what lies `ahead` bytes on. */
typedef void (*turn_loop)(char *restrict to, int64_t pitch, const char *restrict from,
                          int64_t stride, int64_t rows, int64_t ahead);

typedef struct loop_table {
    turn_loop turn_words, turn_long_words; /* optional, for elements of 4 and 8 bytes */
    sum_loops sums[NUMBER_NONE];
    each_loop multiply_each[NUMBER_NONE];  /* for the wide types only */
    each_loop and_each, or_each, xor_each; /* for wide integers */
    key_loops keys[NUMBER_NONE];
    product_loop double_products, float_products, exact_float_products;
} loop_table;

/* Lets a test run the portable loops on any processor. */
extern atomic_bool reduce_avoids_avx2;

extern const loop_table portable_loops;
#ifdef __x86_64__
extern const loop_table avx2_loops;
#endif

#endif
