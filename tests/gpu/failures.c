/* Every failure of CUDA, NCCL or malloc, in every scenario, ends in an error or in the right
 * values, and never in a leak or a hang. FAILURES_REPEATS sets how many passes through one place
 * of allocation fail in turn, and how densely calls are sampled; FAILURES_ONLY names one scenario.
 */
#include "tests/gpu/failing_malloc.h"
#include "tests/gpu/scenario.h"
#include "tests/gpu/support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SCENARIOS 64

static struct entry {
    const char *name;
    int64_t budget;
    scenario run;
} scenarios[MOST_SCENARIOS];
static int scenario_count;

static char attempt[160], message[512];

void scenario_register(const char *name, int64_t budget, scenario run) {
    const char *only = getenv("FAILURES_ONLY");
    if (scenario_count == MOST_SCENARIOS)
        abort();
    if (!only || strcmp(only, name) == 0)
        scenarios[scenario_count++] = (struct entry){name, budget, run};
}

cleave_status try_counting(cleave_runtime *rt, int64_t count, cleave_view *array) {
    const cleave_buffer *values;
    CLEAVE_TRY(cleave_array_create(
        rt,
        &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(count), .layout.parts = SCENARIO_PARTS),
        array));
    CLEAVE_TRY(cleave_acquire(*array, CLEAVE_OUT, &values));
    for (int64_t i = 0; i < count; i++)
        CLEAVE_AT(int64_t, *values, i) = i;
    cleave_release(values);
    return CLEAVE_OK;
}

cleave_status try_check(cleave_view view, const void *expected, size_t size) {
    char actual[1024];
    assert_in_range(size, 0, sizeof actual);
    CLEAVE_TRY(cleave_read(view, actual, size));
    assert_memory_equal(actual, expected, size);
    return CLEAVE_OK;
}

static cleave_status keep_first(cleave_status first, cleave_status next) {
    if (first == CLEAVE_OK && next != CLEAVE_OK)
        snprintf(message, sizeof message, "%s", cleave_error_message());
    return first != CLEAVE_OK ? first : next;
}

/* `arm` starts the failures: before the runtime for the first scenario, and after it otherwise. */
static cleave_status run_once(const struct entry *s, const char *devices, void (*arm)(const void *),
                              const void *context) {
    cleave_runtime *rt = NULL;
    if (s == scenarios)
        arm(context);
    cleave_status status = keep_first(
        CLEAVE_OK, cleave_runtime_create(&CLEAVE_CONFIG(.devices = devices, .policy = "owner",
                                                        .device_memory = s->budget),
                                         &rt));
    if (s != scenarios)
        arm(context);
    if (status == CLEAVE_OK)
        status = keep_first(status, s->run(rt));
    return keep_first(status, cleave_runtime_destroy(rt));
}

/* A thread of the runtime may still be on its way out. */
static void check_no_leak(int64_t objects, int64_t blocks) {
    EVENTUALLY(cuda_double_count().live_objects == objects);
    EVENTUALLY(malloc_live_blocks() == blocks);
}

static void check_error(cleave_status status, cleave_status expected, const char *cause) {
    if (status != expected || !strstr(message, cause))
        fail_msg("expected status %d with \"%s\", got %d with \"%s\"", (int)expected, cause,
                 (int)status, status == CLEAVE_OK ? "" : message);
}

typedef struct injection {
    cuda_double_failure what;
    int64_t times;
    cleave_status status;
    const char *cause;
    int64_t nth;
} injection;

static void inject(const void *context) {
    const injection *i = context;
    cuda_double_fail(i->what, i->nth, i->times);
}

static int repeats(void) {
    const char *text = getenv("FAILURES_REPEATS");
    return text ? (int)strtol(text, NULL, 10) : 1;
}

