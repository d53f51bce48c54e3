/* Cleave computes in the standard floating-point mode: round to nearest, subnormal numbers, and no
 * traps. A thread of the program's may be in any other, and gets it back. */
#ifndef CLEAVE_CORE_FLOAT_MODE_H
#define CLEAVE_CORE_FLOAT_MODE_H

#include <fenv.h>
#include <fpu_control.h>
#include <stdbool.h>

/* Setting the mode is slow, and asking is not. */
static inline bool float_mode_is_standard(void) {
#ifdef __SSE__
    const unsigned raised_flags = 0x3F, standard = 0x1F80;
    if ((__builtin_ia32_stmxcsr() & ~raised_flags) != standard)
        return false;
#endif
    fpu_control_t control;
    _FPU_GETCW(control);
    return control == _FPU_DEFAULT;
}

/* For a worker, after code of the program's has run on it. */
static inline void float_mode_reset(void) {
    if (!float_mode_is_standard())
        fesetenv(FE_DFL_ENV);
}

/* What the program's own kernels start in. */
typedef struct float_mode {
    bool is_special;
    fenv_t environment;
} float_mode;

/* The caller's, but without traps. */
static inline float_mode float_mode_inherit(void) {
    fenv_t callers;
    feholdexcept(&callers);
    float_mode mode = {.is_special = !float_mode_is_standard()};
    fegetenv(&mode.environment);
    fesetenv(&callers);
    return mode;
}

/* From the standard mode, and until float_mode_reset. */
static inline void float_mode_enter(const float_mode *mode) {
    if (mode->is_special)
        fesetenv(&mode->environment);
}

typedef struct float_scope {
    bool has_switched;
    fenv_t callers;
} float_scope;

static inline void float_scope_begin(float_scope *scope) {
    scope->has_switched = !float_mode_is_standard();
    if (scope->has_switched) {
        fegetenv(&scope->callers);
        fesetenv(FE_DFL_ENV);
    }
}

static inline void float_scope_end(const float_scope *scope) {
    if (scope->has_switched)
        fesetenv(&scope->callers);
}

/* Holds until the enclosing block is left. The compiler does not know that arithmetic depends on
 * the mode, so the block should take its numbers from memory and leave its results there. */
#define USE_STANDARD_FLOAT_MODE()                                                                  \
    float_scope standard_floats __attribute__((cleanup(float_scope_end)));                         \
    float_scope_begin(&standard_floats)

#endif
