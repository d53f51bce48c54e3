/* Turns pieces of periodic halos into strided copies, and runs them on a CPU or a GPU. */
#include "ops/lowering/wrap_kernel.h"

#include "device/gpu_pack.h"
#include "ops/copy/copy_kernel.h"
#include "scheduler/execute/kernel_call.h"

/* The cells that are left to copy. `batch` is NULL on a CPU. */
typedef struct wrapping {
    const wrap_piece *piece;
    cleave_buffer sides[2];
    gpu_batch *batch;
} wrapping;

static void copy_sides(const wrapping *w) {
    strided_copy copy;
    describe_copy(&(cleave_call){.args = w->sides, .arg_count = 2}, &copy);
    if (w->batch)
        gpu_batch_add(w->batch, &copy);
    else
        strided_run(&copy);
}

static void wrap_from_axis(wrapping *w, int d, char *to, char *from) {
    cleave_buffer *target = &w->sides[0], *source = &w->sides[1];
    if (d == target->ndim) {
        target->data = to;
        source->data = from;
        copy_sides(w);
        return;
    }
    const wrap_axis axis = w->piece->axes[d];
    for (int64_t done = 0, shift = axis.shift; done < axis.length; shift = 0) {
        target->shape[d] = min64(axis.length - done, source->shape[d] - shift);
        wrap_from_axis(w, d + 1, to + (axis.at + done) * target->strides[d],
                       from + shift * source->strides[d]);
        done += target->shape[d];
    }
}

static void wrap_pieces(const cleave_call *call, gpu_batch *batch) {
    const wrap_piece *piece = call->params;
    do {
        wrapping w = {piece, {call->args[piece->target], call->args[piece->source]}, batch};
        wrap_from_axis(&w, 0, w.sides[0].data, w.sides[1].data);
    } while ((piece++)->source < call->arg_count - 1);
}

static cleave_status wrap_cpu(const cleave_call *call) {
    wrap_pieces(call, NULL);
    return CLEAVE_OK;
}

static cleave_status wrap_cuda(const cleave_call *call) {
    gpu_batch batch = {.stream = current_stream};
    wrap_pieces(call, &batch);
    return gpu_batch_flush(&batch);
}

const cleave_kernel wrap_kernel =
    CLEAVE_KERNEL(.name = "periodic halo", .cpu = wrap_cpu, .cuda = wrap_cuda);
