/* How rows are grouped, at sizes that are too large to run in a test. */
#include "ops/groupby/entry.h"
#include "ops/groupby/plan.h"
#include "tests/support/harness.h"

#define AMPLE ((int64_t)20 << 30)

static group_plan plan_for(int64_t rows, int64_t groups, int64_t task_bytes, bool with_gpus) {
    return group_plan_make(&(group_request){rows, 17, groups, 4, task_bytes, with_gpus});
}

static void only_small_tables_travel(void **state) {
    (void)state;
    for (int with_gpus = 0; with_gpus <= 1; with_gpus++) {
        assert_true(plan_for(10, 256, AMPLE, with_gpus).sends_tables);
        group_plan many = plan_for(1000000000, 200000, AMPLE, with_gpus);
        assert_true(many.uses_tables && !many.sends_tables && !many.on_host);
    }
}

static void a_cpu_lists_rows_that_are_few_for_their_groups(void **state) {
    (void)state;
    group_plan plan = plan_for(1000000, 1000000, AMPLE, false);
    assert_false(plan.uses_tables || plan.on_host);
    assert_true(plan_for(1000000, 1000000, AMPLE, true).uses_tables);
}

static void the_host_takes_what_does_not_fit(void **state) {
    (void)state;
    for (int64_t groups = 10000; groups <= 10000000000; groups *= 10) {
        for (int with_gpus = 0; with_gpus <= 1; with_gpus++) {
            group_plan plan = plan_for(groups * 3, groups, 100 * KIB, with_gpus);
            assert_true(plan.on_host && !plan.on_gpus && !plan.uses_tables);
            assert_in_range((groups - 1) >> plan.bucket_shift, MOST_BUCKETS / 2, MOST_BUCKETS - 1);
        }
    }
    assert_false(plan_for(10000000000, 1000, 100 * KIB, true).on_host);
}

UNIT_MAIN(cmocka_unit_test(only_small_tables_travel),
          cmocka_unit_test(a_cpu_lists_rows_that_are_few_for_their_groups),
          cmocka_unit_test(the_host_takes_what_does_not_fit))
