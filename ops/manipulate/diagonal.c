/* Triangles and identity matrices: an expression in the numbers of each row and column. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/number.h"
#include "ops/base/operation.h"

#include <cleave/create.h>
#include <cleave/expression.h>
#include <cleave/manipulate.h>

/* Counts along `axis` from `first`, split like the matrices, and broadcasts along the other axes.
 */
static cleave_status number_along(operation *op, cleave_view matrices, int axis, int64_t first,
                                  cleave_view *numbers) {
    bool is_short =
        matrices.shape[matrices.ndim - 2] + matrices.shape[matrices.ndim - 1] < INT32_MAX / 2;
    for (int d = 0; d < matrices.ndim; d++)
        matrices.shape[d] = d == axis ? matrices.shape[d] : 1;
    CLEAVE_TRY(
        operation_temporary_like(op, matrices, is_short ? CLEAVE_INT32 : CLEAVE_INT64, numbers));
    return cleave_iota(*numbers, cleave_int(first), cleave_int(1), WITHIN(op));
}

/* In the expression, `diagonal` is the column at which diagonal `k` crosses the element's row. */
static cleave_status evaluate(operation *op, cleave_view out, const char *expression,
                              cleave_view in, int64_t k) {
    if (cleave_count(out) == 0)
        return CLEAVE_OK;
    int rows = out.ndim - 2, columns = out.ndim - 1;
    cleave_view diagonal, column;
    CLEAVE_TRY(number_along(op, out, rows, max64(-out.shape[rows], min64(k, out.shape[columns])),
                            &diagonal));
    CLEAVE_TRY(number_along(op, out, columns, 0, &column));
    return cleave_eval(&out, expression,
                       CLEAVE_VARIABLES({"diagonal", diagonal}, {"column", column}, {"x", in}),
                       WITHIN(op));
}

static cleave_status check_matrices(const cleave_view *view) {
    if (view->ndim < 2 || number_type_of(view->dtype) == NUMBER_NONE)
        return FAIL(CLEAVE_ERR_INVALID, "array '%s' is %s of shape %s, not a matrix of numbers",
                    cleave_name_of(*view), cleave_dtype_name(view->dtype),
                    shape_format(view->ndim, view->shape).text);
    return CLEAVE_OK;
}

static cleave_status keep_triangle(operation *op, cleave_view *out, const char *expression,
                                   cleave_view in, int64_t k) {
    if (in.ndim == 1)
        in = cleave_broadcast(in, 2, (int64_t[]){in.shape[0], in.shape[0]});
    CLEAVE_TRY(view_check(&in));
    CLEAVE_TRY(check_matrices(&in));
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = in.dtype, .ndim = in.ndim);
    memcpy(spec.shape, in.shape, sizeof spec.shape);
    CLEAVE_TRY(operation_output(op, out, &spec, &in));
    return evaluate(op, *out, expression, in, k);
}

static cleave_status triangle(cleave_view *out, const char *expression, cleave_view in, int64_t k,
                              const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &in, 1, options));
    return operation_end(&op, keep_triangle(&op, out, expression, in, k));
}

cleave_status cleave_tril(cleave_view *out, cleave_view in, int64_t k,
                          const cleave_options *options) {
    return triangle(out, "where(column <= diagonal, x, False)", in, k, options);
}

cleave_status cleave_triu(cleave_view *out, cleave_view in, int64_t k,
                          const cleave_options *options) {
    return triangle(out, "where(column >= diagonal, x, False)", in, k, options);
}

cleave_status cleave_eye(cleave_view out, int64_t k, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &out, 1, options));
    cleave_status status = check_matrices(&out);
    if (status == CLEAVE_OK)
        status = evaluate(&op, out, "column == diagonal", out, k);
    return operation_end(&op, status);
}
