/* The runtime as a guest in a process: starting, idling, growing and exiting. */
#include "tests/support/child.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static cleave_runtime *start(const char *devices, const char *policy) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(
        &CLEAVE_CONFIG(.devices = devices, .policy = policy, .window = 256, .workers = 2), &rt));
    return rt;
}

static cleave_status nap(const cleave_call *call) {
    usleep(*(const useconds_t *)call->params);
    return CLEAVE_OK;
}

static cleave_status submit_nap(cleave_runtime *rt, useconds_t microseconds) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "nap", .cpu = nap);
    return cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(microseconds)), NULL);
}

static cleave_runtime *abandoned;

static cleave_status leave_work_queued(void) {
    CLEAVE_TRY(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "emu:2"), &abandoned));
    for (int i = 0; i < 2000; i++)
        CLEAVE_TRY(submit_nap(abandoned, 100000));
    return CLEAVE_OK;
}

static void returning_from_main_with_work_queued_succeeds(void **state) {
    (void)state;
    run_quietly(leave_work_queued);
}

static cleave_status start_in_a_hostile_environment(void) {
    const char *folders[] = {"HOME", "TMPDIR", "XDG_CACHE_HOME", "STARPU_HOME"};
    for (int i = 0; i < COUNT_OF(folders); i++)
        setenv(folders[i], "/proc/none", 1);
    setenv("STARPU_SCHED", "nonsense", 1);
    setenv("STARPU_NCPU", "0", 1);
    unsetenv("STARPU_SILENT");
    cleave_runtime *rt;
    CLEAVE_TRY(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host", .workers = 1000), &rt));
    CLEAVE_TRY(submit_nap(rt, 0));
    CLEAVE_TRY(cleave_runtime_destroy(rt));
    return !getenv("STARPU_SILENT") && getenv("STARPU_SCHED") ? CLEAVE_OK : CLEAVE_ERR_TASK;
}

static void it_starts_quietly_without_a_writable_home(void **state) {
    (void)state;
    run_quietly(start_in_a_hostile_environment);
}

/* With StarPU left to read them, each of these aborts the process or runs no kernel. */
static cleave_status start_under_starpus_variables(void) {
    static const char *const settings[][2] = {{"STARPU_LIMIT_MAX_SUBMITTED_TASKS", "1"},
                                              {"STARPU_LIMIT_MIN_SUBMITTED_TASKS", "0"},
                                              {"STARPU_NTHREADS_PER_CORE", "64"},
                                              {"STARPU_DISABLE_KERNELS", "1"},
                                              {"STARPU_NCUDA", "many"},
                                              {"STARPU_WORKERS_CPUID", "x"}};
    for (int i = 0; i < COUNT_OF(settings); i++)
        setenv(settings[i][0], settings[i][1], 1);
    const char *policies[] = {NULL, "starpu:lws"};
    for (int p = 0; p < COUNT_OF(policies); p++) {
        cleave_runtime *rt = start("emu:2", policies[p]);
        cleave_view a = make_counting(rt, 2, 0);
        for (int i = 0; i < 200; i++)
            OK(submit_affine(cleave_at(a, 0, i % 2), cleave_at(a, 0, i % 2), 1, 1, 0));
        HOLDS(a, int64_t, 100, 101);
        OK(cleave_runtime_destroy(rt));
    }
    for (int i = 0; i < COUNT_OF(settings); i++)
        assert_string_equal(getenv(settings[i][0]), settings[i][1]);
    return CLEAVE_OK;
}

static void starpus_variables_do_no_harm_and_are_put_back(void **state) {
    (void)state;
    run_quietly(start_under_starpus_variables);
}

static cleave_status meet(const cleave_call *call) {
    pthread_barrier_wait(*(pthread_barrier_t *const *)call->params);
    return CLEAVE_OK;
}

static cleave_status run_a_kernel_on_every_worker(void) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = meet);
    cleave_runtime *rt;
    setenv("CLEAVE_WORKERS", "16 or so", 1);
    FAILS(cleave_runtime_create(NULL, &rt), CLEAVE_ERR_INVALID, "CLEAVE_WORKERS");
    setenv("CLEAVE_WORKERS", "16", 1);
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt));
    cleave_runtime_info info = {.size = sizeof info};
    OK(cleave_runtime_describe(rt, &info));
    assert_int_equal(info.workers, min64(16, info.worker_limit));
    pthread_barrier_t barrier, *all = &barrier;
    pthread_barrier_init(all, NULL, (unsigned)info.workers);
    for (int i = 0; i < info.workers; i++)
        OK(cleave_submit(
            rt, &CLEAVE_TASK(.kernel = &kernel, .params = &all, .params_size = sizeof(void *)),
            NULL));
    return cleave_runtime_destroy(rt);
}

static void the_workers_asked_for_all_run_at_once(void **state) {
    (void)state;
    run_quietly(run_a_kernel_on_every_worker);
}

static cleave_status compare_cores(const cleave_call *call) {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    return CPU_EQUAL(&cores, (const cpu_set_t *)call->params) ? CLEAVE_OK : CLEAVE_ERR_TASK;
}

static cleave_status start_on_one_core(void) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = compare_cores);
    cpu_set_t core;
    unsetenv("CLEAVE_WORKERS");
    CPU_ZERO(&core);
    CPU_SET((size_t)sched_getcpu(), &core);
    sched_setaffinity(0, sizeof core, &core);
    cleave_runtime *rt;
    cleave_runtime_info info = {.size = sizeof info};
    CLEAVE_TRY(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt));
    CLEAVE_TRY(cleave_runtime_describe(rt, &info));
    CLEAVE_TRY(cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(core)), NULL));
    CLEAVE_TRY(cleave_runtime_destroy(rt));
    return info.workers == 1 ? CLEAVE_OK : CLEAVE_ERR_TASK;
}

