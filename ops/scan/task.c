/* Checks a request, prepares its views and submits single tasks. */
#include "ops/scan/task.h"

#include "core/shape.h"
#include "core/time_unit.h"
#include "core/view.h"
#include "ops/base/frame.h"
#include "ops/base/tiling.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

#include <cleave/copy.h>

/* Below this, a task costs more than another core gains. */
#define SMALLEST_SHARED_BYTES MIB
#define TASKS_PER_CORE 4

static const char *operator_name(cleave_reduction op) {
    static const char *const names[] = {
        [CLEAVE_SUM] = "sum", [CLEAVE_PROD] = "prod", [CLEAVE_MIN] = "min", [CLEAVE_MAX] = "max",
        [CLEAVE_AND] = "and", [CLEAVE_OR] = "or",     [CLEAVE_XOR] = "xor"};
    return (unsigned)op < COUNT_OF(names) ? names[op] : NULL;
}

/* NaT is the least int64, and wins a maximum too if all times are moved down by one. */
static scan_rule integer_rule(cleave_reduction op, number_type type, bool is_time) {
    bool is_signed = number_kind(type) == CLEAVE_KIND_INT;
    uint64_t greatest =
        type == NUMBER_BOOL ? 1 : UINT64_MAX >> (64 - 8 * number_size(type) + is_signed);
    scan_rule r = {NUMBER_INT64, op, .bias = type == NUMBER_UINT64 ? (uint64_t)1 << 63 : 0};
    if (op == CLEAVE_MAX && is_time)
        r.bias = UINT64_MAX;
    if (op == CLEAVE_MAX && is_signed)
        r.identity = ~greatest + is_time;
    else if (op == CLEAVE_MIN || op == CLEAVE_AND)
        r.identity = op == CLEAVE_AND && is_signed ? UINT64_MAX : greatest;
    else
        r.identity = op == CLEAVE_PROD;
    return r;
}

cleave_status scan_step_init(scan_step *step, const cleave_view *in, cleave_reduction op,
                             const cleave_dtype **result) {
    if (!operator_name(op))
        return FAIL(CLEAVE_ERR_INVALID,
                    "scans and segments take sum, prod, min, max, and, or or xor, not operator %d",
                    (int)op);
    bool is_time = is_extreme(op) && kind_is_time(cleave_dtype_kind(in->dtype));
    number_type type = is_time ? NUMBER_INT64 : number_type_of(in->dtype);
    if (type >= (op >= CLEAVE_AND ? NUMBER_FLOAT16 : NUMBER_NONE))
        return FAIL(CLEAVE_ERR_INVALID, "%s needs booleans or %s, but '%s' holds %s",
                    operator_name(op),
                    op >= CLEAVE_AND ? "integers"
                    : is_extreme(op) ? "numbers or times"
                                     : "numbers",
                    cleave_name_of(*in), cleave_dtype_name(in->dtype));
    *step = (scan_step){.rule = {type < NUMBER_COMPLEX64 ? NUMBER_FLOAT64 : NUMBER_COMPLEX128, op},
                        .in_type = type,
                        .out_type = type};
    if (type < NUMBER_FLOAT16)
        step->rule = integer_rule(op, type, is_time);
    if (type < NUMBER_FLOAT16 && op <= CLEAVE_PROD)
        step->out_type = number_kind(type) == CLEAVE_KIND_UINT ? NUMBER_UINT64 : NUMBER_INT64;
    step->rule.batch_type = type == NUMBER_FLOAT32 && op == CLEAVE_SUM ? type : step->rule.wide;
    *result = is_time ? in->dtype : number_dtype(step->out_type);
    return CLEAVE_OK;
}

bool scan_can_use(const operation *op, const cleave_view *view) {
    return !is_unalignable(view) && (operation_has_one_memory(op) || !view_is_in_shreds(view));
}

cleave_status scan_choose_axis(operation *op, scan_step *step, cleave_view *view, int axis) {
    step->axis = axis == CLEAVE_ALL_AXES ? 0 : axis;
    if (axis != CLEAVE_ALL_AXES)
        return shape_resolve_axis(view->ndim, &step->axis);
    cleave_view given = *view;
    int64_t count = cleave_count(given);
    *view = cleave_reshape(given, 1, &count);
    if (view->status == CLEAVE_OK)
        return CLEAVE_OK;
    error_clear();
    CLEAVE_TRY(
        operation_temporary(op, &CLEAVE_ARRAY(.dtype = given.dtype, CLEAVE_SHAPE(count)), view));
    return cleave_assign(cleave_reshape(*view, given.ndim, given.shape), given, WITHIN(op));
}

void scan_sort_axes(scan_step *step, cleave_view *leader, cleave_view *other) {
    int axes[CLEAVE_MAX_DIMS], given = step->axis;
    for (int d = 0; d < leader->ndim; d++) {
        int at = d;
        for (; at > 0 && abs64(leader->strides[axes[at - 1]]) < abs64(leader->strides[d]); at--)
            axes[at] = axes[at - 1];
        axes[at] = d;
    }
    *leader = cleave_transpose(*leader, axes);
    *other = cleave_transpose(*other, axes);
    for (int d = 0; d < leader->ndim; d++)
        if (axes[d] == given)
            step->axis = d;
}

