/* Numbers the distinct rows of an index, in the order in which they first appear. */
#ifndef CLEAVE_OPS_INDEX_ROW_SET_H
#define CLEAVE_OPS_INDEX_ROW_SET_H

#include "core/vector.h"

/* A zeroed one is empty. */
typedef struct row_set {
    VECTOR(uint64_t) rows;
    uint32_t *slots; /* open addressing: a row's number plus one, or 0 */
    int bits;
} row_set;

/* Gives the number of each of `count` rows. */
cleave_status row_set_number(row_set *set, const uint64_t *rows, int64_t count, uint32_t *numbers);
void row_set_free(row_set *set);

#endif
