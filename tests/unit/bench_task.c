/* A task of `cleave bench tasks` notices each kind of wrong input. */
#include "apps/cleave/commands/bench/task.h"
#include "tests/support/harness.h"

static int64_t row[4][BLOCK_WORDS], out[BLOCK_WORDS];

static void write_block(int slot, int64_t point, int64_t step) {
    assert_true(run_task(&(task_params){point, step}, &(task_blocks){row[slot]}));
}

/* Point 1 in step 5, which reads points 0, 1 and 3. */
static bool accepts(int64_t period) {
    task_params params = {1, 5, .period = period, .inputs = {2, {{0, 2}, {3, 4}}}};
    return run_task(&params, &(task_blocks){out, {row[0], row[3]}});
}

static void write_row(int64_t step) {
    for (int point = 0; point < 4; point++)
        write_block(point, point, step);
}

static void a_block_of_another_step_or_point_is_noticed(void **state) {
    (void)state;
    for (int point = 0; point < 4; point++) {
        write_row(4);
        assert_true(accepts(0) && block_holds(out, 1, 6));
        write_block(point, point, 2);
        assert_int_equal(accepts(0), point == 2);
        write_block(point, point + 1, 4);
        assert_int_equal(accepts(0), point == 2);
    }
}

static void only_a_replayed_task_stands_for_later_steps(void **state) {
    (void)state;
    for (int64_t step = 0; step < 12; step++) {
        write_row(step);
        assert_int_equal(accepts(0), step == 4);
        assert_int_equal(accepts(4), step == 4 || step == 8);
    }
}

UNIT_MAIN(cmocka_unit_test(a_block_of_another_step_or_point_is_noticed),
          cmocka_unit_test(only_a_replayed_task_stands_for_later_steps))
