/* Random regions and views of arrays small enough to check cell by cell. */
#ifndef CLEAVE_TESTS_UNIT_GRID_H
#define CLEAVE_TESTS_UNIT_GRID_H

#include "core/geometry.h"
#include "core/handle.h"
#include "core/layout.h"
#include "core/shape.h"
#include "tests/support/harness.h"

#include <string.h>

#define GRID_CELLS 216

/* A region of one axis, or of two, from Python's start:stop:step. */
#define SLICE(start, stop, step) span_make(start, step, ceil_div((stop) - (start), step))
#define LINE(start, stop, step) (&(region){1, {SLICE(start, stop, step)}})
#define BOX(top, bottom, left, right) (&(region){2, {SLICE(top, bottom, 1), SLICE(left, right, 1)}})

#define FIRST_DEVICES(count) (&(layout_devices){{0, count}, count})

#define IS_REGION(r, expected) assert_string_equal(region_format(r).text, expected)

/* The same GRID_CELLS cells under one, two or three axes. */
static inline geometry grid_with_axes(int axes) {
    static const int64_t shapes[][3] = {{GRID_CELLS}, {12, 18}, {6, 6, 6}};
    geometry g;
    geometry_init(&g, CLEAVE_INT16, axes, shapes[axes - 1], false);
    return g;
}

static inline region random_region(random_source *source, const geometry *g) {
    region r = {.axes = g->axes};
    for (int a = 0; a < g->axes; a++) {
        int64_t length = g->extent[a], start = random_between(source, 0, length * 2 / 3);
        int64_t step = random_one_in(source, 2) ? 1 : random_between(source, 1, length / 8 + 3);
        r.axis[a] = SLICE(start, random_between(source, start + 1, length), step);
    }
    return r;
}

/* The reference for everything else: whether the `cell`th cell of the grid is in the region. */
static inline bool has_cell(const geometry *g, const region *r, int64_t cell) {
    for (int a = g->axes - 1; a >= 0; cell /= g->extent[a--]) {
        int64_t distance = cell % g->extent[a] - r->axis[a].start;
        if (distance < 0 || distance % r->axis[a].step != 0 ||
            distance / r->axis[a].step >= r->axis[a].count)
            return false;
    }
    return true;
}

static inline void assert_canonical(const region *r) {
    for (const span *s = r->axis; s < r->axis + r->axes; s++)
        assert_true(s->count >= 1 && s->step >= 1 && (s->count > 1 || s->step == 1));
}

/* View arithmetic never looks inside the array, so any open handle serves. */
static inline cleave_view whole_view(const geometry *g, const cleave_dtype *dtype) {
    static cleave_array *handle;
    handle = handle ? handle : handle_open(&handle);
    cleave_view view = {.array = handle, .dtype = dtype, .ndim = g->ndim};
    for (int d = 0; d < g->ndim; d++) {
        view.shape[d] = g->extent[geometry_axis(g, d)];
        view.strides[d] = g->pitch[geometry_axis(g, d)];
    }
    return view;
}

/* Never empty. */
static inline cleave_view random_view(random_source *source, cleave_view view, bool may_reshape) {
    for (int64_t changes = random_between(source, 0, 4); changes > 0 && view.ndim > 0; changes--) {
        int axis = (int)random_between(source, 0, view.ndim - 1);
        int64_t kind = random_between(source, 0, may_reshape ? 7 : 5), length = view.shape[axis];
        int64_t begin = random_between(source, 0, length / 2), step = random_between(source, -3, 3);
        cleave_view part =
            cleave_range(view, axis, begin, random_between(source, begin + 1, length));
        cleave_view changed =
            kind == 0   ? cleave_transpose(view, NULL)
            : kind == 1 ? cleave_at(view, axis, begin)
            : kind < 6  ? cleave_slice(part, axis, CLEAVE_NONE, CLEAVE_NONE, step ? step : 1)
                        : cleave_reshape(view, 2, (int64_t[]){random_between(source, 1, 4), -1});
        view = changed.status == CLEAVE_OK ? changed : view;
    }
    return view;
}

/* The offset, under any strides, of the view's `position`th element from its first. */
static inline int64_t strided_offset(const cleave_view *view, const int64_t *strides,
                                     int64_t position) {
    int64_t offset = 0;
    for (int d = view->ndim - 1; d >= 0; position /= view->shape[d--])
        offset += position % view->shape[d] * strides[d];
    return offset;
}

static inline int64_t element_offset(const cleave_view *view, int64_t position) {
    return view->offset + strided_offset(view, view->strides, position);
}

#endif
