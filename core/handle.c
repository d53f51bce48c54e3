/* The process's table of handles. */
#include "core/handle.h"

#include <pthread.h>
#include <sys/mman.h>

_Static_assert(sizeof(uintptr_t) == 8, "a handle has 32 bits each for its slot and generation");

#define GENERATION ((uintptr_t)1 << 32)
#define STATE_BITS (((uintptr_t)1 << HANDLE_SLOT_SHIFT) - 1)

_Atomic(handle_slot *) handle_chunks[HANDLE_CHUNKS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static handle_slot *free_slots;
static uint32_t next_number = HANDLE_FIRST_SLOT;

static void *as_handle(uintptr_t key) {
    return (void *)key; /* NOLINT(performance-no-int-to-ptr): it is never dereferenced */
}

static handle_slot *new_slot(void) {
    uint32_t number = next_number;
    if ((number & (number - 1)) == 0) {
        int chunk = lowest_bit(number);
        if (chunk == HANDLE_CHUNKS)
            return NULL;
        /* It lasts as long as the process, so it stays out of the heap. */
        handle_slot *slots = mmap(NULL, number * sizeof *slots, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (slots == MAP_FAILED)
            return NULL;
        handle_chunks[chunk] = slots;
    }
    next_number++;
    uintptr_t key = (uintptr_t)number << HANDLE_SLOT_SHIFT;
    handle_slot *slot = handle_slot_of(as_handle(key));
    slot->key = key | HANDLE_FREED;
    return slot;
}

void *handle_open(void *object) {
    pthread_mutex_lock(&lock);
    handle_slot *slot = free_slots;
    if (slot)
        free_slots = slot->object;
    else
        slot = new_slot();
    pthread_mutex_unlock(&lock);
    if (!slot)
        return NULL;
    uintptr_t key = (slot->key & ~STATE_BITS) + GENERATION;
    slot->object = object;
    atomic_store_explicit(&slot->key, key, memory_order_release);
    return as_handle(key);
}

bool handle_close(const void *handle) {
    handle_slot *slot = handle_slot_of(handle);
    uintptr_t key = (uintptr_t)handle;
    return slot && atomic_compare_exchange_strong(&slot->key, &key, key | HANDLE_CLOSED);
}

void handle_free(const void *handle) {
    if (!handle)
        return;
    handle_slot *slot = handle_slot_of(handle);
    atomic_store_explicit(&slot->key, (uintptr_t)handle | HANDLE_FREED, memory_order_release);
    /* A slot that has had its last generation is never used again. */
    if ((uintptr_t)handle / GENERATION == UINT32_MAX)
        return;
    pthread_mutex_lock(&lock);
    slot->object = free_slots;
    free_slots = slot;
    pthread_mutex_unlock(&lock);
}
