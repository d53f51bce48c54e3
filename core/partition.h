/* Partitions: a grid of boxes over an array's cells, each with a home device. Only those with
 * tables take memory in proportion to their number of parts. */
#ifndef CLEAVE_CORE_PARTITION_H
#define CLEAVE_CORE_PARTITION_H

#include "core/device_set.h"
#include "core/geometry.h"

#include <cleave/array.h>

#define NO_HOME (-1)

/* How one grid axis is cut: at `cuts`, else into blocks of `block`, else evenly. Its
 * positions leave out the padding. */
typedef struct axis_split {
    int axis;
    int64_t length, parts, block;
    int64_t *cuts; /* parts + 1 positions */
    /* If `step` is set, those cuts are of a longer axis, of which this is a slice. Parts that the
     * slice misses are empty. */
    struct {
        int64_t length, start, step;
    } sliced;
} axis_split;

/* Where part i starts; and the last part that starts at or before `position`. */
int64_t axis_split_cut(const axis_split *split, int64_t i);
int64_t axis_split_find(const axis_split *split, int64_t position);

typedef struct partition {
    int split_count; /* none for an array without homes */
    axis_split split[CLEAVE_MAX_DIMS];
    int64_t padding; /* of the geometry, on each side of the array's axes */
    int *homes;      /* one for each part, if the splits have `cuts` */
    int grid_columns;
    device_set devices;
} partition;

/* Gives splits whose numbers of parts are set zeroed cuts and homes. A failure frees `p`. */
cleave_status partition_add_tables(partition *p);
void partition_free(partition *p);

/* Whether two partitions are known to have the same parts and homes. */
bool partition_equal(const partition *a, const partition *b);

/* The number of the part that holds a cell. Parts are numbered in C order. */
int64_t partition_find(const partition *p, const int64_t *cell);
int64_t partition_find_offset(const partition *p, const geometry *g, int64_t offset);
int partition_home(const partition *p, int64_t part);

int64_t partition_count(const partition *p);

/* About how many parts a region touches. */
int64_t partition_count_under(const partition *p, const region *r);

/* Returns false for a part without cells. */
bool partition_region(const partition *p, const geometry *g, int64_t part, region *box);

/* The part that holds the middle of a region. */
int64_t partition_find_centre(const partition *p, const region *r);

/* The axis along which `count` cells go forward from `cell`, a stride apart; -1 if there is none.
 */
int partition_axis_of_stride(const geometry *g, const int64_t *cell, int64_t stride, int64_t count);

/* Where the view, followed along one axis from `begin`, enters another part. */
int64_t partition_end_of_run(const partition *p, const geometry *g, const cleave_view *view,
                             int axis, int64_t begin);

/* cleave_next_part, for a valid view of an array with this partition and geometry. */
bool partition_next_box(const partition *p, const geometry *g, const cleave_view *view,
                        cleave_part *part);

#endif
