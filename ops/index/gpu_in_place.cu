/* Reading or writing rows where they lie, on a GPU. A thread takes one item of one entry. */
#include "ops/index/in_place.h"
#include "ops/index/rows.cuh"

namespace {

struct place_visit {
    row_form row;
    place_rows rows;
    cleave_buffer cells;
    const int64_t *entries;
    char *values;
    int64_t count;
};

template <typename Word>
__device__ void copy_item(void *to, const void *from, int64_t size) {
#pragma unroll 1
    for (int64_t w = 0; w < size / int64_t(sizeof(Word)); w++)
        static_cast<Word *>(to)[w] = static_cast<const Word *>(from)[w];
}

__device__ char *own_item(const place_visit &v, int64_t i) {
    return item_in_place(&v.row, &v.rows, &v.cells, v.entries[i / v.row.item_count],
                         i % v.row.item_count);
}

template <typename Word>
__global__ void move_items(const __grid_constant__ place_visit v, bool writes) {
    CLEAVE_CUDA_EACH (i, v.count * v.row.item_count) {
        char *in_place = own_item(v, i), *staged = v.values + i * v.row.item_size;
        copy_item<Word>(writes ? in_place : staged, writes ? staged : in_place, v.row.item_size);
    }
}

/* Entries of one row lie side by side, and the first one's thread folds them all, in order. The
 * item is copied byte by byte, since a packed field is not aligned. */
__global__ void fold_items(const __grid_constant__ place_visit v, fold_rule rule) {
    CLEAVE_CUDA_EACH (i, v.count * v.row.item_count) {
        const int64_t head = i / v.row.item_count, size = v.row.item_size;
        if (head > 0 && v.entries[head - 1] == v.entries[head])
            continue;
        char *in_place = own_item(v, i);
        any_element held = {};
        copy_item<uint8_t>(&held, in_place, size);
        for (int64_t e = head; e < v.count && v.entries[e] == v.entries[head]; e++)
            element_fold(rule.op, rule.type, &held,
                         v.values + (i + (e - head) * v.row.item_count) * size);
        copy_item<uint8_t>(in_place, &held, size);
    }
}

/* All that the address of an item is made of, or-ed. */
uint64_t address_bits(const place_visit &v) {
    uint64_t bits = uintptr_t(v.cells.data) | uintptr_t(v.values) | uint64_t(v.row.item_size);
    return v.cells.item_size == v.row.item_size ? bits : 1;
}

} // namespace

CUDA_VARIANT(index_in_place_cuda) {
    const in_place_params &p = *static_cast<const in_place_params *>(call->params);
    for (int i = 0; IN_PLACE_PLACES + i < call->arg_count; i++) {
        const int64_t first = i > 0 ? p.places[i - 1].end : 0;
        const place_visit v = {p.row,
                               p.places[i],
                               call->args[IN_PLACE_PLACES + i],
                               data_of<int64_t>(call, IN_PLACE_ENTRIES) + first,
                               data_of<char>(call, IN_PLACE_VALUES) +
                                   first * p.row.item_count * p.row.item_size,
                               p.places[i].end - first};
        const int64_t items = v.count * p.row.item_count;
        if (rule_folds(p.fold))
            CLEAVE_TRY(cleave_cuda_each(call, fold_items, items, v, p.fold));
        else
            CLEAVE_TRY(with_word(address_bits(v), [&](auto word) {
                return cleave_cuda_each(call, move_items<decltype(word)>, items, v, p.writes);
            }));
    }
    return CLEAVE_OK;
}
