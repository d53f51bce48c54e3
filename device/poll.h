/* Noticing that work on the GPUs has finished. Polling is the only way that also works after a
 * device has failed (C21, N14). One thread polls at a time, and asks CUDA without the lock. */
#ifndef CLEAVE_DEVICE_POLL_H
#define CLEAVE_DEVICE_POLL_H

#include "device/gpu_work.h"

/* Covers the fences that were recorded when it began. */
typedef struct gpu_poll {
    machine *machine;
    gpu_stream *streams; /* chained through their stream_poll */
    bool has_collectives;
    bool abandons; /* the machine is lost, so the work is stopped instead */
    failure *fault;
} gpu_poll;

static inline bool machine_wants_poll(const machine *m) {
    return m->events_outstanding > 0 && !m->is_polled;
}

/* The machine wants a poll. */
void poll_begin(machine *m, gpu_poll *p);

/* Without the lock. Returns whether there is news; if not, it may be called again. */
bool poll_ask(gpu_poll *p);

/* Completes the fences that were seen to finish. */
void poll_end(gpu_poll *p);

#endif
