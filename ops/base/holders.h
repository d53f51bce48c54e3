/* Which ranks hold the parts of a view. Every rank finds the same, without asking another. */
#ifndef CLEAVE_OPS_BASE_HOLDERS_H
#define CLEAVE_OPS_BASE_HOLDERS_H

#include "core/vector.h"
#include "ranks/section.h"

#include <cleave/view.h>

/* Parts that follow one another in the order of cleave_next_part, and are at home on one rank. */
typedef struct holding {
    int rank, device; /* the home of the first */
    int64_t first_part;
    int64_t begin; /* along the axis of slabs, if the view has those */
} holding;

typedef struct holders {
    VECTOR(holding) runs; /* none for a view without elements or homes */
    int64_t parts;
    unsigned cut_axes; /* a bit for each along which there are several parts */
    bool ranks_rise;   /* from each run to the next, so that no rank has two */
} holders;

/* For the usual views of the usual layouts this takes a few nanoseconds for each rank or part.
 * holders_free is due even after a failure. */
cleave_status holders_find(holders *h, const cleave_view *view);
void holders_free(holders *h);

/* The axis along which each rank holds one *slab* of the view, or -1. */
int holders_slab_axis(const holders *h);

/* For a view in slabs: gives this rank's, and returns its run, or -1 if it has none. */
int64_t holders_own_slab(const holders *h, const cleave_view *view, cleave_part *slab);

/* section_next_part for the section's leader, except that a slab is one part. */
bool holders_next_box(const holders *h, const section *s, const cleave_view *leader,
                      cleave_part *part);

/* The use of a view that is written beside the leader, whose shape it has except for axes of length
 * 1 that are not cut. It goes by its own homes if those are the leader's, which is quicker. */
cleave_status holders_use_for_results(const holders *h, cleave_view results, section_use *use);

static inline int64_t holders_run_parts(const holders *h, int64_t run) {
    return (run + 1 < h->runs.count ? h->runs.items[run + 1].first_part : h->parts) -
           h->runs.items[run].first_part;
}

#endif
