/* Single numbers as operands: cleave_multiply(&y, x, cleave_float(0.5), NULL).
 *
 * A scalar is a view without dimensions that carries its value instead of naming an array. The
 * functions in elementwise.h and create.h take one wherever they read a view, and cleave_assign and
 * the scatters as their values; no others do. Like a Python number in NumPy 2, it takes on the
 * precision of the array that it meets: float32 times cleave_float(0.5) is float32. An integer that
 * such a type cannot hold is CLEAVE_ERR_INVALID. */
#ifndef CLEAVE_SCALAR_H
#define CLEAVE_SCALAR_H

#include <cleave/view.h>

/* A scalar with this value. It needs no clean-up. */
CLEAVE_API cleave_view cleave_bool(bool value);
CLEAVE_API cleave_view cleave_int(int64_t value);
CLEAVE_API cleave_view cleave_uint(uint64_t value);
CLEAVE_API cleave_view cleave_float(double value);
CLEAVE_API cleave_view cleave_complex(double real, double imaginary);

/* CLEAVE_SCALAR(x) is whichever of those suits the type of the number x. */
#ifdef __cplusplus
extern "C++" {
template <typename T>
inline cleave_view cleave_scalar_of(T value) {
    if (T(0.5) != T(0))
        return cleave_float(static_cast<double>(value));
    return T(-1) > T(0) ? cleave_uint(static_cast<uint64_t>(value))
                        : cleave_int(static_cast<int64_t>(value));
}
inline cleave_view cleave_scalar_of(bool value) {
    return cleave_bool(value);
}
}
#define CLEAVE_SCALAR(x) cleave_scalar_of(x)
#else
static inline cleave_view cleave_scalar_of_complex(double _Complex value) {
    return cleave_complex(__real__ value, __imag__ value);
}
#define CLEAVE_DETAIL_IS_FLOAT(x) (__builtin_classify_type(x) == __builtin_classify_type(0.0))
#define CLEAVE_SCALAR(x)                                                                           \
    _Generic((x), bool                                                                             \
             : cleave_bool, unsigned long                                                          \
             : cleave_uint, unsigned long long                                                     \
             : cleave_uint, float _Complex                                                         \
             : cleave_scalar_of_complex, double _Complex                                           \
             : cleave_scalar_of_complex, long double _Complex                                      \
             : cleave_scalar_of_complex, default                                                   \
             : __builtin_choose_expr(CLEAVE_DETAIL_IS_FLOAT(x), cleave_float, cleave_int))(x)
#endif

#endif
