/* From a view's offsets and strides to cells and regions, and back. */
#include "core/geometry.h"

#include "core/error.h"
#include "core/shape.h"

void geometry_init(geometry *g, const cleave_dtype *dtype, int ndim, const int64_t *shape,
                   bool fortran_order) {
    int64_t item_size = cleave_dtype_size(dtype);
    *g = (geometry){.axes = ndim, .ndim = ndim, .reversed = fortran_order, .cell_size = item_size};
    for (int d = 0; d < ndim; d++)
        g->extent[geometry_axis(g, d)] = shape[d];
    if (cleave_dtype_kind(dtype) == CLEAVE_KIND_RECORD || item_size == 0) {
        g->extent[g->axes++] = item_size;
        g->cell_size = 1;
    } else if (ndim == 0) {
        g->extent[g->axes++] = 1;
    }
    shape_dense_strides(g->axes, g->extent, g->cell_size, g->pitch);
}

int64_t geometry_bytes(const geometry *g) {
    return shape_count(g->axes, g->extent) * g->cell_size;
}

void geometry_whole(const geometry *g, region *whole) {
    whole->axes = g->axes;
    for (int a = 0; a < g->axes; a++)
        whole->axis[a] = (span){0, 1, g->extent[a]};
}

void geometry_locate(const geometry *g, int64_t offset, int64_t *cell) {
    for (int a = 0; a < g->axes; a++) {
        cell[a] = offset < g->pitch[a] ? 0 : offset / g->pitch[a];
        offset -= cell[a] * g->pitch[a];
    }
}

/* A view as its lowest byte and a sum of forward movements from there. */
typedef struct movements {
    int64_t lowest, cells;
    int count;
    struct {
        int64_t stride, repeats;
    } move[CLEAVE_MAX_DIMS + 1];
} movements;

static void add_movement(movements *m, int64_t stride, int64_t length) {
    if (length <= 1 || stride == 0)
        return;
    if (stride < 0)
        m->lowest += stride * (length - 1);
    m->move[m->count].stride = abs64(stride);
    m->move[m->count++].repeats = length - 1;
    m->cells *= length;
}

/* Views are open structs, so one is checked before anything trusts its numbers. */
static bool stays_inside(const geometry *g, const cleave_view *view) {
    int64_t bytes = geometry_bytes(g), item_size = cleave_dtype_size(view->dtype);
    if (view->offset < 0 || view->offset > bytes - item_size || view->offset % g->cell_size != 0 ||
        item_size % g->cell_size != 0)
        return false;
    int64_t low = view->offset, high = view->offset + item_size;
    for (int d = 0; d < view->ndim; d++) {
        int64_t reach;
        if (__builtin_mul_overflow(view->strides[d], view->shape[d] - 1, &reach) || reach < -low ||
            reach > bytes - high || view->shape[d] < 1 ||
            (reach != 0 && view->strides[d] % g->cell_size != 0))
            return false;
        low += min64(reach, 0);
        high += max64(reach, 0);
    }
    return true;
}

/* Treats axes first..last as one, and finds the positions that the view takes on it. Returns false
 * if the view runs past its end and carries into the axis before. */
static bool project(const geometry *g, const movements *m, int first, int last, span *positions) {
    int64_t unit = g->pitch[last], period = g->pitch[first] * g->extent[first];
    int64_t start = m->lowest % period / unit, step = 0, reach = 0;
    for (int i = 0; i < m->count; i++) {
        int64_t distance = m->move[i].stride % period / unit;
        step = gcd64(step, distance);
        reach += distance * m->move[i].repeats;
    }
    *positions = span_make(start, step, step == 0 ? 1 : reach / step + 1);
    return start + reach < period / unit;
}

cleave_status geometry_footprint(const geometry *g, const cleave_view *view, region *footprint,
                                 bool *exact) {
    if (!stays_inside(g, view))
        return FAIL(CLEAVE_ERR_INVALID, "the view reaches outside its array");
    movements m = {.lowest = view->offset, .cells = 1};
    for (int d = 0; d < view->ndim; d++)
        add_movement(&m, view->strides[d], view->shape[d]);
    add_movement(&m, g->cell_size, cleave_dtype_size(view->dtype) / g->cell_size);

    footprint->axes = g->axes;
    for (int last = g->axes - 1, first; last >= 0; last = first - 1) {
        span positions;
        for (first = last; !project(g, &m, first, last, &positions) && first > 0; first--)
            footprint->axis[first] = (span){0, 1, g->extent[first]};
        if (first < last) {
            int64_t inner = g->pitch[first] / g->pitch[last], start = positions.start / inner;
            positions = (span){start, 1, span_last(positions) / inner - start + 1};
        }
        footprint->axis[first] = positions;
    }
    *exact = region_volume(footprint) == m.cells;
    return CLEAVE_OK;
}

void layout_init(dense_layout *layout, const region *r, int64_t cell_size) {
    layout->region = r;
    for (int a = (int)r->axes - 1; a >= 0; a--) {
        layout->pitch[a] = cell_size;
        cell_size *= r->axis[a].count;
    }
}

static int64_t bytes_along(const dense_layout *layout, int axis, int64_t distance) {
    int64_t step = layout->region->axis[axis].step;
    return (step == 1 ? distance : distance / step) * layout->pitch[axis];
}

int64_t layout_offset(const dense_layout *layout, const int64_t *cell) {
    int64_t offset = 0;
    for (int a = 0; a < layout->region->axes; a++)
        offset += bytes_along(layout, a, cell[a] - layout->region->axis[a].start);
    return offset;
}

int64_t layout_stride(const dense_layout *layout, const geometry *g, int64_t stride) {
    int64_t distance[REGION_MAX_AXES], bytes = 0;
    geometry_locate(g, abs64(stride), distance);
    for (int a = 0; a < g->axes; a++)
        bytes += bytes_along(layout, a, distance[a]);
    return stride < 0 ? -bytes : bytes;
}
