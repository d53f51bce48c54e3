/* How a CPU reads rows to group: a run at a time, so that it branches on the types once for all. */
#ifndef CLEAVE_OPS_GROUPBY_CPU_ROWS_H
#define CLEAVE_OPS_GROUPBY_CPU_ROWS_H

#include "ops/groupby/kernel.h"

#define RUN_ROWS 512

typedef struct row_run {
    int64_t count;
    int64_t keys[RUN_ROWS];
    uint64_t operands[RUN_ROWS];
} row_run;

/* Gives the keys of up to RUN_ROWS rows from `first` on, whether or not they count. */
void read_keys(const group_rows *rows, const group_params *p, int64_t first, row_run *run);

/* Gives those of the same rows that count. Bad keys are tallied in slot 0 of `rows->table`. */
void read_rows(const group_rows *rows, const group_params *p, int64_t first, row_run *run);

#endif
