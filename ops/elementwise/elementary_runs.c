/* SLEEF's `finz` functions are within one place, and round alike on every instruction set and
 * whatever a vector's other lanes hold. Its header declares only those for which a whole file is
 * compiled, so they are declared here. */
#include "ops/elementwise/elementary_runs.h"

#include "ops/base/loop.h"

typedef void (*any_function)(void);

/* One precision of one instruction set. `sweep` calls a function as the type that it has. */
typedef struct library {
    void (*sweep)(any_function function, bool is_binary, const run *r);
    any_function functions[OP_COUNT];
} library;

#define SLEEF(name, accuracy, family, lanes, set) Sleef_##family##_##name##lanes##_##accuracy##set
#define DECLARE_UNARY(op, name, target, vector, ...)                                               \
    target vector SLEEF(name, u10, __VA_ARGS__)(vector);
#define UNARY_ENTRY(op, name, ...) [OP_##op] = (any_function)SLEEF(name, u10, __VA_ARGS__),

/* The last elements fill part of a vector. */
#define DEFINE_LIBRARY(library_name, target, vector, real, ...)                                    \
    EACH_UNARY_ELEMENTARY(DECLARE_UNARY, target, vector, __VA_ARGS__)                              \
    target vector SLEEF(atan2, u10, __VA_ARGS__)(vector, vector);                                  \
    target vector SLEEF(hypot, u05, __VA_ARGS__)(vector, vector);                                  \
    target ALWAYS_INLINE void library_name##_step(any_function function, bool is_binary, run r,    \
                                                  size_t at, size_t bytes) {                       \
        vector a = {0}, b = {0};                                                                   \
        memcpy(&a, r.in[FIRST] + at, bytes);                                                       \
        if (is_binary)                                                                             \
            memcpy(&b, r.in[SECOND] + at, bytes);                                                  \
        a = is_binary ? ((vector(*)(vector, vector))function)(a, b)                                \
                      : ((vector(*)(vector))function)(a);                                          \
        memcpy(r.out + at, &a, bytes);                                                             \
    }                                                                                              \
    target static void library_name##_sweep(any_function function, bool is_binary,                 \
                                            const run *given) {                                    \
        const run r = *given;                                                                      \
        const size_t bytes = (size_t)r.count * sizeof(real), rest = bytes % sizeof(vector);        \
        for (size_t at = 0; at < bytes - rest; at += sizeof(vector))                               \
            library_name##_step(function, is_binary, r, at, sizeof(vector));                       \
        if (rest > 0)                                                                              \
            library_name##_step(function, is_binary, r, bytes - rest, rest);                       \
    }                                                                                              \
    static const library library_name = {                                                          \
        library_name##_sweep,                                                                      \
        {[OP_ATAN2] = (any_function)SLEEF(atan2, u10, __VA_ARGS__),                                \
         [OP_HYPOT] = (any_function)SLEEF(hypot, u05, __VA_ARGS__),                                \
         EACH_UNARY_ELEMENTARY(UNARY_ENTRY, __VA_ARGS__)}};

DEFINE_LIBRARY(one_float, , float, float, cinz, f1, purec)
DEFINE_LIBRARY(one_double, , double, double, cinz, d1, purec)

#if defined(__x86_64__)
typedef float float_8 __attribute__((vector_size(32)));
typedef double double_4 __attribute__((vector_size(32)));
typedef float float_16 __attribute__((vector_size(64)));
typedef double double_8 __attribute__((vector_size(64)));
#define AVX2 __attribute__((target("avx2,fma")))
#define AVX512 __attribute__((target("avx512f")))
DEFINE_LIBRARY(narrow_floats, AVX2, float_8, float, finz, f8, avx2)
DEFINE_LIBRARY(narrow_doubles, AVX2, double_4, double, finz, d4, avx2)
DEFINE_LIBRARY(broad_floats, AVX512, float_16, float, finz, f16, avx512f)
DEFINE_LIBRARY(broad_doubles, AVX512, double_8, double, finz, d8, avx512f)
static const library *const libraries[][2] = {
    {&one_float, &one_double}, {&narrow_floats, &narrow_doubles}, {&broad_floats, &broad_doubles}};
#elif defined(__aarch64__)
typedef float float_4 __attribute__((vector_size(16)));
typedef double double_2 __attribute__((vector_size(16)));
DEFINE_LIBRARY(narrow_floats, , float_4, float, finz, f4, advsimd)
DEFINE_LIBRARY(narrow_doubles, , double_2, double, finz, d2, advsimd)
static const library *const libraries[][2] = {{&one_float, &one_double},
                                              {&narrow_floats, &narrow_doubles}};
#else
static const library *const libraries[][2] = {{&one_float, &one_double}};
#endif

