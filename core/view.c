/* Checking views, and deriving one from another. */
#include "core/view.h"

#include "core/error.h"
#include "core/fork.h"
#include "core/handle.h"
#include "core/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

_Thread_local bool (*view_array_is_given)(const cleave_array *handle);

bool view_is_live(const cleave_view *view) {
    return handle_find(view->array) || (view_array_is_given && view_array_is_given(view->array));
}

cleave_status view_check(const cleave_view *view) {
    CLEAVE_TRY(fork_check());
    if (view->status != CLEAVE_OK)
        return FAIL(view->status, "%.*s", (int)sizeof view->error, view->error);
    if (!view->array && view->dtype && view->ndim == 0)
        return FAIL(CLEAVE_ERR_INVALID, "an array is needed, not a scalar; cleave_full makes one");
    if (!view->array || !view->dtype || view->ndim < 0 || view->ndim > CLEAVE_MAX_DIMS)
        return FAIL(CLEAVE_ERR_INVALID, "the view names no array");
    if (!view_is_live(view))
        return FAIL(CLEAVE_ERR_INVALID, "the view's array has been destroyed");
    return CLEAVE_OK;
}

cleave_view view_result(const cleave_view *view, cleave_status status) {
    if (status == CLEAVE_OK)
        return *view;
    cleave_view failed = {.status = status};
    snprintf(failed.error, sizeof failed.error, "%.*s", (int)sizeof failed.error - 1,
             cleave_error_message());
    return failed;
}

bool view_equal(const cleave_view *a, const cleave_view *b) {
    bool equal = a->array == b->array && a->offset == b->offset &&
                 cleave_dtype_size(a->dtype) == cleave_dtype_size(b->dtype) &&
                 shape_equal(a->ndim, a->shape, b->ndim, b->shape);
    for (int d = 0; equal && d < a->ndim; d++)
        equal = a->shape[d] <= 1 || a->strides[d] == b->strides[d];
    return equal;
}

bool view_has_repeats(const cleave_view *view) {
    for (int d = 0; d < view->ndim; d++)
        if (view->shape[d] > 1 && view->strides[d] == 0)
            return shape_count(view->ndim, view->shape) * cleave_dtype_size(view->dtype) > 0;
    return false;
}

cleave_status cleave_view_check(cleave_view view) {
    return view_check(&view);
}

int64_t cleave_count(cleave_view view) {
    return view.array ? shape_count(view.ndim, view.shape) : 0;
}

bool cleave_is_contiguous(cleave_view view) {
    return view_is_live(&view) &&
           shape_is_dense(view.ndim, view.shape, view.strides, cleave_dtype_size(view.dtype));
}

static cleave_status check_axis(const cleave_view *view, int *axis) {
    CLEAVE_TRY(view_check(view));
    return shape_resolve_axis(view->ndim, axis);
}

void view_narrow(cleave_view *view, int axis, int64_t begin, int64_t end) {
    if (end > begin)
        view->offset += begin * view->strides[axis];
    view->shape[axis] = end - begin;
}

static cleave_status view_range(cleave_view *view, int axis, int64_t begin, int64_t end) {
    CLEAVE_TRY(check_axis(view, &axis));
    if (begin < 0 || begin > end || end > view->shape[axis])
        return FAIL(CLEAVE_ERR_INDEX,
                    "range [%" PRId64 ", %" PRId64 ") does not fit axis %d of length %" PRId64,
                    begin, end, axis, view->shape[axis]);
    view_narrow(view, axis, begin, end);
    return CLEAVE_OK;
}

cleave_view cleave_range(cleave_view view, int axis, int64_t begin, int64_t end) {
    return view_result(&view, view_range(&view, axis, begin, end));
}

cleave_view cleave_rows(cleave_view view, int64_t begin, int64_t end) {
    return view_result(&view, view_range(&view, 0, begin, end));
}

static int64_t clamp_bound(int64_t bound, int64_t omitted, int64_t length, bool backwards) {
    if (bound == CLEAVE_NONE)
        return omitted;
    if (bound < 0)
        return max64(bound + length, backwards ? -1 : 0);
    return min64(bound, backwards ? length - 1 : length);
}

cleave_status view_slice(cleave_view *view, int axis, int64_t start, int64_t stop, int64_t step) {
    CLEAVE_TRY(check_axis(view, &axis));
    if (step == 0)
        return FAIL(CLEAVE_ERR_INVALID, "the step of a slice cannot be zero");
    if (step == CLEAVE_NONE)
        step = 1;
    int64_t length = view->shape[axis];
    bool backwards = step < 0;
    start = clamp_bound(start, backwards ? length - 1 : 0, length, backwards);
    stop = clamp_bound(stop, backwards ? -1 : length, length, backwards);
    int64_t count = ceil_div(max64(backwards ? start - stop : stop - start, 0), abs64(step));
    view_narrow(view, axis, start, start + count);
    if (count > 1)
        view->strides[axis] *= step;
    return CLEAVE_OK;
}

