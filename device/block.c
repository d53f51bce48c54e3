/* Keeps, orders and frees blocks of memory. */
#include "device/block.h"

#include "device/gpu_work.h"
#include "device/phantom.h"

#include <unistd.h>

#define MOST_IDLE_BLOCKS 1024
/* So little is not worth asking the kernel about the limits. */
#define ALWAYS_KEPT_BYTES (2 * MIB)
#define PATIENCE_FOR_FREES_MS 100
/* A block may be this fraction too large, which the margin over a GPU's budget covers. */
#define SLACK_DIVISOR 16

/* AddressSanitizer sees overruns and stale pointers only in memory from malloc. */
#ifdef __SANITIZE_ADDRESS__
#define SMALLEST_HOST_BLOCK (512 * MIB)
#else
#define SMALLEST_HOST_BLOCK (64 * KIB)
#endif

/* What is asked for, in the terms of whoever provides it. */
static memory_block describe(device *d, cleave_host_memory kind, int64_t bytes) {
    machine *m = d->machine;
    if (device_is_gpu(d))
        return (memory_block){.device = d, .kind = CLEAVE_HOST_PAGEABLE, .size = bytes};
    if (d == m->host && kind != CLEAVE_HOST_PAGEABLE && m->gpu)
        return (memory_block){.device = d, .kind = kind, .size = bytes};
    return (memory_block){
        .device = m->host, .kind = CLEAVE_HOST_PAGEABLE, .size = host_block_size(bytes)};
}

static bool is_from_cuda(const memory_block *b) {
    return b->kind != CLEAVE_HOST_PAGEABLE;
}

static bool is_plain_host_memory(const memory_block *b) {
    return !is_from_cuda(b) && !device_is_gpu(b->device);
}

bool block_is_needless(const device *d, cleave_host_memory kind, int64_t bytes) {
    return bytes < SMALLEST_HOST_BLOCK && (!d->machine->phantom || bytes < LARGEST_REAL_BLOCK) &&
           !device_is_gpu(d) && (kind == CLEAVE_HOST_PAGEABLE || !d->machine->gpu);
}

bool block_fits(const memory_block *b, int64_t bytes) {
    return b->size >= bytes && b->size - bytes <= bytes / SLACK_DIVISOR;
}

static void take_idle(memory_block *b) {
    block_pool *pool = &b->device->pool;
    list_remove(&b->release.link);
    pool->idle_bytes -= b->size;
    pool->idle_count--;
}

static void keep(memory_block *b) {
    block_pool *pool = &b->device->pool;
    list_append(&pool->idle, &b->release.link);
    pool->idle_bytes += b->size;
    pool->idle_count++;
}

static void free_block(job *self) {
    memory_block *b = CONTAINER_OF(self, memory_block, release);
    device *gpu = b->device->machine->gpu;
    if (is_from_cuda(b))
        gpu->ops->free_host(gpu, b->kind, b->memory);
    else
        b->device->ops->free(b->device, b->memory, b->size);
    b->device->machine->host_frees -= is_plain_host_memory(b);
    free(b);
}

static void free_all(list *blocks) {
    LIST_EACH (job, freeing, blocks, link)
        freeing->run(freeing);
    list_init(blocks);
}

static void run_slow_frees(errand *self) {
    free_all(&self->machine->slow_frees.begun);
}

/* One errand at a time takes all that are waiting. */
static void begin_slow_frees(errand *self) {
    machine *m = self->machine;
    m->slow_frees.is_busy = !list_is_empty(&m->slow_frees.waiting);
    list_move_all(&m->slow_frees.begun, &m->slow_frees.waiting);
    if (m->slow_frees.is_busy)
        list_append(&m->errands, &self->link);
}

/* Freeing pinned or managed memory may wait for all the GPUs' work (C20). */
static void release(memory_block *b) {
    machine *m = b->device->machine;
    fence_release(b->allocated);
    b->release.run = free_block;
    m->host_frees += is_plain_host_memory(b);
    list_append(is_from_cuda(b) ? &m->slow_frees.waiting : &m->due, &b->release.link);
    if (!is_from_cuda(b) || m->slow_frees.is_busy)
        return;
    m->slow_frees.errand =
        (errand){.machine = m, .run = run_slow_frees, .finish = begin_slow_frees, .is_long = true};
    begin_slow_frees(&m->slow_frees.errand);
}

static void trim(block_pool *pool, int64_t most_bytes) {
    while (pool->idle_bytes > max64(most_bytes, 0) || pool->idle_count > MOST_IDLE_BLOCKS) {
        memory_block *oldest = LIST_FIRST(&pool->idle, memory_block, release.link);
        take_idle(oldest);
        release(oldest);
    }
}

/* The program needs memory too, and cannot ask for this back. */
void blocks_keep_within_limits(machine *m) {
    block_pool *pool = &m->host->pool;
    if (pool->idle_bytes <= ALWAYS_KEPT_BYTES)
        return;
    int64_t unmapped = min64(address_room(), INT64_MAX - pool->idle_bytes) + pool->idle_bytes;
    int64_t spare = min64(unmapped, m->host_memory.group_limit - pool->live_bytes);
    trim(pool, max64(spare / 2, ALWAYS_KEPT_BYTES));
}

