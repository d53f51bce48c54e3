/* Which ranks will hold which cells, once every task submitted so far has run. It changes only at
 * submission, and alike on every rank, so the two ends of a message derive it without asking one
 * another. Cells that nothing has written count as everyone's. A rank plans only the messages that
 * it sends or receives. All of this needs the lock. */
#ifndef CLEAVE_RANKS_DIRECTORY_H
#define CLEAVE_RANKS_DIRECTORY_H

#include "ranks/cluster.h"
#include "ranks/shipment.h"
#include "scheduler/graph/array.h"

/* The region around a valid view, if it has any bytes, and whether that holds nothing else. */
bool directory_cells(const cleave_view *view, region *cells, bool *is_exact);

/* Some cells, and who wants or writes them. */
typedef struct claim {
    array_object *array;
    region cells;
    rank_range ranks;
    int device; /* where the receiver wants them, if it knows; else -1 */
} claim;

/* Every rank calls this. It plans the messages that give the ranks the cells that they lack, and
 * counts those as arrived. A strided region may be one that would cut the directory into very many
 * pieces. The directory then stays as it is, so the cells are sent again for the next such read. */
cleave_status directory_fetch(cluster *c, const claim *wanted, shipment_list *shipments);

/* The same for a claim by one rank, of which only that rank and those that send to it need know. */
cleave_status directory_fetch_in_private(cluster *c, const claim *wanted, shipment_list *shipments);

/* Visits regions that make up those of `cells` that this rank might be asked for. */
cleave_status directory_visit_offers(const cluster *c, const array_object *array,
                                     const region *cells, region_visitor visit, void *context);

/* Whether every rank holds all of `cells`; or if `at_homes`, at least those at home on it. */
bool directory_is_held(const cluster *c, const array_object *array, const region *cells,
                       bool at_homes);

/* Of `cells`, the bytes that the directory does not know a rank to hold. */
int64_t directory_lacking_bytes(const cluster *c, const array_object *array, const region *cells,
                                int rank);

/* Leaves cells that have been written with their one writer, or with everyone. For a region that it
 * does not track, it plans the messages that bring the holders up to date instead. */
cleave_status directory_write(cluster *c, const claim *written, shipment_list *shipments);

/* Leaves each cell with its home alone, unless it cannot track the region. */
cleave_status directory_write_at_homes(cluster *c, array_object *array, const region *cells,
                                       bool *is_done);

#endif
