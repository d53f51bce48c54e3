/* What the tests of a job's limits share. */
#ifndef CLEAVE_TESTS_JOB_SUPPORT_H
#define CLEAVE_TESTS_JOB_SUPPORT_H

#include "tests/support/child.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <sys/resource.h>

/* Defines a test whose body runs in a process of its own, and prints nothing. */
#define TEST_IN_CHILD(name)                                                                        \
    static void name##_body(void);                                                                 \
    static cleave_status name##_program(void) {                                                    \
        name##_body();                                                                             \
        return CLEAVE_OK;                                                                          \
    }                                                                                              \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        run_quietly(name##_program);                                                               \
    }                                                                                              \
    static void name##_body(void)

/* A figure of /proc/self/status, such as "VmSize:" in KiB or "Threads:". */
int64_t own_status(const char *label);

/* Sets the soft limit. INT64_MAX is as much as the hard one allows. */
void set_limit(int resource, int64_t amount);

cleave_runtime *start_on(const char *devices, int64_t workers);

/* Runs a few tasks, and checks their results. */
void check_it_computes(cleave_runtime *rt);

#endif
