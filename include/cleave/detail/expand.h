/* Turns the arguments of CLEAVE_DEFINE_KERNEL into code.
 *
 * Each argument first becomes a row: (form, role, qualifier, type, name, options...). Its form is
 * VIEW, TOTAL or VALUE. CLEAVE_FOR_(X_, arguments...) then expands X_VIEW, X_TOTAL or X_VALUE with
 * the rest of each row. */
#ifndef CLEAVE_DETAIL_EXPAND_H
#define CLEAVE_DETAIL_EXPAND_H

#include <cleave/detail/access.h>

// clang-format off
#define CLEAVE_ROW_in(...)    ~, (VIEW, CLEAVE_ROLE_IN_, const, __VA_ARGS__, )
#define CLEAVE_ROW_out(...)   ~, (VIEW, CLEAVE_ROLE_OUT_, , __VA_ARGS__, )
#define CLEAVE_ROW_inout(...) ~, (VIEW, CLEAVE_ROLE_INOUT_, , __VA_ARGS__, )
#define CLEAVE_ROW_over(name) ~, (VIEW, CLEAVE_ROLE_OVER_, const, char, name, )
#define CLEAVE_ROW_sum(...)   ~, (TOTAL, CLEAVE_ROLE_SUM_, , __VA_ARGS__, )
#define CLEAVE_ROW_prod(...)  ~, (TOTAL, CLEAVE_ROLE_PROD_, , __VA_ARGS__, )
#define CLEAVE_ROW_min(...)   ~, (TOTAL, CLEAVE_ROLE_MIN_, , __VA_ARGS__, )
#define CLEAVE_ROW_max(...)   ~, (TOTAL, CLEAVE_ROLE_MAX_, , __VA_ARGS__, )
#define CLEAVE_ROW_streamed(type, name) ~, (VIEW, CLEAVE_ROLE_STREAMED_, , type, name, )
#define CLEAVE_ROW_value(type, name) ~, (VALUE, 1, , type, name, )

