/* Finds the *place* of each row of a view: a region of its array that holds the row, and that is
 * valid as a whole in some memory. A task that takes a place as it is moves none of the array. */
#ifndef CLEAVE_OPS_INDEX_PLACES_H
#define CLEAVE_OPS_INDEX_PLACES_H

#include "scheduler/graph/array.h"

typedef struct place {
    tree_node node;
    region region;
    dense_layout layout;     /* in cells */
    cleave_devices valid_on; /* a device_bit for each listed device; the host is apart */
    bool is_on_host;
    bool overlaps_another; /* so one task cannot write both */
    int home;              /* or NO_HOME */
    int64_t number;        /* among the finder's */
} place;

typedef struct place_finder {
    const cleave_view *data;
    int axes; /* of the data, that number its rows */
    cleave_view first_row;
    int64_t reach_back; /* from a row's first element to its lowest byte */
    region reach;       /* of the whole view, beyond which no place goes */
    region row_shape;   /* the footprint of a row whose lowest byte is the array's first */
    region_tree tree;
    VECTOR(place *) found;
    place *latest;
} place_finder;

/* For a view with bytes, all of whose earlier writers have been issued. It must outlive the
 * finder. */
cleave_status places_begin(place_finder *finder, const cleave_view *data, int axes);
void places_end(place_finder *finder);

/* Gives a row's place, and the position of its first element among the place's cells. */
cleave_status places_find(place_finder *finder, int64_t row, place **found, int64_t *position);

#endif
