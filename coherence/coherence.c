/* Prepares a task's needs, and deals with the obstacles that it meets. */
#include "coherence/coherence.h"

#include "core/clock.h"
#include "device/link.h"

cleave_status coherence_init(coherence *c, machine *m) {
    *c = (coherence){.machine = m, .heaps = calloc((size_t)m->here_count, sizeof(heap))};
    if (!c->heaps)
        return out_of_memory();
    for (int d = 0; d < m->here_count; d++)
        heap_init(&c->heaps[d], m->here[d]);
    return CLEAVE_OK;
}

void coherence_free(coherence *c) {
    VECTOR_FREE(&c->plan);
    VECTOR_FREE(&c->transfers);
    VECTOR_FREE(&c->waits);
    free(c->heaps);
}

void coherence_collect(coherence *c) {
    for (heap *h = c->heaps; h < c->heaps + c->machine->here_count; h++)
        if (!list_is_empty(&h->dying))
            heap_collect(h);
}

void obstacle_run_copies(obstacle *o) {
    profiler_range_begin("copy");
    int64_t started = o->sample.to ? monotonic_nanoseconds() : 0;
    for (int64_t i = 0; i < o->copies.count; i++) {
        strided_run(&o->copies.items[i]);
        if (i == 0 && o->sample.to)
            o->sample.seconds = (double)(monotonic_nanoseconds() - started) * 1e-9;
    }
    profiler_range_end();
}

void obstacle_finish_copies(coherence *c, obstacle *o) {
    if (o->sample.to)
        link_record(o->sample.to, o->sample.from, strided_bytes(o->copies.items),
                    o->sample.seconds);
    o->sample.to = NULL;
    fence_complete(c->machine, o->copies_done);
    fence_release(o->copies_done);
    VECTOR_FREE(&o->copies);
    o->copies_done = NULL;
    coherence_collect(c);
}

static void note_what_is_held(const need *needs, int count) {
    for (const need *n = needs; n < needs + count; n++) {
        if (!n->is_in_many_pieces)
            continue;
        region_copy(n->instance->known, n->slice->region);
        n->instance->known_as_of = n->store->overwrites;
    }
}

cleave_status coherence_prepare(coherence *c, need *needs, int count, obstacle *o) {
    CLEAVE_TRY(coherence_reserve(c, needs, count, o));
    while (!obstacle_exists(o)) {
        CLEAVE_TRY(plan_fetch(needs, count, &c->plan));
        if (c->plan.count == 0) {
            note_what_is_held(needs, count);
            break;
        }
        CLEAVE_TRY(coherence_issue(c, o));
    }
    return CLEAVE_OK;
}

cleave_status coherence_hazards(const need *needs, int count, fence_set *waits) {
    for (const need *n = needs; n < needs + count; n++)
        if (n->instance)
            CLEAVE_TRY(instance_hazards(n->instance, n->slice->region, n->writes, waits));
    return CLEAVE_OK;
}

static void leave_hint(const need *n) {
    bool was_exclusive = need_is_known_valid(n) && n->slice->hint.exclusive;
    n->slice->hint.exclusive = n->writes || was_exclusive;
    n->slice->hint.instance = n->instance;
    n->slice->hint.version = n->store->version;
}

static cleave_status commit_write(const need *n) {
    region bounds;
    if (n->widened)
        region_bounds(n->slice->region, &bounds);
    if (!need_is_known_valid(n) || !n->slice->hint.exclusive)
        CLEAVE_TRY(store_claim(n->store, n->instance, n->widened ? &bounds : n->slice->region));
    n->store->writes++;
    return store_cure(n->store, n->slice->region);
}

cleave_status coherence_commit(const need *needs, int count, fence *done) {
    /* Readers go first: a write may invalidate what they have just been told is valid. */
    for (const need *n = needs; n < needs + count; n++) {
        if (!n->instance)
            continue;
        CLEAVE_TRY(instance_note_access(n->instance, n->slice->region, n->writes, done));
        if (!n->writes)
            leave_hint(n);
    }
    for (const need *n = needs; n < needs + count; n++) {
        if (!n->instance || !n->writes)
            continue;
        CLEAVE_TRY(commit_write(n));
        leave_hint(n);
    }
    return CLEAVE_OK;
}

void coherence_unpin(need *needs, int count) {
    for (need *n = needs; n < needs + count; n++) {
        if (n->instance)
            instance_unpin(n->instance);
        n->instance = NULL;
    }
}
