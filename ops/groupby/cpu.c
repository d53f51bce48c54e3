/* The CPU kernels of grouped reductions. */
#include "ops/groupby/cpu.h"

#include "core/error.h"

#include <inttypes.h>

/* Returns the row's place in the task's table, or -1 if it adds nothing there. */
ELEMENT_FUNCTION int64_t read_row(const group_rows *rows, const group_params *p, int64_t row,
                                  term *added) {
    if (rows->mask.data && !*(const uint8_t *)cleave_element(&rows->mask, row))
        return -1;
    uint64_t key = number_load(p->key_type, cleave_element(&rows->keys, row)).u, operand;
    int64_t slot = key < (uint64_t)p->groups ? (int64_t)key + 1 : 0;
    if (slot < p->first_slot || slot >= p->first_slot + rows->slots)
        return -1;
    if (slot == 0) {
        *added = term_of_bad_key(rows, p, row, key);
        return 0;
    }
    if (!group_read_operand(p->statistic, p->skip_nan, p->value_type,
                            cleave_element(&rows->values, row), &operand))
        return -1;
    *added = term_of_operand(p->statistic, operand);
    return slot - p->first_slot;
}

ELEMENT_FUNCTION void add_rows(const group_rows *rows, const group_params *params) {
    for (int64_t row = 0; row < rows->keys.count; row++) {
        term added;
        int64_t slot = read_row(rows, params, row, &added);
        if (slot >= 0)
            tally_add(&rows->table[slot], added);
    }
}

cleave_status group_add_cpu(const cleave_call *call) {
    group_params params = *(const group_params *)call->params;
    group_rows rows = group_rows_of(call);
    if (params.is_fresh)
        memset(rows.table, 0, (size_t)rows.slots * sizeof *rows.table);
    add_rows(&rows, &params);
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

cleave_status group_check_cpu(const cleave_call *call) {
    const group_params *params = call->params;
    const tally *bad = call->args[1].data;
    *(uint8_t *)call->args[0].data = bad->count == 0;
    if (bad->count == 0)
        return CLEAVE_OK;
    uint64_t key = bad->digits[0];
    bool is_negative = params->key_type != NUMBER_UINT64 && (key & SIGN_BIT);
    return FAIL(CLEAVE_ERR_INDEX,
                "key %s%" PRIu64 " at position %" PRId64 " is out of range for %" PRId64 " groups",
                is_negative ? "-" : "", is_negative ? 0 - key : key, position_of_bad_key(bad),
                params->groups);
}
