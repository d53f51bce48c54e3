/* Finds the boxes of a view that lie near some cells, without stepping through the others. */
#ifndef CLEAVE_CORE_PART_WALK_H
#define CLEAVE_CORE_PART_WALK_H

#include "core/partition.h"
#include "core/vector.h"
#include "core/window.h"

/* Where a view's positions lie in its array: position i of axis d is step[d] * i cells on from
 * `first` along the array's axis[d]. An axis that stays on one cell has step 0. */
typedef struct view_axes {
    int64_t first[REGION_MAX_AXES], step[CLEAVE_MAX_DIMS];
    int axis[CLEAVE_MAX_DIMS];
} view_axes;

/* False unless each axis of a non-empty view follows an axis of the array, and no other does. The
 * bytes of a record are never cut, so axes within one count as staying. */
bool view_find_axes(const geometry *g, const cleave_view *view, view_axes *axes);

/* A box that has every position at which the view, or a halo around it, meets `cells`. */
void view_box_around(const geometry *g, const cleave_view *view, const region *cells, box *around);

/* One of the boxes that partition_next_box gives. */
typedef struct numbered_box {
    int64_t number;
    int device;
    box box;
} numbered_box;

typedef VECTOR(numbered_box) box_list;

/* How many boxes a non-empty view has. */
int64_t partition_count_boxes(const partition *p, const geometry *g, const cleave_view *view);

/* Appends, in order, those that meet `within`. The time does not depend on the number of others,
 * if the view goes forward through its array one cell at a time. */
cleave_status partition_list_boxes(const partition *p, const geometry *g, const cleave_view *view,
                                   const box *within, box_list *found);

/* Orders boxes by number, and drops the repeats. */
void box_list_sort(box_list *boxes);

/* No box of a view with these axes is longer along axis d. */
int64_t partition_longest_box(const partition *p, const cleave_view *view, const view_axes *axes,
                              int d);

#endif
