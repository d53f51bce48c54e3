/* Takes one level after another, each into a temporary. */
#include "ops/reduce/fixed.h"

#include "core/device_range.h"
#include "runtime/creation.h"

/* Along an axis, each value is at home where its block begins. Those of a whole are so few that
 * one device finishes them sooner than several would. */
static cleave_status create_values(const operation *op, const reduction *r, const reduce_step *step,
                                   cleave_view in, cleave_view *values) {
    if (step->axis != CLEAVE_ALL_AXES)
        return array_create_dense_like(level_block_starts(step, in), r->partial, values);
    return cleave_array_create(
        op->runtime,
        &CLEAVE_ARRAY(.dtype = r->partial, CLEAVE_SHAPE(ceil_div(cleave_count(in), step->block)),
                      .layout.parts = 1, .device_range = on_device(cleave_home_device(in))),
        values);
}

void fixed_fit_step(const reduction *r, reduce_step *step, const cleave_view *in) {
    bool whole = step->axis == CLEAVE_ALL_AXES;
    int64_t length = 1;
    for (int d = 0; d < in->ndim; d++)
        length *= whole || r->axes >> d & 1 ? in->shape[d] : 1;
    if (!whole)
        step_choose_blocks(step, r->axes, in->shape);
    step->is_last = length <= step->block;
}

cleave_status fixed_take_level(operation *op, const reduction *r, reduce_step *step, terms *in) {
    cleave_view values;
    CLEAVE_TRY(create_values(op, r, step, *leader_of(in), &values));
    CLEAVE_TRY(operation_own(op, values));
    CLEAVE_TRY(level_submit(op, step, in, values));
    terms_of_view(in, values);
    *step = step_after(step);
    return CLEAVE_OK;
}

cleave_status reduce_in_fixed_order(operation *op, const reduction *r, terms *in, cleave_view out) {
    reduce_step step = r->first;
    for (fixed_fit_step(r, &step, leader_of(in)); !step.is_last;
         fixed_fit_step(r, &step, leader_of(in)))
        CLEAVE_TRY(fixed_take_level(op, r, &step, in));
    return level_submit(op, &step, in, with_axes(out, step.axis == CLEAVE_ALL_AXES ? 1 : r->axes));
}
