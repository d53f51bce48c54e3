/* The arithmetic of scans and its order, on a CPU and on a GPU alike.
 *
 * Positions along the axis form *runs* of 16. Sixteen runs are a *group*, 16 groups a *block* and
 * 16 blocks a *span*. Each of these, and the whole, is scanned by scanning its pieces, and then
 * combining the last result of each piece with every result of the next. So a scan's *state* is one
 * value for each of five levels, and a result is level4 + (level3 + (... + level0)).
 *
 * Every identity is exact, so a kernel may pad with it, or leave out levels that hold it. */
#ifndef CLEAVE_OPS_SCAN_ORDER_H
#define CLEAVE_OPS_SCAN_ORDER_H

#include "ops/base/number.h"

#include <cleave/reduce.h>

enum {
    SCAN_RADIX_BITS = 4,
    SCAN_RADIX = 1 << SCAN_RADIX_BITS,
    SCAN_RUN = SCAN_RADIX,
    SCAN_GROUP = SCAN_RUN * SCAN_RADIX,
    SCAN_BLOCK = SCAN_GROUP * SCAN_RADIX,
    SCAN_SPAN = SCAN_BLOCK * SCAN_RADIX
};

/* Named by what each takes in. */
enum {
    LEVEL_OF_ELEMENTS,
    LEVEL_OF_RUNS,
    LEVEL_OF_GROUPS,
    LEVEL_OF_BLOCKS,
    LEVEL_OF_SPANS,
    SCAN_LEVELS
};

#define WORD_BYTES ((int64_t)sizeof(uint64_t))
#define MOST_VALUE_WORDS 3

/* A kernel makes the first two constant, which leaves one case of each function below. */
typedef struct scan_rule {
    number_type wide; /* int64, float64 or complex128 */
    cleave_reduction op;
    number_type batch_type; /* of the elements that a CPU's loops take and give */
    uint64_t bias;          /* added to integers, so that they compare as signed ones */
    uint64_t identity;      /* of integers */
} scan_rule;

/* A floating-point product keeps its exponent apart, in `integer`. A piece could otherwise overflow
 * where the running product does not, and turn a zero before it into NaN. */
typedef struct scan_value {
    uint64_t integer;
    double re, im;
} scan_value;

typedef struct scan_state {
    scan_value level[SCAN_LEVELS];
} scan_state;

ELEMENT_FUNCTION bool is_extreme(cleave_reduction op) {
    return op == CLEAVE_MIN || op == CLEAVE_MAX;
}

/* Whether the order shows in the results. If not, a state is stored as one value. */
ELEMENT_FUNCTION bool rule_rounds(scan_rule r) {
    return r.wide != NUMBER_INT64 && !is_extreme(r.op);
}

ELEMENT_FUNCTION bool rule_scales(scan_rule r) {
    return r.wide != NUMBER_INT64 && r.op == CLEAVE_PROD;
}

ELEMENT_FUNCTION int element_words(scan_rule r) {
    return r.wide == NUMBER_COMPLEX128 ? 2 : 1;
}

ELEMENT_FUNCTION int value_words(scan_rule r) {
    return element_words(r) + rule_scales(r);
}

ELEMENT_FUNCTION int state_words(scan_rule r) {
    return value_words(r) * (rule_rounds(r) ? SCAN_LEVELS : 1);
}

ELEMENT_FUNCTION scan_value value_of(uint64_t integer, double re, double im) {
    scan_value v = {integer, re, im};
    return v;
}

ELEMENT_FUNCTION scan_value scan_identity(scan_rule r) {
    if (r.wide == NUMBER_INT64)
        return value_of(r.op == CLEAVE_SUM ? 0 : r.identity, 0, 0);
    const double least = r.op == CLEAVE_MIN ? (double)INFINITY : -(double)INFINITY;
    return r.op == CLEAVE_SUM    ? value_of(0, -0.0, -0.0)
           : r.op == CLEAVE_PROD ? value_of(0, 1, 0)
                                 : value_of(0, least, least);
}

/* The result of no elements. Only -0 leaves every sum as it is, but it is not the one to show. */
ELEMENT_FUNCTION scan_value result_of_nothing(scan_rule r) {
    return r.op == CLEAVE_SUM ? value_of(0, 0, 0) : scan_identity(r);
}