memory_block *block_reuse(device *d, cleave_host_memory kind, int64_t bytes) {
    memory_block wanted = describe(d, kind, bytes), *best = NULL;
    block_pool *pool = &wanted.device->pool;
    for (list *link = pool->idle.previous; link != &pool->idle; link = link->previous) {
        memory_block *b = CONTAINER_OF(link, memory_block, release.link);
        if (b->kind == wanted.kind && block_fits(b, wanted.size) && (!best || b->size < best->size))
            best = b;
        if (best && best->size == wanted.size)
            break;
    }
    if (best) {
        take_idle(best);
        pool->live_bytes += best->size;
        pool->peak_bytes = max64(pool->peak_bytes, pool->live_bytes);
    }
    return best;
}

/* Pinned and managed memory is too dear to the system to keep. */
void block_return(memory_block *b) {
    device *d = b->device;
    block_pool *pool = &d->pool;
    pool->live_bytes -= b->size;
    if (is_from_cuda(b))
        release(b);
    else
        keep(b);
    trim(pool, pool->peak_bytes);
    if (!device_is_gpu(d))
        blocks_keep_within_limits(d->machine);
}

cleave_status block_order(device *d, cleave_host_memory kind, int64_t bytes,
                          memory_block **orders) {
    memory_block *b = malloc(sizeof *b);
    if (!b)
        return out_of_memory();
    *b = describe(d, kind, bytes);
    b->next_order = *orders;
    *orders = b;
    block_pool *pool = &b->device->pool;
    int64_t wanted = pool->live_bytes;
    for (const memory_block *order = b; order; order = order->next_order)
        wanted += order->device == b->device ? order->size : 0;
    pool->peak_bytes = max64(pool->peak_bytes, wanted);
    trim(pool, (device_is_gpu(d) ? d->budget : b->device->memory / 2) - wanted);
    return CLEAVE_OK;
}

static bool any_is_from_cuda(const memory_block *orders) {
    while (orders && !is_from_cuda(orders))
        orders = orders->next_order;
    return orders != NULL;
}

list *blocks_admit(machine *m, memory_block **orders) {
    if (!any_is_from_cuda(*orders))
        return NULL;
    if (!m->is_pinning) {
        m->is_pinning = true;
        return NULL;
    }
    while (*orders) {
        memory_block *forgotten = *orders;
        *orders = forgotten->next_order;
        free(forgotten);
    }
    return &m->behind_pinning;
}

/* Another thread may be about to unmap a block. So may this one, after its present job. */
static void await_host_frees(const machine *m) {
    for (int waited = 0; m->host_frees > 0 && waited < PATIENCE_FOR_FREES_MS; waited++)
        usleep(1000);
}

bool blocks_lack_host_memory(const memory_block *orders) {
    while (orders && orders->memory)
        orders = orders->next_order;
    return orders && is_plain_host_memory(orders);
}

cleave_status blocks_allocate(memory_block *orders, bool is_last_resort) {
    for (memory_block *b = orders; b; b = b->next_order) {
        device *d = b->device, *gpu = d->machine->gpu;
        void *memory;
        if (b->memory)
            continue;
        if (is_last_resort && d->ops->trim)
            d->ops->trim(d);
        if (is_last_resort && is_plain_host_memory(b))
            await_host_frees(d->machine);
        CLEAVE_TRY(is_from_cuda(b) ? gpu->ops->allocate_host(gpu, b->kind, b->size, &memory)
                                   : d->ops->allocate(d, b->size, &memory));
        b->memory = memory;
    }
    return CLEAVE_OK;
}

/* One fence serves all that was allocated on a GPU. */
static cleave_status mark_allocation(memory_block *first) {
    CLEAVE_TRY(gpu_stream_mark(first->device->streams[STREAM_MEMORY], NULL, &first->allocated));
    for (memory_block *b = first->next_order; b; b = b->next_order)
        if (b->device == first->device && b->memory)
            b->allocated = fence_retain(first->allocated);
    return CLEAVE_OK;
}

cleave_status blocks_stock(memory_block *orders) {
    if (any_is_from_cuda(orders)) {
        machine *m = orders->device->machine;
        m->is_pinning = false;
        list_move_all(&m->due, &m->behind_pinning);
    }
    cleave_status status = CLEAVE_OK;
    for (memory_block *b = orders, *next; b; b = next) {
        next = b->next_order;
        if (b->memory && device_is_gpu(b->device) && !b->allocated && status == CLEAVE_OK)
            status = mark_allocation(b);
        if (!b->memory)
            free(b);
        else if (status == CLEAVE_OK)
            keep(b);
        else
            release(b);
    }
    return status;
}

cleave_status block_take_lasting(machine *m, cleave_host_memory kind, int64_t bytes,
                                 memory_block **orders, char **memory) {
    memory_block *b = block_reuse(m->host, kind, bytes);
    *memory = b ? b->memory : NULL;
    if (!b)
        return block_order(m->host, kind, bytes, orders);
    list_append(&m->lasting_blocks, &b->release.link);
    return CLEAVE_OK;
}

void blocks_release_idle(machine *m) {
    for (int i = 0; i < m->here_count; i++)
        trim(&m->here[i]->pool, 0);
}

/* Without tasks or arrays, what has fallen due can only be freeing something. */
void blocks_close(machine *m) {
    blocks_release_idle(m);
    LIST_EACH (memory_block, b, &m->lasting_blocks, release.link)
        release(b);
    free_all(&m->slow_frees.begun);
    free_all(&m->slow_frees.waiting);
    free_all(&m->due);
}
