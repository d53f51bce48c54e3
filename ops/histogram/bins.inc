/* The part of bins.h that is included once for each domain. VALUE is its type, REAL that in which
 * a place among the edges is estimated, and TYPED adds its name. */

/* Bins are *even* if nearest_edge gives every edge its own number. That function never falls, so a
 * value then lies strictly between the neighbours of its nearest edge, whatever was rounded. */
typedef struct TYPED(bin_range) {
    VALUE first, last;
    REAL scale, last_bin;
    bool is_even;
} TYPED(bin_range);

ELEMENT_FUNCTION bool TYPED(has_bin)(TYPED(bin_range) r, VALUE x) {
    return (x >= r.first) & (x <= r.last);
}

/* Or the last slot, for a value without a bin. */
ELEMENT_FUNCTION int32_t TYPED(nearest_edge)(TYPED(bin_range) r, VALUE x) {
    const REAL place = ((REAL)x - (REAL)r.first) * r.scale + (REAL)0.5;
    const REAL within = place < r.last_bin ? place : r.last_bin;
    return (int32_t)(TYPED(has_bin)(r, x) ? within : r.last_bin + 1);
}

ELEMENT_FUNCTION int32_t TYPED(slot_beside)(const VALUE *edges, int32_t nearest, VALUE x) {
    return nearest - (x < edges[nearest]);
}

/* One step of a binary search, for a value whose bin is among `span` from `low` on. The next span
 * is span - span / 2. */
ELEMENT_FUNCTION int32_t TYPED(halve)(const VALUE *edges, int32_t low, int32_t span, VALUE x) {
    return low + (span / 2 & -(int32_t)(x >= edges[low + span / 2]));
}

#undef VALUE
#undef REAL
#undef TYPED
