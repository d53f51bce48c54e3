/* A store is the data of one array: its instances, and which of them is valid where. */
#ifndef CLEAVE_COHERENCE_STORE_H
#define CLEAVE_COHERENCE_STORE_H

#include "coherence/instance.h"
#include "core/partition.h"
#include "core/slice_table.h"

/* Past this many pieces, a strided access is treated as one to its whole bounding box. */
#define FRAGMENT_LIMIT 4096

struct store {
    geometry geometry;
    partition partition;
    cleave_host_memory host_memory;
    slice_table slices;
    region_tree instances;
    region_map valid;    /* cells that nothing has written have no tag */
    uint64_t version;    /* changes with the instances or their validity */
    uint64_t overwrites; /* changes only when cells may have become invalid somewhere */
    uint64_t writes;     /* counts whatever changes values, or poisons them */

    region_map poisoned;
    list poisons;
    failure *wholly_poisoned; /* when there was no memory to note a region */
};

static inline bool instance_is_known_to_hold(const instance *i, const region *r) {
    return i->known_as_of == i->store->overwrites && region_contains(i->known, r);
}

/* The geometry and the partition are the caller's to fill. */
void store_init(store *s);

/* No task has pinned an instance. */
void store_clear(store *s);

/* Takes in memory that holds the current values of `r`. */
cleave_status store_borrow(store *s, heap *h, const region *r, lender *from, void *memory);

/* Makes `i` the one valid copy of `r`, and drops the instances that this leaves useless. */
cleave_status store_claim(store *s, instance *i, const region *r);

/* Leaves no copy of `r` valid, since it is being written in another process. That only frees
 * memory, so it is left undone if it would cut the map into very many pieces. */
cleave_status store_forget(store *s, const region *r);

/* Notes that `i` has been given a copy of `r`. */
cleave_status store_share(store *s, instance *i, const region *r);

/* Of the instances that hold a piece, the one that `to` gets it from soonest. */
instance *piece_source(const map_piece *piece, const device *to);

/* Adds what it would take to make `r` valid on a device. */
void store_estimate(const store *s, const region *r, const device *to, int64_t *bytes,
                    double *seconds);

/* Whether every cell of `r` is valid somewhere on the device. */
bool store_is_valid_on(const store *s, const region *r, const device *d);

/* Whether every cell of `r` that has been written is valid in `i`. */
bool instance_holds(const instance *i, const region *r);

/* instance_hazards, for every instance. */
cleave_status store_hazards(store *s, const region *r, bool writes, fence_set *fences);

/* Poisoning cannot fail: without memory it spreads to the whole array. */
void store_poison(store *s, const region *r, failure *cause);
cleave_status store_cure(store *s, const region *r);

/* Lists the poisoned parts of `r` as r->axes spans each, and returns their number. If there are
 * more than `most`, the last takes in the rest. */
int store_list_poison(const store *s, const region *r, span *spans, int most);

/* The earliest failure that has poisoned any of `r`, or NULL. The caller gets a reference. */
failure *store_poison_in(const store *s, const region *r);

#endif
