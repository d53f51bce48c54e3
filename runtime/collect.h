/* Brings what each rank has to say to the one that writes it. In a dry run that is the rank which
 * is played, and it hears only itself. */
#ifndef CLEAVE_RUNTIME_COLLECT_H
#define CLEAVE_RUNTIME_COLLECT_H

#include "scheduler/graph/runtime.h"

/* How many ranks have a say, and whether this one writes. */
int collect_rank_count(const cleave_runtime *rt);
bool collect_is_here(const cleave_runtime *rt);

/* The `count` blocks lie end to end. It is 0 on a rank that does not write. */
typedef struct collected {
    int count;
    char *bytes;
    int64_t *starts;
} collected;

/* Collective and blocking. Fails everywhere if `status` is a failure anywhere. The result is to be
 * freed in any case. */
cleave_status collect(cleave_runtime *rt, const char *what, cleave_status status, const void *bytes,
                      size_t size, collected *all);
void collected_free(collected *all);

/* Likewise: gives every rank the writer's bytes. */
cleave_status collect_announce(cleave_runtime *rt, cleave_status status, void *bytes, size_t size);

#endif
