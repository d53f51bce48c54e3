/* Which ranks will hold which cells, once every task submitted so far has run. It changes only at
 * submission, so every rank has the same directory and derives the same messages. All of this needs
 * the lock. */
#ifndef CLEAVE_RANKS_DIRECTORY_H
#define CLEAVE_RANKS_DIRECTORY_H

#include "ranks/cluster.h"
#include "ranks/shipment.h"

/* The region around a valid view, if it has any bytes, and whether that holds nothing else. */
bool directory_cells(const cleave_view *view, region *cells, bool *is_exact);

/* Plans the messages that give `ranks` the cells that they lack, and counts those as arrived. Cells
 * that nothing has written count as everyone's.
 *
 * A strided region may be one that would cut the directory into very many pieces. The directory
 * then stays as it is, so the cells are sent again for the next such read. */
cleave_status directory_fetch(cluster *c, array_object *array, const region *cells, rank_set ranks,
                              shipment_list *shipments);

/* Leaves cells that have been written with their one writer, or with everyone. For a region that it
 * does not track, it plans the messages that bring the holders up to date instead. */
cleave_status directory_write(cluster *c, array_object *array, const region *cells,
                              rank_set writers, shipment_list *shipments);

/* Adds to each rank's entry the bytes of the cells that it holds. */
void directory_weigh(const cluster *c, const array_object *array, const region *cells,
                     int64_t *bytes);

#endif
