/* Reduces terms, one level after another. */
#include "ops/reduce/chain.h"

#include "core/float_mode.h"
#include "core/view.h"
#include "ops/base/frame.h"
#include "ops/copy/copy.h"
#include "ops/reduce/partials.h"
#include "runtime/creation.h"
#include "scheduler/graph/array.h"

#include <cleave/copy.h>

cleave_status reduction_fill_empty(operation *op, const reduction *r, cleave_view out) {
    USE_STANDARD_FLOAT_MODE();
    reduce_step step = r->first;
    wide_value identity = {.pair = complex_identity(step.op == CLEAVE_PROD)}, result;
    if (step.result_type < NUMBER_FLOAT16)
        identity.integer =
            step.op == CLEAVE_AND ? UINT64_MAX : integer_identity(step.op == CLEAVE_PROD);
    step.is_last = true;
    store_fold(&step, (char *)&result, identity);
    return cleave_fill(out, &result, (size_t)cleave_dtype_size(out.dtype), WITHIN(op));
}

/* Along an axis, each value is at home where its block begins. Those of a whole are so few that
 * one device finishes them sooner than several would. */
static cleave_status create_values(const operation *op, const reduction *r, const reduce_step *step,
                                   cleave_view in, cleave_view *values) {
    if (step->axis != CLEAVE_ALL_AXES)
        return array_create_dense_like(level_block_starts(step, in), r->partial, values);
    return cleave_array_create(op->runtime,
                               &CLEAVE_ARRAY(.dtype = r->partial,
                                             CLEAVE_SHAPE(ceil_div(cleave_count(in), step->block)),
                                             .layout = {.parts = 1, .devices = cleave_home(in)}),
                               values);
}

/* Chooses the step's blocks, and whether they are the last. */
static void fit_step(const reduction *r, reduce_step *step, const cleave_view *in) {
    bool whole = step->axis == CLEAVE_ALL_AXES;
    int64_t length = 1;
    for (int d = 0; d < in->ndim; d++)
        length *= whole || r->axes >> d & 1 ? in->shape[d] : 1;
    if (!whole)
        step_choose_blocks(step, r->axes, in->shape);
    step->is_last = length <= step->block;
}

static cleave_status reduce_in_fixed_order(operation *op, const reduction *r, const terms *in,
                                           cleave_view out) {
    reduce_step step = r->first;
    terms lower;
    for (fit_step(r, &step, leader_of(in)); !step.is_last; fit_step(r, &step, leader_of(in))) {
        cleave_view values;
        CLEAVE_TRY(create_values(op, r, &step, *leader_of(in), &values));
        CLEAVE_TRY(operation_own(op, values));
        CLEAVE_TRY(level_submit(op, &step, in, values));
        terms_of_view(&lower, values);
        in = &lower;
        step = step_after(&step);
    }
    return level_submit(op, &step, in, with_axes(out, step.axis == CLEAVE_ALL_AXES ? 1 : r->axes));
}

/* Undoes a reshape of a whole array, whose partitions are boxes only in its own shape. */
static void put_in_stored_shape(terms *t) {
    cleave_view leader = *leader_of(t), stored = array_whole_view(array_of(&leader));
    if (!cleave_is_contiguous(stored))
        stored = cleave_transpose(stored, NULL);
    if (!cleave_is_contiguous(leader) || cleave_count(leader) != cleave_count(stored))
        return;
    for (int k = 0; k < t->count; k++)
        if (cleave_reshape(t->views[k], stored.ndim, stored.shape).status != CLEAVE_OK)
            return;
    for (int k = 0; k < t->count; k++)
        t->views[k] = cleave_reshape(t->views[k], stored.ndim, stored.shape);
}

/* Along no axis, each element is a sequence of its own. */
static cleave_status add_axis_to_reduce(reduction *r, terms *in) {
    int ndim = leader_of(in)->ndim;
    if (ndim == CLEAVE_MAX_DIMS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a reduction along no axis takes at most %d dimensions",
                    CLEAVE_MAX_DIMS - 1);
    r->axes = 1u << ndim;
    for (int k = 0; k < in->count; k++)
        in->views[k] = with_axes(in->views[k], r->axes);
    return CLEAVE_OK;
}

cleave_status reduce_terms(operation *op, const reduction *asked, terms *in, cleave_view out) {
    reduction r = *asked;
    bool whole = r.first.axis == CLEAVE_ALL_AXES;
    if (whole)
        put_in_stored_shape(in);
    if (whole ? leader_of(in)->ndim == 0 : r.axes == 0)
        CLEAVE_TRY(add_axis_to_reduce(&r, in));
    const cleave_view *leader = leader_of(in);
    r.axes = whole ? (1u << leader->ndim) - 1 : r.axes;
    /* Partial results follow the parts, and the fixed order of a whole joins short runs of them. */
    bool is_in_shreds = !operation_has_one_memory(op) && view_is_in_shreds(leader);
    bool is_fixed = r.order == ORDER_IS_FIXED || (is_in_shreds && whole), needs_copy = false;
    for (cleave_view *view = in->views; view < in->views + in->count; view++) {
        if (is_unalignable(view) ||
            (view == leader && is_in_shreds && !whole && partials_would_fetch_all(*view)))
            CLEAVE_TRY(operation_snapshot(op, view));
        needs_copy |= views_overlap(view, &out);
    }
    cleave_view to = out;
    if (needs_copy || is_unalignable(&out))
        CLEAVE_TRY(operation_temporary_like(op, out, NULL, &to));
    CLEAVE_TRY(is_fixed ? reduce_in_fixed_order(op, &r, in, to)
                        : reduce_by_partials(op, &r, in, to));
    return cleave_assign(out, to, WITHIN(op));
}
