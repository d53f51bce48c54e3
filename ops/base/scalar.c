/* Scalars as operands. */
#include "ops/base/scalar.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/view.h"

#include <cleave/array.h>

#include <inttypes.h>

/* The value lies where the strides would, which a view without dimensions does not need. */
cleave_view scalar_of(number_type type, number value) {
    cleave_view scalar = {.dtype = number_dtype(type)};
    memcpy(scalar.strides, &value, (size_t)number_size(number_wide(type)));
    return scalar;
}

cleave_view cleave_bool(bool value) {
    return scalar_of(NUMBER_BOOL, (number){.i = value});
}

cleave_view cleave_int(int64_t value) {
    return scalar_of(NUMBER_INT64, (number){.i = value});
}

cleave_view cleave_uint(uint64_t value) {
    return scalar_of(value > INT64_MAX ? NUMBER_UINT64 : NUMBER_INT64, (number){.u = value});
}

cleave_view cleave_float(double value) {
    return scalar_of(NUMBER_FLOAT64, (number){.d = value});
}

cleave_view cleave_complex(double real, double imaginary) {
    return scalar_of(NUMBER_COMPLEX128, (number){.z = {real, imaginary}});
}

bool view_is_scalar(const cleave_view *view) {
    return !view->array && view->dtype && view->status == CLEAVE_OK && view->ndim == 0;
}

cleave_status operand_type(const cleave_view *operand, const char *what, number_type *type) {
    if (!view_is_scalar(operand))
        CLEAVE_TRY(view_check(operand));
    *type = number_type_of(operand->dtype);
    if (*type == NUMBER_NONE)
        return FAIL(CLEAVE_ERR_INVALID, "%s is not defined for %s, which array '%s' holds", what,
                    cleave_dtype_name(operand->dtype), cleave_name_of(*operand));
    return CLEAVE_OK;
}

cleave_status scalar_convert(const cleave_view *scalar, number_type type, number *value) {
    USE_STANDARD_FLOAT_MODE();
    number_type own = number_type_of(scalar->dtype);
    number given;
    memcpy(&given, scalar->strides, sizeof given);
    bool is_negative = own == NUMBER_INT64 && given.i < 0;
    if (number_is_integer(own) && number_is_integer(type) &&
        !(own == NUMBER_UINT64 ? type == own : number_holds(type, given.i)))
        return FAIL(CLEAVE_ERR_INVALID, "the integer %s%" PRIu64 " does not fit %s",
                    is_negative ? "-" : "", is_negative ? 0 - given.u : given.u,
                    cleave_dtype_name(number_dtype(type)));
    *value = number_convert(type, number_wide(own), given);
    return CLEAVE_OK;
}
