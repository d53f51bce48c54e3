/* The C half of shared_sum.py. */
#include "demos.h"

#include <cleave/reduce.h>

cleave_status shared_sum(cleave_runtime *runtime, cleave_stream *stream,
                         const struct ArrowSchema *schema, struct ArrowDeviceArray *column,
                         struct ArrowSchema *sum_schema, struct ArrowDeviceArray *sum) {
    cleave_table table;
    CLEAVE_TRY(cleave_arrow_import(runtime, schema, column, &table));
    cleave_column total = {0};
    cleave_status status =
        table.count == 1 && !table.columns[0].mask.array
            ? cleave_reduce(&total.values, table.columns[0].values, CLEAVE_SUM, CLEAVE_ALL_AXES,
                            &CLEAVE_OPTIONS(.stream = stream))
            : cleave_fail(CLEAVE_ERR_INVALID, "the sum needs one column without nulls");
    if (status == CLEAVE_OK)
        status = cleave_arrow_export(
            &total, 1, &CLEAVE_EXPORT(.device = CLEAVE_ON(cleave_stream_device(stream))),
            sum_schema, sum);
    /* Neither waits: the column goes back to its producer once the sum has read it. */
    (void)cleave_array_destroy(total.values);
    cleave_table_destroy(&table);
    return status;
}
