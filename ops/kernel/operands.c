/* Describes a task's buffers so that positions in the launched views index them. */
#include "ops/kernel/operands.h"

#include "core/error.h"

#include <inttypes.h>

static bool is_aligned(const cleave_buffer *b, int64_t alignment) {
    uint64_t bits = (uintptr_t)b->data;
    for (int d = 0; d < b->ndim; d++)
        bits |= b->shape[d] > 1 ? (uint64_t)b->strides[d] : 0;
    return bits % (uint64_t)alignment == 0;
}

static cleave_status check_buffer(const cleave_signature_ *s, int index, const cleave_buffer *b) {
    const cleave_parameter_ *p = &s->parameters[index];
    CLEAVE_TRY(signature_check_type(s, index, b->dtype, b->ndim));
    if (b->count > 0 && !is_aligned(b, p->alignment))
        return signature_refuse(s, index, CLEAVE_ERR_INVALID,
                                "its elements are not aligned to %" PRId64 " bytes, as %s must be",
                                p->alignment, p->type);
    if (parameter_reduces(p) && !b->contiguous)
        return signature_refuse(s, index, CLEAVE_ERR_INVALID, "it needs cleave_accumulate");
    return CLEAVE_OK;
}

/* Nothing steps along a last axis of one element, so it may as well have a unit stride. */
static int64_t stride_of(const cleave_buffer *b, int axis) {
    return axis == b->ndim - 1 && b->shape[axis] <= 1 ? b->item_size : b->strides[axis];
}

/* The two lists are adjacent: see position.h. The buffer of a cleave_over has other axes. */
static int axes_of(const cleave_window *window) {
    return (int)(window->shape - window->begin);
}

static cleave_operand_ operand_of(const cleave_buffer *b, const cleave_window *window) {
    cleave_operand_ o = {.count = b->count, .shared_at = -1};
    uintptr_t origin = (uintptr_t)b->data;
    for (int d = 0; d < CLEAVE_MOST_AXES_; d++)
        o.shape[d] = d < axes_of(window) ? window->shape[d] : 1;
    for (int d = 0; d < b->ndim && d < CLEAVE_MOST_AXES_; d++) {
        o.strides[d] = stride_of(b, d);
        origin -= (uintptr_t)(window->begin[d] * o.strides[d]);
    }
    o.origin = (char *)origin; // NOLINT(performance-no-int-to-ptr): it may lie outside the buffer
    return o;
}

cleave_status operands_of_call(const cleave_call *call, const cleave_signature_ *s,
                               cleave_operand_ *operands, cleave_box_ *box) {
    CLEAVE_TRY(signature_check_version(s));
    int count = signature_view_count(s);
    if (!call->windows || call->arg_count < count || (s->values_size > 0 && !call->params))
        return FAIL(CLEAVE_ERR_INVALID, "it needs cleave_launch, %d views and its values", count);
    if (call->end - call->begin != s->dims) /* likewise adjacent */
        return FAIL(CLEAVE_ERR_INVALID, "its launch needs a %d-D leader; add cleave_over", s->dims);
    for (int i = 0; i < count; i++) {
        const cleave_parameter_ *p = &s->parameters[i];
        if (p->role != CLEAVE_ROLE_OVER_)
            CLEAVE_TRY(check_buffer(s, i, &call->args[i]));
        operands[i] = operand_of(&call->args[i], &call->windows[i]);
        operands[i].identity = parameter_reduces(p) ? parameter_identity(p) : 0;
    }
    *box = (cleave_box_){.end = {1, 1, 1}};
    for (int d = 0; d < s->dims; d++) {
        box->begin[3 - s->dims + d] = call->begin[d];
        box->end[3 - s->dims + d] = call->end[d];
    }
    return CLEAVE_OK;
}

bool operands_have_unit_strides(const cleave_call *call, const cleave_signature_ *s) {
    for (int i = 0; s->parameters[i].name; i++) {
        const cleave_buffer *b = &call->args[i];
        if (s->parameters[i].role != CLEAVE_ROLE_OVER_ && b->ndim > 0 && b->count > 0 &&
            stride_of(b, b->ndim - 1) != b->item_size)
            return false;
    }
    return true;
}

/* A launch lets a written view overlap another only if the two are the same. */
bool operands_are_apart(const cleave_call *call, const cleave_signature_ *s) {
    for (int i = 0; s->parameters[i].name; i++) {
        int role = s->parameters[i].role;
        for (int k = 0; s->parameters[k].name && role != CLEAVE_ROLE_IN_; k++)
            if (k != i && call->args[i].data && call->args[i].data == call->args[k].data)
                return false;
    }
    return true;
}

bool box_is_empty(const cleave_box_ *box) {
    return box->begin[0] >= box->end[0] || box->begin[1] >= box->end[1] ||
           box->begin[2] >= box->end[2];
}
