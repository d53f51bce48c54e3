/* Cuts a large message into parcels. */
#include "ranks/parcels.h"

/* With several parcels to a message, their copies overlap the network's work. */
#define PARCELS_WANTED 8
#define SMALLEST_LIMIT MIB
/* Cuts at multiples of this keep a piece's alignment. */
#define GRAIN (4 * KIB)

parcel_plan parcel_plan_for(const int64_t *piece_bytes, int piece_count) {
    int64_t bytes = 0;
    for (int i = 0; i < piece_count; i++)
        bytes += piece_bytes[i];
    int64_t share = round_up(ceil_div(bytes, PARCELS_WANTED), GRAIN);
    return (parcel_plan){piece_bytes, piece_count,
                         min64(max64(share, SMALLEST_LIMIT), LARGEST_PARCEL)};
}

bool parcel_next(const parcel_plan *plan, parcel_cut *cut) {
    const int64_t *sizes = plan->piece_bytes;
    int at = cut->first;
    int64_t offset = cut->offset + cut->bytes;
    if (cut->count > 1 || (cut->count == 1 && offset == sizes[at])) {
        at += cut->count;
        offset = 0;
    }
    while (at < plan->piece_count && sizes[at] == 0)
        at++;
    *cut = (parcel_cut){.first = at, .offset = offset};
    if (at == plan->piece_count)
        return false;
    if (sizes[at] >= SMALL_PIECE) {
        int64_t left = sizes[at] - offset, even = ceil_div(left, ceil_div(left, plan->limit));
        cut->count = 1;
        cut->bytes = min64(round_up(even, GRAIN), left);
        return true;
    }
    for (; at < plan->piece_count && sizes[at] < SMALL_PIECE; at++) {
        if (cut->bytes + sizes[at] > plan->limit)
            break;
        cut->count++;
        cut->bytes += sizes[at];
    }
    return true;
}
