/* A kernel's launcher, which hands its arguments to the library. Included by kernel.h. */
#ifndef CLEAVE_DETAIL_LAUNCHER_H
#define CLEAVE_DETAIL_LAUNCHER_H

#ifdef CLEAVE_GPU_PASS
#define CLEAVE_LAUNCHER_(...)
#else

// NOLINTBEGIN(bugprone-macro-parentheses)

// clang-format off
#if !defined(CLEAVE_GPU_VARIANTS)
#define CLEAVE_DECLARE_CUDA_(name)
#define CLEAVE_CUDA_OF_(name) NULL
#else
#define CLEAVE_DECLARE_CUDA_(name) CLEAVE_EXTERN_ cleave_status name##_cuda(const cleave_call *);
#define CLEAVE_CUDA_OF_(name) name##_cuda
#endif

#define CLEAVE_TAKE_VIEW(role, qualifier, type, name, ...) cleave_view name,
#define CLEAVE_TAKE_TOTAL CLEAVE_TAKE_VIEW
#define CLEAVE_TAKE_VALUE(role, qualifier, type, name, ...) type name,

#define CLEAVE_PREPARE_VIEW(role, qualifier, type, name, ...) \
    __extension__ const cleave_cut cleave_options_##name = {.size = sizeof(cleave_cut), __VA_ARGS__};
#define CLEAVE_PREPARE_TOTAL(role, qualifier, type, name, ...) \
    __extension__ const cleave_total cleave_options_##name = {.size = sizeof(cleave_total), __VA_ARGS__};
#define CLEAVE_PREPARE_VALUE(role, qualifier, type, name, ...) cleave_values_.name = name;

#define CLEAVE_GIVE_VIEW(role, qualifier, type, name, ...) {&name, &cleave_options_##name},
#define CLEAVE_GIVE_TOTAL CLEAVE_GIVE_VIEW
#define CLEAVE_GIVE_VALUE CLEAVE_NOTHING_

#define CLEAVE_PROTOTYPE_(name, ...) \
    CLEAVE_EXTERN_ cleave_status name(CLEAVE_FOR_(CLEAVE_TAKE_, __VA_ARGS__) \
                                      const cleave_options *cleave_options_)

/* C++ would warn about each member of a cut that is left out. */
#define CLEAVE_LAUNCHER_(name, ...) \
    CLEAVE_DECLARE_CUDA_(name) \
    static const cleave_kernel name##_kernel = {sizeof(cleave_kernel), #name, cleave_cpu_of_##name, \
                                                CLEAVE_CUDA_OF_(name)}; \
    CLEAVE_PROTOTYPE_(name, __VA_ARGS__); \
    _Pragma("GCC diagnostic push") \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
    CLEAVE_PROTOTYPE_(name, __VA_ARGS__) { \
        name##_values cleave_values_; \
        __builtin_memset((void *)&cleave_values_, 0, sizeof cleave_values_); \
        CLEAVE_FOR_(CLEAVE_PREPARE_, __VA_ARGS__) \
        const cleave_given_ cleave_views_[] = {CLEAVE_FOR_(CLEAVE_GIVE_, __VA_ARGS__){NULL, NULL}}; \
        return cleave_kernel_launch_(&cleave_signature_of_##name, &name##_kernel, cleave_views_, \
                                     &cleave_values_, cleave_options_); \
    } \
    _Pragma("GCC diagnostic pop")
// clang-format on

// NOLINTEND(bugprone-macro-parentheses)

#endif
#endif
