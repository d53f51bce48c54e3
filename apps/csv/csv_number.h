/* A column of numbers as people write them, with a decimal point or a decimal comma.
 *
 * "1.234" can be read both ways, so such cells wait until another one shows which mark the column
 * uses. */
#ifndef CLEAVE_APP_CSV_NUMBER_H
#define CLEAVE_APP_CSV_NUMBER_H

#include "csv_text.h"

typedef struct csv_numbers {
    csv_bytes values;  /* doubles; NaN for an empty cell */
    char mark;         /* '.' or ','; 0 until it is known */
    int64_t mark_line; /* of the cell that showed it; 0 if it was given */
    bool has_options;  /* as in csv_request */
    /* For a point and for a comma: the rows that wait, as int64, and the first of them. */
    struct csv_undecided {
        csv_bytes rows;
        int64_t line;
        char text[16];
    } undecided[2];
    csv_bytes plain; /* scratch */
} csv_numbers;

/* `cell` is UTF-8. */
cleave_status csv_numbers_add(csv_numbers *column, const char *cell, int64_t line);

/* Settles the cells that still wait. With nothing to go by, they may only have the `usual` mark.
 * Sets *line if it fails. */
cleave_status csv_numbers_finish(csv_numbers *column, char usual, int64_t *line);

void csv_numbers_free(csv_numbers *column);

#endif
