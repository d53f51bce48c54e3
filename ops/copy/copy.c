/* Assignment and filling, for any dtype. */
#include "ops/copy/copy.h"
#include "core/dtype.h"
#include "core/float_mode.h"
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/copy/copy_kernel.h"
#include "ops/copy/route.h"
#include "scheduler/graph/array.h"
#include "scheduler/graph/task.h"

#include <cleave/copy.h>

static bool is_in_records(const cleave_view *view) {
    return cleave_dtype_kind(array_of(view)->dtype) == CLEAVE_KIND_RECORD;
}

/* A copy needs no alignment, so packed fields are moved where they lie. */
static void drop_alignment(cleave_view *view, const cleave_dtype *unaligned) {
    if (is_in_records(view))
        view->dtype = unaligned;
}

typedef cleave_status (*mapper)(operation *op, mapping *m);

/* Gives a mapping without a kernel that of a copy, and hands it to `map`. */
static cleave_status map_as_copy(operation *op, mapping m, mapper map) {
    const cleave_dtype *unaligned;
    CLEAVE_TRY(dtype_opaque(cleave_dtype_size(m.operands.views[0].dtype), &unaligned));
    m.kernel = &copy_kernel;
    for (int i = 0; i < m.operands.count; i++)
        drop_alignment(&m.operands.views[i], unaligned);
    cleave_status status = map(op, &m);
    cleave_dtype_release(unaligned);
    return status;
}

static cleave_status map_unstaged(operation *op, mapping *m) {
    return mapping_submit(op, m, route_choose(op, &m->operands).leader);
}

/* Along the axis that the view's parts cut, so that parts in a row stay on their device. */
static int axis_to_split(const cleave_view *view) {
    cleave_part first = {0};
    bool has_parts = view_is_regular(view) && cleave_next_part(*view, &first);
    for (int d = 0; d < view->ndim; d++)
        if (has_parts ? first.end[d] < view->shape[d] : view->shape[d] > 1)
            return d;
    return 0;
}

/* Replaces *in by a copy in even parts, whose axes lie in the same order in memory. */
static cleave_status stage(operation *op, cleave_view *in) {
    int order[CLEAVE_MAX_DIMS], back[CLEAVE_MAX_DIMS];
    cleave_view source = *in, plain;
    for (int d = 0; d < in->ndim; d++) {
        int at = d;
        for (; at > 0 && abs64(in->strides[order[at - 1]]) < abs64(in->strides[d]); at--)
            order[at] = order[at - 1];
        order[at] = d;
        source.shape[d] = in->strides[d] == 0 ? 1 : in->shape[d];
    }
    source = cleave_transpose(source, order);
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "plain copy", .dtype = in->dtype,
                                          .ndim = in->ndim, .layout.axis = axis_to_split(&source));
    for (int d = 0; d < in->ndim; d++) {
        spec.shape[d] = source.shape[d];
        back[order[d]] = d;
    }
    CLEAVE_TRY(operation_temporary(op, &spec, &plain));
    *in = cleave_broadcast(cleave_transpose(plain, back), in->ndim, in->shape);
    return map_as_copy(op, (mapping){.operands = FRAME(plain, source), .is_own_copy = true},
                       map_unstaged);
}

cleave_status operation_snapshot(operation *op, cleave_view *view) {
    cleave_view source = *view;
    CLEAVE_TRY(operation_temporary_like(op, source, NULL, view));
    return assign_for_library(*view, source, WITHIN(op));
}

cleave_status operation_map(operation *op, mapping *m) {
    cleave_view *out = m->operands.views, *end = out + m->operands.count;
    if (view_has_repeats(out))
        return FAIL(CLEAVE_ERR_INVALID, "a broadcast view of array '%s' cannot be written",
                    cleave_name_of(*out));
    for (const cleave_view *in = out + 1; in < end; in++)
        CLEAVE_TRY(cleave_view_check(cleave_broadcast(*in, out->ndim, out->shape)));
    for (cleave_view *in = out + 1; in < end; in++) {
        bool in_place = view_equal(in, out) &&
                        cleave_dtype_alignment(in->dtype) == cleave_dtype_alignment(out->dtype);
        if (!in_place && views_overlap(in, out))
            CLEAVE_TRY(operation_snapshot(op, in));
        *in = cleave_broadcast(*in, out->ndim, out->shape);
    }
    route chosen = route_choose(op, &m->operands);
    for (int i = 1; i < m->operands.count; i++)
        if (chosen.staged >> i & 1)
            CLEAVE_TRY(stage(op, &m->operands.views[i]));
    return chosen.staged ? map_unstaged(op, m) : mapping_submit(op, m, chosen.leader);
}

static cleave_status submit_copy(operation *op, cleave_view to, cleave_view from, bool is_own) {
    if (cleave_dtype_size(to.dtype) == 0)
        return cleave_view_check(cleave_broadcast(from, to.ndim, to.shape));
    return map_as_copy(op, (mapping){.operands = FRAME(to, from), .is_own_copy = is_own},
                       operation_map);
}

static cleave_status submit_pattern(operation *op, cleave_view to, fill_pattern pattern) {
    if (cleave_dtype_size(to.dtype) == 0)
        return CLEAVE_OK;
    return map_as_copy(op, (mapping){.operands = FRAME(to), CLEAVE_PARAMS(pattern)}, operation_map);
}

/* A member of another built-in operation, or a child of one's task. */
static bool is_inside_another(const operation *op) {
    const task *owner = group_of(op->group)->owner;
    return owner && owner->traits.is_built_in;
}

