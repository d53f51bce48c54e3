/* Cuts a scan into tasks.
 *
 * A box of sequences is cut along the axis into *links*, each on one device, and a carry passes
 * from one to the next. A link may end anywhere, so no element ever moves. To keep links from
 * waiting for one another, the carry skips the whole spans of a link by their totals. */
#ifndef CLEAVE_OPS_SCAN_CHAIN_H
#define CLEAVE_OPS_SCAN_CHAIN_H

#include "ops/scan/task.h"

/* Scans `in`, which is not empty, starts at step->position and has sorted axes. The links follow
 * the parts of `out`, or those of `in` if only the last result is wanted. */
cleave_status chains_submit(const operation *op, const scan_step *step, cleave_view in,
                            cleave_view out);

#endif
