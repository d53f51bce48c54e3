/* Checks a call of unique, flattens its input, and chooses the way. */
#include "ops/order/unique.h"

#include "core/view.h"
#include "ops/base/frame.h"
#include "ops/copy/copy.h"
#include "ops/order/order.h"
#include "scheduler/graph/dry_run.h"

#include <cleave/copy.h>
#include <cleave/sort.h>

/* Whether the elements, in C order, are a vector that tasks can follow. */
static bool flatten(cleave_view view, cleave_view *flat) {
    *flat = cleave_reshape(view, 1, (int64_t[]){cleave_count(view)});
    return flat->status == CLEAVE_OK && !view_is_in_shreds(flat);
}

static cleave_status read_input(operation *op, cleave_view in, cleave_view *const *outputs,
                                int count, cleave_view *flat) {
    CLEAVE_TRY(operation_check_view_size(op, &in));
    if (!flatten(in, flat)) {
        CLEAVE_TRY(operation_temporary(
            op, &CLEAVE_ARRAY(.dtype = in.dtype, CLEAVE_SHAPE(cleave_count(in))), flat));
        return cleave_assign(cleave_reshape(*flat, in.ndim, in.shape), in, WITHIN(op));
    }
    for (int i = 0; i < count; i++)
        if (outputs[i] && view_is_live(outputs[i]) && views_overlap(outputs[i], flat))
            CLEAVE_TRY(operation_snapshot(op, flat));
    return CLEAVE_OK;
}

static cleave_status unique(operation *op, unique_outputs out, cleave_view in) {
    cleave_view *outputs[] = {out.values, out.counts, out.first, out.inverse};
    cleave_view *inverse = out.inverse, flat, flat_inverse;
    if (!out.values && !out.counts && !out.first && !out.inverse)
        return FAIL(CLEAVE_ERR_INVALID, "all outputs are NULL");
    CLEAVE_TRY(outputs_check_apart(outputs, COUNT_OF(outputs)));
    if (op->runtime->dry_run)
        return dry_run_refuse(op->runtime, "cleave_unique, whose length depends on the values");
    CLEAVE_TRY(read_input(op, in, outputs, COUNT_OF(outputs), &flat));
    bool is_staged = false, is_done = false;
    if (inverse) {
        CLEAVE_TRY(output_like(op, inverse, CLEAVE_INT64, in));
        is_staged = !flatten(*inverse, &flat_inverse);
        if (is_staged)
            CLEAVE_TRY(operation_temporary_like(op, flat, CLEAVE_INT64, &flat_inverse));
        out.inverse = &flat_inverse;
    }
    CLEAVE_TRY(unique_by_hashing(op, out, flat, &is_done));
    if (!is_done)
        CLEAVE_TRY(unique_by_sorting(op, out, flat));
    if (!is_staged)
        return CLEAVE_OK;
    return cleave_assign(*inverse, cleave_reshape(flat_inverse, in.ndim, in.shape), WITHIN(op));
}

cleave_status cleave_unique(cleave_view *values, cleave_view *counts, cleave_view *first,
                            cleave_view *inverse, cleave_view in, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &in, 1, options));
    return operation_end(&op, unique(&op, (unique_outputs){values, counts, first, inverse}, in));
}
