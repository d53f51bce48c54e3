/* Reads a column of keys and a column of numbers from a CSV file, and writes cells back out.
 * docs/groupby.md says which files are understood. */
#ifndef CLEAVE_APP_CSV_COLUMNS_H
#define CLEAVE_APP_CSV_COLUMNS_H

#include <cleave/array.h>

typedef struct csv_request {
    const char *path, *key, *value;
    char delimiter, decimal_mark; /* 0 to find them out */
    const char *encoding;         /* as iconv names it; NULL likewise */
    const char *missing;          /* further words for no value; may be NULL */
    bool has_options;             /* messages may suggest the command's options for those four */
    cleave_layout layout;
    void (*progress)(const char *phase, int64_t done, int64_t total); /* optional */
} csv_request;

typedef struct csv_columns {
    cleave_view keys;   /* int32: positions in `names` */
    cleave_view values; /* float64; NaN where missing */
    const char **names; /* in UTF-8, in order of first appearance */
    int64_t groups;
} csv_columns;

/* Rows without a key are left out, and warnings go to stderr. The caller destroys the arrays and
 * frees the names. */
cleave_status csv_read_columns(cleave_runtime *runtime, const csv_request *request,
                               csv_columns *result);
void csv_free_names(csv_columns *columns);

/* `text` as a cell that a spreadsheet shows and does not run, to free; or NULL without memory. */
char *csv_format_cell(const char *text);

#endif
