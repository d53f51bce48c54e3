/* Runs every property, or those that match the pattern in the first argument. BYTES_TRIALS replaces
 * their numbers of trials, BYTES_SEED is the first seed, and BYTES_VERBOSE prints each bound. */
#include "tests/bytes/bytes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_PROPERTIES 64

static struct property {
    int trials;
    void (*run)(trial *t);
} properties[MOST_PROPERTIES];
static struct CMUnitTest tests[MOST_PROPERTIES];
static int property_count;
static int64_t running_seed = -1;

static int64_t setting(const char *name, int64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

void trial_start(trial *t, int64_t budget) {
    char devices[16];
    snprintf(devices, sizeof devices, "emu:%d", t->device_count);
    t->budget = budget;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = devices, .device_memory = budget),
                             &t->runtime));
}

int64_t trial_moved(trial *t) {
    cleave_stats stats = settled_stats(t->runtime);
    return stats.bytes_to_device + stats.bytes_to_host + stats.bytes_between_devices;
}

void trial_bound(int64_t moved, int64_t least, double factor, int64_t slack) {
    bool holds = (double)moved <= factor * (double)least + (double)slack;
    if (!holds || getenv("BYTES_VERBOSE"))
        print_error("seed %" PRId64 ": %" PRId64 " bytes moved; the bound is %g * %" PRId64
                    " + %" PRId64 "\n",
                    running_seed, moved, factor, least, slack);
    assert_true(holds);
}

static void run_trials(void **state) {
    const struct property *property = *state;
    for (int64_t i = 0; i < setting("BYTES_TRIALS", property->trials); i++) {
        running_seed = setting("BYTES_SEED", 1) + i;
        trial t = {.random = {(uint64_t)running_seed << 20}};
        t.device_count = (int)random_between(&t.random, 2, TRIAL_MOST_DEVICES);
        property->run(&t);
        OK(cleave_runtime_destroy(t.runtime));
        for (int a = 0; a < t.array_count; a++)
            free(t.arrays[a].homes);
    }
    running_seed = -1;
}

static int report_seed(void **state) {
    (void)state;
    if (running_seed >= 0)
        print_error("to repeat the failure: BYTES_SEED=%" PRId64 " BYTES_TRIALS=1\n", running_seed);
    return 0;
}

void bytes_register(const char *name, int trials, void (*run)(trial *t)) {
    if (property_count == MOST_PROPERTIES)
        abort();
    properties[property_count] = (struct property){trials, run};
    tests[property_count] = (struct CMUnitTest){.name = name,
                                                .test_func = run_trials,
                                                .teardown_func = report_seed,
                                                .initial_state = &properties[property_count]};
    property_count++;
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    setenv("CLEAVE_DEVICES", "host", 1);
    suite_begin();
    return suite_end(_cmocka_run_group_tests("bytes", tests, (size_t)property_count, NULL, NULL));
}
