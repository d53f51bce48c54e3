/* Imports Arrow's arrays as tables. */
#include "core/options.h"
#include "interop/arrow/column.h"
#include "interop/arrow/slabs.h"
#include "runtime/slab_visit.h"

#include <cleave/scope.h>

typedef struct foreign_array {
    foreign foreign;
    struct ArrowDeviceArray moved;
} foreign_array;

static void release_moved(foreign *self) {
    struct ArrowArray *array = &CONTAINER_OF(self, foreign_array, foreign)->moved.array;
    array->release(array);
}

/* A table's block holds its columns, and then a table for each, which is zeroed if it has no
 * dictionary. */
static cleave_table *dictionaries_of(const cleave_table *table) {
    return (cleave_table *)(void *)(table->columns + table->count);
}

static cleave_status import_columns(foreign *f, arrow_leaves *leaves, cleave_table *table) {
    table->columns = calloc((size_t)leaves->count + 1, sizeof *table->columns + sizeof *table);
    if (!table->columns)
        return out_of_memory();
    table->count = (int)leaves->count;
    for (int i = 0; i < table->count; i++) {
        arrow_leaf *leaf = &leaves->items[i];
        CLEAVE_TRY(import_column(f, leaf, &table->columns[i]));
        (void)cleave_detach(table->columns[i].values); /* the table owns them */
        (void)cleave_detach(table->columns[i].mask);
        cleave_status status = leaf->dictionary
                                   ? import_columns(f, leaf->dictionary, &dictionaries_of(table)[i])
                                   : CLEAVE_OK;
        if (status != CLEAVE_OK)
            return arrow_fail_in_field(arrow_fail_in_dictionary(status), leaf->name);
        table->columns[i].name = leaf->name;
        leaf->name = NULL;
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

static cleave_status import_rows(cleave_runtime *rt, const struct ArrowSchema *schema,
                                 foreign_array *from, const char *const *columns,
                                 cleave_table *table) {
    arrow_leaves leaves = {0};
    cleave_status status = arrow_survey(schema, &from->moved.array, columns, &leaves);
    if (status == CLEAVE_OK)
        status = await_producer(rt, from);
    if (status == CLEAVE_OK)
        status = import_columns(&from->foreign, &leaves, table);
    arrow_leaves_free(&leaves);
    return status;
}

static cleave_status refuse_dictionaries(const cleave_table *table) {
    for (int i = 0; i < table->count; i++)
        if (dictionaries_of(table)[i].columns)
            return FAIL(CLEAVE_ERR_UNSUPPORTED,
                        "column %d has a dictionary, so its codes may mean something else on each "
                        "rank; import its indices as plain integers",
                        i);
    return CLEAVE_OK;
}

static cleave_status import_slab(cleave_runtime *rt, const struct ArrowSchema *schema,
                                 foreign_array *from, const char *const *columns,
                                 cleave_table *table) {
    section s;
    CLEAVE_TRY(runtime_check_may_wait(IMPORTING_SLABS));
    CLEAVE_TRY(section_begin(&s, rt, &(section_plan){.name = IMPORTING_SLABS}));
    cleave_status status = import_rows(rt, schema, from, columns, table);
    CLEAVE_TRY(slab_visit_end(&s, status == CLEAVE_OK ? refuse_dictionaries(table) : status));
    return arrow_join_tables(&from->foreign, table);
}

static cleave_status import_table(cleave_runtime *rt, const struct ArrowSchema *schema,
                                  foreign_array *from, const cleave_import_options *given,
                                  cleave_table *result) {
    if (!rt || !schema || !result)
        return FAIL(CLEAVE_ERR_INVALID, "it needs a runtime, a schema and an output");
    cleave_import_options options;
    CLEAVE_TRY(options_read(&options, sizeof options, given, "cleave_import_options"));
    cleave_table table = {0};
    cleave_status status = options.slab && rt->cluster
                               ? import_slab(rt, schema, from, options.columns, &table)
                               : import_rows(rt, schema, from, options.columns, &table);
    if (status == CLEAVE_OK)
        *result = table;
    else
        cleave_table_destroy(&table);
    return status;
}

cleave_status cleave_arrow_import_with(cleave_runtime *rt, const struct ArrowSchema *schema,
                                       struct ArrowDeviceArray *array,
                                       const cleave_import_options *options, cleave_table *table) {
    if (!array || !array->array.release)
        return FAIL(CLEAVE_ERR_INVALID, "the Arrow array is NULL or has been released");
    foreign_array *from = malloc(sizeof *from);
    if (!from) {
        array->array.release(&array->array);
        return out_of_memory();
    }
    *from = (foreign_array){{.references = 1, .give_back = release_moved}, *array};
    array->array.release = NULL;
    cleave_status status = import_table(rt, schema, from, options, table);
    if (status != CLEAVE_OK)
        cleave_fail(status, "importing an Arrow array: %s", cleave_error_message());
    return foreign_end(&from->foreign, status);
}

cleave_status cleave_arrow_import(cleave_runtime *rt, const struct ArrowSchema *schema,
                                  struct ArrowDeviceArray *array, cleave_table *table) {
    return cleave_arrow_import_with(rt, schema, array, NULL, table);
}

const cleave_table *cleave_table_dictionary(const cleave_table *table, int column) {
    if (!table || column < 0 || column >= table->count || !dictionaries_of(table)[column].columns)
        return NULL;
    return &dictionaries_of(table)[column];
}

void cleave_table_destroy(cleave_table *table) {
    if (!table)
        return;
    for (int i = 0; i < table->count; i++) {
        (void)cleave_array_destroy(table->columns[i].values);
        (void)cleave_array_destroy(table->columns[i].mask);
        free((char *)table->columns[i].name);
        cleave_table_destroy(&dictionaries_of(table)[i]);
    }
    free(table->columns);
    *table = (cleave_table){0};
}
