/* Where the groups are many, a device sends a *list* with entries for just those that it has met.
 * A list is in the order of *buckets*, which are ranges of 2^bucket_shift groups, and its *index*
 * says where each ends. The device that is home to some groups *settles* them from the pieces of
 * all lists that hold their buckets. */
#ifndef CLEAVE_OPS_GROUPBY_ENTRY_H
#define CLEAVE_OPS_GROUPBY_ENTRY_H

#include "ops/groupby/kernel.h"

#define MOST_BUCKETS 256

/* What an entry's value is. The tally of several floats takes a count and its digits. */
enum {
    ENTRY_OPERAND,
    ENTRY_COUNT,
    ENTRY_DIGIT /* plus its tier */
};

#define ENTRY_KIND_BITS 10
#define MOST_TALLY_ENTRIES (1 + TALLY_DIGITS)

typedef struct entry {
    uint64_t label, value;
} entry;

typedef struct list_index {
    tally bad_keys;
    unsigned long long ends[MOST_BUCKETS];
} list_index;

/* The arguments of a task that makes a list: of a table, or of boxes of rows. */
enum {
    LIST_ENTRIES,
    LIST_INDEX,
    LIST_TABLE,
    LIST_SCRATCH = LIST_TABLE,
    LIST_BOXES /* the keys, the values and any mask of each */
};

#define MOST_BOXES 256

typedef struct listing_params {
    group_params shared;
    int box_args;
    bool travels; /* or else combining its entries would gain nothing */
    int64_t first_positions[MOST_BOXES];
} listing_params;

/* Those of a task that settles the groups from slot `first_slot` on. */
enum {
    SETTLE_RESULTS,
    SETTLE_SCRATCH,
    SETTLE_PIECES
};

ELEMENT_FUNCTION entry entry_of(int64_t group, uint64_t kind, uint64_t value) {
    entry e = {(uint64_t)group << ENTRY_KIND_BITS | kind, value};
    return e;
}

ELEMENT_FUNCTION int64_t entry_group(entry e) {
    return (int64_t)(e.label >> ENTRY_KIND_BITS);
}

ELEMENT_FUNCTION uint64_t entry_kind(entry e) {
    return e.label & ((1u << ENTRY_KIND_BITS) - 1);
}

/* For the statistics other than those that add floats. */
ELEMENT_FUNCTION uint64_t combine_values(group_statistic statistic, uint64_t a, uint64_t b) {
    return statistic == GROUP_MIN || statistic == GROUP_MAX ? (a > b ? a : b) : a + b;
}

/* Returns how many entries stand for a tally that is not empty, and writes them if `to` is given.
 */
ELEMENT_FUNCTION unsigned long long entries_of_tally(group_statistic statistic, int64_t group,
                                                     const tally *t, entry *to) {
    bool is_counted = statistic == GROUP_COUNT || (adds_floats(statistic) && t->count > 1);
    if (to && is_counted)
        *to = entry_of(group, ENTRY_COUNT, t->count);
    else if (to)
        *to = entry_of(group, ENTRY_OPERAND,
                       adds_floats(statistic)           ? bits_of_double(tally_quotient(t, 1))
                       : statistic == GROUP_INTEGER_SUM ? t->digits[0]
                                                        : t->tier);
    unsigned long long count = 1;
    /* The first digit goes even if it is 0, since its tier decides which others are kept. */
    for (int i = 0; i < TALLY_DIGITS; i++) {
        if (!is_counted || statistic == GROUP_COUNT || (i > 0 && t->digits[i] == 0))
            continue;
        if (to)
            to[count] =
                entry_of(group, (uint64_t)t->tier + ENTRY_DIGIT - (uint64_t)i, t->digits[i]);
        count++;
    }
    return count;
}

ELEMENT_FUNCTION void tally_add_entry(tally *t, group_statistic statistic, entry e) {
    uint64_t kind = entry_kind(e);
    if (kind == ENTRY_OPERAND) {
        tally_add(t, term_of_operand(statistic, e.value));
    } else if (kind == ENTRY_COUNT) {
        t->count += e.value;
    } else {
        tally digit = {0, kind - ENTRY_DIGIT, 0, {e.value}};
        tally_merge(t, digit);
    }
}

CUDA_VARIANT(group_list_table_cuda);
CUDA_VARIANT(group_settle_cuda);

#endif
