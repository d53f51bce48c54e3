/* Where a task lies in its launch, as a run of words that can be copied with the task.
 *
 * It is a row of entries: one for the task's box, and then one for each argument's window. An entry
 * is its number of axes, and two lists of that length. */
#ifndef CLEAVE_SCHEDULER_GRAPH_POSITION_H
#define CLEAVE_SCHEDULER_GRAPH_POSITION_H

#include <cleave/task.h>

static inline int position_entry_words(int ndim) {
    return 1 + 2 * ndim;
}

/* Returns where the next entry goes. */
static inline int64_t *position_put(int64_t *at, int ndim, const int64_t *first,
                                    const int64_t *second) {
    at[0] = ndim;
    for (int d = 0; d < ndim; d++) {
        at[1 + d] = first[d];
        at[1 + ndim + d] = second[d];
    }
    return at + position_entry_words(ndim);
}

/* The elements in the task's box. */
static inline int64_t position_count(const int64_t *at) {
    int64_t count = 1;
    for (int d = 0; d < at[0]; d++)
        count *= at[1 + at[0] + d] - at[1 + d];
    return count;
}

/* Points the call at the words. `windows` has room for its arguments. */
static inline void position_describe(const int64_t *at, cleave_window *windows, cleave_call *call) {
    call->begin = at + 1;
    call->end = at + 1 + at[0];
    call->windows = windows;
    for (int i = 0; i < call->arg_count; i++) {
        at += position_entry_words((int)at[0]);
        windows[i] = (cleave_window){at + 1, at + 1 + at[0]};
    }
}

#endif
