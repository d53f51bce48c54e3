/* How an array's bytes form a grid of cells, and which cells a view touches.
 *
 * The grid is always in C order, so a Fortran-order array has its axes reversed. A cell is an
 * element, except that a record is a further axis of one-byte cells: that makes a field a region.
 */
#ifndef CLEAVE_CORE_GEOMETRY_H
#define CLEAVE_CORE_GEOMETRY_H

#include "core/region.h"

#include <cleave/view.h>

typedef struct geometry {
    int axes; /* at least 1 */
    int ndim; /* the array's own dimensions, which come first */
    bool reversed;
    int64_t cell_size;
    int64_t extent[REGION_MAX_AXES];
    int64_t pitch[REGION_MAX_AXES]; /* bytes from one cell to the next along each axis */
} geometry;

/* The shape has passed shape_check. */
void geometry_init(geometry *g, const cleave_dtype *dtype, int ndim, const int64_t *shape,
                   bool fortran_order);

/* The grid axis that holds one of the array's axes, and the reverse. */
static inline int geometry_axis(const geometry *g, int axis) {
    return g->reversed ? g->ndim - 1 - axis : axis;
}

int64_t geometry_bytes(const geometry *g);

/* The array must have some bytes. */
void geometry_whole(const geometry *g, region *whole);

/* The cell that is `offset` bytes into the array. */
void geometry_locate(const geometry *g, int64_t offset, int64_t *cell);

/* The smallest region that holds a non-empty view, and whether it holds nothing else. A view that
 * runs across the end of an axis, as after a reshape, gets all of that axis: then it has regular
 * strides in any instance that contains the region. Fails if the view leaves the array. */
cleave_status geometry_footprint(const geometry *g, const cleave_view *view, region *footprint,
                                 bool *exact);

/* Dense storage for the cells of one region. */
typedef struct dense_layout {
    const region *region;
    int64_t pitch[REGION_MAX_AXES];
} dense_layout;

void layout_init(dense_layout *layout, const region *r, int64_t cell_size);

/* The byte at which a cell of the layout's region is stored. */
int64_t layout_offset(const dense_layout *layout, const int64_t *cell);

/* What a stride of a view becomes in a layout that contains the view's footprint. */
int64_t layout_stride(const dense_layout *layout, const geometry *g, int64_t stride);

#endif
