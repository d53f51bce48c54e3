/* What a sort costs one rank as the job grows, counted in dry runs. */
#include "tests/support/harness.h"

#include <stdlib.h>

#define PER_DEVICE ((int64_t)1 << 20)

static cleave_runtime *start(const char *job, cleave_view *values) {
    cleave_runtime *rt;
    setenv("CLEAVE_DRY_RUN", job, 1);
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "emu", .workers = 1), &rt));
    unsetenv("CLEAVE_DRY_RUN");
    *values = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(PER_DEVICE * cleave_device_count(rt)));
    OK(cleave_iota(*values, cleave_int(0), cleave_int(1), NULL));
    return rt;
}

static cleave_stats cost_of_sorting(const char *job) {
    cleave_view values;
    cleave_runtime *rt = start(job, &values);
    cleave_stats stats = {.size = sizeof stats};
    OK(cleave_sort(&values, values, NULL));
    OK(cleave_wait(rt));
    OK(cleave_runtime_stats(rt, &stats));
    OK(cleave_runtime_destroy(rt));
    return stats;
}

static void a_rank_sends_one_message_to_each_other(void **state) {
    (void)state;
    const cleave_stats small = cost_of_sorting("4x8"), large = cost_of_sorting("128x8:37");
    assert_int_equal(small.messages, 3);
    assert_int_equal(large.messages, 127);
    assert_int_equal(cost_of_sorting("4x32").messages, 3);
    /* These pieces are not equal, so a few values go on to a neighbour. */
    assert_in_range(cost_of_sorting("1100x1:1099").messages, 1099, 1100);
    assert_int_equal(large.bytes_between_ranks, 8 * PER_DEVICE * 8 / 128 * 127);
    assert_in_range(large.tasks, 1, small.tasks);
}

static void other_operations_assume_or_refuse(void **state) {
    (void)state;
    cleave_view values, sums = {0}, distinct = {0};
    cleave_runtime *rt = start("2x2", &values);
    cleave_stats stats = {.size = sizeof stats};
    OK(cleave_groupby(&sums, values, CLEAVE_SUM, &CLEAVE_GROUPING(.keys = values, .groups = 4096),
                      NULL));
    OK(cleave_wait(rt));
    OK(cleave_runtime_stats(rt, &stats));
    /* Each of two lists sends half of the groups, in entries of 16 bytes, and an index. */
    assert_in_range(stats.bytes_between_ranks, 64 * KIB, 72 * KIB);
    FAILS(cleave_unique(&distinct, NULL, NULL, NULL, values, NULL), CLEAVE_ERR_UNSUPPORTED,
          "cannot follow cleave_unique");
    OK(cleave_runtime_destroy(rt));
}

UNIT_MAIN(cmocka_unit_test(a_rank_sends_one_message_to_each_other),
          cmocka_unit_test(other_operations_assume_or_refuse))