static cleave_status assign(operation *op, cleave_view to, cleave_view from, bool is_own) {
    if (!cleave_dtype_equal(to.dtype, from.dtype))
        return FAIL(CLEAVE_ERR_INVALID, "cannot assign %s of array '%s' to %s of '%s'",
                    cleave_dtype_name(from.dtype), array_of(&from)->name,
                    cleave_dtype_name(to.dtype), array_of(&to)->name);
    /* As in NumPy, an assignment ignores extra leading axes of length 1. */
    while (from.ndim > to.ndim && from.shape[0] == 1)
        from = cleave_at(from, 0, 0);
    return view_equal(&to, &from) ? CLEAVE_OK : submit_copy(op, to, from, is_own);
}

cleave_status assign_for_library(cleave_view to, cleave_view from, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){to, from}, 2, options));
    return operation_end(&op, assign(&op, to, from, true));
}

cleave_status cleave_copy(cleave_view *to, cleave_view from, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &from, 1, options));
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = from.dtype, .ndim = from.ndim);
    memcpy(spec.shape, from.shape, sizeof spec.shape);
    cleave_status status = operation_output(&op, to, &spec, &from);
    if (status == CLEAVE_OK)
        status = assign(&op, *to, from, is_inside_another(&op));
    return operation_end(&op, status);
}

static cleave_status set_value_cpu(const cleave_call *call) {
    memcpy(call->args[0].data, call->params, (size_t)call->args[0].item_size);
    return CLEAVE_OK;
}

/* Elements that are aligned to their size never straddle a kernel's words. */
static bool fits_pattern(const cleave_view *view) {
    int64_t size = cleave_dtype_size(view->dtype);
    return !is_in_records(view) && size <= (int64_t)sizeof(uint64_t) &&
           size == cleave_dtype_alignment(view->dtype);
}

/* A value that no pattern holds goes into an array of one element, and is broadcast from there. */
static cleave_status fill(operation *op, cleave_view view, const void *value, size_t size) {
    static const cleave_kernel set_value = CLEAVE_KERNEL(.name = "fill", .cpu = set_value_cpu);
    size_t item_size = (size_t)cleave_dtype_size(view.dtype);
    cleave_kind kind = cleave_dtype_kind(view.dtype);
    bool is_string = kind == CLEAVE_KIND_BYTES || kind == CLEAVE_KIND_UNICODE;
    if (value && (size > item_size || (size < item_size && !is_string)))
        return FAIL(CLEAVE_ERR_INVALID, "an element of array '%s' takes %zu bytes, not %zu",
                    array_of(&view)->name, item_size, size);
    if (!value || size == 0)
        return submit_pattern(op, view, (fill_pattern){0});
    if (kind != CLEAVE_KIND_RECORD && size <= sizeof(int64_t)) /* others may have padding */
        operation_note(op, value, size);
    if (size == item_size && fits_pattern(&view)) {
        fill_pattern pattern;
        for (size_t at = 0; at < sizeof pattern; at += size)
            memcpy((char *)&pattern + at, value, size);
        return submit_pattern(op, view, pattern);
    }
    cleave_view element;
    CLEAVE_TRY(operation_temporary(
        op, &CLEAVE_ARRAY(.name = "value", .dtype = view.dtype, .layout.replicated = true),
        &element));
    char *padded = calloc(1, item_size);
    if (!padded)
        return out_of_memory();
    cleave_status status = operation_submit(
        op, CLEAVE_TASK(.kernel = &set_value, .on_host = true, CLEAVE_ARGS(cleave_out(element)),
                        .params = memcpy(padded, value, size), .params_size = item_size));
    free(padded);
    return status == CLEAVE_OK ? submit_copy(op, view, element, false) : status;
}

cleave_status cleave_fill(cleave_view view, const void *value, size_t size,
                          const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &view, 1, options));
    return operation_end(&op, fill(&op, view, value, size));
}

/* A time takes an integer as a count of its unit. */
static cleave_status assign_scalar(operation *op, cleave_view to, const cleave_view *scalar) {
    USE_STANDARD_FLOAT_MODE();
    cleave_kind kind = cleave_dtype_kind(to.dtype), given = cleave_dtype_kind(scalar->dtype);
    bool is_time = kind == CLEAVE_KIND_DATETIME || kind == CLEAVE_KIND_TIMEDELTA;
    number_type type =
        is_time && given == CLEAVE_KIND_INT ? NUMBER_INT64 : number_type_of(to.dtype);
    if (type == NUMBER_NONE || (given == CLEAVE_KIND_COMPLEX && kind != given))
        return FAIL(CLEAVE_ERR_INVALID, "cannot assign a scalar of %s to %s of array '%s'",
                    cleave_dtype_name(scalar->dtype), cleave_dtype_name(to.dtype),
                    cleave_name_of(to));
    number value;
    any_element element;
    CLEAVE_TRY(scalar_convert(scalar, type, &value));
    number_store(type, &element, number_wide(type), value);
    return fill(op, to, &element, (size_t)number_size(type));
}

cleave_status cleave_assign(cleave_view to, cleave_view from, const cleave_options *options) {
    operation op;
    bool is_scalar = view_is_scalar(&from);
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){to, from}, is_scalar ? 1 : 2, options));
    return operation_end(&op, is_scalar ? assign_scalar(&op, to, &from)
                                        : assign(&op, to, from, is_inside_another(&op)));
}
