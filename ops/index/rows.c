/* Where the rows of a view are, and whether they can be used as they lie. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/frame.h"
#include "ops/index/job.h"
#include "scheduler/graph/access_list.h"
#include "scheduler/graph/array.h"

/* A grain may take this share of a budget. Two must fit the 2^30 rows of a GPU's shard. */
#define GRAIN_SHARE 24
#define LONGEST_GRAIN ((int64_t)1 << 28)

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

cleave_view merge_row_axes(cleave_view view, int axes) {
    if (axes == 1)
        return view;
    int64_t shape[CLEAVE_MAX_DIMS] = {shape_count(axes, view.shape)};
    memcpy(shape + 1, view.shape + axes, (size_t)(view.ndim - axes) * sizeof *shape);
    return cleave_reshape(view, view.ndim - axes + 1, shape);
}

int64_t row_grain(const cleave_view *view, int axes, int64_t budget) {
    cleave_view merged = merge_row_axes(*view, axes);
    if (merged.status == CLEAVE_OK && has_plain_rows(&merged))
        return 1;
    int64_t grain = shape_count(axes - 1, view->shape + 1);
    int64_t bytes = shape_count(view->ndim - 1, view->shape + 1) * cleave_dtype_size(view->dtype);
    bool fits = grain <= LONGEST_GRAIN && bytes <= budget / GRAIN_SHARE;
    return fits && has_plain_rows(view) ? grain : 0;
}

cleave_view first_row_of(cleave_view view, int axes) {
    for (int d = 0; d < axes; d++)
        view.shape[d] = min64(view.shape[d], 1);
    return view;
}

static int follow_homes(const cleave_view *view, row_range *runs, int most) {
    const partition *p = &array_of(view)->store.partition;
    const cleave_device_range scope = runtime_scope(array_of(view)->runtime);
    if (p->split_count > 0 && p->devices.count == 1 && !p->homes) {
        runs[0] = (row_range){0, view->shape[0], p->devices.first};
        return range_has(scope, p->devices.first);
    }
    cleave_view column = *view;
    for (int d = 1; d < view->ndim; d++)
        column.shape[d] = min64(column.shape[d], 1);
    int count = 0;
    for (cleave_part part = {0}; cleave_next_part(column, &part);) {
        bool continues = count > 0 && runs[count - 1].device == part.device;
        if (!range_has(scope, part.device) || (!continues && count == most))
            return 0;
        if (!continues)
            runs[count++] = (row_range){.begin = part.begin[0], .device = part.device};
        runs[count - 1].end = part.end[0];
    }
    return count;
}

static bool has_one_home_across(const cleave_view *view) {
    cleave_part first = {0};
    return array_of(view)->store.partition.devices.count == 1 ||
           (cleave_next_part(*view, &first) && (view->ndim == 1 || first.end[1] == view->shape[1]));
}

cleave_status find_row_runs(const cleave_view *view, row_range **runs, int *count) {
    cleave_device_range scope = runtime_scope(array_of(view)->runtime);
    int devices = scope.count;
    *runs = calloc((size_t)devices * MOST_RUNS_PER_DEVICE, sizeof **runs);
    if (!*runs)
        return out_of_memory();
    *count = follow_homes(view, *runs, devices * MOST_RUNS_PER_DEVICE);
    if (*count > 1 || (*count == 1 && has_one_home_across(view)))
        return CLEAVE_OK;
    for (*count = 0; *count < devices; ++*count)
        (*runs)[*count] =
            (row_range){even_cut(view->shape[0], devices, *count),
                        even_cut(view->shape[0], devices, *count + 1), scope.first + *count};
    return CLEAVE_OK;
}

cleave_status find_grain_runs(cleave_view view, int64_t grain, row_range **runs, int *count) {
    view.shape[0] /= grain; /* which leaves the first row of each */
    view.strides[0] *= grain;
    CLEAVE_TRY(find_row_runs(&view, runs, count));
    for (row_range *run = *runs; run < *runs + *count; run++) {
        run->begin *= grain;
        run->end *= grain;
    }
    return CLEAVE_OK;
}

void runs_to_ranks(const cleave_runtime *rt, row_range *runs, int count) {
    for (row_range *run = runs; run < runs + count; run++)
        run->device = rt->machine.devices[run->device].rank;
}

