/* Turns a fold into calls of the operator's kernel. */
#include "ops/operator/fold.h"

#include "core/float_mode.h"
#include "core/shape.h"
#include "ops/base/loop.h"
#include "ops/copy/copy_kernel.h"

#include <string.h>

#define RUN CLEAVE_LONGEST_RUN

/* A CPU's call takes a longer axis in place of an innermost one that is shorter than this. */
#define FEWEST_RUNS_IN_A_CALL 32

enum {
    IN,
    OUT
};

/* The runs of one step that have the same length. The nest walks over their first elements. */
typedef struct run_set {
    loop_nest nest;
    int64_t length, stride;
} run_set;

static cleave_status call_variant(const cleave_call *call, const cleave_kernel *kernel,
                                  const cleave_buffer args[2]) {
    cleave_call inner = *call;
    inner.args = args;
    inner.arg_count = 2;
    inner.params = NULL;
    return call->stream ? kernel->cuda(&inner) : kernel->cpu(&inner);
}

static void complete(cleave_buffer *b) {
    b->count = shape_count(b->ndim, b->shape);
    b->contiguous = shape_is_dense(b->ndim, b->shape, b->strides, b->item_size);
}

/* One call for the nest's axes from `first` on. */
static cleave_status combine_inner_axes(const cleave_call *call, const run_set *runs, int first,
                                        char *to, char *from) {
    const defined_operator *o = *(const defined_operator *const *)call->params;
    int ndim = runs->nest.depth - first;
    cleave_buffer args[2] = {{to, o->dtype, .item_size = call->args[0].item_size, ndim},
                             {from, o->dtype, .item_size = call->args[0].item_size, ndim + 1}};
    for (int d = 0; d < ndim; d++) {
        const loop_axis *axis = &runs->nest.axis[first + d];
        args[0].shape[d] = args[1].shape[d] = axis->count;
        args[0].strides[d] = axis->stride[OUT];
        args[1].strides[d] = axis->stride[IN];
    }
    args[1].shape[ndim] = runs->length;
    args[1].strides[ndim] = runs->stride;
    complete(&args[0]);
    complete(&args[1]);
    return call_variant(call, &o->combine, args);
}

static cleave_status combine_from_axis(const cleave_call *call, const run_set *runs, int first,
                                       char *to, char *from) {
    if (runs->nest.depth - first <= (call->stream ? CLEAVE_MAX_DIMS - 1 : 1))
        return combine_inner_axes(call, runs, first, to, from);
    const loop_axis *axis = &runs->nest.axis[first];
    for (int64_t i = 0; i < axis->count; i++)
        CLEAVE_TRY(combine_from_axis(call, runs, first + 1, to + i * axis->stride[OUT],
                                     from + i * axis->stride[IN]));
    return CLEAVE_OK;
}

static void lengthen_innermost_axis(loop_nest *nest) {
    loop_axis *innermost = &nest->axis[nest->depth - 1];
    for (int a = nest->depth - 2; a >= 0 && innermost->count < FEWEST_RUNS_IN_A_CALL; a--) {
        loop_axis other = nest->axis[a];
        if (other.count > innermost->count) {
            nest->axis[a] = *innermost;
            *innermost = other;
        }
    }
}

/* `count` runs of `length` elements along an axis, from run `first` on. */
static cleave_status combine_runs(const cleave_call *call, const cleave_buffer *to,
                                  const cleave_buffer *from, int axis, int64_t first, int64_t count,
                                  int64_t length) {
    if (count == 0 || length == 0)
        return CLEAVE_OK;
    cleave_buffer starts = *from;
    starts.shape[axis] = count;
    starts.strides[axis] *= RUN;
    run_set runs = {.length = length, .stride = from->strides[axis]};
    loop_init(&runs.nest, starts.ndim, starts.shape,
              (const int64_t *const[LOOP_OPERANDS]){[IN] = starts.strides, [OUT] = to->strides});
    if (!call->stream)
        lengthen_innermost_axis(&runs.nest);
    return combine_from_axis(call, &runs, 0, (char *)to->data + first * to->strides[axis],
                             (char *)from->data + first * starts.strides[axis]);
}

