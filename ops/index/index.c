/* The public forms of gather and scatter, each brought down to a job on plain rows. */
#include "ops/index/index.h"

#include "core/float_mode.h"
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/copy/copy.h"
#include "ops/index/job.h"

#include <cleave/copy.h>
#include <cleave/index.h>

/* A row may take this share of a task's memory; longer ones go a few columns at a time. */
#define ROW_SHARE 8
/* A chunk's task may need this many times the bytes of its values. */
#define PLAN_GROWTH 16
#define LONGEST_VALUE_GRAIN 65536
/* GPUs count a row's words in 32 bits. */
#define LONGEST_ROW ((int64_t)1 << 30)

static cleave_status resolve_mask(operation *op, selection *s) {
    cleave_view mask = s->index;
    s->axes = mask.ndim;
    if (mask.ndim == 0 || s->axis + mask.ndim > s->data.ndim ||
        !shape_equal(mask.ndim, mask.shape, mask.ndim, s->data.shape + s->axis))
        return FAIL(CLEAVE_ERR_INDEX, "a mask of shape %s does not match shape %s from axis %d",
                    shape_format(mask.ndim, mask.shape).text,
                    shape_format(s->data.ndim, s->data.shape).text, s->axis);
    CLEAVE_TRY(mask_positions(op, mask, &s->index));
    return operation_own(op, s->index);
}

cleave_status index_check_integers(const cleave_view *index) {
    if (number_is_integer(number_type_of(index->dtype)))
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INDEX, "this index must hold integers, but '%s' holds %s",
                cleave_name_of(*index), cleave_dtype_name(index->dtype));
}

cleave_status selection_shape(selection *s) {
    const cleave_view *data = &s->data;
    if (data->ndim - s->axes + s->index.ndim > CLEAVE_MAX_DIMS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "the result would have more than %d dimensions",
                    CLEAVE_MAX_DIMS);
    cleave_array_spec *result = &s->result;
    *result = CLEAVE_ARRAY(.dtype = data->dtype);
    for (int d = 0; d < data->ndim; d++) {
        for (int i = 0; d == s->axis && i < s->index.ndim; i++)
            result->shape[result->ndim++] = s->index.shape[i];
        if (d < s->axis || d >= s->axis + s->axes)
            result->shape[result->ndim++] = data->shape[d];
    }
    int64_t bytes;
    return shape_check(result->ndim, result->shape, cleave_dtype_size(data->dtype), &bytes);
}

cleave_status selection_of_rows(operation *op, cleave_view data, cleave_view index, int axis,
                                selection *s) {
    if (data.ndim == 0)
        return FAIL(CLEAVE_ERR_INDEX, "array '%s' has no axis to index", cleave_name_of(data));
    CLEAVE_TRY(shape_resolve_axis(data.ndim, &axis));
    *s = (selection){data, index, axis, 1};
    CLEAVE_TRY(operation_check_view_size(op, &index));
    cleave_kind kind = cleave_dtype_kind(index.dtype);
    if (kind == CLEAVE_KIND_BOOL)
        CLEAVE_TRY(resolve_mask(op, s));
    else if (kind != CLEAVE_KIND_INT && kind != CLEAVE_KIND_UINT)
        return FAIL(CLEAVE_ERR_INDEX, "an index must hold integers or booleans, but '%s' holds %s",
                    cleave_name_of(index), cleave_dtype_name(index.dtype));
    return selection_shape(s);
}

cleave_status selection_of_elements(cleave_view data, cleave_view index, selection *s) {
    *s = (selection){data.ndim > 0 ? data : cleave_new_axis(data, 0), index};
    s->axes = s->data.ndim;
    return selection_shape(s);
}

/* A new result is split where a 1-D index is. */
static cleave_status create_result(operation *op, const selection *s, cleave_view *out) {
    cleave_array_spec spec = s->result;
    if (s->index.ndim == 1 && out && !out->array) {
        CLEAVE_TRY(layout_like_rows(&s->index, 1, &spec.layout));
        spec.layout.axis = s->axis;
    }
    return layout_free(&spec.layout, operation_output(op, out, &spec, NULL));
}

/* One side of a job: a view whose first `axes` axes number the rows, and those rows themselves. */
typedef struct side {
    cleave_view view;
    int axes;
    cleave_view rows;
    bool is_copy;
} side;

static side side_of(cleave_view view, int axis, int axes) {
    int order[CLEAVE_MAX_DIMS];
    for (int d = 0; d < view.ndim; d++)
        order[d] = d < axes ? axis + d : d < axis + axes ? d - axes : d;
    view = cleave_transpose(view, order);
    return axes > 0 ? (side){view, axes} : (side){cleave_new_axis(view, 0), 1};
}

static cleave_view rows_as_view(const side *s) {
    return cleave_reshape(s->rows, s->view.ndim, s->view.shape);
}