static void workers_keep_to_the_inherited_cores(void **state) {
    (void)state;
    run_quietly(start_on_one_core);
}

static void runtimes_share_one_engine(void **state) {
    (void)state;
    cleave_runtime *first = start("host", "owner"), *second = start("emu:2", NULL), *third;
    FAILS(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host", .policy = "starpu:lws"), &third),
          CLEAVE_ERR_UNSUPPORTED, "another live runtime");
    FAILS(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host", .policy = "starpu:best"), &third),
          CLEAVE_ERR_INVALID, "unknown StarPU policy 'best'");
    cleave_view a = make_counting(second, 2, 0);
    FAILS(
        cleave_submit(first, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_in(a))), NULL),
        CLEAVE_ERR_INVALID, "another runtime");
    OK(cleave_runtime_destroy(first));
    OK(submit_affine(a, a, 3, 1, 0));
    HOLDS(a, int64_t, 1, 4);
    OK(cleave_runtime_destroy(second));
}

/* Spinning workers would use the whole half second, several times over. */
static void check_idling(const char *policy) {
    cleave_runtime *rt = start("emu:2", policy);
    clock_t before = clock();
    usleep(250000);
    OK(submit_nap(rt, 250000));
    OK(cleave_wait(rt));
    assert_in_range(clock() - before, 0, CLOCKS_PER_SEC / 20);
    OK(cleave_runtime_destroy(rt));
}

static void idle_threads_sleep(void **state) {
    (void)state;
    check_idling(NULL);
    check_idling("starpu:dmda");
}

/* Large blocks are counted apart, from a size that depends on what has been freed before. */
static int64_t allocated_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

static int64_t heap_in_use(cleave_runtime *rt) {
    OK(cleave_wait(rt));
    return allocated_bytes();
}

/* Sanitizers have allocators of their own, which mallinfo does not see. */
static void require_system_allocator(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip();
#endif
}

/* Even 16 bytes left behind by each task would pass the bound. GROWTH_TASKS asks for more. */
static void check_flat(const char *devices, const char *policy, cleave_mode mode, int64_t slide) {
    const char *asked = getenv("GROWTH_TASKS");
    const int64_t warm_up = 5000, tasks = asked ? strtoll(asked, NULL, 10) : 40000;
    cleave_runtime *rt = start(devices, policy);
    cleave_view a = make_vector(rt, CLEAVE_UINT8, warm_up + tasks + 8, 0, NULL);
    OK(cleave_fill(a, NULL, 0, NULL));
    int64_t before = 0;
    for (int64_t i = 0; i < warm_up + tasks; i++) {
        before = i == warm_up ? heap_in_use(rt) : before;
        cleave_arg window = {cleave_rows(a, i * slide, i * slide + 8), mode};
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(window)), NULL));
    }
    int64_t grown = heap_in_use(rt) - settled_stats(rt).device_bytes - before;
    assert_in_range(max64(grown, 0), 0, 512 * KIB);
    OK(cleave_runtime_destroy(rt));
}

static void repeated_tasks_and_sliding_windows_leave_memory_flat(void **state) {
    (void)state;
    require_system_allocator();
    check_flat("emu:2", NULL, CLEAVE_INOUT, 0);
    check_flat("emu:2", NULL, CLEAVE_IN, 0);
    check_flat("host", NULL, CLEAVE_INOUT, 1);
    check_flat("emu:3", NULL, CLEAVE_INOUT, 1);
    check_flat("emu:3", "round-robin", CLEAVE_IN, 1);
}

/* With this many indices every array in a gather is mapped, its tasks' scratch too. So the heap
 * holds bookkeeping alone, beside the tile that each worker's kernel has in hand. */
static void check_gather_bookkeeping(int64_t count) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host", .workers = 2), &rt));
    cleave_view data = make_counting(rt, count, 0),
                index = make_vector(rt, CLEAVE_INT64, count, 0, NULL), out = {0};
    OK(cleave_random_permutation(index, 1, NULL));
    int64_t before = heap_in_use(rt), most = 0;
    cleave_future *done;
    OK(cleave_gather(&out, data, index, 0, &CLEAVE_OPTIONS(.done = &done)));
    for (; !cleave_future_ready(done); usleep(200))
        most = max64(most, allocated_bytes());
    cleave_future_release(done);
    assert_in_range(max64(most, heap_in_use(rt)) - before, 0, MIB);
    OK(cleave_runtime_destroy(rt));
}

static void a_gather_keeps_little_on_the_host(void **state) {
    (void)state;
    require_system_allocator();
    check_gather_bookkeeping(8 * MIB);
    check_gather_bookkeeping(32 * MIB);
}

UNIT_MAIN(cmocka_unit_test(returning_from_main_with_work_queued_succeeds),
          cmocka_unit_test(it_starts_quietly_without_a_writable_home),
          cmocka_unit_test(starpus_variables_do_no_harm_and_are_put_back),
          cmocka_unit_test(the_workers_asked_for_all_run_at_once),
          cmocka_unit_test(workers_keep_to_the_inherited_cores),
          cmocka_unit_test(runtimes_share_one_engine), cmocka_unit_test(idle_threads_sleep),
          cmocka_unit_test(repeated_tasks_and_sliding_windows_leave_memory_flat),
          cmocka_unit_test(a_gather_keeps_little_on_the_host))
