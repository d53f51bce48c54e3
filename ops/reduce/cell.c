/* Finds the pieces of a cell. */
#include "ops/reduce/cell.h"

#include "core/view.h"
#include "scheduler/graph/array.h"

/* An axis that is shorter leaves too many values. */
#define SHORTEST_SEQUENCE 64

/* After a reshape a box may *stray* into other partitions. One this small is fetched, not cut. */
#define SMALLEST_CUT_BYTES (4 * KIB)

/* A broadcast axis counts as the outermost. */
static int64_t distance_along(const cleave_view *view, int axis) {
    return view->strides[axis] == 0 ? INT64_MAX : abs64(view->strides[axis]);
}

int outermost_axis(const cleave_view *view) {
    int axis = -1;
    for (int d = 0; d < view->ndim; d++)
        if (view->shape[d] > 1 &&
            (axis < 0 || distance_along(view, d) > distance_along(view, axis)))
            axis = d;
    return axis;
}

static bool strays(const cell *c, const cleave_view *view) {
    const store *s = &array_of(view)->store;
    region cells;
    bool is_exact;
    int64_t first[REGION_MAX_AXES], last[REGION_MAX_AXES];
    if (operation_has_one_memory(c->op) || view_has_repeats(view) ||
        cleave_count(*view) * cleave_dtype_size(view->dtype) <= SMALLEST_CUT_BYTES ||
        geometry_footprint(&s->geometry, view, &cells, &is_exact) != CLEAVE_OK)
        return false;
    for (int a = 0; a < cells.axes; a++) {
        first[a] = cells.axis[a].start;
        last[a] = span_last(cells.axis[a]);
    }
    return partition_find(&s->partition, first) != partition_find(&s->partition, last);
}

bool pieces_would_fetch_all(cleave_view in) {
    int64_t bytes = cleave_count(in) * cleave_dtype_size(in.dtype);
    int home = NO_HOME;
    for (cleave_part part = {0}; bytes > 0 && cleave_next_part(in, &part); home = part.device)
        bytes -= part.number > 1 && part.device != home ? SMALLEST_CUT_BYTES : 0;
    return bytes <= 0 && !view_has_repeats(&in);
}

void put_in_memory_order(terms *t) {
    const cleave_view leader = *leader_of(t);
    int axes[CLEAVE_MAX_DIMS];
    for (int d = 0; d < leader.ndim; d++) {
        for (int k = 0; leader.strides[d] < 0 && k < t->count; k++)
            t->views[k] = cleave_slice(t->views[k], d, CLEAVE_NONE, CLEAVE_NONE, -1);
        int at = d;
        for (; at > 0 && distance_along(&leader, axes[at - 1]) < distance_along(&leader, d); at--)
            axes[at] = axes[at - 1];
        axes[at] = d;
    }
    for (int k = 0; k < t->count; k++)
        t->views[k] = cleave_transpose(t->views[k], axes);
}

/* A box of a whole is read in C order if that is the order of its memory and skips no position.
 * Otherwise it is read along one axis. A GPU reads across its memory as fast as along it, so it
 * takes the last, which keeps the values in order. */
static void choose_axis(const cell *c, piece *p) {
    const cleave_view *view = &p->in;
    int innermost = -1, longest = 0, last = -1;
    bool skips = false;
    for (int d = 0; d < view->ndim; d++) {
        skips |= last >= 0 && view->shape[d] < c->whole.shape[d];
        if (view->shape[d] == 1)
            continue;
        if (innermost < 0 || distance_along(view, d) <= distance_along(view, innermost))
            innermost = d;
        longest = view->shape[d] >= view->shape[longest] ? d : longest;
        last = d;
    }
    if (!skips && innermost == last)
        return;
    int best = runtime_has_gpus(c->op->runtime) ? last : innermost;
    p->axis = view->shape[best] >= SHORTEST_SEQUENCE ? best : longest;
    p->rows =
        cleave_count(*view) / view->shape[p->axis] * ceil_div(view->shape[p->axis], SHORT_BLOCK);
    p->is_shuffled = skips || p->axis != last;
}

