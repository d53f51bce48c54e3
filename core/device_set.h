/* A set of a job's devices: a range of any length, or some of 64 consecutive devices. That covers
 * what a mask or a range can name, and every subset of one rank's devices. */
#ifndef CLEAVE_CORE_DEVICE_SET_H
#define CLEAVE_CORE_DEVICE_SET_H

#include "core/base.h"

#include <cleave/runtime.h>

/* Equal sets have equal members. Zeroed, it is empty. */
typedef struct device_set {
    int first, count;
    uint64_t bits; /* 0 for a range; otherwise bit i stands for device first + i */
} device_set;

static inline device_set device_set_of_range(cleave_device_range range) {
    return range.count > 0 ? (device_set){range.first, range.count, 0} : (device_set){0, 0, 0};
}

/* Bit i stands for device base + i. */
static inline device_set device_set_of_bits(int base, uint64_t bits) {
    if (!bits)
        return (device_set){0, 0, 0};
    int skipped = lowest_bit(bits);
    bits >>= skipped;
    return (device_set){base + skipped, __builtin_popcountll(bits), bits & (bits + 1) ? bits : 0};
}

/* What a caller names by a mask or else a range, in a job with these devices. */
static inline device_set device_set_named(cleave_devices mask, cleave_device_range range,
                                          cleave_device_range job) {
    if (mask == CLEAVE_ALL_DEVICES)
        return device_set_of_range(job);
    return mask ? device_set_of_bits(0, mask) : device_set_of_range(range);
}

/* The number after its last member. */
static inline int device_set_end(device_set set) {
    return set.first + (set.bits ? 64 - __builtin_clzll(set.bits) : set.count);
}

static inline cleave_device_range device_set_range_around(device_set set) {
    return (cleave_device_range){set.first, device_set_end(set) - set.first};
}

static inline bool device_set_has(device_set set, int which) {
    return which >= set.first && which < device_set_end(set) &&
           (!set.bits || (set.bits >> (which - set.first) & 1));
}

static inline int device_set_nth(device_set set, int64_t n) {
    if (!set.bits)
        return set.first + (int)n;
    for (; n > 0; n--)
        set.bits &= set.bits - 1;
    return set.first + lowest_bit(set.bits);
}

/* Its members among the 64 devices from `base` on, as bits. */
static inline uint64_t device_set_bits_from(device_set set, int base) {
    int low = (int)max64(set.first - base, 0), high = (int)min64(device_set_end(set) - base, 64);
    if (low >= high)
        return 0;
    if (!set.bits)
        return UINT64_MAX >> (64 - (high - low)) << low;
    return low > 0 ? set.bits << low : set.bits >> (base - set.first);
}

static inline device_set device_set_common(device_set a, device_set b) {
    if (a.bits || b.bits) {
        int base = a.bits ? a.first : b.first;
        return device_set_of_bits(base,
                                  device_set_bits_from(a, base) & device_set_bits_from(b, base));
    }
    int first = (int)max64(a.first, b.first);
    return device_set_of_range(
        (cleave_device_range){first, (int)min64(a.first + a.count, b.first + b.count) - first});
}

static inline device_set device_set_within(device_set set, cleave_device_range range) {
    return device_set_common(set, device_set_of_range(range));
}

static inline bool device_set_equal(device_set a, device_set b) {
    return a.first == b.first && a.count == b.count && a.bits == b.bits;
}

/* The member after `member`, or -1. */
static inline int device_set_next(device_set set, int member) {
    if (member + 1 == device_set_end(set))
        return -1;
    return member + 1 + (set.bits ? lowest_bit(set.bits >> (member + 1 - set.first)) : 0);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_DEVICE(which, set)                                                                \
    for (int which = (set).count > 0 ? (set).first : -1; which >= 0;                               \
         which = device_set_next(set, which))
// NOLINTEND(bugprone-macro-parentheses)

#endif
