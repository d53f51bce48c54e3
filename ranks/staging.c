/* Lends buffers to messages. The host's pool of blocks keeps ordinary memory by itself. */
#include "ranks/staging.h"

/* For the host, and again for each GPU, so that all their links can be busy. */
#define POOL_BYTES (64 * MIB)

void staging_pool_init(staging_pool *pool) {
    *pool = (staging_pool){0};
    list_init(&pool->idle);
    list_init(&pool->waiters);
}

void staging_pool_close(staging_pool *pool, machine *m) {
    if (pool->idle.next)
        list_move_all(&m->lasting_blocks, &pool->idle);
}

static memory_block *smallest_idle(const staging_pool *pool, int64_t bytes) {
    memory_block *best = NULL;
    LIST_EACH (memory_block, b, &pool->idle, release.link)
        if (b->size >= bytes && (!best || b->size < best->size))
            best = b;
    return best;
}

static void keep_at_most(staging_pool *pool, int64_t bytes) {
    LIST_EACH (memory_block, b, &pool->idle, release.link) {
        bytes -= b->size;
        if (bytes >= 0)
            continue;
        list_remove(&b->release.link);
        block_return(b);
    }
}

cleave_status staging_take(staging_pool *pool, machine *m, int64_t bytes, obstacle *o,
                           memory_block **buffer) {
    int64_t size = host_block_size(bytes), limit = POOL_BYTES * (1 + m->gpu_count);
    *buffer = NULL;
    if (pool->lent_bytes > 0 && pool->lent_bytes + size > limit) {
        o->waiters = &pool->waiters;
        return CLEAVE_OK;
    }
    *buffer = smallest_idle(pool, size);
    if (*buffer)
        list_remove(&(*buffer)->release.link);
    else
        *buffer = block_reuse(m->host, CLEAVE_HOST_PINNED, size);
    if (*buffer) {
        pool->lent_bytes += (*buffer)->size;
        return CLEAVE_OK;
    }
    keep_at_most(pool, limit - pool->lent_bytes - size);
    return block_order(m->host, CLEAVE_HOST_PINNED, size, &o->orders);
}

void staging_return(staging_pool *pool, memory_block *buffer) {
    pool->lent_bytes -= buffer->size;
    list_move_all(&buffer->device->machine->due, &pool->waiters);
    if (buffer->kind == CLEAVE_HOST_PINNED)
        list_prepend(&pool->idle, &buffer->release.link);
    else
        block_return(buffer);
}
