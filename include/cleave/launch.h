/* Cuts: which cells of an argument each task of cleave_launch gets.
 *
 * A launch has one task for each part of its *leader*. Without a cut, a task gets the same box of
 * every argument. With one it gets a box that is wider, scaled, or found through offsets. Either
 * way the kernel sees one strided buffer, and call->windows says where that lies in the view. */
#ifndef CLEAVE_LAUNCH_H
#define CLEAVE_LAUNCH_H

#include <cleave/task.h>

/* What a halo holds beyond an end of the view. */
typedef enum cleave_boundary {
    CLEAVE_CLIPPED = 0, /* nothing: it stops there */
    /* The cells from the other end. A part that wraps round is copied, unless the view is a whole
     * array whose `padding` is as wide as the halo: then only the halo is. */
    CLEAVE_PERIODIC,
    CLEAVE_GHOST_CELLS /* the array's own cells there; the view is the inside of a larger array */
} cleave_boundary;

/* A zeroed cut changes nothing. A halo and a ratio may go together; `whole`, `offsets` and
 * `is_offsets` each stand alone. An entry for one axis that is not zero overrides the member for
 * all axes, except that widths add up. */
typedef struct cleave_cut {
    size_t size;
    bool whole; /* every task gets the whole view, as with cleave_shared */

    /* Halos, for inputs. They are counted in the argument's own cells. */
    int64_t halo;                                            /* on both sides of every axis */
    int64_t before[CLEAVE_MAX_DIMS], after[CLEAVE_MAX_DIMS]; /* on one side of one axis */
    cleave_boundary boundary, boundaries[CLEAVE_MAX_DIMS];

    /* Ratios. The argument has this many times more, or fewer, cells than the leader along the
     * leader's axes. The shorter length is the longer divided by the ratio, rounded either way.
     * Cells [b, e) of the leader get [b * finer, e * finer), or [b / coarser, e / coarser) rounded
     * outwards, and the last part ends where the argument does. If a coarser argument is written,
     * the launch moves the parts' edges up to multiples of the ratio. */
    int64_t finer, coarser;
    int64_t finer_along[CLEAVE_MAX_DIMS], coarser_along[CLEAVE_MAX_DIMS];

    /* Ragged rows, as in CSR: rows [b, e) of the leader get [offsets[b], offsets[e]) along axis 0.
     * The offsets are a vector of integers, one more than there are rows. The launch waits to read
     * those at the parts' edges, and remembers them until their array is written. It fails with
     * CLEAVE_ERR_INDEX if they decrease or lie outside the argument. */
    const cleave_view *offsets;
    bool is_offsets; /* an input that is one longer than the leader: rows [b, e) get [b, e + 1) */
} cleave_cut;

/* A cleave_cut with its size and the given members. */
#define CLEAVE_CUT(...) ((cleave_cut){.size = sizeof(cleave_cut), __VA_ARGS__})

/* For cleave_launch: cuts the argument as described. NULL is a zeroed cut. The cut and its offsets
 * are borrowed until the launch returns, which also reports any mistake in them. */
CLEAVE_API cleave_arg cleave_cut_as(cleave_arg arg, const cleave_cut *cut);

/* For cleave_launch: an argument that leads by its shape and parts alone. It is not fetched, orders
 * nothing and takes no memory. It keeps its place in call->args, as a buffer without elements. */
CLEAVE_API cleave_arg cleave_over(cleave_view view);

#endif
