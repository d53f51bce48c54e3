/* Gather and scatter by several indices, and along an axis. The indices are ravelled into one, in
 * the order in which the data's axes lie in memory, so that the data can stay as it is. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/base/tiling.h"
#include "ops/index/index.h"
#include "ops/index/job.h"

#include <cleave/index.h>

typedef struct ravelling {
    const cleave_view *indices;
    int count, first_axis; /* of the data, which the first index stands for */
    bool is_along_axis;    /* each other axis is indexed by the element's own position */
    int ndim;
    int64_t shape[CLEAVE_MAX_DIMS];            /* to which the indices broadcast */
    int64_t first_row, steps[CLEAVE_MAX_DIMS]; /* for each axis of the data */
    const ravelled_axes *axes;
} ravelling;

static cleave_status widen_shape(ravelling *r, const cleave_view *view) {
    int64_t *last = r->shape + r->ndim - view->ndim;
    for (int d = 0; d < view->ndim; d++) {
        if (view->shape[d] != 1 && last[d] != 1 && view->shape[d] != last[d])
            return FAIL(CLEAVE_ERR_INDEX, "indices of shapes %s and %s do not broadcast together",
                        shape_format(r->ndim, r->shape).text,
                        shape_format(view->ndim, view->shape).text);
        last[d] = last[d] == 1 ? view->shape[d] : last[d];
    }
    return CLEAVE_OK;
}

static cleave_status broadcast_indices(ravelling *r) {
    for (int i = 0; i < r->count; i++)
        r->ndim = (int)max64(r->ndim, r->indices[i].ndim);
    for (int d = 0; d < r->ndim; d++)
        r->shape[d] = 1;
    for (int i = 0; i < r->count; i++) {
        CLEAVE_TRY(index_check_integers(&r->indices[i]));
        CLEAVE_TRY(widen_shape(r, &r->indices[i]));
    }
    return CLEAVE_OK;
}

/* Axes of one element go last, where they do not decide how the data is split. */
static int64_t pitch_of(const cleave_view *view, int axis) {
    return view->shape[axis] > 1 ? abs64(view->strides[axis]) : 0;
}

/* Turns the selected axes forwards, puts them in the order of memory, and finds their steps. */
static void arrange_axes(selection *s, ravelling *r) {
    cleave_view *data = &s->data;
    int order[CLEAVE_MAX_DIMS] = {0}, end = s->axis + s->axes;
    for (int d = 0; d < data->ndim; d++) {
        int at = d;
        for (; d < end && at > s->axis && pitch_of(data, order[at - 1]) < pitch_of(data, d); at--)
            order[at] = order[at - 1];
        order[at] = d;
    }
    int64_t step = 1;
    for (int at = end - 1; at >= s->axis; at--) {
        int d = order[at];
        s->ravelled.lengths[d] = data->shape[d];
        if (data->strides[d] == 0)
            data->shape[d] = min64(data->shape[d], 1);
        r->steps[d] = data->shape[d] > 1 ? step : 0;
        if (data->strides[d] < 0 && data->shape[d] > 1) {
            r->first_row += step * (data->shape[d] - 1);
            r->steps[d] = -step;
            data->offset += data->strides[d] * (data->shape[d] - 1);
            data->strides[d] = -data->strides[d];
        }
        step *= data->shape[d];
    }
    *data = cleave_transpose(*data, order);
}

static cleave_status submit_ravel(const operation *op, const cleave_part *tile, void *context) {
    const ravelling *r = context;
    ravel_params p = {r->is_along_axis, r->first_row};
    for (int d = 0; d < r->ndim && r->is_along_axis; d++) {
        p.steps[d] = d == r->first_axis ? 0 : r->steps[d];
        p.first_row += tile->begin[d] * p.steps[d];
    }
    cleave_arg args[1 + CLEAVE_MAX_DIMS] = {cleave_out(tile->view)};
    for (int k = 0; k < r->count; k++) {
        cleave_view index = r->indices[k];
        int axis = r->first_axis + k;
        p.terms[k] =
            (ravel_term){number_type_of(index.dtype), axis, r->axes->lengths[axis], r->steps[axis]};
        args[1 + k] = cleave_in(tile_of(cleave_broadcast(index, r->ndim, r->shape), tile));
    }
    return operation_submit(
        op, CLEAVE_TASK(.kernel = &index_ravel_kernel, .args = args, .arg_count = 1 + r->count,
                        .home_range = on_device(tile->device), CLEAVE_PARAMS(p)));
}

/* A flat array, which a job takes as it is, split like the rows of the largest index. */
static cleave_status create_index(operation *op, const ravelling *r, cleave_view *index) {
    CLEAVE_TRY(operation_check_size(op->runtime, r->ndim, r->shape, CLEAVE_INT64));
    cleave_view largest = r->indices[0], flat;
    for (int i = 1; i < r->count; i++)
        if (cleave_count(r->indices[i]) > cleave_count(largest))
            largest = r->indices[i];
    largest = cleave_broadcast(largest, r->ndim, r->shape);
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "ravelled index", .dtype = CLEAVE_INT64,
                                          CLEAVE_SHAPE(cleave_count(largest)));
    if (r->ndim > 0 && pitch_of(&largest, 0) > 0)
        CLEAVE_TRY(
            layout_like_rows(&largest, shape_count(r->ndim - 1, r->shape + 1), &spec.layout));
    CLEAVE_TRY(layout_free(&spec.layout, operation_temporary(op, &spec, &flat)));
    *index = cleave_reshape(flat, r->ndim, r->shape);
    return view_check(index);
}

