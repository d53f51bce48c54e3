/* The slice table interns the views of one array, so that a repeated view costs a lookup instead
 * of the arithmetic of finding its region and its place in an instance. */
#ifndef CLEAVE_CORE_SLICE_TABLE_H
#define CLEAVE_CORE_SLICE_TABLE_H

#include "core/geometry.h"
#include "core/hash.h"
#include "core/list.h"

/* Unused entries beyond this many go, oldest first, so a sliding window leaves memory flat. */
#define SLICE_TABLE_IDLE_LIMIT 1024

/* The whole canonical descriptor of a view. */
typedef struct slice_key {
    int64_t offset, item_size, alignment, ndim;
    int64_t shape_then_strides[];
} slice_key;

typedef struct slice {
    UT_hash_handle hh;
    list idle_link;
    int64_t references;
    const slice_key *key;
    const region *region;  /* NULL for a view without bytes */
    bool exact;            /* the region holds nothing but the view */
    const int64_t *origin; /* the cell of the first element */

    /* The global-to-local mapping for the layout last asked about. */
    struct {
        uint64_t layout_id;
        int64_t offset, *strides;
        bool aligned, contiguous;
    } local;

    struct access_list *access_list; /* the scheduler's, for tasks that are no children */

    /* Coherence's note of where the slice was last found valid. */
    struct {
        void *instance;
        uint64_t version;
        bool exclusive;
    } hint;
} slice;

typedef struct slice_table {
    slice *entries;
    list idle;
    int64_t idle_count;
} slice_table;

void slice_table_init(slice_table *table);
void slice_table_clear(slice_table *table);

/* Gives the entry for a valid view, with a reference. */
cleave_status slice_intern(slice_table *table, const geometry *g, const cleave_view *view,
                           slice **result);
void slice_release(slice_table *table, slice *entry);

/* Fills entry->local for a layout that contains the slice and is stored from `base` on. Calls with
 * the same non-zero id must mean the same layout. */
void slice_map(slice *entry, const geometry *g, const dense_layout *layout, uintptr_t base,
               uint64_t layout_id);

#endif