static cleave_status take_step(const cleave_call *call, const cleave_buffer *to,
                               const cleave_buffer *from, int axis) {
    int64_t whole_runs = from->shape[axis] / RUN;
    CLEAVE_TRY(combine_runs(call, to, from, axis, 0, whole_runs, RUN));
    return combine_runs(call, to, from, axis, whole_runs, 1, from->shape[axis] % RUN);
}

/* Changes `shape` as the next step does, and returns its axis; or -1 if none is due. */
static int next_step(int ndim, int64_t *shape, const int64_t *final) {
    int axis = ndim - 1;
    while (axis >= 0 && shape[axis] == final[axis])
        axis--;
    if (axis >= 0)
        shape[axis] = ceil_div(shape[axis], RUN);
    return axis;
}

/* The steps before the last write to two areas in turn, and each gives less than the one before. */
static void measure_areas(int ndim, const int64_t *initial, const int64_t *final, int64_t item_size,
                          int64_t bytes[2]) {
    int64_t shape[CLEAVE_MAX_DIMS];
    memcpy(shape, initial, (size_t)ndim * sizeof *shape);
    for (int i = 0; i < 2; i++) {
        next_step(ndim, shape, final);
        bytes[i] = shape_equal(ndim, shape, ndim, final)
                       ? 0
                       : round_up(shape_count(ndim, shape) * item_size, CACHE_LINE);
    }
}

int64_t operator_fold_scratch_bytes(const cleave_view *out, const cleave_view *in) {
    int64_t bytes[2];
    measure_areas(in->ndim, in->shape, out->shape, cleave_dtype_size(in->dtype), bytes);
    return bytes[0] + bytes[1];
}

/* Makes `b` dense, with its axes in the order that those of `like` have in memory. */
static void lay_out_like(cleave_buffer *b, const cleave_buffer *like) {
    for (int d = 0; d < b->ndim; d++) {
        b->strides[d] = b->item_size;
        for (int other = 0; other < b->ndim; other++) {
            int64_t farther = abs64(like->strides[d]) - abs64(like->strides[other]);
            b->strides[d] *= farther > 0 || (farther == 0 && other > d) ? b->shape[other] : 1;
        }
    }
}

cleave_status operator_fold(const cleave_call *call) {
    const cleave_buffer *out = &call->args[0], *in = &call->args[1];
    int64_t areas[2];
    measure_areas(in->ndim, in->shape, out->shape, in->item_size, areas);
    cleave_buffer from = *in, to = *in;
    for (int step = 0;; step++, from = to) {
        int axis = next_step(to.ndim, to.shape, out->shape);
        if (axis < 0)
            return call_variant(call, &copy_kernel, call->args);
        if (shape_equal(to.ndim, to.shape, out->ndim, out->shape))
            return take_step(call, out, &from, axis);
        to.data = (char *)call->args[2].data + step % 2 * areas[0];
        lay_out_like(&to, in);
        CLEAVE_TRY(take_step(call, &to, &from, axis));
    }
}

/* The operands are copied next to each other, where they form runs of two. */
cleave_status operator_update(const cleave_call *call) {
    USE_STANDARD_FLOAT_MODE(); /* its task counts as a part of the program's */
    const cleave_buffer *total = &call->args[0];
    char *scratch = call->args[2].data;
    cleave_buffer copy = *total;
    shape_dense_strides(copy.ndim, copy.shape, copy.item_size, copy.strides);
    copy.contiguous = true;
    run_set runs = {.length = 2, .stride = total->count * total->item_size};
    for (int i = 0; i < 2; i++) {
        copy.data = scratch + i * runs.stride;
        CLEAVE_TRY(call_variant(call, &copy_kernel, (cleave_buffer[]){copy, call->args[i]}));
    }
    loop_init(&runs.nest, copy.ndim, copy.shape,
              (const int64_t *const[LOOP_OPERANDS]){[IN] = copy.strides, [OUT] = total->strides});
    return combine_from_axis(call, &runs, 0, total->data, scratch);
}
