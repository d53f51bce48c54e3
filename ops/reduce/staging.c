/* Computes a task's terms into a small buffer and reduces them from there, some blocks at a time.
 */
#include "core/error.h"
#include "core/shape.h"
#include "ops/elementwise/program_cpu.h"
#include "ops/reduce/cpu_products.h"
#include "ops/reduce/squares.h"
#include "ops/reduce/term_task.h"

#include <stdlib.h>

/* The CPU's buffer stays in its second cache. Terms that lie across memory come in short runs, so
 * they get more. */
#define BYTES_ALONG (128 * KIB)
#define BYTES_ACROSS MIB

/* A buffer holds a multiple of so many terms, which keeps its parts aligned. */
#define GRAIN 64

typedef struct stager {
    const cleave_call *call;
    const term_task *task;
    cleave_kernel_function compute, reduce;
    int64_t capacity;                /* in terms */
    char *results, *squares, *means; /* the last two for a task that centres */
    program deviations;
} stager;

typedef struct box {
    int64_t begin[CLEAVE_MAX_DIMS], end[CLEAVE_MAX_DIMS];
} box;

static int64_t bytes_for_each(const term_task *task) {
    return (task->has_program ? number_size(task->source_type) : 0) +
           (task->centres
                ? (int64_t)sizeof(wide_real) + ceil_div(sizeof(wide_value), task->step.total)
                : 0);
}

int64_t staging_bytes(const term_task *params, int64_t count, int64_t most) {
    int64_t terms = min64(max64(most / bytes_for_each(params), params->step.block), count);
    return round_up(terms, GRAIN) * bytes_for_each(params);
}

static const cleave_buffer *leader_of(const stager *s) {
    return &s->call->args[s->task->leader];
}

/* A broadcast axis counts as the outermost. */
static int64_t distance_along(const cleave_buffer *buffer, int axis) {
    return buffer->strides[axis] == 0 ? INT64_MAX : abs64(buffer->strides[axis]);
}

static void describe(cleave_buffer *b) {
    b->count = shape_count(b->ndim, b->shape);
    b->contiguous = shape_is_dense(b->ndim, b->shape, b->strides, b->item_size);
}

static cleave_buffer box_of(cleave_buffer b, const box *part) {
    for (int d = 0; d < b.ndim; d++) {
        b.data = (char *)b.data + part->begin[d] * b.strides[d];
        b.shape[d] = part->end[d] - part->begin[d];
    }
    describe(&b);
    return b;
}

static cleave_buffer in_c_order(char *data, number_type type, int ndim, const int64_t *shape) {
    cleave_buffer b = {data, number_dtype(type), .item_size = number_size(type), .ndim = ndim};
    memcpy(b.shape, shape, (size_t)ndim * sizeof *shape);
    shape_dense_strides(ndim, shape, b.item_size, b.strides);
    describe(&b);
    return b;
}

static cleave_buffer in_leaders_order(const stager *s, char *data, number_type type,
                                      const int64_t *shape) {
    const cleave_buffer *leader = leader_of(s);
    cleave_buffer b = in_c_order(data, type, leader->ndim, shape);
    for (int d = 0; d < b.ndim; d++) {
        b.strides[d] = b.item_size;
        for (int other = 0; other < b.ndim; other++) {
            int64_t own = distance_along(leader, d), theirs = distance_along(leader, other);
            b.strides[d] *= theirs < own || (theirs == own && other > d) ? shape[other] : 1;
        }
    }
    describe(&b);
    return b;
}

static cleave_status call_kernel(const stager *s, cleave_kernel_function kernel, const void *params,
                                 const cleave_buffer *args, int count) {
    cleave_call call = *s->call;
    call.args = args;
    call.arg_count = count;
    call.params = params;
    return kernel(&call);
}

