/* Most significant digit first, with digits taken from the range that the keys really span. Within
 * a narrow range most data is close to uniform, so two passes leave about one key in each bin, and
 * an insertion sort finishes. Other data takes more passes, each of which uses up 5 bits or more.
 */
#include "ops/sort/radix.h"

#include "ops/base/loop.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define LANES 4
#define RANGE_LANES 16
#define LONGEST_INSERTION 31 /* one below a power of two */
#define MOST_DIGIT_BITS 12
/* A longer run is cut into bins of about 2^BIN_BITS keys, which fit the first-level cache. */
#define LONGEST_FINAL_PASS 2048
#define BIN_BITS 10
#define LEAST_DIGIT_BITS 5
#define MOST_STREAM_BITS 10

static key_run advanced(key_run run, int64_t by) {
    return (key_run){run.keys + by, run.positions ? run.positions + by : NULL};
}

static int bit_length(uint64_t value) {
    return 64 - __builtin_clzll(value);
}

/* The largest key so far stays in a register, which orders neighbours without a branch. */
static void insert_keys(uint64_t *to, const uint64_t *from, int64_t count) {
    uint64_t largest = from[0], second = 0;
    for (int64_t i = 1; i < count; i++) {
        uint64_t key = from[i], smaller = key < largest ? key : largest;
        largest = key < largest ? largest : key;
        if (__builtin_expect(smaller >= second, 1)) {
            to[i - 1] = second = smaller;
            continue;
        }
        int64_t at = i - 1;
        for (; at > 0 && to[at - 1] > smaller; at--)
            to[at] = to[at - 1];
        to[at] = smaller;
    }
    to[count - 1] = largest;
}

/* `to` may be `from`. */
static void insertion_sort(key_run to, key_run from, int64_t count) {
    if (!from.positions && count > 0)
        insert_keys(to.keys, from.keys, count);
    for (int64_t i = 0; from.positions && i < count; i++) {
        uint64_t key = from.keys[i];
        int64_t position = from.positions[i], at = i;
        for (; at > 0 && to.keys[at - 1] > key; at--) {
            to.keys[at] = to.keys[at - 1];
            to.positions[at] = to.positions[at - 1];
        }
        to.keys[at] = key;
        to.positions[at] = position;
    }
}

typedef struct digit {
    uint64_t lowest;
    int shift;
    int64_t bins; /* 1 if the keys are all equal */
} digit;

typedef struct key_range {
    uint64_t lowest, highest;
} key_range;

/* In several lanes, so that no comparison waits for the one before. */
WIDEST_VECTORS static key_range range_of(const uint64_t *keys, int64_t count) {
    uint64_t lows[RANGE_LANES], highs[RANGE_LANES];
    memcpy(lows, keys + count - RANGE_LANES, sizeof lows);
    memcpy(highs, lows, sizeof highs);
    for (int64_t i = 0; i + RANGE_LANES < count; i += RANGE_LANES)
#pragma GCC unroll 2
        for (int l = 0; l < RANGE_LANES; l++) {
            lows[l] = keys[i + l] < lows[l] ? keys[i + l] : lows[l];
            highs[l] = keys[i + l] > highs[l] ? keys[i + l] : highs[l];
        }
    key_range range = {UINT64_MAX, 0};
#pragma GCC unroll 2
    for (int l = 0; l < RANGE_LANES; l++) {
        range.lowest = lows[l] < range.lowest ? lows[l] : range.lowest;
        range.highest = highs[l] > range.highest ? highs[l] : range.highest;
    }
    return range;
}

static digit choose_digit(const uint64_t *keys, int64_t count) {
    key_range range = range_of(keys, count);
    uint64_t lowest = range.lowest, highest = range.highest;
    int64_t bits =
        count <= LONGEST_FINAL_PASS
            ? min64(bit_length((uint64_t)(count + count / 2)), MOST_DIGIT_BITS)
            : min64(max64(bit_length((uint64_t)count - 1) - BIN_BITS + 1, LEAST_DIGIT_BITS),
                    MOST_STREAM_BITS);
    int shift = (int)max64(bit_length((highest - lowest) | 1) - bits, 0);
    return (digit){lowest, shift, (int64_t)((highest - lowest) >> shift) + 1};
}

