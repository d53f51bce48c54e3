/* Scenarios for Arrow, DLPack and grouped reductions. */
#include "tests/gpu/scenario.h"

#include <cleave/arrow.h>
#include <cleave/arrow_abi.h>
#include <cleave/dlpack.h>
#include <cleave/groupby.h>

SCENARIO(dlpack_out_and_in, 0) {
    cleave_view x, back;
    struct DLManagedTensorVersioned *tensor;
    CLEAVE_TRY(try_counting(rt, 4, &x));
    CLEAVE_TRY(cleave_dlpack_export(cleave_index(x, "::-2"), NULL, NULL, &tensor));
    CLEAVE_TRY(cleave_dlpack_import(rt, tensor, NULL, &back));
    CLEAVE_TRY(submit_set(x, 9, 0));
    TRY_HOLDS(back, int64_t, 3, 1);
    return CLEAVE_OK;
}

static cleave_status check_chunk(const cleave_table *table) {
    TRY_HOLDS(table->columns[0].values, int64_t, 0);
    TRY_HOLDS(table->columns[0].mask, bool, false);
    return CLEAVE_OK;
}

SCENARIO(arrow_out_and_in, 0) {
    cleave_column column = {.name = "x"};
    CLEAVE_TRY(try_counting(rt, 2, &column.values));
    CLEAVE_TRY(cleave_array_create_like(column.values, CLEAVE_BOOL, &column.mask));
    CLEAVE_TRY(cleave_write(column.mask, (bool[]){false, true}, 2));
    struct ArrowDeviceArrayStream stream;
    struct ArrowDeviceArray chunk;
    struct ArrowSchema schema;
    CLEAVE_TRY(cleave_arrow_export_stream(&column, 1, NULL, &stream));
    cleave_table table = {0};
    cleave_status status;
    if (stream.get_schema(&stream, &schema) == 0) {
        assert_int_equal(stream.get_next(&stream, &chunk), 0);
        status = cleave_arrow_import(rt, &schema, &chunk, &table);
        schema.release(&schema);
    } else {
        status = cleave_fail(CLEAVE_ERR_MEMORY, "%s", stream.get_last_error(&stream));
    }
    stream.release(&stream);
    if (table.count > 0)
        status = check_chunk(&table);
    assert_true(status != CLEAVE_OK || table.count == 1);
    cleave_table_destroy(&table);
    return status;
}

static cleave_status check_days(const cleave_table *table) {
    TRY_HOLDS(table->columns[0].values, int64_t, 0, 365);
    return CLEAVE_OK;
}

SCENARIO(dates_out_and_in, 0) {
    cleave_view counts, years = {0};
    cleave_column days = {0};
    const cleave_dtype *year = NULL, *day = NULL;
    CLEAVE_TRY(try_counting(rt, 2, &counts));
    cleave_status status = cleave_dtype_parse("M8[Y]", &year);
    if (status == CLEAVE_OK)
        status = cleave_dtype_parse("M8[D]", &day);
    if (status == CLEAVE_OK)
        status = cleave_cast(&years, counts, year, NULL);
    if (status == CLEAVE_OK)
        status = cleave_cast(&days.values, years, day, NULL);
    cleave_dtype_release(year);
    cleave_dtype_release(day);
    CLEAVE_TRY(status);
    struct ArrowDeviceArray array;
    struct ArrowSchema schema;
    cleave_table table;
    CLEAVE_TRY(cleave_arrow_export(&days, 1, NULL, &schema, &array));
    status = cleave_arrow_import(rt, &schema, &array, &table);
    schema.release(&schema);
    CLEAVE_TRY(status);
    status = check_days(&table);
    cleave_table_destroy(&table);
    return status;
}

SCENARIO(grouped_sum, 0) {
    cleave_view x, sums = {0};
    CLEAVE_TRY(try_counting(rt, 2, &x));
    CLEAVE_TRY(cleave_groupby(&sums, x, CLEAVE_SUM,
                              &CLEAVE_GROUPING(.keys = cleave_index(x, "::-1"), .groups = 2),
                              NULL));
    TRY_HOLDS(sums, int64_t, 1, 0);
    return CLEAVE_OK;
}

SCENARIO(grouped_sum_by_lists, 0) {
    cleave_view x, sums = {0};
    CLEAVE_TRY(try_counting(rt, 2, &x));
    CLEAVE_TRY(cleave_groupby(&sums, x, CLEAVE_SUM,
                              &CLEAVE_GROUPING(.keys = cleave_index(x, "::-1"), .groups = 1100),
                              NULL));
    TRY_HOLDS(cleave_rows(sums, 0, 2), int64_t, 1, 0);
    return CLEAVE_OK;
}
