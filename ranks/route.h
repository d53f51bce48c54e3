/* Messages that pass cells on from rank to rank, so that no rank has more of them than the
 * logarithm of the job's size. Each rank plans only its own, in the order in which it must submit
 * them. The directory is read and not changed. Needs the lock. */
#ifndef CLEAVE_RANKS_ROUTE_H
#define CLEAVE_RANKS_ROUTE_H

#include "ranks/cluster.h"
#include "ranks/shipment.h"
#include "scheduler/graph/array.h"

/* Brings cells to every rank, which receives each that it lacks once. */
cleave_status route_to_all(const cluster *c, array_object *array, const region *cells,
                           shipment_list *shipments);

/* Collects cells on one rank along a tree. Each is sent up to log2(ranks) times. */
cleave_status route_to_one(const cluster *c, array_object *array, const region *cells, int root,
                           shipment_list *shipments);

#endif
