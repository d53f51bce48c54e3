/* Reduces a view or a computed value: finds the output, and takes the passes that the operator
 * needs. */
#include "ops/reduce/reduce.h"

#include "ops/base/frame.h"
#include "ops/copy/copy.h"
#include "ops/operator/ranks.h"
#include "ops/reduce/chain.h"
#include "ops/reduce/subject.h"

#include <cleave/copy.h>

/* A new output is split as the leader is. */
static cleave_status find_output(operation *op, const reduction *r, const terms *in,
                                 cleave_view *out) {
    for (int k = 0; k < in->count; k++)
        CLEAVE_TRY(operation_check_view_size(op, &in->views[k]));
    if (r->first.axis == CLEAVE_ALL_AXES || r->first.total == 0)
        return operation_output(op, out, &r->result, NULL);
    cleave_view like =
        with_axes(without_axes(*leader_of(in), r->axes), r->keeps_dims ? r->axes : 0);
    return operation_output(op, out, &r->result, &like);
}

/* The means of short sequences would be nearly as many as the elements, so each task finds its own.
 * But in any order, sequences that partitions cut are not brought together. */
static bool tasks_find_means(const operation *op, const reduction *r, const cleave_view *in) {
    if (!reduction_can_centre_in_tasks(r))
        return false;
    cleave_part part = {0};
    level_next_part(op, *in, &part);
    for (int d = 0; d < in->ndim && r->order != ORDER_IS_FIXED; d++)
        if (r->axes >> d & 1 && part.end[d] < in->shape[d])
            return false;
    return true;
}

static cleave_status reduce_subject(operation *op, reduction r, const subject *s,
                                    cleave_view *out) {
    terms t;
    program room;
    const reduction first_pass = is_spread(r.first.op) ? reduction_of_means(&r, s->view.dtype) : r;
    CLEAVE_TRY(subject_terms(s, first_pass.first.op, NULL, &t, &room));
    CLEAVE_TRY(find_output(op, &r, &t, out));
    if (cleave_count(*leader_of(&t)) == 0)
        return reduction_fill_empty(op, &r, *out);
    cleave_view to = without_axes(*out, r.keeps_dims ? r.axes : 0), means;
    if (is_spread(r.first.op) && tasks_find_means(op, &r, leader_of(&t))) {
        t.centres = true;
        r.order = ORDER_IS_FIXED;
    } else if (is_spread(r.first.op)) {
        CLEAVE_TRY(operation_temporary_like(op, to, first_pass.result.dtype, &means));
        CLEAVE_TRY(reduce_terms(op, &first_pass, &t, means));
        means = with_axes(means, r.axes);
        CLEAVE_TRY(subject_terms(s, r.first.op, &means, &t, &room));
    }
    return reduce_terms(op, &r, &t, to);
}

static cleave_status answer(operation *op, cleave_view *out, const subject *s, const char *name,
                            reduction_request request) {
    reduction r;
    CLEAVE_TRY(reduction_init(&r, op, &s->view, name, request));
    cleave_status status = reduce_subject(op, r, s, out);
    reduction_free(&r);
    return status;
}

cleave_status reduce_value(operation *op, cleave_view *out, const program_builder *b,
                           program_value value, const char *name, reduction_request request) {
    subject s;
    CLEAVE_TRY(subject_of_value(&s, b, value));
    return answer(op, out, &s, name, request);
}

static cleave_status reduce_by_own_operator(operation *op, reduction_request request,
                                            cleave_view in, cleave_view *out) {
    reduction r;
    terms elements;
    request.result = in.dtype;
    CLEAVE_TRY(operator_find(op, request.op, &in, &request.own));
    CLEAVE_TRY(reduction_init(&r, op, &in, cleave_name_of(in), request));
    terms_of_view(&elements, in);
    CLEAVE_TRY(find_output(op, &r, &elements, out));
    if (cleave_count(in) == 0)
        return operator_fill_with_identity(op, request.own, *out);
    if (is_unalignable(&in))
        CLEAVE_TRY(operation_snapshot(op, &in));
    cleave_view to = *out;
    if (views_overlap(&in, out) || is_unalignable(out))
        CLEAVE_TRY(operation_temporary_like(op, *out, NULL, &to));
    CLEAVE_TRY(
        operator_reduce_on_ranks(op, request.own, with_axes(to, r.keeps_dims ? 0 : r.axes), in));
    return cleave_assign(*out, to, WITHIN(op));
}

cleave_status cleave_reduce_axes(cleave_view *out, cleave_view in, cleave_reduction op,
                                 const int *axes, int axis_count, const cleave_options *options) {
    operation o;
    CLEAVE_TRY(operation_begin_taking(&o, &in, 1, options, reduction_keywords(op)));
    const reduction_request request = {op, axes, axis_count};
    if (is_defined_operator(op))
        return operation_end(&o, reduce_by_own_operator(&o, request, in, out));
    return operation_end(&o, answer(&o, out, &(subject){in}, cleave_name_of(in), request));
}

cleave_status cleave_reduce(cleave_view *out, cleave_view in, cleave_reduction op, int axis,
                            const cleave_options *options) {
    return cleave_reduce_axes(out, in, op, &axis, 1, options);
}
