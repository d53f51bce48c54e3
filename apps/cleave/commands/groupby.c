/* cleave groupby: the mean of one column of a CSV file for each value of another. */
#include "app.h"
#include "csv_columns.h"
#include "csv_text.h"

#include <cleave/groupby.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GENERATED_GROUPS 1000

typedef struct grouping {
    csv_columns columns;
    cleave_view means;
} grouping;

static cleave_status load(app *a, csv_columns *columns) {
    if (!app_given(a, "--key") || !app_given(a, "--mean"))
        return app_usage(a, "%s is missing", app_given(a, "--key") ? "--mean" : "--key");
    const char *encoding = app_text(a, "--encoding");
    encoding = strcmp(encoding, "auto") == 0 ? NULL : encoding;
    if (encoding && !csv_knows_encoding(encoding))
        return app_usage(a, "unknown encoding '%.60s'; `iconv --list` has the names", encoding);
    csv_request request = {.path = app_text(a, "FILE"),
                           .key = app_text(a, "--key"),
                           .value = app_text(a, "--mean"),
                           .delimiter = "\0,;\t|"[app_integer(a, "--delimiter")],
                           .decimal_mark = "\0.,"[app_integer(a, "--decimal")],
                           .encoding = encoding,
                           .missing = app_given(a, "--missing") ? app_text(a, "--missing") : "",
                           .has_options = true,
                           .layout = a->layout,
                           .progress = app_progress};
    return csv_read_columns(a->runtime, &request, columns);
}

static int32_t generated_key(const app *a, int64_t row) {
    return (int32_t)((app_random(a, (uint64_t)row) >> 32) % GENERATED_GROUPS);
}

/* Of few enough bits for a serial loop's sum to be exact. */
static double generated_value(const app *a, int64_t row) {
    return (double)(app_random(a, (uint64_t)row) & 0xFFFF) / 64 - 100;
}

static cleave_status generate(app *a, csv_columns *columns) {
    columns->groups = GENERATED_GROUPS;
    CLEAVE_TRY(cleave_array_create(a->runtime,
                                   &CLEAVE_ARRAY(.name = "keys", .dtype = CLEAVE_INT32,
                                                 CLEAVE_SHAPE(a->size), .layout = a->layout),
                                   &columns->keys));
    CLEAVE_TRY(cleave_array_create_like(columns->keys, CLEAVE_FLOAT64, &columns->values));
    const cleave_buffer *keys, *values;
    CLEAVE_TRY(cleave_acquire(columns->keys, CLEAVE_OUT, &keys));
    CLEAVE_TRY(cleave_acquire(columns->values, CLEAVE_OUT, &values));
    for (int64_t row = 0; row < a->size && !cleave_is_dry_run(a->runtime); row++) {
        CLEAVE_AT(int32_t, *keys, row) = generated_key(a, row);
        CLEAVE_AT(double, *values, row) = generated_value(a, row);
    }
    cleave_release(keys);
    cleave_release(values);
    return CLEAVE_OK;
}

static cleave_status average(app *a, void *context) {
    grouping *g = context;
    return cleave_groupby(
        &g->means, g->columns.values, CLEAVE_MEAN,
        &CLEAVE_GROUPING(.keys = g->columns.keys, .groups = g->columns.groups, .skip_nan = true),
        &a->options);
}

static cleave_status check(app *a, const cleave_buffer *means) {
    double sums[GENERATED_GROUPS] = {0}, counts[GENERATED_GROUPS] = {0};
    for (int64_t row = 0; row < a->size; row++) {
        sums[generated_key(a, row)] += generated_value(a, row);
        counts[generated_key(a, row)]++;
    }
    for (int64_t key = 0; key < GENERATED_GROUPS; key++) {
        double mean = CLEAVE_AT(double, *means, key);
        if (counts[key] > 0 ? mean != sums[key] / counts[key] : !isnan(mean))
            return cleave_fail(CLEAVE_ERR_TASK, "the check failed for key %" PRId64, key);
    }
    app_checked(a, "%d means of %" PRId64 " rows match a serial loop", GENERATED_GROUPS, a->size);
    return CLEAVE_OK;
}

static cleave_status print_cell(app *a, const char *text, char after) {
    char *cell = csv_format_cell(text);
    if (!cell)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    app_print(a, "%s%c", cell, after);
    free(cell);
    return CLEAVE_OK;
}

static cleave_status print(app *a, const csv_columns *columns, const cleave_buffer *means) {
    CLEAVE_TRY(print_cell(a, app_text(a, "--key"), ','));
    CLEAVE_TRY(print_cell(a, app_text(a, "--mean"), '\n'));
    for (int64_t key = 0; key < columns->groups; key++) {
        double mean = CLEAVE_AT(double, *means, key);
        char text[32];
        int digits = 15;
        do
            snprintf(text, sizeof text, "%.*g", digits, mean);
        while (strtod(text, NULL) != mean && ++digits <= 17);
        CLEAVE_TRY(print_cell(a, columns->names[key], ','));
        app_print(a, "%s\n", text);
    }
    return CLEAVE_OK;
}

static cleave_status compute(app *a, grouping *g) {
    CLEAVE_TRY(app_place(a, g->columns.keys));
    CLEAVE_TRY(app_place(a, g->columns.values));
    CLEAVE_TRY(app_time(a, average, NULL, g));
    if (cleave_is_dry_run(a->runtime))
        return CLEAVE_OK;
    const cleave_buffer *means;
    CLEAVE_TRY(cleave_acquire(g->means, CLEAVE_IN, &means));
    cleave_status status = a->generates ? check(a, means) : print(a, &g->columns, means);
    cleave_release(means);
    return status;
}

static cleave_status run(app *a) {
    grouping g = {0};
    CLEAVE_TRY(a->generates ? generate(a, &g.columns) : load(a, &g.columns));
    cleave_status status = compute(a, &g);
    csv_free_names(&g.columns);
    return status;
}

const app_command groupby_command = {
    .name = "groupby",
    .summary = "average one column of a CSV file by another",
    .details = "Prints CSV, with the keys in order of first appearance.\n"
               "Values that are empty, NaN, NA, N/A, #N/A, NULL or the like are skipped.",
    .parameters = {{"FILE", APP_INPUT, .help = "a CSV file with a header"},
                   {"--key", APP_TEXT, "COL", "the column to group by; required with FILE"},
                   {"--mean", APP_TEXT, "COL", "the column to average; required with FILE"},
                   {"--delimiter", APP_CHOICE, "NAME", "what parts the cells", .fallback = "auto",
                    .choices = "auto comma semicolon tab pipe"},
                   {"--decimal", APP_CHOICE, "NAME", "the decimal mark", .fallback = "auto",
                    .choices = "auto point comma"},
                   {"--missing", APP_TEXT, "WORDS",
                    "more words for a missing value, such as '?,-999'"},
                   {"--encoding", APP_TEXT, "NAME", "the file's encoding, as iconv names it",
                    .fallback = "auto"}},
    .run = run};
