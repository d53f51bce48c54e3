/* Runs part of a test in a process of its own. */
#include "tests/support/child.h"

#include "tests/support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* It only turns a hang into a failure. */
#define PATIENCE_SECONDS 120

void run_quietly(cleave_status (*program)(void)) {
    int output[2], status;
    char printed[4096] = "";
    assert_int_equal(pipe(output), 0);
    assert_int_equal(fflush(NULL), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(output[1], STDOUT_FILENO);
        dup2(output[1], STDERR_FILENO);
        alarm(PATIENCE_SECONDS);
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        cleave_status outcome = program();
        if (outcome != CLEAVE_OK)
            fprintf(stderr, "status %d: %s\n", (int)outcome, cleave_error_message());
        exit((int)outcome);
    }
    close(output[1]);
    FILE *from_child = fdopen(output[0], "r");
    size_t length = fread(printed, 1, sizeof printed - 1, from_child);
    fclose(from_child);
    assert_int_equal(waitpid(child, &status, 0), child);
    fputs(printed, stderr);
    assert_int_equal(length, 0);
    assert_int_equal(status, 0);
}

cleave_status end_without_leak_check(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    _exit(0);
#else
    return CLEAVE_OK;
#endif
}
