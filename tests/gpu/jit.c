/* When kernels are compiled at run time, and how their images are kept on disk. */
#include "tests/gpu/support.h"

#include <cleave/create.h>
#include <cleave/elementwise.h>

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LARGE (1 << 18)
#define SMALL (1 << 12)

static char folder[] = "/tmp/cleave-jit-XXXXXX", cache[PATH_MAX];

static bool hides_nvrtc;
static int driver_version; /* 0 for the double's own */

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for wrapped functions
void *__real_dlopen(const char *file, int flags), *__wrap_dlopen(const char *file, int flags);
int __real_cudaDriverGetVersion(int *version), __wrap_cudaDriverGetVersion(int *version);

void *__wrap_dlopen(const char *file, int flags) {
    return hides_nvrtc && strstr(file, "nvrtc") ? NULL : __real_dlopen(file, flags);
}

int __wrap_cudaDriverGetVersion(int *version) {
    *version = driver_version;
    return driver_version ? 0 : __real_cudaDriverGetVersion(version);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Adds int8 on one GPU of a new runtime, checks the sum, and tells which kernel it took. */
static bool add_is_specialised(int64_t count) {
    static int8_t values[LARGE], doubled[LARGE];
    for (int i = 0; i < LARGE; i++) {
        values[i] = (int8_t)(i % 61);
        doubled[i] = (int8_t)(2 * values[i]);
    }
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "cuda:0"), &rt));
    cleave_view a = make_vector(rt, CLEAVE_INT8, count, 1, values), sum = {0};
    cuda_double_begin_timing();
    OK(cleave_add(&sum, a, a, NULL));
    OK(cleave_wait(rt));
    int64_t instructions = cuda_double_take_costs().instructions;
    check_bytes(sum, doubled, (size_t)count, __FILE__, __LINE__);
    OK(cleave_runtime_destroy(rt));
    return instructions < 20 * count;
}

