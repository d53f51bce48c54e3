/* Reduces a view, one level after another. */
#include "ops/reduce/reduce.h"

#include "core/float_mode.h"
#include "core/shape.h"
#include "core/time_unit.h"
#include "core/view.h"
#include "ops/base/frame.h"
#include "ops/copy/copy.h"
#include "ops/reduce/partials.h"
#include "scheduler/graph/array.h"

#include <cleave/copy.h>

#include <float.h>

static const char *const reduction_names[] = {"",    "sum",  "prod",   "min",
                                              "max", "mean", "argmin", "argmax"};

static const cleave_dtype *result_dtype(const cleave_dtype *dtype, cleave_reduction op) {
    if (finds_extreme(op))
        return gives_index(op) ? CLEAVE_INT64 : dtype;
    if (number_type_of(dtype) >= NUMBER_FLOAT16)
        return dtype;
    if (op == CLEAVE_MEAN)
        return CLEAVE_FLOAT64;
    return cleave_dtype_kind(dtype) == CLEAVE_KIND_UINT ? CLEAVE_UINT64 : CLEAVE_INT64;
}

static cleave_status make_partial_dtypes(reduction *r, const cleave_dtype *dtype) {
    r->indexed = NULL;
    if (!finds_extreme(r->first.op)) {
        r->partial = number_dtype(wide_type_of(r->first.result_type));
        return CLEAVE_OK;
    }
    int64_t offset = index_offset(cleave_dtype_size(dtype));
    cleave_member members[] = {{"value", dtype, 0}, {"index", CLEAVE_INT64, offset}};
    CLEAVE_TRY(cleave_dtype_record(members, 2, offset + (int64_t)sizeof(int64_t), &r->indexed));
    r->partial = cleave_dtype_retain(gives_index(r->first.op) ? r->indexed : dtype);
    return CLEAVE_OK;
}

/* Equal floats may differ in their bits, and so may true booleans. A mean of integers is free while
 * a double holds every sum exactly. */
static reduction_order order_of(const reduce_step *step, bool any_order) {
    bool has_integers = number_is_integer(step->in_type);
    if (finds_extreme(step->op))
        return has_integers && !gives_index(step->op) ? ORDER_IS_FREE : ORDER_BREAKS_TIES;
    bool is_exact = step->result_type < NUMBER_FLOAT16 ||
                    (step->in_type < NUMBER_UINT64 &&
                     step->total <= (int64_t)1 << (DBL_MANT_DIG - 8 * number_size(step->in_type)));
    return is_exact || any_order ? ORDER_IS_FREE : ORDER_IS_FIXED;
}

cleave_status reduction_init(reduction *r, const cleave_view *in, const char *name,
                             cleave_reduction op, int axis, bool any_order) {
    if (op < CLEAVE_SUM || op > CLEAVE_ARGMAX)
        return FAIL(CLEAVE_ERR_INVALID, "%d is no reduction", (int)op);
    bool is_time = finds_extreme(op) && kind_is_time(cleave_dtype_kind(in->dtype));
    if (number_type_of(in->dtype) == NUMBER_NONE && !is_time)
        return FAIL(CLEAVE_ERR_INVALID, "%s needs booleans or numbers%s, but '%s' holds %s",
                    reduction_names[op], finds_extreme(op) ? " or times" : "", name,
                    cleave_dtype_name(in->dtype));
    if (axis != CLEAVE_ALL_AXES)
        CLEAVE_TRY(shape_resolve_axis(in->ndim, &axis));
    bool whole = axis == CLEAVE_ALL_AXES || in->ndim == 1;
    int64_t total = whole ? shape_count(in->ndim, in->shape) : in->shape[axis];
    if (total == 0 && finds_extreme(op))
        return FAIL(CLEAVE_ERR_INVALID, "%s needs an element, but '%s' of shape %s is empty%s",
                    reduction_names[op], name, shape_format(in->ndim, in->shape).text,
                    whole ? "" : " along that axis");
    r->result = CLEAVE_ARRAY(.dtype = result_dtype(in->dtype, op));
    for (int d = 0; !whole && d < in->ndim; d++)
        if (d != axis)
            r->result.shape[r->result.ndim++] = in->shape[d];
    r->first =
        (reduce_step){.op = op,
                      .is_time = is_time,
                      .in_type = is_time ? NUMBER_INT64 : number_type_of(in->dtype),
                      .result_type = is_time ? NUMBER_INT64 : number_type_of(r->result.dtype),
                      .axis = whole ? CLEAVE_ALL_AXES : axis,
                      .is_first = true,
                      .block = whole ? LONG_BLOCK : SHORT_BLOCK,
                      .total = total};
    r->order = order_of(&r->first, any_order);
    return make_partial_dtypes(r, in->dtype);
}

void reduction_free(reduction *r) {
    cleave_dtype_release(r->partial);
    cleave_dtype_release(r->indexed);
}

