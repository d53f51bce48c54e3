/* An instance's life, its unfinished accesses, and the heap that it lies in. */
#include "coherence/instance.h"

#include "coherence/store.h"

#include <stdatomic.h>

/* With this many dropped instances of one size still in use, work that follows the oldest is so
 * far behind it that the GPU loses nothing by the order. */
#define MOST_DYING_ALIKE (2 * COMPUTE_STREAMS)

/* About what an instance takes beside its data, with its pieces and slices. */
#define SMALL_OVERHEAD KIB

/* Its region follows it in the same block. */
typedef struct access {
    tree_node node;
    list link;
    fence *fence;
    bool writes;
} access;

static access *access_of(tree_node *node) {
    return node ? CONTAINER_OF(node, access, node) : NULL;
}

/* The body may delete `each`. */
#define ACCESS_EACH(each, i, r)                                                                    \
    for (access * (each) = access_of(tree_first(&(i)->accessed, r)), *next = NULL;                 \
         (each) && (next = access_of(tree_next(&(each)->node, r)), true); (each) = next)

static void access_delete(instance *i, access *a) {
    list_remove(&a->link);
    tree_remove(&i->accessed, &a->node);
    fence_release(a->fence);
    free(a);
}

/* Returns whether any are left. */
static bool forget_finished_accesses(instance *i) {
    LIST_EACH (access, a, &i->accesses, link)
        if (a->fence->state == FENCE_COMPLETE)
            access_delete(i, a);
    i->sweep_at = 2 * i->accessed.count + 2;
    return !list_is_empty(&i->accesses);
}

cleave_status instance_hazards(instance *i, const region *r, bool writes, fence_set *waits) {
    ACCESS_EACH (a, i, r) {
        if (a->fence->state == FENCE_COMPLETE)
            access_delete(i, a);
        else if (writes || a->writes)
            CLEAVE_TRY(fence_set_add(waits, a->fence));
    }
    return CLEAVE_OK;
}

/* Whether every hazard that `earlier` stands for is also one of `later`, which ends after it. */
static bool supersedes(const access *later, const access *earlier) {
    const fence *a = earlier->fence, *b = later->fence;
    return a->gpu_stream && a->gpu_stream == b->gpu_stream && a->sequence <= b->sequence &&
           (later->writes || !earlier->writes) &&
           region_contains(later->node.region, earlier->node.region);
}

/* A run of work on one stream leaves few entries. */
static void forget_superseded_accesses(instance *i) {
    if (list_is_empty(&i->accesses))
        return;
    access *latest = CONTAINER_OF(i->accesses.previous, access, link);
    if (!latest->fence->gpu_stream)
        return;
    ACCESS_EACH (a, i, latest->node.region)
        if (a != latest && supersedes(latest, a))
            access_delete(i, a);
}

cleave_status instance_note_access(instance *i, const region *r, bool writes, fence *f) {
    access *a = malloc(sizeof *a + region_size(r->axes));
    if (!a)
        return out_of_memory();
    if (i->accessed.count >= i->sweep_at)
        forget_finished_accesses(i);
    forget_superseded_accesses(i);
    a->fence = fence_retain(f);
    a->writes = writes;
    region *stored = (region *)(void *)(a + 1);
    region_copy(stored, r);
    tree_insert(&i->accessed, &a->node, stored);
    list_append(&i->accesses, &a->link);
    return CLEAVE_OK;
}

void heap_init(heap *h, device *d) {
    *h = (heap){.device = d};
    list_init(&h->resident);
    list_init(&h->dying);
    list_init(&h->waiters);
}

static void heap_wake(heap *h) {
    list_move_all(&h->device->machine->due, &h->waiters);
}

void lender_release(lender *from, machine *m) {
    if (--from->instances == 0)
        list_append(&m->due, &from->job.link);
}

static void instance_free(instance *i) {
    device *d = instance_device(i);
    if (i->lender) {
        lender_release(i->lender, d->machine);
    } else {
        device_count_used(d, -i->bytes);
        if (i->block)
            block_return(i->block);
        else
            free(i->data);
    }
    heap_wake(i->heap);
    free(i);
}

static int64_t budgeted_bytes(const instance *i) {
    return i->lender ? 0 : i->bytes;
}

static void bury(instance *dying) {
    list_remove(&dying->link);
    dying->heap->dying_bytes -= budgeted_bytes(dying);
    instance_free(dying);
}

void heap_collect(heap *h) {
    LIST_EACH (instance, i, &h->dying, link)
        if (!forget_finished_accesses(i))
            bury(i);
}

static void forget_accesses(instance *i) {
    LIST_EACH (access, a, &i->accesses, link)
        access_delete(i, a);
}

/* A user's stream may stand still for reasons of its own. */
static bool will_soon_be_idle(const instance *i) {
    LIST_EACH (const access, a, &i->accesses, link) {
        const fence *f = a->fence;
        if (f->state == FENCE_OPEN || (f->state == FENCE_RECORDED && !f->gpu_stream->has_role))
            return false;
    }
    return true;
}

static instance *find_predecessor(const instance *i) {
    instance *oldest = NULL;
    int alike = 0;
    LIST_EACH (instance, dying, &i->heap->dying, link) {
        if (!dying->block || !block_fits(dying->block, i->bytes) || !will_soon_be_idle(dying))
            continue;
        oldest = oldest ? oldest : dying;
        if (++alike == MOST_DYING_ALIKE)
            return oldest;
    }
    return NULL;
}

