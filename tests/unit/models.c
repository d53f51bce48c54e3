/* Kernels' times and links' speeds: learned, kept for StarPU's tools and the next run, and never a
 * reason for a run to fail. */
#include "tests/support/models.h"

#include "device/link.h"
#include "scheduler/graph/runtime.h"
#include "tests/support/child.h"
#include "tests/support/kernels.h"

#include <dirent.h>
#include <starpu.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEVICES "host+emu:1"
#define BYTES (4 * KIB)
#define NAP_MICROSECONDS 2000

static cleave_status nap(const cleave_call *call) {
    (void)call;
    usleep(NAP_MICROSECONDS);
    return CLEAVE_OK;
}

static const cleave_kernel napping = CLEAVE_KERNEL(.name = "a nap", .cpu = nap);

static void run_on_host(const cleave_kernel *kernel, int times) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt));
    cleave_view array = make_vector(rt, CLEAVE_UINT8, BYTES, 1, NULL);
    for (int i = 0; i < times; i++)
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = kernel, CLEAVE_ARGS(cleave_out(array))), NULL));
    OK(cleave_runtime_destroy(rt));
}

static double known_seconds(const cleave_kernel *kernel, int64_t bytes, int position) {
    cleave_candidate candidates[2];
    probe_placement(DEVICES, kernel, bytes, candidates);
    return candidates[position].kernel_seconds;
}

static void a_kernels_time_is_known_in_the_next_run(void **state) {
    (void)state;
    run_on_host(&napping, 3);
    assert_true(known_seconds(&napping, BYTES, 0) >= NAP_MICROSECONDS * 1e-6);
    assert_true(known_seconds(&napping, BYTES, 1) == 0);
    assert_true(known_seconds(&napping, 2 * BYTES, 0) == 0);
    assert_true(
        known_seconds(&(cleave_kernel)CLEAVE_KERNEL(.name = "another", .cpu = nap), BYTES, 0) == 0);
}

/* With StarPU's own parser. app/test_models.py runs starpu_perfmodel_display itself. */
static cleave_status display_with_starpu(void) {
    struct starpu_perfmodel loaded = {.type = STARPU_PERFMODEL_INVALID};
    char text[1024] = "";
    FILE *output = fmemopen(text, sizeof text, "w");
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt));
    assert_int_equal(starpu_perfmodel_load_file(model_path("cleave_a_nap"), &loaded), 0);
    assert_int_equal(starpu_perfmodel_print_all(&loaded, NULL, NULL, NULL, output), 0);
    fclose(output);
    assert_non_null(strstr(text, "performance model for cpu0_impl0"));
    assert_non_null(strstr(text, "\t4096 "));
    assert_non_null(strstr(text, "\t1.250000e+05 "));
    assert_non_null(strstr(text, "\t20\n"));
    _exit(0); /* StarPU has no call that frees all this */
}

static void starpu_reads_the_samples_of_all_runs(void **state) {
    (void)state;
    teach_model("host", &napping, BYTES, (double[]){0.12});
    teach_model("host", &napping, BYTES, (double[]){0.13});
    run_quietly(display_with_starpu);
}

static void a_model_ignores_an_outlier_and_follows_a_change(void **state) {
    (void)state;
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt));
    model *m = model_open(&rt->machine, "");
    const double samples[] = {9, 1, 1, 1, 1, 5, 5, 1, 5, 5, 5},
                 means[] = {9, 1, 1, 1, 1, 1, 1, 1, 1, 1, 5};
    for (int i = 0; i < COUNT_OF(samples); i++) {
        model_record(m, rt->machine.host, 7, BYTES, samples[i]);
        assert_float_equal(model_look_up(m, rt->machine.host, 7).seconds, means[i], 1e-6);
    }
    model_close(m);
    OK(cleave_runtime_destroy(rt));
}

