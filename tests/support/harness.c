/* The tests' shared set-up, checks and random numbers. */
#include "tests/support/harness.h"

#include "core/cache_size.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CTEST_SKIP 77

static cleave_runtime *anchor;

/* What tests measure must not reach the user's own models, nor depend on them. */
__attribute__((constructor)) static void keep_no_models(void) {
    setenv("STARPU_PERF_MODEL_DIR", "/dev/null", 1);
    setenv("CLEAVE_JIT_CACHE", "", 0); /* nor the kernels, unless a folder is named */
}

void check_status(cleave_status actual, cleave_status expected, const char *text, const char *file,
                  int line) {
    const char *message = actual == CLEAVE_OK ? "" : cleave_error_message();
    if (actual == expected && strstr(message, text))
        return;
    print_error("expected status %d with \"%s\", got %d with \"%s\"\n", (int)expected, text,
                (int)actual, message);
    _fail(file, line);
}

void suite_begin(void) {
    cache_size_assume(0);
    cleave_status status = cleave_runtime_create(NULL, &anchor);
    if (status == CLEAVE_OK)
        return;
    fprintf(stderr, "%s\n", cleave_error_message());
    exit(strstr(cleave_error_message(), "no CUDA device is available") ? CTEST_SKIP : 1);
}

int suite_end(int failures) {
    cleave_status status = cleave_runtime_destroy(anchor);
    anchor = NULL;
    return failures != 0 || status != CLEAVE_OK;
}

int runtime_setup(void **state) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(NULL, &rt));
    *state = rt;
    return 0;
}

int runtime_teardown(void **state) {
    cleave_runtime *rt = *state;
    *state = NULL;
    OK(cleave_runtime_destroy(rt));
    return 0;
}

cleave_runtime *restart_with(void **state, const cleave_config *config) {
    cleave_runtime *rt;
    runtime_teardown(state);
    OK(cleave_runtime_create(config, &rt));
    return *state = rt;
}

void require_private_devices(cleave_runtime *rt, int count) {
    if (cleave_device_count(rt) < count || cleave_devices_of_kind(rt, CLEAVE_DEVICE_HOST))
        skip();
}

cleave_view make_vector(cleave_runtime *rt, const cleave_dtype *dtype, int64_t count, int64_t parts,
                        const void *values) {
    cleave_view array;
    OK(cleave_array_create(
        rt, &CLEAVE_ARRAY(.dtype = dtype, CLEAVE_SHAPE(count), .layout.parts = parts), &array));
    if (values)
        OK(cleave_write(array, values, (size_t)(count * cleave_dtype_size(dtype))));
    return array;
}

cleave_view make_counting(cleave_runtime *rt, int64_t count, int64_t parts) {
    cleave_view array = make_vector(rt, CLEAVE_INT64, count, parts, NULL);
    const cleave_buffer *values;
    OK(cleave_acquire(array, CLEAVE_OUT, &values));
    for (int64_t i = 0; i < count; i++)
        CLEAVE_AT(int64_t, *values, i) = i;
    cleave_release(values);
    return array;
}

void check_bytes(cleave_view view, const void *expected, size_t size, const char *file, int line) {
    void *actual = test_malloc(size + 1);
    check_status(cleave_read(view, actual, size), CLEAVE_OK, "", file, line);
    _assert_memory_equal(actual, expected, size, file, line);
    test_free(actual);
}

int rank_of(const cleave_runtime *rt, int device) {
    cleave_device_info info = {.size = sizeof info};
    OK(cleave_device_describe(rt, device, &info));
    return info.rank;
}

cleave_stats settled_stats(cleave_runtime *rt) {
    cleave_stats stats = {.size = sizeof stats};
    OK(cleave_wait(rt));
    OK(cleave_total_stats(rt, &stats));
    return stats;
}

uint64_t random_bits(random_source *source) {
    source->state += 0x9E3779B97F4A7C15u;
    return scramble(scramble(source->state));
}

int64_t random_between(random_source *source, int64_t low, int64_t high) {
    return low + (int64_t)(random_bits(source) % ((uint64_t)(high - low) + 1));
}

bool random_one_in(random_source *source, int64_t chances) {
    return random_between(source, 1, chances) == 1;
}

void random_fill(random_source *source, void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t bits = random_bits(source);
        memcpy((char *)bytes + at, &bits, size - at < sizeof bits ? size - at : sizeof bits);
    }
}
