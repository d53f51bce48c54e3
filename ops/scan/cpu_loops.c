/* A CPU's inner loops, made for each rule from one text. */
#include "ops/scan/cpu_loops.h"

#include "ops/base/loop.h"
#include "ops/scan/cpu_sums.h"

ALWAYS_INLINE void *element_at(scan_rule r, const void *x, int64_t i) {
    return (char *)x + i * number_size(r.batch_type);
}

ALWAYS_INLINE scan_value get(scan_rule r, const void *x, int64_t i) {
    if (r.wide == NUMBER_INT64)
        return value_of(((const uint64_t *)x)[i], 0, 0);
    if (r.wide == NUMBER_COMPLEX128)
        return value_of(0, ((const complex128 *)x)[i].re, ((const complex128 *)x)[i].im);
    return value_of(
        0, r.batch_type == NUMBER_FLOAT32 ? ((const float *)x)[i] : ((const double *)x)[i], 0);
}

ALWAYS_INLINE void put(scan_rule r, void *y, int64_t i, scan_value v) {
    v = unscale(r, v);
    const float single = (float)v.re;
    if (r.wide == NUMBER_INT64)
        ((uint64_t *)y)[i] = v.integer;
    else if (r.wide == NUMBER_COMPLEX128)
        ((complex128 *)y)[i] = (complex128){one_nan(v.re), one_nan(v.im)};
    else if (r.batch_type == NUMBER_FLOAT32)
        ((float *)y)[i] = single == single ? single : NAN;
    else
        ((double *)y)[i] = one_nan(v.re);
}

ALWAYS_INLINE scan_value fold(scan_rule r, scan_value v, const void *x, int64_t begin,
                              int64_t end) {
    for (int64_t i = begin; i < end; i++)
        v = scan_add(r, v, get(r, x, i));
    return v;
}

/* Elements of one run, or any number if the order is free. Only `levels` levels are in use. */
ALWAYS_INLINE void take_run(scan_rule r, scan_state *s, int levels, const void *x, void *y,
                            int64_t begin, int64_t end) {
    if (!y) {
        s->level[0] = fold(r, s->level[0], x, begin, end);
        return;
    }
#pragma GCC unroll 2
    for (int64_t i = begin; i < end; i++) {
        scan_value v = s->level[0] = scan_add(r, s->level[0], get(r, x, i));
        for (int l = 1; l < levels; l++)
            v = scan_join(r, s->level[l], v);
        put(r, y, i, v);
    }
}

ALWAYS_INLINE void along(scan_rule r, scan_state *state, int64_t position, const void *x, void *y,
                         int64_t count) {
    if (!rule_rounds(r)) {
        scan_state s = state_of_nothing(r);
        s.level[0] = state_value(r, state);
        take_run(r, &s, 1, x, y, 0, count);
        *state = s;
    }
    for (int64_t i = 0, end; rule_rounds(r) && i < count; i = end) {
        end = i;
        if (r.wide == NUMBER_FLOAT64 && r.op == CLEAVE_SUM && count - i >= SHORTEST_VECTOR_SUM &&
            (position + i) % SHORTEST_VECTOR_SUM == 0)
            end += sum_in_vectors(r.batch_type, state, position + i, element_at(r, x, i),
                                  y ? element_at(r, y, i) : NULL, count - i);
        if (end > i)
            continue;
        scan_state s = *state;
        end = min64(((position + i) | (SCAN_RUN - 1)) + 1 - position, count);
        take_run(r, &s, SCAN_LEVELS, x, y, i, end);
        state_close(r, &s, LEVEL_OF_ELEMENTS, position + end);
        *state = s;
    }
}

typedef void along_loop(const scan_rule *r, scan_state *s, int64_t position, const void *x, void *y,
                        int64_t count);

