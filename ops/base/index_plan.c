/* The runtime's kept plans. The table has a lock of its own, which is never held across a call. */
#include "ops/base/index_plan.h"

#include "core/fork.h"
#include "ops/base/number.h"
#include "scheduler/graph/array.h"
#include "scheduler/graph/recording.h"
#include "scheduler/graph/task.h"

#include <cleave/index.h>
#include <cleave/scope.h>

/* A view's offset, type and dimensions, then its shape and strides. */
#define VIEW_WORDS (3 + 2 * CLEAVE_MAX_DIMS)

typedef struct plan_cache {
    runtime_extension extension;
    pthread_mutex_t lock;
    index_map plans;
} plan_cache;

static index_plan *plan_of(index_entry *entry) {
    return entry ? CONTAINER_OF(entry, index_plan, entry) : NULL;
}

void plan_release(index_plan *plan) {
    if (atomic_fetch_sub(&plan->references, 1) != 1)
        return;
    (void)cleave_array_destroy(plan->table);
    (void)cleave_array_destroy(plan->route);
    (void)cleave_array_destroy(plan->offsets);
    cleave_future_release(plan->built);
    free(plan->values);
    if (plan->details)
        plan->free_details(plan->details);
    free(plan);
}

static void lock_cache(plan_cache *cache, list *removed) {
    list_init(removed);
    pthread_mutex_lock(&cache->lock);
}

static void unlock_cache(plan_cache *cache, list *removed) {
    pthread_mutex_unlock(&cache->lock);
    LIST_EACH (index_entry, entry, removed, link)
        plan_release(plan_of(entry));
}

static void forget_array(runtime_extension *self, uint64_t array_id) {
    plan_cache *cache = CONTAINER_OF(self, plan_cache, extension);
    list removed;
    lock_cache(cache, &removed);
    index_map_forget(&cache->plans, array_id, &removed);
    unlock_cache(cache, &removed);
}

static void destroy_cache(runtime_extension *self) {
    forget_array(self, 0);
    free(CONTAINER_OF(self, plan_cache, extension));
}

void cleave_drop_plans(cleave_runtime *rt) {
    if (forked_from_live_runtime)
        return;
    runtime_extension *extension = rt ? rt->extension : NULL;
    if (extension)
        forget_array(extension, 0);
}

/* A child cannot use arrays that its parent has not declared, so kernels go without. So do
 * recordings, whose replays must see what has been written to the index since; and sections, since
 * all ranks must keep the same plans. */
static plan_cache *cache_for(const operation *op) {
    if (op->options.no_plan_cache || current_task || current_recording ||
        (op->runtime->cluster && !runtime_spans_ranks(op->runtime)))
        return NULL;
    runtime_extension *existing = op->runtime->extension;
    plan_cache *fresh = existing ? NULL : malloc(sizeof *fresh);
    if (fresh) {
        *fresh = (plan_cache){{forget_array, destroy_cache}, PTHREAD_MUTEX_INITIALIZER};
        index_map_init(&fresh->plans);
        if (atomic_compare_exchange_strong(&op->runtime->extension, &existing, &fresh->extension))
            return fresh;
        free(fresh);
    }
    return existing ? CONTAINER_OF(existing, plan_cache, extension) : NULL;
}

/* The key follows the plan in one block, and ends with the routing. */
static index_plan *plan_new(const cleave_view *index, const void *routing, size_t routing_size) {
    size_t key_size = sizeof(index_key) + VIEW_WORDS * sizeof(int64_t) + routing_size;
    index_plan *plan = calloc(1, sizeof *plan + key_size);
    if (!plan)
        return NULL;
    index_key *key = (index_key *)(void *)(plan + 1);
    key->array_id = array_of(index)->id;
    runtime_lock(array_of(index)->runtime);
    key->version = array_of(index)->last_write;
    runtime_unlock(array_of(index)->runtime);
    key->words[0] = index->offset;
    key->words[1] = number_type_of(index->dtype);
    key->words[2] = index->ndim;
    for (int d = 0; d < index->ndim; d++) {
        key->words[3 + 2 * d] = index->shape[d];
        key->words[4 + 2 * d] = index->strides[d];
    }
    plan->routing = memcpy(key->words + VIEW_WORDS, routing, routing_size);
    plan->entry.key = key;
    plan->entry.key_size = key_size;
    atomic_init(&plan->references, 1);
    return plan;
}

typedef enum plan_state {
    PLAN_SOUND,
    PLAN_DOUBTFUL, /* it may yet fail for the poison of values */
    PLAN_FAILED    /* what made it so may have passed, as a shortage of memory does */
} plan_state;

static plan_state state_of(const index_plan *plan) {
    if (!cleave_future_ready(plan->built))
        return plan->has_read_values ? PLAN_DOUBTFUL : PLAN_SOUND;
    return cleave_future_wait(plan->built) == CLEAVE_OK ? PLAN_SOUND : PLAN_FAILED;
}

static void detach_arrays(const index_plan *plan) {
    (void)cleave_detach(plan->table);
    (void)cleave_detach(plan->route);
    (void)cleave_detach(plan->offsets);
}

cleave_status plan_find(const operation *op, const cleave_view *index, const void *routing,
                        size_t routing_size, index_plan **plan) {
    index_plan *fresh = plan_new(index, routing, routing_size), *kept = NULL;
    if (!fresh)
        return out_of_memory();
    plan_cache *cache = cache_for(op);
    if (cache) {
        list removed;
        lock_cache(cache, &removed);
        kept = plan_of(
            index_map_find(&cache->plans, fresh->entry.key, fresh->entry.key_size, &removed));
        plan_state state = kept ? state_of(kept) : PLAN_DOUBTFUL;
        if (state == PLAN_FAILED)
            index_map_remove(&cache->plans, &kept->entry, &removed);
        kept = state == PLAN_SOUND ? kept : NULL;
        if (kept)
            kept->references++;
        unlock_cache(cache, &removed);
    }
    if (kept)
        plan_release(fresh);
    *plan = kept ? kept : fresh;
    return CLEAVE_OK;
}

void plan_keep(const operation *op, index_plan *plan) {
    plan_cache *cache = cache_for(op);
    if (!cache)
        return;
    detach_arrays(plan);
    list removed;
    lock_cache(cache, &removed);
    if (index_map_add(&cache->plans, &plan->entry, &removed))
        plan->references++;
    unlock_cache(cache, &removed);
}

cleave_status plan_find_in(index_plan **slot, const cleave_view *index, const void *routing,
                           size_t routing_size, index_plan **plan) {
    index_plan *fresh = *plan = plan_new(index, routing, routing_size), *kept = *slot;
    if (!fresh)
        return out_of_memory();
    if (kept && kept->entry.key_size == fresh->entry.key_size &&
        memcmp(kept->entry.key, fresh->entry.key, fresh->entry.key_size) == 0 &&
        state_of(kept) == PLAN_SOUND) {
        plan_release(fresh);
        kept->references++;
        *plan = kept;
    }
    return CLEAVE_OK;
}

void plan_keep_in(index_plan **slot, index_plan *plan) {
    detach_arrays(plan);
    if (*slot)
        plan_release(*slot);
    plan->references++;
    *slot = plan;
}
