/* The sort of a vector: its checks, and the choice of a way. */
#include "ops/sort/sort.h"

#include "core/shape.h"
#include "ops/sort/across_ranks.h"
#include "ops/sort/sample_sort.h"
#include "ops/sort/tasks.h"
#include "scheduler/graph/runtime.h"

#include <cleave/sort.h>

/* A shorter vector is not worth an exchange between ranks. */
#define SHORTEST_EXCHANGED 64

cleave_status sort_vector(operation *op, sorting given) {
    if (!runtime_spans_ranks(op->runtime))
        return sort_locally(op, given);
    operation_note(op, &given.descending, sizeof given.descending);
    sort_request request = sort_request_for(op, &given);
    request.devices = request.count < SHORTEST_EXCHANGED ? 1 : request.devices;
    sort_plan plan;
    CLEAVE_TRY(sort_plan_make(&request, &plan));
    if (plan.buckets <= 1)
        return sort_in_one_task(op, &plan, given);
    return operation_call(
        op, sort_across_ranks,
        CLEAVE_TASK(CLEAVE_PARAMS(given),
                    CLEAVE_ARGS(cleave_in(given.keys), cleave_in(given.carried),
                                cleave_out(given.sorted), cleave_out(given.order))));
}

static cleave_status sort(operation *op, cleave_view *out, cleave_view values, bool positions) {
    if (values.ndim != 1)
        return FAIL(CLEAVE_ERR_INVALID,
                    "sorting needs one dimension, but '%s' has shape %s; cleave_sort_axis and "
                    "cleave_argsort_by take an axis",
                    cleave_name_of(values), shape_format(values.ndim, values.shape).text);
    CLEAVE_TRY(operation_output(op, out,
                                &CLEAVE_ARRAY(.dtype = positions ? CLEAVE_INT64 : values.dtype,
                                              CLEAVE_SHAPE(values.shape[0])),
                                &values));
    sorting s = {.keys = values, .descending = op->options.descending};
    if (positions)
        s.order = *out;
    else
        s.sorted = *out;
    return sort_vector(op, s);
}

cleave_status cleave_sort(cleave_view *out, cleave_view values, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin_taking(&op, &values, 1, options, TAKES_DESCENDING));
    return operation_end(&op, sort(&op, out, values, false));
}

cleave_status cleave_argsort(cleave_view *out, cleave_view values, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin_taking(&op, &values, 1, options, TAKES_DESCENDING));
    return operation_end(&op, sort(&op, out, values, true));
}