cleave_status reduction_fill_empty(operation *op, const reduction *r, cleave_view out) {
    USE_STANDARD_FLOAT_MODE();
    reduce_step step = r->first;
    wide_value identity = {.pair = complex_identity(step.op == CLEAVE_PROD)}, result;
    if (step.result_type < NUMBER_FLOAT16)
        identity.integer = integer_identity(step.op == CLEAVE_PROD);
    step.is_last = true;
    store_fold(&step, (char *)&result, identity);
    return cleave_fill(out, &result, (size_t)cleave_dtype_size(out.dtype), WITHIN(op));
}

/* Along an axis, each value is at home where its block begins. Those of a whole are so few that
 * one device finishes them sooner than several would. */
static cleave_status create_values(const operation *op, const reduction *r, const reduce_step *step,
                                   cleave_view in, cleave_view *values) {
    if (step->axis != CLEAVE_ALL_AXES)
        return cleave_array_create_like(
            cleave_slice(in, step->axis, CLEAVE_NONE, CLEAVE_NONE, step->block), r->partial,
            values);
    return cleave_array_create(op->runtime,
                               &CLEAVE_ARRAY(.dtype = r->partial,
                                             CLEAVE_SHAPE(ceil_div(cleave_count(in), step->block)),
                                             .layout = {.parts = 1, .devices = cleave_home(in)}),
                               values);
}

static cleave_status reduce_in_fixed_order(operation *op, const reduction *r, cleave_view in,
                                           cleave_view out) {
    reduce_step step = r->first;
    bool whole = step.axis == CLEAVE_ALL_AXES;
    for (; (whole ? cleave_count(in) : in.shape[step.axis]) > step.block;
         step = step_after(&step)) {
        cleave_view values;
        CLEAVE_TRY(create_values(op, r, &step, in, &values));
        CLEAVE_TRY(operation_own(op, values));
        CLEAVE_TRY(level_submit(op, &step, in, values));
        in = values;
    }
    step.is_last = true;
    return level_submit(op, &step, in, cleave_new_axis(out, whole ? 0 : step.axis));
}

/* Undoes a reshape of a whole array, whose partitions are boxes only in its own shape. */
static cleave_view in_stored_shape(cleave_view in) {
    cleave_view stored = array_whole_view(array_of(&in));
    if (!cleave_is_contiguous(stored))
        stored = cleave_transpose(stored, NULL);
    return cleave_is_contiguous(in) && cleave_count(in) == cleave_count(stored)
               ? cleave_reshape(in, stored.ndim, stored.shape)
               : in;
}

/* A packed field is aligned in a copy that holds nothing else, but not all have such a copy. */
static bool is_unalignable(const cleave_view *view) {
    int64_t bits = view->offset;
    for (int d = 0; d < view->ndim; d++)
        bits |= view->shape[d] > 1 ? view->strides[d] : 0;
    region footprint;
    bool exact = true;
    if (bits % cleave_dtype_alignment(view->dtype) != 0)
        (void)geometry_footprint(&array_of(view)->store.geometry, view, &footprint, &exact);
    return !exact;
}

static cleave_status reduce_to_output(operation *op, const reduction *r, cleave_view in,
                                      cleave_view *out) {
    CLEAVE_TRY(operation_check_view_size(op, &in));
    bool is_split_like_input = r->first.axis != CLEAVE_ALL_AXES && r->first.total > 0;
    cleave_view like = is_split_like_input ? cleave_at(in, r->first.axis, 0) : in;
    CLEAVE_TRY(operation_output(op, out, &r->result, is_split_like_input ? &like : NULL));
    if (cleave_count(in) == 0)
        return reduction_fill_empty(op, r, *out);
    if (r->first.axis == CLEAVE_ALL_AXES)
        in = in_stored_shape(in);
    if (in.ndim == 0)
        in = cleave_new_axis(in, 0);
    /* Partial results follow the parts, and the fixed order of a whole joins short runs of them. */
    bool is_in_shreds = !operation_has_one_memory(op) && view_is_in_shreds(&in);
    bool joins_shreds = is_in_shreds && r->first.axis == CLEAVE_ALL_AXES;
    if (is_unalignable(&in) || (is_in_shreds && !joins_shreds && partials_would_fetch_all(in)))
        CLEAVE_TRY(operation_snapshot(op, &in));
    cleave_view to = *out;
    if (views_overlap(&in, out) || is_unalignable(out))
        CLEAVE_TRY(operation_temporary_like(op, *out, NULL, &to));
    CLEAVE_TRY(r->order == ORDER_IS_FIXED || joins_shreds ? reduce_in_fixed_order(op, r, in, to)
                                                          : reduce_by_partials(op, r, in, to));
    return cleave_assign(*out, to, WITHIN(op));
}

cleave_status cleave_reduce(cleave_view *out, cleave_view in, cleave_reduction op, int axis,
                            const cleave_options *options) {
    operation o;
    reduction r;
    CLEAVE_TRY(operation_begin(&o, &in, 1, options));
    operation_note(&o, (int[]){(int)op, axis, o.options.any_order != 0}, 3 * sizeof(int));
    cleave_status status =
        reduction_init(&r, &in, cleave_name_of(in), op, axis, o.options.any_order);
    if (status == CLEAVE_OK) {
        status = reduce_to_output(&o, &r, in, out);
        reduction_free(&r);
    }
    return operation_end(&o, status);
}
