/* The CPU kernels that work on tables. */
#include "ops/groupby/cpu.h"

#include "core/error.h"
#include "ops/base/loop.h"
#include "ops/groupby/cpu_rows.h"

#include <inttypes.h>

#define ROWS_AHEAD 16
#define ROWS_PER_LINE 8
#define MOST_CACHED_SLOTS 4096

/* The terms of a run, a member at a time, so that they can be made in vectors. */
typedef struct term_run {
    uint64_t tiers[RUN_ROWS], digits[TERM_DIGITS][RUN_ROWS];
} term_run;

WIDEST_VECTORS static void cut_addends(const uint64_t *restrict operands, int64_t count,
                                       term_run *restrict terms) {
    for (int64_t i = 0; i < count; i++) {
        const term t = term_of_addend(double_of_bits(operands[i]));
        terms->tiers[i] = t.tier;
        terms->digits[0][i] = t.digits[0];
        terms->digits[1][i] = t.digits[1];
        terms->digits[2][i] = t.digits[2];
    }
}

static uintptr_t address_of_row(const cleave_buffer *column, int64_t row) {
    return (uintptr_t)column->data + (uintptr_t)(row * column->item_size);
}

/* As tally_add, but with no branch that values of like size could mislead. Adding waits for no
 * input, so it fetches the rows from `next` on meanwhile. */
static void add_floats(const group_rows *rows, const row_run *run, int64_t next) {
    term_run terms;
    tally *groups = rows->table + 1;
    const int64_t count = run->count;
    const bool is_cached = rows->slots <= MOST_CACHED_SLOTS;
    cut_addends(run->operands, count, &terms);
    for (int64_t i = 0; i < count;) {
        __builtin_prefetch((const void *)address_of_row(&rows->keys, next + i));   // NOLINT
        __builtin_prefetch((const void *)address_of_row(&rows->values, next + i)); // NOLINT
        for (const int64_t end = min64(i + ROWS_PER_LINE, count); i < end; i++) {
            if (!is_cached && i + ROWS_AHEAD < count)
                __builtin_prefetch(&groups[run->keys[i + ROWS_AHEAD]]);
            tally *t = &groups[run->keys[i]];
            const uint64_t below = t->tier - terms.tiers[i];
            if (__builtin_expect(below > TALLY_DIGITS - TERM_DIGITS, 0)) {
                tally_add(t, term_of_addend(double_of_bits(run->operands[i])));
                continue;
            }
            t->digits[below] += terms.digits[0][i];
            t->digits[below + 1] += terms.digits[1][i];
            t->digits[below + 2] += terms.digits[2][i];
            t->count++;
        }
    }
}

static void add_others(tally *groups, const row_run *run, group_statistic statistic) {
    for (int64_t i = 0; i < run->count; i++) {
        __builtin_prefetch(&groups[run->keys[min64(i + ROWS_AHEAD, run->count - 1)]]);
        tally_add(&groups[run->keys[i]], term_of_operand(statistic, run->operands[i]));
    }
}

cleave_status group_add_cpu(const cleave_call *call) {
    const group_params *p = call->params;
    group_rows rows = group_rows_of(call);
    if (p->is_fresh)
        memset(rows.table, 0, (size_t)rows.slots * sizeof *rows.table);
    row_run run;
    for (int64_t first = 0; first < rows.keys.count; first += RUN_ROWS) {
        read_rows(&rows, p, first, &run);
        if (adds_floats(p->statistic))
            add_floats(&rows, &run, first + RUN_ROWS);
        else
            add_others(rows.table + 1, &run, p->statistic);
    }
    return CLEAVE_OK;
}

cleave_status group_merge_cpu(const cleave_call *call) {
    tally *table = call->args[0].data;
    const tally *other = call->args[1].data;
    for (int64_t slot = 0; slot < call->args[0].shape[0]; slot++)
        tally_merge(&table[slot], other[slot]);
    return CLEAVE_OK;
}

cleave_status group_finish_cpu(const cleave_call *call) {
    const tally *table = call->args[1].data;
    for (int64_t group = 0; group < call->args[0].count; group++)
        group_store_result(cleave_element(&call->args[0], group), &table[group], call->params);
    return CLEAVE_OK;
}

cleave_status group_check_keys(const tally *bad, const group_params *params) {
    if (bad->count == 0)
        return CLEAVE_OK;
    uint64_t key = bad->digits[0];
    bool is_negative = params->key_type != NUMBER_UINT64 && (key & SIGN_BIT);
    return FAIL(CLEAVE_ERR_INDEX,
                "key %s%" PRIu64 " at position %" PRId64 " is out of range for %" PRId64 " groups",
                is_negative ? "-" : "", is_negative ? 0 - key : key, position_of_bad_key(bad),
                params->groups);
}

cleave_status group_check_cpu(const cleave_call *call) {
    *(uint8_t *)call->args[0].data = true;
    return group_check_keys(call->args[1].data, call->params);
}
