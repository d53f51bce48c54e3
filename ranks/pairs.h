/* What two ranks have sent one another in sections, of which the other ranks know nothing. Both
 * ends make the same changes to their memory of it, so they cut the same messages. Needs the lock.
 */
#ifndef CLEAVE_RANKS_PAIRS_H
#define CLEAVE_RANKS_PAIRS_H

#include "ranks/shipment.h"
#include "scheduler/graph/array.h"

typedef struct way {
    int from, to;
    int device; /* on which the cells are wanted, or -1 */
} way;

/* Adds the shipments for those of `cells` that have not gone that way since they were written. */
cleave_status pairs_ship_the_rest(array_object *array, const region *cells, way w,
                                  shipment_list *shipments);

/* Notes that they have. A very sparse region is left out, and so is sent again. */
cleave_status pairs_remember(array_object *array, const region *cells, way w);

/* For cells that have been written. */
cleave_status pairs_forget(array_object *array, const region *cells);

#endif
