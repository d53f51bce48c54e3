/* Small arithmetic and layout helpers that every layer uses. */
#ifndef CLEAVE_CORE_BASE_H
#define CLEAVE_CORE_BASE_H

#include <cleave/status.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* For a function whose constant arguments should leave no switch in the caller's loop. Without an
 * optimiser every case would stay in every copy, and the build would take minutes. */
#if defined(__OPTIMIZE__) || defined(__CUDACC__)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE static inline
#endif

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define CACHE_LINE 64 /* of a CPU */

static inline CLEAVE_HOST_DEVICE int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline CLEAVE_HOST_DEVICE int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline CLEAVE_HOST_DEVICE int64_t abs64(int64_t a) {
    return a < 0 ? -a : a;
}

/* For a >= 0 and b > 0. */
static inline CLEAVE_HOST_DEVICE int64_t ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

static inline CLEAVE_HOST_DEVICE int64_t round_up(int64_t a, int64_t multiple) {
    return ceil_div(a, multiple) * multiple;
}

static inline int64_t gcd64(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/* Where piece `i` starts when `length` is cut into `pieces` whose lengths differ by at most one,
 * the longer ones first. */
static inline CLEAVE_HOST_DEVICE int64_t even_cut(int64_t length, int64_t pieces, int64_t i) {
    return length / pieces * i + min64(i, length % pieces);
}

/* A bijection that makes consecutive numbers look random. */
static inline CLEAVE_HOST_DEVICE uint64_t scramble(uint64_t value) {
    value *= 0x9E3779B97F4A7C15u;
    value = (value ^ value >> 32) * 0xD6E8FEB86659FD93u;
    return value ^ value >> 32;
}

/* The lowest member of a non-empty set of devices. */
static inline int lowest_bit(uint64_t set) {
    return __builtin_ctzll(set);
}

#endif
