/* Waiting for the runtime's lock while another thread has it.
 *
 * Passing the lock to another core moves the graph's cache lines with it, and sleeping on it costs
 * each side a system call. Either takes longer than a small task. So a waiter spins without
 * touching the lock, and leaves it to a thread that keeps coming back for it, up to a limit. */
#include "scheduler/graph/runtime.h"

#include "core/clock.h"

/* Long enough for a thread that is busy with small tasks to come back for the lock. */
#define PROBE_NS 2000
/* About what it costs to sleep and be woken. */
#define PATIENCE_NS 30000

static unsigned streak_of(const cleave_runtime *rt) {
    return atomic_load_explicit(&rt->streak, memory_order_relaxed);
}

void runtime_contend(cleave_runtime *rt) {
    int64_t now = monotonic_nanoseconds();
    for (int64_t deadline = now + PATIENCE_NS; now < deadline;) {
        unsigned seen = streak_of(rt);
        for (int64_t probe = now + PROBE_NS; now < probe;)
            now = monotonic_nanoseconds();
        if (streak_of(rt) <= seen && pthread_mutex_trylock(&rt->lock) == 0)
            return;
    }
    pthread_mutex_lock(&rt->lock);
}