ALWAYS_INLINE void rows(scan_rule r, along_loop *any_length, const void *x, void *y, int64_t length,
                        int64_t count) {
    for (int64_t first = 0, end = length; first < count * length; first = end, end += length) {
        scan_state s = state_of_nothing(r);
        if (!rule_rounds(r) || length <= SCAN_RUN) {
            take_run(r, &s, 1, x, y, first, end);
        } else if (length < SHORTEST_VECTOR_SUM) {
            for (int64_t i = first; i < end; i += SCAN_RUN) {
                take_run(r, &s, 2, x, y, i, min64(i + SCAN_RUN, end));
                state_close(r, &s, LEVEL_OF_ELEMENTS, SCAN_RUN);
            }
        } else {
            scan_rule rule = r;
            scan_state whole = s;
            any_length(&rule, &whole, 0, element_at(r, x, first), element_at(r, y, first), length);
        }
    }
}

/* The stored level `k`, counted from the top, of interleaved states. */
ALWAYS_INLINE scan_value level_at(scan_rule r, const uint64_t *states, int64_t width, int64_t k) {
    return value_load(r, states + k * value_words(r) * width, width * WORD_BYTES);
}

ALWAYS_INLINE void set_level(scan_rule r, uint64_t *states, int64_t width, int64_t k,
                             scan_value v) {
    value_store(r, states + k * value_words(r) * width, width * WORD_BYTES, v);
}

ALWAYS_INLINE void take_row(scan_rule r, uint64_t *states, int64_t width, const void *x, void *y,
                            bool gives_results) {
    const int lowest = rule_rounds(r) ? LEVEL_OF_SPANS : 0;
    INDEPENDENT_STEPS
    for (int64_t i = 0; i < width; i++) {
        scan_value v = scan_add(r, level_at(r, states + i, width, lowest), get(r, x, i));
        set_level(r, states + i, width, lowest, v);
#pragma GCC unroll 4
        for (int k = lowest - 1; k >= 0; k--)
            v = scan_join(r, level_at(r, states + i, width, k), v);
        if (gives_results)
            put(r, y, i, v);
    }
}

ALWAYS_INLINE void across(scan_rule r, uint64_t *states, int64_t width, int64_t position,
                          const void *x, void *y, int64_t count) {
    const int lowest = rule_rounds(r) ? LEVEL_OF_SPANS : 0;
    for (int64_t row = 0; row < count * width; row += width) {
        if (y)
            take_row(r, states, width, element_at(r, x, row), element_at(r, y, row), true);
        else
            take_row(r, states, width, element_at(r, x, row), NULL, false);
        int64_t pieces = ++position;
        for (int k = lowest; k > 0 && pieces % SCAN_RADIX == 0; k--, pieces /= SCAN_RADIX) {
            INDEPENDENT_STEPS
            for (int64_t i = 0; i < width; i++) {
                set_level(r, states + i, width, k - 1,
                          scan_combine(r, level_at(r, states + i, width, k - 1),
                                       level_at(r, states + i, width, k)));
                set_level(r, states + i, width, k, scan_identity(r));
            }
        }
    }
}

/* Elements [begin, end) of one group, where x[0] is at `position`. */
ALWAYS_INLINE scan_value fold_runs(scan_rule r, const void *x, int64_t position, int64_t begin,
                                   int64_t end) {
    scan_value total = scan_identity(r);
    for (int64_t stop; begin < end; begin = stop) {
        stop = min64((begin | (SCAN_RUN - 1)) + 1, end);
        total =
            scan_combine(r, total, fold(r, scan_identity(r), x, begin - position, stop - position));
    }
    return total;
}

ALWAYS_INLINE void segments(scan_rule r, along_loop *any_length, const int64_t *offsets,
                            int64_t position, const void *x, void *y, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const int64_t begin = offsets[i], end = offsets[i + 1];
        if (begin == end) {
            put(r, y, i, result_of_nothing(r));
        } else if (!rule_rounds(r)) {
            put(r, y, i, fold(r, scan_identity(r), x, begin - position, end - position));
        } else if ((begin ^ (end - 1)) < SCAN_GROUP) {
            put(r, y, i, fold_runs(r, x, position, begin, end));
        } else {
            scan_rule rule = r;
            scan_state s = state_of_nothing(r);
            any_length(&rule, &s, begin, element_at(r, x, begin - position), NULL, end - begin);
            put(r, y, i, state_value(r, &s));
        }
    }
}