cleave_view cleave_slice(cleave_view view, int axis, int64_t start, int64_t stop, int64_t step) {
    return view_result(&view, view_slice(&view, axis, start, stop, step));
}

cleave_status view_at(cleave_view *view, int axis, int64_t index) {
    CLEAVE_TRY(check_axis(view, &axis));
    int64_t length = view->shape[axis];
    if (index < -length || index >= length)
        return FAIL(CLEAVE_ERR_INDEX,
                    "index %" PRId64 " is out of range for an axis of length %" PRId64, index,
                    length);
    view->offset += (index < 0 ? index + length : index) * view->strides[axis];
    view->ndim--;
    for (int d = axis; d < view->ndim; d++) {
        view->shape[d] = view->shape[d + 1];
        view->strides[d] = view->strides[d + 1];
    }
    view->shape[view->ndim] = view->strides[view->ndim] = 0;
    return CLEAVE_OK;
}

cleave_view cleave_at(cleave_view view, int axis, int64_t index) {
    return view_result(&view, view_at(&view, axis, index));
}

static cleave_status check_room_for_axes(const cleave_view *view, int more) {
    if (view->ndim + more > CLEAVE_MAX_DIMS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "the view would have more than %d dimensions",
                    CLEAVE_MAX_DIMS);
    return CLEAVE_OK;
}

cleave_status view_new_axis(cleave_view *view, int axis) {
    CLEAVE_TRY(view_check(view));
    CLEAVE_TRY(check_room_for_axes(view, 1));
    CLEAVE_TRY(shape_resolve_axis(view->ndim + 1, &axis));
    for (int d = view->ndim++; d > axis; d--) {
        view->shape[d] = view->shape[d - 1];
        view->strides[d] = view->strides[d - 1];
    }
    view->shape[axis] = 1;
    view->strides[axis] = 0;
    return CLEAVE_OK;
}

cleave_view cleave_new_axis(cleave_view view, int axis) {
    return view_result(&view, view_new_axis(&view, axis));
}

static cleave_status view_transpose(cleave_view *view, const int *axes) {
    CLEAVE_TRY(view_check(view));
    cleave_view source = *view;
    unsigned seen = 0;
    for (int d = 0; d < source.ndim; d++) {
        int axis = axes ? axes[d] : source.ndim - 1 - d;
        CLEAVE_TRY(shape_resolve_axis(source.ndim, &axis));
        if (seen & 1u << axis)
            return FAIL(CLEAVE_ERR_INVALID, "axis %d occurs twice in a transpose", axis);
        seen |= 1u << axis;
        view->shape[d] = source.shape[axis];
        view->strides[d] = source.strides[axis];
    }
    return CLEAVE_OK;
}

cleave_view cleave_transpose(cleave_view view, const int *axes) {
    return view_result(&view, view_transpose(&view, axes));
}

/* Starts `target` as `view` with another shape, whose strides are still to be found. */
static cleave_status begin_new_shape(const cleave_view *view, int ndim, const int64_t *shape,
                                     cleave_view *target) {
    CLEAVE_TRY(view_check(view));
    if (ndim < 0 || (ndim > 0 && !shape))
        return FAIL(CLEAVE_ERR_INVALID, "the new shape is missing");
    *target = (cleave_view){.array = view->array, .dtype = view->dtype, .offset = view->offset};
    CLEAVE_TRY(check_room_for_axes(target, ndim));
    for (target->ndim = 0; target->ndim < ndim; target->ndim++)
        target->shape[target->ndim] = shape[target->ndim];
    return CLEAVE_OK;
}

/* From the last axis outwards, new axes are carved out of runs of old ones. A run grows by an old
 * axis only if that axis continues it evenly. */
static bool find_reshaped_strides(const cleave_view *view, cleave_view *target) {
    int next = view->ndim - 1;
    int64_t left_in_run = 1, stride = cleave_dtype_size(view->dtype);
    for (int d = target->ndim - 1; d >= 0; d--) {
        for (; left_in_run % target->shape[d] != 0; next--) {
            if (view->shape[next] == 1)
                continue;
            if (left_in_run == 1)
                stride = view->strides[next];
            else if (view->strides[next] != stride * left_in_run)
                return false;
            left_in_run *= view->shape[next];
        }
        target->strides[d] = stride;
        stride *= target->shape[d];
        left_in_run /= target->shape[d];
    }
    return true;
}

