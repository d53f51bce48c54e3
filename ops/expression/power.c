/* pow, the one elementwise function that can fail for its values. */
#include "ops/base/operation.h"
#include "ops/base/scalar.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/promote.h"
#include "runtime/dispatch.h"

#include <cleave/elementwise.h>
#include <cleave/reduce.h>

#include <inttypes.h>

static cleave_status submit_power(cleave_view *out, const cleave_view *operands,
                                  const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(pow);
    return elementwise(&kernel, FUNCTION(pow), out, operands, options);
}

static cleave_status refuse_negative_cpu(const cleave_call *call) {
    int64_t least = number_load(number_type_of(call->args[0].dtype), call->args[0].data).i;
    return least >= 0 ? CLEAVE_OK
                      : FAIL(CLEAVE_ERR_INVALID,
                             "an integer cannot be raised to the power %" PRId64, least);
}

/* A GPU kernel cannot fail, so the powers wait for a task on the host that sees the least exponent.
 */
static cleave_status check_and_submit(operation *op, cleave_view *out,
                                      const cleave_view *operands) {
    static const cleave_kernel check = CLEAVE_KERNEL(.name = "pow", .cpu = refuse_negative_cpu);
    cleave_view least = {0};
    cleave_future *checked;
    CLEAVE_TRY(cleave_reduce(&least, operands[SECOND], CLEAVE_MIN, CLEAVE_ALL_AXES, WITHIN(op)));
    CLEAVE_TRY(operation_own(op, least));
    CLEAVE_TRY(submit_plain(op->runtime,
                            &CLEAVE_TASK(.kernel = &check, CLEAVE_ARGS(cleave_in(least)),
                                         .on_host = true, .group = op->group),
                            &checked));
    cleave_status status =
        submit_power(out, operands, &CLEAVE_OPTIONS(.group = op->group, CLEAVE_AFTER(checked)));
    cleave_future_release(checked);
    return status;
}

cleave_status cleave_pow(cleave_view *out, cleave_view a, cleave_view b,
                         const cleave_options *options) {
    const cleave_view operands[] = {a, b};
    formula f;
    CLEAVE_TRY(formula_resolve_views(&f, FUNCTION(pow), operands));
    bool may_be_negative = !view_is_scalar(&b) && cleave_dtype_kind(b.dtype) == CLEAVE_KIND_INT;
    bool is_empty = cleave_count(b) == 0 || (!view_is_scalar(&a) && cleave_count(a) == 0);
    if (f.wide != NUMBER_INT64 || !may_be_negative || is_empty)
        return submit_power(out, operands, options);
    operation op;
    CLEAVE_TRY(operation_begin(&op, &b, 1, options));
    return operation_end(&op, check_and_submit(&op, out, operands));
}
