/* The public functions: their checks, and their outputs. */
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/copy/copy.h"
#include "ops/histogram/count.h"
#include "ops/histogram/edges.h"

#include <cleave/copy.h>
#include <cleave/elementwise.h>
#include <cleave/histogram.h>
#include <cleave/reduce.h>

#include <inttypes.h>

#define MOST_BINS ((int64_t)1 << 30)

static cleave_status check_real(const cleave_view *view, const char *role) {
    number_type type = number_type_of(view->dtype);
    if (type != NUMBER_NONE && number_kind(type) != CLEAVE_KIND_COMPLEX)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID, "the %s in array '%s' are %s, not real numbers", role,
                cleave_name_of(*view), cleave_dtype_name(view->dtype));
}

static cleave_status take_weights(counting *c, const cleave_view *weights) {
    CLEAVE_TRY(check_real(weights, "weights"));
    c->weights = cleave_broadcast(*weights, c->values.ndim, c->values.shape);
    return view_check(&c->weights);
}

/* One more than the largest value, or 0. It blocks. */
static cleave_status find_length(operation *op, cleave_view in, int64_t *length) {
    cleave_view largest = {0};
    any_element element;
    CLEAVE_TRY(cleave_reduce(&largest, in, CLEAVE_MAX, CLEAVE_ALL_AXES, WITHIN(op)));
    CLEAVE_TRY(operation_own(op, largest));
    CLEAVE_TRY(cleave_read(largest, &element, (size_t)cleave_dtype_size(in.dtype)));
    number_type type = number_type_of(in.dtype);
    number value = number_load(type, &element);
    bool is_negative = type != NUMBER_UINT64 && value.i < 0;
    if (!is_negative && value.u >= INT64_MAX)
        return FAIL(CLEAVE_ERR_MEMORY, "no array has a bin for the value %" PRIu64, value.u);
    *length = is_negative ? 0 : value.i + 1;
    return CLEAVE_OK;
}

static cleave_status bincount(operation *op, cleave_view *counts, cleave_view in,
                              const cleave_view *weights, int64_t minlength) {
    counting c = {{.type = number_type_of(in.dtype), .domain = NUMBER_INT64}, in};
    if (c.params.type != NUMBER_BOOL && !number_is_integer(c.params.type))
        return FAIL(CLEAVE_ERR_INVALID, "bincount takes integers, but array '%s' holds %s",
                    cleave_name_of(in), cleave_dtype_name(in.dtype));
    if (!counts || minlength < 0)
        return FAIL(CLEAVE_ERR_INVALID, "bincount needs an output, and a minlength of 0 or more");
    if (weights)
        CLEAVE_TRY(take_weights(&c, weights));
    int64_t length = counts->array && counts->ndim == 1 ? counts->shape[0] : 0;
    if (!counts->array && counts->status == CLEAVE_OK && cleave_count(in) > 0)
        CLEAVE_TRY(find_length(op, in, &length));
    c.params.bins = max64(length, minlength);
    CLEAVE_TRY(operation_output(op, counts,
                                &CLEAVE_ARRAY(.dtype = weights ? CLEAVE_FLOAT64 : CLEAVE_INT64,
                                              CLEAVE_SHAPE(c.params.bins)),
                                NULL));
    if (weights && number_type_of(weights->dtype) != NUMBER_FLOAT64) {
        cleave_view wide;
        CLEAVE_TRY(operation_temporary_like(op, *weights, CLEAVE_FLOAT64, &wide));
        CLEAVE_TRY(cleave_cast(&wide, *weights, NULL, WITHIN(op)));
        CLEAVE_TRY(take_weights(&c, &wide));
    }
    return count_into_bins(op, &c, *counts);
}

cleave_status cleave_bincount(cleave_view *counts, cleave_view in, const cleave_view *weights,
                              int64_t minlength, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){in, weights ? *weights : in}, 2, options));
    return operation_end(&op, bincount(&op, counts, in, weights, minlength));
}

static cleave_status count_bins(const cleave_view *bins, const double *range, int64_t *count) {
    if (view_is_scalar(bins)) {
        number value = number_zero();
        if (number_type_of(bins->dtype) != NUMBER_INT64)
            return FAIL(CLEAVE_ERR_INVALID, "a number of bins must be an integer up to 2^30");
        CLEAVE_TRY(scalar_convert(bins, NUMBER_INT64, &value));
        *count = value.i;
    } else {
        CLEAVE_TRY(check_real(bins, "edges"));
        if (bins->ndim != 1 || range)
            return FAIL(CLEAVE_ERR_INVALID, "edges must have one axis, and come without a range");
        *count = bins->shape[0] - 1;
    }
    if (*count < 1 || *count > MOST_BINS)
        return FAIL(*count < 1 ? CLEAVE_ERR_INVALID : CLEAVE_ERR_UNSUPPORTED,
                    "a histogram has 1 to 2^30 bins, not %" PRId64, *count);
    return CLEAVE_OK;
}

/* `edges` is written last, so it may overlap the inputs. */
static cleave_status histogram(operation *op, cleave_view *counts, cleave_view *edges, counting *c,
                               cleave_view bins, const double *range) {
    bin_params *p = &c->params;
    CLEAVE_TRY(check_real(&c->values, "values"));
    CLEAVE_TRY(count_bins(&bins, range, &p->bins));
    const cleave_dtype *dtype = c->weights.array ? c->weights.dtype : CLEAVE_INT64;
    CLEAVE_TRY(
        operation_output(op, counts, &CLEAVE_ARRAY(.dtype = dtype, CLEAVE_SHAPE(p->bins)), NULL));
    if (view_is_scalar(&bins))
        CLEAVE_TRY(edges_make_even(op, c->values, p->bins, range, &bins));
    else if (edges && views_overlap(counts, &bins))
        CLEAVE_TRY(operation_snapshot(op, &bins));
    if (edges)
        CLEAVE_TRY(operation_output(
            op, edges, &CLEAVE_ARRAY(.dtype = bins.dtype, CLEAVE_SHAPE(p->bins + 1)), NULL));
    if (edges && views_overlap(counts, edges))
        return FAIL(CLEAVE_ERR_INVALID, "the counts and the edges overlap in array '%s'",
                    cleave_name_of(*counts));
    CLEAVE_TRY(edges_make_finder(op, bins, p, &c->finder));
    CLEAVE_TRY(count_into_bins(op, c, *counts));
    return edges ? cleave_assign(*edges, bins, WITHIN(op)) : CLEAVE_OK;
}

cleave_status cleave_histogram(cleave_view *counts, cleave_view *edges, cleave_view in,
                               const cleave_view *weights, cleave_view bins, const double *range,
                               const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){in, weights ? *weights : in, bins},
                               view_is_scalar(&bins) ? 2 : 3, options));
    counting c = {{.type = number_type_of(in.dtype), .has_edges = true}, in};
    cleave_status status = weights ? take_weights(&c, weights) : CLEAVE_OK;
    return operation_end(&op, status == CLEAVE_OK ? histogram(&op, counts, edges, &c, bins, range)
                                                  : status);
}