/* A `grain` of 0 asks for a copy. */
static cleave_status open_side(operation *op, side *s, int64_t grain, bool is_read) {
    s->is_copy = grain == 0;
    if (!s->is_copy) {
        s->rows = merge_row_axes(s->view, s->axes);
        return CLEAVE_OK;
    }
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "rows", .dtype = s->view.dtype,
                                          CLEAVE_SHAPE(shape_count(s->axes, s->view.shape)));
    for (int d = s->axes; d < s->view.ndim; d++)
        spec.shape[spec.ndim++] = s->view.shape[d];
    if (s->axes == 1 && !view_has_repeats(&s->view))
        CLEAVE_TRY(layout_like_rows(&s->view, 1, &spec.layout));
    CLEAVE_TRY(layout_free(&spec.layout, operation_temporary(op, &spec, &s->rows)));
    return is_read ? cleave_assign(rows_as_view(s), s->view, WITHIN(op)) : CLEAVE_OK;
}

static cleave_status submit_anywhere(operation *op, index_job *work) {
    return runtime_spans_ranks(op->runtime) ? job_submit_across_ranks(op, work)
                                            : job_submit(op, work);
}

/* From here on `form` has only its action, operator, ravelled axes and index. */

/* A scatter into no bytes has only its indices to check, which a gather of empty rows does. */
static cleave_status only_check(operation *op, const index_job *form, int64_t rows) {
    index_job work = {INDEX_GATHER, CLEAVE_ASSIGN,    form->ravelled,      .axes = 1,
                      .grain = 1,   .value_grain = 1, .index = form->index};
    CLEAVE_TRY(operation_temporary(op, &CLEAVE_ARRAY(.dtype = CLEAVE_UINT8, CLEAVE_SHAPE(rows, 0)),
                                   &work.data));
    CLEAVE_TRY(operation_temporary(
        op, &CLEAVE_ARRAY(.dtype = CLEAVE_UINT8, CLEAVE_SHAPE(cleave_count(form->index), 0)),
        &work.values));
    return submit_anywhere(op, &work);
}

/* As row_grain, or 0 if that would leave chunks too long for the cores or for their plans. */
static int64_t grain_of_values(const side *values, int64_t budget, bool is_in_place) {
    int64_t grain = row_grain(&values->view, values->axes, budget / PLAN_GROWTH);
    return grain <= (is_in_place ? 1 : LONGEST_VALUE_GRAIN) ? grain : 0;
}

static cleave_status submit_job(operation *op, const index_job *form, side data, side values,
                                bool is_in_place) {
    bool gathers = form->action == INDEX_GATHER;
    int64_t budget = operation_budget(op);
    int64_t grain = is_in_place ? 1 : row_grain(&data.view, data.axes, budget);
    int64_t value_grain = grain_of_values(&values, budget, is_in_place);
    data.rows = data.view;
    if (!is_in_place)
        CLEAVE_TRY(open_side(op, &data, grain, true));
    CLEAVE_TRY(open_side(op, &values, value_grain, !gathers));
    index_job work = *form;
    work.data = data.rows;
    work.values = values.rows;
    work.axes = is_in_place ? data.axes : 1;
    work.grain = max64(grain, 1);
    work.value_grain = max64(value_grain, 1);
    work.is_in_place = is_in_place;
    CLEAVE_TRY(submit_anywhere(op, &work));
    const side *written = gathers ? &values : &data;
    return written->is_copy ? cleave_assign(written->view, rows_as_view(written), WITHIN(op))
                            : CLEAVE_OK;
}

/* A row that partitions cut is served one piece at a time. */
static cleave_status submit_by_pieces(operation *op, const index_job *form, side data,
                                      side values) {
    cleave_view row = first_row_of(data.view, data.axes);
    for (cleave_part part = {0}; cleave_next_part(row, &part);) {
        side some_data = data, some_values = values;
        for (int d = data.axes; d < row.ndim; d++) {
            view_narrow(&some_data.view, d, part.begin[d], part.end[d]);
            view_narrow(&some_values.view, d - data.axes + values.axes, part.begin[d], part.end[d]);
        }
        CLEAVE_TRY(submit_job(op, form, some_data, some_values, true));
    }
    return CLEAVE_OK;
}

