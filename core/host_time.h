/* The processor time that the library's own code takes, on all threads. It is counted only while a
 * dry run asks for it, since every reading is a system call. */
#ifndef CLEAVE_CORE_HOST_TIME_H
#define CLEAVE_CORE_HOST_TIME_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* How many runtimes want it counted. */
extern atomic_int host_time_users;

/* They nest, and only the outermost pair on a thread reads the clock. */
void host_time_enter(void);
void host_time_leave(void);

static inline bool host_time_begin(void) {
    bool counts = atomic_load_explicit(&host_time_users, memory_order_relaxed) > 0;
    if (counts)
        host_time_enter();
    return counts;
}

static inline void host_time_end(const bool *has_begun) {
    if (*has_begun)
        host_time_leave();
}

/* Counts until the enclosing block is left. */
#define COUNT_HOST_TIME()                                                                          \
    const bool host_time_counts __attribute__((cleanup(host_time_end), unused)) = host_time_begin()

/* Leaves what this thread does between the two out of every figure. */
bool host_time_pause(void);
void host_time_resume(const bool *unused);

/* The same until the enclosing block is left. It does not nest. */
#define DISCOUNT_HOST_TIME()                                                                       \
    const bool host_time_paused __attribute__((cleanup(host_time_resume), unused)) =               \
        host_time_pause()

/* Nanoseconds: the library's on all threads, and this thread's outside the library. */
int64_t host_time_inside(void);
int64_t host_time_outside(void);

/* All of this thread's nanoseconds since it last asked. */
int64_t host_time_since_asked(void);

/* Numbers this thread's outermost pairs, and so tells one call of the program's from the next. */
int32_t host_time_call_number(void);

#endif
