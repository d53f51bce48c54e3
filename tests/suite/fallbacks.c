/* Kernels that have no GPU variant. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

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
           SUITE_TEST(the_strict_check_refuses_them))
