/* Finds the buckets of keys on a CPU, as bucket_of does. */
#ifndef CLEAVE_OPS_SORT_CLASSIFY_H
#define CLEAVE_OPS_SORT_CLASSIFY_H

#include "ops/base/loop.h"
#include "ops/sort/plan.h"

/* Set the first two members, and prepare it. */
typedef struct classifier {
    const uint64_t *splitters;
    int64_t length;
    /* Their keys as a heap: node n has children 2n and 2n + 1, so a step needs no branch. */
    uint64_t tree[SORT_LONGEST_TABLE];
} classifier;

void classifier_prepare(classifier *c);

/* For up to BLOCK_LENGTH keys, the first of which is at `position`. */
void classify(const classifier *c, const uint64_t *keys, int64_t position, int64_t count,
              uint16_t *buckets);

#endif
