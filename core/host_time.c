/* Reads each thread's own clock, so that waiting and other programs' work count for nothing. */
#include "core/host_time.h"

#include <time.h>

atomic_int host_time_users;

static _Atomic int64_t inside;

static _Thread_local struct {
    int depth;
    int32_t calls;
    int64_t mark, outside, since_asked;
} own;

/* The thread's time since the last such call. */
static int64_t lap(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    int64_t before = own.mark;
    own.mark = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
    return own.mark - before;
}

static void settle(void) {
    int64_t spent = lap();
    own.since_asked += spent;
    if (own.depth > 0)
        inside += spent;
    else
        own.outside += spent;
}

void host_time_enter(void) {
    if (own.depth == 0) {
        settle();
        own.calls = own.calls % INT32_MAX + 1;
    }
    own.depth++;
}

void host_time_leave(void) {
    if (own.depth == 1)
        settle();
    own.depth--;
}

bool host_time_pause(void) {
    settle();
    return true;
}

void host_time_resume(const bool *unused) {
    (void)unused;
    (void)lap();
}

int64_t host_time_inside(void) {
    settle();
    return inside;
}

int64_t host_time_outside(void) {
    settle();
    return own.outside;
}

int64_t host_time_since_asked(void) {
    settle();
    int64_t spent = own.since_asked;
    own.since_asked = 0;
    return spent;
}

int32_t host_time_call_number(void) {
    return own.calls;
}
