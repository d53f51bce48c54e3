/* Reading or writing rows where they lie, on a CPU. */
#include "ops/index/in_place.h"

/* A packed field is not aligned. */
static void fold_items(fold_rule rule, char *to, const char *from, int64_t size) {
    for (int64_t at = 0, step = number_size(rule.type); at < size; at += step) {
        any_element held, term;
        memcpy(&held, to + at, (size_t)step);
        memcpy(&term, from + at, (size_t)step);
        element_fold(rule.op, rule.type, &held, &term);
        memcpy(to + at, &held, (size_t)step);
    }
}

static void move_bytes(const in_place_params *p, char *in_place, char *staged, int64_t size) {
    if (rule_folds(p->fold))
        fold_items(p->fold, in_place, staged, size);
    else if (p->writes)
        memcpy(in_place, staged, (size_t)size);
    else
        memcpy(staged, in_place, (size_t)size);
}

/* The items of a line rise through memory, so it is dense if its ends are as near as can be. */
static void move_row(const in_place_params *p, const place_rows *rows, const cleave_buffer *cells,
                     int64_t position, char *staged) {
    const row_form *row = &p->row;
    int last = (int)max64(row->ndim - 1, 0);
    int64_t line = rows->strides[last] > 0 ? row->shape[last] : 1, size = row->item_size;
    for (int64_t first = 0; first < row->item_count; first += line) {
        char *begin = item_in_place(row, rows, cells, position, first);
        if (line == 1 || item_in_place(row, rows, cells, position, first + line - 1) ==
                             begin + (line - 1) * size) {
            move_bytes(p, begin, staged + first * size, line * size);
            continue;
        }
        for (int64_t item = first; item < first + line; item++)
            move_bytes(p, item_in_place(row, rows, cells, position, item), staged + item * size,
                       size);
    }
}

static cleave_status in_place_cpu(const cleave_call *call) {
    const in_place_params *p = call->params;
    const int64_t *entries = call->args[IN_PLACE_ENTRIES].data;
    char *values = call->args[IN_PLACE_VALUES].data;
    for (int64_t i = 0, e = 0; IN_PLACE_PLACES + i < call->arg_count; i++)
        for (; e < p->places[i].end; e++)
            move_row(p, &p->places[i], &call->args[IN_PLACE_PLACES + i], entries[e],
                     values + e * p->row.item_count * p->row.item_size);
    return CLEAVE_OK;
}

const cleave_kernel index_read_in_place_kernel =
    CLEAVE_KERNEL(.name = "read rows in place", .cpu = in_place_cpu,
                  .cuda = IF_CUDA(index_in_place_cuda));
const cleave_kernel index_write_in_place_kernel =
    CLEAVE_KERNEL(.name = "write rows in place", .cpu = in_place_cpu,
                  .cuda = IF_CUDA(index_in_place_cuda));
