/* Periodic halos: either an array's padding is filled from the opposite sides, or a task's window
 * is copied to an array of its own. */
#ifndef CLEAVE_OPS_LOWERING_PERIODIC_H
#define CLEAVE_OPS_LOWERING_PERIODIC_H

#include "ops/base/operation.h"
#include "ops/lowering/cut.h"

/* Whether the argument's halo fits padding that this thread may write. */
bool periodic_fits_padding(const argument_cut *c);

/* Makes the padding hold that halo, unless it does. `t` is the launch. */
cleave_status periodic_fill_padding(const operation *op, const cleave_task *t,
                                    const argument_cut *c);

/* Whether a window has cells from the other end of the view. */
bool periodic_wraps(const argument_cut *c, const box *window);

/* Gives a new array with such a window's cells, for the caller to destroy whether or not this
 * fails. `t` is the task that will read it. */
cleave_status periodic_copy(const operation *op, const cleave_task *t, const argument_cut *c,
                            const box *window, cleave_view *copy);

#endif
