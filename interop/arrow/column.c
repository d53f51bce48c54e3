/* Imports a column's values where they lie, or converts them. */
#include "interop/arrow/column.h"

#include "core/time_unit.h"
#include "interop/arrow/bitmap.h"
#include "interop/arrow/strings.h"
#include "interop/arrow/times.h"

static cleave_status apply_bitmap(foreign *f, const arrow_run *bits, cleave_view booleans,
                                  bool narrows) {
    int64_t first_bit = bits->first % 8, length = ceil_div(first_bit + bits->count, 8);
    cleave_view bytes;
    CLEAVE_TRY(
        foreign_view(f,
                     &(foreign_elements){.name = "bitmap",
                                         .dtype = CLEAVE_UINT8,
                                         .first = (const char *)bits->buffer + bits->first / 8,
                                         .ndim = 1,
                                         .shape = &length,
                                         .is_read_only = true},
                     &bytes));
    cleave_status status =
        bitmap_unpack(booleans, bytes, first_bit, booleans.shape[0] / bits->count, narrows);
    (void)cleave_array_destroy(bytes);
    return status;
}

/* Booleans of the leaf's shape, true where every bitmap has its bit set. Even after a failure the
 * result may name an array to destroy. */
static cleave_status import_bits(foreign *f, const arrow_leaf *leaf, const arrow_run *bitmaps,
                                 int count, cleave_view *result) {
    CLEAVE_TRY(foreign_create(f, leaf->name, CLEAVE_BOOL, 1, &leaf->values.count, result));
    for (int i = 0; i < count && leaf->values.count > 0; i++)
        CLEAVE_TRY(apply_bitmap(f, &bitmaps[i], *result, i > 0));
    array_of(result)->is_read_only = true;
    cleave_view shaped = cleave_reshape(*result, leaf->ndim, leaf->shape);
    CLEAVE_TRY(cleave_view_check(shaped));
    *result = shaped;
    return CLEAVE_OK;
}

static cleave_status view_values(foreign *f, const arrow_leaf *leaf, const cleave_dtype *dtype,
                                 cleave_view *view) {
    foreign_elements elements = {.name = leaf->name,
                                 .dtype = dtype,
                                 .first = arrow_run_start(&leaf->values, cleave_dtype_size(dtype)),
                                 .ndim = leaf->ndim,
                                 .shape = leaf->shape,
                                 .is_read_only = true};
    return foreign_view(f, &elements, view);
}

static cleave_status import_times(foreign *f, const arrow_leaf *leaf, cleave_column *column) {
    cleave_view counts;
    CLEAVE_TRY(
        foreign_create(f, leaf->name, leaf->dtype, leaf->ndim, leaf->shape, &column->values));
    CLEAVE_TRY(view_values(f, leaf, leaf->is_narrow_time ? CLEAVE_INT32 : CLEAVE_INT64, &counts));
    cleave_status status = times_restore(column->values, counts, column->mask);
    (void)cleave_array_destroy(counts);
    return status;
}

cleave_status import_column(foreign *f, const arrow_leaf *leaf, cleave_column *column) {
    if (leaf->bitmap_count > 0)
        CLEAVE_TRY(import_bits(f, leaf, leaf->bitmaps, leaf->bitmap_count, &column->mask));
    if (cleave_dtype_kind(leaf->dtype) == CLEAVE_KIND_BOOL)
        return import_bits(f, leaf, &leaf->values, 1, &column->values);
    if (leaf->is_strings)
        CLEAVE_TRY(import_strings(f, leaf, &column->values));
    else if (leaf->is_narrow_time || (dtype_is_time(leaf->dtype) && leaf->bitmap_count > 0))
        CLEAVE_TRY(import_times(f, leaf, column));
    else
        return view_values(f, leaf, leaf->dtype, &column->values);
    array_of(&column->values)->is_read_only = true;
    return CLEAVE_OK;
}
