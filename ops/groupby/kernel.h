/* The element logic of grouped reductions. A table has a tally for each group, after one in slot 0
 * for keys that are out of range. A task sees a range of its slots. */
#ifndef CLEAVE_OPS_GROUPBY_KERNEL_H
#define CLEAVE_OPS_GROUPBY_KERNEL_H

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
    bool is_fresh; /* the table holds nothing yet, not even zeros */
    int64_t groups, first_slot;
    /* For naming a bad key: the tile's first position in C order, and that of a step on each axis
     */
    int64_t first_position, steps[CLEAVE_MAX_DIMS];
} group_params;

/* The arguments of a task that adds rows. */
typedef struct group_rows {
    cleave_buffer keys, values, mask; /* without a mask, its `data` is NULL */
    tally *table;
    int64_t slots;
} group_rows;

static inline group_rows group_rows_of(const cleave_call *call) {
    group_rows rows = {call->args[1], call->args[2], call->args[call->arg_count - 1],
                       (tally *)call->args[0].data, call->args[0].shape[0]};
    if (call->arg_count < 4)
        rows.mask.data = NULL;
    return rows;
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

/* Returns the row's place in the task's table, or -1 if it adds nothing there. */
ELEMENT_FUNCTION int64_t group_read_row(const group_rows *rows, const group_params *p, int64_t row,
                                        term *added) {
    if (rows->mask.data && !*(const uint8_t *)cleave_element(&rows->mask, row))
        return -1;
    uint64_t key = number_load(p->key_type, cleave_element(&rows->keys, row)).u;
    int64_t slot = key < (uint64_t)p->groups ? (int64_t)key + 1 : 0;
    if (slot < p->first_slot || slot >= p->first_slot + rows->slots)
        return -1;
    if (slot == 0) {
        *added = term_of_bad_key(rows, p, row, key);
        return 0;
    }
    number_type wide = number_wide(p->value_type);
    number n = number_load(p->value_type, cleave_element(&rows->values, row));
    double value = number_to_double(wide, n);
    if (p->skip_nan && value != value)
        return -1;
    term plain = {0, {p->statistic == GROUP_INTEGER_SUM ? n.u : 0, 0, 0}};
    if (p->statistic == GROUP_MIN || p->statistic == GROUP_MAX)
        plain.tier = tier_of_extreme(wide, n, p->statistic == GROUP_MIN);
    *added =
        p->statistic == GROUP_SUM || p->statistic == GROUP_MEAN ? term_of_addend(value) : plain;
    return slot - p->first_slot;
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
    /* A GPU narrows NaN to other bits than a CPU does. */
    if (wide == NUMBER_FLOAT32 && n.d != n.d)
        n.f = float_of_bits(0x7FC00000u);
    else if (wide == NUMBER_FLOAT32)
        wide = NUMBER_FLOAT64;
    number_store(p->result_type, address, wide, n);
}

/* (table, keys, values, optional mask); (table, other table); (results, table, verdict). */
CUDA_VARIANT(group_add_cuda);
CUDA_VARIANT(group_merge_cuda);
CUDA_VARIANT(group_finish_cuda);

#endif