ELEMENT_FUNCTION uint64_t join_integers(scan_rule r, uint64_t a, uint64_t b) {
    if (is_extreme(r.op))
        return ((int64_t)(b + r.bias) < (int64_t)(a + r.bias)) == (r.op == CLEAVE_MIN) ? b : a;
    return r.op == CLEAVE_SUM    ? a + b
           : r.op == CLEAVE_PROD ? a * b
           : r.op == CLEAVE_AND  ? a & b
           : r.op == CLEAVE_OR   ? a | b
                                 : a ^ b;
}

/* The first NaN wins, and so does the first of equal values. */
ELEMENT_FUNCTION bool later_wins(scan_rule r, scan_value a, scan_value b) {
    if (r.wide == NUMBER_FLOAT64)
        return (b.re != b.re) | (r.op == CLEAVE_MIN ? b.re < a.re : b.re > a.re);
    const double first = a.re == b.re ? a.im : a.re, second = a.re == b.re ? b.im : b.re;
    return a.re == a.re && a.im == a.im &&
           (b.re != b.re || b.im != b.im || (r.op == CLEAVE_MIN ? second < first : second > first));
}

ELEMENT_FUNCTION bool is_complex_one(scan_value v) {
    return v.re == 1 && bits_of_double(v.im) == 0;
}

