/* Each of eight GPUs has a thread of its own, and its kernels and links are timed by events. */
#include "device/link.h"
#include "scheduler/graph/runtime.h"
#include "tests/gpu/support.h"
#include "tests/support/models.h"

#include <cleave/elementwise.h>

#include <semaphore.h>
#include <starpu.h>
#include <stdatomic.h>

#define ALL_GPUS 8

static const char *const policies[] = {"locality", "starpu:dmda", "starpu:lws"};

static sem_t may_return;
static atomic_int staying;

static cleave_status stay(const cleave_call *call) {
    (void)call;
    staying++;
    sem_wait(&may_return);
    return CLEAVE_OK;
}

static cleave_runtime *start(const char *policy_name, int64_t workers) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(
        &CLEAVE_CONFIG(.devices = "cuda", .policy = policy_name, .workers = workers), &rt));
    assert_int_equal(cleave_device_count(rt), ALL_GPUS);
    sem_init(&may_return, 0, 0);
    staying = 0;
    return rt;
}

static void release_and_destroy(cleave_runtime *rt, int kernels) {
    for (int i = 0; i < kernels; i++)
        sem_post(&may_return);
    OK(cleave_runtime_destroy(rt));
}

static cleave_status step_on_every_gpu(void *view) {
    for (int gpu = 0; gpu < ALL_GPUS; gpu++) {
        cleave_view cell = cleave_at(*(const cleave_view *)view, 0, gpu);
        CLEAVE_TRY(submit_affine(cell, cell, 1, 1, gpu % 2 ? CLEAVE_ON(gpu) : 0));
    }
    return CLEAVE_OK;
}

/* Tasks, a replay, an operation with its group, and the moves to and from the host. */
static void gpus_go_on_while_cpu_kernels_keep_every_worker(void **state) {
    (void)state;
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = stay);
    for (int p = 0; p < COUNT_OF(policies); p++) {
        cleave_runtime *rt = start(policies[p], 4);
        int workers = cleave_worker_count(rt), kernels = 8 * workers;
        for (int i = 0; i < kernels; i++)
            OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, .on_host = true), NULL));
        EVENTUALLY(staying == workers);
        cleave_view a = make_counting(rt, ALL_GPUS, 0), total = {0};
        cleave_recording *recording;
        OK(cleave_record(rt, step_on_every_gpu, &a, &recording));
        OK(cleave_replay(recording, 9, NULL));
        cleave_recording_destroy(recording);
        OK(cleave_reduce(&total, a, CLEAVE_SUM, 0, NULL));
        HOLDS(total, int64_t, 28 + 10 * ALL_GPUS);
        assert_int_equal(staying, workers);
        release_and_destroy(rt, kernels);
    }
}

static atomic_int passes, passes_before_other;

static cleave_status dawdle_until_other_has_run(const cleave_call *call) {
    (void)call;
    if (++passes > 1 && passes_before_other == 0)
        usleep(3000);
    return CLEAVE_OK;
}

static cleave_status note_passes(const cleave_call *call) {
    (void)call;
    passes_before_other = passes;
    return CLEAVE_OK;
}

static cleave_status dawdle_on_first_gpu(void *rt) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cuda = dawdle_until_other_has_run);
    return cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(0)), NULL);
}

static void a_long_replay_makes_way_for_another_task_of_its_gpu(void **state) {
    (void)state;
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cuda = note_passes);
    const int times = 1000;
    for (int p = 0; p < COUNT_OF(policies); p++) {
        cleave_runtime *rt = start(policies[p], 1);
        passes = passes_before_other = 0;
        cleave_recording *recording;
        OK(cleave_record(rt, dawdle_on_first_gpu, rt, &recording));
        OK(cleave_replay(recording, times, NULL));
        EVENTUALLY(passes > 2);
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(0)), NULL));
        OK(cleave_runtime_destroy(rt));
        assert_in_range(passes_before_other, 3, times - 1);
    }
}

static atomic_int on_starpus_workers;

static cleave_status note_worker_and_stay(const cleave_call *call) {
    on_starpus_workers += starpu_worker_get_id() >= 0;
    return stay(call);
}

static void all_gpus_are_served_at_once_by_as_many_workers_as_starpu_allows(void **state) {
    (void)state;
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cuda = note_worker_and_stay);
    for (int p = 0; p < COUNT_OF(policies); p++) {
        cleave_runtime *rt = start(policies[p], 1);
        on_starpus_workers = 0;
        for (int gpu = 0; gpu < ALL_GPUS; gpu++)
            OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(gpu)), NULL));
        EVENTUALLY(staying == ALL_GPUS);
        assert_int_equal(on_starpus_workers, min64(ALL_GPUS, STARPU_MAXCPUS - 1));
        release_and_destroy(rt, ALL_GPUS);
    }
}

static atomic_bool has_selected;