/* Later calls mostly repeat earlier ones, so beyond the first scenario they are sampled. */
static int64_t stride_for(const injection *i, const struct entry *s) {
    bool is_rare =
        i->what == CUDA_DOUBLE_FAIL_COLLECTIVE || i->what == CUDA_DOUBLE_FAIL_RUNNING_COLLECTIVE;
    return s == scenarios ? 1 : 1 + i->nth / ((is_rare ? 8 : 3) * max64(repeats(), 1));
}

/* An allocation is tried twice, and two failures may fall on two threads' first tries. */
static bool may_go_unnoticed(const injection *i) {
    return i->what == CUDA_DOUBLE_FAIL_ALLOCATION && i->times == 2;
}

static void each_failure_is_reported(void **state) {
    injection i = *(const injection *)*state;
    int64_t objects = cuda_double_count().live_objects, blocks = malloc_live_blocks(), failures = 0;
    for (const struct entry *s = scenarios; s < scenarios + scenario_count; s++) {
        for (i.nth = 1;; i.nth += stride_for(&i, s), failures++) {
            snprintf(attempt, sizeof attempt, "%s, number %" PRId64, s->name, i.nth);
            cleave_status status = run_once(s, "cuda", inject, &i);
            bool has_failed = cuda_double_stop_failing() > 0;
            check_no_leak(objects, blocks);
            if (!has_failed) {
                OK(status);
                break;
            }
            if (status != CLEAVE_OK || !may_go_unnoticed(&i))
                check_error(status, i.status, i.cause);
        }
    }
    print_message("%" PRId64 " failures\n", failures);
    assert_true(failures > 0 || getenv("FAILURES_ONLY"));
    *attempt = '\0';
}

static void starve(const void *lasts) {
    malloc_start_failing(repeats(), *(const bool *)lasts);
}

/* A failure may go unnoticed where the memory was only for a cache. */
static void fail_each_malloc(bool lasts) {
    static const char *const machines[] = {"cuda", "emu:4", "host"};
    int64_t objects = cuda_double_count().live_objects, blocks = malloc_live_blocks(), failures = 0;
    for (int m = 0; m < COUNT_OF(machines); m++) {
        for (const struct entry *s = scenarios; s < scenarios + scenario_count; s++) {
            for (bool has_failed = true; has_failed; failures += has_failed) {
                snprintf(attempt, sizeof attempt, "%s on %s", s->name, machines[m]);
                cleave_status status = run_once(s, machines[m], starve, &lasts);
                has_failed = malloc_stop_failing();
                check_no_leak(objects, blocks);
                if (!has_failed)
                    OK(status);
                else if (status != CLEAVE_OK)
                    check_error(status, CLEAVE_ERR_MEMORY, "memory");
            }
        }
    }
    print_message("%" PRId64 " failures\n", failures);
    assert_true(failures > 0);
    *attempt = '\0';
}

static void one_malloc_fails(void **state) {
    (void)state;
    fail_each_malloc(false);
}

static void every_later_malloc_fails_too(void **state) {
    (void)state;
    fail_each_malloc(true);
}

static cleave_status run_dry_step(cleave_runtime *rt) {
    cleave_view from, to;
    CLEAVE_TRY(try_counting(rt, 8, &from));
    CLEAVE_TRY(cleave_array_create_like(from, NULL, &to));
    CLEAVE_TRY(cleave_dry_run_begin_step(rt));
    CLEAVE_TRY(cleave_launch(
        rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_out(to), cleave_in(from))),
        NULL));
    CLEAVE_TRY(cleave_dry_run_end_step(rt));
    TRY_HOLDS(cleave_at(from, 0, 3), int64_t, 3);
    TRY_HOLDS(cleave_at(to, 0, 3), int64_t, 0);
    cleave_dry_run_stats stats = {.size = sizeof stats};
    CLEAVE_TRY(cleave_dry_run_describe(rt, &stats));
    assert_true(stats.estimated_seconds > 0 && stats.tasks == SCENARIO_PARTS);
    return CLEAVE_OK;
}