static cleave_status move_rows(operation *op, const index_job *form, side data, side values) {
    USE_STANDARD_FLOAT_MODE(); /* routing weighs sizes */
    int64_t row_bytes = cleave_dtype_size(data.view.dtype);
    int widest = data.axes;
    for (int d = data.axes; d < data.view.ndim; d++) {
        row_bytes *= data.view.shape[d];
        widest = data.view.shape[widest] > 1 ? widest : d;
    }
    if (row_bytes > min64(operation_task_bytes(op) / ROW_SHARE, LONGEST_ROW) &&
        row_bytes > cleave_dtype_size(data.view.dtype)) {
        int64_t cuts[] = {0, data.view.shape[widest] / 2, data.view.shape[widest]};
        for (int half = 0; half < 2; half++) {
            side some_data = data, some_values = values;
            view_narrow(&some_data.view, widest, cuts[half], cuts[half + 1]);
            view_narrow(&some_values.view, widest - data.axes + values.axes, cuts[half],
                        cuts[half + 1]);
            CLEAVE_TRY(move_rows(op, form, some_data, some_values));
        }
        return CLEAVE_OK;
    }
    table_survey table;
    CLEAVE_TRY(survey_table(&data.view, data.axes, cleave_count(form->index), operation_budget(op),
                            &table));
    bool is_in_place = routing_stays_in_place(&table);
    return is_in_place && table.row_pieces > 1 ? submit_by_pieces(op, form, data, values)
                                               : submit_job(op, form, data, values, is_in_place);
}

/* `values` has the selection's shape. If writing could spoil what is read, that is copied first, or
 * a smaller result is put aside. */
static cleave_status move_selection(operation *op, index_action action, cleave_reduction fold,
                                    selection *s, cleave_view values) {
    if (cleave_count(s->index) == 0)
        return CLEAVE_OK;
    index_job form = {action, fold, s->ravelled, .index = s->index};
    const cleave_view *written = action == INDEX_GATHER ? &values : &s->data;
    cleave_view *read = action == INDEX_GATHER ? &s->data : &values;
    if (cleave_count(*written) * cleave_dtype_size(written->dtype) == 0)
        return only_check(op, &form, shape_count(s->axes, s->data.shape + s->axis));
    if (action == INDEX_GATHER && views_overlap(written, read) &&
        cleave_count(values) < cleave_count(s->data)) {
        cleave_view apart;
        CLEAVE_TRY(operation_temporary_like(op, values, NULL, &apart));
        CLEAVE_TRY(move_selection(op, action, fold, s, apart));
        return cleave_assign(values, apart, WITHIN(op));
    }
    if (views_overlap(written, &s->index))
        CLEAVE_TRY(operation_snapshot(op, &form.index));
    if (views_overlap(written, read))
        CLEAVE_TRY(operation_snapshot(op, read));
    side value_side = side_of(values, s->axis, s->index.ndim);
    CLEAVE_TRY(view_check(&value_side.view));
    return move_rows(op, &form, side_of(s->data, s->axis, s->axes), value_side);
}

cleave_status selection_gather(operation *op, selection *s, cleave_view *out) {
    CLEAVE_TRY(create_result(op, s, out));
    return move_selection(op, INDEX_GATHER, CLEAVE_ASSIGN, s, *out);
}

static cleave_status gather(operation *op, cleave_view *out, cleave_view data, cleave_view index,
                            int axis) {
    selection s;
    CLEAVE_TRY(selection_of_rows(op, data, index, axis, &s));
    return selection_gather(op, &s, out);
}

cleave_status cleave_gather(cleave_view *out, cleave_view data, cleave_view index, int axis,
                            const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){data, index}, 2, options));
    return operation_end(&op, gather(&op, out, data, index, axis));
}

/* Through a temporary result, so that the data is untouched if an index is bad. */
static cleave_status permute(operation *op, cleave_view data, cleave_view index, int axis) {
    selection s;
    cleave_view permuted;
    CLEAVE_TRY(selection_of_rows(op, data, index, axis, &s));
    if (!shape_equal(data.ndim, data.shape, s.result.ndim, s.result.shape))
        return FAIL(CLEAVE_ERR_INVALID, "an index of shape %s cannot permute axis %d of shape %s",
                    shape_format(index.ndim, index.shape).text, s.axis,
                    shape_format(data.ndim, data.shape).text);
    CLEAVE_TRY(operation_check_view_size(op, &data));
    CLEAVE_TRY(operation_temporary_like(op, data, NULL, &permuted));
    CLEAVE_TRY(move_selection(op, INDEX_GATHER, CLEAVE_ASSIGN, &s, permuted));
    return cleave_assign(data, permuted, WITHIN(op));
}

cleave_status cleave_permute(cleave_view data, cleave_view index, int axis,
                             const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){data, index}, 2, options));
    return operation_end(&op, permute(&op, data, index, axis));
}

