/* Signs that a file, although it could be read, does not mean what it says. */
#ifndef CLEAVE_APP_CSV_WARNINGS_H
#define CLEAVE_APP_CSV_WARNINGS_H

#include <cleave/status.h>

#include <stdint.h>

/* The columns as csv_columns has them, on the host. */
typedef struct csv_contents {
    const char *path;
    const char *const *names;
    const int32_t *keys;
    const double *values;
    int64_t groups, rows;
} csv_contents;

/* Prints at most one warning of each kind to stderr. Fails only for lack of memory. */
cleave_status csv_print_warnings(const csv_contents *contents);

#endif
