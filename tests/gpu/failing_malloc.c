/* Allocation functions that fail when a test says so. */
#include "tests/gpu/failing_malloc.h"

#include "core/base.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define FRAMES 10
#define PLACES (1 << 16)

typedef struct place {
    uint64_t callers;
    int64_t run;
    int passes, failures;
} place;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    int repeats; /* 0 while nothing is to fail */
    bool lasts, has_failed;
    int64_t run;
    place places[PLACES];
} plan;
static atomic_int_fast64_t live_blocks;

void malloc_start_failing(int repeats, bool lasts) {
    pthread_mutex_lock(&lock);
    plan.repeats = repeats;
    plan.lasts = lasts;
    plan.has_failed = false;
    plan.run++;
    pthread_mutex_unlock(&lock);
}

bool malloc_stop_failing(void) {
    pthread_mutex_lock(&lock);
    plan.repeats = 0;
    bool has_failed = plan.has_failed;
    pthread_mutex_unlock(&lock);
    return has_failed;
}

int64_t malloc_live_blocks(void) {
    return live_blocks;
}

static place *current_place(void) {
    void *frames[FRAMES];
    uint64_t callers = plan.lasts;
    for (int i = backtrace(frames, FRAMES) - 1; i >= 0; i--)
        callers = scramble(callers + (uintptr_t)frames[i]);
    for (uint64_t probe = 0; probe < PLACES; probe++) {
        place *p = &plan.places[(callers + probe) % PLACES];
        if (p->callers == 0 || p->callers == callers) {
            p->callers = callers;
            return p;
        }
    }
    abort();
}

static bool is_new_place(void) {
    place *p = current_place();
    p->passes = p->run == plan.run ? p->passes + 1 : 1;
    p->run = plan.run;
    bool is_new = p->passes > p->failures && p->failures < plan.repeats;
    p->failures += is_new;
    return is_new;
}

static bool must_fail(void) {
    pthread_mutex_lock(&lock);
    bool fails = plan.repeats > 0 && (plan.has_failed ? plan.lasts : is_new_place());
    plan.has_failed |= fails;
    pthread_mutex_unlock(&lock);
    if (fails)
        errno = ENOMEM;
    return fails;
}

static void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

#define DECLARE(type, name, ...) type __real_##name(__VA_ARGS__), __wrap_##name(__VA_ARGS__)
DECLARE(void, free, void *block);
DECLARE(__typeof__(void *), malloc, size_t size);
DECLARE(__typeof__(void *), calloc, size_t count, size_t size);
DECLARE(__typeof__(void *), realloc, void *block, size_t size);
DECLARE(__typeof__(void *), aligned_alloc, size_t alignment, size_t size);
DECLARE(__typeof__(void *), strdup, const char *text);
DECLARE(__typeof__(void *), strndup, const char *text, size_t length);

void *__wrap_malloc(size_t size) {
    return must_fail() ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return must_fail() ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (must_fail())
        return NULL;
    return block ? __real_realloc(block, size) : counted(__real_malloc(size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return must_fail() ? NULL : counted(__real_aligned_alloc(alignment, size));
}

void *__wrap_strdup(const char *text) {
    return must_fail() ? NULL : counted(__real_strdup(text));
}

void *__wrap_strndup(const char *text, size_t length) {
    return must_fail() ? NULL : counted(__real_strndup(text, length));
}

void __wrap_free(void *block) {
    live_blocks -= block != NULL;
    __real_free(block);
}
