/* Whole sums and products of rows that are interleaved in memory, as in Fortran order. */
#ifndef CLEAVE_OPS_REDUCE_CPU_INTERLEAVED_H
#define CLEAVE_OPS_REDUCE_CPU_INTERLEAVED_H

#include "ops/reduce/cpu_fold.h"

/* The axis of `job->along` whose rows lie closer than the elements of one, or -1. */
int interleaved_axis(const reduce_job *job);

cleave_status fold_interleaved_rows(const worker *w);

#endif
