#include "tests/support/scan_oracle.h"

#include "core/shape.h"
#include "ops/base/number.h"

#include <stdlib.h>

#define SPAN 65536

__extension__ typedef __int128 any_integer;

typedef struct term {
    any_integer integer;
    double re, im;
} term;

typedef struct problem {
    cleave_reduction op;
    number_type type, result;
    int64_t outer, length, inner;
    const char *values;
} problem;

static problem problem_of(const cleave_view *in, const void *values, cleave_reduction op,
                          int axis) {
    problem p = {op, number_type_of(in->dtype), .outer = 1, .inner = 1, .values = values};
    p.result = p.type;
    if (op <= CLEAVE_PROD && p.type < NUMBER_FLOAT16)
        p.result = number_kind(p.type) == CLEAVE_KIND_UINT ? NUMBER_UINT64 : NUMBER_INT64;
    p.length = axis == CLEAVE_ALL_AXES ? cleave_count(*in) : in->shape[axis];
    if (axis != CLEAVE_ALL_AXES) {
        p.outer = shape_count(axis, in->shape);
        p.inner = shape_count(in->ndim - axis - 1, in->shape + axis + 1);
    }
    return p;
}

static bool has_nan(term t) {
    return isnan(t.re) || isnan(t.im);
}

static bool is_less(term a, term b) {
    return a.integer < b.integer || a.re < b.re || (a.re == b.re && a.im < b.im);
}

static term combine(const problem *p, term a, term b) {
    const uint64_t x = (uint64_t)a.integer, y = (uint64_t)b.integer;
    if (p->op == CLEAVE_SUM)
        return (term){x + y, a.re + b.re, a.im + b.im};
    if (p->op == CLEAVE_PROD && p->type < NUMBER_COMPLEX64)
        return (term){(any_integer)(x * y), a.re * b.re};
    if (p->op == CLEAVE_PROD)
        return (term){0, a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    if (p->op >= CLEAVE_AND)
        return (term){p->op == CLEAVE_AND ? x & y : p->op == CLEAVE_OR ? x | y : x ^ y};
    if (has_nan(a) || has_nan(b))
        return has_nan(a) ? a : b;
    return (p->op == CLEAVE_MIN ? is_less(b, a) : is_less(a, b)) ? b : a;
}

static term identity(const problem *p) {
    const int bits = 8 * (int)min64(number_size(p->type), 8);
    const bool is_signed = number_kind(p->type) == CLEAVE_KIND_INT;
    const any_integer top = (any_integer)1 << (bits - is_signed);
    if (p->op == CLEAVE_MIN)
        return (term){top - 1, INFINITY, INFINITY};
    if (p->op == CLEAVE_MAX)
        return (term){is_signed ? -top : 0, -INFINITY, -INFINITY};
    return (term){p->op == CLEAVE_AND ? -1 : p->op == CLEAVE_PROD, p->op == CLEAVE_PROD};
}

/* Scans positions [begin, end), all of one whole that is made of pieces of `piece`. */
static void scan_pieces(const problem *p, term *terms, int64_t begin, int64_t end, int64_t piece) {
    for (int64_t first = begin, stop; first < end; first = stop) {
        stop = min64((first / piece + 1) * piece, end);
        if (piece > 1)
            scan_pieces(p, terms, first, stop, piece / 16);
        for (int64_t i = first; first > begin && i < stop; i++)
            terms[i] = combine(p, terms[first - 1], terms[i]);
    }
}

/* The offset, in elements, of position `i` of a sequence, if sequences are `length` long. */
static int64_t place(const problem *p, int64_t sequence, int64_t length, int64_t i) {
    return (sequence / p->inner * length + i) * p->inner + sequence % p->inner;
}

static void load_sequence(const problem *p, int64_t sequence, term *terms) {
    const number_type wide = number_wide(p->type);
    for (int64_t i = 0; i < p->length; i++) {
        number n = number_load(p->type,
                               p->values + place(p, sequence, p->length, i) * number_size(p->type));
        if (p->type < NUMBER_FLOAT16)
            terms[i] = (term){wide == NUMBER_UINT64 ? (any_integer)n.u : n.i};
        else
            terms[i] = (term){0, number_to_double(wide, n), number_imaginary_part(wide, n)};
    }
}

static void store(const problem *p, char *results, int64_t at, term t) {
    number n = {.z = {isnan(t.re) ? NAN : t.re, isnan(t.im) ? NAN : t.im}};
    if (p->type < NUMBER_FLOAT16)
        n.u = (uint64_t)t.integer;
    number_store(p->result, results + at * number_size(p->result),
                 p->type < NUMBER_FLOAT16 ? NUMBER_UINT64 : NUMBER_COMPLEX128, n);
}

char *oracle_scan(const cleave_view *in, const void *values, cleave_reduction op, int axis,
                  bool is_exclusive, size_t *size) {
    const problem p = problem_of(in, values, op, axis);
    *size = (size_t)(cleave_count(*in) * number_size(p.result));
    char *results = malloc(*size + 1);
    term *terms = calloc((size_t)p.length + 1, sizeof *terms);
    for (int64_t sequence = 0; sequence < p.outer * p.inner; sequence++) {
        terms[0] = identity(&p);
        load_sequence(&p, sequence, terms + 1);
        scan_pieces(&p, terms + 1, 0, p.length, SPAN);
        for (int64_t i = 0; i < p.length; i++)
            store(&p, results, place(&p, sequence, p.length, i), terms[i + !is_exclusive]);
    }
    free(terms);
    return results;
}

char *oracle_segments(const cleave_view *in, const void *values, cleave_reduction op, int axis,
                      const int64_t *offsets, int64_t segments, size_t *size) {
    const problem p = problem_of(in, values, op, axis);
    *size = (size_t)(p.outer * segments * p.inner * number_size(p.result));
    char *results = malloc(*size + 1);
    term *terms = calloc((size_t)p.length + 1, sizeof *terms);
    for (int64_t sequence = 0; sequence < p.outer * p.inner; sequence++) {
        load_sequence(&p, sequence, terms);
        for (int64_t i = 0; i < segments; i++) {
            scan_pieces(&p, terms, offsets[i], offsets[i + 1], SPAN);
            store(&p, results, place(&p, sequence, segments, i),
                  offsets[i] < offsets[i + 1] ? terms[offsets[i + 1] - 1] : identity(&p));
        }
    }
    free(terms);
    return results;
}
