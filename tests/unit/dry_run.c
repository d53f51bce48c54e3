/* What a program sees of a dry run: its values, its refusals and its estimates. */
#include "tests/support/kernels.h"
#include "tests/support/models.h"

#include "core/job_memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define GIGA ((int64_t)1000 * 1000 * 1000)

/* Only the rates that a test names cost anything. */
#define ROUND_MACHINE                                                                              \
    "version = 1\ngpu_bandwidth = 1 GB/s\nlaunch_time = 0 s\ntask_time = 0 s\n"                    \
    "network_latency = 0 s\nmessage_time = 0 s\n"

static cleave_status never_called(const cleave_call *call) {
    (void)call;
    abort();
}

static const cleave_kernel work =
    CLEAVE_KERNEL(.name = "work", .cpu = never_called, .cuda = never_called);

static cleave_status try_start(const char *job, const char *machine, const char *devices,
                               cleave_runtime **rt) {
    char path[] = "/tmp/cleave-machine-XXXXXX";
    int fd = mkstemp(path);
    assert_true(dprintf(fd, "%s", machine ? machine : "version = 1") > 0);
    close(fd);
    setenv("CLEAVE_DRY_RUN", job, 1);
    setenv("CLEAVE_DRY_RUN_MACHINE", path, 1);
    cleave_status status = cleave_runtime_create(&CLEAVE_CONFIG(.devices = devices), rt);
    unsetenv("CLEAVE_DRY_RUN");
    unsetenv("CLEAVE_DRY_RUN_ZEROS");
    unlink(path);
    return status;
}

static cleave_runtime *start(const char *job, const char *machine) {
    cleave_runtime *rt;
    OK(try_start(job, machine, "auto", &rt));
    return rt;
}

static cleave_view bytes(cleave_runtime *rt, int64_t count) {
    return CLEAVE_NEW(rt, CLEAVE_UINT8, CLEAVE_SHAPE(count));
}

static cleave_status launch(cleave_arg first, cleave_arg second) {
    const cleave_arg args[] = {first, second};
    return cleave_launch(
        cleave_runtime_of(first.view),
        &CLEAVE_TASK(.kernel = &work, .args = args, .arg_count = second.view.array ? 2 : 1), NULL);
}

static cleave_status compute(cleave_view view) {
    return launch(cleave_out(view), (cleave_arg){0});
}

static cleave_dry_run_stats figures(cleave_runtime *rt) {
    cleave_dry_run_stats stats = {.size = sizeof stats};
    OK(cleave_wait(rt));
    OK(cleave_dry_run_describe(rt, &stats));
    return stats;
}

static void check_estimate(cleave_runtime *rt, double seconds, cleave_resource bound) {
    cleave_dry_run_stats stats = figures(rt);
    if (fabs(stats.estimated_seconds - seconds) > 1e-3 * seconds)
        fail_msg("estimated %g seconds, not %g", stats.estimated_seconds, seconds);
    assert_int_equal(stats.bound, bound);
    OK(cleave_runtime_destroy(rt));
}

static bool has_assumed(cleave_runtime *rt, const char *words) {
    const char *sentence;
    for (int i = 0; (sentence = cleave_dry_run_assumption(rt, i)); i++)
        if (strstr(sentence, words))
            return true;
    return false;
}

