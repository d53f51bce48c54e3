/* Scans and segmented reductions, under every failure. */
#include "tests/gpu/scenario.h"

SCENARIO(segments_by_scanned_lengths, 0) {
    cleave_view values, offsets = {0}, sums = {0};
    CLEAVE_TRY(try_counting(rt, 8, &values));
    CLEAVE_TRY(cleave_scan(&offsets, cleave_rows(values, 0, 3), CLEAVE_SUM, 0, NULL));
    CLEAVE_TRY(
        cleave_reduce_segments(&sums, cleave_rows(values, 0, 4), CLEAVE_SUM, offsets, 0, NULL));
    TRY_HOLDS(sums, int64_t, 0, 3);
    return CLEAVE_OK;
}