static cleave_status ravel(operation *op, ravelling *r, selection *s) {
    op->options.no_plan_cache = true; /* the index ends with the operation */
    s->ravelled.count = r->count;
    r->axes = &s->ravelled;
    arrange_axes(s, r);
    operation_note(op, r->steps, sizeof r->steps);
    CLEAVE_TRY(create_index(op, r, &s->index));
    CLEAVE_TRY(selection_shape(s));
    return tile_each(op, &s->index, (1 + r->count) * (int64_t)sizeof(int64_t), submit_ravel, r);
}

static cleave_status select_by_several(operation *op, cleave_view data, const cleave_view *indices,
                                       int count, int axis, selection *s) {
    if (count == 1)
        return selection_of_rows(op, data, indices[0], axis, s);
    CLEAVE_TRY(shape_resolve_axis(data.ndim, &axis));
    if (axis + count > data.ndim)
        return FAIL(CLEAVE_ERR_INDEX, "%d indices from axis %d are too many for shape %s", count,
                    axis, shape_format(data.ndim, data.shape).text);
    ravelling r = {indices, count, axis};
    CLEAVE_TRY(broadcast_indices(&r));
    *s = (selection){.data = data, .axis = axis, .axes = count};
    return ravel(op, &r, s);
}

/* What a public function was asked. It gathers unless it has values. */
typedef struct request {
    cleave_view *out;
    cleave_view data;
    const cleave_view *indices;
    int count, axis;
    bool is_along_axis;
    cleave_view *values;
    cleave_reduction fold;
} request;

static cleave_status gather_or_scatter(operation *op, const request *q, selection *s) {
    return q->values ? selection_scatter(op, s, *q->values, q->fold)
                     : selection_gather(op, s, q->out);
}

static cleave_status serve_along_axis(operation *op, const request *q) {
    const cleave_view data = q->data, index = q->indices[0];
    int axis = q->axis;
    selection s = {.data = data, .axes = data.ndim};
    CLEAVE_TRY(index_check_integers(&index));
    if (index.ndim != (axis == CLEAVE_ALL_AXES ? 1 : data.ndim))
        return FAIL(CLEAVE_ERR_INVALID, "an index of shape %s has the wrong number of axes for %s",
                    shape_format(index.ndim, index.shape).text,
                    axis == CLEAVE_ALL_AXES ? "flat data"
                                            : shape_format(data.ndim, data.shape).text);
    if (axis != CLEAVE_ALL_AXES)
        CLEAVE_TRY(shape_resolve_axis(data.ndim, &axis));
    if (index.ndim == 1) {
        CLEAVE_TRY(selection_of_elements(data, index, &s));
        return gather_or_scatter(op, q, &s);
    }
    ravelling r = {&index, 1, axis, .is_along_axis = true};
    cleave_view others = data;
    others.shape[axis] = 1;
    CLEAVE_TRY(broadcast_indices(&r));
    CLEAVE_TRY(widen_shape(&r, &others));
    const lane_taking lanes = {data, cleave_broadcast(index, r.ndim, r.shape), axis};
    CLEAVE_TRY(view_check(&lanes.index));
    if (!q->values && lanes_suit(op, &lanes, q->out))
        return lanes_take(op, &lanes, q->out);
    CLEAVE_TRY(ravel(op, &r, &s));
    return gather_or_scatter(op, q, &s);
}

static cleave_status serve(operation *op, const request *q) {
    if (q->values)
        CLEAVE_TRY(scatter_prepare(op, &q->data, q->values, q->fold));
    if (q->is_along_axis)
        return serve_along_axis(op, q);
    selection s;
    CLEAVE_TRY(select_by_several(op, q->data, q->indices, q->count, q->axis, &s));
    return gather_or_scatter(op, q, &s);
}

static cleave_status run(const request *q, const cleave_options *options) {
    if (!q->indices || q->count < 1 || q->count > CLEAVE_MAX_DIMS)
        return FAIL(CLEAVE_ERR_INVALID, "there must be a list of 1 to %d indices", CLEAVE_MAX_DIMS);
    cleave_view views[CLEAVE_MAX_DIMS + 2] = {q->data};
    int count = 1 + q->count;
    memcpy(views + 1, q->indices, (size_t)q->count * sizeof *views);
    if (q->values && !view_is_scalar(q->values))
        views[count++] = *q->values;
    operation op;
    CLEAVE_TRY(operation_begin(&op, views, count, options));
    return operation_end(&op, serve(&op, q));
}

cleave_status cleave_gather_nd(cleave_view *out, cleave_view data, const cleave_view *indices,
                               int index_count, int axis, const cleave_options *options) {
    return run(&(request){out, data, indices, index_count, axis}, options);
}

cleave_status cleave_scatter_nd(cleave_view data, const cleave_view *indices, int index_count,
                                cleave_view values, cleave_reduction op, int axis,
                                const cleave_options *options) {
    return run(&(request){NULL, data, indices, index_count, axis, .values = &values, .fold = op},
               options);
}

cleave_status cleave_take_along_axis(cleave_view *out, cleave_view data, cleave_view index,
                                     int axis, const cleave_options *options) {
    return run(&(request){out, data, &index, 1, axis, .is_along_axis = true}, options);
}

cleave_status cleave_put_along_axis(cleave_view data, cleave_view index, cleave_view values,
                                    cleave_reduction op, int axis, const cleave_options *options) {
    return run(&(request){NULL, data, &index, 1, axis, .is_along_axis = true, .values = &values,
                          .fold = op},
               options);
}
