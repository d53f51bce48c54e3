/* A frame is the operands of an elementwise operation, as views of one shape. The order of its
 * elements does not matter, so its axes may be turned, merged and split, for all operands alike.
 * None of that widens an operand's footprint. */
#ifndef CLEAVE_OPS_BASE_FRAME_H
#define CLEAVE_OPS_BASE_FRAME_H

#include <cleave/view.h>

#define FRAME_OPERANDS 17

/* A view without an array only carries numbers along, such as the elements' positions. The views
 * lie elsewhere, so that a frame of few costs little. */
typedef struct frame {
    int count;
    cleave_view *views;
} frame;

#define FRAME(...)                                                                                 \
    ((frame){(int)(sizeof((cleave_view[]){__VA_ARGS__}) / sizeof(cleave_view)),                    \
             (cleave_view[]){__VA_ARGS__}})

/* Whether each axis follows one axis of the array, and no other does. Then every box of the view is
 * a region. A view that has been reshaped is mostly not regular. */
bool view_is_regular(const cleave_view *view);

/* Whether a reshape makes the view come back to its array's parts again and again, for a few
 * elements at a time. Following such boxes would take a task for each. */
bool view_is_in_shreds(const cleave_view *view);

/* A packed field is aligned in a copy that holds nothing else, but not all have such a copy. */
bool is_unalignable(const cleave_view *view);

/* Puts the axes in the order of the leader's memory, forwards, and merges what it can. */
void frame_simplify(frame *f, int leader);

typedef cleave_status (*frame_visitor)(const frame *box, void *context);

/* Cuts a simplified frame into a few boxes, and splits their axes, so that none of the leader's
 * runs across the end of a row of its array. If a few will not do, the frame is visited whole. */
cleave_status frame_unfold(frame *f, int leader, frame_visitor visit, void *context);

#endif