static void select_last_gpu(void *buffers[], void *argument) {
    (void)buffers, (void)argument;
    has_selected = cudaSetDevice(ALL_GPUS - 1) == cudaSuccess;
}

static void the_programs_own_task_may_select_another_gpu_on_a_worker(void **state) {
    (void)state;
    static struct starpu_codelet codelet = {.cpu_funcs = {select_last_gpu}};
    for (int p = 0; p < COUNT_OF(policies); p++) {
        cleave_runtime *rt = start(policies[p], 1);
        cleave_view a = make_filled(rt, 1, 1, 0);
        for (int round = 0; round < 2; round++) {
            OK(cleave_add(&a, a, a, NULL));
            OK(cleave_wait(rt));
            has_selected = false;
            assert_int_equal(starpu_task_insert(&codelet, STARPU_EXECUTE_ON_WORKER, 1, 0), 0);
            EVENTUALLY(has_selected);
        }
        HOLDS(a, int64_t, 4);
        OK(cleave_runtime_destroy(rt));
    }
}

static cleave_status check_codelet(const cleave_call *call) {
    (void)call;
    return strcmp(starpu_task_get_current()->cl->name, "its name") ? CLEAVE_ERR_TASK : CLEAVE_OK;
}

static void under_a_stock_policy_a_task_is_one_of_its_kernels_codelet(void **state) {
    (void)state;
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "its name", .cpu = check_codelet, .cuda = check_codelet);
    cleave_runtime *rt = start("starpu:dmda", 1);
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(0)), NULL));
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, .on_host = true), NULL));
    OK(cleave_runtime_destroy(rt));
}

/* The double's events give its estimate, a few microseconds, however long the kernel is held up. */
static void a_kernels_time_is_that_between_its_events(void **state) {
    (void)state;
    cleave_runtime *rt = start(NULL, 1);
    cleave_view a = make_filled(rt, 512, 1, ALL_GPUS - 1);
    pause_gpus(rt, CUDA_DOUBLE_KERNELS);
    cuda_double_begin_timing();
    for (int i = 0; i < 12; i++)
        OK(submit_set(a, i, CLEAVE_ON(ALL_GPUS - 1)));
    usleep(100000);
    cuda_double_resume();
    OK(cleave_wait(rt));
    cuda_double_take_costs();
    OK(cleave_runtime_destroy(rt));

    cleave_candidate candidates[2];
    probe_placement("host+cuda:7",
                    &(cleave_kernel)CLEAVE_KERNEL(.name = "affine", .cpu = idle_kernel.cpu,
                                                  .cuda = idle_kernel.cuda),
                    4096, candidates);
    assert_true(candidates[0].kernel_seconds == 0);
    assert_true(candidates[1].kernel_seconds > 0 && candidates[1].kernel_seconds < 100e-6);
}

static void a_links_speed_is_measured_and_placement_uses_it(void **state) {
    (void)state;
    const int64_t bytes = 8 * MIB;
    cleave_runtime *rt = start(NULL, 1);
    cleave_view a = make_vector(rt, CLEAVE_UINT8, bytes, 1, NULL);
    cuda_double_begin_timing(); /* or this machine's delays would count */
    for (int gpu = 0; gpu < 2; gpu++)
        OK(cleave_submit(rt,
                         &CLEAVE_TASK(.kernel = &idle_kernel, .devices = CLEAVE_ON(gpu),
                                      CLEAVE_ARGS(gpu ? cleave_in(a) : cleave_out(a))),
                         NULL));
    OK(cleave_wait(rt));
    cuda_double_take_costs();
    double speed = link_measured_speed(&rt->machine.devices[1], &rt->machine.devices[0]);
    double rate = cuda_double_get_rates().peer_bytes;
    assert_in_range((uint64_t)speed, (uint64_t)(rate / 2), (uint64_t)(rate * 1.01));
    OK(cleave_runtime_destroy(rt));

    cleave_candidate candidates[ALL_GPUS];
    probe_placement("cuda", &idle_kernel, bytes, candidates);
    assert_float_equal(candidates[1].transfer_seconds, ((double)bytes / speed), 11e-6);
}

UNIT_MAIN(cmocka_unit_test(gpus_go_on_while_cpu_kernels_keep_every_worker),
          cmocka_unit_test(a_long_replay_makes_way_for_another_task_of_its_gpu),
          cmocka_unit_test(all_gpus_are_served_at_once_by_as_many_workers_as_starpu_allows),
          cmocka_unit_test(the_programs_own_task_may_select_another_gpu_on_a_worker),
          cmocka_unit_test(under_a_stock_policy_a_task_is_one_of_its_kernels_codelet),
          MODELS_TEST(a_kernels_time_is_that_between_its_events),
          MODELS_TEST(a_links_speed_is_measured_and_placement_uses_it))