vector_width widest_vectors(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return NO_VECTORS;
    if (!__builtin_cpu_supports("avx512f"))
        return NARROW_VECTORS;
#endif
    return (vector_width)(COUNT_OF(libraries) - 1);
}

/* Between two magnitudes, some of SLEEF's functions overflow too soon. The C library takes over
 * there, in a precision that leaves only the last rounding. */
static const struct gap {
    long double (*function)(long double);
    float for_floats[2];
    double for_doubles[2];
} gaps[OP_COUNT] = {[OP_EXP] = {expl, .for_doubles = {709.78, 709.79}},
                    [OP_SINH] = {sinhl, {88, INFINITY}, {709, INFINITY}},
                    [OP_COSH] = {coshl, {88, INFINITY}, {709, INFINITY}},
                    [OP_ASINH] = {asinhl, {0x1p63f, INFINITY}, {0x1p511, INFINITY}},
                    [OP_ACOSH] = {acoshl, {0x1p63f, INFINITY}, {0x1p511, INFINITY}},
                    [OP_LOG1P] = {log1pl, {0x1p126f, INFINITY}, {0x1p1019, INFINITY}}};

typedef uint32_t float_bits;
typedef uint64_t double_bits;

/* logaddexp goes through its two functions in pieces of this length. */
#define PIECE_LENGTH 128

/* NOLINTBEGIN(bugprone-macro-parentheses): `real` is a type */
#define DEFINE_LOOPS(real, suffix)                                                                 \
    ALWAYS_INLINE bool is_in_gap_##real(real x, const real gap[2]) {                               \
        return (fabs##suffix(x) > gap[0]) & (fabs##suffix(x) <= gap[1]);                           \
    }                                                                                              \
    WIDEST_VECTORS static bool meets_gap_##real(const real *in, int64_t count,                     \
                                                const real gap[2]) {                               \
        real##_bits any = 0;                                                                       \
        for (int64_t i = 0; i < count; i++)                                                        \
            any |= (real##_bits)0 - is_in_gap_##real(in[i], gap);                                  \
        return any != 0;                                                                           \
    }                                                                                              \
    static void sweep_around_gap_##real(const library *l, opcode op, const run *r) {               \
        const real *in = (const real *)r->in[FIRST], *gap = gaps[op].for_##real##s;                \
        real *out = (real *)r->out;                                                                \
        if (gap[0] == 0 || !meets_gap_##real(in, r->count, gap)) {                                 \
            l->sweep(l->functions[op], op == OP_ATAN2 || op == OP_HYPOT, r);                       \
            return;                                                                                \
        }                                                                                          \
        for (int64_t at = 0, end = 0; at < r->count; at = ++end) {                                 \
            while (end < r->count && !is_in_gap_##real(in[end], gap))                              \
                end++;                                                                             \
            l->sweep(l->functions[op], false,                                                      \
                     &(run){(char *)(out + at), {(const char *)(in + at)}, end - at});             \
            if (end < r->count)                                                                    \
                out[end] = (real)gaps[op].function(in[end]);                                       \
        }                                                                                          \
    }                                                                                              \
    WIDE_VECTORS static void logaddexp_##real(const library *l, const run *r) {                    \
        real terms[PIECE_LENGTH];                                                                  \
        for (int64_t at = 0; at < r->count; at += PIECE_LENGTH) {                                  \
            const real *a = (const real *)r->in[FIRST] + at,                                       \
                       *b = (const real *)r->in[SECOND] + at;                                      \
            const run piece = {                                                                    \
                (char *)terms, {(char *)terms}, min64(PIECE_LENGTH, r->count - at)};               \
            for (int64_t i = 0; i < piece.count; i++)                                              \
                terms[i] = LOGADDEXP_GAP(a[i], b[i]);                                              \
            l->sweep(l->functions[OP_EXP], false, &piece);                                         \
            l->sweep(l->functions[OP_LOG1P], false, &piece);                                       \
            INDEPENDENT_STEPS                                                                      \
            for (int64_t i = 0; i < piece.count; i++)                                              \
                ((real *)r->out)[at + i] = LOGADDEXP_SUM(a[i], b[i], terms[i]);                    \
        }                                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
DEFINE_LOOPS(float, f)
DEFINE_LOOPS(double, )

void elementary_run(vector_width width, opcode op, number_type type, const run *r) {
    const bool is_double = type == NUMBER_FLOAT64;
    const library *l = libraries[width][is_double];
    if (op == OP_LOGADDEXP && is_double)
        logaddexp_double(l, r);
    else if (op == OP_LOGADDEXP)
        logaddexp_float(l, r);
    else if (is_double)
        sweep_around_gap_double(l, op, r);
    else
        sweep_around_gap_float(l, op, r);
}