static cleave_status add_piece(cell *c, piece p, int home) {
    while (p.holder < c->holders.count && c->holders.items[p.holder].home != home)
        p.holder++;
    if (p.holder == c->holders.count)
        CLEAVE_TRY(VECTOR_PUSH(&c->holders, ((holder){.home = home})));
    holder *h = &c->holders.items[p.holder];
    h->rows += p.rows;
    h->most_rows = max64(h->most_rows, p.rows);
    c->is_shuffled |= p.holder < c->holders.count - 1 || p.is_shuffled;
    if (c->pieces.count > 0)
        c->is_shuffled |= p.first_index < c->pieces.items[c->pieces.count - 1].first_index;
    return VECTOR_PUSH(&c->pieces, p);
}

/* Halves a box of a whole, outermost in memory first, until each piece makes one task. */
static cleave_status add_box(cell *c, cleave_view view, int64_t first_index, int home) {
    int64_t count = cleave_count(view);
    if (count <= max64(level_task_elements(c->op, c->terms, 0, home), SHORT_BLOCK)) {
        piece p = {view, .axis = CLEAVE_ALL_AXES, first_index, ceil_div(count, LONG_BLOCK)};
        if (c->reduction->order == ORDER_BREAKS_TIES)
            choose_axis(c, &p);
        return add_piece(c, p, home);
    }
    int cut = outermost_axis(&view);
    int64_t length = view.shape[cut], grain = LONG_BLOCK / gcd64(LONG_BLOCK, count / length);
    int64_t half = length / 2 < grain ? length / 2 : round_up(length / 2, grain);
    CLEAVE_TRY(add_box(c, cleave_range(view, cut, 0, half), first_index, home));
    return add_box(c, cleave_range(view, cut, half, length),
                   first_index + half * c->first.index_strides[cut], home);
}

cleave_view one_for_each_result(const cell *c, cleave_view view) {
    for (int d = 0; d < view.ndim; d++)
        view.shape[d] = c->reduction->axes >> d & 1 ? 1 : view.shape[d];
    return view;
}

/* Along axes. A piece is shuffled if it skips positions, which other pieces then have. */
static piece piece_of(const cell *c, cleave_view view, int64_t first_index) {
    reduce_step step = c->first;
    step_choose_blocks(&step, c->reduction->axes, view.shape);
    piece p = {view, .first_index = first_index, .rows = 1};
    int64_t positions = 1;
    for (int d = 0; d < view.ndim; d++) {
        if (!(c->reduction->axes >> d & 1))
            continue;
        p.is_shuffled |= positions > 1 && view.shape[d] < c->whole.shape[d];
        p.rows *= ceil_div(view.shape[d], step_block_extent(&step, view.shape, d));
        positions *= view.shape[d];
    }
    return p;
}

static bool next_part(const cell *c, cleave_view followed, cleave_part *part) {
    return c->section ? section_next_part(c->section, part)
                      : level_next_part(c->op, followed, part);
}

/* The pieces of a cell span it, so only the reduced axes are followed. */
cleave_status cell_find_pieces(cell *c, cleave_view in, int64_t first_index) {
    unsigned axes = c->reduction->axes;
    cleave_view followed = in;
    for (int d = 0; d < in.ndim; d++)
        followed.shape[d] = axes >> d & 1 ? in.shape[d] : 1;
    for (cleave_part part = {0}; c->axis_to_cut < 0 && next_part(c, followed, &part);) {
        cleave_view view = in;
        int64_t index = first_index, positions = cleave_count(part.view);
        for (int d = 0; d < in.ndim; d++) {
            if (axes >> d & 1)
                view_narrow(&view, d, part.begin[d], part.end[d]);
            index += part.begin[d] * c->first.index_strides[d];
        }
        int cut = strays(c, &view) ? outermost_axis(&view) : -1;
        if (cut >= 0 && axes >> cut & 1) {
            int64_t half = view.shape[cut] / 2;
            CLEAVE_TRY(cell_find_pieces(c, cleave_range(view, cut, 0, half), index));
            CLEAVE_TRY(cell_find_pieces(c, cleave_range(view, cut, half, view.shape[cut]),
                                        index + half * c->first.index_strides[cut]));
        } else if (c->first.axis == CLEAVE_ALL_AXES) {
            CLEAVE_TRY(add_box(c, view, index, part.device));
        } else {
            /* A single row is no larger than its partial results. */
            c->axis_to_cut = positions > 1 ? cut : -1;
            CLEAVE_TRY(add_piece(c, piece_of(c, view, index), part.device));
        }
    }
    return CLEAVE_OK;
}
