/* Limits on memory: what still runs under them, and what is refused. */
#include "tests/job/support.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static int64_t group_limit = INT64_MAX;

int64_t __wrap_cgroup_memory(const char *process);  // NOLINT(bugprone-reserved-identifier)
int64_t __wrap_cgroup_memory(const char *process) { // NOLINT(bugprone-reserved-identifier)
    (void)process;
    return group_limit;
}

static int resource;

static int64_t bytes_in_use(void) {
    return own_status(resource == RLIMIT_AS ? "VmSize:" : "VmData:") * KIB;
}

static void leave_room(int64_t bytes) {
    set_limit(resource, bytes_in_use() + bytes);
}

/* Sanitizers map memory of their own as they go, and abort if they cannot. */
static void require_system_allocator(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip();
#endif
}

static void under_each_limit(cleave_status (*program)(void)) {
    require_system_allocator();
    const int resources[] = {RLIMIT_AS, RLIMIT_DATA};
    for (int i = 0; i < COUNT_OF(resources); i++) {
        resource = resources[i];
        run_quietly(program);
    }
}

static cleave_status make_zeros(cleave_runtime *rt, int64_t bytes, cleave_view *array) {
    return cleave_zeros(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_UINT8, CLEAVE_SHAPE(bytes)), array, NULL);
}

static const char *devices;
static bool is_limited_from_the_start;

static pthread_barrier_t all_workers;

static cleave_status allocate_and_meet(const cleave_call *call) {
    (void)call;
    void *volatile memory = malloc(1);
    free(memory);
    pthread_barrier_wait(&all_workers);
    return CLEAVE_OK;
}

static void occupy_every_worker(cleave_runtime *rt) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = allocate_and_meet);
    pthread_barrier_init(&all_workers, NULL, (unsigned)cleave_worker_count(rt));
    for (int i = 0; i < cleave_worker_count(rt); i++)
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, .on_host = true), NULL));
    OK(cleave_wait(rt));
}

/* Nothing waits in between, so the second array is wanted while the first is still being filled. */
static cleave_status make_one_array_after_another(void) {
    if (is_limited_from_the_start)
        leave_room(450 * MIB);
    cleave_runtime *rt = start_on(devices, 4);
    if (!is_limited_from_the_start) {
        leave_room(450 * MIB);
        occupy_every_worker(rt);
    }
    cleave_view first, second;
    OK(make_zeros(rt, 256 * MIB, &first));
    OK(cleave_array_destroy(first));
    OK(make_zeros(rt, 224 * MIB, &second));
    return cleave_runtime_destroy(rt);
}

static void a_destroyed_array_makes_room_for_the_next(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        devices = i % 2 ? "emu:4" : "host";
        is_limited_from_the_start = i < 2;
        under_each_limit(make_one_array_after_another);
    }
}

