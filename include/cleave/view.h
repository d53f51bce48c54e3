/* Views: the one handle through which arrays are used.
 *
 * A view is a plain value. Copy it freely; it needs no clean-up and is valid until its array is
 * destroyed. The functions here only do arithmetic. One that fails returns a view that carries
 * the error, and whichever call is given that view reports it, so calls can be nested. */
#ifndef CLEAVE_VIEW_H
#define CLEAVE_VIEW_H

#include <cleave/detail/lists.h>
#include <cleave/dtype.h>

/* An array. Programs use it only through its views. */
typedef struct cleave_array cleave_array;

/* Some or all of an array's elements, in a shape. Read the members freely, and change them only
 * through the functions in view.h. */
typedef struct cleave_view {
    cleave_array *array;
    const cleave_dtype *dtype;
    int64_t offset; /* bytes from the array's first element, were the array stored in one piece */
    cleave_status status;
    int ndim;
    int64_t shape[CLEAVE_MAX_DIMS];
    union {
        int64_t strides[CLEAVE_MAX_DIMS]; /* bytes, in the same sense as `offset` */
        char error[192];                  /* when `status` is not CLEAVE_OK */
    };
} cleave_view;

/* A list of views, as the two arguments that a function takes for one. */
#define CLEAVE_VIEWS(...) CLEAVE_DETAIL_LIST(cleave_view, __VA_ARGS__)

/* An omitted bound of a slice. */
#define CLEAVE_NONE INT64_MIN

/* The error that `view` carries, or CLEAVE_ERR_INVALID if it names no array. */
CLEAVE_API cleave_status cleave_view_check(cleave_view view);

/* The number of elements. */
CLEAVE_API int64_t cleave_count(cleave_view view);

/* Whether the elements follow one another in C order. A kernel gets such a view in one piece. */
CLEAVE_API bool cleave_is_contiguous(cleave_view view);

/* Positions [begin, end) along `axis`, or along axis 0. Bounds never wrap or clamp: outside
 * 0 <= begin <= end <= length they are CLEAVE_ERR_INDEX. Here and below, a negative axis counts
 * from the last. */
CLEAVE_API cleave_view cleave_range(cleave_view view, int axis, int64_t begin, int64_t end);
CLEAVE_API cleave_view cleave_rows(cleave_view view, int64_t begin, int64_t end);

/* NumPy's start:stop:step along `axis`. Each of the three may be CLEAVE_NONE. */
CLEAVE_API cleave_view cleave_slice(cleave_view view, int axis, int64_t start, int64_t stop,
                                    int64_t step);

/* One position along `axis`, which disappears. A negative index counts from the end. */
CLEAVE_API cleave_view cleave_at(cleave_view view, int axis, int64_t index);

/* Inserts an axis of length 1, which becomes axis `axis`. */
CLEAVE_API cleave_view cleave_new_axis(cleave_view view, int axis);

/* NumPy's basic indexing from text, such as "1:-1, ::2" or "..., None, -1". */
CLEAVE_API cleave_view cleave_index(cleave_view view, const char *expression);

/* Axis d of the result is axis axes[d] of `view`. NULL reverses the axes. */
CLEAVE_API cleave_view cleave_transpose(cleave_view view, const int *axes);

/* The same elements in C order under another shape, of which one length may be -1. Fails where
 * NumPy would copy. */
CLEAVE_API cleave_view cleave_reshape(cleave_view view, int ndim, const int64_t *shape);

/* Repeats the view by NumPy's broadcasting rules. Tasks cannot write a view with repeats. */
CLEAVE_API cleave_view cleave_broadcast(cleave_view view, int ndim, const int64_t *shape);

/* A field of a record, such as "p.x". The dimensions of sub-array fields are appended. */
CLEAVE_API cleave_view cleave_field(cleave_view view, const char *path);

#endif
