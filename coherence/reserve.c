/* Finds or makes an instance for each need of a task, all at once. A task that holds nothing while
 * it waits for memory cannot deadlock with another. */
#include "coherence/coherence.h"
#include "coherence/extent.h"
#include "coherence/freeze.h"

#include <inttypes.h>

static bool is_unreserved(const need *n) {
    return (n->reads || n->writes) && !n->instance;
}

static int64_t exact_bytes(const need *n) {
    return region_volume(n->slice->region) * n->store->geometry.cell_size;
}

static bool is_aligned_in_dense(const need *n, const region *r) {
    dense_layout layout;
    layout_init(&layout, r, n->store->geometry.cell_size);
    slice_map(n->slice, &n->store->geometry, &layout, 0, 0);
    return n->slice->local.aligned;
}

/* A packed field is aligned in an instance of its own. A few, inside sub-arrays of packed records,
 * are aligned in none; a CPU copes with that. */
static bool is_well_placed_in(const need *n, const instance *i) {
    slice_map(n->slice, &n->store->geometry, &i->layout, (uintptr_t)i->data, i->id);
    return n->slice->local.aligned ||
           (!device_is_gpu(n->device) && !is_aligned_in_dense(n, n->slice->region));
}

static bool spares_exports(const need *n, const instance *i) {
    return !instance_has_frozen(i) ||
           instance_can_take(i, n->slice->region, n->writes || n->is_overwritten);
}

/* The larger, so that data gathers in one instance instead of moving between several, unless a
 * read would have to gather many pieces again. */
static bool is_better(const need *n, const instance *i, const instance *than) {
    bool has_all = !n->writes && instance_is_known_to_hold(i, n->slice->region);
    bool other_has_all = !n->writes && instance_is_known_to_hold(than, n->slice->region);
    return has_all != other_has_all ? has_all : i->bytes > than->bytes;
}

/* The best that will do. When memory is `tight`, only one that holds nothing else or cannot be
 * evicted. */
static instance *find_instance(const need *n, bool tight) {
    const slice *wanted = n->slice;
    instance *best = wanted->hint.version == n->store->version ? wanted->hint.instance : NULL;
    if (best && instance_device(best) == n->device && !tight && !n->in_lent_memory &&
        spares_exports(n, best))
        return best;
    best = NULL;
    for (tree_node *node = tree_first(&n->store->instances, wanted->region); node;
         node = tree_next(node, wanted->region)) {
        instance *i = instance_of_node(node);
        if (instance_device(i) != n->device || (best && !is_better(n, i, best)) ||
            (n->in_lent_memory && !i->lender) || !region_contains(node->region, wanted->region))
            continue;
        if ((!tight || i->lender || instance_has_frozen(i) || i->bytes == exact_bytes(n)) &&
            spares_exports(n, i) && is_well_placed_in(n, i))
            best = i;
    }
    return best;
}

static bool pin_existing(need *n, bool tight) {
    n->instance = find_instance(n, tight && n->device->kind != CLEAVE_DEVICE_HOST);
    if (n->instance)
        instance_pin(n->instance);
    return n->instance != NULL;
}

/* Takes back pins made since the lock was taken. Nobody has seen them, so nobody is woken. */
static void unpin_unseen(need *needs, int count) {
    for (need *n = needs; n < needs + count; n++) {
        if (n->instance) {
            n->instance->pins--;
            n->instance->heap->pins--;
        }
        n->instance = NULL;
    }
}

/* What the unreserved needs from `first` on take on a device at the least. */
static int64_t bytes_still_needed(const need *first, const need *end, const device *d) {
    int64_t bytes = 0;
    for (const need *n = first; n < end; n++)
        if (is_unreserved(n) && n->device == d && !n->is_repeat)
            bytes += exact_bytes(n);
    return bytes;
}

/* Sets *short_of to a device that has no room now, or to NULL. */
static cleave_status make_room(coherence *c, const need *needs, int count, obstacle *o,
                               const device **short_of) {
    uint64_t done = 0;
    *short_of = NULL;
    for (const need *n = needs; n < needs + count && !*short_of; n++) {
        if (!is_unreserved(n) || n->device == c->machine->host ||
            (done & device_bit(n->device->index)))
            continue;
        done |= device_bit(n->device->index);
        int64_t own_pins = 0;
        for (const need *other = needs; other < needs + count; other++)
            own_pins += other->instance && other->device == n->device;
        bool fits;
        CLEAVE_TRY(heap_make_room(c, heap_of(c, n->device),
                                  bytes_still_needed(n, needs + count, n->device), own_pins, o,
                                  &fits));
        *short_of = fits && !obstacle_defers(o) ? NULL : n->device;
    }
    return CLEAVE_OK;
}

/* Moves the contents of the idle instances that a new one contains into it. One whose copy would
 * have to wait is left, and empties as its cells are overwritten. */