static cleave_status view_reshape(const cleave_view *view, int ndim, const int64_t *shape,
                                  cleave_view *target) {
    CLEAVE_TRY(begin_new_shape(view, ndim, shape, target));
    int64_t count = shape_count(view->ndim, view->shape),
            item_size = cleave_dtype_size(view->dtype);
    int64_t *unknown = NULL, bytes;
    for (int d = 0; d < ndim && !unknown; d++)
        if (shape[d] == -1)
            *(unknown = &target->shape[d]) = 1;
    CLEAVE_TRY(shape_check(ndim, target->shape, item_size, &bytes));
    int64_t known = shape_count(ndim, target->shape);
    if (unknown && known > 0)
        *unknown = count / known;
    if (shape_count(ndim, target->shape) != count || (unknown && known == 0))
        return FAIL(CLEAVE_ERR_INVALID, "cannot reshape %s to %s",
                    shape_format(view->ndim, view->shape).text, shape_format(ndim, shape).text);
    if (count == 0)
        shape_dense_strides(ndim, target->shape, item_size, target->strides);
    else if (!find_reshaped_strides(view, target))
        return FAIL(CLEAVE_ERR_INVALID, "reshaping this view of shape %s to %s needs a copy",
                    shape_format(view->ndim, view->shape).text, shape_format(ndim, shape).text);
    return CLEAVE_OK;
}

cleave_view cleave_reshape(cleave_view view, int ndim, const int64_t *shape) {
    cleave_view target = {0};
    return view_result(&target, view_reshape(&view, ndim, shape, &target));
}

static cleave_status view_broadcast(const cleave_view *view, int ndim, const int64_t *shape,
                                    cleave_view *target) {
    int64_t bytes;
    CLEAVE_TRY(begin_new_shape(view, ndim, shape, target));
    CLEAVE_TRY(shape_check(ndim, target->shape, cleave_dtype_size(view->dtype), &bytes));
    int added = ndim - view->ndim;
    for (int d = 0; d < view->ndim; d++) {
        if (added < 0 || (view->shape[d] != 1 && view->shape[d] != shape[added + d]))
            return FAIL(CLEAVE_ERR_INVALID, "cannot broadcast shape %s to %s",
                        shape_format(view->ndim, view->shape).text, shape_format(ndim, shape).text);
        target->strides[added + d] = view->shape[d] == 1 ? 0 : view->strides[d];
    }
    return CLEAVE_OK;
}

cleave_view cleave_broadcast(cleave_view view, int ndim, const int64_t *shape) {
    cleave_view target = {0};
    return view_result(&target, view_broadcast(&view, ndim, shape, &target));
}

cleave_status view_expand_subarrays(cleave_view *view) {
    while (cleave_dtype_kind(view->dtype) == CLEAVE_KIND_SUBARRAY) {
        int ndim;
        const int64_t *shape;
        view->dtype = cleave_dtype_element(view->dtype, &ndim, &shape);
        CLEAVE_TRY(check_room_for_axes(view, ndim));
        memcpy(view->shape + view->ndim, shape, (size_t)ndim * sizeof *shape);
        shape_dense_strides(ndim, shape, cleave_dtype_size(view->dtype),
                            view->strides + view->ndim);
        view->ndim += ndim;
    }
    int64_t bytes;
    return shape_check(view->ndim, view->shape, cleave_dtype_size(view->dtype), &bytes);
}

/* The length of `name` if `path` starts with it as a whole component, else -1. */
static int64_t leading_match(const char *path, const char *name) {
    size_t length = name ? strlen(name) : 0;
    bool matches = name && strncmp(path, name, length) == 0;
    return matches && (path[length] == '\0' || path[length] == '.') ? (int64_t)length : -1;
}

/* Names may hold dots themselves, so the longest match wins. */
static const cleave_member *find_member(const cleave_dtype *record, const char *path,
                                        int64_t *length) {
    int count;
    const cleave_member *members = cleave_dtype_members(record, &count), *found = NULL;
    *length = -1;
    for (int i = 0; i < count; i++) {
        int64_t match =
            max64(leading_match(path, members[i].name), leading_match(path, members[i].title));
        if (match > *length) {
            *length = match;
            found = &members[i];
        }
    }
    return found;
}

static cleave_status no_such_field(const cleave_dtype *dtype, const char *path) {
    int count;
    const cleave_member *members = cleave_dtype_members(dtype, &count);
    if (count == 0)
        return FAIL(CLEAVE_ERR_INVALID, "no field '%.60s': %s has no fields", path,
                    cleave_dtype_name(dtype));
    cleave_fail(CLEAVE_ERR_INVALID, "no field '%.60s' among %s", path, members[0].name);
    for (int i = 1; i < count && i < 16; i++)
        cleave_fail(CLEAVE_ERR_INVALID, "%s, %s", cleave_error_message(), members[i].name);
    return CLEAVE_ERR_INVALID;
}

static cleave_status view_field(cleave_view *view, const char *path) {
    CLEAVE_TRY(view_check(view));
    if (!path)
        return FAIL(CLEAVE_ERR_INVALID, "the name of the field is NULL");
    for (const char *rest = path;; rest++) {
        int64_t length;
        const cleave_member *member = find_member(view->dtype, rest, &length);
        if (!member)
            return no_such_field(view->dtype, path);
        view->offset += member->offset;
        view->dtype = member->dtype;
        CLEAVE_TRY(view_expand_subarrays(view));
        rest += length;
        if (*rest == '\0')
            return CLEAVE_OK;
    }
}

cleave_view cleave_field(cleave_view view, const char *path) {
    return view_result(&view, view_field(&view, path));
}
