/* Checks a launch's cuts, and works out the cells that each gives to a task. */
#include "ops/lowering/cut.h"

#include "core/options.h"
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/number.h"
#include "scheduler/graph/array.h"
#include "scheduler/graph/task.h"

#include <inttypes.h>

/* No array is long enough for a wider halo, and sums of this and a length cannot overflow. */
#define WIDEST_HALO ((int64_t)1 << 60)

static cleave_status read_widths(const cleave_cut *given, int d, axis_cut *axis) {
    if (given->before[d] < 0 || given->after[d] < 0)
        return FAIL(CLEAVE_ERR_INVALID, "its halo is negative along axis %d", d);
    axis->before = given->halo + min64(given->before[d], WIDEST_HALO);
    axis->after = given->halo + min64(given->after[d], WIDEST_HALO);
    axis->boundary = given->boundaries[d] ? given->boundaries[d] : given->boundary;
    if ((unsigned)axis->boundary > CLEAVE_GHOST_CELLS)
        return FAIL(CLEAVE_ERR_INVALID, "%d is no kind of boundary", (int)axis->boundary);
    return CLEAVE_OK;
}

static cleave_status read_ratio(const cleave_cut *given, int d, axis_cut *axis) {
    bool has_own = given->finer_along[d] || given->coarser_along[d];
    int64_t finer = has_own ? given->finer_along[d] : given->finer;
    int64_t coarser = has_own ? given->coarser_along[d] : given->coarser;
    if (finer < 0 || coarser < 0 || (finer > 1 && coarser > 1))
        return FAIL(CLEAVE_ERR_INVALID,
                    "along axis %d it can be finer or coarser by a ratio of 1 or more, not both",
                    d);
    axis->finer = max64(finer, 1);
    axis->coarser = max64(coarser, 1);
    return CLEAVE_OK;
}

static cleave_status read_axes(const cleave_cut *given, argument_cut *c) {
    const cleave_view *view = &c->arg.view;
    for (int d = 0; d < view->ndim; d++) {
        axis_cut *axis = &c->rule.axes[d];
        CLEAVE_TRY(read_widths(given, d, axis));
        CLEAVE_TRY(read_ratio(given, d, axis));
        bool has_halo = axis->before > 0 || axis->after > 0;
        if (!has_halo || (view->shape[d] == 0 && axis->boundary == CLEAVE_PERIODIC))
            axis->boundary = CLEAVE_CLIPPED;
        c->has_halo |= has_halo;
        c->has_ratio |= axis->finer > 1 || axis->coarser > 1;
        c->is_periodic |= axis->boundary == CLEAVE_PERIODIC;
    }
    for (int d = view->ndim; d < CLEAVE_MAX_DIMS; d++)
        if (given->before[d] || given->after[d] || given->finer_along[d] || given->coarser_along[d])
            return FAIL(CLEAVE_ERR_INVALID, "its cut names axis %d, but it has %d dimensions", d,
                        view->ndim);
    return CLEAVE_OK;
}

static cleave_status read_kind(const cleave_cut *given, argument_cut *c) {
    bool is_whole = given->whole || (c->arg.flags & ARG_SHARED), is_over = c->arg.flags & ARG_OVER;
    bool is_ragged = given->offsets != NULL;
    if (c->has_halo && (c->arg.mode != CLEAVE_IN || is_whole || is_over))
        return FAIL(CLEAVE_ERR_INVALID, "only an input that is cut can have a halo");
    if (is_whole + is_over + is_ragged + given->is_offsets + (c->has_halo || c->has_ratio) > 1)
        return FAIL(
            CLEAVE_ERR_INVALID,
            "it can be only one of: whole, cleave_over, ragged, offsets, or cut with a halo "
            "or a ratio");
    if (given->is_offsets && c->arg.mode != CLEAVE_IN)
        return FAIL(CLEAVE_ERR_INVALID, "tasks share offsets, so those can only be an input");
    if (c->is_periodic && (c->arg.flags & ARG_FOR_CHILDREN))
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "children cannot be given a periodic halo");
    c->rule.kind = is_whole            ? CUT_WHOLE
                   : is_over           ? CUT_OVER
                   : is_ragged         ? CUT_RAGGED
                   : given->is_offsets ? CUT_OFFSETS
                                       : CUT_BOXES;
    c->arg.flags |= is_whole ? ARG_SHARED : 0;
    c->offsets = given->offsets;
    return CLEAVE_OK;
}

