/* A tally is one group's running result. Adding to it is exact, associative and commutative, so
 * any order of rows, atomics and merges gives the same bits.
 *
 * Each value has a tier, and digits at that tier and just below. A tally keeps the highest tier
 * that it has seen, and the sum of the digits at each of the top few tiers, without carries:
 *   - a float is cut at fixed binary positions, which are the tiers, so a sum keeps every bit
 *     that is within 108 places of its largest term's first;
 *   - infinities and NaN are counted in digits far above those;
 *   - an integer sum is one digit that wraps;
 *   - for an extreme, the tier is the value itself, in a form that sorts as an integer. */
#ifndef CLEAVE_OPS_GROUPBY_TALLY_H
#define CLEAVE_OPS_GROUPBY_TALLY_H

#include "ops/base/number.h"

#include <math.h>

#define DIGIT_BITS 28
#define DIGIT_MASK (((uint64_t)1 << DIGIT_BITS) - 1)
#define TALLY_DIGITS 5
#define TERM_DIGITS 3

/* More could overflow a digit. */
#define TALLY_MOST_TERMS (((int64_t)1 << (63 - DIGIT_BITS)) - 1)

#define TIER_NOT_FINITE 1000u
#define SIGN_BIT ((uint64_t)1 << 63)
#define INFINITY_BITS ((uint64_t)0x7FF << 52)

/* Zero bytes are an empty one. The type is the one that CUDA's atomics take. */
typedef struct tally {
    unsigned long long count, tier;
    unsigned long long bad_row;              /* only a GPU uses it: see note_bad_key */
    unsigned long long digits[TALLY_DIGITS]; /* from `tier` down, in two's complement */
} tally;

typedef struct term {
    uint64_t tier, digits[TERM_DIGITS];
} term;

ELEMENT_FUNCTION double tally_nan(void) {
    return double_of_bits(INFINITY_BITS | (uint64_t)1 << 51);
}

/* The lowest bit of the digit at tier r is worth 2^(DIGIT_BITS * r - 1074). */
ELEMENT_FUNCTION term term_of_addend(double value) {
    uint64_t bits = bits_of_double(value), magnitude = bits & ~SIGN_BIT;
    uint32_t exponent = (uint32_t)(magnitude >> 52), position = exponent - (exponent > 0);
    uint32_t shift = position % DIGIT_BITS;
    uint64_t mantissa = magnitude - ((uint64_t)position << 52);
    int32_t sign = bits & SIGN_BIT ? -1 : 1;
    int32_t high = sign * (int32_t)(mantissa >> (2 * DIGIT_BITS - shift));
    int32_t middle = sign * (int32_t)(mantissa >> (DIGIT_BITS - shift) & DIGIT_MASK);
    int32_t low = sign * (int32_t)((uint32_t)mantissa << shift & DIGIT_MASK);
    uint32_t tier = position / DIGIT_BITS + TERM_DIGITS - 1;
    if (exponent == INFINITY_BITS >> 52) {
        tier = TIER_NOT_FINITE;
        high = bits == INFINITY_BITS;
        middle = bits == (INFINITY_BITS | SIGN_BIT);
        low = magnitude > INFINITY_BITS;
    }
    term t = {tier, {(uint64_t)high, (uint64_t)middle, (uint64_t)low}};
    return t;
}

/* A larger tier is a larger value or, if `inverted`, a smaller one. NaN beats everything. */
ELEMENT_FUNCTION uint64_t tier_of_extreme(number_type wide, number n, bool inverted) {
    uint64_t flip = inverted ? ~(uint64_t)0 : 0;
    if (wide == NUMBER_INT64 || wide == NUMBER_UINT64)
        return n.u ^ (wide == NUMBER_INT64 ? SIGN_BIT : 0) ^ flip;
    uint64_t bits = bits_of_double(number_to_double(wide, n));
    if ((bits & ~SIGN_BIT) > INFINITY_BITS)
        return ~(uint64_t)0;
    return (bits & SIGN_BIT ? ~bits : bits | SIGN_BIT) ^ flip;
}

