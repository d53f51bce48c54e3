/* Reads runs of rows. */
#include "ops/groupby/cpu_rows.h"

#include "core/strided.h"
#include "ops/base/loop.h"

static void read_column(const cleave_buffer *column, number_type type, int64_t first, int64_t count,
                        number_type to_type, void *to) {
    uint64_t gathered[RUN_ROWS];
    const int64_t size = column->item_size;
    for (int64_t at = 0, taken; !column->contiguous && at < count; at += taken) {
        int64_t length = column->shape[column->ndim - 1];
        taken = min64(count - at, length - (first + at) % length);
        strided_run(&(strided_copy){.to = (char *)gathered + at * size,
                                    .from = cleave_element(column, first + at),
                                    .width = size,
                                    .depth = 1,
                                    .axis = {{taken, size, column->strides[column->ndim - 1]}}});
    }
    number_convert_run(to_type, to, type,
                       column->contiguous ? cleave_element(column, first) : gathered, count);
}

void read_keys(const group_rows *rows, const group_params *p, int64_t first, row_run *run) {
    run->count = min64(RUN_ROWS, rows->keys.count - first);
    read_column(&rows->keys, p->key_type, first, run->count, NUMBER_INT64, run->keys);
}

/* `values` are of a wide `type`. */
ELEMENT_FUNCTION void keep_rows(const group_rows *rows, const group_params *p, int64_t first,
                                group_statistic statistic, number_type type, const void *values,
                                const uint8_t *mask, row_run *run) {
    const uint64_t groups = (uint64_t)p->groups;
    const bool skip_nan = p->skip_nan;
    int64_t kept = 0;
    for (int64_t i = 0, count = run->count; i < count; i++) {
        int64_t key = run->keys[i];
        bool counts = !mask || mask[i];
        if ((uint64_t)key >= groups) {
            if (counts)
                tally_add(rows->table, term_of_bad_key(rows, p, first + i, (uint64_t)key));
            continue;
        }
        run->keys[kept] = key;
        kept += group_read_operand(statistic, skip_nan, type, (const uint64_t *)values + i,
                                   &run->operands[kept]) &
                counts;
    }
    run->count = kept;
}

WIDEST_VECTORS static bool are_all_below(const int64_t *keys, int64_t count, uint64_t groups) {
    uint64_t strays = 0;
    for (int64_t i = 0; i < count; i++)
        strays |= (uint64_t)keys[i] | (groups - 1 - (uint64_t)keys[i]);
    return strays >> 63 == 0;
}

void read_rows(const group_rows *rows, const group_params *p, int64_t first, row_run *run) {
    union {
        double reals[RUN_ROWS];
        int64_t integers[RUN_ROWS];
    } values;
    uint8_t truths[RUN_ROWS];
    const uint8_t *mask = rows->mask.data ? truths : NULL;
    read_keys(rows, p, first, run);
    if (adds_floats(p->statistic) && !mask && !p->skip_nan &&
        are_all_below(run->keys, run->count, (uint64_t)p->groups)) {
        read_column(&rows->values, p->value_type, first, run->count, NUMBER_FLOAT64, run->operands);
        return;
    }
    if (mask)
        read_column(&rows->mask, NUMBER_BOOL, first, run->count, NUMBER_BOOL, truths);
    number_type wide = adds_floats(p->statistic) || p->value_type >= NUMBER_FLOAT16
                           ? NUMBER_FLOAT64
                           : number_wide(p->value_type);
    read_column(&rows->values, p->value_type, first, run->count, wide, &values);
    if (adds_floats(p->statistic))
        keep_rows(rows, p, first, GROUP_SUM, NUMBER_FLOAT64, &values, mask, run);
    else if (wide == NUMBER_FLOAT64)
        keep_rows(rows, p, first, p->statistic, NUMBER_FLOAT64, &values, mask, run);
    else if (wide == NUMBER_INT64)
        keep_rows(rows, p, first, p->statistic, NUMBER_INT64, &values, mask, run);
    else
        keep_rows(rows, p, first, p->statistic, NUMBER_UINT64, &values, mask, run);
}
