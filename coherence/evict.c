/* Making room on a device. Invalid copies are dropped as they arise, so what is left to choose
 * from is copies that exist elsewhere, and then modified ones, least recently used first. */
#include "coherence/coherence.h"
#include "coherence/extent.h"
#include "coherence/freeze.h"

/* How far down the list to look for a copy that needs no write-back. */
#define SEARCH_DEPTH 32

static instance *choose_victim(const heap *h) {
    instance *oldest = NULL;
    int looked = 0;
    LIST_EACH (instance, i, &h->resident, link) {
        if (i->pins > 0)
            continue;
        if (!instance_has_sole_copies(i))
            return i;
        oldest = oldest ? oldest : i;
        if (++looked == SEARCH_DEPTH)
            break;
    }
    return oldest;
}

static cleave_status write_back(coherence *c, instance *victim, obstacle *o) {
    heap *host = heap_of(c, c->machine->host);
    const region *r = victim->layout.region;
    instance *heir = NULL;
    for (tree_node *n = tree_first(&victim->store->instances, r); n && !heir; n = tree_next(n, r))
        if (instance_of_node(n)->heap == host && region_contains(n->region, r) &&
            instance_can_take(instance_of_node(n), r, true))
            heir = instance_of_node(n);
    if (!heir)
        CLEAVE_TRY(extent_create_on_host(victim->store, host, r, &o->orders, &heir));
    if (!heir)
        return CLEAVE_OK;
    CLEAVE_TRY(plan_write_back(victim, heir, &c->plan));
    return coherence_issue(c, o);
}

/* The victim stays if its write-back has to wait. */
static cleave_status evict(coherence *c, instance *victim, obstacle *o) {
    if (instance_has_sole_copies(victim))
        CLEAVE_TRY(write_back(c, victim, o));
    if (!obstacle_defers(o)) {
        if (c->observer)
            c->observer->evicting(c->observer, victim);
        instance_drop(victim);
        c->machine->stats.evictions++;
    }
    return CLEAVE_OK;
}

cleave_status heap_make_room(coherence *c, heap *h, int64_t bytes, int64_t own_pins, obstacle *o,
                             bool *fits) {
    const device *d = h->device;
    *fits = false;
    while (bytes > d->budget - (d->used - h->dying_bytes)) {
        instance *victim = choose_victim(h);
        if (!victim) {
            if (h->pins > own_pins)
                o->waiters = &h->waiters;
            return CLEAVE_OK;
        }
        CLEAVE_TRY(evict(c, victim, o));
        if (obstacle_defers(o))
            return CLEAVE_OK;
    }
    *fits = bytes <= d->budget - d->used;
    if (!*fits) {
        o->waiters = &h->waiters;
        o->is_gpu_work = device_is_gpu(d);
    }
    return CLEAVE_OK;
}

cleave_status coherence_evict(coherence *c, store *s, const region *r, const device *d,
                              obstacle *o) {
    for (tree_node *n = tree_first(&s->instances, r), *next; n && !obstacle_defers(o); n = next) {
        next = tree_next(n, r);
        instance *i = instance_of_node(n);
        if (instance_device(i) == d && i->pins == 0 && !i->lender)
            CLEAVE_TRY(evict(c, i, o));
    }
    return CLEAVE_OK;
}
