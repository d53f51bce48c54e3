/* What a level reduces: the elements of a view, or the values of a program over several views. */
#ifndef CLEAVE_OPS_REDUCE_TERMS_H
#define CLEAVE_OPS_REDUCE_TERMS_H

#include "ops/elementwise/program.h"
#include "ops/reduce/job.h"

#define EVERY_AXIS (~0u)

/* The views have one shape. Tasks follow the partitions and the memory of the *leader*. */
typedef struct terms {
    const program *program; /* NULL for the elements of the only view */
    bool centres;           /* as in term_task.h */
    int count, leader;
    cleave_view views[PROGRAM_INPUTS];
} terms;

static inline const cleave_view *leader_of(const terms *t) {
    return &t->views[t->leader];
}

/* These fill in only the views that are used, since most terms have one. */
void terms_of_view(terms *t, cleave_view view);
void terms_copy(terms *to, const terms *from);

/* Keeps [begin, end) of `axis`. */
void terms_narrow(terms *t, int axis, int64_t begin, int64_t end);

/* Keeps a box of a set of axes. It begins at `position`, in C order of those axes alone, and has
 * the lengths of `like`, which may lack leading axes of length 1. */
void terms_narrow_from(terms *t, unsigned axes, int64_t position, const cleave_view *like);

/* A view without a set of its axes, at position 0 of each; and with them again, of length 1. */
cleave_view without_axes(cleave_view view, unsigned axes);
cleave_view with_axes(cleave_view view, unsigned axes);

/* The bytes that the views hold for one term, rounded up. */
int64_t terms_item_bytes(const terms *t);

#endif
