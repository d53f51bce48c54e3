/* MODEL_PROGRAMS sets how many programs run, which MODEL_DIVISOR divides for slow devices, and
 * MODEL_SEED the first seed. MODEL_VERBOSE prints each step, and MODEL_STEPWISE compares every
 * array after it. The devices are of the kind that CLEAVE_DEVICES names, in a random number.
 * Under mpirun it runs across the ranks. */
#include "tests/model/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_STEP_KINDS 64

static struct step_kind {
    const char *name;
    int weight;
    model_step run;
} kinds[MOST_STEP_KINDS];
static int kind_count, total_weight;
static int64_t running_seed = -1;

/* Kept in order of name, so that a seed means the same however the files were linked. */
void model_register(const char *name, int weight, int where, model_step step) {
    if (where == IN_ONE_PROCESS && cleave_rank_count(NULL) > 1)
        return;
    if (kind_count == MOST_STEP_KINDS)
        abort();
    int at = kind_count++;
    for (; at > 0 && strcmp(kinds[at - 1].name, name) > 0; at--)
        kinds[at] = kinds[at - 1];
    kinds[at] = (struct step_kind){name, weight, step};
    total_weight += weight;
}

int model_device(model *m) {
    return (int)random_between(&m->random, -1, m->device_count - 1);
}

cleave_device_range model_devices(model *m) {
    return on_device(model_device(m));
}

cleave_stream *model_stream(model *m) {
    int64_t choice = random_between(&m->random, 0, INT64_C(4) * MODEL_STREAMS);
    return choice < MODEL_STREAMS ? m->streams[choice] : NULL;
}

bool model_skips(model *m, bool is_too_much) {
    bool skips = m->budget > 0 && is_too_much;
    m->tally->skipped_steps += skips;
    return skips;
}

bool model_accepted(model *m, cleave_status status) {
    if (model_skips(m, status == CLEAVE_ERR_MEMORY && strstr(cleave_error_message(), "budget")))
        return false;
    OK(status);
    return true;
}

static int64_t setting(const char *name, int64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

static int64_t program_count(void) {
    return ceil_div(setting("MODEL_PROGRAMS", 1000), max64(setting("MODEL_DIVISOR", 1), 1));
}

static void choose_devices(model *m, char *spec, size_t capacity) {
    const char *given = getenv("CLEAVE_DEVICES");
    const char *host = random_one_in(&m->random, 4) ? "host+" : "";
    int count = (int)(random_between(&m->random, 1, 5) + setting("MODEL_MORE_DEVICES", 0));
    if (!given || strncmp(given, "emu", 3) == 0)
        snprintf(spec, capacity, "%semu:%d", host, count);
    else if (strncmp(given, "cuda", 4) == 0 && count <= 2)
        snprintf(spec, capacity, "%s%s", host, count == 1 ? "cuda:0" : "cuda:0,0,0");
    else
        snprintf(spec, capacity, "%s%s", strstr(given, "host") ? "" : host, given);
}

static void start(model *m, const char *stock_policy) {
    static const char *const policies[] = {"locality", "owner", "round-robin", "random"};
    char devices[128];
    choose_devices(m, devices, sizeof devices);
    const char *policy = policies[random_between(&m->random, 0, COUNT_OF(policies) - 1)];
    m->budget = random_one_in(&m->random, 2) ? random_between(&m->random, 600, 4000) : 0;
    int64_t window = random_one_in(&m->random, 4) ? random_between(&m->random, 1, 8) : 0;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = devices, .device_memory = m->budget,
                                            .policy = stock_policy ? stock_policy : policy,
                                            .window = window,
                                            .check = random_one_in(&m->random, 10)),
                             &m->runtime));
    if (random_one_in(&m->random, 10))
        OK(cleave_trace_begin(m->runtime));
    m->device_count = cleave_device_count(m->runtime);
    for (int i = 0; i < MODEL_STREAMS; i++)
        OK(cleave_stream_create(m->runtime, (int)random_between(&m->random, 0, m->device_count - 1),
                                &m->streams[i]));
    for (int i = 0; i < MODEL_ARRAYS; i++)
        model_create(m, &m->arrays[i]);
}

