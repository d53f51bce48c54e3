/* Cuts an operation's work into tiles. */
#include "ops/base/tiling.h"

#include "core/view.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

/* Below this, a task costs more than another core gains. */
#define SMALLEST_SHARED_BYTES (512 * KIB)
#define TASKS_PER_CORE 4

typedef struct tiler {
    const operation *op;
    unsigned uncut_axes;
    tile_visitor visit;
    void *context;
} tiler;

/* The outermost in memory, which leaves the longest runs. -1 if the tile cannot be cut. */
static int axis_to_cut(const cleave_view *tile, unsigned uncut_axes) {
    int best = -1;
    for (int d = 0; d < tile->ndim; d++)
        if (tile->shape[d] > 1 && !(uncut_axes >> d & 1) &&
            (best < 0 || abs64(tile->strides[d]) > abs64(tile->strides[best])))
            best = d;
    return best;
}

static cleave_status cut_and_visit(const tiler *t, const cleave_part *tile, int64_t most_elements) {
    int axis = axis_to_cut(&tile->view, t->uncut_axes);
    int64_t count = cleave_count(tile->view);
    if (axis < 0 || count <= most_elements) {
        cleave_status status = t->visit(t->op, tile, t->context);
        if (status != CLEAVE_ERR_MEMORY || axis < 0 || !admit_refused_for_size())
            return status;
        most_elements = count / 2;
    }
    int64_t length = tile->view.shape[axis];
    int64_t pieces = ceil_div(length, max64(most_elements / (count / length), 1));
    for (int64_t i = 0; i < pieces; i++) {
        int64_t begin = even_cut(length, pieces, i), end = even_cut(length, pieces, i + 1);
        cleave_part piece = *tile;
        view_narrow(&piece.view, axis, begin, end);
        piece.begin[axis] = tile->begin[axis] + begin;
        piece.end[axis] = tile->begin[axis] + end;
        CLEAVE_TRY(cut_and_visit(t, &piece, most_elements));
    }
    return CLEAVE_OK;
}

/* Every element will be touched. The caller's own memory may be a mapped file of any size. */
static cleave_status check_size(const operation *op, const cleave_view *leader) {
    if (array_of(leader)->lender || view_has_repeats(leader))
        return CLEAVE_OK;
    return operation_check_size(op->runtime, leader->ndim, leader->shape, leader->dtype);
}

cleave_status tile_each(const operation *op, const cleave_view *leader, int64_t bytes_per_element,
                        unsigned uncut_axes, tile_visitor visit, void *context) {
    CLEAVE_TRY(check_size(op, leader));
    bytes_per_element = max64(bytes_per_element, 1);
    tiler t = {op, uncut_axes, visit, context};
    for (cleave_part part = {0}; cleave_next_part(*leader, &part);) {
        int64_t most = operation_task_bytes(op) / bytes_per_element;
        int64_t concurrency = operation_concurrency(op, part.device);
        if (concurrency > 1)
            most = min64(most, max64(ceil_div(cleave_count(*leader), concurrency * TASKS_PER_CORE),
                                     SMALLEST_SHARED_BYTES / bytes_per_element));
        CLEAVE_TRY(cut_and_visit(&t, &part, max64(most, 1)));
    }
    return CLEAVE_OK;
}

cleave_status tile_each_of_at_most(const operation *op, const cleave_view *leader, int64_t most,
                                   tile_visitor visit, void *context) {
    CLEAVE_TRY(check_size(op, leader));
    for (cleave_part part = {0}; cleave_next_part(*leader, &part);)
        CLEAVE_TRY(cut_and_visit(&(tiler){op, 0, visit, context}, &part, most));
    return CLEAVE_OK;
}

cleave_view tile_of(cleave_view view, const cleave_part *tile) {
    for (int d = 0; d < tile->view.ndim; d++)
        view_narrow(&view, d, tile->begin[d], tile->end[d]);
    return view;
}

static cleave_status submit_mapped_tile(const operation *op, const cleave_part *tile,
                                        void *context) {
    const mapping *m = context;
    cleave_arg args[1 + MAP_MAX_INPUTS] = {cleave_out(tile->view)};
    for (int i = 0; i < m->input_count; i++)
        args[1 + i] = cleave_in(tile_of(m->inputs[i], tile));
    return operation_submit(op,
                            CLEAVE_TASK(.kernel = m->kernel, .args = args,
                                        .arg_count = 1 + m->input_count, .params = m->params,
                                        .params_size = m->params_size, .home = tile_home(tile)));
}

cleave_status tile_mapping(const operation *op, mapping *m) {
    int64_t bytes_per_element = cleave_dtype_size(m->out.dtype);
    for (int i = 0; i < m->input_count; i++)
        bytes_per_element += cleave_dtype_size(m->inputs[i].dtype);
    return tile_each(op, &m->out, bytes_per_element, 0, submit_mapped_tile, m);
}
