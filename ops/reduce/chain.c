/* Prepares terms and their output for the levels. */
#include "ops/reduce/chain.h"

#include "core/float_mode.h"
#include "core/view.h"
#include "ops/base/frame.h"
#include "ops/copy/copy.h"
#include "ops/reduce/cell.h"
#include "ops/reduce/ranks.h"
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
    bool needs_copy = false;
    if (is_in_shreds && whole)
        r.order = ORDER_IS_FIXED;
    for (cleave_view *view = in->views; view < in->views + in->count; view++) {
        if (is_unalignable(view) ||
            (view == leader && is_in_shreds && !whole && pieces_would_fetch_all(*view)))
            CLEAVE_TRY(operation_snapshot(op, view));
        needs_copy |= views_overlap(view, &out);
    }
    cleave_view to = out;
    if (needs_copy || is_unalignable(&out))
        CLEAVE_TRY(operation_temporary_like(op, out, NULL, &to));
    if (whole && r.order == ORDER_IS_FREE)
        put_in_memory_order(in);
    CLEAVE_TRY(reduce_on_ranks(op, &r, in, to));
    return cleave_assign(out, to, WITHIN(op));
}
