/* Where the rows of a view are, and whether they can be used as they lie. */
#include "core/view.h"
#include "ops/index/job.h"
#include "scheduler/graph/array.h"

static bool is_exact(const cleave_view *view, int64_t begin, int64_t end) {
    cleave_view rows = *view;
    view_narrow(&rows, 0, begin, end);
    region footprint;
    bool exact = true;
    if (cleave_count(rows) * cleave_dtype_size(rows.dtype) > 0)
        (void)geometry_footprint(&array_of(view)->store.geometry, &rows, &footprint, &exact);
    return exact;
}

/* After a reshape, a range of rows may drag in whole rows of the array behind it. */
bool has_plain_rows(const cleave_view *view) {
    int64_t rows = view->shape[0];
    return cleave_is_contiguous(*view) && is_exact(view, 0, min64(rows, 1)) &&
           is_exact(view, min64(rows, 1), rows) && is_exact(view, 0, max64(rows - 1, 0));
}

static int follow_homes(const cleave_view *view, row_range *runs, int most) {
    cleave_view column = *view;
    for (int d = 1; d < view->ndim; d++)
        column.shape[d] = min64(column.shape[d], 1);
    int count = 0;
    for (cleave_part part = {0}; cleave_next_part(column, &part);) {
        bool continues = count > 0 && runs[count - 1].device == part.device;
        if (part.device == NO_HOME || (!continues && count == most))
            return 0;
        if (!continues)
            runs[count++] = (row_range){.begin = part.begin[0], .device = part.device};
        runs[count - 1].end = part.end[0];
    }
    return count;
}

cleave_status find_row_runs(const cleave_view *view, row_range **runs, int *count) {
    int devices = cleave_device_count(array_of(view)->runtime);
    *runs = calloc((size_t)devices * MOST_RUNS_PER_DEVICE, sizeof **runs);
    if (!*runs)
        return out_of_memory();
    *count = follow_homes(view, *runs, devices * MOST_RUNS_PER_DEVICE);
    cleave_part first = {0};
    if (*count > 1 || (*count == 1 && cleave_next_part(*view, &first) &&
                       (view->ndim == 1 || first.end[1] == view->shape[1])))
        return CLEAVE_OK;
    for (*count = 0; *count < devices; ++*count)
        (*runs)[*count] = (row_range){even_cut(view->shape[0], devices, *count),
                                      even_cut(view->shape[0], devices, *count + 1), *count};
    return CLEAVE_OK;
}

cleave_status layout_like_rows(const cleave_view *view, cleave_share *shares,
                               cleave_layout *layout) {
    row_range *runs;
    int count;
    CLEAVE_TRY(find_row_runs(view, &runs, &count));
    for (int i = 0; i < count; i++)
        shares[i] = (cleave_share){(int)runs[i].device, runs[i].end - runs[i].begin, NULL};
    free(runs);
    *layout = (cleave_layout){.parts = count, .shares = shares};
    return CLEAVE_OK;
}
