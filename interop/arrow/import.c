/* Imports Arrow's arrays as tables. */
#include "interop/arrow/bitmap.h"
#include "interop/arrow/survey.h"
#include "interop/base/foreign.h"

#include <cleave/arrow.h>

typedef struct foreign_array {
    foreign foreign;
    struct ArrowDeviceArray moved;
} foreign_array;

static void release_moved(foreign *self) {
    struct ArrowArray *array = &CONTAINER_OF(self, foreign_array, foreign)->moved.array;
    array->release(array);
}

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
    CLEAVE_TRY(cleave_array_create(
        f->runtime,
        &CLEAVE_ARRAY(.name = leaf->name, .dtype = CLEAVE_BOOL, CLEAVE_SHAPE(leaf->values.count),
                      .layout.devices = f->is_on_gpu ? CLEAVE_ON(f->gpu) : 0),
        result));
    for (int i = 0; i < count && leaf->values.count > 0; i++)
        CLEAVE_TRY(apply_bitmap(f, &bitmaps[i], *result, i > 0));
    array_of(result)->is_read_only = true;
    cleave_view shaped = cleave_reshape(*result, leaf->ndim, leaf->shape);
    CLEAVE_TRY(cleave_view_check(shaped));
    *result = shaped;
    return CLEAVE_OK;
}

static cleave_status import_column(foreign *f, const arrow_leaf *leaf, cleave_column *column) {
    if (leaf->bitmap_count > 0)
        CLEAVE_TRY(import_bits(f, leaf, leaf->bitmaps, leaf->bitmap_count, &column->mask));
    if (cleave_dtype_kind(leaf->dtype) == CLEAVE_KIND_BOOL)
        return import_bits(f, leaf, &leaf->values, 1, &column->values);
    const char *buffer = leaf->values.buffer;
    foreign_elements elements = {
        .name = leaf->name,
        .dtype = leaf->dtype,
        .first = buffer ? buffer + leaf->values.first * cleave_dtype_size(leaf->dtype) : NULL,
        .ndim = leaf->ndim,
        .shape = leaf->shape,
        .is_read_only = true};
    return foreign_view(f, &elements, &column->values);
}

static cleave_status import_columns(foreign *f, arrow_leaves *leaves, cleave_table *table) {
    table->columns = calloc((size_t)leaves->count + 1, sizeof *table->columns);
    if (!table->columns)
        return out_of_memory();
    for (int64_t i = 0; i < leaves->count; i++) {
        cleave_column *column = &table->columns[table->count++];
        CLEAVE_TRY(import_column(f, &leaves->items[i], column));
        column->name = leaves->items[i].name;
        leaves->items[i].name = NULL;
    }
    return CLEAVE_OK;
}

static cleave_status await_producer(cleave_runtime *rt, foreign_array *from) {
    foreign *f = &from->foreign;
    void *const *event = from->moved.sync_event;
    CLEAVE_TRY(foreign_locate(f, rt, from->moved.device_type, from->moved.device_id));
    if (!event)
        return CLEAVE_OK;
    if (from->moved.device_type == ARROW_DEVICE_CPU || !*event)
        return FAIL(CLEAVE_ERR_FORMAT, "its sync_event is for CPU memory, or points to no event");
    if (f->gpu < 0)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "waiting for its sync_event needs a runtime with a GPU");
    return producer_fence_after_event(rt, f->gpu, *event, &f->produced);
}

static cleave_status import_table(cleave_runtime *rt, const struct ArrowSchema *schema,
                                  foreign_array *from, cleave_table *result) {
    if (!rt || !schema || !result)
        return FAIL(CLEAVE_ERR_INVALID, "it needs a runtime, a schema and an output");
    arrow_leaves leaves = {0};
    cleave_table table = {0};
    cleave_status status = arrow_survey(schema, &from->moved.array, &leaves);
    if (status == CLEAVE_OK)
        status = await_producer(rt, from);
    if (status == CLEAVE_OK)
        status = import_columns(&from->foreign, &leaves, &table);
    if (status == CLEAVE_OK)
        *result = table;
    else
        cleave_table_destroy(&table);
    arrow_leaves_free(&leaves);
    return status;
}

cleave_status cleave_arrow_import(cleave_runtime *rt, const struct ArrowSchema *schema,
                                  struct ArrowDeviceArray *array, cleave_table *table) {
    if (!array || !array->array.release)
        return FAIL(CLEAVE_ERR_INVALID, "the Arrow array is NULL or has been released");
    foreign_array *from = malloc(sizeof *from);
    if (!from) {
        array->array.release(&array->array);
        return out_of_memory();
    }
    *from = (foreign_array){{.references = 1, .give_back = release_moved}, *array};
    array->array.release = NULL;
    cleave_status status = import_table(rt, schema, from, table);
    if (status != CLEAVE_OK)
        cleave_fail(status, "importing an Arrow array: %s", cleave_error_message());
    return foreign_end(&from->foreign, status);
}

void cleave_table_destroy(cleave_table *table) {
    if (!table)
        return;
    for (int i = 0; i < table->count; i++) {
        (void)cleave_array_destroy(table->columns[i].values);
        (void)cleave_array_destroy(table->columns[i].mask);
        free((char *)table->columns[i].name);
    }
    free(table->columns);
    *table = (cleave_table){0};
}
