/* Moves a rank's own partitions to or from a file. */
#include "interop/npy/file_parts.h"

#include "core/strided.h"
#include "ops/base/tiling.h"
#include "runtime/dispatch.h"

#include <cleave/ranks.h>

#include <stdatomic.h>

/* A piece that does not lie densely in memory is copied through a buffer of its size. */
#define LARGEST_PIECE (16 * MIB)

typedef struct mover {
    cleave_view whole;
    cleave_mode mode;
    run_mover move_run;
    void *context;
    atomic_bool has_failed;
    packed_error error; /* the first, written by whoever set that */
} mover;

typedef struct piece {
    mover *mover;
    int64_t begin[CLEAVE_MAX_DIMS];
} piece;

/* A run spans the last axes, as far as the piece has the whole of them, and part of one more. */
static cleave_status move_runs(const piece *p, const cleave_buffer *box, char *dense) {
    const mover *m = p->mover;
    int64_t run = 1;
    for (int d = box->ndim - 1; d >= 0; d--) {
        run *= box->shape[d];
        if (box->shape[d] < m->whole.shape[d])
            break;
    }
    for (int64_t at = 0; at < box->count; at += run) {
        int64_t first = 0, pitch = 1, rest = at;
        for (int d = box->ndim - 1; d >= 0; rest /= box->shape[d], pitch *= m->whole.shape[d--])
            first += (p->begin[d] + rest % box->shape[d]) * pitch;
        CLEAVE_TRY(m->move_run(m->context, first, run, dense + at * box->item_size));
    }
    return CLEAVE_OK;
}

static cleave_status move_box(const piece *p, const cleave_buffer *box) {
    if (box->contiguous)
        return move_runs(p, box, box->data);
    char *dense = malloc((size_t)(box->count * box->item_size));
    if (!dense)
        return out_of_memory();
    if (p->mover->mode == CLEAVE_IN)
        strided_pack(dense, box);
    cleave_status status = move_runs(p, box, dense);
    if (status == CLEAVE_OK && p->mover->mode == CLEAVE_OUT)
        strided_unpack(box, dense);
    free(dense);
    return status;
}

static cleave_status move_piece(const cleave_call *call) {
    const piece *p = call->params;
    cleave_status status = p->mover->has_failed ? CLEAVE_OK : move_box(p, &call->args[0]);
    if (status != CLEAVE_OK && !atomic_exchange(&p->mover->has_failed, true))
        error_pack(status, &p->mover->error);
    return CLEAVE_OK;
}

/* The tasks point to the caller's stack, so one that could not be waited for is refused. */
static cleave_status submit_piece(const operation *op, const cleave_part *tile, void *context) {
    static const cleave_kernel reader = CLEAVE_KERNEL(.name = "read file", .cpu = move_piece);
    static const cleave_kernel writer = CLEAVE_KERNEL(.name = "write file", .cpu = move_piece);
    piece p = {context};
    memcpy(p.begin, tile->begin, sizeof p.begin);
    return dispatch_submit(
        op->runtime,
        &(submission){.waiter = "using a file",
                      .task = CLEAVE_TASK(.kernel = p.mover->mode == CLEAVE_IN ? &writer : &reader,
                                          .on_host = true, .home_range = on_device(tile->device),
                                          .group = op->group, CLEAVE_PARAMS(p),
                                          CLEAVE_ARGS({tile->view, p.mover->mode}))},
        NULL);
}

cleave_status file_parts_move(cleave_view view, cleave_mode mode, run_mover move_run,
                              void *context) {
    int64_t item_size = cleave_dtype_size(view.dtype);
    if (cleave_count(view) * item_size == 0)
        return CLEAVE_OK;
    mover m = {view, mode, move_run, context};
    operation op;
    CLEAVE_TRY(operation_begin(&op, &view, 1, NULL));
    packed_error refusal;
    error_pack(
        tile_each_of_at_most(&op, &view, max64(LARGEST_PIECE / item_size, 1), submit_piece, &m),
        &refusal);
    CLEAVE_TRY(operation_wait(&op));
    return cleave_agree(op.runtime, error_unpack(m.has_failed ? &m.error : &refusal));
}