ALWAYS_INLINE number_type wide_type_for(number_type batch_type) {
    return batch_type == NUMBER_FLOAT32 ? NUMBER_FLOAT64 : batch_type;
}

#define DEFINE_LOOPS(name, type, operator)                                                         \
    ALWAYS_INLINE scan_rule name##_rule(const scan_rule *r) {                                      \
        return (scan_rule){wide_type_for(type), operator, type, r->bias, r->identity};             \
    }                                                                                              \
    WIDE_VECTORS static void name##_along(const scan_rule *r, scan_state *s, int64_t position,     \
                                          const void *x, void *y, int64_t count) {                 \
        along(name##_rule(r), s, position, x, y, count);                                           \
    }                                                                                              \
    static void name##_rows(const scan_rule *r, const void *x, void *y, int64_t length,            \
                            int64_t count) {                                                       \
        rows(name##_rule(r), name##_along, x, y, length, count);                                   \
    }                                                                                              \
    WIDE_VECTORS static void name##_across(const scan_rule *r, uint64_t *states, int64_t width,    \
                                           int64_t position, const void *x, void *y,               \
                                           int64_t count) {                                        \
        across(name##_rule(r), states, width, position, x, y, count);                              \
    }                                                                                              \
    static void name##_segments(const scan_rule *r, const int64_t *offsets, int64_t position,      \
                                const void *x, void *y, int64_t count) {                           \
        segments(name##_rule(r), name##_along, offsets, position, x, y, count);                    \
    }                                                                                              \
    static const scan_loops name = {name##_along, name##_rows, name##_across, name##_segments};

DEFINE_LOOPS(integer_sum, NUMBER_INT64, CLEAVE_SUM)
DEFINE_LOOPS(integer_product, NUMBER_INT64, CLEAVE_PROD)
DEFINE_LOOPS(integer_min, NUMBER_INT64, CLEAVE_MIN)
DEFINE_LOOPS(integer_max, NUMBER_INT64, CLEAVE_MAX)
DEFINE_LOOPS(integer_and, NUMBER_INT64, CLEAVE_AND)
DEFINE_LOOPS(integer_or, NUMBER_INT64, CLEAVE_OR)
DEFINE_LOOPS(integer_xor, NUMBER_INT64, CLEAVE_XOR)
DEFINE_LOOPS(single_sum, NUMBER_FLOAT32, CLEAVE_SUM)
DEFINE_LOOPS(real_sum, NUMBER_FLOAT64, CLEAVE_SUM)
DEFINE_LOOPS(real_product, NUMBER_FLOAT64, CLEAVE_PROD)
DEFINE_LOOPS(real_min, NUMBER_FLOAT64, CLEAVE_MIN)
DEFINE_LOOPS(real_max, NUMBER_FLOAT64, CLEAVE_MAX)
DEFINE_LOOPS(complex_sum, NUMBER_COMPLEX128, CLEAVE_SUM)
DEFINE_LOOPS(complex_product, NUMBER_COMPLEX128, CLEAVE_PROD)
DEFINE_LOOPS(complex_extreme, NUMBER_COMPLEX128, r->op == CLEAVE_MIN ? CLEAVE_MIN : CLEAVE_MAX)

const scan_loops *scan_loops_for(const scan_rule *r) {
    static const scan_loops *const loops[][3] = {
        [CLEAVE_SUM] = {&integer_sum, &real_sum, &complex_sum},
        [CLEAVE_PROD] = {&integer_product, &real_product, &complex_product},
        [CLEAVE_MIN] = {&integer_min, &real_min, &complex_extreme},
        [CLEAVE_MAX] = {&integer_max, &real_max, &complex_extreme},
        [CLEAVE_AND] = {&integer_and},
        [CLEAVE_OR] = {&integer_or},
        [CLEAVE_XOR] = {&integer_xor}};
    if (r->batch_type == NUMBER_FLOAT32)
        return &single_sum;
    return loops[r->op][r->wide == NUMBER_INT64 ? 0 : element_words(*r)];
}
