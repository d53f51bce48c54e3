/* Turns a subject into terms. */
#include "ops/reduce/subject.h"

#include "core/error.h"
#include "core/shape.h"
#include "ops/reduce/squares.h"

cleave_status subject_of_value(subject *s, const program_builder *b, program_value value) {
    cleave_array_spec spec;
    if (b->input_count == 0)
        return FAIL(CLEAVE_ERR_INVALID, "a reduction needs an array");
    if (b->input_count == 1 && value.place == 1) {
        *s = (subject){b->inputs[0]};
        return CLEAVE_OK;
    }
    int64_t bytes;
    CLEAVE_TRY(program_shape(b, &spec));
    CLEAVE_TRY(shape_check(spec.ndim, spec.shape, number_size(value.type), &bytes));
    *s = (subject){{.dtype = number_dtype(value.type), .ndim = spec.ndim}, b, value};
    memcpy(s->view.shape, spec.shape, (size_t)spec.ndim * sizeof *spec.shape);
    return CLEAVE_OK;
}

static int64_t distinct_count(const cleave_view *view) {
    int64_t count = 1;
    for (int d = 0; d < view->ndim; d++)
        count *= view->strides[d] == 0 ? 1 : view->shape[d];
    return count;
}

/* The leader stays where it is, so it is the largest input that has homes. */
static bool leads_better(const cleave_view *a, const cleave_view *b) {
    if (distinct_count(a) != distinct_count(b))
        return distinct_count(a) > distinct_count(b);
    if ((cleave_home_device(*a) < 0) != (cleave_home_device(*b) < 0))
        return cleave_home_device(*a) >= 0;
    return cleave_dtype_size(a->dtype) > cleave_dtype_size(b->dtype);
}

static cleave_status take_inputs(terms *t, const program_builder *b, const cleave_view *outline) {
    t->count = b->input_count;
    t->leader = 0;
    t->centres = false;
    for (int k = 0; k < t->count; k++) {
        t->views[k] = cleave_broadcast(b->inputs[k], outline->ndim, outline->shape);
        CLEAVE_TRY(cleave_view_check(t->views[k]));
        if (k > 0 && leads_better(&t->views[k], leader_of(t)))
            t->leader = k;
    }
    return CLEAVE_OK;
}

cleave_status subject_terms(const subject *s, cleave_reduction op, const cleave_view *means,
                            terms *t, program *room) {
    /* The kernels take any byte that is not zero as true. */
    bool needs_truths = counts_truths(op) && cleave_dtype_size(s->view.dtype) > 1;
    if (!s->builder && !needs_truths && !adds_squares(op)) {
        terms_of_view(t, s->view);
        return CLEAVE_OK;
    }
    program_builder b;
    program_value value = s->value, centre;
    if (s->builder) {
        b = *s->builder;
    } else {
        program_begin(&b);
        CLEAVE_TRY(program_operand(&b, &s->view, "reduce", &value));
    }
    if (counts_truths(op))
        CLEAVE_TRY(program_cast(&b, &value, NUMBER_BOOL));
    if (means)
        CLEAVE_TRY(program_operand(&b, means, "reduce", &centre));
    if (adds_squares(op))
        CLEAVE_TRY(program_square(&b, &value, means ? &centre : NULL));
    CLEAVE_TRY(program_finish(&b, &value, value.type, room));
    t->program = room;
    return take_inputs(t, &b, &s->view);
}
