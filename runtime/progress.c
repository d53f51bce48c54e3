/* The progress thread, which notices that GPU work has finished while no other thread waits. */
#include "runtime/progress.h"

#include "core/clock.h"
#include "core/host_time.h"

/* The pause grows with the time since anything finished, so a long kernel costs little CPU and is
 * noticed at most an eighth late. */
#define SHORTEST_PAUSE_NS 20000
#define LONGEST_PAUSE_NS 4000000
#define INTERRUPTIBLE_PAUSE_NS 200000

static bool has_work(const cleave_runtime *rt, const void *unused) {
    (void)unused;
    return rt->stopping || (rt->machine.events_outstanding > 0 && !rt->poller);
}

static bool has_new_work(const cleave_runtime *rt, const void *known) {
    return rt->stopping ||
           (rt->machine.events_outstanding > *(const int64_t *)known && !rt->poller);
}

static void *make_progress(void *runtime) {
    cleave_runtime *rt = runtime;
    thread_may_switch_device = true;
    int64_t last_change = 0;
    /* It ends during exit, when the program may yet destroy the runtime and join it. */
    for (bool stopping = false; !stopping && engine_try_enter();) {
        COUNT_HOST_TIME();
        runtime_lock(rt);
        if (runtime_poll(rt))
            last_change = monotonic_nanoseconds();
        runtime_unlock(rt);
        engine_leave();

        runtime_lock(rt);
        int64_t known = rt->machine.events_outstanding;
        int64_t pause = (monotonic_nanoseconds() - last_change) / 8;
        pause = max64(SHORTEST_PAUSE_NS, min64(pause, LONGEST_PAUSE_NS));
        if (known == 0 || rt->poller)
            runtime_sleep(rt, has_work, NULL, 0);
        else
            runtime_sleep(rt, has_new_work,
                          pause < INTERRUPTIBLE_PAUSE_NS ? &(int64_t){INT64_MAX} : &known, pause);
        if (rt->machine.events_outstanding != known)
            last_change = monotonic_nanoseconds();
        stopping = rt->stopping;
        runtime_unlock(rt);
    }
    return NULL;
}

cleave_status progress_thread_start(cleave_runtime *rt) {
    if (!rt->machine.gpu)
        return CLEAVE_OK;
    if (!thread_start(&rt->progress_thread, make_progress, rt))
        return threads_refuse("polling the GPUs");
    rt->has_progress_thread = true;
    return CLEAVE_OK;
}

void progress_thread_stop(cleave_runtime *rt) {
    if (!rt->has_progress_thread)
        return;
    runtime_lock(rt);
    rt->stopping = true;
    runtime_unlock(rt);
    pthread_join(rt->progress_thread, NULL);
}
