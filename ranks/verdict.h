/* What the ranks find out after an agreement check has shown a failure or a difference. Each call
 * is collective, and takes a few small collectives, whatever the number of ranks. */
#ifndef CLEAVE_RANKS_VERDICT_H
#define CLEAVE_RANKS_VERDICT_H

#include "core/error.h"

/* Where a rank's program has got to. */
typedef struct whereabouts {
    uint64_t fingerprint, submissions;
    char what[104];
} whereabouts;

/* Replaces each rank's `error` by the earliest, and gives the lowest rank that had it. Some rank
 * has failed. */
cleave_status verdict_earliest_failure(int own_rank, packed_error *error, int *rank);

/* Fails with where rank 0 is, and the first rank whose fingerprint differs from that rank's. */
cleave_status verdict_difference(int own_rank, const whereabouts *own);

#endif
