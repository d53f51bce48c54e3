/* The element logic of grouped reductions. A table has a tally for each group, after one in slot 0
 * for keys that are out of range. A GPU may take a range of its slots at a time. */
#ifndef CLEAVE_OPS_GROUPBY_KERNEL_H
#define CLEAVE_OPS_GROUPBY_KERNEL_H

#include "ops/base/gpu_sort.h"
#include "ops/base/kernel.h"
#include "ops/groupby/tally.h"

typedef enum group_statistic {
    GROUP_COUNT,
    GROUP_INTEGER_SUM,
    GROUP_SUM,
    GROUP_MEAN,
    GROUP_MIN,
    GROUP_MAX
} group_statistic;

typedef struct group_params {
    group_statistic statistic;
    number_type key_type, value_type, result_type;
    bool skip_nan;
    bool is_fresh;    /* the table holds nothing yet, not even zeros */
    int bucket_shift; /* see entry.h */
    int64_t groups, first_slot;
    /* For naming a bad key: the tile's first position in C order, and that of a step on each axis
     */
    int64_t first_position, steps[CLEAVE_MAX_DIMS];
} group_params;

/* The arguments of a task that adds rows. The last is optional. */
enum {
    ADD_TABLE,
    ADD_KEYS,
    ADD_VALUES,
    ADD_SCRATCH,
    ADD_MASK
};

typedef struct group_rows {
    cleave_buffer keys, values, mask; /* without a mask, its `data` is NULL */
    tally *table;
    int64_t slots;
} group_rows;

static inline group_rows group_rows_of(const cleave_call *call) {
    const cleave_buffer *args = call->args;
    group_rows rows = {args[ADD_KEYS], args[ADD_VALUES], args[call->arg_count - 1],
                       (tally *)args[ADD_TABLE].data, args[ADD_TABLE].shape[0]};
    if (call->arg_count <= ADD_MASK)
        rows.mask.data = NULL;
    return rows;
}

/* A GPU's scratch memory has room to sort the rows, unless every GPU's shared memory holds all the
 * slots. Then come *spare tables*, one for each thread block but the first. More of them than a
 * fraction of the rows and of the table would cost more than those blocks gain. */
#define SLOTS_NEVER_SORTED 1024
#define SORTED_ROW_BYTES ((int64_t)(sizeof(uint32_t) + sizeof(uint64_t)))
#define SPARE_BYTES_PER_ROW 2
#define MOST_SPARE_BYTES (128 * MIB)

static inline int64_t sorting_bytes(int64_t rows, int64_t slots) {
    int64_t pitch = round_up(rows, 64);
    return slots > SLOTS_NEVER_SORTED ? 2 * pitch * SORTED_ROW_BYTES + gpu_sort_scratch_bytes(pitch)
                                      : 0;
}

static inline int64_t spare_bytes(int64_t rows, int64_t slots) {
    int64_t for_table = slots > SLOTS_NEVER_SORTED ? slots * (int64_t)sizeof(tally) / 4 : 0;
    return min64(max64(rows * SPARE_BYTES_PER_ROW, for_table), MOST_SPARE_BYTES);
}

/* The earliest bad key has the highest tier, so far from any other that its digit stays alone. */
ELEMENT_FUNCTION term term_of_bad_key(const group_rows *rows, const group_params *p, int64_t row,
                                      uint64_t key) {
    int64_t position = p->first_position;
    for (int d = rows->keys.ndim - 1; d >= 0; d--) {
        position += row % rows->keys.shape[d] * p->steps[d];
        row /= rows->keys.shape[d];
    }
    term bad = {(uint64_t)(TALLY_MOST_TERMS - position) * TALLY_DIGITS, {key, 0, 0}};
    return bad;
}

ELEMENT_FUNCTION int64_t position_of_bad_key(const tally *t) {
    return TALLY_MOST_TERMS - (int64_t)(t->tier / TALLY_DIGITS);
}

/* A value's *operand* is what a statistic needs of it, in 64 bits. False if it is skipped. */
ELEMENT_FUNCTION bool group_read_operand(group_statistic statistic, bool skip_nan, number_type type,
                                         const void *address, uint64_t *operand) {
    number_type wide = number_wide(type);
    number n = number_load(type, address);
    double value = number_to_double(wide, n);
    if (statistic == GROUP_SUM || statistic == GROUP_MEAN)
        *operand = bits_of_double(value);
    else if (statistic == GROUP_MIN || statistic == GROUP_MAX)
        *operand = tier_of_extreme(wide, n, statistic == GROUP_MIN);
    else
        *operand = statistic == GROUP_INTEGER_SUM ? n.u : 0;
    return !(type >= NUMBER_FLOAT16 && skip_nan && value != value);
}

ELEMENT_FUNCTION bool adds_floats(group_statistic statistic) {
    return statistic == GROUP_SUM || statistic == GROUP_MEAN;
}

ELEMENT_FUNCTION term term_of_operand(group_statistic statistic, uint64_t operand) {
    if (adds_floats(statistic))
        return term_of_addend(double_of_bits(operand));
    bool is_extreme = statistic == GROUP_MIN || statistic == GROUP_MAX;
    term plain = {is_extreme ? operand : 0, {is_extreme ? 0 : operand, 0, 0}};
    return plain;
}

/* `n` is of the result's wide type, except that any float comes as a double. */
ELEMENT_FUNCTION void group_store_number(void *address, number_type type, number n) {
    number_type wide = number_wide(type);
    /* A GPU narrows NaN to other bits than a CPU does. */
    if (wide == NUMBER_FLOAT32 && n.d != n.d)
        n.f = float_of_bits(0x7FC00000u);
    else if (wide == NUMBER_FLOAT32)
        wide = NUMBER_FLOAT64;
    number_store(type, address, wide, n);
}

ELEMENT_FUNCTION void group_store_result(void *address, const tally *t, const group_params *p) {
    number_type wide = number_wide(p->result_type);
    number n = number_zero();
    if (p->statistic == GROUP_COUNT || p->statistic == GROUP_INTEGER_SUM)
        n.u = p->statistic == GROUP_COUNT ? t->count : t->digits[0];
    else if (p->statistic == GROUP_SUM)
        n.d = tally_quotient(t, 1);
    else if (p->statistic == GROUP_MEAN)
        n.d = t->count > 0 ? tally_quotient(t, (double)t->count) : tally_nan();
    else
        n = tally_extreme(t, wide, p->statistic == GROUP_MIN);
    group_store_number(address, p->result_type, n);
}

/* Merging takes (table, other table), and finishing (results, table, verdict). */
CUDA_VARIANT(group_add_cuda);
CUDA_VARIANT(group_merge_cuda);
CUDA_VARIANT(group_finish_cuda);

#endif
