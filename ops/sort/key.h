/* Every type is sorted as unsigned keys that keep its order, so one sort serves them all. */
#ifndef CLEAVE_OPS_SORT_KEY_H
#define CLEAVE_OPS_SORT_KEY_H

#include "core/base.h"

#include <cleave/dtype.h>

typedef struct key_format {
    int bytes;
    uint64_t mask, sign;
    uint64_t flip;          /* bits inverted in every value */
    uint64_t negative_flip; /* and in those with the sign bit */
    uint64_t rotation;      /* this many lowest patterns go last instead: NaT, or negative NaNs */
    uint64_t infinity;      /* if not 0, both zeros get one key, and so do all NaNs */
} key_format;

static inline CLEAVE_HOST_DEVICE uint64_t key_of(key_format f, uint64_t bits) {
    if (f.infinity) {
        uint64_t magnitude = bits & ~f.sign;
        bits = magnitude > f.infinity ? f.sign - 1 : magnitude == 0 ? 0 : bits;
    }
    uint64_t negative = 0 - (bits >> (8 * f.bytes - 1));
    return ((bits ^ f.flip ^ (negative & f.negative_flip)) - f.rotation) & f.mask;
}

/* The inverse, for a format that merges no values. */
static inline CLEAVE_HOST_DEVICE uint64_t bits_of(key_format f, uint64_t key) {
    uint64_t bits = ((key + f.rotation) & f.mask) ^ f.flip;
    uint64_t negative = 0 - (bits >> (8 * f.bytes - 1));
    return bits ^ (negative & f.negative_flip);
}

static inline CLEAVE_HOST_DEVICE uint64_t load_bits(const void *from, int bytes) {
    return bytes == 8   ? *(const uint64_t *)from
           : bytes == 4 ? *(const uint32_t *)from
           : bytes == 2 ? *(const uint16_t *)from
                        : *(const uint8_t *)from;
}

static inline CLEAVE_HOST_DEVICE void store_bits(void *to, int bytes, uint64_t bits) {
    if (bytes == 8)
        *(uint64_t *)to = bits;
    else if (bytes == 4)
        *(uint32_t *)to = (uint32_t)bits;
    else if (bytes == 2)
        *(uint16_t *)to = (uint16_t)bits;
    else
        *(uint8_t *)to = (uint8_t)bits;
}

#ifndef __cplusplus
/* Calls `function` with the element's size as a constant, so that each size gets its own loop. */
#define WITH_SIZE(bytes, function, ...)                                                            \
    ((bytes) == 8   ? function(8, __VA_ARGS__)                                                     \
     : (bytes) == 4 ? function(4, __VA_ARGS__)                                                     \
     : (bytes) == 2 ? function(2, __VA_ARGS__)                                                     \
                    : function(1, __VA_ARGS__))

/* Whether the type is a boolean, an integer, a float or a time. Others need words.h. */
bool has_key_format(const cleave_dtype *dtype);

/* Whether equal values of such a type may differ in their bits. */
bool has_equal_patterns(const cleave_dtype *dtype);

key_format key_format_of(const cleave_dtype *dtype, bool merges_equals);

/* The format whose keys are in the opposite order. */
key_format key_format_reversed(key_format f);

void keys_encode(key_format f, uint64_t *keys, const void *from, int64_t stride, int64_t count);
void keys_decode(key_format f, void *to, int64_t stride, const uint64_t *keys, int64_t count);
#endif

#endif
