/* Scans a view. */
#include "core/view.h"
#include "ops/copy/copy.h"
#include "ops/scan/chain.h"

#include <cleave/copy.h>
#include <cleave/scan.h>

static cleave_status scan(operation *op, cleave_view *out, cleave_view in, cleave_reduction how,
                          int axis) {
    scan_step step;
    cleave_array_spec result = CLEAVE_ARRAY();
    CLEAVE_TRY(scan_step_init(&step, &in, how, &result.dtype));
    CLEAVE_TRY(operation_check_view_size(op, &in));
    CLEAVE_TRY(scan_choose_axis(op, &step, &in, axis));
    step.output = op->options.exclusive ? GIVES_EXCLUSIVE : GIVES_INCLUSIVE;
    result.ndim = in.ndim;
    memcpy(result.shape, in.shape, sizeof result.shape);
    CLEAVE_TRY(operation_output(op, out, &result, &in));
    if (cleave_count(in) == 0)
        return CLEAVE_OK;
    cleave_view to = *out;
    if (!scan_can_use(op, &to))
        CLEAVE_TRY(operation_temporary_like(op, *out, NULL, &to));
    if (!scan_can_use(op, &in) || (views_overlap(&in, &to) && !view_equal(&in, &to)))
        CLEAVE_TRY(operation_snapshot(op, &in));
    cleave_view sorted = to;
    scan_sort_axes(&step, &sorted, &in);
    CLEAVE_TRY(chains_submit(op, &step, in, sorted));
    return to.array == out->array ? CLEAVE_OK : cleave_assign(*out, to, WITHIN(op));
}

cleave_status cleave_scan(cleave_view *out, cleave_view in, cleave_reduction op, int axis,
                          const cleave_options *options) {
    operation o;
    CLEAVE_TRY(operation_begin_taking(&o, &in, 1, options, TAKES_EXCLUSIVE));
    operation_note(&o, (int[]){(int)op, axis, o.options.exclusive}, 3 * sizeof(int));
    return operation_end(&o, scan(&o, out, in, op, axis));
}
