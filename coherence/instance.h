/* Instances: dense storage for one region of one array in one memory.
 *
 * Each remembers the unfinished accesses to it. That alone orders copies, kernels and frees
 * physically, so coherence may move data at any time without regard to the task graph. */
#ifndef CLEAVE_COHERENCE_INSTANCE_H
#define CLEAVE_COHERENCE_INSTANCE_H

#include "core/geometry.h"
#include "core/region_map.h"
#include "device/block.h"
#include "device/gpu_stream.h"

typedef struct store store;

/* The instances in one device's memory. */
typedef struct heap {
    device *device;
    list resident; /* least recently used first; without the caller's own memory */
    list dying;    /* dropped, but still being accessed */
    int64_t dying_bytes;
    int64_t pins;
    list waiters; /* jobs that fall due when memory is freed or unpinned */
} heap;

/* Whoever lent memory to an array. Its job falls due when the last instance has gone. */
typedef struct lender {
    job job;
    int64_t instances;
} lender;

void lender_release(lender *from, machine *m);

typedef struct instance {
    map_tag tag;    /* in the store's validity map */
    tree_node node; /* in the store's instances; holds the region */
    list link;      /* in its heap */
    store *store;
    heap *heap;
    uint64_t id;
    char *data;
    int64_t bytes;
    cleave_host_memory host_memory;
    memory_block *block; /* NULL if the memory is lent, or is from malloc */
    lender *lender;      /* NULL if the memory is Cleave's */
    int64_t pins;
    int growths;   /* how many times it has replaced a smaller one */
    list accesses; /* oldest first */
    region_tree accessed;
    int64_t sweep_at; /* the number of accesses at which to look for finished ones among all */
    list frozen;      /* see freeze.h */
    /* The last region that it was found to hold in many pieces, so that reads within that need not
     * go through them again. It holds while the store's `overwrites` stay the same. */
    region *known;
    uint64_t known_as_of;
    dense_layout layout;
} instance;

static inline instance *instance_of_tag(map_tag *tag) {
    return CONTAINER_OF(tag, instance, tag);
}

static inline instance *instance_of_node(tree_node *node) {
    return node ? CONTAINER_OF(node, instance, node) : NULL;
}

static inline device *instance_device(const instance *i) {
    return i->heap->device;
}

void heap_init(heap *h, device *d);

/* Frees the dying instances whose accesses have finished. */
void heap_collect(heap *h);

/* A new instance is valid nowhere. If it must first order a block, there is none and it gives NULL.
 * The caller has checked that it fits the budget. */
cleave_status instance_create(store *s, heap *h, const region *r, memory_block **orders,
                              instance **result);
cleave_status instance_borrow(store *s, heap *h, const region *r, lender *from, void *memory,
                              instance **result);

/* Takes an instance that no task has pinned out of its store, with whatever is valid in it. */
void instance_drop(instance *i);

/* Frees one that has been dropped and has no pins, as soon as its accesses have finished. */
void instance_discard(instance *i);

/* Drops it if nothing needs it any more. */
void instance_drop_if_useless(instance *i);

void instance_pin(instance *i);
void instance_unpin(instance *i);

/* Adds to `waits` the unfinished accesses that conflict with an access to `r`. */
cleave_status instance_hazards(instance *i, const region *r, bool writes, fence_set *waits);

/* Notes an access that ends at `f`, and that has been ordered after its hazards. */
cleave_status instance_note_access(instance *i, const region *r, bool writes, fence *f);

#endif
