/* The excerpts of docs/sorting.md, and the one of docs/groupby.md on keys of any kind. */
#include "manual.h"

static cleave_status sort_and_search(cleave_view cells, cleave_view masses) {
    /* cells is 7, 2, 7, 4 and masses is 1, 2, 3, 4 */
    cleave_view sorted[2] = {0}, heaviest = {0}, places = {0};
    CLEAVE_TRY(cleave_sort_by(sorted, CLEAVE_VIEWS(cells, masses), &cells, 1, 0, NULL));
    CLEAVE_TRY(cleave_top_k(&heaviest, NULL, masses, 2, 0, NULL));    /* 4, 3 */
    CLEAVE_TRY(cleave_searchsorted(&places, sorted[0], cells, NULL)); /* 2, 0, 2, 1 */

    CLEAVE_TRY(show("masses by cell", sorted[1]));
    CLEAVE_TRY(show("heaviest", heaviest));
    return show("places", places);
}

static cleave_status group_by_any_keys(cleave_view keys, cleave_view values) {
    cleave_view labels = {0}, numbers = {0}, sums = {0};
    CLEAVE_TRY(cleave_unique(&labels, NULL, NULL, &numbers, keys, NULL));
    cleave_grouping by = CLEAVE_GROUPING(.keys = numbers, .groups = labels.shape[0]);
    CLEAVE_TRY(cleave_groupby(&sums, values, CLEAVE_SUM, &by, NULL)); /* sums[g] is for labels[g] */

    CLEAVE_TRY(show("labels", labels));
    return show("sums by label", sums);
}

static cleave_status make_four(cleave_runtime *rt, const int64_t *values, cleave_view *array) {
    CLEAVE_TRY(
        cleave_array_create(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(4)), array));
    return cleave_write(*array, values, 4 * sizeof *values);
}

cleave_status sorting_page(cleave_runtime *rt) {
    cleave_view cells, masses;
    CLEAVE_TRY(make_four(rt, (int64_t[]){7, 2, 7, 4}, &cells));
    CLEAVE_TRY(make_four(rt, (int64_t[]){1, 2, 3, 4}, &masses));
    CLEAVE_TRY(sort_and_search(cells, masses));
    return group_by_any_keys(cells, masses);
}