static cleave_status allocate_after_an_array(void) {
    cleave_runtime *rt = start_on("host", 4);
    leave_room(112 * MIB);
    cleave_view array;
    OK(make_zeros(rt, 64 * MIB, &array));
    OK(cleave_array_destroy(array));
    OK(cleave_wait(rt));
    assert_ptr_not_equal(
        mmap(NULL, 96 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        MAP_FAILED);
    return cleave_runtime_destroy(rt);
}

static void the_program_gets_a_destroyed_arrays_memory(void **state) {
    (void)state;
    under_each_limit(allocate_after_an_array);
}

static int64_t array_bytes;

static cleave_status make_arrays_until_refused(void) {
    static cleave_view arrays[20000];
    cleave_runtime *rt = start_on("emu:2", 4);
    leave_room(24 * MIB);
    int count = 0;
    cleave_status status = CLEAVE_OK;
    while (status == CLEAVE_OK && count < COUNT_OF(arrays)) {
        status = make_zeros(rt, array_bytes, &arrays[count++]);
        if (status == CLEAVE_OK && count % 16 == 0)
            status = cleave_wait(rt);
    }
    FAILS(status, CLEAVE_ERR_MEMORY, "ulimit");
    (void)cleave_wait(rt);
    while (count > 0)
        OK(cleave_array_destroy(arrays[--count]));
    check_it_computes(rt);
    return cleave_runtime_destroy(rt);
}

static void running_out_is_an_error_from_which_it_recovers(void **state) {
    (void)state;
    for (array_bytes = 16; array_bytes <= 16 * MIB; array_bytes *= 32)
        under_each_limit(make_arrays_until_refused);
}

static int64_t budget_of_emulated_device(cleave_runtime *rt) {
    cleave_device_info info = {.size = sizeof info};
    OK(cleave_device_describe(rt, 0, &info));
    assert_int_equal(info.memory, info.budget);
    return info.budget;
}

static cleave_status start_under_a_limit(void) {
    int64_t limit = bytes_in_use() + 200 * MIB;
    set_limit(resource, limit);
    cleave_runtime *rt = start_on("emu:2", 2);
    assert_int_equal(budget_of_emulated_device(rt), limit);
    cleave_view array;
    FAILS(make_zeros(rt, limit + 1, &array), CLEAVE_ERR_MEMORY, "all of the job's memory");
    return cleave_runtime_destroy(rt);
}

static void budgets_follow_the_limit(void **state) {
    (void)state;
    under_each_limit(start_under_a_limit);
}

static int64_t resident_bytes(void) {
    return own_status("VmRSS:") * KIB;
}

TEST_IN_CHILD(a_control_groups_limit_counts_too) {
    group_limit = 112 * MIB;
    cleave_runtime *rt = start_on("emu:1", 2);
    assert_int_equal(budget_of_emulated_device(rt), group_limit);
    cleave_view array;
    struct sysinfo machine;
    assert_int_equal(sysinfo(&machine), 0);
    FAILS(make_zeros(rt, group_limit + (int64_t)machine.totalswap * machine.mem_unit + 1, &array),
          CLEAVE_ERR_MEMORY, "all of the job's memory");
    OK(cleave_runtime_destroy(rt));
}

/* A control group refuses no allocation, so reading the file would end the process. */
TEST_IN_CHILD(a_file_beyond_a_control_groups_limit_is_not_loaded) {
    group_limit = 112 * MIB;
    cleave_runtime *rt = start_on("host", 2);
    struct sysinfo machine;
    assert_int_equal(sysinfo(&machine), 0);
    int64_t bytes = group_limit + (int64_t)machine.totalswap * machine.mem_unit + 1;
    int file = memfd_create("sparse", 0);
    dprintf(file,
            "\x93NUMPY\1%c%c%c{'descr':'u1','fortran_order':False,'shape':(%20" PRId64 ",)}\n", 0,
            69, 0, bytes);
    assert_int_equal(ftruncate(file, bytes + KIB), 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    cleave_view array;
    FAILS(cleave_npy_load(rt, path, NULL, &array), CLEAVE_ERR_MEMORY, "all of the job's memory");
    OK(cleave_runtime_destroy(rt));
}

static cleave_status destroy_an_array_in_a_small_group(void) {
    group_limit = 112 * MIB;
    cleave_runtime *rt = start_on("host", 2);
    cleave_view array;
    OK(make_zeros(rt, 64 * MIB, &array));
    OK(cleave_wait(rt));
    int64_t with_array = resident_bytes();
    OK(cleave_array_destroy(array));
    OK(cleave_wait(rt));
    assert_true(with_array - resident_bytes() >= 60 * MIB);
    return cleave_runtime_destroy(rt);
}

static void a_control_group_gets_a_destroyed_arrays_memory(void **state) {
    (void)state;
    require_system_allocator();
    run_quietly(destroy_an_array_in_a_small_group);
}

#define HUGE_SIDE ((int64_t)1 << 23)
#define IMPOSSIBLE(call) FAILS(call, CLEAVE_ERR_MEMORY, "all of the job's memory")

static void check_impossible(cleave_runtime *rt, cleave_layout layout) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64,
                                          CLEAVE_SHAPE(2 * HUGE_SIDE, HUGE_SIDE), .layout = layout);
    cleave_view huge, out = {0}, one = cleave_int(1);
    IMPOSSIBLE(cleave_zeros(rt, &spec, &out, NULL));
    IMPOSSIBLE(cleave_ones(rt, &spec, &out, NULL));
    IMPOSSIBLE(cleave_full(rt, &spec, one, &out, NULL));
    IMPOSSIBLE(
        cleave_arange(rt, &spec, cleave_int(0), cleave_int((int64_t)1 << 47), one, &out, NULL));
    OK(cleave_array_create(rt, &spec, &huge));
    IMPOSSIBLE(cleave_zeros_like(cleave_rows(huge, 1, HUGE_SIDE), NULL, &out, NULL));
    IMPOSSIBLE(cleave_fill(huge, NULL, 0, NULL));
    IMPOSSIBLE(cleave_random(huge, 1, NULL));
    IMPOSSIBLE(cleave_copy(&out, huge, NULL));
    IMPOSSIBLE(cleave_add(&huge, huge, one, NULL));
    cleave_view line = make_counting(rt, 2, 0), repeated = cleave_at(line, 0, 0);
    IMPOSSIBLE(cleave_add(&out, cleave_broadcast(repeated, 2, spec.shape), one, NULL));
    IMPOSSIBLE(cleave_reduce(&out, huge, CLEAVE_SUM, CLEAVE_ALL_AXES, NULL));
    IMPOSSIBLE(cleave_reduce(&out, huge, CLEAVE_MAX, 0, NULL));
    cleave_view flat = cleave_reshape(huge, 1, (int64_t[]){-1}), index, mask;
    IMPOSSIBLE(cleave_groupby(&flat, line, CLEAVE_MEAN,
                              &CLEAVE_GROUPING(.keys = line, .groups = flat.shape[0]), NULL));
    IMPOSSIBLE(cleave_sort(&flat, flat, NULL));
    IMPOSSIBLE(cleave_permute(flat, cleave_broadcast(repeated, 1, flat.shape), 0, NULL));
    spec.dtype = CLEAVE_INT64;
    OK(cleave_array_create(rt, &spec, &index));
    IMPOSSIBLE(cleave_gather(&index, line, cleave_broadcast(repeated, 2, spec.shape), 0, NULL));
    IMPOSSIBLE(cleave_scatter(line, index, repeated, 0, NULL));
    spec.dtype = CLEAVE_BOOL;
    OK(cleave_array_create(rt, &spec, &mask));
    IMPOSSIBLE(cleave_nonzero(&out, mask, NULL));
    assert_null(out.array);
    OK(cleave_array_destroy(huge));
}

