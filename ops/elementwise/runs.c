/* The table of loops. Each is the shared element code with a constant operator and type. */
#include "ops/elementwise/runs.h"

#include "ops/base/loop.h"
#include "ops/elementwise/elementary_runs.h"

#define NARROW_ARITHMETIC(bits)                                                                    \
    (op == OP_CLIP                                                                                 \
         ? integer_clip_##bits(is_signed, (uint##bits##_t)a.u, (uint##bits##_t)b.u,                \
                               (uint##bits##_t)c.u)                                                \
         : integer_arithmetic_##bits(op, is_signed, (uint##bits##_t)a.u, (uint##bits##_t)b.u))

/* formula_evaluate, but for integers at their own width. */
ELEMENT_FUNCTION number evaluate_as(opcode op, unsigned outcomes, number_type type, number a,
                                    number b, number c) {
    const bool is_signed = number_kind(type) == CLEAVE_KIND_INT;
    const bool divides = op == OP_FLOOR_DIVIDE || op == OP_REMAINDER;
    if (type > NUMBER_INT32 || op == OP_COMPARE || op == OP_WHERE || divides)
        return formula_evaluate(op, outcomes, number_wide(type), type, a, b, c);
    number n = number_zero();
    n.u = number_size(type) == 1   ? NARROW_ARITHMETIC(8)
          : number_size(type) == 2 ? NARROW_ARITHMETIC(16)
                                   : NARROW_ARITHMETIC(32);
    return n;
}

ELEMENT_FUNCTION number evaluate_at(opcode op, unsigned outcomes, number_type type, run r,
                                    int64_t i) {
    const number_type third = third_type(op, type);
    return evaluate_as(op, outcomes, type, number_load(type, r.in[FIRST] + i * number_size(type)),
                       number_load(type, r.in[SECOND] + i * number_size(type)),
                       number_load(third, r.in[THIRD] + i * number_size(third)));
}

ELEMENT_FUNCTION void compare_as(opcode op, unsigned outcomes, uint8_t inverts, number_type type,
                                 run r) {
    INDEPENDENT_STEPS
    for (int64_t i = 0; i < r.count; i++)
        ((uint8_t *)r.out)[i] = (uint8_t)evaluate_at(op, outcomes, type, r, i).u ^ inverts;
}

/* Three loops serve the six comparisons. */
ELEMENT_FUNCTION void compare_any(opcode op, number_type type, run r) {
    if (r.outcomes == IS_EQUAL || r.outcomes & IS_UNORDERED) {
        compare_as(op, IS_EQUAL, r.outcomes != IS_EQUAL, type, r);
        return;
    }
    if (r.outcomes & IS_GREATER) {
        const char *first = r.in[FIRST];
        r.in[FIRST] = r.in[SECOND];
        r.in[SECOND] = first;
    }
    if (r.outcomes & IS_EQUAL)
        compare_as(op, IS_LESS | IS_EQUAL, 0, type, r);
    else
        compare_as(op, IS_LESS, 0, type, r);
}

/* A change of sign needs no conversion. NaNs end as half_from_float leaves them. */
ELEMENT_FUNCTION void sign_halves(opcode op, run r) {
    INDEPENDENT_STEPS
    for (int64_t i = 0; i < r.count; i++) {
        uint16_t half = ((const uint16_t *)r.in[FIRST])[i], magnitude = half & 0x7FFF;
        uint16_t sign = op == OP_ABS ? 0 : ~half & 0x8000;
        ((uint16_t *)r.out)[i] = sign | (magnitude > 0x7C00 ? 0x7E00 : magnitude);
    }
}

/* The root of the sum of squares is within a few places of any library's hypot, in doubles. So they
 * round to the same float, unless that is not normal or they are next to a tie. */
ELEMENT_FUNCTION bool measure_quickly(run r) {
    const uint64_t dropped = (1u << 29) - 1, margin = 16;
    uint64_t doubts = 0;
    INDEPENDENT_STEPS
    for (int64_t i = 0; i < r.count; i++) {
        const complex64 *z = (const complex64 *)r.in[FIRST] + i;
        double re = z->re, im = z->im, length = sqrt(re * re + im * im);
        uint64_t past_tie = (bits_of_double(length) + margin - dropped / 2) & dropped;
        doubts |= (uint64_t)((int64_t)past_tie < 2 * (int64_t)margin) |
                  (uint64_t)(!(length >= 0x1p-126) & (length != 0));
        ((float *)r.out)[i] = (float)length;
    }
    return doubts == 0;
}

/* Several elements step together, since the end of each one's own loop could not be predicted. */
ELEMENT_FUNCTION void raise_together(number_type type, run r) {
    enum {
        LANES = 32
    };
    const int64_t size = number_size(type);
    for (int64_t at = 0; at < r.count; at += LANES) {
        const int64_t count = min64(LANES, r.count - at);
        uint64_t powers[LANES], bases[LANES], exponents[LANES], bits = 0;
        for (int64_t i = 0; i < count; i++) {
            powers[i] = 1;
            bases[i] = number_load(type, r.in[FIRST] + (at + i) * size).u;
            bits |= exponents[i] = number_load(type, r.in[SECOND] + (at + i) * size).u;
        }
        for (; bits > 0; bits >>= 1)
            for (int64_t i = 0; i < count; i++)
                integer_power_step(&powers[i], &bases[i], &exponents[i]);
        for (int64_t i = 0; i < count; i++)
            number_store(type, r.out + (at + i) * size, NUMBER_UINT64, (number){.u = powers[i]});
    }
}

ELEMENT_FUNCTION void run_each(opcode op, number_type type, run r) {
    const number_type made = made_type(op, type);
    INDEPENDENT_STEPS
    for (int64_t i = 0; i < r.count; i++)
        number_store(made, r.out + i * number_size(made), number_wide(made),
                     evaluate_at(op, r.outcomes, type, r, i));
}

ELEMENT_FUNCTION void run_specially(opcode op, number_type type, run r) {
    if (op == OP_POW)
        raise_together(type, r);
    else if (type == NUMBER_FLOAT16)
        sign_halves(op, r);
    else if (!measure_quickly(r))
        run_each(op, type, r);
}

static void complex_elementary_run(opcode op, number_type type, const run *r) {
    for (int64_t at = 0; at < r->count * number_size(type); at += number_size(type)) {
        const number z = number_load(type, r->in[FIRST] + at);
        number_store(type, r->out + at, type, evaluate_elementary(op, type, z, z));
    }
}

/* The compiler copies a body whole before it drops the other cases, so each loop names its own. */
#define DEFINE_RUN(attributes, body, op, type)                                                     \
    attributes static void op##_##type(const run *r) {                                             \
        body(OP_##op, NUMBER_##type, *r);                                                          \
    }
#define DEFINE_VECTOR_RUN(op, type) DEFINE_RUN(WIDE_VECTORS, run_each, op, type)
#define DEFINE_PLAIN_RUN(op, type) DEFINE_RUN(, run_each, op, type)
#define DEFINE_COMPARISON_RUN(op, type) DEFINE_RUN(WIDE_VECTORS, compare_any, op, type)
#define DEFINE_SPECIAL_RUN(op, type) DEFINE_RUN(WIDE_VECTORS, run_specially, op, type)
#define DEFINE_LIBRARY_RUN(op, type)                                                               \
    static void op##_##type(const run *r) {                                                        \
        elementary_run(widest_vectors(), OP_##op, NUMBER_##type, r);                               \
    }
#define DEFINE_COMPLEX_RUN(op, type)                                                               \
    static void op##_##type(const run *r) {                                                        \
        complex_elementary_run(OP_##op, NUMBER_##type, r);                                         \
    }

/* A signed type without a loop uses its unsigned twin's. */
/* clang-format off */
#define FOR_SHORT_INTEGERS(X, op) X(op, UINT8) X(op, INT8) X(op, UINT16) X(op, INT16)
#define FOR_LONG_INTEGERS(X, op) X(op, UINT32) X(op, INT32) X(op, UINT64) X(op, INT64)
#define FOR_COMPLEXES(X, op) X(op, COMPLEX64) X(op, COMPLEX128)
#define FOR_INEXACT(X, op) FOR_FLOATS(X, op) FOR_COMPLEXES(X, op)
#define FOR_REALS(X, op) X(op, BOOL) FOR_INTEGERS(X, op) FOR_FLOATS(X, op)
#define FOR_ORDERED(X, op) FOR_REALS(X, op) FOR_COMPLEXES(X, op)
#define FOR_WRAPPING(X, op) FOR_UNSIGNED(X, op) FOR_INEXACT(X, op)
#define FOR_BITS(X, op) X(op, BOOL) FOR_UNSIGNED(X, op)

#define EACH_VECTOR_RUN(X)                                                                         \
    FOR_WRAPPING(X, NEGATIVE) FOR_WRAPPING(X, SUBTRACT) FOR_REALS(X, ABS) FOR_WRAPPING(X, ADD)     \
    X(ADD, BOOL) FOR_WRAPPING(X, MULTIPLY) X(MULTIPLY, BOOL) FOR_WRAPPING(X, WHERE) X(WHERE, BOOL) \
    FOR_ORDERED(X, MINIMUM) FOR_ORDERED(X, MAXIMUM) X(COMPARE_SIGNED_TO_UNSIGNED, UINT64)          \
    FOR_BITS(X, AND) FOR_BITS(X, OR) FOR_BITS(X, XOR) FOR_FLOATS(X, SQRT) FOR_FLOATS(X, DIVIDE)    \
    FOR_COMPLEXES(X, DIVIDE) FOR_SHORT_INTEGERS(X, FLOOR_DIVIDE) FOR_SHORT_INTEGERS(X, REMAINDER)  \
    X(TIME_ADD, INT64) X(TIME_SUBTRACT, INT64) X(TIME_MULTIPLY, INT64) X(TIME_MAXIMUM, INT64)      \
    X(TIME_CLIP, INT64) FOR_ORDERED(X, CLIP) FOR_WRAPPING(X, POSITIVE) X(POSITIVE, BOOL)           \
    FOR_INTEGERS(X, SIGN) FOR_FLOATS(X, SIGN) FOR_INTEGERS(X, RECIPROCAL)                          \
    FOR_INEXACT(X, RECIPROCAL) FOR_FLOATS(X, CEIL) FOR_FLOATS(X, FLOOR) FOR_FLOATS(X, TRUNC)       \
    FOR_INEXACT(X, ROUND) FOR_COMPLEXES(X, CONJ) FOR_COMPLEXES(X, REAL) FOR_WRAPPING(X, IMAG)      \
    FOR_FLOATS(X, COPYSIGN) FOR_UNSIGNED(X, SHIFT_LEFT) FOR_INTEGERS(X, SHIFT_RIGHT)               \
    FOR_INEXACT(X, ISINF) FOR_INEXACT(X, ISFINITE) FOR_FLOATS(X, SIGNBIT)
#define EACH_COMPARISON_RUN(X) FOR_ORDERED(X, COMPARE) X(TIME_COMPARE, INT64)
#define EACH_SPECIAL_RUN(X)                                                                        \
    FOR_UNSIGNED(X, POW) X(NEGATIVE, FLOAT16) X(ABS, FLOAT16) X(ABS, COMPLEX64)
#define EACH_PLAIN_RUN(X)                                                                          \
    FOR_LONG_INTEGERS(X, FLOOR_DIVIDE) FOR_LONG_INTEGERS(X, REMAINDER) FOR_FLOATS(X, FLOOR_DIVIDE) \
    FOR_FLOATS(X, REMAINDER) FOR_FLOATS(X, POW) FOR_FLOATS(X, POW_OR_SQRT) FOR_COMPLEXES(X, POW)   \
    FOR_COMPLEXES(X, SQRT) X(ABS, COMPLEX128) X(TIME_FLOOR_DIVIDE, INT64)                          \
    X(TIME_DAYS_FROM_MONTHS, INT64) X(TIME_MONTHS_FROM_DAYS, INT64) FOR_FLOATS(X, NEXTAFTER)       \
    X(NEXTAFTER, FLOAT16) X(NEXTAFTER, BFLOAT16)
#define FOR_TYPES(op, name, each_type, X) each_type(X, op)
#define EACH_LIBRARY_RUN(X)                                                                        \
    EACH_UNARY_ELEMENTARY(FOR_TYPES, FOR_FLOATS, X) FOR_FLOATS(X, ATAN2) FOR_FLOATS(X, HYPOT)      \
    FOR_FLOATS(X, LOGADDEXP)
#define EACH_COMPLEX_RUN(X)                                                                        \
    EACH_UNARY_ELEMENTARY(FOR_TYPES, FOR_COMPLEXES, X) FOR_COMPLEXES(X, SIGN)
#define EACH_RUN(X)                                                                                \
    EACH_VECTOR_RUN(X) EACH_PLAIN_RUN(X) EACH_COMPARISON_RUN(X) EACH_SPECIAL_RUN(X)                \
    EACH_LIBRARY_RUN(X) EACH_COMPLEX_RUN(X)
/* clang-format on */

EACH_VECTOR_RUN(DEFINE_VECTOR_RUN)
EACH_PLAIN_RUN(DEFINE_PLAIN_RUN)
EACH_COMPARISON_RUN(DEFINE_COMPARISON_RUN)
EACH_SPECIAL_RUN(DEFINE_SPECIAL_RUN)
EACH_LIBRARY_RUN(DEFINE_LIBRARY_RUN)
EACH_COMPLEX_RUN(DEFINE_COMPLEX_RUN)

#define TABLE_ENTRY(op, type) [OP_##op][NUMBER_##type] = op##_##type,
static const run_function runs[OP_COUNT][NUMBER_NONE] = {EACH_RUN(TABLE_ENTRY)};

run_function run_for(opcode op, number_type type) {
    return runs[op][type] ? runs[op][type] : runs[op][number_unsigned(type)];
}
