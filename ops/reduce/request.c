/* NumPy's rules for the axes and the types of a reduction. */
#include "ops/reduce/request.h"

#include "core/shape.h"
#include "core/time_unit.h"
#include "ops/reduce/squares.h"

#include <float.h>

static const char *const reduction_names[] = {[CLEAVE_SUM] = "sum",
                                              [CLEAVE_PROD] = "prod",
                                              [CLEAVE_MIN] = "min",
                                              [CLEAVE_MAX] = "max",
                                              [CLEAVE_MEAN] = "mean",
                                              [CLEAVE_ARGMIN] = "argmin",
                                              [CLEAVE_ARGMAX] = "argmax",
                                              [CLEAVE_AND] = "and",
                                              [CLEAVE_OR] = "or",
                                              [CLEAVE_XOR] = "xor",
                                              [CLEAVE_ANY] = "any",
                                              [CLEAVE_ALL] = "all",
                                              [CLEAVE_COUNT_NONZERO] = "count_nonzero",
                                              [CLEAVE_VAR] = "var",
                                              [CLEAVE_STD] = "std",
                                              [CLEAVE_NORM] = "norm"};

unsigned reduction_keywords(cleave_reduction op) {
    return TAKES_KEEP_DIMS | (is_spread(op) ? TAKES_CORRECTION : 0);
}

static cleave_status check_dtype(cleave_reduction op, const cleave_dtype *dtype, const char *name) {
    if (is_defined_operator(op))
        return FAIL(CLEAVE_ERR_INVALID, "this call cannot take a program's own operator");
    if (op < CLEAVE_SUM || op > CLEAVE_NORM)
        return FAIL(CLEAVE_ERR_INVALID, "%d is no reduction", (int)op);
    number_type type = number_type_of(dtype);
    if (is_bitwise(op)
            ? type < NUMBER_FLOAT16
            : type != NUMBER_NONE || (finds_extreme(op) && kind_is_time(cleave_dtype_kind(dtype))))
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID, "%s needs booleans or %s%s, but '%s' holds %s",
                reduction_names[op], is_bitwise(op) ? "integers" : "numbers",
                finds_extreme(op) ? " or times" : "", name, cleave_dtype_name(dtype));
}

static cleave_status resolve_axes(int ndim, reduction_request request, unsigned *axes) {
    if (request.axis_count < 0 || (request.axis_count > 0 && !request.axes))
        return FAIL(CLEAVE_ERR_INVALID, "the list of %d axes is NULL or its count is negative",
                    request.axis_count);
    bool takes_all = request.axis_count == 1 && request.axes[0] == CLEAVE_ALL_AXES;
    *axes = takes_all ? (1u << ndim) - 1 : 0;
    for (int i = 0; !takes_all && i < request.axis_count; i++) {
        int axis = request.axes[i];
        CLEAVE_TRY(shape_resolve_axis(ndim, &axis));
        if (*axes >> axis & 1)
            return FAIL(CLEAVE_ERR_INVALID, "axis %d is listed twice", axis);
        *axes |= 1u << axis;
    }
    return CLEAVE_OK;
}

static const cleave_dtype *result_dtype(const cleave_dtype *dtype, cleave_reduction op) {
    number_type type = number_type_of(dtype);
    if (gives_index(op) || op == CLEAVE_COUNT_NONZERO)
        return CLEAVE_INT64;
    if (counts_truths(op))
        return CLEAVE_BOOL;
    if (adds_squares(op) && type >= NUMBER_COMPLEX64)
        return type == NUMBER_COMPLEX64 ? CLEAVE_FLOAT32 : CLEAVE_FLOAT64;
    if (finds_extreme(op) || is_bitwise(op) || type >= NUMBER_FLOAT16)
        return dtype;
    if (op == CLEAVE_MEAN || adds_squares(op))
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

static void choose_types(reduce_step *step, const cleave_dtype *in, const cleave_dtype *result) {
    step->is_time = kind_is_time(cleave_dtype_kind(in));
    step->result_type = step->is_time ? NUMBER_INT64 : number_type_of(result);
    step->in_type = step->is_time             ? NUMBER_INT64
                    : counts_truths(step->op) ? NUMBER_BOOL
                    : adds_squares(step->op)  ? NUMBER_FLOAT64
                                              : number_type_of(in);
    /* Counting has the faster loops. */
    if (step->in_type == NUMBER_BOOL && (step->op == CLEAVE_AND || step->op == CLEAVE_OR))
        step->op = step->op == CLEAVE_AND ? CLEAVE_ALL : CLEAVE_ANY;
}

cleave_status reduction_init(reduction *r, const operation *op, const cleave_view *in,
                             const char *name, reduction_request request) {
    if (!request.own)
        CLEAVE_TRY(check_dtype(request.op, in->dtype, name));
    CLEAVE_TRY(resolve_axes(in->ndim, request, &r->axes));
    const cleave_options *options = &op->options;
    operation_note(op, (int[]){(int)request.op, (int)r->axes, options->any_order != 0},
                   3 * sizeof(int));
    operation_note(op, &options->correction, sizeof options->correction);
    bool whole = r->axes == (1u << in->ndim) - 1;
    r->keeps_dims = options->keep_dims;
    r->result = CLEAVE_ARRAY(.dtype = request.result ? request.result
                                                     : result_dtype(in->dtype, request.op));
    r->first = (reduce_step){.op = request.op,
                             .axis = whole ? CLEAVE_ALL_AXES : 0,
                             .is_first = true,
                             .block = whole ? LONG_BLOCK : SHORT_BLOCK,
                             .total = 1,
                             .correction = options->correction};
    for (int d = 0; d < in->ndim; d++) {
        bool is_reduced = r->axes >> d & 1;
        if (is_reduced && !whole)
            r->first.axis = d;
        r->first.total *= is_reduced ? in->shape[d] : 1;
        if (!is_reduced || r->keeps_dims)
            r->result.shape[r->result.ndim++] = is_reduced ? 1 : in->shape[d];
    }
    if (r->first.total == 0 && finds_extreme(request.op))
        return FAIL(CLEAVE_ERR_INVALID, "%s needs an element, but '%s' of shape %s is empty%s",
                    reduction_names[request.op], name, shape_format(in->ndim, in->shape).text,
                    whole                     ? ""
                    : request.axis_count == 1 ? " along that axis"
                                              : " along those axes");
    r->partial = r->indexed = NULL;
    if (request.own)
        return CLEAVE_OK;
    choose_types(&r->first, in->dtype, r->result.dtype);
    r->order = order_of(&r->first, options->any_order);
    return make_partial_dtypes(r, in->dtype);
}

reduction reduction_of_means(const reduction *r, const cleave_dtype *dtype) {
    reduction means = *r;
    means.partial = means.result.dtype = number_dtype(mean_type_of(number_type_of(dtype)));
    means.first.op = CLEAVE_MEAN;
    means.first.correction = 0;
    choose_types(&means.first, dtype, means.result.dtype);
    means.order = order_of(&means.first, r->order == ORDER_IS_FREE);
    return means;
}

bool reduction_can_centre_in_tasks(const reduction *r) {
    return r->first.axis != CLEAVE_ALL_AXES && r->first.total <= SHORT_BLOCK;
}

void reduction_free(reduction *r) {
    cleave_dtype_release(r->partial);
    cleave_dtype_release(r->indexed);
}
