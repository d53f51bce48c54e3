/* Loops that do once the work which depends on the second operand alone. */
#include "ops/elementwise/runs.h"

#include "ops/base/loop.h"

__extension__ typedef unsigned __int128 uint128;

/* Division of unsigned numbers of one width by multiplying, after Granlund and Montgomery. */
typedef struct reciprocal {
    uint64_t multiplier;
    unsigned shift;
} reciprocal;

/* For a divisor of 2 or more. Bytes have a lane of 16 bits, in which no correction is needed.
 * Inlined, it would let GCC drop the multiplier's cast, and with it the narrow multiplication. */
__attribute__((noinline)) static reciprocal reciprocal_of(uint64_t divisor, int bits) {
    if (bits == 8)
        return (reciprocal){UINT16_MAX / divisor + 1, 0};
    unsigned length = 64u - (unsigned)__builtin_clzll(divisor - 1);
    uint128 excess = ((uint128)1 << length) - divisor;
    return (reciprocal){(uint64_t)((excess << bits) / divisor) + 1, length - 1};
}

/* Floor division takes the sign out as a mask: if a / b is negative, it is ~(~a / b) for a positive
 * b. A negative one `flips` both signs first. Each step is cast back to the element's width, which
 * is then that of the vectors' lanes. */
#define DEFINE_DIVISION(bits, lane, product, lane_bits)                                            \
    ELEMENT_FUNCTION void divide_##bits(bool wants_remainder, bool is_signed, bool flips, run r) { \
        typedef uint##bits##_t word;                                                               \
        typedef int##bits##_t signed_word;                                                         \
        const word b = *(const word *)r.in[SECOND], *in = (const word *)r.in[FIRST];               \
        const word flip = flips ? (word)-1 : 0;                                                    \
        const reciprocal by = reciprocal_of((word)((b ^ flip) - flip), bits);                      \
        const lane multiplier = (lane)by.multiplier;                                               \
        INDEPENDENT_STEPS                                                                          \
        for (int64_t i = 0; i < r.count; i++) {                                                    \
            word a = in[i], flipped = a ^ flip;                                                    \
            word sign = is_signed && (signed_word)flipped < (signed_word)flip ? (word)-1 : 0;      \
            word over = (word)(flipped - flip) ^ sign;                                             \
            word high = (word)((product)(lane)over * multiplier >> (lane_bits));                   \
            word sum = (word)((word)((word)(over - high) >> 1) + high);                            \
            word quotient = ((bits) == 8 ? high : (word)(sum >> by.shift)) ^ sign;                 \
            ((word *)r.out)[i] = wants_remainder ? (word)(a - 1u * quotient * b) : quotient;       \
        }                                                                                          \
    }
DEFINE_DIVISION(8, uint16_t, uint32_t, 16)
DEFINE_DIVISION(16, uint16_t, uint32_t, 16)
DEFINE_DIVISION(32, uint32_t, uint64_t, 32)
DEFINE_DIVISION(64, uint64_t, uint128, 64)

ELEMENT_FUNCTION void divide_as(opcode op, number_type type, bool flips, const run *r) {
    const bool is_signed = number_kind(type) == CLEAVE_KIND_INT, rest = op == OP_REMAINDER;
    const int64_t size = number_size(type);
    if (size == 1)
        divide_8(rest, is_signed, flips, *r);
    else if (size == 2)
        divide_16(rest, is_signed, flips, *r);
    else if (size == 4)
        divide_32(rest, is_signed, flips, *r);
    else
        divide_64(rest, is_signed, flips, *r);
}

/* Dividing by -1, 0 or 1 is multiplying by it, and leaves no remainder. */
static void divide_by_unit(opcode op, number_type type, const run *r) {
    if (op == OP_REMAINDER)
        memset(r->out, 0, (size_t)(r->count * number_size(type)));
    else
        run_for(OP_MULTIPLY, type)(r);
}

