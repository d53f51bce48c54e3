/* How much of an array a new instance covers. */
#ifndef CLEAVE_COHERENCE_EXTENT_H
#define CLEAVE_COHERENCE_EXTENT_H

#include "coherence/store.h"

/* Chooses a region that contains `wanted`, and grows no further than `most_bytes`.
 * It takes in the device's own partition, so that the tasks on it share one instance, and
 * the instances that it mostly overlaps, so that halos and sliding windows settle into one.
 * Returns the value for the new instance's `growths`. */
int extent_choose(const store *s, const heap *h, const region *wanted, int64_t most_bytes,
                  region *chosen);

/* Creates a host instance of the whole array or, if that exceeds the host's memory, of `wanted`. */
cleave_status extent_create_on_host(store *s, heap *host, const region *wanted,
                                    memory_block **orders, instance **result);

#endif
