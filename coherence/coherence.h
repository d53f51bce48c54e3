/* Getting a task's data into place.
 *
 * Nothing here waits. When a step cannot go on it names an obstacle; the caller deals with that
 * outside the lock and then starts over, and what was done stays done. */
#ifndef CLEAVE_COHERENCE_COHERENCE_H
#define CLEAVE_COHERENCE_COHERENCE_H

#include "coherence/plan.h"

/* Is told what coherence does, and cannot fail. */
typedef struct coherence_observer {
    /* The copy has been issued, and ends at `done`. */
    void (*moved)(struct coherence_observer *self, const move *m, fence *done);
    void (*evicting)(struct coherence_observer *self, const instance *victim);
} coherence_observer;

typedef struct coherence {
    machine *machine;
    coherence_observer *observer;     /* or NULL */
    coherence_observer *dry_observer; /* likewise, and is told only of moves */
    heap *heaps;                      /* by the devices' places */
    /* Scratch, reused under the lock. */
    transfer_plan plan;
    VECTOR(transfer) transfers;
    fence_set waits;
} coherence;

/* Zero it before each attempt. */
typedef struct obstacle {
    /* Work for the calling thread, outside the lock. It comes first. */
    VECTOR(strided_copy) copies;
    fence *copies_done;
    struct {
        device *to, *from; /* NULL unless the first copy is to be timed */
        double seconds;
    } sample;
    memory_block *orders;
    /* Otherwise, where to leave a job that tries again. */
    list *waiters;
    bool is_gpu_work;
} obstacle;

static inline bool obstacle_has_work(const obstacle *o) {
    return o->copies_done || o->orders;
}

static inline bool obstacle_exists(const obstacle *o) {
    return obstacle_has_work(o) || o->waiters;
}

/* Whether something was left undone, which copies alone do not imply. */
static inline bool obstacle_defers(const obstacle *o) {
    return o->waiters || o->orders;
}

static inline void obstacle_set_fence(obstacle *o, fence *f) {
    o->waiters = &f->waiters;
    o->is_gpu_work = f->state == FENCE_RECORDED;
}

/* Run them without the lock, then finish them with it. Both are due even after a failure, as are
 * blocks_allocate and blocks_stock for the orders. */
void obstacle_run_copies(obstacle *o);
void obstacle_finish_copies(coherence *c, obstacle *o);

cleave_status coherence_init(coherence *c, machine *m);
void coherence_free(coherence *c);

static inline heap *heap_of(const coherence *c, const device *d) {
    return &c->heaps[d->place];
}

/* Frees what was only waiting for fences. Call it after any have completed. */
void coherence_collect(coherence *c);

/* Reserves the needs' instances, all or none, and starts the copies that they lack. Without an
 * obstacle, the data is valid behind coherence_hazards until the lock is dropped. */
cleave_status coherence_prepare(coherence *c, need *needs, int count, obstacle *o);

/* Adds the fences that a kernel with these needs must wait for. */
cleave_status coherence_hazards(const need *needs, int count, fence_set *waits);

/* Notes the kernel's accesses, which end at `done`, and makes what it writes the only valid copy.
 */
cleave_status coherence_commit(const need *needs, int count, fence *done);

void coherence_unpin(need *needs, int count);

/* Evicts the idle instances that overlap `r` on a device. */
cleave_status coherence_evict(coherence *c, store *s, const region *r, const device *d,
                              obstacle *o);

/* The steps of coherence_prepare. */
cleave_status coherence_reserve(coherence *c, need *needs, int count, obstacle *o);
/* Decides the copies of c->plan, except for moves that meet an obstacle. */
cleave_status coherence_issue(coherence *c, obstacle *o);

/* Evicts until `bytes` more fit on the heap, or names what to wait for. `own_pins` of the heap's
 * pins are the caller's, so waiting will not lift them. Sets *fits if there is room now. */
cleave_status heap_make_room(coherence *c, heap *h, int64_t bytes, int64_t own_pins, obstacle *o,
                             bool *fits);

#endif
