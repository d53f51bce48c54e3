/* Handles: the opaque pointers by which users name arrays, streams, groups and recordings.
 *
 * A handle is no address, but the number of a slot and that slot's generation. No value is given
 * out twice in a process, so one whose object is gone never finds another. Any thread may call
 * these functions; only opening and freeing take a lock, which is the table's own. */
#ifndef CLEAVE_CORE_HANDLE_H
#define CLEAVE_CORE_HANDLE_H

#include "core/base.h"

#include <stdatomic.h>

/* NULL without memory. */
void *handle_open(void *object);

/* Takes the handle from the user, while the library may go on using it. Returns whether it was
 * open, which is so for one caller only. */
bool handle_close(const void *handle);

/* For an open or closed handle whose object is going. Accepts NULL. */
void handle_free(const void *handle);

enum {
    HANDLE_CLOSED = 1,
    HANDLE_FREED = 2,
    HANDLE_SLOT_SHIFT = 4,
    HANDLE_FIRST_SLOT = 256,
    HANDLE_CHUNKS = 32 - HANDLE_SLOT_SHIFT
};

typedef struct handle_slot {
    _Atomic uintptr_t key; /* its latest handle, with the bits of that handle's state */
    void *object;          /* or the next free slot */
} handle_slot;

/* Chunk k has the slots numbered from 2^k to below 2^(k+1). Chunks never move or go away. */
extern _Atomic(handle_slot *) handle_chunks[HANDLE_CHUNKS];

static inline handle_slot *handle_slot_of(const void *handle) {
    uint32_t position = (uint32_t)(uintptr_t)handle >> HANDLE_SLOT_SHIFT;
    int chunk = 31 - __builtin_clz(position | 1);
    handle_slot *slots = atomic_load_explicit(&handle_chunks[chunk], memory_order_acquire);
    return slots ? slots + (position - (1U << chunk)) : NULL;
}

static inline void *handle_lookup(const void *handle, uintptr_t ignored_state) {
    handle_slot *slot = handle_slot_of(handle);
    return slot && (atomic_load_explicit(&slot->key, memory_order_acquire) & ~ignored_state) ==
                       (uintptr_t)handle
               ? slot->object
               : NULL;
}

/* The object of an open handle. Any other value gives NULL. */
static inline void *handle_find(const void *handle) {
    return handle_lookup(handle, 0);
}

/* The same for a closed handle too, of which the caller knows that its object lives. */
static inline void *handle_object(const void *handle) {
    return handle_lookup(handle, HANDLE_CLOSED);
}

#endif