/* The number of files in the cache, and the path of the first. */
static size_t list_cache(char first[PATH_MAX]) {
    char pattern[PATH_MAX + 2];
    snprintf(pattern, sizeof pattern, "%s/*", cache);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        snprintf(first, PATH_MAX, "%s", found.gl_pathv[0]);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static struct stat look_at(const char *path) {
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return about;
}

/* The cache is a folder that does not exist yet. */
static int start_afresh(void **state) {
    (void)state;
    driver_version = 0;
    snprintf(cache, sizeof cache, "%s/kernels", folder);
    return unsetenv("CLEAVE_JIT") | setenv("CLEAVE_JIT_CACHE", cache, 1);
}

static int remove_cache(void **state) {
    (void)state;
    char path[PATH_MAX];
    while (list_cache(path) > 0)
        assert_int_equal(remove(path), 0);
    (void)remove(cache);
    return 0;
}

static void only_large_tasks_compile_unless_told_otherwise(void **state) {
    (void)state;
    char path[PATH_MAX];
    assert_false(add_is_specialised(SMALL));
    setenv("CLEAVE_JIT", "off", 1);
    assert_false(add_is_specialised(LARGE));
    assert_int_equal(list_cache(path), 0);
    setenv("CLEAVE_JIT", "auto", 1);
    assert_true(add_is_specialised(LARGE));
    assert_true(add_is_specialised(LARGE - 5));
    assert_int_equal(list_cache(path), 1); /* lengths are no part of a kernel */

    cleave_runtime *rt;
    setenv("CLEAVE_JIT", "sometimes", 1);
    FAILS(cleave_runtime_create(NULL, &rt), CLEAVE_ERR_INVALID, "CLEAVE_JIT is 'sometimes'");
}

static void a_sound_image_is_read_and_any_other_replaced(void **state) {
    (void)state;
    char path[PATH_MAX];
    assert_true(add_is_specialised(LARGE));
    assert_int_equal(list_cache(path), 1);
    const off_t size = look_at(path).st_size;
    assert_int_equal(chmod(path, 0400), 0); /* marks this very file */
    assert_true(add_is_specialised(LARGE));
    assert_int_equal(look_at(path).st_mode & 0777, 0400);

    /* In the format's name, in the key and in the image. */
    const long damaged[] = {3, 100, size - 100};
    for (int i = 0; i < COUNT_OF(damaged); i++) {
        assert_int_equal(chmod(path, 0600), 0);
        FILE *file = fopen(path, "r+");
        assert_int_equal(fseek(file, damaged[i], SEEK_SET), 0);
        assert_int_equal(fputc('~', file), '~');
        assert_int_equal(fclose(file), 0);
        assert_int_equal(chmod(path, 0400), 0);
        assert_true(add_is_specialised(LARGE));
        assert_true(look_at(path).st_mode & S_IWUSR);
    }
    assert_int_equal(truncate(path, size / 2), 0);
    assert_true(add_is_specialised(LARGE));
    assert_int_equal(look_at(path).st_size, size);

    assert_int_equal(unlink(path) | mkfifo(path, 0600), 0);
    assert_true(add_is_specialised(LARGE));
    assert_int_equal(look_at(path).st_size, size);
}

static void a_cache_that_cannot_be_written_is_no_failure(void **state) {
    (void)state;
    assert_int_equal(fclose(fopen(cache, "w")), 0);
    assert_true(add_is_specialised(LARGE));
    assert_int_equal(unlink(cache) | mkdir(cache, 0500), 0);
    assert_true(add_is_specialised(LARGE));
}

static void check_that_always_fails(const char *cause) {
    cleave_runtime *rt;
    setenv("CLEAVE_JIT", "always", 1);
    OK(cleave_runtime_create(NULL, &rt));
    OK(cleave_fill(make_vector(rt, CLEAVE_INT8, SMALL, 1, NULL), NULL, 0, NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_DEVICE, cause);
    OK(cleave_runtime_destroy(rt));
}

/* The double refuses machine code, which also shows what a failure to load leads to. */
static void an_older_driver_is_given_machine_code(void **state) {
    (void)state;
    driver_version = 11000;
    assert_false(add_is_specialised(LARGE));
    static char bytes[1 << 20];
    char path[PATH_MAX];
    assert_int_equal(list_cache(path), 1);
    FILE *file = fopen(path, "r");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    assert_int_equal(fclose(file), 0);
    assert_non_null(memmem(bytes, size, "\177ELF", 4));
    check_that_always_fails("loading a compiled kernel");
}

static void a_kernel_in_the_making_holds_up_no_other_gpu(void **state) {
    (void)state;
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.policy = "owner"), &rt));
    cleave_view on[2];
    for (int gpu = 0; gpu < 2; gpu++)
        OK(cleave_array_create(rt,
                               &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(LARGE),
                                             .layout.devices = CLEAVE_ON(gpu)),
                               &on[gpu]));
    OK(cleave_iota(on[1], cleave_int(0), cleave_int(1), NULL));
    OK(cleave_wait(rt));
    cuda_double_hold_calls("cuLibraryLoadData");
    OK(cleave_random(on[0], 1, NULL));
    EVENTUALLY(cuda_double_count().held_calls == 1);
    OK(cleave_iota(on[1], cleave_int(5), cleave_int(2), NULL));
    HOLDS(cleave_rows(on[1], 0, 3), int64_t, 5, 7, 9);
    cuda_double_hold_calls(NULL);
    OK(cleave_runtime_destroy(rt));
}

static void without_nvrtc_the_general_kernel_runs(void **state) {
    (void)state;
    assert_false(add_is_specialised(LARGE));
    check_that_always_fails("was not found");
}

#define JIT_TEST(test) cmocka_unit_test_setup_teardown(test, start_afresh, remove_cache)

/* A process looks for NVRTC once, so its absence takes a run of its own. */
int main(void) {
    const struct CMUnitTest with[] = {JIT_TEST(only_large_tasks_compile_unless_told_otherwise),
                                      JIT_TEST(a_sound_image_is_read_and_any_other_replaced),
                                      JIT_TEST(a_cache_that_cannot_be_written_is_no_failure),
                                      JIT_TEST(an_older_driver_is_given_machine_code),
                                      JIT_TEST(a_kernel_in_the_making_holds_up_no_other_gpu)};
    const struct CMUnitTest without[] = {JIT_TEST(without_nvrtc_the_general_kernel_runs)};
    hides_nvrtc = getenv("HIDE_NVRTC") != NULL;
    if (!mkdtemp(folder))
        return 1;
    int failures = hides_nvrtc ? cmocka_run_group_tests(without, NULL, NULL)
                               : cmocka_run_group_tests(with, NULL, NULL);
    return rmdir(folder) != 0 || failures != 0;
}