ELEMENT_FUNCTION void divide_any(opcode op, number_type type, const run *r) {
    const number b = number_load(type, r->in[SECOND]);
    if (number_kind(type) == CLEAVE_KIND_INT && b.i < -1)
        divide_as(op, type, true, r);
    else if (type == NUMBER_UINT64 ? b.u > 1 : b.i > 1)
        divide_as(op, type, false, r);
    else
        divide_by_unit(op, type, r);
}

#define DEFINE_DIVIDE(op, type)                                                                    \
    WIDEST_VECTORS static void op##_##type(const run *r) {                                         \
        divide_any(OP_##op, NUMBER_##type, r);                                                     \
    }

static void fill_with_ones(number_type type, const run *r) {
    any_element one;
    number_store(type, &one, NUMBER_INT64, (number){.i = 1});
    number_repeat(type, r->out, &one, r->count);
}

static void multiply(number_type type, void *out, const void *a, const void *b, int64_t count) {
    run_for(OP_MULTIPLY, type)(&(run){out, {a, b, a}, count});
}

/* Squares and multiplies whole runs, from the exponent's highest bit down. */
static void raise_integers(number_type type, const run *r) {
    const uint64_t exponent = number_load(type, r->in[SECOND]).u;
    if (exponent == 0) {
        fill_with_ones(type, r);
        return;
    }
    block_storage power;
    const void *so_far = r->in[FIRST];
    for (int bit = 62 - __builtin_clzll(exponent); bit >= 0; bit--, so_far = &power) {
        multiply(type, &power, so_far, so_far, r->count);
        if (exponent >> bit & 1)
            multiply(type, &power, &power, r->in[FIRST], r->count);
    }
    memmove(r->out, so_far, (size_t)(r->count * number_size(type)));
}

static bool has_nan(number_type type, const run *r) {
    char unequal[sizeof(block_storage)];
    const char *a = r->in[FIRST];
    run_for(OP_COMPARE,
            type)(&(run){unequal, {a, a, a}, r->count, IS_LESS | IS_GREATER | IS_UNORDERED});
    return memchr(unequal, 1, (size_t)r->count);
}

/* The exponents that need no logarithm. What they do to a NaN is left to the maths library. */
static void raise_reals(opcode op, number_type type, const run *r) {
    const double b = number_to_double(type, number_load(type, r->in[SECOND]));
    if (b == 0.5 && op == OP_POW_OR_SQRT) {
        run_for(OP_SQRT, type)(r);
    } else if (b == 2) {
        multiply(type, r->out, r->in[FIRST], r->in[FIRST], r->count);
    } else if (b == 1 && !has_nan(type, r)) {
        memmove(r->out, r->in[FIRST], (size_t)(r->count * number_size(type)));
    } else if (b == 0 && !has_nan(type, r)) {
        fill_with_ones(type, r);
    } else {
        run_for(op, type)(r);
    }
}

#define DEFINE_POWER(op, type)                                                                     \
    static void op##_##type(const run *r) {                                                        \
        if (number_is_integer(NUMBER_##type))                                                      \
            raise_integers(NUMBER_##type, r);                                                      \
        else                                                                                       \
            raise_reals(OP_##op, NUMBER_##type, r);                                                \
    }

#define EACH_DIVISION(X) FOR_INTEGERS(X, FLOOR_DIVIDE) FOR_INTEGERS(X, REMAINDER)
#define EACH_POWER(X) FOR_INTEGERS(X, POW) FOR_FLOATS(X, POW) FOR_FLOATS(X, POW_OR_SQRT)

EACH_DIVISION(DEFINE_DIVIDE)
EACH_POWER(DEFINE_POWER)

#define TABLE_ENTRY(op, type) [OP_##op][NUMBER_##type] = op##_##type,
static const run_function runs[OP_COUNT][NUMBER_NONE] = {EACH_DIVISION(TABLE_ENTRY)
                                                             EACH_POWER(TABLE_ENTRY)};

run_function run_by_constant_for(opcode op, number_type type) {
    return runs[op][type];
}