/* The axis of the array along which a stride of a view moves. */
static int axis_of_stride(const geometry *g, int64_t stride) {
    int a = 0;
    while (a + 1 < g->axes && g->pitch[a] > abs64(stride))
        a++;
    return a;
}

/* Whether the view, with its ghost cells if they count, stays inside each axis of its array. A
 * view that runs across rows is held against the array as one long axis. */
static bool stays_inside(const argument_cut *c, const geometry *g, bool has_ghosts) {
    const cleave_view *view = &c->arg.view;
    int64_t low[REGION_MAX_AXES], high[REGION_MAX_AXES];
    geometry_locate(g, view->offset, low);
    memcpy(high, low, sizeof high);
    for (int d = 0; d < view->ndim; d++) {
        bool counts = has_ghosts && c->rule.axes[d].boundary == CLEAVE_GHOST_CELLS;
        int a = axis_of_stride(g, view->strides[d]);
        int64_t step = view->strides[d] / g->pitch[a];
        int64_t back = counts ? c->rule.axes[d].before : 0;
        int64_t on = view->shape[d] - 1 + (counts ? c->rule.axes[d].after : 0);
        if (step != 0 && max64(back, on) > g->extent[a] / abs64(step))
            return false;
        low[a] -= step > 0 ? back * step : on * -step;
        high[a] += step > 0 ? on * step : back * -step;
    }
    for (int a = 0; a < g->axes; a++) {
        int64_t padding = a < g->ndim ? array_padding(array_of(view)) : 0;
        if (low[a] < padding || high[a] >= g->extent[a] - padding)
            return false;
    }
    return true;
}

static cleave_status check_ghost_cells(const argument_cut *c) {
    const cleave_view *view = &c->arg.view;
    bool has_ghosts = false;
    for (int d = 0; d < view->ndim; d++)
        has_ghosts |= c->rule.axes[d].boundary == CLEAVE_GHOST_CELLS;
    if (!has_ghosts || cleave_count(*view) * cleave_dtype_size(view->dtype) == 0)
        return CLEAVE_OK;
    const geometry *g = &array_of(view)->store.geometry;
    const geometry flat = {.axes = 1, .extent = {geometry_bytes(g)}, .pitch = {1}};
    if (stays_inside(c, stays_inside(c, g, false) ? g : &flat, true))
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INDEX,
                "its halo of ghost cells reaches outside array '%s'; pass a view of the inside",
                cleave_name_of(*view));
}

cleave_status cut_read(const cleave_arg *given, argument_cut *c) {
    cleave_cut cut;
    CLEAVE_TRY(options_read(&cut, sizeof cut, given->flags & ARG_HAS_CUT ? given->cut : NULL,
                            "cleave_cut"));
    if (cut.halo < 0 || given->halo < 0)
        return FAIL(CLEAVE_ERR_INVALID, "its halo is negative");
    cut.halo = min64(cut.halo, WIDEST_HALO) + min64(given->halo, WIDEST_HALO);
    c->arg = *given;
    c->arg.flags &= ~(uint32_t)ARG_HAS_CUT;
    c->arg.halo = c->arg.reserved[0] = 0;
    c->has_halo = cut.halo > 0;
    c->has_ratio = c->is_periodic = false;
    CLEAVE_TRY(read_axes(&cut, c));
    CLEAVE_TRY(read_kind(&cut, c));
    return check_ghost_cells(c);
}

bool cut_names_cells(const argument_cut *c) {
    return !(c->arg.flags & ARG_SCRATCH) && c->rule.kind != CUT_OVER;
}

static bool is_cut_along(const cleave_view *leader, const box *part, int d) {
    return d < leader->ndim && part->end[d] - part->begin[d] < leader->shape[d];
}

static bool is_divided(int64_t shorter, int64_t longer, int64_t ratio) {
    return shorter == longer / ratio || shorter == ceil_div(longer, ratio);
}

