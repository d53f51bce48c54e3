/* Limits on threads, stacks, cores and files, as they bear on starting and stopping. */
#include "tests/job/support.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int64_t group_cores = INT64_MAX, most_threads = INT64_MAX;

// NOLINTBEGIN(bugprone-reserved-identifier)
int64_t __wrap_cgroup_cores(const char *process);
int64_t __wrap_cgroup_cores(const char *process) {
    (void)process;
    return group_cores;
}

__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *argument) {
    return own_status("Threads:") >= most_threads
               ? EAGAIN
               : __real_pthread_create(thread, attributes, function, argument);
}
// NOLINTEND(bugprone-reserved-identifier)

static void check_workers(int64_t asked, int expected) {
    cleave_runtime *rt = start_on("emu:2", asked);
    assert_int_equal(cleave_worker_count(rt), expected);
    assert_true(own_status("Threads:") <= most_threads);
    check_it_computes(rt);
    OK(cleave_runtime_destroy(rt));
}

/* A sanitizer starts a thread of its own with the first of the program's. */
static int64_t threads_without_workers(void) {
    cleave_runtime *rt = start_on("host", 1);
    int64_t threads = own_status("Threads:") - 1;
    OK(cleave_runtime_destroy(rt));
    while (own_status("Threads:") > threads)
        usleep(100);
    return threads;
}

TEST_IN_CHILD(a_limit_on_threads_means_fewer_workers) {
    cleave_runtime *rt;
    most_threads = threads_without_workers();
    FAILS(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt), CLEAVE_ERR_MEMORY,
          "limit on threads");
    most_threads += 2;
    check_workers(4, 2);
}

TEST_IN_CHILD(a_quota_of_cpu_time_means_fewer_workers) {
    unsetenv("CLEAVE_WORKERS");
    group_cores = 1;
    check_workers(0, 1);
    check_workers(3, 3);
}

static size_t swap_default_stack(size_t bytes) {
    pthread_attr_t defaults;
    size_t before;
    assert_int_equal(pthread_getattr_default_np(&defaults), 0);
    pthread_attr_getstacksize(&defaults, &before);
    assert_int_equal(pthread_attr_setstacksize(&defaults, bytes), 0);
    assert_int_equal(pthread_setattr_default_np(&defaults), 0);
    pthread_attr_destroy(&defaults);
    return before;
}

static cleave_status measure_stack(const cleave_call *call) {
    pthread_attr_t own;
    pthread_getattr_np(pthread_self(), &own);
    pthread_attr_getstacksize(&own, call->result);
    pthread_attr_destroy(&own);
    return CLEAVE_OK;
}

static void ask_a_worker(cleave_runtime *rt, cleave_status (*function)(const cleave_call *),
                         void *answer, size_t size) {
    cleave_future *future;
    OK(cleave_submit(
        rt,
        &CLEAVE_TASK(.kernel = &(cleave_kernel)CLEAVE_KERNEL(.cpu = function), .result_size = size),
        &future));
    OK(cleave_future_get(future, answer, size));
    cleave_future_release(future);
}

/* `ulimit -s` sets that default. */
static size_t workers_stack_by_default_of(size_t bytes) {
    size_t usual = swap_default_stack(bytes), stack;
    cleave_runtime *rt = start_on("host", 3);
    assert_int_equal(swap_default_stack(usual), bytes);
    assert_int_equal(cleave_worker_count(rt), 3);
    ask_a_worker(rt, measure_stack, &stack, sizeof stack);
    OK(cleave_runtime_destroy(rt));
    return stack;
}

TEST_IN_CHILD(stacks_are_as_large_as_asked_within_reason) {
    assert_in_range(workers_stack_by_default_of(256 * KIB), 2 * MIB, 9 * MIB);
    assert_in_range(workers_stack_by_default_of((size_t)1 << 47), 8 * MIB, 33 * MIB);
    assert_in_range(workers_stack_by_default_of(64 * MIB), 64 * MIB, 65 * MIB);
}

static cleave_status count_cores(const cleave_call *call) {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    *(int *)call->result = CPU_COUNT(&cores);
    return CLEAVE_OK;
}

