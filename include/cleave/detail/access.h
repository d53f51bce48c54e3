/* How a kernel's body reaches its arguments. Included by kernel.h.
 *
 * The body names an argument by a *handle*: the address of an accessor, cast to a pointer to
 * type[][n]. So the handle's type tells the element's type and, by n, what the body may do, while
 * C refuses to index it. Everything is inlined, and the accessor ends up in registers. */
#ifndef CLEAVE_DETAIL_ACCESS_H
#define CLEAVE_DETAIL_ACCESS_H

#include <cleave/detail/signature.h>

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression)

// clang-format off
#ifdef __cplusplus
#include <type_traits>
#define CLEAVE_ASSERT_ static_assert
#define CLEAVE_EXTERN_ extern "C"
#define CLEAVE_IS_(type, other) std::is_same<type, other>::value
#else
#define CLEAVE_ASSERT_ _Static_assert
#define CLEAVE_EXTERN_
#define CLEAVE_IS_(type, other) __builtin_types_compatible_p(type, other)
#endif

#define CLEAVE_IS_INTEGER_(type, sign) \
    (CLEAVE_IS_(type, sign char) + CLEAVE_IS_(type, sign short) + CLEAVE_IS_(type, sign int) + \
     CLEAVE_IS_(type, sign long) + CLEAVE_IS_(type, sign long long))
#define CLEAVE_KIND_OF_(type) \
    (CLEAVE_KIND_BOOL * CLEAVE_IS_(type, bool) + \
     CLEAVE_KIND_INT * CLEAVE_IS_INTEGER_(type, signed) + \
     CLEAVE_KIND_UINT * CLEAVE_IS_INTEGER_(type, unsigned) + \
     CLEAVE_KIND_FLOAT * (CLEAVE_IS_(type, float) + CLEAVE_IS_(type, double)) + \
     CLEAVE_KIND_COMPLEX * (CLEAVE_IS_(type, cleave_complex64) + CLEAVE_IS_(type, cleave_complex128)))
// clang-format on

#define CLEAVE_HANDLE_(role, type) __typeof__(type(*)[][(role) < CLEAVE_ROLE_OVER_ ? 1 : (role)])
#define CLEAVE_ELEMENT_(handle) ((*(handle))[0][0])
#define CLEAVE_TYPE_(handle) __typeof__(CLEAVE_ELEMENT_(handle))
#define CLEAVE_ROLE_(handle) ((int)(sizeof(*(handle))[0] / sizeof CLEAVE_ELEMENT_(handle)))
#define CLEAVE_ACCESSOR_(handle) ((const cleave_accessor_ *)(const void *)(handle))

typedef struct cleave_accessor_ {
    cleave_operand_ operand;
    bool has_unit_stride; /* a constant, once inlined */
    void *total;          /* takes this lane's or thread's contributions that have no index */
} cleave_accessor_;

CLEAVE_FUNCTION void *cleave_address_(const cleave_accessor_ *a, int64_t item_size, int count,
                                      int64_t i, int64_t j, int64_t k, int64_t l) {
    const cleave_operand_ *o = &a->operand;
#if !defined(__CUDA_ARCH__) && !defined(CLEAVE_GPU_PASS)
    if (!a->has_unit_stride && o->bounds && o->bounds->checks_left > 0)
        return cleave_kernel_checked_(o->bounds, count, i, j, k, l);
#endif
    const int last = a->has_unit_stride ? count - 1 : -1;
    return o->origin + i * (last == 0 ? item_size : o->strides[0]) +
           j * (last == 1 ? item_size : o->strides[1]) +
           k * (last == 2 ? item_size : o->strides[2]) +
           l * (last == 3 ? item_size : o->strides[3]);
}

/* A variable subscript would keep the accessor in memory. */
CLEAVE_FUNCTION int64_t cleave_length_(const cleave_accessor_ *a, int axis) {
    const int64_t *shape = a->operand.shape;
    return axis == 0 ? shape[0] : axis == 1 ? shape[1] : axis == 2 ? shape[2] : shape[3];
}

#define CLEAVE_ADDRESS_(count, handle, i, j, k, l)                                                 \
    ((CLEAVE_TYPE_(handle) *)cleave_address_(CLEAVE_ACCESSOR_(handle),                             \
                                             sizeof CLEAVE_ELEMENT_(handle), count, i, j, k, l))

#define CLEAVE_REF_(count, handle, i, j, k, l, ...)                                                \
    (*__extension__({                                                                              \
        CLEAVE_ASSERT_(CLEAVE_ROLE_(handle) == 1,                                                  \
                       "CLEAVE_REF needs an in, out or inout argument, which " #handle " is not"); \
        CLEAVE_ASSERT_(count <= CLEAVE_MOST_AXES_, "CLEAVE_REF takes at most four indices");       \
        CLEAVE_ADDRESS_(count, handle, i, j, k, l);                                                \
    }))

/* As in NumPy, a NaN is both the minimum and the maximum. */
#define CLEAVE_COMBINE_(role, a, b)                                                                \
    ((role) == CLEAVE_ROLE_SUM_                                                   ? (a) + (b)      \
     : (role) == CLEAVE_ROLE_PROD_                                                ? (a) * (b)      \
     : ((role) == CLEAVE_ROLE_MIN_ ? (b) < (a) : (b) > (a)) || isnan((double)(b)) ? (b)            \
                                                                                  : (a))

#if defined(__CUDA_ARCH__) || defined(CLEAVE_GPU_PASS)
#define CLEAVE_COMBINE_IN_TABLE_(role, at, term) cleave_detail::combine_atomically<role>(at, term)
#else
#define CLEAVE_COMBINE_IN_TABLE_(role, at, term) (*(at) = CLEAVE_COMBINE_(role, *(at), term))
#endif

#define CLEAVE_CONTRIBUTE_(count, handle, term, i, j, k, l, ...)                                   \
    do {                                                                                           \
        enum {                                                                                     \
            cleave_how_ = CLEAVE_ROLE_(handle)                                                     \
        };                                                                                         \
        CLEAVE_ASSERT_((int)cleave_how_ >= CLEAVE_ROLE_SUM_,                                       \
                       "CLEAVE_CONTRIBUTE needs a sum, prod, min or max, which " #handle           \
                       " is not");                                                                 \
        CLEAVE_ASSERT_(count <= CLEAVE_MOST_AXES_,                                                 \
                       "CLEAVE_CONTRIBUTE takes at most four indices");                            \
        const CLEAVE_TYPE_(handle) cleave_term_ = (term);                                          \
        CLEAVE_TYPE_(handle) *cleave_at_ = CLEAVE_ADDRESS_(count, handle, i, j, k, l);             \
        CLEAVE_TYPE_(handle) *cleave_own_ =                                                        \
            (CLEAVE_TYPE_(handle) *)CLEAVE_ACCESSOR_(handle)->total;                               \
        if (count == 0)                                                                            \
            *cleave_own_ = CLEAVE_COMBINE_((int)cleave_how_, *cleave_own_, cleave_term_);          \
        else                                                                                       \
            CLEAVE_COMBINE_IN_TABLE_((int)cleave_how_, cleave_at_, cleave_term_);                  \
    } while (0)

// NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression)

#endif
