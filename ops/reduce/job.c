/* Describes one task of a reduction to its kernel. */
#include "ops/reduce/job.h"

#include "core/shape.h"

static void append_axis(job_axes *axes, job_axis inner) {
    job_axis *outer = &axes->axis[axes->depth - 1];
    if (inner.count == 1)
        return;
    if (outer->count == 1 || (outer->in_stride == inner.count * inner.in_stride &&
                              outer->out_stride == inner.count * inner.out_stride &&
                              outer->index_stride == inner.count * inner.index_stride)) {
        inner.count *= outer->count;
        *outer = inner;
    } else {
        axes->axis[axes->depth++] = inner;
    }
}

static void describe_kept_axes(const cleave_buffer *in, const cleave_buffer *out, reduce_job *job) {
    job_axis sorted[CLEAVE_MAX_DIMS];
    int count = 0;
    for (int d = 0; d < in->ndim; d++) {
        if (step_runs_along(&job->step, d))
            continue;
        int at = count++;
        for (; at > 0 && abs64(sorted[at - 1].in_stride) < abs64(in->strides[d]); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] =
            (job_axis){in->shape[d], in->strides[d], out->strides[d], job->step.index_strides[d]};
        job->sequences *= in->shape[d];
    }
    for (int a = 0; a < count; a++)
        append_axis(&job->kept, sorted[a]);
}

void step_order_keys(const reduce_step *step, number_type *key_type, int64_t *flip) {
    int64_t size = number_size(step->in_type);
    *key_type = step->in_type;
    *flip = 0;
    if (step->op == CLEAVE_MAX || step->op == CLEAVE_ARGMAX)
        *flip = step->is_time ? FLIP_TIMES : -1;
    if (number_kind(step->in_type) == CLEAVE_KIND_UINT) {
        *key_type = number_type_of(cleave_dtype_number(CLEAVE_KIND_INT, size));
        *flip ^= (int64_t)((uint64_t)1 << (8 * size - 1));
    }
}

void describe_reduction(const cleave_call *call, reduce_job *job) {
    const reduce_step *step = call->params;
    const cleave_buffer *in = &call->args[0], *out = &call->args[1];
    bool whole = step->axis == CLEAVE_ALL_AXES;
    int64_t item_size = number_size(step->in_type);
    *job = (reduce_job){.step = *step,
                        .in = in->data,
                        .out = out->data,
                        .item_size = item_size,
                        .sequences = 1,
                        .blocks = ceil_div(step->length, step->block),
                        .out_block_stride = out->strides[whole ? 0 : step->axis],
                        .kept = {1, {{.count = 1}}},
                        .along = {1, {{.count = 1, .in_stride = item_size}}}};
    step_order_keys(step, &job->key_type, &job->flip);
    if (whole)
        shape_dense_strides(in->ndim, in->shape, 1, job->step.index_strides);
    for (int d = 0; d < in->ndim; d++)
        if (step_runs_along(step, d))
            append_axis(&job->along,
                        (job_axis){in->shape[d], in->strides[d], 0, job->step.index_strides[d]});
    job->index_step = job->along.axis[job->along.depth - 1].index_stride;
    if (!whole)
        describe_kept_axes(in, out, job);
    job->across = job->sequences > 1 &&
                  abs64(job->kept.axis[job->kept.depth - 1].in_stride) < abs64(job_stride(job));
}
