/* Which rank each cell of an array is at home on. A cell of padding is at home with the cell that
 * it mirrors, and an array without homes on rank 0. */
#ifndef CLEAVE_RANKS_HOMES_H
#define CLEAVE_RANKS_HOMES_H

#include "ranks/cluster.h"
#include "scheduler/graph/array.h"

typedef cleave_status (*home_visitor)(const region *cells, int rank, void *context);

/* Visits disjoint regions that make up those of `cells` that are at home on the given ranks. A
 * rank's regions are the same whichever others are given with it. Stops at the first failure. */
cleave_status homes_visit(const cluster *c, const array_object *array, const region *cells,
                          rank_range ranks, home_visitor visit, void *context);

/* The same in fewer regions, which may span ranks; the visitor is told the first of `ranks`. */
cleave_status homes_visit_together(const cluster *c, const array_object *array, const region *cells,
                                   rank_range ranks, home_visitor visit, void *context);

/* How many of `cells` are at home on a rank. */
int64_t homes_count(const cluster *c, const array_object *array, const region *cells, int rank);

#endif
