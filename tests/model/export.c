/* Exports. Each is imported again after its array has changed, and must show the old values. */
#include "tests/model/model.h"

#include <cleave/arrow.h>
#include <cleave/arrow_abi.h>
#include <cleave/dlpack.h>

#include <stdlib.h>

#define MOST_FIELDS 3

static model_array *array_of(model *m, cleave_view view) {
    model_array *array = m->arrays;
    while (array->whole.array != view.array)
        array++;
    return array;
}

/* Beside an export, a small budget may leave no room for tasks. So then none is in flight. */
static bool crowds_a_device(const model *m, const cleave_export_options *options) {
    return m->budget > 0 && !options->on_host;
}

static cleave_export_options random_options(model *m, cleave_view view) {
    cleave_export_options options = CLEAVE_EXPORT(.on_host = random_one_in(&m->random, 3));
    const int device = options.on_host ? -1 : model_device(m);
    options.device = device % 2 ? 0 : CLEAVE_ON(device);
    options.device_range = on_device(options.device ? -1 : device);
    /* Later writes show in an export of bound memory. */
    options.copy = array_of(m, view)->bound || random_one_in(&m->random, 8);
    if (crowds_a_device(m, &options))
        OK(cleave_wait(m->runtime));
    return options;
}

static void disturb(model *m, model_array *array, bool on_host_only) {
    for (int64_t steps = random_between(&m->random, 0, 5); steps > 0; steps--) {
        cleave_view view = model_subview(m, array->whole), copy = {0};
        size_t size = (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype));
        char *values = calloc(size + 1, 1);
        int64_t kind = random_between(&m->random, 0, on_host_only ? 2 : 5);
        if (kind == 0) {
            random_fill(&m->random, values, size);
            OK(cleave_write(view, values, size));
            model_store(m, view, values);
        } else if (kind == 1) {
            OK(cleave_evict(array->whole, 0, NULL));
        } else if (kind == 2) {
            model_check(m, view);
        } else if (kind == 3) {
            OK(cleave_copy(&copy, view, NULL));
        } else {
            OK(cleave_fill(view, NULL, 0, MODEL_OPTIONS(m)));
            model_store(m, view, values);
        }
        OK(cleave_array_destroy(copy));
        free(values);
    }
    if (random_one_in(&m->random, 4)) {
        model_destroy(array);
        model_create(m, array);
    }
}

static void check_and_free(cleave_view view, char *expected) {
    check_bytes(view, expected, (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype)),
                __FILE__, __LINE__);
    free(expected);
}

MODEL_STEP_FOR(IN_ONE_PROCESS, export_through_dlpack, 4) {
    cleave_view view = model_view(m), back;
    if (cleave_dtype_kind(view.dtype) == CLEAVE_KIND_RECORD)
        view = cleave_field(view, "b");
    cleave_export_options options = random_options(m, view);
    struct DLManagedTensorVersioned *tensor;
    if (!model_accepted(m, cleave_dlpack_export(view, NULL, &options, &tensor)))
        return;
    char *expected = model_load(m, view);
    disturb(m, array_of(m, view), crowds_a_device(m, &options));
    OK(cleave_dlpack_import(m->runtime, tensor, NULL, &back));
    assert_int_equal(cleave_count(back), cleave_count(view));
    check_and_free(back, expected);
    OK(cleave_array_destroy(back));
    if (crowds_a_device(m, &options))
        OK(cleave_wait(m->runtime));
}

MODEL_STEP_FOR(IN_ONE_PROCESS, export_through_arrow, 4) {
    cleave_view view = model_view(m);
    cleave_export_options options = random_options(m, view);
    struct ArrowSchema schema;
    struct ArrowDeviceArray array;
    if (!model_accepted(
            m, cleave_arrow_export(&(cleave_column){.values = view}, 1, &options, &schema, &array)))
        return;
    int fields;
    char *expected[MOST_FIELDS];
    const cleave_member *members = cleave_dtype_members(view.dtype, &fields);
    int columns = fields > 0 ? fields : 1;
    for (int i = 0; i < columns; i++)
        expected[i] = model_load(m, fields > 0 ? cleave_field(view, members[i].name) : view);
    disturb(m, array_of(m, view), crowds_a_device(m, &options));
    cleave_table table;
    OK(cleave_arrow_import(m->runtime, &schema, &array, &table));
    schema.release(&schema);
    assert_int_equal(table.count, columns);
    for (int i = 0; i < columns; i++) {
        assert_int_equal(table.columns[i].values.shape[0], view.ndim > 0 ? view.shape[0] : 1);
        check_and_free(table.columns[i].values, expected[i]);
    }
    cleave_table_destroy(&table);
    if (crowds_a_device(m, &options))
        OK(cleave_wait(m->runtime));
}
