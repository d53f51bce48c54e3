/* Reads and limits the test's own process. */
#include "tests/job/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t own_status(const char *label) {
    FILE *status = fopen("/proc/self/status", "r");
    assert_non_null(status);
    char line[256];
    int64_t figure = -1;
    while (figure < 0 && fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            figure = strtoll(line + strlen(label), NULL, 10);
    fclose(status);
    assert_true(figure >= 0);
    return figure;
}

void set_limit(int resource, int64_t amount) {
    struct rlimit limit;
    assert_int_equal(getrlimit((__rlimit_resource_t)resource, &limit), 0);
    limit.rlim_cur = amount == INT64_MAX ? limit.rlim_max : (rlim_t)amount;
    assert_int_equal(setrlimit((__rlimit_resource_t)resource, &limit), 0);
}

cleave_runtime *start_on(const char *devices, int64_t workers) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = devices, .workers = workers), &rt));
    return rt;
}

void check_it_computes(cleave_runtime *rt) {
    cleave_view a = make_counting(rt, 1000, 0), sum = {0};
    OK(cleave_add(&a, a, cleave_int(1), NULL));
    OK(cleave_reduce(&sum, a, CLEAVE_SUM, CLEAVE_ALL_AXES, NULL));
    HOLDS(sum, int64_t, 500500);
    OK(cleave_array_destroy(a));
    OK(cleave_array_destroy(sum));
}