static cpu_set_t own_cores(void) {
    cpu_set_t cores;
    assert_int_equal(sched_getaffinity(0, sizeof cores, &cores), 0);
    return cores;
}

static void keep_to_last_core(cpu_set_t cores) {
    for (size_t core = 0; CPU_COUNT(&cores) > 1; core++)
        CPU_CLR(core, &cores);
    assert_int_equal(sched_setaffinity(0, sizeof cores, &cores), 0);
}

static struct {
    int scope;
    bool is_bound_before;
} openmp;

/* GCC's OpenMP binds the thread that loads it, as it binds that of a program that links it. */
static cleave_status start_beside_openmp(void) {
    if (openmp.is_bound_before)
        keep_to_last_core(own_cores());
    cpu_set_t job = own_cores();
    unsetenv("CLEAVE_WORKERS");
    setenv("OMP_PROC_BIND", "true", 1);
    setenv("OMP_PLACES", "threads", 1);
    assert_non_null(dlopen("libgomp.so.1", RTLD_NOW | openmp.scope));
    cpu_set_t bound = own_cores();
    assert_int_equal(CPU_COUNT(&bound), 1);

    cleave_runtime *rt = start_on("host", 0);
    cleave_runtime_info info = {.size = sizeof info};
    OK(cleave_runtime_describe(rt, &info));
    assert_int_equal(info.cores, CPU_COUNT(&job));
    assert_int_equal(info.workers, min64(info.cores, info.worker_limit));
    int workers_cores;
    ask_a_worker(rt, count_cores, &workers_cores, sizeof workers_cores);
    assert_int_equal(workers_cores, CPU_COUNT(&job));
    cpu_set_t afterwards = own_cores();
    assert_true(CPU_EQUAL(&afterwards, &bound));
    return cleave_runtime_destroy(rt);
}

static void openmps_binding_is_undone_and_a_launchers_is_not(void **state) {
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        openmp.scope = variant % 2 ? RTLD_LOCAL : RTLD_GLOBAL;
        openmp.is_bound_before = variant >= 2;
        run_quietly(start_beside_openmp);
    }
}

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    assert_non_null(folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    closedir(folder);
    return count;
}

/* SIGXFSZ has its default action here, which the command changes. */
TEST_IN_CHILD(a_limit_on_file_size_raises_no_signal_and_leaves_no_file) {
    char folder[] = "/tmp/cleave-job-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    signal(SIGXFSZ, SIG_DFL);
    setenv("TMPDIR", folder, 1);
    setenv("STARPU_PERF_MODEL_DIR", folder, 1);
    cleave_runtime *rt;
    set_limit(RLIMIT_FSIZE, 0);
    FAILS(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt), CLEAVE_ERR_IO,
          "ulimit -f");
    assert_int_equal(count_entries("."), 0);

    cleave_status status = CLEAVE_ERR_IO;
    for (int64_t bytes = 256; status == CLEAVE_ERR_IO && bytes < MIB; bytes += 256) {
        set_limit(RLIMIT_FSIZE, bytes);
        status = cleave_runtime_create(&CLEAVE_CONFIG(.devices = "emu:2"), &rt);
    }
    OK(status);
    set_limit(RLIMIT_FSIZE, 100);
    check_it_computes(rt);
    FAILS(cleave_npy_save("a.npy", make_counting(rt, 100, 0)), CLEAVE_ERR_IO, "File too large");
    OK(cleave_runtime_destroy(rt));
    set_limit(RLIMIT_FSIZE, INT64_MAX);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGXFSZ));
    assert_int_equal(rmdir("codelets/45") | rmdir("codelets") | rmdir(folder), 0);
}

UNIT_MAIN(cmocka_unit_test(a_limit_on_threads_means_fewer_workers),
          cmocka_unit_test(a_quota_of_cpu_time_means_fewer_workers),
          cmocka_unit_test(stacks_are_as_large_as_asked_within_reason),
          cmocka_unit_test(openmps_binding_is_undone_and_a_launchers_is_not),
          cmocka_unit_test(a_limit_on_file_size_raises_no_signal_and_leaves_no_file))
