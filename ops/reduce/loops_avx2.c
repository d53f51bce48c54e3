/* The inner loops, for AVX2. */
#include "ops/reduce/loops.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>

#define LOOP_TABLE avx2_loops
#define LOOP_TARGET __attribute__((target("avx2")))

/* Comparing floats as floats takes a third of the instructions that their keys do, but compilers
 * will not vectorise it for fear of NaNs. `s` is the intrinsics' suffix. */
#define DEFINE_FLOAT_LEAST(name, type, vector, s, nan_key)                                         \
    static widest_key name##_least(const void *elements, int64_t count, int64_t flip);             \
    LOOP_TARGET static widest_key name##_least_as_float(const void *elements, int64_t count,       \
                                                        int64_t flip) {                            \
        enum {                                                                                     \
            WIDTH = sizeof(vector) / sizeof(type),                                                 \
            STEP = 8 * WIDTH                                                                       \
        };                                                                                         \
        if (count < STEP)                                                                          \
            return name##_least(elements, count, flip);                                            \
        const vector sign = _mm256_set1_##s(flip ? (type)-0.0 : 0);                                \
        vector least = _mm256_set1_##s(INFINITY), nans = _mm256_setzero_##s();                     \
        for (int64_t i = 0; i < count; i += STEP) {                                                \
            const type *x = (const type *)elements + min64(i, count - STEP);                       \
            prefetch_ahead(x, STEP * sizeof *x);                                                   \
            for (const type *stop = x + STEP; x < stop; x += (ptrdiff_t)4 * WIDTH) {               \
                vector v[4];                                                                       \
                for (int64_t k = 0; k < 4; k++)                                                    \
                    v[k] = _mm256_xor_##s(_mm256_loadu_##s(x + k * WIDTH), sign);                  \
                nans =                                                                             \
                    _mm256_or_##s(nans, _mm256_or_##s(_mm256_cmp_##s(v[0], v[1], _CMP_UNORD_Q),    \
                                                      _mm256_cmp_##s(v[2], v[3], _CMP_UNORD_Q)));  \
                least = _mm256_min_##s(least, _mm256_min_##s(_mm256_min_##s(v[0], v[1]),           \
                                                             _mm256_min_##s(v[2], v[3])));         \
            }                                                                                      \
        }                                                                                          \
        type lowest = least[0];                                                                    \
        for (int k = 1; k < WIDTH; k++)                                                            \
            lowest = least[k] < lowest ? least[k] : lowest;                                        \
        return _mm256_movemask_##s(nans) ? (nan_key) : name##_key(lowest, 0);                      \
    }

DEFINE_FLOAT_LEAST(FLOAT32, float, __m256, ps, INT32_MIN)
DEFINE_FLOAT_LEAST(FLOAT64, double, __m256d, pd, INT64_MIN)

LOOP_TARGET static inline __m256 load_halves(const char *low, const char *high) {
    return _mm256_loadu2_m128((const float *)high, (const float *)low);
}

/* Each step of 4 rows prefetches its share of the lines that the next columns will need. */
LOOP_TARGET static inline void prefetch_columns(const char *from, int64_t offset, int64_t stride) {
    for (int64_t k = 0; k < 4; k++)
        __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)(offset + k * stride)), 0,
                           2); // NOLINT
}

LOOP_TARGET static void turn_words(char *restrict to, int64_t pitch, const char *restrict from,
                                   int64_t stride, int64_t rows, int64_t ahead) {
    for (int64_t row = 0; row < rows; row += 4, to += 4 * pitch, from += 4 * sizeof(float)) {
        prefetch_columns(from, ahead + row % 16 * stride, stride);
        for (int64_t column = 0; column < 16; column += 8) {
            __m256 v[4];
            for (int64_t k = 0; k < 4; k++)
                v[k] = load_halves(from + (column + k) * stride, from + (column + k + 4) * stride);
            __m256 a = _mm256_unpacklo_ps(v[0], v[1]), b = _mm256_unpacklo_ps(v[2], v[3]);
            __m256 c = _mm256_unpackhi_ps(v[0], v[1]), d = _mm256_unpackhi_ps(v[2], v[3]);
            _mm256_storeu_ps((float *)to + column, _mm256_shuffle_ps(a, b, 0x44));
            _mm256_storeu_ps((float *)(to + pitch) + column, _mm256_shuffle_ps(a, b, 0xEE));
            _mm256_storeu_ps((float *)(to + 2 * pitch) + column, _mm256_shuffle_ps(c, d, 0x44));
            _mm256_storeu_ps((float *)(to + 3 * pitch) + column, _mm256_shuffle_ps(c, d, 0xEE));
        }
    }
}

LOOP_TARGET static void turn_long_words(char *restrict to, int64_t pitch, const char *restrict from,
                                        int64_t stride, int64_t rows, int64_t ahead) {
    for (int64_t row = 0; row < rows; row += 2, to += 2 * pitch, from += 2 * sizeof(double)) {
        if (row % 4 == 0)
            prefetch_columns(from, ahead + row % 8 * stride, stride);
        __m256d v[4];
        for (int64_t k = 0; k < 4; k++) {
            const char *low = from + (k + (k & 2)) * stride;
            v[k] = _mm256_castps_pd(load_halves(low, low + 2 * stride));
        }
        _mm256_storeu_pd((double *)to, _mm256_unpacklo_pd(v[0], v[1]));
        _mm256_storeu_pd((double *)to + 4, _mm256_unpacklo_pd(v[2], v[3]));
        _mm256_storeu_pd((double *)(to + pitch), _mm256_unpackhi_pd(v[0], v[1]));
        _mm256_storeu_pd((double *)(to + pitch) + 4, _mm256_unpackhi_pd(v[2], v[3]));
    }
}

#define LOOP_TURNS turn_words, turn_long_words
#define LOOP_LEAST(name)                                                                           \
    (NUMBER_##name == NUMBER_FLOAT32   ? FLOAT32_least_as_float                                    \
     : NUMBER_##name == NUMBER_FLOAT64 ? FLOAT64_least_as_float                                    \
                                       : name##_least)
#include "ops/reduce/loop_bodies.h"
#endif
