/* Rearranges the axes of a frame to suit one of its arrays. */
#include "ops/base/frame.h"

#include "core/view.h"
#include "scheduler/graph/array.h"

#define MOST_BOXES 64
#define BOXES_PER_PART 4
/* A task for less than this costs more than moving the bytes. */
#define SHRED_BYTES (64 * KIB)

static const geometry *geometry_of(const cleave_view *view) {
    return &array_of(view)->store.geometry;
}

static bool find_footprint(const cleave_view *view, region *footprint, bool *is_exact) {
    return view->array && cleave_count(*view) * cleave_dtype_size(view->dtype) > 0 &&
           geometry_footprint(geometry_of(view), view, footprint, is_exact) == CLEAVE_OK;
}

bool view_is_regular(const cleave_view *view) {
    region footprint;
    bool is_regular;
    if (!find_footprint(view, &footprint, &is_regular))
        return true;
    const geometry *g = geometry_of(view);
    for (int d = 0; d < view->ndim && is_regular; d++) {
        if (view->shape[d] == 1 || view->strides[d] == 0)
            continue;
        int a = 0;
        while (g->pitch[a] > abs64(view->strides[d]))
            a++;
        /* A record's bytes are never cut, so their arrangement does not matter. */
        is_regular = a >= g->ndim || footprint.axis[a].count == view->shape[d];
    }
    return is_regular;
}

bool view_is_in_shreds(const cleave_view *view) {
    if (view_is_regular(view))
        return false;
    int64_t most = max64(BOXES_PER_PART * partition_count(&array_of(view)->store.partition),
                         cleave_count(*view) * cleave_dtype_size(view->dtype) / SHRED_BYTES);
    for (cleave_part part = {0}; cleave_next_part(*view, &part);)
        if (part.number > most)
            return true;
    return false;
}

bool is_unalignable(const cleave_view *view) {
    int64_t bits = view->offset;
    for (int d = 0; d < view->ndim; d++)
        bits |= view->shape[d] > 1 ? view->strides[d] : 0;
    region footprint;
    bool is_exact;
    return bits % cleave_dtype_alignment(view->dtype) != 0 &&
           find_footprint(view, &footprint, &is_exact) && !is_exact;
}

static void remove_axis(cleave_view *view, int axis) {
    for (int d = axis; d + 1 < view->ndim; d++) {
        view->shape[d] = view->shape[d + 1];
        view->strides[d] = view->strides[d + 1];
    }
    view->ndim--;
}

static void swap_with_next(cleave_view *view, int axis) {
    int64_t length = view->shape[axis], stride = view->strides[axis];
    view->shape[axis] = view->shape[axis + 1];
    view->strides[axis] = view->strides[axis + 1];
    view->shape[axis + 1] = length;
    view->strides[axis + 1] = stride;
}

static void merge_with_next(cleave_view *view, int axis) {
    view->shape[axis + 1] *= view->shape[axis];
    remove_axis(view, axis);
}

/* Every other column of whole rows has one stride, but would then count as all their columns. */
static bool can_merge_with_next(const cleave_view *view, int axis) {
    region before, after;
    bool is_exact, has_cells = find_footprint(view, &before, &is_exact);
    if (view->strides[axis] != view->strides[axis + 1] * view->shape[axis + 1])
        return false;
    cleave_view merged = *view;
    merge_with_next(&merged, axis);
    return !has_cells ||
           (find_footprint(&merged, &after, &is_exact) && region_equal(&before, &after));
}

void frame_simplify(frame *f, int leader) {
    cleave_view *lead = &f->views[leader], *end = f->views + f->count;
    for (int d = lead->ndim - 1; d >= 0; d--) {
        bool is_single = lead->shape[d] == 1, is_backwards = lead->strides[d] < 0;
        for (cleave_view *v = f->views; v < end; v++) {
            if (is_single) {
                remove_axis(v, d);
            } else if (is_backwards) {
                v->offset += v->strides[d] * (v->shape[d] - 1);
                v->strides[d] = -v->strides[d];
            }
        }
    }
    for (int sorted = 1; sorted < lead->ndim; sorted++)
        for (int d = sorted - 1; d >= 0 && lead->strides[d] < lead->strides[d + 1]; d--)
            for (cleave_view *v = f->views; v < end; v++)
                swap_with_next(v, d);
    for (int d = lead->ndim - 2; d >= 0; d--) {
        bool can_merge = true;
        for (const cleave_view *v = f->views; v < end && can_merge; v++)
            can_merge = can_merge_with_next(v, d);
        for (cleave_view *v = f->views; v < end && can_merge; v++)
            merge_with_next(v, d);
    }
}

