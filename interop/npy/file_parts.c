/* Moves a rank's own partitions to or from a file. */
#include "interop/npy/file_parts.h"

#include "core/strided.h"
#include "ops/base/tiling.h"
#include "ranks/section.h"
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
    const int64_t *corner; /* of the part that is being cut into pieces */
    atomic_bool has_failed;
    packed_error error; /* the first, written by whoever set that */
} mover;

typedef struct piece {
    mover *mover;
    int64_t begin[CLEAVE_MAX_DIMS];
} piece;

/* A run spans the last axes, as far as the piece has the whole of them, and part of one more. */
static cleave_status move_runs(const piece *p, const cleave_buffer *part, char *dense) {
    const mover *m = p->mover;
    int64_t run = 1;
    for (int d = part->ndim - 1; d >= 0; d--) {
        run *= part->shape[d];
        if (part->shape[d] < m->whole.shape[d])
            break;
    }
    for (int64_t at = 0; at < part->count; at += run) {
        int64_t first = 0, pitch = 1, rest = at;
        for (int d = part->ndim - 1; d >= 0; rest /= part->shape[d], pitch *= m->whole.shape[d--])
            first += (p->begin[d] + rest % part->shape[d]) * pitch;
        CLEAVE_TRY(m->move_run(m->context, first, run, dense + at * part->item_size));
    }
    return CLEAVE_OK;
}

static cleave_status move_box(const piece *p, const cleave_buffer *part) {
    if (part->contiguous)
        return move_runs(p, part, part->data);
    char *dense = malloc((size_t)(part->count * part->item_size));
    if (!dense)
        return out_of_memory();
    if (p->mover->mode == CLEAVE_IN)
        strided_pack(dense, part);
    cleave_status status = move_runs(p, part, dense);
    if (status == CLEAVE_OK && p->mover->mode == CLEAVE_OUT)
        strided_unpack(part, dense);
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
    for (int d = 0; d < tile->view.ndim; d++)
        p.begin[d] = p.mover->corner[d] + tile->begin[d];
    return dispatch_submit(
        op->runtime,
        &(submission){.waiter = "using a file",
                      .task = CLEAVE_TASK(.kernel = p.mover->mode == CLEAVE_IN ? &writer : &reader,
                                          .on_host = true, .home_range = on_device(tile->device),
                                          .group = op->group, CLEAVE_PARAMS(p),
                                          CLEAVE_ARGS({tile->view, p.mover->mode}))},
        NULL);
}

static cleave_status submit_pieces(const operation *op, mover *m, const cleave_part *part) {
    m->corner = part->begin;
    int64_t most = max64(LARGEST_PIECE / cleave_dtype_size(m->whole.dtype), 1);
    return tile_each_of_at_most(op, &part->view, most, submit_piece, m);
}

/* A refusal may be this rank's alone. It is agreed on afterwards, so the section is not told. */
static cleave_status submit_own_pieces(const operation *op, mover *m) {
    if (!section_can_write(&m->whole))
        return submit_pieces(op, m, &(cleave_part){.view = m->whole});
    CLEAVE_TRY(operation_check_view_size(op, &m->whole));
    const section_use use = {m->whole, m->mode};
    section s;
    CLEAVE_TRY(section_begin(
        &s, op->runtime,
        &(section_plan){"using a file", op->group, &m->whole, &use, 1, .is_on_host = true}));
    cleave_status status = section_check_not_held(&s, CLEAVE_OK);
    for (cleave_part part = {0}; status == CLEAVE_OK && section_next_part(&s, &part);)
        status = submit_pieces(op, m, &part);
    CLEAVE_TRY(section_end(&s, CLEAVE_OK));
    return status;
}

cleave_status file_parts_move(cleave_view view, cleave_mode mode, run_mover move_run,
                              void *context) {
    if (cleave_count(view) * cleave_dtype_size(view.dtype) == 0)
        return CLEAVE_OK;
    mover m = {view, mode, move_run, context};
    operation op;
    CLEAVE_TRY(operation_begin(&op, &view, 1, NULL));
    packed_error refusal;
    error_pack(submit_own_pieces(&op, &m), &refusal);
    CLEAVE_TRY(operation_wait(&op));
    return cleave_agree(op.runtime, error_unpack(m.has_failed ? &m.error : &refusal));
}
