/* The simulation, against times worked out by hand, and the machine's description. */
#include "scheduler/estimate/description.h"
#include "scheduler/estimate/simulation.h"
#include "tests/support/harness.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static step_number add(simulation *s, cleave_resource kind, int servers, double seconds) {
    return simulation_add(s, (step_work){kind, 10 * (int)kind, servers, seconds});
}

static double finish(simulation *s, double *path) {
    double total = 0;
    simulation_run(s, path);
    assert_false(s->lacks_memory);
    simulation_free(s);
    for (int r = 0; r < CLEAVE_RESOURCES; r++)
        total += path[r];
    return total;
}

static void copies_overlap_kernels_and_the_slower_bounds_the_time(void **state) {
    (void)state;
    simulation s = {0};
    double path[CLEAVE_RESOURCES] = {0};
    for (int i = 0; i < 4; i++) {
        step_number copy = add(&s, CLEAVE_RESOURCE_HOST_LINK, 1, 3);
        simulation_order(&s, copy, add(&s, CLEAVE_RESOURCE_GPU, 1, 2), AFTER_END);
    }
    assert_true(finish(&s, path) == 14);
    assert_true(path[CLEAVE_RESOURCE_HOST_LINK] == 12 && path[CLEAVE_RESOURCE_GPU] == 2);
}

static void a_resource_serves_what_is_ready_first(void **state) {
    (void)state;
    simulation s = {0};
    double path[CLEAVE_RESOURCES] = {0};
    step_number late = add(&s, CLEAVE_RESOURCE_GPU, 1, 1);
    simulation_order(&s, add(&s, CLEAVE_RESOURCE_CPU, 1, 5), late, AFTER_END);
    add(&s, CLEAVE_RESOURCE_GPU, 1, 4);
    assert_true(finish(&s, path) == 6);
}

static void servers_share_the_work(void **state) {
    (void)state;
    simulation s = {0};
    double path[CLEAVE_RESOURCES] = {0};
    for (int i = 0; i < 7; i++)
        add(&s, CLEAVE_RESOURCE_CPU, 3, 2);
    assert_true(finish(&s, path) == 6);
}

static void latency_does_not_occupy_a_link(void **state) {
    (void)state;
    simulation s = {0};
    double path[CLEAVE_RESOURCES] = {0};
    for (int i = 0; i < 3; i++)
        simulation_add(&s, (step_work){CLEAVE_RESOURCE_NETWORK, 0, 1, 1, 10});
    assert_true(finish(&s, path) == 13);
    assert_true(path[CLEAVE_RESOURCE_NETWORK] == 3 && path[CLEAVE_RESOURCE_LATENCY] == 10);
}

static void an_optional_edge_holds_unless_it_closes_a_circle(void **state) {
    (void)state;
    for (int is_circle = 0; is_circle <= 1; is_circle++) {
        simulation s = {0};
        double path[CLEAVE_RESOURCES] = {0};
        step_number kernel = add(&s, CLEAVE_RESOURCE_GPU, 1, 5);
        step_number send = add(&s, CLEAVE_RESOURCE_NETWORK, 0, 1);
        step_number receive = add(&s, CLEAVE_RESOURCE_CPU, 1, 2);
        step_number other = add(&s, CLEAVE_RESOURCE_CPU, 1, 1);
        simulation_order(&s, kernel, send, AFTER_END);
        simulation_order(&s, kernel, other, AFTER_END);
        simulation_order(&s, send, receive, AFTER_START_IF_POSSIBLE);
        if (is_circle)
            simulation_order(&s, receive, send, AFTER_END);
        assert_true(finish(&s, path) == (is_circle ? 6 : 8));
    }
}

static cleave_status read_text(const char *text, size_t size, machine_description *d) {
    char path[] = "/tmp/cleave-machine-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, text, size), size);
    close(fd);
    cleave_status status = description_read(path, d);
    unlink(path);
    return status;
}

#define READ(text, d) read_text(text, sizeof(text) - 1, d)

static void a_file_changes_only_what_it_names(void **state) {
    (void)state;
    machine_description d;
    OK(READ("\xEF\xBB\xBF# ours\r\nversion = 1\r\n\r\n name=Two words # note\ngpu_memory = 16GiB\n"
            "network_latency = 1.5 us\nkernel fft across planes = 1 TB/s\nkernel tally = 2 M/s\n"
            "kernel tally = 3 M/s\nmpi_takes_gpu_memory = no",
            &d));
    assert_string_equal(d.name, "Two words");
    assert_true(d.gpu_memory == 0x1p34 && fabs(d.network_latency - 1.5e-6) < 1e-18);
    assert_true(d.gpu_bandwidth == 3e12 && !d.mpi_takes_gpu_memory);
    assert_true(description_find_kernel(&d, "fft across planes")->bytes_per_second == 1e12);
    assert_true(description_find_kernel(&d, "tally")->elements_per_second == 3e6);
    assert_null(description_find_kernel(&d, "fft"));
    description_free(&d);
}

static void a_bad_file_is_refused_with_its_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "it lacks 'version = 1'"},
        {"gpu_memory = 1 GB", "line 1: expected 'version = 1' first"},
        {"version = 2", "reads version 1, not '2'"},
        {"version = 1\n\ngpu_memry = 1 GB", "line 3: there is no setting 'gpu_memry'"},
        {"version = 1\ngpu_memory 1 GB", "line 2: expected 'setting = value'"},
        {"version = 1\ngpu_memory = 80", "gpu_memory is '80': expected an amount such as '80 GB'"},
        {"version = 1\nnetwork_bandwidth = 400 Gb/s", "such as '50 GB/s'"},
        {"version = 1\ngpu_bandwidth = 0 TB/s", "gpu_bandwidth is '0 TB/s'"},
        {"version = 1\ngpu_bandwidth = 1e999 TB/s", "gpu_bandwidth is"},
        {"version = 1\ntask_time = -1 us", "task_time is '-1 us'"},
        {"version = 1\nhost_cores = 2.5", "host_cores is '2.5'"},
        {"version = 1\nmpi_takes_gpu_memory = maybe", "expected yes or no"},
        {"version = 1\nkernel k = fast", "kernel k is 'fast'"},
        {"version = 1\nmodels_from = ../x", "not a path"},
        {"version = 1\nname =", "name needs a name"},
    };
    machine_description d;
    for (int i = 0; i < COUNT_OF(cases); i++)
        FAILS(read_text(cases[i][0], strlen(cases[i][0]), &d), CLEAVE_ERR_INVALID, cases[i][1]);
    FAILS(READ("version = 1\n\0", &d), CLEAVE_ERR_INVALID, "not a short file of text");
    FAILS(description_read("/dev/zero", &d), CLEAVE_ERR_INVALID, "not a short file of text");
    FAILS(description_read("/", &d), CLEAVE_ERR_IO, "the machine description '/': Is a directory");
    FAILS(description_read("/no/such/file", &d), CLEAVE_ERR_IO, "No such file");
}

UNIT_MAIN(cmocka_unit_test(copies_overlap_kernels_and_the_slower_bounds_the_time),
          cmocka_unit_test(a_resource_serves_what_is_ready_first),
          cmocka_unit_test(servers_share_the_work),
          cmocka_unit_test(latency_does_not_occupy_a_link),
          cmocka_unit_test(an_optional_edge_holds_unless_it_closes_a_circle),
          cmocka_unit_test(a_file_changes_only_what_it_names),
          cmocka_unit_test(a_bad_file_is_refused_with_its_line))
