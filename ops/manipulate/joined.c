/* Splits a joined array where its pieces are split. */
#include "ops/manipulate/joined.h"

#include "core/shape.h"
#include "core/view.h"
#include "ops/base/frame.h"
#include "scheduler/graph/runtime.h"

/* Every later operation pays for each part, and moving less than this once costs about as much. */
#define SMALLEST_KEPT_PART (64 * KIB)
#define PARTS_ALWAYS_KEPT_PER_DEVICE 4

typedef VECTOR(cleave_share) share_list;

int first_cut_axis(cleave_view view) {
    cleave_part first = {0};
    if (view_is_regular(&view) && cleave_next_part(view, &first))
        for (int d = 0; d < view.ndim; d++)
            if (first.end[d] < view.shape[d])
                return d;
    return -1;
}

/* Neighbours on one device are one share, which a piece without a home joins too. */
static cleave_status add_share(share_list *shares, int home, int64_t length) {
    const cleave_share share = {home, length, NULL};
    if (shares->count == 0)
        return VECTOR_PUSH(shares, share);
    cleave_share *last = &shares->items[shares->count - 1];
    if (last->device != home && last->device >= 0 && home >= 0)
        return VECTOR_PUSH(shares, share);
    last->device = last->device < 0 ? home : last->device;
    last->length += length;
    return CLEAVE_OK;
}

static cleave_status add_shares_of(share_list *shares, cleave_view piece, int axis) {
    for (int d = 0; d < piece.ndim; d++)
        piece.shape[d] = d == axis ? piece.shape[d] : 1;
    for (cleave_part part = {0}; cleave_next_part(piece, &part);)
        CLEAVE_TRY(add_share(shares, part.device, part.end[axis] - part.begin[axis]));
    return CLEAVE_OK;
}

/* Leaves the list empty if it would have more than `most` shares, no home, or all the repeats on
 * one device. */
static cleave_status list_shares(joined_pieces pieces, int64_t most, share_list *shares) {
    for (int64_t repeat = 0; repeat < pieces.repeats; repeat++) {
        for (int i = 0; i < pieces.count && shares->count <= most; i++)
            CLEAVE_TRY(add_shares_of(shares, pieces.views[i], pieces.axis));
        if (shares->count > most ||
            (shares->count == 1 && (shares->items[0].device < 0 || pieces.repeats > 1))) {
            shares->count = 0;
            break;
        }
    }
    return CLEAVE_OK;
}

static const cleave_view *largest_piece(joined_pieces pieces) {
    const cleave_view *largest = pieces.views;
    for (int i = 1; i < pieces.count; i++)
        if (cleave_count(pieces.views[i]) > cleave_count(*largest))
            largest = &pieces.views[i];
    return largest;
}

/* A view of the result's shape that is cut where the piece is, along `cut` alone. */
static cleave_view stretched(cleave_view piece, int cut, const cleave_array_spec *spec) {
    for (int d = 0; d < piece.ndim; d++)
        piece.shape[d] = d == cut ? piece.shape[d] : 1;
    return cleave_broadcast(piece, spec->ndim, spec->shape);
}

cleave_status joined_output(operation *op, cleave_view *out, cleave_array_spec spec,
                            joined_pieces pieces) {
    int64_t bytes;
    CLEAVE_TRY(shape_check(spec.ndim, spec.shape, cleave_dtype_size(spec.dtype), &bytes));
    const cleave_view *largest = largest_piece(pieces);
    if (!out || out->array || bytes == 0 || !view_is_regular(largest) ||
        operation_has_one_memory(op))
        return operation_output(op, out, &spec, NULL);
    CLEAVE_TRY(operation_check_size(op->runtime, spec.ndim, spec.shape, spec.dtype));
    int cut = first_cut_axis(*largest);
    if (cut >= 0 && cut != pieces.axis) {
        cleave_view like = stretched(*largest, cut, &spec);
        return operation_output(op, out, &spec, &like);
    }
    /* Copies of what lies on one device are spread, since that device alone would hold them all. */
    share_list shares = {0};
    int64_t most = max64(bytes / SMALLEST_KEPT_PART,
                         PARTS_ALWAYS_KEPT_PER_DEVICE * (int64_t)runtime_scope(op->runtime).count);
    cleave_status status =
        cut < 0 && pieces.count == 1 ? CLEAVE_OK : list_shares(pieces, most, &shares);
    if (shares.count > 0)
        spec.layout =
            (cleave_layout){.axis = pieces.axis, .parts = shares.count, .shares = shares.items};
    if (status == CLEAVE_OK)
        status = operation_output(op, out, &spec, NULL);
    VECTOR_FREE(&shares);
    return status;
}
