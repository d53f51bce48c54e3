/* The public elementwise functions, but for pow. */
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/elementwise/times.h"

#include <cleave/copy.h>
#include <cleave/elementwise.h>

#define UNARY(function, code)                                                                      \
    cleave_status cleave_##function(cleave_view *out, cleave_view in,                              \
                                    const cleave_options *options) {                               \
        static const cleave_kernel kernel = FORMULA_KERNEL(function);                              \
        return elementwise_with_times(&kernel, (formula){.op = (code)}, out, &in, 1, options);     \
    }

#define BINARY(function, ...)                                                                      \
    cleave_status cleave_##function(cleave_view *out, cleave_view a, cleave_view b,                \
                                    const cleave_options *options) {                               \
        static const cleave_kernel kernel = FORMULA_KERNEL(function);                              \
        return elementwise_with_times(&kernel, (formula){__VA_ARGS__}, out, (cleave_view[]){a, b}, \
                                      2, options);                                                 \
    }

UNARY(negative, OP_NEGATIVE)
UNARY(abs, OP_ABS)
UNARY(sqrt, OP_SQRT)
BINARY(add, OP_ADD)
BINARY(subtract, OP_SUBTRACT)
BINARY(multiply, OP_MULTIPLY)
BINARY(divide, OP_DIVIDE)
BINARY(floor_divide, OP_FLOOR_DIVIDE)
BINARY(remainder, OP_REMAINDER)
BINARY(minimum, OP_MINIMUM)
BINARY(maximum, OP_MAXIMUM)
BINARY(equal, OP_COMPARE, IS_EQUAL)
BINARY(not_equal, OP_COMPARE, IS_LESS | IS_GREATER | IS_UNORDERED)
BINARY(less, OP_COMPARE, IS_LESS)
BINARY(less_equal, OP_COMPARE, IS_LESS | IS_EQUAL)
BINARY(greater, OP_COMPARE, IS_GREATER)
BINARY(greater_equal, OP_COMPARE, IS_GREATER | IS_EQUAL)
BINARY(bitwise_and, OP_AND)
BINARY(bitwise_or, OP_OR)
BINARY(bitwise_xor, OP_XOR)

cleave_status cleave_invert(cleave_view *out, cleave_view in, const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(invert);
    number_type type;
    CLEAVE_TRY(operand_type(&in, kernel.name, &type));
    cleave_view all_bits = type == NUMBER_BOOL ? cleave_bool(true)
                           : number_kind(type) == CLEAVE_KIND_UINT
                               ? cleave_uint(UINT64_MAX >> (64 - 8 * number_size(type)))
                               : cleave_int(-1);
    return elementwise(&kernel, (formula){.op = OP_XOR}, out, (cleave_view[]){in, all_bits}, 2,
                       options);
}

cleave_status cleave_where(cleave_view *out, cleave_view condition, cleave_view a, cleave_view b,
                           const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(where);
    return elementwise_with_times(&kernel, (formula){.op = OP_WHERE}, out,
                                  (cleave_view[]){a, b, condition}, 3, options);
}

cleave_status cleave_cast(cleave_view *out, cleave_view in, const cleave_dtype *dtype,
                          const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(cast);
    if (!out || (output_is_new(out) && !dtype))
        return FAIL(CLEAVE_ERR_INVALID, "a cast needs an output, and a dtype if that is new");
    if (!view_is_scalar(&in))
        CLEAVE_TRY(view_check(&in));
    if (!output_is_new(out)) {
        CLEAVE_TRY(view_check(out));
        if (dtype && !cleave_dtype_equal(dtype, out->dtype))
            return FAIL(CLEAVE_ERR_INVALID, "output '%s' is %s, but the cast is to %s",
                        cleave_name_of(*out), cleave_dtype_name(out->dtype),
                        cleave_dtype_name(dtype));
        dtype = out->dtype;
    }
    if (!view_is_scalar(&in) && cleave_dtype_equal(in.dtype, dtype))
        return output_is_new(out) ? cleave_copy(out, in, options)
                                  : cleave_assign(*out, in, options);
    formula f = {.op = OP_COPY, .result = number_type_of(dtype)};
    if (f.result == NUMBER_NONE && !dtype_is_time(dtype))
        return FAIL(CLEAVE_ERR_INVALID, "%s cannot be cast to %s", cleave_dtype_name(in.dtype),
                    cleave_dtype_name(dtype));
    if (dtype_is_time(in.dtype) || dtype_is_time(dtype))
        return cast_with_times(out, in, dtype, options);
    return elementwise(&kernel, f, out, &in, 1, options);
}
