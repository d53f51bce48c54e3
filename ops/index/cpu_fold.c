/* Folding values into rows on a CPU, with a loop for each operator and type. */
#include "ops/index/cpu.h"

ALWAYS_INLINE void fold_as(row_fold f, cleave_reduction op, number_type type) {
    const int64_t size = number_size(type);
    if (f.row_bytes == size) {
        for (int64_t i = 0; i < f.count; i++) {
            if (i + MOST_ROWS_AHEAD < f.count)
                prefetch_at(f.data, (f.base + f.rows[i + MOST_ROWS_AHEAD]) * size);
            element_fold(op, type, f.data + (f.base + f.rows[i]) * size, f.values + i * size);
        }
        return;
    }
    for (int64_t i = 0; i < f.count; i++) {
        char *row = f.data + (f.base + f.rows[i]) * f.row_bytes;
        prefetch_at(f.data,
                    (f.base + f.rows[min64(i + MOST_ROWS_AHEAD, f.count - 1)]) * f.row_bytes);
        for (int64_t at = 0; at < f.row_bytes; at += size)
            element_fold(op, type, row + at, f.values + i * f.row_bytes + at);
    }
}

/* Only extremes tell a signed integer from its unsigned twin. */
ALWAYS_INLINE void fold_type(const row_fold *f, cleave_reduction op, number_type type) {
    if (op == CLEAVE_MIN)
        fold_as(*f, CLEAVE_MIN, type);
    else if (op == CLEAVE_MAX)
        fold_as(*f, CLEAVE_MAX, type);
    else if (type != number_unsigned(type))
        return;
    else if (op == CLEAVE_SUM)
        fold_as(*f, CLEAVE_SUM, type);
    else if (op == CLEAVE_PROD || !has_only_bits(type))
        fold_as(*f, CLEAVE_PROD, type);
    else if (op == CLEAVE_AND)
        fold_as(*f, CLEAVE_AND, type);
    else if (op == CLEAVE_OR)
        fold_as(*f, CLEAVE_OR, type);
    else
        fold_as(*f, CLEAVE_XOR, type);
}

void fold_rows(fold_rule rule, const row_fold *f) {
    switch (is_extreme(rule.op) ? rule.type : number_unsigned(rule.type)) {
#define X(name, kind, size, wide)                                                                  \
    case NUMBER_##name:                                                                            \
        fold_type(f, rule.op, NUMBER_##name);                                                      \
        break;
        EACH_NUMBER_TYPE(X)
#undef X
    case NUMBER_NONE:
        break;
    }
}

void fold_start_rows(fold_rule rule, void *data, int64_t bytes) {
    any_element identity = {{0, 0}};
    element_set_identity(rule, &identity);
    number_repeat(rule.type, data, &identity, bytes / number_size(rule.type));
}