static cleave_status add_after_a_task(void *context) {
    cleave_view *values = context;
    cleave_future *first;
    CLEAVE_TRY(
        cleave_submit(cleave_runtime_of(*values), &CLEAVE_TASK(.kernel = &idle_kernel), &first));
    cleave_status status =
        cleave_add(values, *values, *values, &CLEAVE_OPTIONS(CLEAVE_AFTER(first)));
    cleave_future_release(first);
    return status;
}

static cleave_status replay_and_sort(cleave_runtime *rt) {
    cleave_view values;
    CLEAVE_TRY(
        cleave_array_create(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(100)), &values));
    CLEAVE_TRY(cleave_iterate(rt, add_after_a_task, &values, 2));
    return cleave_sort(&values, values, NULL);
}

/* The failures start before the runtime does. */
static void fail_each_malloc_in_a_dry_run(const char *job, scenario run) {
    int64_t blocks = malloc_live_blocks();
    snprintf(attempt, sizeof attempt, "a dry run of %s", job);
    setenv("CLEAVE_DRY_RUN", job, 1);
    for (bool has_failed = true; has_failed;) {
        cleave_runtime *rt = NULL;
        malloc_start_failing(repeats(), false);
        cleave_status status = keep_first(CLEAVE_OK, cleave_runtime_create(NULL, &rt));
        if (status == CLEAVE_OK)
            status = keep_first(status, run(rt));
        status = keep_first(status, cleave_runtime_destroy(rt));
        has_failed = malloc_stop_failing();
        EVENTUALLY(malloc_live_blocks() == blocks);
        if (!has_failed)
            OK(status);
        else if (status != CLEAVE_OK)
            check_error(status, CLEAVE_ERR_MEMORY, "memory");
    }
    unsetenv("CLEAVE_DRY_RUN");
    *attempt = '\0';
}

/* That is also how one process reaches the code for several ranks. */
static void a_malloc_fails_in_a_dry_run(void **state) {
    (void)state;
    fail_each_malloc_in_a_dry_run("1x2", run_dry_step);
    fail_each_malloc_in_a_dry_run("2x1:1", replay_and_sort);
}

static int report_attempt(void **state) {
    (void)state;
    malloc_stop_failing();
    cuda_double_stop_failing();
    if (*attempt)
        print_error("in the scenario %s\n", attempt);
    *attempt = '\0';
    return 0;
}

static void report_attempt_at_exit(void) {
    if (*attempt)
        fprintf(stderr, "in the scenario %s\n", attempt);
}

#define INJECTION(what, times, status, cause)                                                      \
    {                                                                                              \
        .name = #what, each_failure_is_reported, NULL, report_attempt,                             \
        &(injection){CUDA_DOUBLE_FAIL_##what, times, status, cause},                               \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        INJECTION(ALLOCATION, 2, CLEAVE_ERR_MEMORY, "out of memory"),
        INJECTION(ALLOCATION, INT64_MAX, CLEAVE_ERR_MEMORY, "out of memory"),
        INJECTION(LAUNCH, 1, CLEAVE_ERR_DEVICE, "too many resources"),
        INJECTION(COPY, 1, CLEAVE_ERR_DEVICE, "unknown error"),
        INJECTION(COLLECTIVE, 1, CLEAVE_ERR_DEVICE, "NCCL"),
        INJECTION(CALL, 1, CLEAVE_ERR_DEVICE, "unknown error"),
        INJECTION(RUNNING_KERNEL, 1, CLEAVE_ERR_DEVICE, "illegal memory access"),
        INJECTION(RUNNING_COLLECTIVE, 1, CLEAVE_ERR_DEVICE, "NCCL"),
        cmocka_unit_test_teardown(one_malloc_fails, report_attempt),
        cmocka_unit_test_teardown(every_later_malloc_fails_too, report_attempt),
        cmocka_unit_test_teardown(a_malloc_fails_in_a_dry_run, report_attempt)};
    suite_begin();
    if (atexit(report_attempt_at_exit) != 0)
        return 1;
    return suite_end(cmocka_run_group_tests(tests, NULL, NULL));
}
