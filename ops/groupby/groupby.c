/* Checks a grouped reduction, and chooses its method. */
#include "core/options.h"
#include "core/shape.h"
#include "core/view.h"
#include "ops/groupby/grouper.h"
#include "scheduler/graph/runtime.h"

#include <cleave/copy.h>
#include <cleave/groupby.h>

#include <inttypes.h>

static bool is_integer(const cleave_dtype *dtype) {
    return cleave_dtype_kind(dtype) == CLEAVE_KIND_INT ||
           cleave_dtype_kind(dtype) == CLEAVE_KIND_UINT;
}

static cleave_status choose_types(grouper *g) {
    group_params *p = &g->params;
    cleave_kind kind = number_kind(number_type_of(g->values.dtype));
    p->key_type = number_type_of(g->keys.dtype);
    p->result_type = p->value_type = number_type_of(g->values.dtype);
    if (!is_integer(g->keys.dtype))
        return FAIL(CLEAVE_ERR_INVALID,
                    "the keys in array '%s' are %s, not integers; the inverse from cleave_unique "
                    "numbers any keys",
                    cleave_name_of(g->keys), cleave_dtype_name(g->keys.dtype));
    if (p->value_type == NUMBER_NONE || kind == CLEAVE_KIND_COMPLEX)
        return FAIL(CLEAVE_ERR_INVALID, "the values in array '%s' are %s, not real numbers",
                    cleave_name_of(g->values), cleave_dtype_name(g->values.dtype));
    if (g->mask.array && cleave_dtype_kind(g->mask.dtype) != CLEAVE_KIND_BOOL)
        return FAIL(CLEAVE_ERR_INVALID, "mask '%s' is %s, not bool", cleave_name_of(g->mask),
                    cleave_dtype_name(g->mask.dtype));
    if (p->statistic == GROUP_COUNT) {
        p->result_type = NUMBER_INT64;
    } else if (p->statistic == GROUP_SUM && kind != CLEAVE_KIND_FLOAT) {
        p->statistic = GROUP_INTEGER_SUM;
        p->result_type = kind == CLEAVE_KIND_UINT ? NUMBER_UINT64 : NUMBER_INT64;
    } else if (p->statistic == GROUP_MEAN && kind != CLEAVE_KIND_FLOAT) {
        p->result_type = NUMBER_FLOAT64;
    }
    return CLEAVE_OK;
}

static cleave_status broadcast_input(const grouper *g, cleave_view *input) {
    if (!input->array)
        return CLEAVE_OK;
    *input = cleave_broadcast(*input, g->values.ndim, g->values.shape);
    return view_check(input);
}

static cleave_status group(grouper *g, cleave_view *out) {
    group_params *p = &g->params;
    CLEAVE_TRY(choose_types(g));
    if (p->groups < 0)
        return FAIL(CLEAVE_ERR_INVALID, "there cannot be %" PRId64 " groups", p->groups);
    if (cleave_count(g->values) > TALLY_MOST_TERMS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "array '%s' has more than %" PRId64 " values to group",
                    cleave_name_of(g->values), TALLY_MOST_TERMS);
    shape_dense_strides(g->values.ndim, g->values.shape, 1, p->steps);
    CLEAVE_TRY(operation_output(
        g->op, out, &CLEAVE_ARRAY(.dtype = number_dtype(p->result_type), CLEAVE_SHAPE(p->groups)),
        NULL));
    g->out = *out;
    if (view_is_in_shreds(out))
        CLEAVE_TRY(operation_temporary_like(g->op, *out, NULL, &g->out));
    CLEAVE_TRY(broadcast_input(g, &g->keys));
    CLEAVE_TRY(broadcast_input(g, &g->mask));
    g->row_bytes = cleave_dtype_size(g->keys.dtype) + cleave_dtype_size(g->values.dtype) + 1;
    g->plan = group_plan_make(&(group_request){.rows = cleave_count(g->values),
                                               .row_bytes = g->row_bytes,
                                               .groups = p->groups,
                                               .devices = runtime_scope(g->op->runtime).count,
                                               .task_bytes = operation_task_bytes(g->op),
                                               .with_gpus = runtime_has_gpus(g->op->runtime)});
    p->bucket_shift = g->plan.bucket_shift;
    CLEAVE_TRY(g->plan.uses_tables ? group_in_tables(g) : group_in_lists(g));
    return view_equal(out, &g->out) ? CLEAVE_OK : cleave_assign(*out, g->out, WITHIN(g->op));
}

static cleave_status run(cleave_view *out, cleave_view values, group_statistic statistic,
                         const cleave_grouping *given, const cleave_options *options) {
    cleave_grouping by;
    CLEAVE_TRY(options_read(&by, sizeof by, given, "cleave_grouping"));
    bool has_mask = by.mask.array || by.mask.status != CLEAVE_OK;
    operation op;
    CLEAVE_TRY(
        operation_begin(&op, (cleave_view[]){values, by.keys, by.mask}, has_mask ? 3 : 2, options));
    operation_note(&op, &statistic, sizeof statistic);
    grouper g = {.op = &op,
                 .keys = by.keys,
                 .values = values,
                 .mask = by.mask,
                 .params = {.statistic = statistic, .skip_nan = by.skip_nan, .groups = by.groups}};
    return operation_end(&op, group(&g, out));
}

cleave_status cleave_groupby(cleave_view *out, cleave_view values, cleave_reduction op,
                             const cleave_grouping *by, const cleave_options *options) {
    if (op != CLEAVE_SUM && op != CLEAVE_MEAN && op != CLEAVE_MIN && op != CLEAVE_MAX)
        return FAIL(CLEAVE_ERR_INVALID, "a grouped reduction is a sum, mean, min or max");
    group_statistic statistic = op == CLEAVE_SUM    ? GROUP_SUM
                                : op == CLEAVE_MEAN ? GROUP_MEAN
                                : op == CLEAVE_MIN  ? GROUP_MIN
                                                    : GROUP_MAX;
    return run(out, values, statistic, by, options);
}

cleave_status cleave_groupby_count(cleave_view *out, cleave_view values, const cleave_grouping *by,
                                   const cleave_options *options) {
    return run(out, values, GROUP_COUNT, by, options);
}
