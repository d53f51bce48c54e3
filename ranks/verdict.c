/* Finds the rank at fault, and tells the others what it knows. */
#include "ranks/verdict.h"

#include "ranks/network.h"

#include <inttypes.h>

/* `holds` is true on some rank. */
static cleave_status find_first_rank(int own_rank, bool holds, int *rank) {
    int64_t negated = holds ? -own_rank : INT64_MIN;
    CLEAVE_TRY(network_all_reduce(&negated, 1, WORDS_MAX));
    *rank = (int)-negated;
    return CLEAVE_OK;
}

cleave_status verdict_earliest_failure(int own_rank, packed_error *error, int *rank) {
    bool has_failed = error->status != CLEAVE_OK;
    /* Falls as the order rises. */
    int64_t own = has_failed ? (int64_t)(error->order ^ INT64_MAX) : INT64_MIN, earliest = own;
    CLEAVE_TRY(network_all_reduce(&earliest, 1, WORDS_MAX));
    CLEAVE_TRY(find_first_rank(own_rank, has_failed && own == earliest, rank));
    return network_broadcast(error, sizeof *error, *rank);
}

cleave_status verdict_difference(int own_rank, const whereabouts *own) {
    whereabouts first = *own, other = *own;
    int rank;
    CLEAVE_TRY(network_broadcast(&first, sizeof first, 0));
    CLEAVE_TRY(find_first_rank(own_rank, own->fingerprint != first.fingerprint, &rank));
    CLEAVE_TRY(network_broadcast(&other, sizeof other, rank));
    return FAIL(CLEAVE_ERR_INVALID,
                "the ranks have submitted different programs: after %" PRIu64
                " submissions rank 0 is at %.104s, and after %" PRIu64 " rank %d is at %.104s",
                first.submissions, first.what, other.submissions, rank, other.what);
}
