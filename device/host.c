/* The host and emulated devices. Both compute on the calling thread, in host memory. */
#include "device/machine.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)
/* Smaller blocks come from malloc. */
#define SMALLEST_MAPPED MIB

int64_t host_block_size(int64_t bytes) {
    int64_t eighth = (int64_t)1 << (60 - __builtin_clzll((uint64_t)bytes));
    return round_up(bytes, bytes < SMALLEST_MAPPED ? eighth : max64(eighth, HUGE_PAGE));
}

/* Pages that are never touched cost nothing. */
static void *map_huge_pages(int64_t size) {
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

static cleave_status allocate_now(int64_t bytes, void **memory) {
    *memory = bytes < HUGE_PAGE ? aligned_alloc(64, (size_t)bytes) : map_huge_pages(bytes);
    if (!*memory)
        return FAIL(CLEAVE_ERR_MEMORY, "out of host memory for %" PRId64 " bytes", bytes);
    return CLEAVE_OK;
}

/* `bytes` is a host_block_size. */
static cleave_status host_allocate(device *d, int64_t bytes, void **memory) {
    (void)d;
    if (address_room() == INT64_MAX)
        return allocate_now(bytes, memory);
    /* Two threads must not count on the same room. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool fits = bytes < HUGE_PAGE ? room_allows_small(bytes, ROOM_BEHIND_BLOCKS)
                                  : bytes <= address_room() - ROOM_BEHIND_BLOCKS;
    cleave_status status = fits ? allocate_now(bytes, memory) : room_refuse(bytes);
    pthread_mutex_unlock(&lock);
    return status;
}

static void host_free(device *d, void *memory, int64_t bytes) {
    (void)d;
    if (bytes < HUGE_PAGE)
        free(memory);
    else
        munmap(memory, (size_t)bytes);
}

static const device_ops host_ops = {.allocate = host_allocate, .free = host_free};

void host_device_open(device *d) {
    d->ops = &host_ops;
    d->memory = d->machine->host_memory.usable;
    if (d->kind == CLEAVE_DEVICE_HOST) {
        d->budget = INT64_MAX;
        snprintf(d->name, sizeof d->name, "host");
        snprintf(d->model, sizeof d->model, "host CPU");
        return;
    }
    int number = 0;
    for (int earlier = 0; earlier < d->place; earlier++)
        number += d->machine->here[earlier]->kind == CLEAVE_DEVICE_EMU;
    d->budget = d->memory;
    snprintf(d->name, sizeof d->name, "emu:%d", number);
    snprintf(d->model, sizeof d->model, "emulated on the host CPU");
}
