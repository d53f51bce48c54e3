/* Tiling: an assignment from a broadcast, once each axis of the result is split in two. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/copy/copy.h"
#include "ops/manipulate/joined.h"

#include <cleave/copy.h>
#include <cleave/manipulate.h>

#include <inttypes.h>
#include <string.h>

/* Takes the axes before `end` from the last, so that a split leaves those to come in their places.
 * With no room for another axis, the repeats are assigned one by one. */
static cleave_status assign_repeats(const operation *op, cleave_view out, cleave_view in, int end) {
    int axis = end - 1;
    if (axis < 0)
        return cleave_assign(out, in, WITHIN(op));
    int64_t length = in.shape[axis], repeats = out.shape[axis] / length;
    if (repeats == 1 || length == 1)
        return assign_repeats(op, out, in, axis);
    if (out.ndim == CLEAVE_MAX_DIMS) {
        for (int64_t i = 0; i < repeats; i++)
            CLEAVE_TRY(assign_repeats(op, cleave_range(out, axis, i * length, (i + 1) * length), in,
                                      axis));
        return CLEAVE_OK;
    }
    cleave_view split = cleave_new_axis(out, axis);
    split.shape[axis] = repeats;
    split.shape[axis + 1] = length;
    return assign_repeats(op, cleave_reshape(out, split.ndim, split.shape),
                          cleave_new_axis(in, axis), axis);
}

static cleave_status tile(operation *op, cleave_view *out, cleave_view in, const int64_t *repeats,
                          int count) {
    if (count < 0 || (count > 0 && !repeats))
        return FAIL(CLEAVE_ERR_INVALID, "the list of repeats is missing");
    while (in.ndim < count)
        CLEAVE_TRY(view_new_axis(&in, 0));
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = in.dtype, .ndim = in.ndim);
    memcpy(spec.shape, in.shape, sizeof spec.shape);
    for (int i = 0; i < count; i++) {
        int64_t *length = &spec.shape[in.ndim - count + i];
        if (repeats[i] < 0 || __builtin_mul_overflow(*length, repeats[i], length))
            return FAIL(CLEAVE_ERR_INVALID, "array '%s' cannot be repeated %" PRId64 " times",
                        cleave_name_of(in), repeats[i]);
    }
    int cut = first_cut_axis(in);
    bool repeats_cut = cut >= 0 && spec.shape[cut] != in.shape[cut];
    CLEAVE_TRY(joined_output(op, out, spec,
                             (joined_pieces){&in, 1, repeats_cut ? cut : -1,
                                             repeats_cut ? spec.shape[cut] / in.shape[cut] : 1}));
    if (cleave_count(*out) == 0)
        return CLEAVE_OK;
    if (views_overlap(&in, out))
        CLEAVE_TRY(operation_snapshot(op, &in));
    return assign_repeats(op, *out, in, in.ndim);
}

cleave_status cleave_tile(cleave_view *out, cleave_view in, const int64_t *repeats, int count,
                          const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &in, 1, options));
    return operation_end(&op, tile(&op, out, in, repeats, count));
}
