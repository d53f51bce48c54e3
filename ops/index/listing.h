/* One chunk of indices, listed on the host by the places of its rows. It is plain data.
 *
 * An *entry* is a row that is read or written in its place, and has a row of the staged values.
 * Each distinct row has one, except that ordered additions keep one for each index, side by side.
 */
#ifndef CLEAVE_OPS_INDEX_LISTING_H
#define CLEAVE_OPS_INDEX_LISTING_H

#include "ops/index/job.h"
#include "ops/index/places.h"

/* Who takes a place's rows: a device, or else the host beside it. */
typedef struct server {
    int device;
    bool is_host;
} server;

/* The entries of one place, which follow those of the visit before. */
typedef struct visit {
    const place *place;
    server server;
    int64_t end;
} visit;

typedef struct listing {
    VECTOR(visit) visits; /* in order of server */
    int64_t entry_count;
    int64_t *entries; /* each one's position in its place */
    /* For a gather, each index's entry. For a scatter, the position of each entry's value; or, if
     * additions are combined, every position in order of entry, and then their entries. */
    uint32_t *route;
    int64_t route_length;
    bool combines;
} listing;

/* The indices are in range. On success the caller frees `visits`, `entries` and `route`. */
cleave_status listing_make(const index_job *work, const cleave_buffer *index,
                           const row_range *chunk, place_finder *finder, listing *result);

#endif
