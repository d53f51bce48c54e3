/* Assignment and filling, for any dtype. */
#include "ops/copy/copy.h"
#include "core/dtype.h"
#include "core/float_mode.h"
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/copy/copy_kernel.h"
#include "scheduler/graph/array.h"

#include <cleave/copy.h>

/* A transposing copy goes in strips this wide, so that the lines it reads stay in the cache. */
#define STRIP_LENGTH 64

void describe_copy(const cleave_call *call, strided_copy *copy) {
    const cleave_buffer *to = &call->args[0], *from = call->arg_count > 1 ? to + 1 : to;
    *copy = (strided_copy){.to = to->data,
                           .from = from == to ? NULL : from->data,
                           .width = to->item_size,
                           .depth = to->ndim};
    /* The axes are ordered as the output lies in memory. */
    for (int d = 0; d < to->ndim; d++) {
        int at = d;
        for (; at > 0 && abs64(copy->axis[at - 1].to_stride) < abs64(to->strides[d]); at--)
            copy->axis[at] = copy->axis[at - 1];
        copy->axis[at] = (struct strided_axis){to->shape[d], to->strides[d], from->strides[d]};
    }
    strided_simplify(copy);
}

static void fill_run(char *to, int64_t bytes, uint64_t word) {
    if (word == (word & 0xFF) * (UINT64_MAX / 0xFF)) {
        memset(to, (int)(word & 0xFF), (size_t)bytes);
        return;
    }
    int64_t at = 0;
    for (; at + (int64_t)sizeof word <= bytes; at += (int64_t)sizeof word)
        memcpy(to + at, &word, sizeof word);
    if (at < bytes)
        memcpy(to + at, &word, (size_t)(bytes - at));
}

static void fill_from_axis(const strided_copy *copy, int a, char *to, uint64_t word) {
    if (a == copy->depth)
        fill_run(to, copy->width, word);
    for (int64_t i = 0; a < copy->depth && i < copy->axis[a].count; i++)
        fill_from_axis(copy, a + 1, to + i * copy->axis[a].to_stride, word);
}

static void copy_in_strips(const strided_copy *whole) {
    struct strided_axis inner = whole->axis[whole->depth - 1];
    for (int64_t at = 0; at < inner.count; at += STRIP_LENGTH) {
        strided_copy strip = *whole;
        strip.to += at * inner.to_stride;
        strip.from += at * inner.from_stride;
        strip.axis[strip.depth - 1].count = min64(STRIP_LENGTH, inner.count - at);
        strided_run(&strip);
    }
}

static cleave_status copy_cpu(const cleave_call *call) {
    strided_copy copy;
    describe_copy(call, &copy);
    if (!copy.from)
        fill_from_axis(&copy, 0, copy.to, ((const fill_pattern *)call->params)->words[0]);
    else if (copy.depth >= 2 && abs64(copy.axis[copy.depth - 1].from_stride) >
                                    max64(abs64(copy.axis[copy.depth - 2].from_stride), 64))
        copy_in_strips(&copy);
    else
        strided_run(&copy);
    return CLEAVE_OK;
}

static const cleave_kernel copy_kernel =
    CLEAVE_KERNEL(.name = "copy", .cpu = copy_cpu, .cuda = IF_CUDA(copy_cuda));

cleave_status operation_snapshot(operation *op, cleave_view *view) {
    cleave_view source = *view;
    CLEAVE_TRY(operation_temporary_like(op, source, NULL, view));
    return cleave_assign(*view, source, WITHIN(op));
}

cleave_status operation_map(operation *op, mapping *m) {
    if (view_has_repeats(&m->out))
        return FAIL(CLEAVE_ERR_INVALID, "a broadcast view of array '%s' cannot be written",
                    cleave_name_of(m->out));
    for (int i = 0; i < m->input_count; i++)
        CLEAVE_TRY(cleave_view_check(cleave_broadcast(m->inputs[i], m->out.ndim, m->out.shape)));
    for (cleave_view *in = m->inputs; in < m->inputs + m->input_count; in++) {
        bool in_place = view_equal(in, &m->out) &&
                        cleave_dtype_alignment(in->dtype) == cleave_dtype_alignment(m->out.dtype);
        if (!in_place && views_overlap(in, &m->out))
            CLEAVE_TRY(operation_snapshot(op, in));
        *in = cleave_broadcast(*in, m->out.ndim, m->out.shape);
    }
    return tile_mapping(op, m);
}

static bool is_in_records(const cleave_view *view) {
    return cleave_dtype_kind(array_of(view)->dtype) == CLEAVE_KIND_RECORD;
}

/* A copy needs no alignment, so packed fields are moved where they lie. */
static void drop_alignment(cleave_view *view, const cleave_dtype *unaligned) {
    if (is_in_records(view))
        view->dtype = unaligned;
}

/* From a view, or else from a pattern. */
static cleave_status submit_copy(operation *op, cleave_view to, const cleave_view *from,
                                 const fill_pattern *pattern) {
    if (cleave_dtype_size(to.dtype) == 0)
        return from ? cleave_view_check(cleave_broadcast(*from, to.ndim, to.shape)) : CLEAVE_OK;
    mapping m = {.kernel = &copy_kernel,
                 .out = to,
                 .input_count = from != NULL,
                 .params = pattern,
                 .params_size = pattern ? sizeof *pattern : 0};
    const cleave_dtype *unaligned;
    CLEAVE_TRY(dtype_opaque(cleave_dtype_size(to.dtype), &unaligned));
    drop_alignment(&m.out, unaligned);
    if (from) {
        m.inputs[0] = *from;
        drop_alignment(&m.inputs[0], unaligned);
    }
    cleave_status status = operation_map(op, &m);
    cleave_dtype_release(unaligned);
    return status;
}

static cleave_status assign(operation *op, cleave_view to, cleave_view from) {
    if (!cleave_dtype_equal(to.dtype, from.dtype))
        return FAIL(CLEAVE_ERR_INVALID, "cannot assign %s of array '%s' to %s of '%s'",
                    cleave_dtype_name(from.dtype), array_of(&from)->name,
                    cleave_dtype_name(to.dtype), array_of(&to)->name);
    /* As in NumPy, an assignment ignores extra leading axes of length 1. */
    while (from.ndim > to.ndim && from.shape[0] == 1)
        from = cleave_at(from, 0, 0);
    return view_equal(&to, &from) ? CLEAVE_OK : submit_copy(op, to, &from, NULL);
}

cleave_status cleave_copy(cleave_view *to, cleave_view from, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &from, 1, options));
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = from.dtype, .ndim = from.ndim);
    memcpy(spec.shape, from.shape, sizeof spec.shape);
    cleave_status status = operation_output(&op, to, &spec, &from);
    return operation_end(&op, status == CLEAVE_OK ? assign(&op, *to, from) : status);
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
        return submit_copy(op, view, NULL, &(fill_pattern){0});
    if (kind != CLEAVE_KIND_RECORD && size <= sizeof(int64_t)) /* others may have padding */
        operation_note(op, value, size);
    if (size == item_size && fits_pattern(&view)) {
        fill_pattern pattern;
        for (size_t at = 0; at < sizeof pattern; at += size)
            memcpy((char *)&pattern + at, value, size);
        return submit_copy(op, view, NULL, &pattern);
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
    return status == CLEAVE_OK ? submit_copy(op, view, &element, NULL) : status;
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
    return operation_end(&op, is_scalar ? assign_scalar(&op, to, &from) : assign(&op, to, from));
}