static cleave_status check_fold(cleave_reduction fold, const cleave_dtype *dtype,
                                const cleave_view *values) {
    static const char *const verbs[] = {[CLEAVE_SUM] = "add",
                                        [CLEAVE_PROD] = "multiply",
                                        [CLEAVE_MIN] = "take the minimum of",
                                        [CLEAVE_MAX] = "take the maximum of",
                                        [CLEAVE_AND] = "take the bitwise and of",
                                        [CLEAVE_OR] = "take the bitwise or of",
                                        [CLEAVE_XOR] = "take the bitwise xor of"};
    if ((unsigned)fold >= COUNT_OF(verbs) || !verbs[fold])
        return FAIL(CLEAVE_ERR_INVALID,
                    "a scatter's operator is sum, prod, min, max, and, or or xor");
    number_type type = number_type_of(dtype);
    if (type == NUMBER_NONE || (is_bitwise(fold) && !has_only_bits(type)))
        return FAIL(type == NUMBER_NONE ? CLEAVE_ERR_UNSUPPORTED : CLEAVE_ERR_INVALID,
                    "cannot %s elements of %s", verbs[fold], cleave_dtype_name(dtype));
    if (view_is_scalar(values) && cleave_dtype_kind(values->dtype) == CLEAVE_KIND_FLOAT &&
        has_only_bits(type))
        return FAIL(CLEAVE_ERR_INVALID, "cannot %s a float and elements of %s", verbs[fold],
                    cleave_dtype_name(dtype));
    return CLEAVE_OK;
}

cleave_status scatter_prepare(operation *op, const cleave_view *data, cleave_view *values,
                              cleave_reduction fold) {
    operation_note(op, &fold, sizeof fold);
    if (!view_is_scalar(values) && !cleave_dtype_equal(data->dtype, values->dtype))
        return FAIL(CLEAVE_ERR_INVALID, "cannot scatter %s of array '%s' into %s of '%s'",
                    cleave_dtype_name(values->dtype), cleave_name_of(*values),
                    cleave_dtype_name(data->dtype), cleave_name_of(*data));
    if (fold != CLEAVE_ASSIGN)
        CLEAVE_TRY(check_fold(fold, data->dtype, values));
    if (view_has_repeats(data))
        return FAIL(CLEAVE_ERR_INVALID, "a broadcast view of array '%s' cannot be written",
                    cleave_name_of(*data));
    if (!view_is_scalar(values))
        return CLEAVE_OK;
    cleave_view scalar = *values;
    CLEAVE_TRY(operation_temporary(
        op, &CLEAVE_ARRAY(.name = "value", .dtype = data->dtype, .layout.replicated = true),
        values));
    return cleave_assign(*values, scalar, WITHIN(op));
}

cleave_status selection_scatter(operation *op, selection *s, cleave_view values,
                                cleave_reduction fold) {
    while (values.ndim > s->result.ndim && values.shape[0] == 1)
        values = cleave_at(values, 0, 0);
    values = cleave_broadcast(values, s->result.ndim, s->result.shape);
    CLEAVE_TRY(view_check(&values));
    return move_selection(op, fold == CLEAVE_ASSIGN ? INDEX_SCATTER : INDEX_SCATTER_FOLD, fold, s,
                          values);
}

static cleave_status scatter(operation *op, cleave_view data, cleave_view index, cleave_view values,
                             cleave_reduction fold, int axis) {
    selection s;
    CLEAVE_TRY(scatter_prepare(op, &data, &values, fold));
    CLEAVE_TRY(selection_of_rows(op, data, index, axis, &s));
    return selection_scatter(op, &s, values, fold);
}

cleave_status cleave_scatter_reduce(cleave_view data, cleave_view index, cleave_view values,
                                    cleave_reduction fold, int axis,
                                    const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){data, index, values},
                               view_is_scalar(&values) ? 2 : 3, options));
    return operation_end(&op, scatter(&op, data, index, values, fold, axis));
}

cleave_status cleave_scatter(cleave_view data, cleave_view index, cleave_view values, int axis,
                             const cleave_options *options) {
    return cleave_scatter_reduce(data, index, values, CLEAVE_ASSIGN, axis, options);
}

cleave_status cleave_scatter_add(cleave_view data, cleave_view index, cleave_view values, int axis,
                                 const cleave_options *options) {
    return cleave_scatter_reduce(data, index, values, CLEAVE_SUM, axis, options);
}

cleave_status index_temporary(operation *op, cleave_view data, cleave_view *index, int axis,
                              cleave_view *temporary) {
    CLEAVE_TRY(view_check(&data));
    CLEAVE_TRY(view_check(index));
    selection s;
    CLEAVE_TRY(selection_of_rows(op, data, *index, axis, &s));
    if (s.axes == 1)
        *index = s.index;
    *temporary = (cleave_view){0};
    CLEAVE_TRY(create_result(op, &s, temporary));
    op->new_output_count--;
    return operation_own(op, *temporary);
}

cleave_arg cleave_indexed(cleave_arg arg, const cleave_view *index, int axis) {
    static const cleave_view missing = {0};
    arg.index = index ? index : &missing;
    arg.index_axis = axis;
    return arg;
}
