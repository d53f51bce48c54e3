/* Sorting in plain serial code, to compare with. */
#include "tests/support/sorting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    bool is_last;   /* NaN or NaT */
    double real;    /* floats */
    uint64_t whole; /* integers, offset by 2^63 if signed; for cleave_sort, 0 for -0.0 */
    int64_t position;
} entry;

static double from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent == 31  ? (fraction > 0 ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static entry read_entry(cleave_kind kind, size_t size, const char *value, bool zeros_are_equal) {
    union {
        uint64_t bits;
        float single;
        double twice;
    } raw = {0};
    memcpy(&raw, value, size);
    if (kind == CLEAVE_KIND_FLOAT) {
        double real = size == 8 ? raw.twice : size == 4 ? raw.single : from_half(raw.bits);
        return isnan(real) ? (entry){.is_last = true}
                           : (entry){.real = real, .whole = zeros_are_equal || !signbit(real)};
    }
    uint64_t whole = raw.bits << (64 - 8 * size);
    if (kind != CLEAVE_KIND_UINT && kind != CLEAVE_KIND_BOOL)
        whole += (uint64_t)1 << 63;
    bool is_time = kind == CLEAVE_KIND_DATETIME || kind == CLEAVE_KIND_TIMEDELTA;
    return (entry){.is_last = is_time && whole == 0, .whole = whole};
}

static int compare_entries(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (a->is_last != b->is_last)
        return a->is_last ? 1 : -1;
    if (a->real != b->real)
        return a->real > b->real ? 1 : -1;
    if (a->whole != b->whole)
        return a->whole > b->whole ? 1 : -1;
    return (a->position > b->position) - (a->position < b->position);
}

void *reference_sort(const cleave_dtype *dtype, const void *values, int64_t count, bool positions) {
    size_t size = (size_t)cleave_dtype_size(dtype), out_size = positions ? sizeof(int64_t) : size;
    const char *bytes = values;
    entry *entries = calloc((size_t)count + 1, sizeof *entries);
    char *result = calloc((size_t)count + 1, out_size);
    if (!entries || !result)
        abort();
    for (int64_t i = 0; i < count; i++) {
        entries[i] =
            read_entry(cleave_dtype_kind(dtype), size, bytes + (size_t)i * size, positions);
        entries[i].position = i;
    }
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    for (int64_t i = 0; i < count; i++) {
        const void *from = positions ? (const char *)&entries[i].position
                                     : bytes + (size_t)entries[i].position * size;
        memcpy(result + (size_t)i * out_size, from, out_size);
    }
    free(entries);
    return result;
}

int reference_compare(const cleave_dtype *dtype, const void *a, const void *b) {
    const char *first = a, *second = b;
    cleave_kind kind = cleave_dtype_kind(dtype);
    int64_t size = cleave_dtype_size(dtype);
    int count, outcome = 0;
    const int64_t *shape;
    if (kind == CLEAVE_KIND_BYTES || kind == CLEAVE_KIND_VOID)
        return memcmp(a, b, (size_t)size);
    if (kind == CLEAVE_KIND_RECORD) {
        const cleave_member *m = cleave_dtype_members(dtype, &count);
        for (int i = 0; outcome == 0 && i < count; i++)
            outcome = reference_compare(m[i].dtype, first + m[i].offset, second + m[i].offset);
        return outcome;
    }
    if (kind == CLEAVE_KIND_SUBARRAY || kind == CLEAVE_KIND_UNICODE) {
        const cleave_dtype *element = kind == CLEAVE_KIND_UNICODE
                                          ? CLEAVE_UINT32
                                          : cleave_dtype_element(dtype, &count, &shape);
        for (int64_t at = 0; outcome == 0 && at < size; at += cleave_dtype_size(element))
            outcome = reference_compare(element, first + at, second + at);
        return outcome;
    }
    entry x = read_entry(kind, (size_t)size, a, true), y = read_entry(kind, (size_t)size, b, true);
    return compare_entries(&x, &y);
}

static int compare_positions(const void *first, const void *second, void *context) {
    const reference_keys *keys = context;
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    for (int k = 0; k < keys->count; k++) {
        const char *values = keys->values[k];
        int64_t size = cleave_dtype_size(keys->dtypes[k]);
        int outcome = reference_compare(keys->dtypes[k], values + a * size, values + b * size);
        if (outcome != 0)
            return (outcome > 0) == keys->descending ? -1 : 1;
    }
    return (a > b) - (a < b);
}

int64_t *reference_order(const reference_keys *keys, int ndim, const int64_t *shape, int axis) {
    int64_t count = 1, step = 1, length = shape[axis];
    for (int d = 0; d < ndim; d++) {
        count *= shape[d];
        step *= d > axis ? shape[d] : 1;
    }
    int64_t *order = calloc((size_t)count + 1, sizeof *order);
    int64_t *line = calloc((size_t)length + 1, sizeof *line);
    if (!order || !line)
        abort();
    for (int64_t first = 0; first < count; first++) {
        if (first / step % length != 0)
            continue;
        for (int64_t i = 0; i < length; i++)
            line[i] = first + i * step;
        qsort_r(line, (size_t)length, sizeof *line, compare_positions, (void *)keys);
        for (int64_t i = 0; i < length; i++)
            order[first + i * step] = line[i];
    }
    free(line);
    return order;
}

void *reference_take(const cleave_dtype *dtype, const void *values, const int64_t *order,
                     int64_t count) {
    size_t size = (size_t)cleave_dtype_size(dtype);
    char *taken = calloc((size_t)count + 1, size);
    if (!taken)
        abort();
    for (int64_t i = 0; i < count; i++)
        memcpy(taken + (size_t)i * size, (const char *)values + (size_t)order[i] * size, size);
    return taken;
}
