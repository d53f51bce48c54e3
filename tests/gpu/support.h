/* What the tests on the double share. */
#ifndef CLEAVE_TESTS_GPU_SUPPORT_H
#define CLEAVE_TESTS_GPU_SUPPORT_H

#include "tests/double/double.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <cleave/transfer.h>

#include <unistd.h>

#define GPUS 4

/* Waits for something that other threads bring about. The limit only turns a hang into a failure.
 */
#define EVENTUALLY(condition)                                                                      \
    for (int polls = 0; !(condition); usleep(100))                                                 \
        if (++polls == 60000)                                                                      \
    fail_msg("never true: %s", #condition)

/* One of the double's totals since `before`. */
#define SINCE(before, total) (cuda_double_count().total - (before).total)

/* Lets the GPUs run again even after a failed assertion, or the teardown would hang. */
static inline int resuming_teardown(void **state) {
    cuda_double_hold_calls(NULL);
    cuda_double_resume();
    return runtime_teardown(state);
}

#define GPU_TEST(test) cmocka_unit_test_setup_teardown(test, runtime_setup, resuming_teardown)

/* While nothing runs the host sees nothing finish, so only events can order what is submitted, and
 * a missing wait is a race on every run. */
static inline cuda_double_counts pause_gpus(cleave_runtime *rt, unsigned kinds) {
    OK(cleave_wait(rt));
    cuda_double_pause(kinds);
    return cuda_double_count();
}

static inline int64_t bytes_held(cleave_runtime *rt) {
    cleave_stats stats = {.size = sizeof stats};
    OK(cleave_runtime_stats(rt, &stats));
    return stats.device_bytes;
}

/* Whether every GPU has the view, or it has been decided how each gets it. */
static inline bool is_everywhere(cleave_view view) {
    cleave_location location;
    OK(cleave_locate(view, &location));
    return location.devices == CLEAVE_ON(GPUS) - 1;
}

/* An int64 vector in one part, whose elements are all `value` on one device. */
static inline cleave_view make_filled(cleave_runtime *rt, int64_t count, int64_t value, int gpu) {
    cleave_view array = make_vector(rt, CLEAVE_INT64, count, 1, NULL);
    OK(submit_set(array, value, CLEAVE_ON(gpu)));
    return array;
}

#endif
