/* Sums in vectors of four doubles, or of eight with AVX-512. */
#include "ops/scan/cpu_sums.h"

#include "ops/base/loop.h"

typedef double doubles_4 __attribute__((vector_size(32), aligned(8), may_alias));

ALWAYS_INLINE void transpose_4(doubles_4 v[4]) {
    const doubles_4 a = __builtin_shufflevector(v[0], v[1], 0, 4, 2, 6);
    const doubles_4 b = __builtin_shufflevector(v[0], v[1], 1, 5, 3, 7);
    const doubles_4 c = __builtin_shufflevector(v[2], v[3], 0, 4, 2, 6);
    const doubles_4 d = __builtin_shufflevector(v[2], v[3], 1, 5, 3, 7);
    v[0] = __builtin_shufflevector(a, c, 0, 1, 4, 5);
    v[1] = __builtin_shufflevector(b, d, 0, 1, 4, 5);
    v[2] = __builtin_shufflevector(a, c, 2, 3, 6, 7);
    v[3] = __builtin_shufflevector(b, d, 2, 3, 6, 7);
}

#define LANES 4
#define SIZED(name) name##_4
#define TARGET
#define CLONES WIDE_VECTORS
#include "ops/scan/cpu_sums.inc"

#ifdef __x86_64__
typedef double doubles_8 __attribute__((vector_size(64), aligned(8), may_alias));

#define LANES 8
#define SIZED(name) name##_8
#define TARGET __attribute__((target("avx512f")))
#define CLONES

/* Exchanges single elements between rows, then pairs, then halves. */
TARGET ALWAYS_INLINE void transpose_8(doubles_8 v[8]) {
    doubles_8 a[8], b[8];
    for (int k = 0; k < 8; k += 2) {
        a[k] = __builtin_shufflevector(v[k], v[k + 1], 0, 8, 2, 10, 4, 12, 6, 14);
        a[k + 1] = __builtin_shufflevector(v[k], v[k + 1], 1, 9, 3, 11, 5, 13, 7, 15);
    }
    for (int i = 0; i < 4; i++) {
        const int k = i + (i & 2);
        b[k] = __builtin_shufflevector(a[k], a[k + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        b[k + 2] = __builtin_shufflevector(a[k], a[k + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    for (int k = 0; k < 4; k++) {
        v[k] = __builtin_shufflevector(b[k], b[k + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        v[k + 4] = __builtin_shufflevector(b[k], b[k + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

#include "ops/scan/cpu_sums.inc"
#endif

int64_t sum_in_vectors(number_type type, scan_state *s, int64_t position, const void *x, void *y,
                       int64_t count) {
#ifdef __x86_64__
    const int64_t length = 2 * SHORTEST_VECTOR_SUM;
    if (count >= length && __builtin_cpu_supports("avx512f"))
        return position % length == 0 ? sum_8(type, s, position, x, y, count)
                                      : sum_4(type, s, position, x, y, SHORTEST_VECTOR_SUM);
#endif
    return sum_4(type, s, position, x, y, count);
}
