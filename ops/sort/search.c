/* searchsorted. Either the table goes to the values, or the values visit the table's ranges and add
 * up what they find in each. */
#include "core/device_range.h"
#include "core/shape.h"
#include "ops/base/tiling.h"
#include "ops/copy/copy.h"
#include "ops/elementwise/promote.h"
#include "ops/elementwise/time_plan.h"
#include "ops/sort/plan.h"
#include "ops/sort/ranges.h"
#include "ops/sort/search_kernel.h"
#include "ops/sort/words.h"
#include "runtime/dispatch.h"

#include <cleave/copy.h>
#include <cleave/elementwise.h>
#include <cleave/sort.h>

#define LONGEST_HOST_TILE ((int64_t)1 << 20)

typedef struct searcher {
    comparable table, values;
    ranges visited; /* none if the table goes to the values */
    bool right, on_host;
} searcher;

static cleave_status submit_tile(const operation *op, const cleave_part *tile, void *context) {
    const searcher *s = context;
    cleave_view values = s->values.view;
    for (int d = 0; d < tile->view.ndim; d++)
        values = cleave_range(values, d - tile->view.ndim, tile->begin[d], tile->end[d]);
    bool visits = ranges_count(&s->visited) > 0;
    for (int64_t i = 0; i < (visits ? ranges_count(&s->visited) : 1); i++) {
        search_params params = {s->table.format, s->table.words, s->right, .adds = i > 0};
        cleave_view table = visits ? range_in(s->table.view, &s->visited, i) : s->table.view;
        cleave_arg out = params.adds ? cleave_inout(tile->view) : cleave_out(tile->view);
        int home = visits ? home_of_range(table, s->visited.dealt, i) : tile->device;
        CLEAVE_TRY(operation_submit(
            op, CLEAVE_TASK(.kernel = &sort_search, .home_range = on_device(home),
                            .on_host = s->on_host,
                            .device_range = on_device(visits && !s->on_host ? home : NO_HOME),
                            CLEAVE_PARAMS(params),
                            CLEAVE_ARGS(out, cleave_in(values), cleave_in(table)))));
    }
    return CLEAVE_OK;
}

static double homes_in(const cleave_view *view) {
    return homes_under(*view).count;
}

static cleave_status submit_searches(searcher *s, const operation *op, cleave_view out) {
    cleave_view table = s->table.words > 0 ? cleave_at(s->table.view, 0, 0) : s->table.view;
    int64_t key_bytes = comparable_bytes(&s->table), value_bytes = key_bytes + 8;
    int64_t longest = operation_task_bytes(op) / key_bytes, length = table.shape[0];
    /* What the devices cannot hold is mostly on the host. */
    s->on_host = length > longest && length / runtime_scope(op->runtime).count > 2 * longest - 1;
    bool is_dearer_to_send =
        homes_in(&table) > 1 && (double)(length * key_bytes) * homes_in(&out) >
                                    (double)(cleave_count(out) * value_bytes) * homes_in(&table);
    bool visits = s->on_host ? runtime_spans_ranks(op->runtime) && is_dearer_to_send
                             : length > longest || is_dearer_to_send;
    if (visits)
        CLEAVE_TRY(ranges_cut(&s->visited, table, s->on_host ? length : longest, SORT_MOST_PARTS));
    return s->on_host ? tile_each_of_at_most(op, &out, LONGEST_HOST_TILE, submit_tile, s)
                      : tile_each(op, &out, value_bytes, submit_tile, s);
}

static cleave_status convert(operation *op, cleave_view *view, const cleave_dtype *dtype) {
    if (cleave_dtype_equal(view->dtype, dtype))
        return CLEAVE_OK;
    cleave_view from = *view;
    CLEAVE_TRY(operation_temporary_like(op, from, dtype, view));
    return cleave_cast(view, from, dtype, WITHIN(op));
}

static cleave_status common_time(const cleave_dtype *a, const cleave_dtype *b,
                                 const cleave_dtype **common) {
    time_plan plan;
    CLEAVE_TRY(
        time_plan_make(&plan, OP_COMPARE, "searchsorted", (const cleave_dtype *[]){a, b}, 2, NULL));
    return cleave_dtype_parse(time_code_of(cleave_dtype_kind(a), plan.unit).text, common);
}

/* Strings may keep their lengths, since words past the end of one are zero. */
static cleave_status give_common_type(operation *op, cleave_view *table, cleave_view *values) {
    const cleave_dtype *a = table->dtype, *b = values->dtype, *common = NULL;
    cleave_kind kind = cleave_dtype_kind(a);
    bool is_one_kind = kind == cleave_dtype_kind(b);
    if (cleave_dtype_equal(a, b) ||
        (is_one_kind && (kind == CLEAVE_KIND_BYTES || kind == CLEAVE_KIND_UNICODE)))
        return CLEAVE_OK;
    if (number_type_of(a) != NUMBER_NONE && number_type_of(b) != NUMBER_NONE)
        common = number_dtype(promote_types(number_type_of(a), number_type_of(b)));
    else if (is_one_kind && kind_is_time(kind))
        CLEAVE_TRY(common_time(a, b, &common));
    else
        return FAIL(CLEAVE_ERR_INVALID, "cannot search for the %s of '%s' among the %s of '%s'",
                    cleave_dtype_name(b), cleave_name_of(*values), cleave_dtype_name(a),
                    cleave_name_of(*table));
    cleave_status status = convert(op, table, common);
    if (status == CLEAVE_OK)
        status = convert(op, values, common);
    cleave_dtype_release(common);
    return status;
}

static cleave_status search(operation *op, cleave_view *out, cleave_view table,
                            cleave_view values) {
    if (table.ndim != 1)
        return FAIL(CLEAVE_ERR_INVALID, "searching needs one dimension, but '%s' has shape %s",
                    cleave_name_of(table), shape_format(table.ndim, table.shape).text);
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_INT64, .ndim = values.ndim);
    memcpy(spec.shape, values.shape, sizeof spec.shape);
    CLEAVE_TRY(operation_output(op, out, &spec, &values));
    CLEAVE_TRY(give_common_type(op, &table, &values));
    if (table.shape[0] == 0 || cleave_count(values) == 0)
        return cleave_fill(*out, NULL, 0, WITHIN(op));
    if (views_overlap(out, &table))
        CLEAVE_TRY(operation_snapshot(op, &table));
    if (views_overlap(out, &values))
        CLEAVE_TRY(operation_snapshot(op, &values));
    searcher s = {.right = op->options.right};
    operation_note(op, &s.right, sizeof s.right);
    CLEAVE_TRY(comparable_make(&s.table, op, table, &values, false));
    CLEAVE_TRY(comparable_make(&s.values, op, values, &table, false));
    cleave_status status = submit_searches(&s, op, *out);
    ranges_free(&s.visited);
    return status;
}

cleave_status cleave_searchsorted(cleave_view *out, cleave_view sorted, cleave_view values,
                                  const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin_taking(&op, CLEAVE_VIEWS(sorted, values), options, TAKES_RIGHT));
    return operation_end(&op, search(&op, out, sorted, values));
}