static void a_stale_model_keeps_no_device_from_being_tried(void **state) {
    (void)state;
    teach_model("emu:2", &napping, BYTES, (double[]){1000, 1000});
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "emu:2"), &rt));
    cleave_view array = make_vector(rt, CLEAVE_UINT8, BYTES, 1, NULL);
    for (int i = 0; i < 4; i++)
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &napping, CLEAVE_ARGS(cleave_out(array))),
                         NULL));
    OK(cleave_wait(rt));
    const kernel_timing *timing = timings_find(&rt->placement.timings, &napping, BYTES);
    assert_true(timing_seconds(timing, &rt->machine.devices[1]) < 100);
    OK(cleave_runtime_destroy(rt));
}

static int count_files(void) {
    char folder[256];
    snprintf(folder, sizeof folder, "%s/codelets/45", getenv("STARPU_PERF_MODEL_DIR"));
    DIR *listing = opendir(folder);
    int count = -2;
    assert_non_null(listing);
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static void a_name_stays_text_and_a_kernel_without_one_is_not_kept(void **state) {
    (void)state;
    run_on_host(&(cleave_kernel)CLEAVE_KERNEL(.cpu = nap), 1);
    assert_int_equal(count_files(), 0);
    run_on_host(&(cleave_kernel)CLEAVE_KERNEL(.name = "../a.b\n\xff", .cpu = nap), 1);
    assert_int_equal(count_files(), 1);
    assert_int_equal(access(model_path("cleave____a_b__"), R_OK), 0);
}

static void write_file(const char *path, const char *text, size_t size) {
    FILE *file = fopen(path, "w");
    assert_int_equal(fwrite(text, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static double kept_seconds(cleave_runtime *rt) {
    timing_table table;
    timings_open(&table, &rt->machine);
    double seconds =
        timing_seconds(timings_add(&table, &napping, BYTES, timings_load_model(&table, &napping)),
                       rt->machine.host);
    timings_close(&table);
    return seconds;
}

static cleave_status read_damaged_files(void) {
    char whole[1024], changed[sizeof whole];
    teach_model("host", &napping, BYTES, (double[]){3});
    FILE *file = fopen(model_path("cleave_a_nap"), "r");
    size_t size = fread(whole, 1, sizeof whole, file);
    fclose(file);
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt));
    assert_true(kept_seconds(rt) == 3);
    for (size_t cut = 0; cut < size; cut++) {
        remove(model_path("cleave_a_nap"));
        write_file(model_path("cleave_a_nap"), whole, cut);
        assert_true(kept_seconds(rt) == 0);
    }
    random_source source = {1};
    for (int trial = 0; trial < 2000; trial++) {
        static const char likely[] = "0123456789-e.n# \n\0\xff";
        memcpy(changed, whole, size);
        for (int i = 0; i <= trial % 3; i++)
            changed[random_between(&source, 0, (int64_t)size - 1)] =
                likely[random_between(&source, 0, sizeof likely - 2)];
        remove(model_path("cleave_a_nap"));
        write_file(model_path("cleave_a_nap"), changed, size);
        double seconds = kept_seconds(rt);
        assert_true(seconds >= 0 && seconds < 1e40);
    }
    OK(cleave_runtime_destroy(rt));
    write_file(model_path("cleave_a_nap"), whole, size / 2);
    run_on_host(&napping, 1);
    assert_true(known_seconds(&napping, BYTES, 0) > 0);
    return CLEAVE_OK;
}

static void a_damaged_file_is_ignored_and_then_replaced(void **state) {
    (void)state;
    run_quietly(read_damaged_files);
}

static cleave_status run_with_unusable_folders(void) {
    run_on_host(&napping, 0);
    assert_int_equal(mkfifo(model_path("cleave_a_nap"), 0600), 0);
    run_on_host(&napping, 1);
    assert_int_equal(remove(model_path("cleave_a_nap")), 0);
    assert_int_equal(mkdir(model_path("cleave_a_nap"), 0700), 0);
    run_on_host(&napping, 1);
    assert_int_equal(count_files(), 1);
    char too_long[5000] = "/";
    memset(too_long + 1, 'x', sizeof too_long - 2);
    const char *folders[] = {"/proc/none", "/proc", "/dev/null", too_long};
    for (int i = 0; i < COUNT_OF(folders); i++) {
        setenv("STARPU_PERF_MODEL_DIR", folders[i], 1);
        run_on_host(&napping, 1);
        assert_true(known_seconds(&napping, BYTES, 0) == 0);
    }
    return CLEAVE_OK;
}

static void an_unusable_folder_only_keeps_nothing(void **state) {
    (void)state;
    run_quietly(run_with_unusable_folders);
}

static cleave_status run_with_a_read_only_folder(void) {
    char path[256];
    teach_model("host", &napping, BYTES, (double[]){3});
    const char *folders[] = {"", "/codelets", "/codelets/45"};
    for (int i = 0; i < COUNT_OF(folders); i++) {
        snprintf(path, sizeof path, "%s%s", getenv("STARPU_PERF_MODEL_DIR"), folders[i]);
        assert_int_equal(chmod(path, i == 2 ? 0555 : 0755), 0);
    }
    assert_int_equal(chmod(model_path("cleave_a_nap"), 0444), 0);
    /* Root may write anywhere. */
    bool has_stepped_down = geteuid() == 0 && seteuid(65534) == 0;
    if (access(path, F_OK) == 0 && geteuid() != 0) {
        run_on_host(&napping, 4);
        assert_true(known_seconds(&napping, BYTES, 0) == 3);
    }
    assert_true(!has_stepped_down || seteuid(0) == 0);
    assert_int_equal(chmod(path, 0700), 0);
    return CLEAVE_OK;
}

static void a_read_only_folder_is_still_read(void **state) {
    (void)state;
    run_quietly(run_with_a_read_only_folder);
}

/* Were a file ever seen half written, or missing, the kernel would be unknown. */
static cleave_status write_and_read_in_four_processes(void) {
    teach_model("host", &napping, BYTES, (double[]){3});
    pid_t first = getpid();
    for (int i = 1; i < 4 && getpid() == first; i++)
        assert_true(fork() >= 0);
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt));
    for (int round = 0; round < 50; round++) {
        teach_model("host", &napping, BYTES, (double[]){3});
        assert_true(kept_seconds(rt) == 3);
    }
    OK(cleave_runtime_destroy(rt));
    for (int status; wait(&status) > 0;)
        assert_int_equal(status, 0);
    assert_true(getpid() != first || count_files() == 1);
    return CLEAVE_OK;
}

