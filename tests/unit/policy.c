/* The placement policies' decisions. */
#include "scheduler/placement/policy.h"
#include "tests/support/harness.h"

static int place(const char *name, policy_state *state, const cleave_candidate *candidates,
                 int count) {
    return policy_named(name)->place("kernel", candidates, count, state);
}

#define CHOICE(name, ...)                                                                          \
    place(name, &(policy_state){0}, (cleave_candidate[]){__VA_ARGS__},                             \
          COUNT_OF(((cleave_candidate[]){__VA_ARGS__})))

static void locality_takes_the_earliest_finish(void **state) {
    (void)state;
    assert_int_equal(CHOICE("locality", {.transfer_seconds = 3}, {.queued_seconds = 2}), 1);
    assert_int_equal(CHOICE("locality", {.transfer_seconds = 1}, {.queued_seconds = 2}), 0);
    assert_int_equal(CHOICE("locality", {.kernel_seconds = 9},
                            {.transfer_seconds = 2, .kernel_seconds = 1},
                            {.transfer_seconds = 2, .queued_seconds = 1, .kernel_seconds = 1}),
                     1);
    assert_int_equal(
        CHOICE("locality", {.queued_tasks = 4}, {.queued_tasks = 1}, {.queued_tasks = 2}), 1);
}

static void locality_leaves_home_only_for_a_clear_gain(void **state) {
    (void)state;
    const cleave_candidate busy_home = {.is_home = true, .queued_seconds = 1, .queued_tasks = 9};
    assert_int_equal(CHOICE("locality", {0}, {.is_home = true}), 1);
    assert_int_equal(CHOICE("locality", {0}, {.is_home = true, .queued_seconds = 20e-6}), 1);
    assert_int_equal(CHOICE("locality", {.queued_seconds = 0.9}, busy_home), 1);
    assert_int_equal(CHOICE("locality", {.queued_seconds = 0.5}, busy_home), 0);
}

static void owner_stays_at_home_and_otherwise_takes_turns(void **state) {
    (void)state;
    const cleave_candidate homeless[3] = {0}, with_home[3] = {[1].is_home = true};
    policy_state owner = {0}, round_robin = {0};
    assert_int_equal(CHOICE("owner", {0}, {.is_home = true, .queued_seconds = 1e3}), 1);
    for (int turn = 0; turn < 7; turn++) {
        assert_int_equal(place("owner", &owner, homeless, 3), turn % 3);
        assert_int_equal(place("round-robin", &round_robin, with_home, 3), turn % 3);
    }
}

static void random_is_even_and_has_no_cycle(void **state) {
    (void)state;
    const cleave_candidate candidates[4] = {{.is_home = true}};
    policy_state random = {0};
    int pairs[4][4] = {0};
    for (int i = 0; i < 16000; i++) {
        int first = place("random", &random, candidates, 4);
        pairs[first][place("random", &random, candidates, 4)]++;
    }
    for (int i = 0; i < 16; i++)
        assert_in_range(pairs[i / 4][i % 4], 850, 1150);
}

static void only_whole_names_are_known(void **state) {
    (void)state;
    assert_null(policy_named(""));
    assert_null(policy_named("local"));
    assert_null(policy_named("owners"));
}

UNIT_MAIN(cmocka_unit_test(locality_takes_the_earliest_finish),
          cmocka_unit_test(locality_leaves_home_only_for_a_clear_gain),
          cmocka_unit_test(owner_stays_at_home_and_otherwise_takes_turns),
          cmocka_unit_test(random_is_even_and_has_no_cycle),
          cmocka_unit_test(only_whole_names_are_known))
