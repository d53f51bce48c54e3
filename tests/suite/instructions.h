/* What one GPU thread makes of a pair of 64-bit patterns. */
#ifndef CLEAVE_TESTS_SUITE_INSTRUCTIONS_H
#define CLEAVE_TESTS_SUITE_INSTRUCTIONS_H

#include "ops/base/kernel.h"

/* X(intrinsic, the same in plain C), of the uint64_t `a` and `b`, their low halves `x` and `y`,
 * and those bits as the doubles `p` and `q` and the floats `f` and `g`. */
#define INTEGER_INSTRUCTIONS(X)                                                                    \
    X(__umulhi(x, y), (uint64_t)x *y >> 32)                                                        \
    X(__mulhi((int)x, (int)y), (int64_t)(int32_t)x *(int32_t)y >> 32)                              \
    X(__umul64hi(a, b), __extension__(unsigned __int128) a *b >> 64)                               \
    X(__popcll(a), __builtin_popcountll(a))                                                        \
    X(__clzll((long long)a), a ? __builtin_clzll(a) : 64)                                          \
    X(__ffs((int)x), __builtin_ffs((int)x))                                                        \
    X(__brev(x), reversed(x))                                                                      \
    X(__byte_perm(x, y, y & 0x7777), permuted(x, y, y))                                            \
    X(__funnelshift_l(x, y, (unsigned)(a >> 32)),                                                  \
      (uint32_t)(((uint64_t)y << 32 | x) << (a >> 32 & 31) >> 32))                                 \
    X(__funnelshift_rc(x, y, y & 63),                                                              \
      (uint32_t)(((uint64_t)y << 32 | x) >> ((y & 63) < 32 ? y & 63 : 32)))                        \
    X(__dp4a(x, y, 7u), dot_of_bytes(x, y) + 7)                                                    \
    X(a / (b | 1), a / (b | 1))                                                                    \
    X((int)x % (int)(y >> 1 | 1), (int)x % (int)(y >> 1 | 1))                                      \
    X((int64_t)a >> (b & 63), (int64_t)a >> (b & 63))                                              \
    X((int8_t)(x >> 8) < (int16_t)y, (int8_t)(x >> 8) < (int16_t)y)

#define FLOAT_INSTRUCTIONS(X)                                                                      \
    X(p / q, p / q)                                                                                \
    X(f / g, f / g)                                                                                \
    X(sqrt(p), sqrt(p))                                                                            \
    X(fma(p, q, p), fma(p, q, p))                                                                  \
    X(fmaf(f, g, f), fmaf(f, g, f))                                                                \
    X(fmin(fabs(p), fabs(q)), isnan(p) ? fabs(q) : isnan(q) ? fabs(p) : fmin(fabs(p), fabs(q)))    \
    X(rint(p), rint(p))                                                                            \
    X(floorf(f), floorf(f))                                                                        \
    X((float)p, (float)p)                                                                          \
    X((float)a, (float)a)                                                                          \
    X((double)(int64_t)a, (double)(int64_t)a)                                                      \
    X(__double2int_rz(isnan(p) ? 0 : p),                                                           \
      isnan(p) ? 0 : (int32_t)fmax(INT32_MIN, fmin(p, INT32_MAX)))                                 \
    X(!(f >= g), !(f >= g))

#define COUNT_INSTRUCTION(...) +1 // NOLINT(bugprone-macro-parentheses): a term of a sum

typedef struct instruction_results {
    uint64_t a, b;
    uint64_t integers[INTEGER_INSTRUCTIONS(COUNT_INSTRUCTION)];
    double floats[FLOAT_INSTRUCTIONS(COUNT_INSTRUCTION)];
} instruction_results;

#define INSTRUCTION_INPUTS(results)                                                                \
    const uint64_t a = (results)->a, b = (results)->b;                                             \
    const uint32_t x = (uint32_t)a, y = (uint32_t)b;                                               \
    double p, q;                                                                                   \
    float f, g;                                                                                    \
    memcpy(&p, &a, sizeof p);                                                                      \
    memcpy(&q, &b, sizeof q);                                                                      \
    memcpy(&f, &x, sizeof f);                                                                      \
    memcpy(&g, &y, sizeof g)

CUDA_VARIANT(run_instructions);

#endif
