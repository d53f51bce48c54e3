/* A track lists the unended tasks on one slice. Each array keeps its tracks in a tree.
 *
 * A loop comes back to the same slices, so an unused track lingers, and each remembers which others
 * it overlaps. The tree is then searched only after a track has been added to it or removed. */
#ifndef CLEAVE_SCHEDULER_GRAPH_TRACK_H
#define CLEAVE_SCHEDULER_GRAPH_TRACK_H

#include "scheduler/graph/task.h"

typedef struct track {
    list accesses[ACCESS_CLASSES]; /* of arguments, in program order */
    const task *parent;            /* children have tracks of their own */
    slice *slice;                  /* of which it holds a reference */
    int64_t users;
    /* No sibling's track that overlaps it is in use, or none has been used since a write through
     * this one. Then following its accesses is enough. Examining an overlapping slice ends that. */
    bool suffices;

    /* The latest argument of the task being examined that names this slice. */
    bool examined_writes;
    int examined_index;
    uint64_t examining;

    VECTOR(struct track *) overlaps;
    uint64_t overlaps_as_of; /* the version of the array's tracks */
    list idle_link;
    tree_node node;
} track;

/* Valid until the next call of track_overlaps. */
typedef struct track_span {
    track *const *begin, *const *end;
} track_span;

/* The tracks of the task and its siblings that matter to one of its slices: those that overlap it,
 * or only its own if that suffices. It cannot fail after track_reserve for the same array. */
track_span track_overlaps(const task *t, const need *n);
cleave_status track_reserve(const task *t, const need *n);

/* Makes the argument a user of `own`, or of a new track if that is NULL. */
cleave_status track_join(argument *arg, const need *n, track *own);
void track_leave(argument *arg, store *s);

/* Frees an array's unused tracks: those beyond the limit, or all of them. */
void tracks_trim(store *s);
void tracks_clear(store *s);

#endif
