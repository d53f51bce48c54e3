/* What the GPU kernels of gather and scatter share: reading indices, and walking rows by words. */
#ifndef CLEAVE_OPS_INDEX_ROWS_CUH
#define CLEAVE_OPS_INDEX_ROWS_CUH

#include "ops/index/kernels.h"
#include "ops/index/warp.cuh"

constexpr int BLOCK = 256;
/* A thread starts this many loads before it uses the first, which hides their latency. */
constexpr int BATCH = 4;

/* An array of integers of any type, each of which names one of `rows` rows. */
struct index_array {
    const void *data;
    int64_t rows, wrap;
    int size, sign_shift;
    uint32_t bias; /* taken from 32-bit integers, modulo 2^32 */

    template <int N>
    __device__ void load(const uint32_t (&positions)[N], int64_t (&values)[N]) const {
        if (size == 8)
            return load_as<uint64_t>(positions, values, 0);
        if (size == 4)
            load_as<uint32_t>(positions, values, bias);
        else if (size == 2)
            load_as<uint16_t>(positions, values, 0);
        else
            load_as<uint8_t>(positions, values, 0);
#pragma unroll
        for (int k = 0; k < N; k++)
            values[k] = int64_t(uint64_t(values[k]) << sign_shift) >> sign_shift;
    }

    __device__ uint64_t row_of(int64_t value) const {
        return index_resolve(value, wrap);
    }

    __device__ bool has(uint64_t row) const {
        return row < uint64_t(rows);
    }

    template <typename T, int N>
    __device__ void load_as(const uint32_t (&positions)[N], int64_t (&values)[N], T less) const {
#pragma unroll
        for (int k = 0; k < N; k++)
            values[k] = int64_t(T(static_cast<const T *>(data)[positions[k]] - less));
    }
};

static inline index_array callers_indices(const index_params &p, const cleave_buffer &index) {
    const int size = int(number_size(p.index_type));
    const bool is_signed = number_kind(p.index_type) == CLEAVE_KIND_INT;
    return {index.data, p.rows, index_wrap(&p), size, is_signed ? 64 - 8 * size : 0, 0};
}

/* A lane's place in consecutive rows of `words` words, which a warp crosses without dividing. */
struct word_cursor {
    uint32_t row, word;

    __device__ word_cursor(int64_t at, uint32_t words) {
        row = uint32_t(words == 1 ? at : at / words);
        word = uint32_t(at) - row * words;
    }

    /* `step` is word_cursor(WARP, words). */
    __device__ void advance(word_cursor step, uint32_t words) {
        word += step.word;
        row += step.row + (word >= words);
        word -= word >= words ? words : 0;
    }
};

/* A lane's share of BATCH * WARP consecutive words, from its own `first`, in `count` rows. Past the
 * end it names the last row again, so that loads need no branch. */
struct row_batch {
    uint32_t positions[BATCH], columns[BATCH];
    bool exists[BATCH];

    __device__ row_batch(int64_t first, uint32_t count, uint32_t words) {
        const word_cursor step(WARP, words);
        word_cursor at(first, words);
#pragma unroll
        for (int k = 0; k < BATCH; k++, at.advance(step, words)) {
            exists[k] = at.row < count;
            positions[k] = min(at.row, count - 1);
            columns[k] = at.word;
        }
    }
};

/* Calls launch(Word()) with the widest word that divides `bits`: addresses and sizes, or-ed. */
template <typename Launch>
cleave_status with_word(uint64_t bits, Launch launch) {
    return bits % 16 == 0  ? launch(uint4())
           : bits % 8 == 0 ? launch(uint64_t())
           : bits % 4 == 0 ? launch(uint32_t())
           : bits % 2 == 0 ? launch(uint16_t())
                           : launch(uint8_t());
}

/* One chunk's entries in one shard, sorted by row. They may come from another GPU, and are garbage
 * if that collective was aborted (N14), so kernels check the rows. */
struct sorted_segment {
    const uint32_t *offsets;
    const void *values;
    void *data;
    uint32_t count, rows, first_offset;
    bool is_fresh; /* the rows hold nothing yet, so a fold starts from its identity */
};

/* A chunk's rows in order, with the positions that they came from, and the plan to make of them. */
struct sorted_chunk {
    const uint32_t *rows, *positions;
    uint32_t count;
    uint32_t *offsets, *route, *slot_count;
    uint32_t *scratch; /* as CUB's; none is needed for a short chunk */
};

/* Gives each run of equal rows one slot, and writes the route that routing.h describes. */
cleave_status number_runs(const cleave_call *call, const sorted_chunk &chunk);

/* Folds a segment's rows into its shard, in order. `window_totals` is NULL, or has a row for each
 * FOLD_WINDOW entries, which may then be regrouped. */
cleave_status fold_segment(const cleave_call *call, const sorted_segment &segment,
                           void *window_totals);

#endif