static void bad_settings_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"8", "such as 128x8"},    {"0x8", "such as 128x8"},   {"2x8:", "such as 128x8"},
        {"2x8 ", "such as 128x8"}, {"-2x8", "such as 128x8"},  {"2x65", "at most 64 devices"},
        {"9000x8", "a job 65536"}, {"2x8:2", "last rank is 1"}};
    cleave_runtime *rt;
    for (int i = 0; i < COUNT_OF(cases); i++)
        FAILS(try_start(cases[i][0], NULL, "auto", &rt), CLEAVE_ERR_INVALID, cases[i][1]);
    FAILS(try_start("1x8", "version = 1\nx = 1", "auto", &rt), CLEAVE_ERR_INVALID, "line 2");
    FAILS(try_start("1x8", NULL, "gpu", &rt), CLEAVE_ERR_INVALID, "bad devices");
    setenv("CLEAVE_DRY_RUN_ZEROS", "yes", 1);
    FAILS(try_start("1x8", NULL, "auto", &rt), CLEAVE_ERR_INVALID, "must be 0 or 1");

    OK(try_start("", NULL, "host", &rt));
    assert_false(cleave_is_dry_run(rt));
    OK(cleave_dry_run_end_step(rt));
    assert_null(cleave_dry_run_assumption(rt, 0));
    FAILS(cleave_dry_run_describe(rt, &(cleave_dry_run_stats){.size = sizeof(size_t)}),
          CLEAVE_ERR_INVALID, "no dry run");
    OK(cleave_runtime_destroy(rt));
}

static void the_program_chooses_the_kind_and_the_run_the_number(void **state) {
    (void)state;
    static const struct {
        const char *devices;
        int count;
        cleave_device_kind last;
    } cases[] = {{"auto", 3, CLEAVE_DEVICE_CUDA},
                 {"cuda:5", 3, CLEAVE_DEVICE_CUDA},
                 {"host+cuda", 4, CLEAVE_DEVICE_CUDA},
                 {"emu:2", 3, CLEAVE_DEVICE_EMU},
                 {"host", 1, CLEAVE_DEVICE_HOST}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cleave_runtime *rt;
        cleave_device_info info = {.size = sizeof info};
        OK(try_start("1x3", NULL, cases[i].devices, &rt));
        assert_int_equal(cleave_device_count(rt), cases[i].count);
        OK(cleave_device_describe(rt, cases[i].count - 1, &info));
        assert_int_equal(info.kind, cases[i].last);
        assert_int_equal(__builtin_popcountll(info.peers), cases[i].count > 1 ? 2 : 0);

        cleave_view a = bytes(rt, 100 * GIGA), b = cleave_new_like(a, NULL);
        OK(compute(a));
        OK(launch(cleave_out(b), cleave_halo(cleave_in(a), 1)));
        OK(cleave_update_host(b, NULL));
        assert_true(figures(rt).tasks > 0);
        OK(cleave_runtime_destroy(rt));
    }
}

static void what_the_host_wrote_is_kept_and_the_rest_is_zero(void **state) {
    (void)state;
    cleave_runtime *rt = start("1x2", NULL);
    cleave_view a = INTEGERS(rt, 2, 1, 2, 3, 4, 5, 6);
    OK(cleave_update_device(a, NULL));
    OK(compute(cleave_slice(a, 0, 0, 4, 2)));
    HOLDS(cleave_range(a, 0, 3, 6), int64_t, 4, 5, 6);
    OK(cleave_write(cleave_at(a, 0, 2), &(int64_t){7}, sizeof(int64_t)));
    HOLDS(cleave_range(a, 0, 1, 4), int64_t, 2, 7, 4);
    OK(compute(cleave_at(a, 0, 5)));
    assert_false(has_assumed(rt, "zeros"));

    HOLDS(a, int64_t, 0, 2, 7, 4, 5, 0);
    HOLDS(cleave_at(a, 0, 1), int64_t, 2);
    assert_true(has_assumed(rt, "got zeros"));
    FAILS(compute(a), CLEAVE_ERR_UNSUPPORTED, "set CLEAVE_DRY_RUN_ZEROS=1");
    OK(cleave_runtime_destroy(rt));
}

static void work_after_a_result_needs_the_users_word(void **state) {
    (void)state;
    for (int accepts = 0; accepts <= 1; accepts++) {
        setenv("CLEAVE_DRY_RUN_ZEROS", accepts ? "1" : "0", 1);
        cleave_runtime *rt = start("1x2", NULL);
        cleave_future *future;
        double residual = 1;
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &work, .result_size = sizeof residual),
                         &future));
        OK(cleave_future_get(future, &residual, sizeof residual));
        assert_true(residual == 0);
        FAILS(compute(bytes(rt, 8)), accepts ? CLEAVE_OK : CLEAVE_ERR_UNSUPPORTED,
              accepts ? "" : "may depend on the result of task 'work'");
        assert_int_equal(has_assumed(rt, "do not depend on its values"), accepts);
        OK(cleave_runtime_destroy(rt));
        OK(cleave_future_get(future, &residual, sizeof residual));
        cleave_future_release(future);
    }
}

