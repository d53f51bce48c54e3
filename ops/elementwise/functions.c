/* The public elementwise functions, but for pow. */
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/elementwise/times.h"

#include <cleave/copy.h>
#include <cleave/elementwise.h>

#define PARAMETERS_1 cleave_view in
#define PARAMETERS_2 cleave_view a, cleave_view b
#define PARAMETERS_3 cleave_view in, cleave_view min, cleave_view max
#define OPERANDS_1 in
#define OPERANDS_2 a, b
#define OPERANDS_3 in, min, max

#define DEFINE_FUNCTION(name, arity, ...)                                                          \
    cleave_status cleave_##name(cleave_view *out, PARAMETERS_##arity,                              \
                                const cleave_options *options) {                                   \
        static const cleave_kernel kernel = FORMULA_KERNEL(name);                                  \
        return elementwise_with_times(&kernel, FUNCTION(name), out,                                \
                                      (cleave_view[]){OPERANDS_##arity}, options);                 \
    }
EACH_REGULAR_FUNCTION(DEFINE_FUNCTION)

cleave_status cleave_where(cleave_view *out, cleave_view condition, cleave_view a, cleave_view b,
                           const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(where);
    return elementwise_with_times(&kernel, FUNCTION(where), out, (cleave_view[]){a, b, condition},
                                  options);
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
    const elementwise_function cast = function_casting_to(number_type_of(dtype));
    if (cast.cast_to == NUMBER_NONE && !dtype_is_time(dtype))
        return FAIL(CLEAVE_ERR_INVALID, "%s cannot be cast to %s", cleave_dtype_name(in.dtype),
                    cleave_dtype_name(dtype));
    if (dtype_is_time(in.dtype) || dtype_is_time(dtype))
        return cast_with_times(out, in, dtype, options);
    return elementwise(&kernel, &cast, out, &in, options);
}
