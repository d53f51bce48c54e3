/* Cutting the rows of a sparse matrix so that the parts have equally many entries. */
#ifndef CLEAVE_RUNTIME_BALANCE_H
#define CLEAVE_RUNTIME_BALANCE_H

#include "core/partition.h"

/* Moves each cut of `rows` to the offset that is nearest to its share of the entries. It reads the
 * offsets as cleave_read does, but only a few hundred for each cut and each power of 256. */
cleave_status balance_rows(const cleave_view *offsets, axis_split *rows);

#endif