static void the_programs_own_memory_and_files_are_left_alone(void **state) {
    (void)state;
    cleave_runtime *rt = start("1x2", NULL);
    int64_t own[] = {1, 2, 3};
    char path[] = "/tmp/cleave-result-XXXXXX", kept[4] = "";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, "old", 3), 3);
    close(fd);
    cleave_view a, huge = bytes(rt, 100 * GIGA);
    OK(cleave_array_bind(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(3)), own, &a));
    OK(compute(a));
    OK(compute(huge));
    OK(cleave_npy_save(path, huge));
    assert_int_equal(settled_stats(rt).bytes_to_host, 100 * GIGA);
    FILE *file = fopen(path, "r");
    assert_string_equal(fgets(kept, sizeof kept, file), "old");
    fclose(file);
    unlink(path);
    OK(cleave_array_destroy(a));
    assert_memory_equal(own, ((int64_t[]){1, 2, 3}), sizeof own);
    FAILS(compute(huge), CLEAVE_ERR_UNSUPPORTED, "CLEAVE_DRY_RUN_ZEROS");
    OK(cleave_runtime_destroy(rt));
}

static void what_cannot_be_followed_is_refused(void **state) {
    (void)state;
    cleave_runtime *rt = start("1x2", "version = 1\nhost_memory = 1000 TB");
    cleave_view small = bytes(rt, 8), huge = bytes(rt, job_memory_read().usable);
    FAILS(cleave_submit(
              rt,
              &CLEAVE_TASK(.kernel = &work, CLEAVE_ARGS(cleave_for_children(cleave_out(small)))),
              NULL),
          CLEAVE_ERR_UNSUPPORTED, "cannot follow task 'work': its kernel would submit children");
    FAILS(launch(cleave_for_children(cleave_out(small)), (cleave_arg){0}), CLEAVE_ERR_UNSUPPORTED,
          "would submit children");
    FAILS(cleave_reduce_segments(&(cleave_view){0}, bytes(rt, GIGA), CLEAVE_SUM,
                                 INTEGERS(rt, 1, 0, 5, GIGA), 0, NULL),
          CLEAVE_ERR_UNSUPPORTED, "depend on values");
    const cleave_buffer *buffer;
    FAILS(cleave_acquire(huge, CLEAVE_OUT, &buffer), CLEAVE_ERR_UNSUPPORTED,
          "more than this machine holds");
    OK(cleave_acquire(cleave_slice(huge, 0, 0, 1 << 30, 1 << 28), CLEAVE_OUT, &buffer));
    CLEAVE_AT(uint8_t, *buffer, 3) = 1;
    cleave_release(buffer);
    FAILS(compute(CLEAVE_NEW(rt, CLEAVE_UINT8, CLEAVE_SHAPE(200 * GIGA))), CLEAVE_ERR_MEMORY,
          "budget");
    OK(cleave_runtime_destroy(rt));
}

static void indices_are_assumed_on_every_path_but_masks_are_refused(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        cleave_runtime *rt = start(i == 0 ? "1x2" : "3x2:1", NULL);
        cleave_view data = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(1 << 20)), found = {0};
        cleave_view index = CLEAVE_NEW(rt, CLEAVE_INT32, CLEAVE_SHAPE(1 << 19));
        cleave_view few = cleave_rows(index, 0, 99), mask = cleave_new_like(data, CLEAVE_BOOL);
        OK(cleave_gather(&found, data, index, 0, NULL));
        OK(cleave_scatter_add(data, index, found, 0, NULL));
        OK(cleave_gather(&found, cleave_rows(data, 0, 9), index, 0, NULL));
        OK(cleave_scatter(cleave_index(data, "::3"), few, cleave_int(1), 0, NULL));
        OK(cleave_repeat(&data, found, index, 0, NULL));
        OK(cleave_wait(rt));
        bool says_so = false;
        for (int64_t n = 0; cleave_dry_run_assumption(rt, n); n++)
            says_so |= strstr(cleave_dry_run_assumption(rt, n), "uniformly random") != NULL;
        assert_true(says_so);
        FAILS(cleave_gather(&(cleave_view){0}, data, mask, 0, NULL), CLEAVE_ERR_UNSUPPORTED,
              "cannot follow a mask");
        FAILS(cleave_repeat(&(cleave_view){0}, found, index, 0, NULL), CLEAVE_ERR_UNSUPPORTED,
              "cannot follow a repeat");
        OK(cleave_runtime_destroy(rt));
    }
}

