/* Arrow's times differ from NumPy's: they have nulls for NaT, and some have 32 bits. */
#ifndef CLEAVE_INTEROP_ARROW_TIMES_H
#define CLEAVE_INTEROP_ARROW_TIMES_H

#include "interop/base/outgoing.h"

/* Replaces *mask, which may be a zeroed view, by one that is false at NaT too. */
cleave_status times_mask_nat(outgoing *out, cleave_view times, cleave_view *mask);

/* Replaces *times by their counts as int32. Waits for them, to refuse any within the mask that do
 * not fit. `name` is for that message. */
cleave_status times_narrow(outgoing *out, const char *name, cleave_view mask, cleave_view *times);

/* The reverse of both: fills `times` from counts, with NaT wherever a given mask is false. */
cleave_status times_restore(cleave_view times, cleave_view counts, cleave_view mask);

#endif
