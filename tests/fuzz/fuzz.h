/* What the libFuzzer targets share. scripts/fuzz builds and runs them. */
#ifndef CLEAVE_TESTS_FUZZ_H
#define CLEAVE_TESTS_FUZZ_H

#include <cleave/status.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *claim) {
    if (holds)
        return;
    fprintf(stderr, "not true: %s\nthe latest message: %s\n", claim, cleave_error_message());
    abort();
}

#define REQUIRE(claim) require(claim, #claim)

/* The path of a file in memory, which holds the bytes until the next call. */
static inline const char *file_holding(const uint8_t *data, size_t size) {
    static char path[32];
    static int fd;
    if (!*path) {
        fd = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    REQUIRE(ftruncate(fd, 0) == 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
    return path;
}

#endif
