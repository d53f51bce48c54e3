/* Defines a table of loops named LOOP_TABLE, for the compiler to vectorise under LOOP_TARGET.
 * LOOP_LEAST(name) gives the `least` loop of a type, so that an instruction set can bring its own.
 * LOOP_TURNS gives the first two members. */
#include "ops/reduce/loops.h"

#define FIND_STEP 32

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_EACH_LOOP(function, name, type, wide, multiplies)                                   \
    LOOP_TARGET static inline void function(void *restrict values, const void *restrict elements,  \
                                            int64_t count) {                                       \
        wide_##wide *to = values;                                                                  \
        const type *x = elements;                                                                  \
        for (int64_t i = 0; i < count; i++)                                                        \
            to[i] = wide##_fold(to[i], name##_as_##wide(x[i]), multiplies);                        \
    }

/* By bytes, so that the elements may be narrower ones of any alignment. */
#define DEFINE_BITWISE_LOOP(function, operator)                                                    \
    LOOP_TARGET static void function(void *restrict values, const void *restrict elements,         \
                                     int64_t count) {                                              \
        for (int64_t i = 0; i < count * (int64_t)sizeof(wide_integer); i++)                        \
            ((uint8_t *)values)[i] operator((const uint8_t *)elements)[i];                         \
    }

/* The narrowest sums that are exact put the most lanes in a register. */
#define ADD_integer(sum, lane, value) (sum)((lane) + (sum)(value))
#define ADD_real(sum, lane, value) real_fold(lane, value, false)
#define ADD_complex(sum, lane, value) complex_fold(lane, value, false)

#define DEFINE_SUM_LOOPS(name, type, wide, sum)                                                    \
    DEFINE_EACH_LOOP(name##_add_each, name, type, wide, false)                                     \
    LOOP_TARGET static void name##_add_runs(void *restrict values, const char *restrict from,      \
                                            int64_t count, int64_t runs, int64_t apart,            \
                                            int64_t ahead) {                                       \
        wide_##wide *to = values;                                                                  \
        for (; count >= LANES; count -= LANES, to += LANES, from += LANES * sizeof(type)) {        \
            for (int64_t run = 0; run < runs; run++) {                                             \
                prefetch_at(from + run * apart, ahead, LANES * sizeof(type));                      \
                name##_add_each(to, from + run * apart, LANES);                                    \
            }                                                                                      \
        }                                                                                          \
        for (int64_t run = 0; run < runs && count > 0; run++) {                                    \
            prefetch_at(from + run * apart, ahead, (size_t)count * sizeof(type));                  \
            name##_add_each(to, from + run * apart, count);                                        \
        }                                                                                          \
    }                                                                                              \
    LOOP_TARGET static void name##_add_rounds(                                                     \
        void *restrict values, const void *restrict elements, int64_t rounds, bool prefetches) {   \
        wide_##wide *totals = values;                                                              \
        sum lanes[LANES];                                                                          \
        for (int l = 0; l < LANES; l++)                                                            \
            lanes[l] = START_##wide(totals[l]);                                                    \
        for (const type *x = elements; rounds > 0; rounds--, x += LANES) {                         \
            if (prefetches)                                                                        \
                prefetch_ahead(x, LANES * sizeof *x);                                              \
            for (int l = 0; l < LANES; l++)                                                        \
                lanes[l] = ADD_##wide(sum, lanes[l], name##_as_##wide(x[l]));                      \
        }                                                                                          \
        for (int l = 0; l < LANES; l++)                                                            \
            totals[l] = FINISH_##wide(totals[l], lanes[l]);                                        \
    }

/* Narrow sums have no room for the totals, and floats must go on from them. */
#define START_integer(total) 0
#define START_real(total) (total)
#define START_complex(total) (total)
#define FINISH_integer(total, lane) ((total) + (wide_integer)(lane))
#define FINISH_real(total, lane) (lane)
#define FINISH_complex(total, lane) (lane)

