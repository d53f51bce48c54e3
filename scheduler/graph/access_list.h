/* An access list holds the unended tasks on one slice. Each array keeps its lists in a tree.
 *
 * A loop comes back to the same slices, so an unused list lingers, and each remembers which others
 * it overlaps. The tree is then searched only after a list has been added to it or removed. */
#ifndef CLEAVE_SCHEDULER_GRAPH_ACCESS_LIST_H
#define CLEAVE_SCHEDULER_GRAPH_ACCESS_LIST_H

#include "scheduler/graph/task.h"

typedef struct access_list {
    list accesses[ACCESS_CLASSES]; /* of arguments, in program order */
    const task *parent;            /* children have lists of their own */
    slice *slice;                  /* of which it holds a reference */
    int64_t users;
    /* No sibling's list that overlaps it is in use, or none has been used since a write through
     * this one. Then following its accesses is enough. Examining an overlapping slice ends that. */
    bool suffices;

    /* The latest argument of the task being examined that names this slice. */
    bool examined_writes;
    int examined_index;
    uint64_t examining;

    VECTOR(struct access_list *) overlaps;
    uint64_t overlaps_as_of; /* the version of the array's lists */
    list idle_link;
    tree_node node;
} access_list;

/* Valid until the next call of access_list_overlaps. */
typedef struct access_list_span {
    access_list *const *begin, *const *end;
} access_list_span;

/* The lists of the task and its siblings that matter to one of its slices: those that overlap it,
 * or only its own if that suffices. It cannot fail after access_list_reserve for the same array. */
access_list_span access_list_overlaps(const task *t, const need *n);
cleave_status access_list_reserve(const task *t, const need *n);

/* Makes the argument a user of `own`, or of a new list if that is NULL. */
cleave_status access_list_join(argument *arg, const need *n, access_list *own);
void access_list_leave(argument *arg, store *s);

/* Whether a task that is no child has yet to use cells of `r` anywhere but on the host. */
bool access_lists_lead_to_device(store *s, const region *r);

/* Frees an array's unused lists: those beyond the limit, or all of them. */
void access_lists_trim(store *s);
void access_lists_clear(store *s);

#endif
