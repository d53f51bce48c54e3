/* The C half of stock_means.py. */
#include "csv_columns.h"
#include "demos.h"

#include <cleave/groupby.h>

#include <stdio.h>
#include <string.h>

/* The tickers as strings of one length, padded with zeros. */
static cleave_status make_tickers(cleave_runtime *runtime, const csv_columns *prices,
                                  cleave_view *tickers) {
    size_t longest = 1;
    for (int64_t i = 0; i < prices->groups; i++)
        longest = strlen(prices->names[i]) > longest ? strlen(prices->names[i]) : longest;
    char code[24];
    const cleave_dtype *dtype;
    snprintf(code, sizeof code, "S%zu", longest);
    CLEAVE_TRY(cleave_dtype_parse(code, &dtype));
    cleave_status status = cleave_array_create(
        runtime, &CLEAVE_ARRAY(.dtype = dtype, CLEAVE_SHAPE(prices->groups)), tickers);
    cleave_dtype_release(dtype);
    CLEAVE_TRY(status);

    const cleave_buffer *cells;
    CLEAVE_TRY(cleave_acquire(*tickers, CLEAVE_OUT, &cells));
    for (int64_t i = 0; i < prices->groups; i++)
        strncpy(cleave_element(cells, i), prices->names[i], longest);
    cleave_release(cells);
    return CLEAVE_OK;
}

static cleave_status export_means(cleave_runtime *runtime, const csv_columns *prices,
                                  struct ArrowSchema *schema, struct ArrowDeviceArray *result) {
    cleave_column fields[] = {{.name = "Company"}, {.name = "Close"}};
    CLEAVE_TRY(make_tickers(runtime, prices, &fields[0].values));
    CLEAVE_TRY(cleave_groupby(
        &fields[1].values, prices->values, CLEAVE_MEAN,
        &CLEAVE_GROUPING(.keys = prices->keys, .groups = prices->groups, .skip_nan = true), NULL));
    return cleave_arrow_export(fields, 2, &CLEAVE_EXPORT(.device = CLEAVE_ON(0)), schema, result);
}

/* The runtime takes its arrays with it. The export lives on until Python releases it. */
cleave_status stock_means(const char *devices, const char *path, struct ArrowSchema *schema,
                          struct ArrowDeviceArray *result) {
    cleave_runtime *runtime;
    csv_columns prices = {0};
    CLEAVE_TRY(cleave_runtime_create(&CLEAVE_CONFIG(.devices = devices), &runtime));
    cleave_status status = csv_read_columns(
        runtime, &(csv_request){.path = path, .key = "Company", .value = "Close"}, &prices);
    if (status == CLEAVE_OK)
        status = export_means(runtime, &prices, schema, result);
    csv_free_names(&prices);
    cleave_status ending = cleave_runtime_destroy(runtime);
    return status != CLEAVE_OK ? status : ending;
}