bool scan_next_bundle(const operation *op, cleave_view view, int axis, cleave_part *part) {
    view.shape[axis] = 1;
    if (!operation_has_one_memory(op))
        return cleave_next_part(view, part);
    if (part->number > 0)
        return false;
    *part = (cleave_part){.number = 1, .view = view};
    memcpy(part->end, view.shape, sizeof part->end);
    return true;
}

cleave_view bundle_of(cleave_view view, const cleave_part *part, int axis) {
    for (int d = 0; d < view.ndim; d++)
        if (d != axis)
            view_narrow(&view, d, part->begin[d], part->end[d]);
    return view;
}

cleave_status scan_find_stretches(const operation *op, cleave_view view, int axis,
                                  stretch_list *stretches) {
    stretches->count = 0;
    if (operation_has_one_memory(op) || cleave_count(view) == 0)
        return VECTOR_PUSH(stretches, ((stretch){0, view.shape[axis], 0}));
    for (int d = 0; d < view.ndim; d++)
        view.shape[d] = d == axis ? view.shape[d] : 1;
    for (part_run r = {0}; part_run_next(&view, INT64_MAX, &r);)
        CLEAVE_TRY(
            VECTOR_PUSH(stretches, ((stretch){r.run.begin[axis], r.run.end[axis], r.run.device})));
    return CLEAVE_OK;
}

static int64_t scratch_bytes(scan_step *step, const cleave_view *in) {
    int64_t length = in->shape[step->axis], sequences = 1;
    step->is_across = false;
    for (int d = 0; d < in->ndim; d++) {
        sequences *= d == step->axis ? 1 : in->shape[d];
        step->is_across |= d > step->axis && in->shape[d] > 1;
    }
    if (step->output == GIVES_SPAN_TOTALS) {
        step->tile = tile_shape_for(step, sequences, SCAN_SPAN);
        return tile_grid_of(step, sequences * (length / SCAN_SPAN), SCAN_SPAN).scratch_bytes;
    }
    step->tile = tile_shape_for(step, sequences, length);
    return tile_grid_of(step, sequences, length).scratch_bytes;
}

static cleave_status submit_halves(const operation *op, const cleave_kernel *kernel,
                                   const scan_step *step, const scan_arguments *arguments, int home,
                                   int axis) {
    for (int i = 0; i < 2; i++) {
        scan_arguments half = *arguments;
        int64_t length = half.of[SCAN_IN].view.shape[axis];
        for (int k = 0; k <= SCAN_CARRY; k++)
            if (half.of[k].view.array)
                view_narrow(&half.of[k].view, axis, even_cut(length, 2, i),
                            even_cut(length, 2, i + 1));
        CLEAVE_TRY(scan_submit(op, kernel, *step, &half, home));
    }
    return CLEAVE_OK;
}

cleave_status scan_submit(const operation *op, const cleave_kernel *kernel, scan_step step,
                          const scan_arguments *arguments, int home) {
    const cleave_view *in = &arguments->of[SCAN_IN].view;
    cleave_arg args[SCAN_ARGUMENTS];
    int count = 0;
    for (int k = 0; k < SCAN_ARGUMENTS; k++) {
        bool is_given = k < SCAN_SCRATCH && arguments->of[k].view.array;
        step.argument[k] = (int8_t)(is_given ? count : -1);
        if (is_given)
            args[count++] = arguments->of[k];
    }
    int64_t scratch = scratch_bytes(&step, in);
    if (scratch > 0 && runtime_has_gpus(op->runtime)) {
        step.argument[SCAN_SCRATCH] = (int8_t)count;
        args[count++] = cleave_scratch(scratch);
    }
    cleave_task description = CLEAVE_TASK(.kernel = kernel, .home_range = on_device(home),
                                          .args = args, .arg_count = count, CLEAVE_PARAMS(step));
    cleave_status status = operation_submit(op, description);
    if (status != CLEAVE_ERR_MEMORY || !admit_refused_for_size())
        return status;
    for (int d = 0; d < in->ndim; d++)
        if (d != step.axis && in->shape[d] > 1)
            return submit_halves(op, kernel, &step, arguments, home, d);
    description.on_host = true;
    description.home_range = on_device(NO_HOME);
    return operation_submit(op, description);
}

int64_t scan_task_elements(const operation *op, const scan_step *step, const cleave_view *in,
                           int home) {
    int64_t bytes = number_size(step->in_type) + number_size(step->out_type);
    int64_t most = operation_task_bytes(op) / bytes, cores = operation_concurrency(op, home);
    if (cores > 1)
        most = min64(most, max64(ceil_div(cleave_count(*in), cores * TASKS_PER_CORE),
                                 SMALLEST_SHARED_BYTES / bytes));
    return max64(most, 1);
}