static void finish(model *m) {
    for (int i = 0; i < MODEL_ARRAYS; i++) {
        model_check(m, m->arrays[i].whole);
        model_destroy(&m->arrays[i]);
    }
    OK(cleave_array_destroy(m->offsets));
    cleave_stats stats = settled_stats(m->runtime);
    assert_int_equal(stats.device_bytes, 0);
    if (m->budget > 0)
        assert_in_range(stats.peak_device_bytes, 0, m->budget);
    OK(cleave_runtime_destroy(m->runtime));
}

/* A scope must leave alone whatever the library keeps from the step. */
static void run_step(model *m, const struct step_kind *kind) {
    if (random_one_in(&m->random, 2)) {
        CLEAVE_SCOPE();
        kind->run(m);
    } else {
        kind->run(m);
    }
}

static void run_program(int64_t seed, const char *stock_policy, model_tally *tally) {
    running_seed = seed;
    int64_t skipped_before = tally->skipped_steps;
    model m = {.tally = tally, .random = {(uint64_t)seed << 20}};
    start(&m, stock_policy);
    for (int64_t steps = random_between(&m.random, 10, 60); steps > 0; steps--) {
        const struct step_kind *kind = kinds;
        for (int64_t pick = random_between(&m.random, 1, total_weight); pick > kind->weight; kind++)
            pick -= kind->weight;
        if (getenv("MODEL_VERBOSE"))
            fprintf(stderr, "seed %" PRId64 ": %s\n", seed, kind->name);
        run_step(&m, kind);
        tally->steps++;
        for (int i = 0; i < MODEL_ARRAYS && getenv("MODEL_STEPWISE"); i++)
            model_check(&m, m.arrays[i].whole);
    }
    finish(&m);
    tally->programs_with_skips += tally->skipped_steps > skipped_before;
    running_seed = -1;
}

static void run_programs(int64_t count, const char *stock_policy) {
    cleave_runtime *anchor; /* keeps StarPU running between programs */
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host", .policy = stock_policy), &anchor));
    model_tally tally = {0};
    for (int64_t i = 0; i < count; i++)
        run_program(setting("MODEL_SEED", 1) + i, stock_policy, &tally);
    OK(cleave_runtime_destroy(anchor));
    print_message("%" PRId64 " programs, %" PRId64 " steps, %" PRId64 " injected failures; %" PRId64
                  " programs skipped %" PRId64 " steps for their budget\n",
                  count, tally.steps, tally.failures, tally.programs_with_skips,
                  tally.skipped_steps);
    /* A product that refused too much would pass every comparison. */
    if (count >= 20) {
        assert_in_range(tally.skipped_steps, 0, tally.steps / 15);
        assert_true(tally.failures > 0);
    }
}

static void random_programs_match_a_serial_run(void **state) {
    (void)state;
    run_programs(program_count(), NULL);
}

static void so_do_they_under_a_stock_policy(void **state) {
    (void)state;
    run_programs(ceil_div(program_count(), 200), "starpu:lws");
    run_programs(ceil_div(program_count(), 200), "starpu:dmda");
}

static int report_seed(void **state) {
    (void)state;
    if (running_seed >= 0)
        print_error("to repeat the failure: MODEL_SEED=%" PRId64 " MODEL_PROGRAMS=1\n",
                    running_seed);
    running_seed = -1;
    return 0;
}

static void report_seed_at_exit(void) {
    report_seed(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(random_programs_match_a_serial_run, report_seed),
        cmocka_unit_test_teardown(so_do_they_under_a_stock_policy, report_seed)};
    suite_begin();
    if (suite_end(0) != 0 || atexit(report_seed_at_exit) != 0)
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