/* The reverse. Floats come back as float64. */
ELEMENT_FUNCTION number tally_extreme(const tally *t, number_type wide, bool inverted) {
    uint64_t ordered = inverted ? ~t->tier : t->tier;
    number n = number_zero();
    if (wide == NUMBER_INT64 || wide == NUMBER_UINT64)
        n.u = t->count == 0 ? 0 : ordered ^ (wide == NUMBER_INT64 ? SIGN_BIT : 0);
    else if (t->count == 0 || t->tier == ~(uint64_t)0)
        n.d = tally_nan();
    else
        n.d = double_of_bits(ordered & SIGN_BIT ? ordered ^ SIGN_BIT : ~ordered);
    return n;
}

ELEMENT_FUNCTION void tally_raise(tally *t, uint64_t tier) {
    if (tier <= t->tier)
        return;
    /* A step at a time, as a GPU cannot index its registers. */
    for (uint64_t step = 0; step < tier - t->tier && step < TALLY_DIGITS; step++) {
        for (int i = TALLY_DIGITS - 1; i > 0; i--)
            t->digits[i] = t->digits[i - 1];
        t->digits[0] = 0;
    }
    t->tier = tier;
}

ELEMENT_FUNCTION void tally_add(tally *t, term added) {
    tally_raise(t, added.tier);
    uint64_t below = t->tier - added.tier;
    for (uint64_t i = 0; i < TERM_DIGITS; i++)
        if (below < TALLY_DIGITS - i)
            t->digits[below + i] += added.digits[i];
    t->count++;
}

ELEMENT_FUNCTION void tally_merge(tally *t, tally other) {
    tally_raise(t, other.tier);
    tally_raise(&other, t->tier);
    for (int i = 0; i < TALLY_DIGITS; i++)
        t->digits[i] += other.digits[i];
    t->count += other.count;
}

/* Carries from the lowest digit up, and returns what is left above the highest. */
ELEMENT_FUNCTION int64_t tally_carry(const tally *t, int64_t sign, uint64_t *digits) {
    int64_t carry = 0;
    for (int i = TALLY_DIGITS - 1; i >= 0; i--) {
        int64_t sum = sign * (int64_t)t->digits[i] + carry;
        digits[i] = (uint64_t)sum & DIGIT_MASK;
        carry = (sum - (int64_t)digits[i]) / ((int64_t)1 << DIGIT_BITS);
    }
    return carry;
}

/* The sum of the addends, rounded once, over `divisor`. It overflows only if the quotient does. */
ELEMENT_FUNCTION double tally_quotient(const tally *t, double divisor) {
    if (t->tier == TIER_NOT_FINITE)
        return t->digits[2] || (t->digits[0] && t->digits[1])
                   ? tally_nan()
                   : double_of_bits(INFINITY_BITS | (t->digits[1] ? SIGN_BIT : 0));
    uint64_t digits[TALLY_DIGITS];
    int64_t sign = tally_carry(t, 1, digits) < 0 ? -1 : 1;
    uint64_t head = (uint64_t)tally_carry(t, sign, digits);
    int exponent = DIGIT_BITS * ((int)t->tier + 1) - 1074;
    /* The head takes bits until it has 63. Its last one then stands for all that follow. */
    for (int i = 0; i < TALLY_DIGITS; i++) {
        int taken = 0;
        while (taken < DIGIT_BITS && head >> (62 - taken) == 0)
            taken++;
        head = head << taken | digits[i] >> (DIGIT_BITS - taken);
        head |= (digits[i] << taken & DIGIT_MASK) != 0;
        exponent -= taken;
    }
    return ldexp((double)(sign * (int64_t)head) / divisor, exponent);
}

#endif
