/* Cleave beside a program's own StarPU code, whichever starts first and whichever ends first. */
#include "scheduler/starpu/tsan.h"
#include "tests/support/child.h"
#include "tests/support/kernels.h"
#include "tests/support/models.h"

#include <semaphore.h>
#include <starpu.h>
#include <unistd.h>

#define STEPS 20

static const char *policy;
static bool cleave_starts_first, cleave_ends_first;

static void add_one(void *buffers[], void *unused) {
    (void)unused;
    int *count = (int *)STARPU_VARIABLE_GET_PTR(buffers[0]); // NOLINT(performance-no-int-to-ptr)
    HAPPENS_AFTER(count);
    ++*count;
    HAPPENS_BEFORE(count);
}

static struct starpu_perfmodel history = {.type = STARPU_HISTORY_BASED, .symbol = "the_programs"};
static struct starpu_codelet adding = {
    .cpu_funcs = {add_one}, .nbuffers = 1, .modes = {STARPU_RW}, .model = &history};

static void start_starpu(void) {
    setenv("HWLOC_PLUGINS_PATH", "/dev/null", 1); /* they probe displays, and leak */
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.ncpus = 2;
    conf.ncuda = conf.nopencl = 0;
    assert_int_equal(starpu_init(&conf), 0);
}

static cleave_status try_to_join(void) {
    cleave_runtime *rt;
    FAILS(cleave_runtime_create(NULL, &rt), CLEAVE_ERR_UNSUPPORTED, "forked");
    return end_without_leak_check();
}

static cleave_status fork_beside_starpu(void) {
    setenv("STARPU_SILENT", "1", 1);
    start_starpu();
    run_quietly(try_to_join);
    starpu_shutdown();
    return CLEAVE_OK;
}

static void a_forked_child_cannot_join_its_parents_starpu(void **state) {
    (void)state;
    run_quietly(fork_beside_starpu);
}

/* A chain of tasks: free, pinned to each worker, and in a context of their own. */
static void use_starpu(void) {
    int count = 0, workers[] = {0, 1};
    HAPPENS_BEFORE(&count);
    starpu_data_handle_t handle;
    starpu_variable_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)&count, sizeof count);
    unsigned context = starpu_sched_ctx_create(workers, 2, "the program's",
                                               STARPU_SCHED_CTX_POLICY_NAME, "eager", 0);
    for (int i = 0; i < 3 * STEPS; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &adding;
        task->handles[0] = handle;
        task->sched_ctx = i % 3 == 2 ? context : 0;
        task->execute_on_a_specific_worker = i % 3 == 1;
        task->workerid = (unsigned)i % starpu_worker_get_count();
        assert_int_equal(starpu_task_submit(task), 0);
    }
    assert_int_equal(starpu_task_wait_for_all(), 0);
    starpu_data_unregister(handle);
    starpu_sched_ctx_delete(context);
    HAPPENS_AFTER(&count);
    assert_int_equal(count, 3 * STEPS);
}

static cleave_runtime *start_cleave(void) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "emu:2", .policy = policy, .workers = 2),
                             &rt));
    return rt;
}

static void use_both(cleave_runtime *rt, bool with_starpu) {
    cleave_view a = make_counting(rt, 2, 0);
    for (int i = 0; i < 2 * STEPS; i++)
        OK(submit_affine(cleave_at(a, 0, i % 2), cleave_at(a, 0, i % 2), 1, 1, 0));
    if (with_starpu)
        use_starpu();
    HOLDS(a, int64_t, STEPS, STEPS + 1);
}

static cleave_status share_the_process(void) {
    setenv("STARPU_SILENT", "1", 1);
    setenv("STARPU_WORKERS_NOBIND", "1", 1);
    setenv("STARPU_CALIBRATE", "1", 1); /* which, unlike starpu_conf, holds whoever starts first */
    if (!cleave_starts_first)
        start_starpu();
    cleave_runtime *rt = start_cleave();
    if (cleave_starts_first)
        start_starpu();
    use_both(rt, true);
    if (cleave_ends_first) {
        OK(cleave_runtime_destroy(rt));
        use_starpu();
        rt = start_cleave();
        use_both(rt, true);
        OK(cleave_runtime_destroy(rt));
        starpu_shutdown();
    } else {
        starpu_shutdown();
        use_both(rt, false);
        OK(cleave_runtime_destroy(rt));
    }
    assert_false(starpu_is_initialized());
    assert_int_equal(remove(model_path("the_programs")), 0);
    assert_int_equal(remove(model_path("cleave_affine-emu0")), 0);
    return CLEAVE_OK;
}

static void either_may_start_first_and_either_end_first(void **state) {
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        cleave_starts_first = variant & 1;
        cleave_ends_first = variant & 2;
        policy = variant & 4 ? "starpu:dmda" : NULL;
        run_quietly(share_the_process);
    }
}

static sem_t has_begun, may_end;

static void stay(void *buffers[], void *unused) {
    (void)buffers, (void)unused;
    sem_post(&has_begun);
    sem_wait(&may_end);
}

static cleave_status end_cleave_during_a_task(void) {
    static struct starpu_codelet staying = {.cpu_funcs = {stay}};
    cleave_runtime *rt = start_cleave();
    start_starpu();
    sem_init(&has_begun, 0, 0);
    sem_init(&may_end, 0, 0);
    assert_int_equal(starpu_task_insert(&staying, 0), 0);
    sem_wait(&has_begun);
    use_both(rt, false);
    OK(cleave_runtime_destroy(rt));
    sem_post(&may_end);
    starpu_shutdown();
    return CLEAVE_OK;
}

static void cleave_does_not_wait_for_the_programs_tasks(void **state) {
    (void)state;
    policy = NULL;
    run_quietly(end_cleave_during_a_task);
}

static cleave_status join_a_throttled_starpu(void) {
    setenv("STARPU_SILENT", "1", 1);
    setenv("STARPU_LIMIT_MAX_SUBMITTED_TASKS", "10", 1);
    setenv("STARPU_LIMIT_MIN_SUBMITTED_TASKS", "5", 1);
    start_starpu();
    cleave_runtime *rt;
    FAILS(cleave_runtime_create(NULL, &rt), CLEAVE_ERR_UNSUPPORTED,
          "STARPU_LIMIT_MAX_SUBMITTED_TASKS");
    starpu_shutdown();
    return CLEAVE_OK;
}

static void a_starpu_whose_workers_cannot_submit_is_refused(void **state) {
    (void)state;
    run_quietly(join_a_throttled_starpu);
}

UNIT_MAIN(MODELS_TEST(a_forked_child_cannot_join_its_parents_starpu),
          MODELS_TEST(either_may_start_first_and_either_end_first),
          MODELS_TEST(cleave_does_not_wait_for_the_programs_tasks),
          MODELS_TEST(a_starpu_whose_workers_cannot_submit_is_refused))