#define DEFINE_PRODUCT_LOOP(function, type, product)                                               \
    LOOP_TARGET static void function(wide_real *restrict totals, const void *first,                \
                                     const void *second, int64_t count) {                          \
        const type *x = first, *y = second;                                                        \
        wide_real lanes[LANES]; /* an initialiser would be a slow string instruction */            \
        _Pragma("GCC unroll 32") for (int l = 0; l < LANES; l++) lanes[l] = 0;                     \
        for (; count >= LANES; count -= LANES, x += LANES, y += LANES) {                           \
            prefetch_ahead(x, LANES * sizeof *x);                                                  \
            prefetch_ahead(y, LANES * sizeof *y);                                                  \
            for (int l = 0; l < LANES; l++)                                                        \
                lanes[l] += (wide_real)((product)x[l] * (product)y[l]);                            \
        }                                                                                          \
        for (int l = 0; l < LANES; l++)                                                            \
            totals[l] = lanes[l];                                                                  \
        for (int64_t l = 0; l < count; l++)                                                        \
            totals[l] += (wide_real)((product)x[l] * (product)y[l]);                               \
    }

#define DEFINE_KEY_LOOPS(name, type, key)                                                          \
    LOOP_TARGET static widest_key name##_least(const void *elements, int64_t count,                \
                                               int64_t flip) {                                     \
        const type *x = elements;                                                                  \
        key least = name##_key(x[0], flip);                                                        \
        for (int64_t i = 0; i < count; i++) {                                                      \
            key k = name##_key(x[i], flip);                                                        \
            least = k < least ? k : least;                                                         \
        }                                                                                          \
        return least;                                                                              \
    }                                                                                              \
    LOOP_TARGET static int64_t name##_find(const void *elements, int64_t count, int64_t flip,      \
                                           widest_key wanted) {                                    \
        const type *x = elements;                                                                  \
        int64_t at = 0;                                                                            \
        for (; at + FIND_STEP <= count; at += FIND_STEP) {                                         \
            key found = 0;                                                                         \
            _Pragma("GCC unroll 1") for (int i = 0; i < FIND_STEP; i++) found |=                   \
                (key) - (name##_key(x[at + i], flip) == (key)wanted);                              \
            if (found)                                                                             \
                break;                                                                             \
        }                                                                                          \
        while (name##_key(x[at], flip) != (key)wanted)                                             \
            at++;                                                                                  \
        return at;                                                                                 \
    }                                                                                              \
    LOOP_TARGET static void name##_improve(void *restrict keys, int16_t *restrict rows,            \
                                           const void *restrict elements, int64_t count,           \
                                           int64_t flip, int16_t row) {                            \
        key *least = keys;                                                                         \
        const type *x = elements;                                                                  \
        for (int64_t i = 0; i < count; i++) {                                                      \
            key k = name##_key(x[i], flip), old = least[i];                                        \
            int16_t old_row = rows[i];                                                             \
            bool wins = (k < old) | (row == 0);                                                    \
            least[i] = wins ? k : old;                                                             \
            rows[i] = wins ? row : old_row;                                                        \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define SUM_TYPES(X) INTEGER_TYPES(X) REAL_TYPES(X) COMPLEX_TYPES(X)

SUM_TYPES(DEFINE_SUM_LOOPS)
KEY_TYPES(DEFINE_KEY_LOOPS)
DEFINE_EACH_LOOP(multiply_integers, INT64, int64_t, integer, true)
DEFINE_EACH_LOOP(multiply_reals, FLOAT64, double, real, true)
DEFINE_EACH_LOOP(multiply_complex, COMPLEX128, complex128, complex, true)
DEFINE_PRODUCT_LOOP(double_products, double, double)
DEFINE_PRODUCT_LOOP(float_products, float, float)
DEFINE_PRODUCT_LOOP(exact_float_products, float, double)
DEFINE_BITWISE_LOOP(and_integers, &=)
DEFINE_BITWISE_LOOP(or_integers, |=)
DEFINE_BITWISE_LOOP(xor_integers, ^=)

#define SUM_ENTRY(name, type, wide, sum)                                                           \
    [NUMBER_##name] = {name##_add_each, name##_add_runs, name##_add_rounds},
#define KEY_ENTRY(name, type, key)                                                                 \
    [NUMBER_##name] = {LOOP_LEAST(name), name##_find, name##_improve},

const loop_table LOOP_TABLE = {LOOP_TURNS,
                               .sums = {SUM_TYPES(SUM_ENTRY)},
                               .multiply_each = {[NUMBER_INT64] = multiply_integers,
                                                 [NUMBER_FLOAT64] = multiply_reals,
                                                 [NUMBER_COMPLEX128] = multiply_complex},
                               .and_each = and_integers,
                               .or_each = or_integers,
                               .xor_each = xor_integers,
                               .keys = {KEY_TYPES(KEY_ENTRY)},
                               .double_products = double_products,
                               .float_products = float_products,
                               .exact_float_products = exact_float_products};