static cleave_status compute_box(const stager *s, const box *part, const cleave_buffer *to) {
    cleave_buffer args[1 + PROGRAM_INPUTS];
    args[0] = *to;
    for (int k = 1; k <= s->task->input_count; k++)
        args[k] = box_of(s->call->args[k], part);
    return call_kernel(s, s->compute, &s->task->program, args, 1 + s->task->input_count);
}

/* Replaces whole sequences by their squared distances from their means, of which `values` has the
 * shape. */
static cleave_status centre(const stager *s, reduce_step step, cleave_buffer *terms,
                            const cleave_buffer *values) {
    step.op = CLEAVE_MEAN;
    step.correction = 0;
    step.in_type = s->task->source_type;
    step.result_type = mean_type_of(step.in_type);
    cleave_buffer means = in_leaders_order(s, s->means, step.result_type, values->shape);
    CLEAVE_TRY(call_kernel(s, s->reduce, &step, (cleave_buffer[]){*terms, means}, 2));
    for (int d = 0; d < means.ndim; d++) {
        means.strides[d] = means.shape[d] < terms->shape[d] ? 0 : means.strides[d];
        means.shape[d] = terms->shape[d];
    }
    describe(&means);
    cleave_buffer args[] = {in_leaders_order(s, s->squares, NUMBER_FLOAT64, terms->shape), *terms,
                            means};
    *terms = args[0];
    return call_kernel(s, s->compute, &s->deviations, args, COUNT_OF(args));
}

/* `part` is a box of the inputs, and `values` has its blocks'. */
static cleave_status reduce_box(const stager *s, const box *part, const cleave_buffer *values) {
    reduce_step step = s->task->step;
    cleave_buffer terms = box_of(*leader_of(s), part);
    step.length = 1;
    for (int d = 0; d < terms.ndim; d++) {
        step.first_index += part->begin[d] * step.index_strides[d];
        step.length *= step_runs_along(&step, d) ? terms.shape[d] : 1;
    }
    if (s->task->has_program) {
        terms = in_leaders_order(s, s->results, s->task->source_type, terms.shape);
        CLEAVE_TRY(compute_box(s, part, &terms));
    }
    if (s->task->centres)
        CLEAVE_TRY(centre(s, step, &terms, values));
    return call_kernel(s, s->reduce, &step, (cleave_buffer[]){terms, *values}, 2);
}

/* Cuts a box of the values along the axis that is outermost in memory, until its terms fit. */
static cleave_status stage_along_axes(const stager *s, box *values) {
    const cleave_buffer *leader = leader_of(s);
    box part;
    int64_t count = 1, cut_extent = 1;
    int cut = -1;
    for (int d = 0; d < leader->ndim; d++) {
        int64_t extent = step_block_extent(&s->task->step, leader->shape, d);
        int64_t length = values->end[d] - values->begin[d];
        part.begin[d] = values->begin[d] * extent;
        part.end[d] = min64(values->end[d] * extent, leader->shape[d]);
        count *= part.end[d] - part.begin[d];
        if (length > 1 && (cut < 0 || distance_along(leader, d) > distance_along(leader, cut))) {
            cut = d;
            cut_extent = extent;
        }
    }
    if (cut < 0 || count <= s->capacity) {
        const cleave_buffer to = box_of(s->call->args[0], values);
        return reduce_box(s, &part, &to);
    }
    const int64_t begin = values->begin[cut], end = values->end[cut];
    const int64_t slice = count / (part.end[cut] - part.begin[cut]) * cut_extent;
    const int64_t stride = max64(s->capacity / slice, 1);
    for (int64_t at = begin; at < end; at += stride) {
        box piece = *values;
        piece.begin[cut] = at;
        piece.end[cut] = min64(at + stride, end);
        CLEAVE_TRY(stage_along_axes(s, &piece));
    }
    return CLEAVE_OK;
}

