/* Every policy that is offered, on every kind of device. No runtime is kept between tests, since
 * StarPU's policy is fixed while one lives. */
#include "tests/support/kernels.h"
#include "tests/support/models.h"

#include <cleave/transfer.h>

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char *const policies[] = {
    "locality",      "starpu:dm",     "starpu:dmda", "starpu:dmdar", "starpu:dmdas",
    "starpu:dmdasd", "owner",         "round-robin", "random",       "starpu:eager",
    "starpu:prio",   "starpu:random", "starpu:ws",   "starpu:lws"};
#define POLICIES_THAT_WEIGH_COSTS 6

static cleave_runtime *start(const char *policy) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.policy = policy), &rt));
    return rt;
}

static cleave_status check_device(const cleave_call *call) {
    cleave_devices allowed = *(const cleave_devices *)call->params;
    return allowed & CLEAVE_ON(call->device) ? CLEAVE_OK : CLEAVE_ERR_TASK;
}

static void each_gives_the_serial_result_within_the_allowed_devices(void **state) {
    (void)state;
    static const cleave_kernel checking = CLEAVE_KERNEL(.cpu = check_device, .cuda = check_device);
    for (int p = 0; p < COUNT_OF(policies); p++) {
        cleave_runtime *rt = start(policies[p]);
        cleave_devices all = CLEAVE_ON(cleave_device_count(rt)) - 1;
        int64_t expected[8] = {0, 1, 2, 3, 4, 5, 6, 7};
        cleave_view a = make_counting(rt, COUNT_OF(expected), 0);
        random_source source = {1};
        for (int i = 0; i < 100; i++) {
            int64_t to = random_between(&source, 0, 7), from = random_between(&source, 0, 7);
            cleave_devices allowed = 1 + random_bits(&source) % all;
            expected[to] = expected[from] + i;
            OK(submit_affine(cleave_at(a, 0, to), cleave_at(a, 0, from), 1, i,
                             i % 2 ? allowed : 0));
            OK(cleave_submit(rt,
                             &CLEAVE_TASK(.kernel = &checking, .devices = allowed,
                                          .priority = i - 50, CLEAVE_PARAMS(allowed)),
                             NULL));
        }
        check_bytes(a, expected, sizeof expected, __FILE__, __LINE__);
        OK(cleave_runtime_destroy(rt));
    }
}

static atomic_int runs_on[CLEAVE_MAX_DEVICES];

static cleave_status count_run(const cleave_call *call) {
    runs_on[call->device]++;
    return CLEAVE_OK;
}

static const cleave_kernel counting =
    CLEAVE_KERNEL(.name = "counting", .cpu = count_run, .cuda = count_run);

static int device_count(void) {
    cleave_runtime *rt = start(NULL);
    int count = cleave_device_count(rt);
    OK(cleave_runtime_destroy(rt));
    if (count < 2)
        skip();
    return count;
}

/* The device that one task goes to, if its only argument is on `holder` and has no home. */
static int device_chosen(const char *policy, int64_t bytes, int holder) {
    cleave_runtime *rt = start(policy);
    cleave_view array;
    OK(cleave_array_create(
        rt, &CLEAVE_ARRAY(.dtype = CLEAVE_UINT8, CLEAVE_SHAPE(bytes), .layout.replicated = true),
        &array));
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &idle_kernel, .devices = CLEAVE_ON(holder),
                                  CLEAVE_ARGS(cleave_out(array))),
                     NULL));
    OK(cleave_wait(rt));
    for (int d = 0; d < CLEAVE_MAX_DEVICES; d++)
        runs_on[d] = 0;
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &counting, CLEAVE_ARGS(cleave_in(array))), NULL));
    OK(cleave_wait(rt));
    /* What this run has measured is not to be kept. */
    char *folder = strdup(getenv("STARPU_PERF_MODEL_DIR"));
    setenv("STARPU_PERF_MODEL_DIR", "/dev/null", 1);
    OK(cleave_runtime_destroy(rt));
    setenv("STARPU_PERF_MODEL_DIR", folder, 1);
    free(folder);
    int chosen = 0;
    while (runs_on[chosen] == 0)
        chosen++;
    return chosen;
}

static void those_that_weigh_costs_follow_the_data(void **state) {
    (void)state;
    int count = device_count();
    for (int p = 0; p < POLICIES_THAT_WEIGH_COSTS; p++)
        for (int holder = count - 2; holder < count; holder++)
            assert_int_equal(device_chosen(policies[p], 16 * MIB, holder), holder);
}

