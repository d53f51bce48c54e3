/* How a GPU thread reads rows to group: a batch at a time, so that its loads are in flight together
 * and it branches on the types once for all of them. */
#ifndef CLEAVE_OPS_GROUPBY_ROWS_CUH
#define CLEAVE_OPS_GROUPBY_ROWS_CUH

#include "ops/groupby/kernel.h"

#include <type_traits>

constexpr int GROUP_THREADS = 384, BATCH = 4, BATCH_ROWS = GROUP_THREADS * BATCH;

/* The slot of a row that adds nothing. It sorts after all others, by any of its bits. */
constexpr uint32_t NO_SLOT = UINT32_MAX;

#define EACH_IN_BATCH(k) _Pragma("unroll") for (int k = 0; k < BATCH; k++)

/* Rows first, first + GROUP_THREADS, ... Slots count from the start of the bucket. */
struct row_batch {
    uint32_t slots[BATCH];
    uint64_t operands[BATCH];
};

/* A thread's rows in one batch: those that are less than `left` beyond its first. */
struct row_span {
    int64_t first;
    int left;

    __device__ row_span(int64_t batch_begin, int64_t end)
        : first(batch_begin + threadIdx.x), left(int(min64(end - first, BATCH_ROWS))) {}

    __device__ bool has(int k) const {
        return k * GROUP_THREADS < left;
    }
};

template <typename Bits>
__device__ void load_sized(const cleave_buffer &column, row_span span, uint64_t (&bits)[BATCH]) {
    if (column.contiguous && span.has(BATCH - 1)) {
        const Bits *from = static_cast<const Bits *>(column.data) + span.first;
        EACH_IN_BATCH (k)
            bits[k] = __ldg(from + k * GROUP_THREADS);
        return;
    }
    /* One copy of the divisions serves the batch, as each element takes the last place in turn. */
#pragma unroll 1
    for (int k = 0; k < BATCH; k++) {
        const int64_t row = span.first + k * GROUP_THREADS;
        for (int i = 1; i < BATCH; i++)
            bits[i - 1] = bits[i];
        bits[BATCH - 1] =
            span.has(k) ? *static_cast<const Bits *>(cleave_element(&column, row)) : 0;
    }
}

__device__ inline void load_bits(const cleave_buffer &column, row_span span,
                                 uint64_t (&bits)[BATCH]) {
    if (column.item_size == 8)
        load_sized<uint64_t>(column, span, bits);
    else if (column.item_size == 4)
        load_sized<uint32_t>(column, span, bits);
    else if (column.item_size == 2)
        load_sized<uint16_t>(column, span, bits);
    else
        load_sized<uint8_t>(column, span, bits);
}

template <int size>
using bits_of_size = std::conditional_t<
    size == 1, uint8_t,
    std::conditional_t<size == 2, uint16_t, std::conditional_t<size == 4, uint32_t, uint64_t>>>;

/* The earliest row with a bad key leaves the largest mark. */
__device__ inline void note_bad_key(tally *table, int64_t row) {
    const unsigned long long mark = TALLY_MOST_TERMS - row;
    if (mark > table->bad_row)
        atomicMax(&table->bad_row, mark);
}

__device__ inline void tally_bad_key(const group_rows &rows, const group_params &p) {
    if (rows.table->bad_row == 0)
        return;
    const int64_t row = TALLY_MOST_TERMS - int64_t(rows.table->bad_row);
    const uint64_t key = number_load(p.key_type, cleave_element(&rows.keys, row)).u;
    const term bad = term_of_bad_key(&rows, &p, row, key);
    tally_merge(rows.table, {1, bad.tier, 0, {bad.digits[0]}});
    rows.table->bad_row = 0;
}

/* The rows as the task was given them. */
struct given_rows {
    group_rows rows;
    group_params params;
    /* Keys are read without their sign, which puts a negative one in the upper half of its type. */
    uint64_t good_keys;
    uint64_t first_key, table_keys; /* the good ones that the task's table has slots for */

    given_rows(const group_rows &given, const group_params &p) : rows(given), params(p) {
        const int bits = 8 * int(rows.keys.item_size) - 1;
        const bool is_signed = number_kind(params.key_type) == CLEAVE_KIND_INT;
        good_keys =
            is_signed && bits < 63 ? min64(params.groups, int64_t(1) << bits) : params.groups;
        first_key = max64(params.first_slot - 1, 0);
        table_keys = max64(min64(params.first_slot + rows.slots - 1, good_keys) - first_key, 0);
    }

    /* The same rows, for `count` slots of the table from `first` on. */
    given_rows for_slots(int64_t first, int64_t count) const {
        given_rows part = *this;
        part.rows.table += first;
        part.rows.slots = count;
        part.params.first_slot += first;
        return {part.rows, part.params};
    }

    template <number_type type, int size>
    __device__ void convert(group_statistic statistic, row_batch &batch) const {
        EACH_IN_BATCH (k) {
            const auto value = bits_of_size<size>(batch.operands[k]);
            if (!group_read_operand(statistic, params.skip_nan, type, &value, &batch.operands[k]))
                batch.slots[k] = NO_SLOT;
        }
    }

    __device__ row_batch read(group_statistic statistic, row_span span) const {
        row_batch batch = {};
        uint64_t keys[BATCH], mask[BATCH];
        const bool needs_values = statistic != GROUP_COUNT || params.skip_nan;
        load_bits(rows.keys, span, keys);
        if (needs_values)
            load_bits(rows.values, span, batch.operands);
        if (rows.mask.data)
            load_sized<uint8_t>(rows.mask, span, mask);
        bool are_plain = !rows.mask.data && span.has(BATCH - 1);
        EACH_IN_BATCH (k) {
            batch.slots[k] = uint32_t(keys[k]) + uint32_t(1 - params.first_slot);
            are_plain &= keys[k] - first_key < table_keys;
        }
        if (!are_plain) {
            EACH_IN_BATCH (k) {
                const bool is_present = span.has(k) && (!rows.mask.data || mask[k]);
                if (!is_present || keys[k] - first_key >= table_keys)
                    batch.slots[k] = NO_SLOT;
                if (is_present && keys[k] >= good_keys && params.first_slot == 0)
                    note_bad_key(rows.table, span.first + k * GROUP_THREADS);
            }
        }
        if (!needs_values)
            return batch;
        switch (params.value_type) {
#define X(name, kind, size, wide)                                                                  \
    case NUMBER_##name:                                                                            \
        if constexpr (NUMBER_##name < NUMBER_COMPLEX64)                                            \
            convert<NUMBER_##name, size>(statistic, batch);                                        \
        break;
            EACH_NUMBER_TYPE(X)
#undef X
        default:
            break;
        }
        return batch;
    }
};

/* Rows that were read before, and then sorted by bucket. */
struct sorted_rows {
    const uint32_t *slots;
    const uint64_t *operands;
    uint32_t slot_mask; /* the bits that count within a bucket */

    __device__ row_batch read(group_statistic statistic, row_span span) const {
        row_batch batch;
        EACH_IN_BATCH (k) {
            const int64_t row = span.first + k * GROUP_THREADS;
            batch.slots[k] = span.has(k) ? __ldg(slots + row) & slot_mask : NO_SLOT;
            batch.operands[k] = span.has(k) && statistic != GROUP_COUNT ? __ldg(operands + row) : 0;
        }
        return batch;
    }
};

#endif
