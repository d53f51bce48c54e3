/* The caller's floating-point mode neither changes operations' results nor is changed. The tests
 * themselves do no arithmetic while it is in force. */
#include "tests/job/support.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#define COUNT 40000

static void round_up_always(void) {
    fesetround(FE_UPWARD);
}

static void round_to_zero(void) {
    fesetround(FE_TOWARDZERO);
}

static void trap_everything(void) {
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
}

/* As a program that is linked with -ffast-math does. */
static void flush_subnormals(void) {
#if defined(__SSE__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1u << 24);
#endif
}

static void (*const modes[])(void) = {round_up_always, round_to_zero, trap_everything,
                                      flush_subnormals};

static void mix_in(uint64_t *digest, cleave_view view) {
    static uint8_t bytes[COUNT * sizeof(double)];
    size_t size = (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype));
    OK(cleave_read(view, bytes, size));
    for (size_t i = 0; i < size; i++)
        *digest = scramble(*digest + bytes[i]);
}

#define RESULT(function, ...)                                                                      \
    do {                                                                                           \
        out = (cleave_view){0};                                                                    \
        OK(function(&out, __VA_ARGS__, NULL));                                                     \
        mix_in(&digest, out);                                                                      \
    } while (0)

/* Inexact, subnormal, overflowing and invalid results, in kernels and in scalars. */
static uint64_t compute(cleave_runtime *rt) {
    uint64_t digest = 0;
    cleave_view x, out, index = make_vector(rt, CLEAVE_INT64, COUNT, 7, NULL);
    OK(cleave_arange(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32), cleave_float(0.1),
                     cleave_float(0.4), cleave_float(0.1), &x, NULL));
    mix_in(&digest, x);
    RESULT(cleave_multiply, x, cleave_float(1e-40));
    RESULT(cleave_add, x, cleave_float(1e300));
    RESULT(cleave_add, x, cleave_int(INT32_MAX));
    OK(cleave_assign(cleave_at(x, 0, 0), cleave_float(1e-40), NULL));
    RESULT(cleave_pow, x, cleave_float(0.7));
    RESULT(cleave_reduce, cleave_rows(x, 0, 0), CLEAVE_MEAN, CLEAVE_ALL_AXES);
    x = make_vector(rt, CLEAVE_FLOAT64, COUNT, 7, NULL);
    OK(cleave_random_normal(x, 1, NULL));
    OK(cleave_random_permutation(index, 2, NULL));
    RESULT(cleave_divide, x, cleave_int(3));
    RESULT(cleave_divide, x, cleave_int(0));
    RESULT(cleave_sqrt, x);
    RESULT(cleave_cast, x, CLEAVE_FLOAT16);
    OK(cleave_assign(out, cleave_float(1e-7), NULL));
    mix_in(&digest, out);
    RESULT(cleave_reduce, x, CLEAVE_SUM, CLEAVE_ALL_AXES);
    RESULT(cleave_gather, x, index, 0);
    RESULT(cleave_multiply, x, cleave_float(1e-310));
    cleave_view tiny = out;
    RESULT(cleave_sort, tiny);
    OK(cleave_scatter_add(x, index, tiny, 0, NULL));
    mix_in(&digest, x);
    return digest;
}

static uint64_t compute_with(const cleave_config *config) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(config, &rt));
    uint64_t digest = compute(rt);
    OK(cleave_runtime_destroy(rt));
    return digest;
}

static void check_modes(const cleave_config *config) {
    uint64_t expected = compute_with(config);
    for (int i = 0; i < COUNT_OF(modes); i++) {
        femode_t before, after;
        memset(&before, 0, sizeof before);
        memset(&after, 0, sizeof after);
        feclearexcept(FE_ALL_EXCEPT);
        modes[i]();
        fegetmode(&before);
        uint64_t digest = compute_with(config);
        fegetmode(&after);
        fesetenv(FE_DFL_ENV);
        assert_int_equal(digest, expected);
        assert_memory_equal(&before, &after, sizeof before);
    }
}

TEST_IN_CHILD(results_do_not_depend_on_the_callers_mode) {
    check_modes(&CLEAVE_CONFIG(.devices = "host"));
    check_modes(&CLEAVE_CONFIG(.devices = "emu:3", .device_memory = 300 * KIB));
    check_modes(&CLEAVE_CONFIG(.devices = "emu:2", .policy = "starpu:dmda"));
}

static cleave_status change_the_mode(const cleave_call *call) {
    (void)call;
    round_up_always();
    flush_subnormals();
    return CLEAVE_OK;
}

TEST_IN_CHILD(a_kernel_cannot_change_the_mode_of_the_next) {
    cleave_runtime *rt = start_on("host", 1);
    cleave_view x = make_vector(rt, CLEAVE_FLOAT64, 1, 0, (double[]){1}), out = {0};
    const cleave_buffer *held;
    OK(cleave_acquire(x, CLEAVE_INOUT, &held)); /* so that one turn runs both tasks */
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &(cleave_kernel)CLEAVE_KERNEL(.cpu = change_the_mode),
                                  CLEAVE_ARGS(cleave_inout(x))),
                     NULL));
    OK(cleave_divide(&out, x, cleave_int(3), NULL));
    cleave_release(held);
    HOLDS(out, double, 0x1.5555555555555p-2);
    OK(cleave_runtime_destroy(rt));
}

/* From its parameters 1 and 1e-310. */
static cleave_status divide_in_own_mode(const cleave_call *call) {
    const double *given = call->params;
    double *results = call->args[0].data;
    results[0] = given[0] / 3;
    results[1] = given[1] / 2;
    results[2] = given[0] / (given[0] - 1);
    return CLEAVE_OK;
}

TEST_IN_CHILD(own_kernels_inherit_the_creators_mode_without_traps) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = divide_in_own_mode);
    static const double given[] = {1, 1e-310};
    for (int i = 0; i < COUNT_OF(modes); i++)
        if (modes[i] != round_to_zero)
            modes[i]();
    cleave_runtime *rt = start_on("host", 2);
    fesetenv(FE_DFL_ENV);
    cleave_view x = make_vector(rt, CLEAVE_FLOAT64, 3, 1, NULL);
    OK(cleave_submit(
        rt, &CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(given), CLEAVE_ARGS(cleave_out(x))),
        NULL));
    HOLDS(x, double, 0x1.5555555555556p-2, 0, INFINITY);
    OK(cleave_runtime_destroy(rt));
}

UNIT_MAIN(cmocka_unit_test(results_do_not_depend_on_the_callers_mode),
          cmocka_unit_test(own_kernels_inherit_the_creators_mode_without_traps),
          cmocka_unit_test(a_kernel_cannot_change_the_mode_of_the_next))
