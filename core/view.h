/* View arithmetic in place. Each function leaves an error message and may spoil the view when it
 * fails; view_result turns that into the error-carrying view of the public API. */
#ifndef CLEAVE_CORE_VIEW_H
#define CLEAVE_CORE_VIEW_H

#include <cleave/view.h>

/* Set on a thread that calls kernels. The arrays that a kernel was given outlast their destruction
 * until its task is done, and it may still hand them to children. */
extern _Thread_local bool (*view_array_is_given)(const cleave_array *handle);

/* Whether it names an array that this thread may use. If not, its dtype may be gone too. */
bool view_is_live(const cleave_view *view);

cleave_status view_check(const cleave_view *view);
cleave_status view_slice(cleave_view *view, int axis, int64_t start, int64_t stop, int64_t step);
cleave_status view_at(cleave_view *view, int axis, int64_t index);
cleave_status view_new_axis(cleave_view *view, int axis);

/* Keeps [begin, end) of `axis`, all of which the caller has checked. */
void view_narrow(cleave_view *view, int axis, int64_t begin, int64_t end);

/* Replaces a sub-array dtype by its element type and further dimensions. */
cleave_status view_expand_subarrays(cleave_view *view);

cleave_view view_result(const cleave_view *view, cleave_status status);

/* Whether both name the same elements in the same arrangement. */
bool view_equal(const cleave_view *a, const cleave_view *b);

/* Whether some element appears more than once, as after cleave_broadcast. */
bool view_has_repeats(const cleave_view *view);

#endif
