/* Reading or writing a few rows where they lie, with any strides: the kernel's arguments, and the
 * logic that CPU and GPU share. */
#ifndef CLEAVE_OPS_INDEX_IN_PLACE_H
#define CLEAVE_OPS_INDEX_IN_PLACE_H

#include "ops/index/kernels.h"

#define MOST_PLACES_PER_TASK 64

/* The values have a row for each entry. Every later argument is a place, as cells. */
enum {
    IN_PLACE_ENTRIES,
    IN_PLACE_VALUES,
    IN_PLACE_PLACES
};

/* How rows lie in one place, in its cells. */
typedef struct place_rows {
    int64_t end; /* of its entries, which follow those of the place before */
    int64_t strides[CLEAVE_MAX_DIMS];
} place_rows;

typedef struct row_form {
    int64_t item_size, item_count;
    int ndim;
    int64_t shape[CLEAVE_MAX_DIMS];
} row_form;

/* Cut short after the task's last place. */
typedef struct in_place_params {
    row_form row;
    bool writes;
    fold_rule fold;
    place_rows places[MOST_PLACES_PER_TASK];
} in_place_params;

/* Where one item of a row lies, given the position of the row's first. */
ELEMENT_FUNCTION char *item_in_place(const row_form *row, const place_rows *rows,
                                     const cleave_buffer *cells, int64_t position, int64_t item) {
    for (int d = row->ndim - 1; d > 0; d--) {
        position += item % row->shape[d] * rows->strides[d];
        item /= row->shape[d];
    }
    return (char *)cleave_element(cells, position + item * rows->strides[0]);
}

CUDA_VARIANT(index_in_place_cuda);

#ifndef __cplusplus
extern const cleave_kernel index_read_in_place_kernel, index_write_in_place_kernel;
#endif

#endif