/* Computes the terms at positions [begin, end) in C order, in as few boxes as they make. */
static cleave_status compute_positions(const stager *s, int64_t begin, int64_t end) {
    const cleave_buffer *leader = leader_of(s);
    for (char *to = s->results; begin < end;) {
        box part;
        int64_t shape[CLEAVE_MAX_DIMS], count = 1, rest = begin;
        bool may_grow = true;
        for (int d = leader->ndim - 1; d >= 0; rest /= leader->shape[d--]) {
            part.begin[d] = rest % leader->shape[d];
            shape[d] =
                may_grow ? min64(leader->shape[d] - part.begin[d], (end - begin) / count) : 1;
            may_grow &= shape[d] == leader->shape[d];
            part.end[d] = part.begin[d] + shape[d];
            count *= shape[d];
        }
        const cleave_buffer terms = in_c_order(to, s->task->source_type, leader->ndim, shape);
        CLEAVE_TRY(compute_box(s, &part, &terms));
        to += count * terms.item_size;
        begin += count;
    }
    return CLEAVE_OK;
}

static cleave_status stage_whole(const stager *s) {
    const reduce_step *all = &s->task->step;
    const int64_t stride = max64(s->capacity / all->block, 1) * all->block;
    for (int64_t at = 0; at < all->length; at += stride) {
        reduce_step step = *all;
        step.skip = 0;
        step.length = min64(stride, all->length - at);
        step.first_index += at;
        CLEAVE_TRY(compute_positions(s, all->skip + at, all->skip + at + step.length));
        const box blocks = {{at / step.block}, {ceil_div(at + step.length, step.block)}};
        const cleave_buffer args[] = {in_c_order(s->results, step.in_type, 1, &step.length),
                                      box_of(s->call->args[0], &blocks)};
        CLEAVE_TRY(call_kernel(s, s->reduce, &step, args, COUNT_OF(args)));
    }
    return CLEAVE_OK;
}

cleave_status stage_terms(const cleave_call *call, char *buffer, int64_t bytes,
                          cleave_kernel_function compute, cleave_kernel_function reduce) {
    const term_task *task = call->params;
    stager s = {call, task, compute, reduce, bytes / bytes_for_each(task), buffer};
    if (task->step.axis == CLEAVE_ALL_AXES)
        return stage_whole(&s);
    if (task->centres) {
        s.squares = buffer + (task->has_program ? s.capacity * number_size(task->source_type) : 0);
        s.means = s.squares + s.capacity * (int64_t)sizeof(wide_real);
        CLEAVE_TRY(program_of_deviations(&s.deviations, task->source_type));
    }
    box values = {0};
    memcpy(values.end, call->args[0].shape, sizeof values.end);
    return stage_along_axes(&s, &values);
}

/* Whether the axis that is innermost in memory is not the one along which blocks run fastest. */
static bool lies_across(const reduce_step *step, const cleave_buffer *leader) {
    int fastest = -1;
    for (int d = 0; d < leader->ndim; d++)
        fastest = leader->shape[d] > 1 && step_runs_along(step, d) ? d : fastest;
    for (int d = 0; d < leader->ndim && fastest >= 0; d++)
        if (leader->shape[d] > 1 && distance_along(leader, d) < distance_along(leader, fastest))
            return true;
    return step->inner_axes != 0;
}

cleave_status reduce_terms_cpu(const cleave_call *call) {
    if (add_products_in_place(call))
        return CLEAVE_OK;
    const term_task *task = call->params;
    const cleave_buffer *leader = &call->args[task->leader];
    int64_t bytes = staging_bytes(task, leader->count,
                                  lies_across(&task->step, leader) ? BYTES_ACROSS : BYTES_ALONG);
    char *buffer = aligned_alloc(CACHE_LINE, (size_t)bytes);
    if (!buffer)
        return out_of_memory();
    cleave_status status = stage_terms(call, buffer, bytes, program_cpu, reduce_cpu);
    free(buffer);
    return status;
}