/* Takes a dying instance's block, so that a host that runs ahead of its GPU allocates no more. */
static cleave_status succeed(instance *i, instance *dying) {
    fence_set uses = {0};
    cleave_status status = instance_hazards(dying, dying->layout.region, true, &uses);
    for (int64_t u = 0; u < uses.count && status == CLEAVE_OK; u++)
        status = instance_note_access(i, i->layout.region, true, uses.items[u]);
    VECTOR_FREE(&uses);
    CLEAVE_TRY(status);
    forget_accesses(dying);
    i->block = dying->block;
    dying->block = NULL;
    dying->data = NULL;
    bury(dying);
    return CLEAVE_OK;
}

/* On a GPU the allocation is itself work in a stream, which every use must follow (C17). */
static cleave_status take_block(instance *i, memory_block **orders) {
    device *d = instance_device(i);
    i->block = block_reuse(d, i->host_memory, i->bytes);
    if (!i->block) {
        instance *dying = device_is_gpu(d) ? find_predecessor(i) : NULL;
        return dying ? succeed(i, dying) : block_order(d, i->host_memory, i->bytes, orders);
    }
    fence *allocated = i->block->allocated;
    if (!allocated || allocated->state == FENCE_COMPLETE)
        return CLEAVE_OK;
    return instance_note_access(i, i->layout.region, true, allocated);
}

/* Leaves `data` NULL if it fails or has ordered a block. */
static cleave_status allocate(instance *i, memory_block **orders) {
    if (block_is_needless(instance_device(i), i->host_memory, i->bytes)) {
        if (!room_allows_small(i->bytes + SMALL_OVERHEAD, ROOM_BEHIND_SMALL_DATA))
            return room_refuse(i->bytes);
        i->data = aligned_alloc(64, (size_t)round_up(i->bytes, 64));
        return i->data ? CLEAVE_OK : out_of_memory();
    }
    cleave_status status = take_block(i, orders);
    if (status != CLEAVE_OK) {
        forget_accesses(i);
        if (i->block)
            block_return(i->block);
    } else if (i->block) {
        i->data = i->block->memory;
    }
    return status;
}

static instance *instance_new(store *s, heap *h, const region *r) {
    static atomic_uint_fast64_t last_id;
    instance *i = malloc(sizeof *i + 2 * region_size(r->axes));
    if (!i)
        return NULL;
    *i = (instance){
        .store = s, .heap = h, .id = ++last_id, .bytes = region_volume(r) * s->geometry.cell_size};
    if (h->device->kind == CLEAVE_DEVICE_HOST)
        i->host_memory = s->host_memory;
    region *stored = (region *)(void *)(i + 1);
    region_copy(stored, r);
    i->known = (region *)(void *)((char *)stored + region_size(r->axes));
    layout_init(&i->layout, stored, s->geometry.cell_size);
    list_init(&i->accesses);
    list_init(&i->frozen);
    list_init(&i->link);
    return i;
}

static instance *enter_store(instance *i) {
    tree_insert(&i->store->instances, &i->node, i->layout.region);
    i->store->version++;
    return i;
}

cleave_status instance_create(store *s, heap *h, const region *r, memory_block **orders,
                              instance **result) {
    *result = NULL;
    instance *i = instance_new(s, h, r);
    if (!i)
        return out_of_memory();
    cleave_status status = allocate(i, orders);
    if (!i->data) {
        free(i);
        return status;
    }
    device_count_used(h->device, i->bytes);
    list_append(&h->resident, &i->link);
    *result = enter_store(i);
    return CLEAVE_OK;
}

cleave_status instance_borrow(store *s, heap *h, const region *r, lender *from, void *memory,
                              instance **result) {
    instance *i = instance_new(s, h, r);
    if (!i)
        return out_of_memory();
    i->data = memory;
    i->lender = from;
    from->instances++;
    *result = enter_store(i);
    return CLEAVE_OK;
}

void instance_drop(instance *i) {
    store *s = i->store;
    map_remove(&s->valid, i->layout.region, &i->tag);
    tree_remove(&s->instances, &i->node);
    s->version++;
    i->store = NULL;
    if (i->pins == 0)
        instance_discard(i);
}

void instance_discard(instance *i) {
    list_remove(&i->link);
    if (forget_finished_accesses(i)) {
        list_append(&i->heap->dying, &i->link);
        i->heap->dying_bytes += budgeted_bytes(i);
    } else {
        instance_free(i);
    }
}

/* The host's copy of a whole array stays: results come back to it again and again, and pinned
 * memory is slow to make. */
void instance_drop_if_useless(instance *i) {
    bool is_hosts_copy = instance_device(i)->kind == CLEAVE_DEVICE_HOST &&
                         i->bytes == geometry_bytes(&i->store->geometry);
    if (i->pins == 0 && i->tag.pieces == 0 && !i->lender && !is_hosts_copy)
        instance_drop(i);
}

void instance_pin(instance *i) {
    i->pins++;
    i->heap->pins++;
}

void instance_unpin(instance *i) {
    i->heap->pins--;
    if (!i->lender) {
        list_remove(&i->link);
        list_append(&i->heap->resident, &i->link);
    }
    if (--i->pins > 0 && list_is_empty(&i->frozen))
        return;
    heap_wake(i->heap);
    if (i->tag.pieces == 0)
        instance_drop_if_useless(i);
}