static cleave_status absorb_contained(coherence *c, instance *heir, obstacle *o) {
    const region *r = heir->layout.region;
    bool takes_any = false;
    for (tree_node *n = tree_first(&heir->store->instances, r); n && !takes_any;
         n = tree_next(n, r))
        takes_any = instance_gives_way(instance_of_node(n), heir);
    if (!takes_any)
        return CLEAVE_OK;
    CLEAVE_TRY(plan_regrouping(heir, &c->plan));
    CLEAVE_TRY(coherence_issue(c, o));
    o->waiters = NULL;
    for (tree_node *n = tree_first(&heir->store->instances, r), *next; n; n = next) {
        next = tree_next(n, r);
        instance *i = instance_of_node(n);
        if (instance_gives_way(i, heir) && !instance_adds_to(i, heir))
            instance_drop(i);
    }
    return CLEAVE_OK;
}

static cleave_status create_instance(coherence *c, need *n, int64_t spare_bytes, obstacle *o) {
    store *s = n->store;
    heap *h = heap_of(c, n->device);
    const region *wanted = n->slice->region;
    bool on_host = n->device == c->machine->host;
    region chosen;
    int growths = 0;
    if (on_host)
        geometry_whole(&s->geometry, &chosen);
    else
        growths = extent_choose(
            s, h, wanted, min64(exact_bytes(n) + spare_bytes, n->device->budget / 2), &chosen);
    bool alignable = is_aligned_in_dense(n, wanted);
    if (!alignable && device_is_gpu(n->device))
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a packed field cannot be aligned for a GPU in this "
                                            "view; copy it to an array of its own first");
    if (alignable && !is_aligned_in_dense(n, &chosen))
        CLEAVE_TRY(instance_create(s, h, wanted, &o->orders, &n->instance));
    else if (on_host)
        CLEAVE_TRY(extent_create_on_host(s, h, wanted, &o->orders, &n->instance));
    else
        CLEAVE_TRY(instance_create(s, h, &chosen, &o->orders, &n->instance));
    if (!n->instance)
        return CLEAVE_OK;
    n->instance->growths = growths;
    instance_pin(n->instance);
    return on_host ? CLEAVE_OK : absorb_contained(c, n->instance, o);
}

/* An earlier need that has only ordered its block may end up with an instance that serves both. */
static bool may_share_ordered(const need *n, const need *needs) {
    for (const need *earlier = needs; earlier < n; earlier++)
        if (is_unreserved(earlier) && earlier->store == n->store && earlier->device == n->device)
            return true;
    return false;
}

static int64_t bytes_ordered(const obstacle *o, const device *d) {
    int64_t bytes = 0;
    for (const memory_block *b = o->orders; b; b = b->next_order)
        bytes += b->device == d ? b->size : 0;
    return bytes;
}

/* While blocks are on order the task holds nothing. What it has created waits for it, unpinned. */
static cleave_status create_missing(coherence *c, need *needs, int count, bool tight, obstacle *o) {
    for (need *n = needs; n < needs + count; n++) {
        if (!is_unreserved(n) || (o->orders && may_share_ordered(n, needs)) ||
            pin_existing(n, tight))
            continue;
        const device *d = n->device;
        int64_t spare = tight || d == c->machine->host
                            ? 0
                            : d->budget - d->used - bytes_ordered(o, d) -
                                  bytes_still_needed(n, needs + count, d);
        CLEAVE_TRY(create_instance(c, n, spare, o));
    }
    if (o->orders)
        unpin_unseen(needs, count);
    return CLEAVE_OK;
}

cleave_status coherence_reserve(coherence *c, need *needs, int count, obstacle *o) {
    const device *short_of = NULL;
    /* The second try lets go of instances that are larger than the task needs. */
    for (int tight = 0; tight <= 1; tight++) {
        bool complete = true;
        for (need *n = needs; n < needs + count; n++)
            if (is_unreserved(n))
                complete &= pin_existing(n, tight);
        if (complete)
            return CLEAVE_OK;
        CLEAVE_TRY(make_room(c, needs, count, o, &short_of));
        if (!short_of)
            return create_missing(c, needs, count, tight, o);
        unpin_unseen(needs, count);
        if (obstacle_exists(o))
            return CLEAVE_OK;
    }
    cleave_fail(CLEAVE_ERR_MEMORY, "it needs %" PRId64 " bytes on %s, whose budget is %" PRId64,
                bytes_still_needed(needs, needs + count, short_of), short_of->name,
                short_of->budget);
    int64_t exported = heap_frozen_bytes(heap_of(c, short_of));
    if (exported > 0)
        cleave_fail(CLEAVE_ERR_MEMORY, "%s, and exports that are not released hold %" PRId64,
                    cleave_error_message(), exported);
    return CLEAVE_ERR_MEMORY;
}
