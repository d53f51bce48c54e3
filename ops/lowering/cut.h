/* What each task of a launch gets of one argument, as plain data. */
#ifndef CLEAVE_OPS_LOWERING_CUT_H
#define CLEAVE_OPS_LOWERING_CUT_H

#include <cleave/launch.h>

/* Positions in a view. With a halo they may lie outside it. */
typedef struct box {
    int64_t begin[CLEAVE_MAX_DIMS], end[CLEAVE_MAX_DIMS];
} box;

typedef enum cut_kind {
    CUT_BOXES, /* the leader's, scaled and widened */
    CUT_WHOLE,
    CUT_RAGGED,
    CUT_OFFSETS,
    CUT_OVER
} cut_kind;

/* One more flag of an argument: a cleave_over that tells tasks its shape, but does not lead. */
#define ARG_FOLLOWS (1U << 30)

typedef struct axis_cut {
    int64_t before, after, finer, coarser;
    cleave_boundary boundary; /* clipped if there is no halo, or no cell */
} axis_cut;

/* The rows at which the leader's parts meet, from 0 to its length, and the offsets there. */
typedef struct ragged_edges {
    int64_t count;
    const int64_t *rows, *offsets;
} ragged_edges;

typedef struct argument_cut {
    cleave_arg arg; /* without a halo or a cut */
    cut_kind kind;
    bool has_halo, has_ratio, is_periodic;
    const cleave_view *offsets;
    ragged_edges edges; /* for the caller to fill in */
    axis_cut axes[CLEAVE_MAX_DIMS];
} argument_cut;

/* Reads an argument whose view has been checked, and refuses what is wrong with it alone. */
cleave_status cut_read(const cleave_arg *given, argument_cut *c);

/* Whether a task gets the very box that it has of the leader. */
static inline bool cut_can_lead(const argument_cut *c) {
    return c->kind == CUT_OVER ? !(c->arg.flags & ARG_FOLLOWS)
                               : c->kind == CUT_BOXES && !c->has_ratio;
}

/* Whether the argument's length along an axis goes with the leader's. */
bool cut_length_fits(const argument_cut *c, int axis, int64_t leaders);

/* `first` is the leader's first part, or all of a leader that has none. */
cleave_status cut_check_shape(const argument_cut *c, const cleave_view *leader, const box *first);

/* Whether every task gets the same cells of both. */
bool cuts_are_alike(const argument_cut *a, const argument_cut *b);

/* Raises each step to one at whose multiples the leader can be cut without two tasks writing one
 * cell of this argument. */
void cut_raise_steps(const argument_cut *c, const cleave_view *leader, int64_t *steps);

/* The argument's cells for a part of the leader. */
void cut_window(const argument_cut *c, const cleave_view *leader, const box *part, box *window);

/* The view with its ghost cells. */
cleave_view cut_reach(const argument_cut *c);

/* The box of a view, which the caller knows to lie within the array. */
cleave_view view_of_box(const cleave_view *view, const box *b);

#endif