static void processes_may_share_a_folder(void **state) {
    (void)state;
    run_quietly(write_and_read_in_four_processes);
}

static void a_links_measured_speed_serves_its_like_and_the_next_run(void **state) {
    (void)state;
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "emu:3"), &rt));
    device *d = rt->machine.devices;
    double from_host = link_seconds(&d[1], rt->machine.host, MIB);
    link_record(&d[1], &d[0], MIB, 2);
    double measured = link_seconds(&d[1], &d[0], MIB);
    assert_true(measured > 2);
    assert_true(link_seconds(&d[0], &d[2], MIB) == measured);
    assert_true(link_seconds(&d[1], rt->machine.host, MIB) == from_host);
    cleave_view array = make_counting(rt, MIB / 8, 1);
    OK(submit_affine(array, array, 1, 0, CLEAVE_ON(2)));
    OK(cleave_wait(rt));
    assert_true(link_measured_speed(&d[2], rt->machine.host) > 0);
    OK(cleave_runtime_destroy(rt));

    cleave_candidate candidates[3];
    probe_placement("emu:3", &idle_kernel, MIB, candidates);
    assert_float_equal(candidates[1].transfer_seconds, measured, 1e-3);
}

UNIT_MAIN(MODELS_TEST(a_kernels_time_is_known_in_the_next_run),
          MODELS_TEST(starpu_reads_the_samples_of_all_runs),
          MODELS_TEST(a_model_ignores_an_outlier_and_follows_a_change),
          MODELS_TEST(a_stale_model_keeps_no_device_from_being_tried),
          MODELS_TEST(a_name_stays_text_and_a_kernel_without_one_is_not_kept),
          MODELS_TEST(a_damaged_file_is_ignored_and_then_replaced),
          MODELS_TEST(an_unusable_folder_only_keeps_nothing),
          MODELS_TEST(a_read_only_folder_is_still_read), MODELS_TEST(processes_may_share_a_folder),
          MODELS_TEST(a_links_measured_speed_serves_its_like_and_the_next_run))