/* Any other word yields no comma, so it gets the last row, whose role CLEAVE_CHECK_ refuses. */
#define CLEAVE_VISIT_(X, argument) \
    CLEAVE_APPLY_(X, CLEAVE_SECOND_(CLEAVE_ROW_##argument, (VALUE, 0, , int, unknown_kind, #argument)))
#define CLEAVE_APPLY_(X, row) CLEAVE_CALL_(CLEAVE_DISPATCH_, X, CLEAVE_SPREAD_ row)
#define CLEAVE_DISPATCH_(X, form, ...) X##form(__VA_ARGS__)

#define CLEAVE_FOR_(X, ...) CLEAVE_MAP_(CLEAVE_VISIT_, X, __VA_ARGS__)
#define CLEAVE_MAP_(F, X, ...) CLEAVE_JOIN_(CLEAVE_MAP_, CLEAVE_COUNT_(__VA_ARGS__))(F, X, __VA_ARGS__)
#define CLEAVE_MAP_1(F, X, a)       F(X, a)
#define CLEAVE_MAP_2(F, X, a, ...)  F(X, a) CLEAVE_MAP_1(F, X, __VA_ARGS__)
#define CLEAVE_MAP_3(F, X, a, ...)  F(X, a) CLEAVE_MAP_2(F, X, __VA_ARGS__)
#define CLEAVE_MAP_4(F, X, a, ...)  F(X, a) CLEAVE_MAP_3(F, X, __VA_ARGS__)
#define CLEAVE_MAP_5(F, X, a, ...)  F(X, a) CLEAVE_MAP_4(F, X, __VA_ARGS__)
#define CLEAVE_MAP_6(F, X, a, ...)  F(X, a) CLEAVE_MAP_5(F, X, __VA_ARGS__)
#define CLEAVE_MAP_7(F, X, a, ...)  F(X, a) CLEAVE_MAP_6(F, X, __VA_ARGS__)
#define CLEAVE_MAP_8(F, X, a, ...)  F(X, a) CLEAVE_MAP_7(F, X, __VA_ARGS__)
#define CLEAVE_MAP_9(F, X, a, ...)  F(X, a) CLEAVE_MAP_8(F, X, __VA_ARGS__)
#define CLEAVE_MAP_10(F, X, a, ...) F(X, a) CLEAVE_MAP_9(F, X, __VA_ARGS__)
#define CLEAVE_MAP_11(F, X, a, ...) F(X, a) CLEAVE_MAP_10(F, X, __VA_ARGS__)
#define CLEAVE_MAP_12(F, X, a, ...) F(X, a) CLEAVE_MAP_11(F, X, __VA_ARGS__)
#define CLEAVE_MAP_13(F, X, a, ...) F(X, a) CLEAVE_MAP_12(F, X, __VA_ARGS__)
#define CLEAVE_MAP_14(F, X, a, ...) F(X, a) CLEAVE_MAP_13(F, X, __VA_ARGS__)
#define CLEAVE_MAP_15(F, X, a, ...) F(X, a) CLEAVE_MAP_14(F, X, __VA_ARGS__)
#define CLEAVE_MAP_16(F, X, a, ...) F(X, a) CLEAVE_MAP_15(F, X, __VA_ARGS__)

#define CLEAVE_COUNT_(...) \
    CLEAVE_PICK_(__VA_ARGS__, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, ~)
#define CLEAVE_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, count, ...) count
#define CLEAVE_SECOND_(...) CLEAVE_PICK_SECOND_(__VA_ARGS__, ~)
#define CLEAVE_PICK_SECOND_(first, second, ...) second
#define CLEAVE_IS_LIST_(x) CLEAVE_SECOND_(CLEAVE_IF_CALLED_ x, 0)
#define CLEAVE_IF_CALLED_(...) ~, 1
#define CLEAVE_JOIN_(a, b) CLEAVE_PASTE_(a, b)
#define CLEAVE_PASTE_(a, b) a##b
#define CLEAVE_CALL_(F, ...) F(__VA_ARGS__)
#define CLEAVE_SPREAD_(...) __VA_ARGS__
#define CLEAVE_NOTHING_(...)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses)

#define CLEAVE_CHECK_VIEW CLEAVE_NOTHING_
#define CLEAVE_CHECK_TOTAL(role, qualifier, type, name, ...)                                       \
    CLEAVE_ASSERT_((sizeof(type) == 4 || sizeof(type) == 8) && CLEAVE_KIND_OF_(type) != 0 &&       \
                       CLEAVE_KIND_OF_(type) != CLEAVE_KIND_COMPLEX,                               \
                   "reduction " #name " needs an integer or floating type of 4 or 8 bytes");
#define CLEAVE_CHECK_VALUE(role, qualifier, type, name, text)                                      \
    CLEAVE_ASSERT_(role, text                                                                      \
                   " is none of in, out, inout, streamed, value, over, sum, prod, min and max");

#define CLEAVE_MEMBER_VIEW CLEAVE_NOTHING_
#define CLEAVE_MEMBER_TOTAL CLEAVE_NOTHING_
#define CLEAVE_MEMBER_VALUE(role, qualifier, type, name, ...) type name;

#define CLEAVE_DESCRIBE_VIEW(role, qualifier, type, name, ...)                                     \
    {#name,                                                                                        \
     #type,                                                                                        \
     role,                                                                                         \
     CLEAVE_KIND_OF_(type),                                                                        \
     sizeof(type),                                                                                 \
     __alignof__(type),                                                                            \
     sizeof #__VA_ARGS__ > 1},
#define CLEAVE_DESCRIBE_TOTAL CLEAVE_DESCRIBE_VIEW
#define CLEAVE_DESCRIBE_VALUE CLEAVE_NOTHING_

#define CLEAVE_PARAMETER_VIEW(role, qualifier, type, name, ...)                                    \
    CLEAVE_HANDLE_(role, qualifier type) name __attribute__((unused))
#define CLEAVE_PARAMETER_TOTAL CLEAVE_PARAMETER_VIEW
#define CLEAVE_PARAMETER_VALUE(role, qualifier, type, name, ...) type name __attribute__((unused))
#define CLEAVE_NEXT_PARAMETER_(X, argument) , CLEAVE_VISIT_(X, argument)
#define CLEAVE_INDEX_(X, index) , const int64_t index __attribute__((unused))

/* The function whose braces the program writes. Its first parameter only precedes the commas. */
#define CLEAVE_BODY_(name, indices, ...)                                                           \
    CLEAVE_FUNCTION void cleave_body_of_##name(                                                    \
        int cleave_unused_ __attribute__((unused))                                                 \
        CLEAVE_MAP_(CLEAVE_INDEX_, ~, CLEAVE_SPREAD_ indices)                                      \
            CLEAVE_MAP_(CLEAVE_NEXT_PARAMETER_, CLEAVE_PARAMETER_, __VA_ARGS__))

/* Takes the next of `operands_` and of `origins_`. */
#define CLEAVE_MAKE_ACCESSOR_(role, qualifier, type, name, ...)                                    \
    cleave_accessor_ cleave_accessor_##name = {*operands_++, has_unit_strides_, NULL};             \
    cleave_accessor_##name.operand.origin = *origins_++;

/* Calls the body at a point of a box. The caller has `cleave_values_`, and an accessor for each
 * view. */
#define CLEAVE_POINT_(name, dims, i, j, k, ...)                                                    \
    cleave_body_of_##name(0, CLEAVE_JOIN_(CLEAVE_LAST_, dims)(i, j, k)                             \
                                 CLEAVE_FOR_(CLEAVE_PASS_, __VA_ARGS__))
#define CLEAVE_LAST_1(i, j, k) k
#define CLEAVE_LAST_2(i, j, k) j, k
#define CLEAVE_LAST_3(i, j, k) i, j, k
#define CLEAVE_PASS_VIEW(role, qualifier, type, name, ...)                                         \
    , (CLEAVE_HANDLE_(role, qualifier type))(void *)&cleave_accessor_##name
#define CLEAVE_PASS_TOTAL CLEAVE_PASS_VIEW
#define CLEAVE_PASS_VALUE(role, qualifier, type, name, ...) , cleave_values_.name

/* What both variants need. The struct's last member keeps it from being empty. */
#define CLEAVE_DECLARATIONS_(name, indices, ...)                                                   \
    CLEAVE_ASSERT_(CLEAVE_IS_LIST_(indices), "kernel " #name " needs indices, such as (i, j)");    \
    CLEAVE_ASSERT_(CLEAVE_COUNT_ indices <= 3, "kernel " #name " has more than three indices");    \
    CLEAVE_ASSERT_(CLEAVE_COUNT_(__VA_ARGS__) <= CLEAVE_MOST_ARGUMENTS_,                           \
                   "kernel " #name " has more than 16 arguments");                                 \
    CLEAVE_FOR_(CLEAVE_CHECK_, __VA_ARGS__)                                                        \
    typedef struct name##_values {                                                                 \
        CLEAVE_FOR_(CLEAVE_MEMBER_, __VA_ARGS__) char cleave_end_;                                 \
    } name##_values;                                                                               \
    static const cleave_parameter_ cleave_parameters_of_##name[] = {                               \
        CLEAVE_FOR_(CLEAVE_DESCRIBE_, __VA_ARGS__){NULL, NULL, 0, 0, 0, 0, false}};                \
    static const cleave_signature_ cleave_signature_of_##name = {                                  \
        sizeof(cleave_signature_), #name, CLEAVE_COUNT_ indices, cleave_parameters_of_##name,      \
        offsetof(name##_values, cleave_end_) > 0 ? sizeof(name##_values) : 0};                     \
    CLEAVE_BODY_(name, indices, __VA_ARGS__);

// NOLINTEND(bugprone-macro-parentheses)

#endif
