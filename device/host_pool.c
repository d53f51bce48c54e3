/* The pool of host memory. */
#include "device/host_pool.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MIB)
/* Smaller blocks come from malloc, which left to itself would give their pages back. */
#define SMALLEST_MAPPED MIB
#define MOST_IDLE_BLOCKS 1024

/* AddressSanitizer sees overruns and stale pointers only in blocks from malloc. */
#ifdef __SANITIZE_ADDRESS__
#define SMALLEST_KEPT (512 * MIB)
#else
#define SMALLEST_KEPT (64 * KIB)
#endif

/* Lives in the first bytes of the idle block itself. */
typedef struct idle_block {
    list link;
    int64_t size;
} idle_block;

int64_t host_memory_size(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

/* Eight sizes to each doubling, so that similar requests share blocks. */
static int64_t block_size(int64_t bytes) {
    int64_t eighth = (int64_t)1 << (60 - __builtin_clzll((uint64_t)bytes));
    return round_up(bytes, bytes < SMALLEST_MAPPED ? eighth : max64(eighth, HUGE_PAGE));
}

void host_pool_init(host_pool *pool) {
    *pool = (host_pool){0};
    list_init(&pool->idle);
}

static void take_idle(host_pool *pool, idle_block *block) {
    list_remove(&block->link);
    pool->idle_bytes -= block->size;
    pool->idle_count--;
}

static void trim(host_pool *pool, int64_t most_bytes) {
    while (pool->idle_bytes > most_bytes || pool->idle_count > MOST_IDLE_BLOCKS) {
        idle_block *oldest = LIST_FIRST(&pool->idle, idle_block, link);
        take_idle(pool, oldest); // NOLINT(clang-analyzer-unix.Malloc): it has left the list
        if (oldest->size < HUGE_PAGE)
            free(oldest);
        else
            munmap(oldest, (size_t)oldest->size);
    }
}

void host_pool_clear(host_pool *pool) {
    trim(pool, 0);
}

static void *map_aligned(int64_t size) {
    char *mapping = mmap(NULL, (size_t)(size + HUGE_PAGE), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    size_t head = -(uintptr_t)mapping % HUGE_PAGE;
    if (head > 0)
        munmap(mapping, head);
    munmap(mapping + head + size, HUGE_PAGE - head);
    madvise(mapping + head, (size_t)size, MADV_HUGEPAGE);
    return mapping + head;
}

static void *reuse(host_pool *pool, int64_t size) {
    for (list *link = pool->idle.previous; link != &pool->idle; link = link->previous) {
        idle_block *block = CONTAINER_OF(link, idle_block, link);
        if (block->size == size) {
            take_idle(pool, block);
            return block;
        }
    }
    return NULL;
}

void *host_pool_take(host_pool *pool, int64_t bytes) {
    if (bytes < SMALLEST_KEPT)
        return aligned_alloc(64, (size_t)round_up(bytes, 64));
    int64_t size = block_size(bytes);
    void *memory = reuse(pool, size);
    if (!memory) {
        trim(pool, max64(host_memory_size() / 2 - pool->live_bytes - size, 0));
        memory = size < HUGE_PAGE ? aligned_alloc(64, (size_t)size) : map_aligned(size);
    }
    if (memory) {
        pool->live_bytes += size;
        pool->peak_bytes = max64(pool->peak_bytes, pool->live_bytes);
    }
    return memory;
}

void host_pool_return(host_pool *pool, void *memory, int64_t bytes) {
    if (bytes < SMALLEST_KEPT) {
        free(memory);
        return;
    }
    idle_block *block = memory;
    block->size = block_size(bytes);
    list_append(&pool->idle, &block->link);
    pool->idle_bytes += block->size;
    pool->idle_count++;
    pool->live_bytes -= block->size;
    trim(pool, pool->peak_bytes);
}
