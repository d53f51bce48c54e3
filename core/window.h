/* A window is what goes with one box of a leader in another view: the same box, or one that is
 * scaled and widened. */
#ifndef CLEAVE_CORE_WINDOW_H
#define CLEAVE_CORE_WINDOW_H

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

typedef struct axis_cut {
    int64_t before, after;
    int64_t finer, coarser;   /* 0 counts as 1 */
    cleave_boundary boundary; /* clipped if there is no halo, or no cell */
} axis_cut;

/* The rows at which the leader's parts meet, from 0 to its length, and the offsets there. */
typedef struct ragged_edges {
    int64_t count;
    const int64_t *rows, *offsets;
} ragged_edges;

/* Zeroed, it gives the leader's own box. Along an axis that the box spans, or that the leader
 * lacks, the window spans the view. */
typedef struct window_rule {
    cut_kind kind;
    ragged_edges edges;
    axis_cut axes[CLEAVE_MAX_DIMS];
} window_rule;

void window_of(const window_rule *rule, const cleave_view *view, const cleave_view *leader,
               const box *part, box *window);

/* A box of the leader that every part touches whose window meets `cells`, a box of the view. */
void window_sources(const window_rule *rule, const cleave_view *view, const cleave_view *leader,
                    const box *cells, box *sources);

/* The box of a view, which the caller knows to lie within the array. */
cleave_view view_of_box(const cleave_view *view, const box *b);

#endif
