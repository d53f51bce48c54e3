/* Converts times for Arrow and back, on the devices. */
#include "interop/arrow/times.h"

#include "core/time_unit.h"

#include <cleave/elementwise.h>
#include <cleave/reduce.h>

cleave_status times_mask_nat(outgoing *out, cleave_view times, cleave_view *mask) {
    cleave_view given = *mask;
    CLEAVE_TRY(outgoing_temporary(out, CLEAVE_BOOL, times.ndim, times.shape, mask));
    CLEAVE_TRY(cleave_equal(mask, times, times, NULL));
    return given.array ? cleave_bitwise_and(mask, *mask, given, NULL) : CLEAVE_OK;
}

cleave_status times_narrow(outgoing *out, const char *name, cleave_view mask, cleave_view *times) {
    cleave_view counts = *times, wrapped, any;
    counts.dtype = CLEAVE_INT64;
    CLEAVE_TRY(outgoing_temporary(out, CLEAVE_INT32, counts.ndim, counts.shape, times));
    if (cleave_count(counts) == 0)
        return CLEAVE_OK;
    CLEAVE_TRY(cleave_cast(times, counts, NULL, NULL));
    CLEAVE_TRY(outgoing_temporary(out, CLEAVE_BOOL, counts.ndim, counts.shape, &wrapped));
    CLEAVE_TRY(outgoing_temporary(out, CLEAVE_BOOL, 0, counts.shape, &any));
    CLEAVE_TRY(cleave_not_equal(&wrapped, *times, counts, NULL));
    CLEAVE_TRY(cleave_bitwise_and(&wrapped, wrapped, mask, NULL));
    CLEAVE_TRY(cleave_reduce(&any, wrapped, CLEAVE_MAX, CLEAVE_ALL_AXES, NULL));
    bool has_wrapped;
    CLEAVE_TRY(cleave_read(any, &has_wrapped, sizeof has_wrapped));
    if (has_wrapped)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "array '%s' has a date beyond the 32 bits of Arrow's days; cast it to M8[s]",
                    name);
    return CLEAVE_OK;
}

cleave_status times_restore(cleave_view times, cleave_view counts, cleave_view mask) {
    times.dtype = CLEAVE_INT64;
    if (cleave_dtype_size(counts.dtype) < cleave_dtype_size(times.dtype)) {
        CLEAVE_TRY(cleave_cast(&times, counts, NULL, NULL));
        counts = times;
    }
    counts.dtype = CLEAVE_INT64;
    return mask.array ? cleave_where(&times, mask, counts, cleave_int(NAT), NULL) : CLEAVE_OK;
}
