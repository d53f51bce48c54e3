/* What each task of a launch gets of one argument, as plain data. */
#ifndef CLEAVE_OPS_LOWERING_CUT_H
#define CLEAVE_OPS_LOWERING_CUT_H

#include "core/window.h"

/* One more flag of an argument: a cleave_over that tells tasks its shape, but does not lead. */
#define ARG_FOLLOWS (1U << 30)

typedef struct argument_cut {
    cleave_arg arg;   /* without a halo or a cut */
    window_rule rule; /* its edges are for the caller to fill in */
    bool has_halo, has_ratio, is_periodic;
    const cleave_view *offsets;
} argument_cut;

/* Reads an argument whose view has been checked, and refuses what is wrong with it alone. */
cleave_status cut_read(const cleave_arg *given, argument_cut *c);

/* Whether a task gets the very box that it has of the leader. */
static inline bool cut_can_lead(const argument_cut *c) {
    return c->rule.kind == CUT_OVER ? !(c->arg.flags & ARG_FOLLOWS)
                                    : c->rule.kind == CUT_BOXES && !c->has_ratio;
}

/* False for scratch memory and for cleave_over, which touch no array. */
bool cut_names_cells(const argument_cut *c);

/* Whether the argument's length along an axis goes with the leader's. */
bool cut_length_fits(const argument_cut *c, int axis, int64_t leaders);

/* `first` is the leader's first part, or all of a leader that has none. */
cleave_status cut_check_shape(const argument_cut *c, const cleave_view *leader, const box *first);

/* Whether every task gets the same cells of both. */
bool cuts_are_alike(const argument_cut *a, const argument_cut *b);

/* Raises each step to one at whose multiples the leader can be cut without two tasks writing one
 * cell of this argument. */
void cut_raise_steps(const argument_cut *c, const cleave_view *leader, int64_t *steps);

/* The view with its ghost cells. */
cleave_view cut_reach(const argument_cut *c);

#endif