static cleave_status permute(void *views) {
    cleave_view *v = views;
    CLEAVE_TRY(cleave_gather(&v[2], v[0], v[1], 0, NULL));
    return cleave_scatter(v[0], v[1], v[2], 0, NULL);
}

static void a_replayed_gather_says_what_it_assumes(void **state) {
    (void)state;
    for (const char *const *job = (const char *const[]){"1x4", "3x2:1", NULL}; *job; job++) {
        cleave_runtime *rt = start(*job, NULL);
        cleave_view data = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(GIGA));
        cleave_view views[] = {data, cleave_new_like(data, NULL), cleave_new_like(data, NULL)};
        OK(launch(cleave_out(views[0]), cleave_out(views[1])));
        OK(cleave_iterate(rt, permute, views, 3));
        assert_true(figures(rt).estimated_seconds > 0);
        assert_true(has_assumed(rt, "uniformly random") && !has_assumed(rt, "zeros"));
        OK(cleave_runtime_destroy(rt));
    }
}

static void kernels_of_several_gpus_overlap_and_those_of_one_do_not(void **state) {
    (void)state;
    cleave_runtime *rt = start("1x4", ROUND_MACHINE);
    cleave_view a = bytes(rt, 4 * GIGA), b = bytes(rt, 4 * GIGA);
    OK(compute(a));
    OK(compute(b));
    OK(launch(cleave_inout(a), cleave_in(b)));
    check_estimate(rt, 1 + 1 + 3, CLEAVE_RESOURCE_GPU);
}

static void a_copy_overlaps_the_kernels_that_do_not_need_it(void **state) {
    (void)state;
    for (int waits = 0; waits <= 1; waits++) {
        cleave_runtime *rt =
            start("1x1", ROUND_MACHINE "host_link_bandwidth = 0.25 GB/s\ncore_bandwidth = 1 TB/s");
        cleave_view a = bytes(rt, GIGA);
        cleave_future *done;
        OK(compute(a));
        OK(cleave_update_host(a, &CLEAVE_OPTIONS(.done = &done)));
        if (waits)
            OK(cleave_future_wait(done));
        cleave_future_release(done);
        OK(compute(bytes(rt, 2 * GIGA)));
        check_estimate(rt, 1 + 4 + 2 * waits, CLEAVE_RESOURCE_HOST_LINK);
    }
}

static cleave_status compute_again(void *view) {
    return compute(*(cleave_view *)view);
}

static void a_step_leaves_out_the_set_up_and_the_first_run(void **state) {
    (void)state;
    cleave_runtime *rt = start("1x2", ROUND_MACHINE);
    cleave_view a = bytes(rt, 2 * GIGA);
    OK(compute(bytes(rt, 20 * GIGA)));
    FAILS(cleave_dry_run_end_step(rt), CLEAVE_ERR_INVALID, "no step");
    static const int passes[] = {9, 5, 2, 3};
    for (int i = 0; i < COUNT_OF(passes); i++) {
        OK(cleave_dry_run_begin_step(rt));
        FAILS(cleave_dry_run_begin_step(rt), CLEAVE_ERR_INVALID, "begun already");
        OK(cleave_iterate(rt, compute_again, &a, passes[i]));
        OK(cleave_dry_run_end_step(rt));
    }
    assert_int_equal(figures(rt).tasks, 2 * 3);
    check_estimate(rt, 3, CLEAVE_RESOURCE_GPU);
}

