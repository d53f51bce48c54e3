/* Kernels that have no GPU variant. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static cleave_status do_nothing(const cleave_call *call) {
    (void)call;
    return CLEAVE_OK;
}

static const cleave_kernel lonely = CLEAVE_KERNEL(.name = "lonely", .cpu = do_nothing);

static bool has_gpus(const cleave_runtime *rt) {
    return cleave_devices_of_kind(rt, CLEAVE_DEVICE_CUDA) != 0;
}

static cleave_status launch_lonely(void *view) {
    const cleave_view *x = view;
    return cleave_launch(cleave_runtime_of(*x),
                         &CLEAVE_TASK(.kernel = &lonely, CLEAVE_ARGS(cleave_inout(*x))), NULL);
}

static void submit_what_is_no_fallback(cleave_view x) {
    cleave_runtime *rt = cleave_runtime_of(x);
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &lonely, .on_host = true), NULL));
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &idle_kernel), NULL));
    OK(CLEAVE_FILL(x, 1, NULL));
}

static void fallbacks_are_counted_in_replays_too(void **state) {
    cleave_view x = make_counting(*state, 6, 3);
    cleave_recording *recording;
    submit_what_is_no_fallback(x);
    assert_int_equal(settled_stats(*state).host_fallbacks, 0);
    OK(cleave_record(*state, launch_lonely, &x, &recording));
    OK(cleave_replay(recording, 4, NULL));
    assert_int_equal(settled_stats(*state).host_fallbacks, has_gpus(*state) ? 3 * 5 : 0);
}

static void beside_a_listed_host_only_the_gpus_parts_fall_back(void **state) {
    if (!has_gpus(*state))
        skip();
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host+cuda:0"));
    cleave_view x = make_counting(rt, 6, 6);
    OK(launch_lonely(&x));
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &lonely, .devices = CLEAVE_ON(0)), NULL));
    assert_int_equal(settled_stats(rt).host_fallbacks, 3);
}

static void check_mode_warns_once_for_each_kernel(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.check = 1));
    cleave_view x = make_counting(rt, 6, 3);
    submit_what_is_no_fallback(x);
    assert_null(cleave_warning(rt, 0));
    OK(launch_lonely(&x));
    OK(cleave_wait(rt));
    if (has_gpus(rt))
        assert_string_equal(cleave_warning(rt, 0),
                            "kernel 'lonely' has no cuda variant, so its tasks run on a CPU");
    assert_null(cleave_warning(rt, has_gpus(rt)));
    assert_null(cleave_warning(rt, -1));
    assert_null(cleave_warning(NULL, 0));
}

/* What two launches and a replay write to stderr. */
static const char *printed_by_launches(cleave_runtime *rt) {
    static char text[256];
    cleave_view x = make_counting(rt, 6, 3);
    cleave_recording *recording;
    FILE *capture = tmpfile();
    int real = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
    bool has_run = launch_lonely(&x) == CLEAVE_OK &&
                   cleave_record(rt, launch_lonely, &x, &recording) == CLEAVE_OK &&
                   cleave_replay(recording, 2, NULL) == CLEAVE_OK && cleave_wait(rt) == CLEAVE_OK;
    dup2(real, STDERR_FILENO);
    close(real);
    assert_int_equal(fseek(capture, 0, SEEK_SET), 0);
    text[fread(text, 1, sizeof text - 1, capture)] = '\0';
    fclose(capture);
    assert_true(has_run);
    return text;
}

static void the_warning_is_printed_only_if_the_environment_asks_for_checks(void **state) {
    assert_string_equal(printed_by_launches(restart_with(state, &CLEAVE_CONFIG(.check = 1))), "");
    OK(cleave_runtime_destroy(*state));
    assert_int_equal(setenv("CLEAVE_CHECK", "1", 1), 0);
    assert_int_equal(runtime_setup(state), 0);
    assert_int_equal(unsetenv("CLEAVE_CHECK"), 0);
    assert_string_equal(
        printed_by_launches(*state),
        has_gpus(*state)
            ? "cleave: warning: kernel 'lonely' has no cuda variant, so its tasks run on a CPU\n"
            : "");
}

static void the_strict_check_refuses_them(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.strict_check = 1));
    cleave_view x = make_counting(rt, 6, 3);
    submit_what_is_no_fallback(x);
    if (has_gpus(rt))
        FAILS(launch_lonely(&x), CLEAVE_ERR_INVALID, "'lonely': its kernel has no cuda variant");
    else
        OK(launch_lonely(&x));
    assert_int_equal(settled_stats(rt).host_fallbacks, 0);
}

SUITE_MAIN(SUITE_TEST(fallbacks_are_counted_in_replays_too),
           SUITE_TEST(beside_a_listed_host_only_the_gpus_parts_fall_back),
           SUITE_TEST(check_mode_warns_once_for_each_kernel),
           SUITE_TEST(the_warning_is_printed_only_if_the_environment_asks_for_checks),
           SUITE_TEST(the_strict_check_refuses_them))