typedef struct unfolding {
    int leader, boxes;
    frame_visitor visit; /* NULL to count the boxes */
    void *context;
} unfolding;

/* How the leader runs across the end of one axis of its array. All in bytes, within a row. */
typedef struct crossing {
    int axis; /* the outermost of the frame's that moves within the row */
    int64_t row, start, step, inner_reach;
} crossing;

static bool find_crossing(const cleave_view *lead, crossing *c) {
    const geometry *g = geometry_of(lead);
    for (int a = g->ndim - 1; a > 0; a--) {
        *c = (crossing){.row = g->pitch[a - 1], .start = lead->offset % g->pitch[a - 1]};
        int64_t reach = 0;
        for (int d = lead->ndim - 1; d >= 0; d--) {
            if (lead->shape[d] == 1 || lead->strides[d] % c->row == 0)
                continue;
            c->axis = d;
            c->step = lead->strides[d] % c->row;
            c->inner_reach = reach;
            reach += c->step * (lead->shape[d] - 1);
        }
        if (c->start + reach >= c->row)
            return true;
    }
    return false;
}

/* How many steps from the `at`th stay within its row, or one that does not. */
static int64_t steps_in_row(const crossing *c, int64_t at) {
    int64_t room = c->row - 1 - c->inner_reach - (c->start + at * c->step) % c->row;
    return max64(room, 0) / c->step + 1;
}

static cleave_status unfold(unfolding *u, frame *f);

/* Goes on with [begin, end) of an axis, as rows of `period` elements unless that is 0. The
 * views are changed and put back, since a copy at each depth would overflow a small stack. */
static cleave_status unfold_range(unfolding *u, frame *f, int axis, int64_t begin, int64_t end,
                                  int64_t period) {
    if (begin == end)
        return CLEAVE_OK;
    const int64_t length = f->views->shape[axis];
    for (cleave_view *v = f->views; v < f->views + f->count; v++) {
        view_narrow(v, axis, begin, end);
        if (period == 0)
            continue;
        v->shape[v->ndim] = (end - begin) / period;
        v->strides[v->ndim] = v->strides[axis] * period;
        v->shape[axis] = period;
        for (int d = v->ndim++ - 1; d >= axis; d--)
            swap_with_next(v, d);
    }
    const cleave_status status = unfold(u, f);
    for (cleave_view *v = f->views; v < f->views + f->count; v++) {
        if (period != 0)
            remove_axis(v, axis);
        v->offset -= begin * v->strides[axis];
        v->shape[axis] = length;
    }
    return status;
}

static cleave_status unfold(unfolding *u, frame *f) {
    const cleave_view *lead = &f->views[u->leader];
    crossing c;
    if (!find_crossing(lead, &c)) {
        u->boxes++;
        return u->visit ? u->visit(f, u->context) : CLEAVE_OK;
    }
    /* After `period` steps the leader is back at the same place in a later row. */
    int64_t length = lead->shape[c.axis], period = c.row / gcd64(c.row, c.step);
    int64_t head = c.start < c.step ? 0 : steps_in_row(&c, 0);
    if (length - head >= 2 * period && lead->ndim < CLEAVE_MAX_DIMS) {
        int64_t tail = length - (length - head) % period;
        CLEAVE_TRY(unfold_range(u, f, c.axis, 0, head, 0));
        CLEAVE_TRY(unfold_range(u, f, c.axis, head, tail, period));
        return unfold_range(u, f, c.axis, tail, length, 0);
    }
    for (int64_t begin = 0, end; begin < length && u->boxes <= MOST_BOXES; begin = end) {
        end = min64(begin + steps_in_row(&c, begin), length);
        CLEAVE_TRY(unfold_range(u, f, c.axis, begin, end, 0));
    }
    return CLEAVE_OK;
}

cleave_status frame_unfold(frame *f, int leader, frame_visitor visit, void *context) {
    unfolding trial = {.leader = leader};
    CLEAVE_TRY(unfold(&trial, f));
    if (trial.boxes > MOST_BOXES)
        return visit(f, context);
    return unfold(&(unfolding){leader, 0, visit, context}, f);
}