static void small_tasks_are_bound_by_their_submission(void **state) {
    (void)state;
    cleave_runtime *rt = start("1x1", ROUND_MACHINE "task_time = 1 ms");
    cleave_view a = bytes(rt, 8);
    for (int i = 0; i < 100; i++)
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &work, CLEAVE_ARGS(cleave_inout(a))), NULL));
    check_estimate(rt, 0.1, CLEAVE_RESOURCE_RUNTIME);
}

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void the_programs_own_time_is_not_the_runtimes(void **state) {
    (void)state;
    for (int measures = 0; measures <= 1; measures++) {
        cleave_runtime *rt =
            start("1x1", measures ? "version = 1\nmeasures_submission = yes" : NULL);
        for (double end = thread_seconds() + 0.02; thread_seconds() < end;)
            continue;
        OK(compute(bytes(rt, 8)));
        cleave_dry_run_stats stats = figures(rt);
        assert_true(stats.program_seconds >= 0.02 && stats.host_seconds > 0);
        assert_int_equal(stats.estimated_seconds >= 0.02, measures);
        OK(cleave_runtime_destroy(rt));
    }
}

static void a_rate_counts_the_elements_that_a_launch_is_over(void **state) {
    (void)state;
    cleave_runtime *rt = start("1x2", ROUND_MACHINE "kernel work = 100 /s");
    OK(launch(cleave_over(bytes(rt, 600)), (cleave_arg){0}));
    check_estimate(rt, 3, CLEAVE_RESOURCE_GPU);
}

static void a_rate_in_the_description_goes_before_a_model(void **state) {
    (void)state;
    static const struct {
        const char *machine;
        double seconds;
    } cases[] = {{ROUND_MACHINE "core_bandwidth = 1 kB/s", 4},
                 {ROUND_MACHINE "models_from = node7", 0.25},
                 {ROUND_MACHINE "models_from = node7\nkernel work = 2 kB/s", 2},
                 {ROUND_MACHINE "kernel work = 100 /s", 5}};
    setenv("STARPU_HOSTNAME", "node7", 1);
    teach_model("host", &work, 4000, (double[]){0.25});
    unsetenv("STARPU_HOSTNAME");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cleave_runtime *rt;
        OK(try_start("1x1", cases[i].machine, "host", &rt));
        OK(compute(CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(500), .layout.parts = 1)));
        check_estimate(rt, cases[i].seconds, CLEAVE_RESOURCE_CPU);
    }
    assert_int_not_equal(access(model_path("cleave_work"), F_OK), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_settings_are_refused),
        cmocka_unit_test(the_program_chooses_the_kind_and_the_run_the_number),
        cmocka_unit_test(what_the_host_wrote_is_kept_and_the_rest_is_zero),
        cmocka_unit_test(work_after_a_result_needs_the_users_word),
        cmocka_unit_test(the_programs_own_memory_and_files_are_left_alone),
        cmocka_unit_test(what_cannot_be_followed_is_refused),
        cmocka_unit_test(indices_are_assumed_on_every_path_but_masks_are_refused),
        cmocka_unit_test(a_replayed_gather_says_what_it_assumes),
        cmocka_unit_test(kernels_of_several_gpus_overlap_and_those_of_one_do_not),
        cmocka_unit_test(a_copy_overlaps_the_kernels_that_do_not_need_it),
        cmocka_unit_test(a_step_leaves_out_the_set_up_and_the_first_run),
        cmocka_unit_test(small_tasks_are_bound_by_their_submission),
        cmocka_unit_test(the_programs_own_time_is_not_the_runtimes),
        cmocka_unit_test(a_rate_counts_the_elements_that_a_launch_is_over),
        MODELS_TEST(a_rate_in_the_description_goes_before_a_model),
    };
    setenv("CLEAVE_DEVICES", "host", 1);
    suite_begin();
    return suite_end(cmocka_run_group_tests(tests, NULL, NULL));
}