/* Turns sizes into starts, for whole LANES of bins. Returns all the sizes' bits together. */
static uint32_t accumulate(uint32_t *bins, int64_t count) {
#ifdef __x86_64__
    __m128i total = _mm_setzero_si128(), bits = total;
    for (__m128i *at = (void *)bins, *end = at + count / LANES; at < end; at++) {
        __m128i sizes = _mm_loadu_si128(at), sums = _mm_add_epi32(sizes, _mm_slli_si128(sizes, 4));
        sums = _mm_add_epi32(sums, _mm_slli_si128(sums, 8));
        _mm_storeu_si128(at, _mm_add_epi32(total, _mm_sub_epi32(sums, sizes)));
        total = _mm_add_epi32(total, _mm_shuffle_epi32(sums, 0xFF));
        bits = _mm_or_si128(bits, sizes);
    }
    bits = _mm_or_si128(bits, _mm_srli_si128(bits, 8));
    return (uint32_t)_mm_cvtsi128_si32(_mm_or_si128(bits, _mm_srli_si128(bits, 4)));
#else
    uint32_t total = 0, bits = 0;
    for (int64_t bin = 0; bin < count; bin++) {
        uint32_t size = bins[bin];
        bins[bin] = total;
        total += size;
        bits |= size;
    }
    return bits;
#endif
}

ALWAYS_INLINE void move_keys(key_run to, key_run from, int64_t count, digit d, uint32_t *next,
                             bool prefetches) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = from.keys[i];
        uint32_t at = next[(key - d.lowest) >> d.shift]++;
        to.keys[at] = key;
        if (from.positions)
            to.positions[at] = from.positions[i];
        if (prefetches)
            __builtin_prefetch((void *)((uintptr_t)&to.keys[at] + 64), 1); // NOLINT
    }
}

/* Leaves the end of each bin in `ends`, and says whether any is too long for insertion. */
static bool distribute(key_run to, key_run from, int64_t count, digit d, uint32_t *ends) {
    int64_t bins = round_up(d.bins, LANES);
    memset(ends, 0, (size_t)bins * sizeof *ends);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        ends[(from.keys[i] - d.lowest) >> d.shift]++;
    bool has_long_bins = accumulate(ends, bins) > LONGEST_INSERTION;
    if (count > LONGEST_FINAL_PASS)
        move_keys(to, from, count, d, ends, true);
    else
        move_keys(to, from, count, d, ends, false);
    return has_long_bins;
}

/* Sorts `from` into `result`, which is either `from` or `other`. */
static void sort_into(key_run result, key_run from, key_run other, int64_t count) {
    digit d = count > LONGEST_INSERTION ? choose_digit(from.keys, count) : (digit){.bins = 1};
    if (d.bins == 1) {
        insertion_sort(result, from, count);
        return;
    }
    uint32_t ends[1 << MOST_DIGIT_BITS];
    bool has_long_bins = distribute(other, from, count, d, ends) && d.shift > 0;
    int64_t done = 0;
    for (int64_t bin = 0, begin = 0; has_long_bins && bin < d.bins; begin = ends[bin++]) {
        if (ends[bin] - begin <= LONGEST_INSERTION)
            continue;
        insertion_sort(advanced(result, done), advanced(other, done), begin - done);
        sort_into(advanced(result, begin), advanced(other, begin), advanced(from, begin),
                  ends[bin] - begin);
        done = ends[bin];
    }
    insertion_sort(advanced(result, done), advanced(other, done), count - done);
}

void radix_sort(key_run run, key_run spare, int64_t count) {
    sort_into(run, run, spare, count);
}
