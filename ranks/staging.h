/* Buffers for parcels that cannot go straight between an array and the network. They are pinned if
 * there are GPUs, and are kept, since such memory is slow to get.
 *
 * Senders and receivers have a pool each, and a message takes all that it needs at once. A sender
 * takes its buffer only when the receiver is ready, and so always gives it back. That in turn
 * frees every receiver's. All of this needs the lock. */
#ifndef CLEAVE_RANKS_STAGING_H
#define CLEAVE_RANKS_STAGING_H

#include "coherence/coherence.h"

typedef struct staging_pool {
    list idle, waiters;
    int64_t lent_bytes;
} staging_pool;

void staging_pool_init(staging_pool *pool);

/* Before the machine is closed, which frees the buffers. */
void staging_pool_close(staging_pool *pool, machine *m);

/* Gives NULL if it names an obstacle. */
cleave_status staging_take(staging_pool *pool, machine *m, int64_t bytes, obstacle *o,
                           memory_block **buffer);
void staging_return(staging_pool *pool, memory_block *buffer);

#endif
