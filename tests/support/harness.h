/* What the tests share. A suite program runs on the devices that $CLEAVE_DEVICES names. */
#ifndef CLEAVE_TESTS_HARNESS_H
#define CLEAVE_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base.h"

#include <cleave/cleave.h>

#define OK(call) check_status(call, CLEAVE_OK, "", __FILE__, __LINE__)

/* The call fails with that status, and with that text in its message. */
#define FAILS(call, status, text) check_status(call, status, text, __FILE__, __LINE__)

void check_status(cleave_status actual, cleave_status expected, const char *text, const char *file,
                  int line);

/* Exits with ctest's code for a skip if the devices are GPUs that this machine lacks. Otherwise
 * keeps StarPU running until suite_end, which makes each test's runtime cheap to start. */
void suite_begin(void);
int suite_end(int failures);

/* A test that gets a fresh runtime as its state, and must leave it without failures to report. */
int runtime_setup(void **state);
int runtime_teardown(void **state);
#define SUITE_TEST(test) cmocka_unit_test_setup_teardown(test, runtime_setup, runtime_teardown)

#define SUITE_MAIN(...)                                                                            \
    int main(void) {                                                                               \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        suite_begin();                                                                             \
        return suite_end(cmocka_run_group_tests(tests, NULL, NULL));                               \
    }

#define UNIT_MAIN(...)                                                                             \
    int main(void) {                                                                               \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }

/* Replaces the test's runtime by one with this configuration. */
cleave_runtime *restart_with(void **state, const cleave_config *config);

/* Skips the test unless the runtime has this many devices with memory of their own. */
void require_private_devices(cleave_runtime *rt, int count);

/* A 1-D array in `parts` parts, holding `values` if they are given. */
cleave_view make_vector(cleave_runtime *rt, const cleave_dtype *dtype, int64_t count, int64_t parts,
                        const void *values);

#define INTEGERS(rt, parts, ...)                                                                   \
    make_vector(rt, CLEAVE_INT64, COUNT_OF(((int64_t[]){__VA_ARGS__})), parts,                     \
                (int64_t[]){__VA_ARGS__})

/* int64 0, 1, 2, ... */
cleave_view make_counting(cleave_runtime *rt, int64_t count, int64_t parts);

void check_bytes(cleave_view view, const void *expected, size_t size, const char *file, int line);

/* The view holds exactly these values of a C type, in C order. */
#define HOLDS(view, type, ...)                                                                     \
    check_bytes(view, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}), __FILE__,  \
                __LINE__)

/* The rank that drives a device. */
int rank_of(const cleave_runtime *rt, int device);

/* The totals once every task has finished. */
cleave_stats settled_stats(cleave_runtime *rt);

/* Seeded random numbers. */
typedef struct random_source {
    uint64_t state;
} random_source;

uint64_t random_bits(random_source *source);
/* From `low` to `high`, both included. */
int64_t random_between(random_source *source, int64_t low, int64_t high);
bool random_one_in(random_source *source, int64_t chances);
void random_fill(random_source *source, void *bytes, size_t size);

#endif
