/* Check mode's test that what the program gives an array is the same on every rank. */
#ifndef CLEAVE_RANKS_SAME_VALUES_H
#define CLEAVE_RANKS_SAME_VALUES_H

#include "ranks/cluster.h"

/* An agreement check. Gives the first rank whose elements differ from rank 0's, or 0. Padding does
 * not count. */
cleave_status same_values_find_odd_rank(const cluster *c, const cleave_buffer *values, int *rank);

/* Fails on all ranks if there is one. `name` is the array's. */
cleave_status same_values_check(const cluster *c, const cleave_buffer *values, const char *name);

/* The same for the task's inputs that are still as the program bound them. */
cleave_status same_values_check_bound_inputs(const cluster *c, const cleave_task *description);

#endif
