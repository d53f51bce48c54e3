/* Finds the header and the delimiter together: the first row that, split at one of the usual
 * delimiters, names the wanted columns. Whatever stands above it is a title. */
#ifndef CLEAVE_APP_CSV_HEADER_H
#define CLEAVE_APP_CSV_HEADER_H

#include "csv_text.h"

enum {
    CSV_KEY,
    CSV_VALUE,
    CSV_WANTED
};

typedef struct csv_header {
    char delimiter;
    int64_t line, width;
    int64_t columns[CSV_WANTED]; /* from 0 */
} csv_header;

/* `head` is the start of the text, and `is_whole` if that is all. `delimiter` may be 0. */
cleave_status csv_find_header(const csv_text *text, const csv_bytes *head, bool is_whole,
                              const char *const names[CSV_WANTED], char delimiter,
                              csv_header *header);

#endif