/* Or will be, by the time that an operation submitted now runs. */
static bool runs_are_at_home(const cleave_view *view, const row_range *runs, int count, bool fit) {
    array_object *array = array_of(view);
    store *s = &array->store;
    bool are_at_home = true, exact;
    runtime_lock(array->runtime);
    for (const row_range *run = runs; run < runs + count && are_at_home; run++) {
        cleave_view rows = rows_in(*view, run);
        region cells;
        are_at_home =
            geometry_footprint(&s->geometry, &rows, &cells, &exact) == CLEAVE_OK &&
            (store_is_valid_on(s, &cells, &array->runtime->machine.devices[run->device]) ||
             (fit && access_lists_lead_to_device(s, &cells)));
    }
    runtime_unlock(array->runtime);
    return are_at_home;
}

/* In an exchange each run asks each device for its indices, whether or not it has any. */
static bool are_too_many_runs(int runs, int devices, int64_t indices) {
    return runs > devices && (int64_t)runs * devices > indices;
}

/* A row's parts are counted no further than would rule out serving it in place. */
static int64_t count_row_pieces(cleave_view row, int64_t most) {
    cleave_part part = {0};
    while (part.number <= most && cleave_next_part(row, &part)) {
    }
    return max64(part.number, 1);
}

/* Whether each row's cells have a home, on one rank, once the rows are cut as the first is. */
static bool rows_have_owners(const cleave_view *data, const table_survey *t) {
    return array_of(data)->store.partition.split_count > 0 &&
           t->rows <= INT64_MAX / runtime_scope(array_of(data)->runtime).count &&
           (t->row_bytes == cleave_dtype_size(data->dtype) || view_is_regular(data));
}

/* Ranks must agree, so none asks where its own rows are now. */
static void survey_runs(const cleave_view *data, row_range *runs, int count, int64_t budget,
                        table_survey *t) {
    const cleave_runtime *rt = array_of(data)->runtime;
    int devices = runtime_scope(rt).count;
    if (runtime_spans_ranks(rt)) {
        runs_to_ranks(rt, runs, count);
        t->is_in_shards = t->is_at_home = runs_are_in_order(runs, count);
        return;
    }
    t->is_in_shards = !are_too_many_runs(count, devices, t->indices);
    t->is_at_home =
        t->is_in_shards &&
        runs_are_at_home(data, runs, count, t->rows * t->row_bytes / devices <= budget / 2);
}

cleave_status survey_table(const cleave_view *data, int axes, int64_t indices, int64_t budget,
                           table_survey *t) {
    const array_object *array = array_of(data);
    const cleave_runtime *rt = array->runtime;
    int64_t rows = shape_count(axes, data->shape);
    *t = (table_survey){.rows = rows,
                        .row_bytes =
                            cleave_count(*data) * cleave_dtype_size(data->dtype) / max64(rows, 1),
                        .indices = indices,
                        .row_pieces = 1,
                        .is_host_only = job_has_only_host(rt)};
    /* A place is a view, which has no room for the bytes of a record in 16 dimensions. */
    t->is_in_shards = t->is_at_home = array->store.geometry.axes > CLEAVE_MAX_DIMS ||
                                      (runtime_spans_ranks(rt) && !rows_have_owners(data, t));
    if (!routing_stays_in_place(t))
        return CLEAVE_OK;
    bool is_plain = row_grain(data, axes, budget) > 0;
    if (t->is_host_only) {
        t->is_in_shards = t->is_at_home = is_plain;
        return CLEAVE_OK;
    }
    t->row_pieces = count_row_pieces(first_row_of(*data, axes), t->row_bytes);
    if (!is_plain || t->row_pieces > 1)
        return CLEAVE_OK;
    int most = runtime_scope(rt).count * MOST_RUNS_PER_DEVICE;
    row_range *runs = malloc((size_t)most * sizeof *runs);
    if (!runs)
        return out_of_memory();
    int count = follow_homes(data, runs, most);
    t->is_in_shards = array->store.partition.split_count == 0;
    if (count > 0)
        survey_runs(data, runs, count, budget, t);
    free(runs);
    return CLEAVE_OK;
}

cleave_status layout_like_rows(const cleave_view *view, int64_t scale, cleave_layout *layout) {
    row_range *runs;
    int count;
    CLEAVE_TRY(find_row_runs(view, &runs, &count));
    cleave_share *shares = malloc((size_t)count * sizeof *shares);
    for (int i = 0; i < count && shares; i++)
        shares[i] =
            (cleave_share){(int)runs[i].device, (runs[i].end - runs[i].begin) * scale, NULL};
    free(runs);
    *layout = (cleave_layout){.parts = count, .shares = shares};
    return shares ? CLEAVE_OK : out_of_memory();
}