static void and_leave_it_for_a_device_that_the_model_says_is_faster(void **state) {
    (void)state;
    int count = device_count();
    double seconds[CLEAVE_MAX_DEVICES];
    /* GPUs that are listed twice share a model. */
    const char *devices = getenv("CLEAVE_DEVICES");
    if (devices && strstr(devices, "0,0"))
        skip();
    for (int fast = count - 2; fast < count; fast++) {
        for (int d = 0; d < count; d++)
            seconds[d] = d == fast ? 1 : 10;
        teach_model(NULL, &counting, 64, seconds);
        for (int p = 0; p < POLICIES_THAT_WEIGH_COSTS; p++)
            assert_int_equal(device_chosen(policies[p], 64, (fast + 1) % count), fast);
    }
}

static sem_t gate;

static cleave_status wait_and_count_work(const cleave_call *call) {
    sem_wait(&gate);
    runs_on[call->device] += (int)call->args[0].count;
    return CLEAVE_OK;
}

/* Of 48 tasks of three sizes, on two devices of which the second takes three times as long. All are
 * placed before any ends, so the models alone decide. */
static int64_t modelled_makespan(const char *policy) {
    const cleave_kernel kernel = CLEAVE_KERNEL(.name = policy, .cpu = wait_and_count_work);
    for (int64_t size = 1; size <= 4; size *= 2)
        teach_model("emu:2", &kernel, size, (double[]){100.0 * (double)size, 300.0 * (double)size});
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "emu:2", .policy = policy, .workers = 2),
                             &rt));
    runs_on[0] = runs_on[1] = 0;
    sem_init(&gate, 0, 0);
    for (int i = 0; i < 48; i++) {
        cleave_view array = make_vector(rt, CLEAVE_UINT8, 1 << i % 3, 1, NULL);
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(cleave_out(array))),
                         NULL));
    }
    for (int i = 0; i < 48; i++)
        sem_post(&gate);
    OK(cleave_runtime_destroy(rt));
    return max64(runs_on[0], 3 * (int64_t)runs_on[1]);
}

static void they_balance_a_skewed_graph_better_than_round_robin(void **state) {
    (void)state;
    const int64_t best = 84;
    assert_int_equal(modelled_makespan("round-robin"), 2 * best);
    for (int p = 0; p < POLICIES_THAT_WEIGH_COSTS; p++)
        assert_in_range(modelled_makespan(policies[p]), best, best * 5 / 4);
}

static sem_t has_entered;
static cleave_future *urgent;

static cleave_status wait_at_gate(const cleave_call *call) {
    (void)call;
    sem_post(&has_entered);
    sem_wait(&gate);
    return CLEAVE_OK;
}

static cleave_status check_urgent_is_done(const cleave_call *call) {
    (void)call;
    return cleave_future_ready(urgent) ? CLEAVE_OK : cleave_fail(CLEAVE_ERR_TASK, "it came first");
}

static void priority_holds_for_work_without_a_kernel(void **state) {
    (void)state;
    static const char *const by_priority[] = {"locality", "starpu:prio", "starpu:dmdas"};
    static const cleave_kernel waiting = CLEAVE_KERNEL(.cpu = wait_at_gate),
                               checking = CLEAVE_KERNEL(.cpu = check_urgent_is_done);
    for (int p = 0; p < COUNT_OF(by_priority); p++) {
        cleave_runtime *rt;
        OK(cleave_runtime_create(
            &CLEAVE_CONFIG(.devices = "emu:1", .policy = by_priority[p], .workers = 1), &rt));
        cleave_view array = make_counting(rt, 8, 1);
        OK(cleave_wait(rt));
        sem_init(&has_entered, 0, 0);
        sem_init(&gate, 0, 0);
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &waiting), NULL));
        sem_wait(&has_entered);
        OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &checking), NULL));
        OK(cleave_prefetch(array, 0, &CLEAVE_OPTIONS(.priority = 1, .done = &urgent)));
        sem_post(&gate);
        OK(cleave_wait(rt));
        cleave_future_release(urgent);
        OK(cleave_runtime_destroy(rt));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gives_the_serial_result_within_the_allowed_devices),
        cmocka_unit_test(priority_holds_for_work_without_a_kernel),
        MODELS_TEST(those_that_weigh_costs_follow_the_data),
        MODELS_TEST(and_leave_it_for_a_device_that_the_model_says_is_faster),
        MODELS_TEST(they_balance_a_skewed_graph_better_than_round_robin)};
    suite_begin();
    return suite_end(0) || cmocka_run_group_tests(tests, NULL, NULL);
}
