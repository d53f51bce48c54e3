/* The CPU kernels that work on tables. */
#include "ops/groupby/cpu.h"

#include "core/error.h"
#include "ops/groupby/cpu_rows.h"

#include <inttypes.h>

#define ROWS_AHEAD 16

cleave_status group_add_cpu(const cleave_call *call) {
    const group_params *p = call->params;
    group_rows rows = group_rows_of(call);
    if (p->is_fresh)
        memset(rows.table, 0, (size_t)rows.slots * sizeof *rows.table);
    tally *groups = rows.table + 1;
    row_run run;
    for (int64_t first = 0; first < rows.keys.count; first += RUN_ROWS) {
        read_rows(&rows, p, first, &run);
        for (int64_t i = 0; i < run.count; i++) {
            __builtin_prefetch(&groups[run.keys[min64(i + ROWS_AHEAD, run.count - 1)]]);
            tally_add(&groups[run.keys[i]], term_of_operand(p->statistic, run.operands[i]));
        }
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