TEST_IN_CHILD(an_impossible_size_is_refused_before_any_task) {
    const char *specs[] = {"host", "emu:4"};
    const cleave_layout layouts[] = {{0},
                                     {.axis = 1},
                                     {.block = 1},
                                     {.tile = {1, 1}},
                                     {.parts = HUGE_SIDE},
                                     {.replicated = true}};
    for (int d = 0; d < COUNT_OF(specs); d++) {
        cleave_runtime *rt = start_on(specs[d], 2);
        for (int i = 0; i < COUNT_OF(layouts); i++)
            check_impossible(rt, layouts[i]);
        assert_int_equal(settled_stats(rt).tasks, 0);
        OK(cleave_runtime_destroy(rt));
    }
}

TEST_IN_CHILD(a_little_of_a_huge_array_can_be_used) {
    const char *specs[] = {"host", "emu:4"};
    for (int d = 0; d < COUNT_OF(specs); d++) {
        cleave_runtime *rt = start_on(specs[d], 2);
        const int64_t count = (int64_t)1 << 47;
        cleave_view huge;
        OK(cleave_array_create(
            rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(count), .layout.block = 1024),
            &huge));
        cleave_view end = cleave_rows(huge, count - 3, count);
        OK(cleave_iota(end, cleave_int(7), cleave_int(1), NULL));
        HOLDS(end, int64_t, 7, 8, 9);
        OK(cleave_runtime_destroy(rt));
    }
}

UNIT_MAIN(cmocka_unit_test(a_destroyed_array_makes_room_for_the_next),
          cmocka_unit_test(the_program_gets_a_destroyed_arrays_memory),
          cmocka_unit_test(running_out_is_an_error_from_which_it_recovers),
          cmocka_unit_test(budgets_follow_the_limit),
          cmocka_unit_test(a_control_groups_limit_counts_too),
          cmocka_unit_test(a_file_beyond_a_control_groups_limit_is_not_loaded),
          cmocka_unit_test(a_control_group_gets_a_destroyed_arrays_memory),
          cmocka_unit_test(an_impossible_size_is_refused_before_any_task),
          cmocka_unit_test(a_little_of_a_huge_array_can_be_used))