/* `a` comes before `b`. A product that goes on growing needs scan_combine instead. */
ELEMENT_FUNCTION scan_value scan_join(scan_rule r, scan_value a, scan_value b) {
    if (r.wide == NUMBER_INT64)
        return value_of(join_integers(r, a.integer, b.integer), 0, 0);
    if (r.op == CLEAVE_SUM)
        return value_of(0, a.re + b.re, a.im + b.im);
    if (r.op != CLEAVE_PROD) {
        const bool takes_later = later_wins(r, a, b);
        return value_of(0, takes_later ? b.re : a.re, takes_later ? b.im : a.im);
    }
    const uint64_t exponent = a.integer + b.integer;
    if (r.wide == NUMBER_FLOAT64)
        return value_of(exponent, a.re * b.re, 0);
    return is_complex_one(a) ? value_of(exponent, b.re, b.im)
           : is_complex_one(b)
               ? value_of(exponent, a.re, a.im)
               : value_of(exponent, a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* For an exponent from -1022 to 1023. */
ELEMENT_FUNCTION double power_of_two(int64_t exponent) {
    return double_of_bits((uint64_t)(exponent + 1023) << 52);
}

/* Brings a product's digits back near 1, once they have strayed so far that five such values could
 * not be multiplied. That is exact. */
ELEMENT_FUNCTION scan_value rescale(scan_rule r, scan_value v) {
    if (!rule_scales(r))
        return v;
    const uint64_t re = bits_of_double(v.re) << 1, im = bits_of_double(v.im) << 1;
    const uint64_t larger = r.wide == NUMBER_COMPLEX128 && im > re ? im : re;
    const int64_t exponent = (int64_t)(larger >> 53) - 1023;
    if (abs64(exponent) < 128 || exponent > 1023 || larger == 0)
        return v;
    const double scale = power_of_two(-min64(exponent, 1022));
    return value_of(v.integer + (uint64_t)min64(exponent, 1022), v.re * scale, v.im * scale);
}

ELEMENT_FUNCTION scan_value scan_combine(scan_rule r, scan_value a, scan_value b) {
    return rescale(r, scan_join(r, a, b));
}

/* Takes in an element. */
ELEMENT_FUNCTION scan_value scan_add(scan_rule r, scan_value a, scan_value element) {
    return scan_combine(r, a, rescale(r, element));
}

/* A value as an element of the wide type. Only the last of the three factors can round. */
ELEMENT_FUNCTION scan_value unscale(scan_rule r, scan_value v) {
    if (!rule_scales(r) || v.integer == 0)
        return v;
    const int64_t exponent = min64(max64((int64_t)v.integer, -2300), 2300);
    const int64_t last = min64(max64(exponent, -1022), 1022), half = (exponent - last) / 2;
    const double a = power_of_two(half), b = power_of_two(exponent - last - half);
    return value_of(0, v.re * a * b * power_of_two(last), v.im * a * b * power_of_two(last));
}

/* Processors differ in the sign and payload of the NaNs that they make, so all become one. */
ELEMENT_FUNCTION double one_nan(double x) {
    return x == x ? x : double_of_bits(0x7FF8000000000000u);
}

/* The words of a value are its parts and then its exponent. Those of an element are its parts. */
ELEMENT_FUNCTION uint64_t value_word(scan_rule r, scan_value v, int word) {
    return r.wide == NUMBER_INT64 || word == element_words(r) ? v.integer
                                                              : bits_of_double(word ? v.im : v.re);
}

ELEMENT_FUNCTION scan_value value_with_word(scan_rule r, scan_value v, int word, uint64_t bits) {
    if (r.wide == NUMBER_INT64 || word == element_words(r))
        return value_of(bits, v.re, v.im);
    return word ? value_of(v.integer, v.re, double_of_bits(bits))
                : value_of(v.integer, double_of_bits(bits), v.im);
}

/* The words lie `stride` bytes apart. */
ELEMENT_FUNCTION scan_value words_load(scan_rule r, int words, const void *from, int64_t stride) {
    scan_value v = value_of(0, 0, 0);
    for (int w = 0; w < MOST_VALUE_WORDS; w++)
        if (w < words)
            v = value_with_word(r, v, w, *(const uint64_t *)((const char *)from + w * stride));
    return v;
}

ELEMENT_FUNCTION void words_store(scan_rule r, int words, void *to, int64_t stride, scan_value v) {
    for (int w = 0; w < MOST_VALUE_WORDS; w++)
        if (w < words)
            *(uint64_t *)((char *)to + w * stride) = value_word(r, v, w);
}

ELEMENT_FUNCTION scan_value value_load(scan_rule r, const void *from, int64_t stride) {
    return words_load(r, value_words(r), from, stride);
}

ELEMENT_FUNCTION void value_store(scan_rule r, void *to, int64_t stride, scan_value v) {
    words_store(r, value_words(r), to, stride, v);
}

ELEMENT_FUNCTION scan_value element_load(scan_rule r, number_type type, const void *from) {
    const number n = number_load(type, from);
    return r.wide == NUMBER_INT64 ? value_of(number_to_integer(number_wide(type), n), 0, 0)
                                  : value_of(0, number_to_double(number_wide(type), n),
                                             number_imaginary_part(number_wide(type), n));
}

ELEMENT_FUNCTION void element_store(scan_rule r, number_type type, void *to, scan_value v) {
    number n = number_zero();
    if (r.wide == NUMBER_INT64) {
        n.i = (int64_t)v.integer;
    } else if (r.wide == NUMBER_FLOAT64) {
        n.d = one_nan(v.re);
    } else {
        n.z.re = one_nan(v.re);
        n.z.im = one_nan(v.im);
    }
    number_store(type, to, r.wide, n);
}

ELEMENT_FUNCTION scan_state state_of_nothing(scan_rule r) {
    scan_state s;
    for (int l = 0; l < SCAN_LEVELS; l++)
        s.level[l] = scan_identity(r);
    return s;
}

/* What the elements taken in so far come to. */
ELEMENT_FUNCTION scan_value state_value(scan_rule r, const scan_state *s) {
    scan_value v = s->level[0];
    for (int l = 1; l < SCAN_LEVELS; l++)
        v = scan_join(r, s->level[l], v);
    return v;
}

/* Each level whose piece ends at `position` passes its value up. The levels before `first` hold
 * the identity. */
ELEMENT_FUNCTION void state_close(scan_rule r, scan_state *s, int first, int64_t position) {
    for (int l = first; l < LEVEL_OF_SPANS; l++) {
        if (position & (((int64_t)SCAN_RADIX << (SCAN_RADIX_BITS * l)) - 1))
            return;
        s->level[l + 1] = scan_combine(r, s->level[l + 1], s->level[l]);
        s->level[l] = scan_identity(r);
    }
}

/* Takes in the total of a whole piece that ends at `position`. */
ELEMENT_FUNCTION void state_push(scan_rule r, scan_state *s, int level, scan_value total,
                                 int64_t position) {
    s->level[level] = scan_combine(r, s->level[level], total);
    state_close(r, s, level, position);
}

/* A stored state starts with its top level. */
ELEMENT_FUNCTION scan_state state_load(scan_rule r, const void *from, int64_t stride) {
    scan_state s = state_of_nothing(r);
    for (int k = 0; k < SCAN_LEVELS; k++)
        if (k == 0 || rule_rounds(r))
            s.level[LEVEL_OF_SPANS - k] =
                value_load(r, (const char *)from + stride * k * value_words(r), stride);
    return s;
}

ELEMENT_FUNCTION void state_store(scan_rule r, void *to, int64_t stride, const scan_state *s) {
    if (!rule_rounds(r)) {
        value_store(r, to, stride, state_value(r, s));
        return;
    }
    for (int k = 0; k < SCAN_LEVELS; k++)
        value_store(r, (char *)to + stride * k * value_words(r), stride,
                    s->level[LEVEL_OF_SPANS - k]);
}

#endif
