/* A kernel's CPU variant: loops that the compiler can vectorise. Included by kernel.h.
 *
 * Consecutive points of a row contribute to different *lanes*, which are combined at the end. That
 * fixes the order of a sum whatever the width of the vectors, so it needs no -ffast-math. */
#ifndef CLEAVE_DETAIL_CPU_H
#define CLEAVE_DETAIL_CPU_H

#ifdef CLEAVE_GPU_PASS
#define CLEAVE_CPU_VARIANT_(...)
#else

// NOLINTBEGIN(bugprone-macro-parentheses)

#define CLEAVE_LANES_ 128

// clang-format off
#ifdef __OPTIMIZE__
#define CLEAVE_INLINE_ static inline __attribute__((always_inline))
#else
#define CLEAVE_INLINE_ static inline
#endif

#define CLEAVE_LOOP_(name, variant, has_unit_strides, pointer, attributes) \
    attributes static void cleave_##variant##_of_##name( \
        const cleave_operand_ *operands_, const void *values_, const cleave_box_ *box_, \
        CLEAVE_ORIGINS_(pointer)) { \
        char *const origins_[] = {CLEAVE_ORIGINS_()}; \
        cleave_loop_of_##name(operands_, origins_, (const name##_values *)values_, *box_, \
                              has_unit_strides); \
    }

#if !defined(__OPTIMIZE__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CLEAVE_FAST_LOOPS_(name)
#define CLEAVE_FAST_LOOPS_OF_(name) NULL, NULL, NULL
#elif defined(__x86_64__) && !defined(__AVX2__)
#define CLEAVE_FAST_LOOPS_(name) \
    CLEAVE_LOOP_(name, avx2, true, char *__restrict, __attribute__((target("avx2")))) \
    CLEAVE_LOOP_(name, avx512, true, char *__restrict, \
                 __attribute__((target("avx512f,avx512vl,avx512dq,avx512bw"))))
#define CLEAVE_FAST_LOOPS_OF_(name) NULL, cleave_avx2_of_##name, cleave_avx512_of_##name
#else
#define CLEAVE_FAST_LOOPS_(name) CLEAVE_LOOP_(name, native, true, char *__restrict, )
#define CLEAVE_FAST_LOOPS_OF_(name) cleave_native_of_##name, NULL, NULL
#endif

#define CLEAVE_REDUCES_VIEW CLEAVE_NOTHING_
#define CLEAVE_REDUCES_VALUE CLEAVE_NOTHING_
#define CLEAVE_REDUCES_TOTAL(...) +1

#define CLEAVE_OPEN_VALUE CLEAVE_NOTHING_
#define CLEAVE_OPEN_VIEW CLEAVE_MAKE_ACCESSOR_
#define CLEAVE_OPEN_TOTAL(role, qualifier, type, name, ...) \
    CLEAVE_MAKE_ACCESSOR_(role, qualifier, type, name, ) \
    type cleave_lanes_##name[CLEAVE_LANES_]; \
    for (int64_t lane_ = 0; lane_ < CLEAVE_LANES_; lane_++) \
        __builtin_memcpy(&cleave_lanes_##name[lane_], &operands_[-1].identity, sizeof(type));

#define CLEAVE_LANE_VIEW CLEAVE_NOTHING_
#define CLEAVE_LANE_VALUE CLEAVE_NOTHING_
#define CLEAVE_LANE_TOTAL(role, qualifier, type, name, ...) \
    cleave_accessor_##name.total = &cleave_lanes_##name[lane_];

#define CLEAVE_CLOSE_VIEW CLEAVE_NOTHING_
#define CLEAVE_CLOSE_VALUE CLEAVE_NOTHING_
#define CLEAVE_CLOSE_TOTAL(role, qualifier, type, name, ...) \
    for (int64_t lane_ = 0; lane_ < lanes_ && cleave_accessor_##name.operand.count == 1; lane_++) { \
        type *total_ = (type *)(void *)cleave_accessor_##name.operand.origin; \
        *total_ = CLEAVE_COMBINE_(role, *total_, cleave_lanes_##name[lane_]); \
    }

#define CLEAVE_CPU_VARIANT_(name, dims, ...) \
    CLEAVE_INLINE_ void cleave_loop_of_##name( \
        const cleave_operand_ *operands_, char *const *origins_, const name##_values *values_, \
        const cleave_box_ box_, bool has_unit_strides_) { \
        const name##_values cleave_values_ __attribute__((unused)) = *values_; \
        const bool reduces_ = 0 CLEAVE_FOR_(CLEAVE_REDUCES_, __VA_ARGS__); \
        const int64_t row_ = box_.end[2] - box_.begin[2]; \
        const int64_t lanes_ = reduces_ && row_ > CLEAVE_LANES_ ? CLEAVE_LANES_ : row_; \
        CLEAVE_FOR_(CLEAVE_OPEN_, __VA_ARGS__) \
        for (int64_t i_ = box_.begin[0]; i_ < box_.end[0]; i_++) \
            for (int64_t j_ = box_.begin[1]; j_ < box_.end[1]; j_++) \
                for (int64_t k_ = box_.begin[2]; k_ < box_.end[2]; k_ += lanes_) { \
                    const int64_t count_ = box_.end[2] - k_ < lanes_ ? box_.end[2] - k_ : lanes_; \
                    for (int64_t lane_ = 0; lane_ < count_; lane_++) { \
                        CLEAVE_FOR_(CLEAVE_LANE_, __VA_ARGS__) \
                        CLEAVE_POINT_(name, dims, i_, j_, k_ + lane_, __VA_ARGS__); \
                    } \
                } \
        CLEAVE_FOR_(CLEAVE_CLOSE_, __VA_ARGS__) \
    } \
    CLEAVE_LOOP_(name, general, false, char *, ) \
    CLEAVE_LOOP_(name, unit, true, char *, ) \
    CLEAVE_FAST_LOOPS_(name) \
    static cleave_status cleave_cpu_of_##name(const cleave_call *call_) { \
        static const cleave_loops_ loops_ = {cleave_general_of_##name, cleave_unit_of_##name, \
                                             CLEAVE_FAST_LOOPS_OF_(name)}; \
        return cleave_kernel_run_(call_, &cleave_signature_of_##name, &loops_); \
    }
// clang-format on

// NOLINTEND(bugprone-macro-parentheses)

#endif
#endif
