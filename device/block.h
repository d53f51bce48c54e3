/* Blocks of memory. Freed ones are kept, since a fresh one costs CUDA calls on a GPU, and on the
 * host more in page faults than most kernels take.
 *
 * Under the lock a block is only ever reused. Otherwise it is ordered, allocated without the lock
 * and put in stock, where the next attempt finds it. */
#ifndef CLEAVE_DEVICE_BLOCK_H
#define CLEAVE_DEVICE_BLOCK_H

#include "device/fence.h"

typedef struct memory_block {
    job release; /* whose link also serves the block's pool */
    struct memory_block *next_order;
    device *device; /* the host for emulated devices too */
    cleave_host_memory kind;
    int64_t size;
    void *memory;     /* aligned to 64 bytes */
    fence *allocated; /* on a GPU, what every use must follow (C17); may be NULL */
} memory_block;

/* Whether so little is wanted, of such a kind, that malloc will do, even under the lock. */
bool block_is_needless(const device *d, cleave_host_memory kind, int64_t bytes);

bool block_fits(const memory_block *b, int64_t bytes);

/* A kept block, or NULL. */
memory_block *block_reuse(device *d, cleave_host_memory kind, int64_t bytes);

/* Every use of the memory has finished. */
void block_return(memory_block *b);

/* Adds to a chain of orders, and lets go of as many kept blocks as that needs room for. */
cleave_status block_order(device *d, cleave_host_memory kind, int64_t bytes, memory_block **orders);

/* Pinned and managed memory is allocated for one chain at a time, or each of the tasks that first
 * touch an array together would pin all of it. Returns NULL if these orders may go ahead. Otherwise
 * it forgets them, and returns where to leave a job that tries again. */
list *blocks_admit(machine *m, memory_block **orders);

/* Without the lock: allocates what the orders still lack. The last resort trims first (C19). */
cleave_status blocks_allocate(memory_block *orders, bool is_last_resort);

/* Whether what could not be allocated is the host's ordinary memory. */
bool blocks_lack_host_memory(const memory_block *orders);

/* Puts the orders that were allocated in stock, and forgets the others. */
cleave_status blocks_stock(memory_block *orders);

/* Gets pinned memory that lasts as long as the machine; or orders it, and gives NULL. */
cleave_status block_take_lasting(machine *m, cleave_host_memory kind, int64_t bytes,
                                 memory_block **orders, char **memory);

/* Lets go of the host's kept blocks, as far as they take over half of what the job has spare. */
void blocks_keep_within_limits(machine *m);

/* Lets go of every kept block. */
void blocks_release_idle(machine *m);

/* Without the lock, and with no errand running: frees the kept and the lasting blocks. */
void blocks_close(machine *m);

#endif