bool cut_length_fits(const argument_cut *c, int axis, int64_t leaders) {
    const cleave_view *view = &c->arg.view;
    if (axis >= view->ndim) /* all the tasks of those rows read it */
        return axis > 0 && c->rule.kind != CUT_BOXES && c->arg.mode == CLEAVE_IN;
    if (axis == 0 && c->rule.kind != CUT_BOXES)
        return c->rule.kind == CUT_RAGGED || view->shape[0] - 1 == leaders;
    return c->rule.axes[axis].finer > 1
               ? is_divided(leaders, view->shape[axis], c->rule.axes[axis].finer)
               : is_divided(view->shape[axis], leaders, c->rule.axes[axis].coarser);
}

static cleave_status check_offsets(const cleave_view *offsets, const cleave_view *leader) {
    CLEAVE_TRY(view_check(offsets));
    if (array_of(offsets)->runtime != array_of(leader)->runtime)
        return FAIL(CLEAVE_ERR_INVALID, "its offsets belong to another runtime");
    if (number_is_integer(number_type_of(offsets->dtype)) && offsets->ndim == 1 &&
        offsets->shape[0] - 1 == leader->shape[0])
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID,
                "its offsets must be integers, one more than the leader's %" PRId64
                " rows, but '%s' is %s of shape %s",
                leader->shape[0], cleave_name_of(*offsets), cleave_dtype_name(offsets->dtype),
                shape_format(offsets->ndim, offsets->shape).text);
}

static const char *advice_on_length(const argument_cut *c) {
    return c->has_ratio                  ? "that does not match its ratio"
           : c->rule.kind == CUT_OFFSETS ? "offsets are one more than the rows"
                                         : "wrap it in cleave_shared to pass it whole";
}

/* The first axis is checked even when it is not cut, so that a mistake shows on one device too. */
cleave_status cut_check_shape(const argument_cut *c, const cleave_view *leader, const box *first) {
    const cleave_view *view = &c->arg.view;
    if (c->rule.kind == CUT_WHOLE || c->rule.kind == CUT_OVER)
        return CLEAVE_OK;
    if (c->rule.kind != CUT_BOXES && leader->ndim == 0)
        return FAIL(CLEAVE_ERR_INVALID, "it is cut by rows, but the leader has no axis");
    for (int d = 0; d < leader->ndim; d++)
        if ((d == 0 || is_cut_along(leader, first, d)) && !cut_length_fits(c, d, leader->shape[d]))
            return FAIL(CLEAVE_ERR_INVALID,
                        "shape %s cannot be cut like shape %s along axis %d; %s",
                        shape_format(view->ndim, view->shape).text,
                        shape_format(leader->ndim, leader->shape).text, d, advice_on_length(c));
    return c->rule.kind == CUT_RAGGED ? check_offsets(c->offsets, leader) : CLEAVE_OK;
}

bool cuts_are_alike(const argument_cut *a, const argument_cut *b) {
    if (!view_equal(&a->arg.view, &b->arg.view) || a->rule.kind != b->rule.kind ||
        (a->rule.kind == CUT_RAGGED && !view_equal(a->offsets, b->offsets)))
        return false;
    for (int d = 0; d < a->arg.view.ndim; d++) {
        const axis_cut *x = &a->rule.axes[d], *y = &b->rule.axes[d];
        if (x->before != y->before || x->after != y->after || x->boundary != y->boundary ||
            x->finer != y->finer || x->coarser != y->coarser)
            return false;
    }
    return true;
}

void cut_raise_steps(const argument_cut *c, const cleave_view *leader, int64_t *steps) {
    if (!c->has_ratio || c->arg.mode == CLEAVE_IN)
        return;
    for (int d = 0; d < min64(leader->ndim, c->arg.view.ndim); d++) {
        int64_t factor = c->rule.axes[d].coarser / gcd64(c->rule.axes[d].coarser, steps[d]);
        int64_t length = max64(leader->shape[d], 1);
        steps[d] = factor > length / steps[d] ? length : steps[d] * factor;
    }
}

cleave_view cut_reach(const argument_cut *c) {
    box reach;
    for (int d = 0; d < c->arg.view.ndim; d++) {
        bool has_ghosts = c->rule.axes[d].boundary == CLEAVE_GHOST_CELLS;
        reach.begin[d] = has_ghosts ? -c->rule.axes[d].before : 0;
        reach.end[d] = c->arg.view.shape[d] + (has_ghosts ? c->rule.axes[d].after : 0);
    }
    return view_of_box(&c->arg.view, &reach);
}
