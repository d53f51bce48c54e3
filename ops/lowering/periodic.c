/* Plans and submits the copies for periodic halos.
 *
 * Padding is filled by the part that has the cells, on its own device. Tasks then fetch it like any
 * other halo, so each cell crosses once, and in the same round as those from the neighbours. */
#include "ops/lowering/periodic.h"

#include "core/view.h"
#include "ops/base/tiling.h"
#include "ops/lowering/launch_plan.h"
#include "ops/lowering/wrap_kernel.h"
#include "ranks/section.h"
#include "runtime/dispatch.h"
#include "scheduler/execute/own_copy.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

/* One task of the wrap kernel, and the piece that is being put together for it. */
typedef struct wrap_task {
    const argument_cut *cut;
    VECTOR(cleave_arg) args;
    VECTOR(wrap_piece) pieces;
    box to, from; /* in the view's positions */
} wrap_task;

/* For a position that may be negative. */
static int64_t wrapped(int64_t position, int64_t length) {
    return (position % length + length) % length;
}

/* Positions [begin, end) of an axis come from those that start at `source`. If they do not lie in a
 * row there, they come from the whole axis. */
static void choose_stretch(wrap_task *w, int d, int64_t begin, int64_t end, int64_t source) {
    int64_t length = w->cut->arg.view.shape[d];
    bool goes_round =
        w->cut->rule.axes[d].boundary == CLEAVE_PERIODIC && source + end - begin > length;
    w->to.begin[d] = begin;
    w->to.end[d] = end;
    w->from.begin[d] = goes_round ? 0 : source;
    w->from.end[d] = goes_round ? length : source + end - begin;
}

/* `corner` is the position of the target's first cell. */
static cleave_status add_piece(wrap_task *w, int target, const int64_t *corner) {
    const cleave_view *view = &w->cut->arg.view;
    wrap_piece piece = {target, (int)w->args.count};
    for (int d = 0; d < view->ndim; d++)
        piece.axes[d] = (wrap_axis){w->to.begin[d] - corner[d], w->to.end[d] - w->to.begin[d],
                                    w->cut->rule.axes[d].boundary == CLEAVE_PERIODIC
                                        ? wrapped(w->to.begin[d], view->shape[d]) - w->from.begin[d]
                                        : 0};
    CLEAVE_TRY(VECTOR_PUSH(&w->pieces, piece));
    return VECTOR_PUSH(&w->args, cleave_in(view_of_box(view, &w->from)));
}

static void count_copies(task *t) {
    for (int i = 0; i < t->arg_count; i++)
        if (t->needs[i].writes)
            own_copy_count(t, i, MOVE_FOR_OPERATION, t->device, t->device,
                           task_argument_bytes(t, i));
}

/* `where` has the task's place and order. What no device has room for is copied on the host. */
static cleave_status submit_wrap(cleave_runtime *rt, const wrap_task *w, cleave_task where,
                                 bool fills_padding) {
    submission s = {.task = where,
                    .traits = {.is_built_in = true, .fills_padding = fills_padding},
                    .hooks.called = count_copies};
    s.task.kernel = &wrap_kernel;
    s.task.args = w->args.items;
    s.task.arg_count = (int)w->args.count;
    s.task.params = w->pieces.items;
    s.task.params_size = (size_t)w->pieces.count * sizeof(wrap_piece);
    cleave_status status = dispatch_submit(rt, &s, NULL);
    if (status != CLEAVE_ERR_MEMORY || !admit_refused_for_size())
        return status;
    s.task.on_host = true;
    return dispatch_submit(rt, &s, NULL);
}

static cleave_status finish(wrap_task *w, cleave_status status) {
    VECTOR_FREE(&w->args);
    VECTOR_FREE(&w->pieces);
    return status;
}

bool periodic_fits_padding(const argument_cut *c) {
    const cleave_view *view = &c->arg.view;
    array_object *array = array_of(view);
    if (array_padding(array) == 0 || (current_task && array->creator != current_task->item.order))
        return false;
    for (int d = 0; d < view->ndim; d++)
        if (c->rule.axes[d].boundary == CLEAVE_PERIODIC &&
            max64(c->rule.axes[d].before, c->rule.axes[d].after) >
                min64(min64(array_padding(array), view->shape[d]), INT32_MAX))
            return false;
    cleave_view inside = array_inside_view(array);
    /* Here the stride of an axis of length 1 matters too. */
    return view_equal(view, &inside) &&
           memcmp(view->strides, inside.strides, (size_t)view->ndim * sizeof *view->strides) == 0;
}

/* Adds the pieces of padding that mirror a part's cells, for the axes from `d` on. A piece is in
 * the padding along some axis; once it is, it takes in both ends of those that the part spans. */
static cleave_status add_mirrors(wrap_task *w, const cleave_part *part, int d, bool is_padding) {
    const cleave_view *view = &w->cut->arg.view;
    if (d == view->ndim && !is_padding)
        return CLEAVE_OK;
    if (d == view->ndim) {
        CLEAVE_TRY(VECTOR_PUSH(&w->args, cleave_out(view_of_box(view, &w->to))));
        return add_piece(w, (int)w->args.count - 1, w->to.begin);
    }
    const axis_cut *axis = &w->cut->rule.axes[d];
    const int64_t length = view->shape[d], begin = part->begin[d], end = part->end[d];
    const bool is_periodic = axis->boundary == CLEAVE_PERIODIC;
    const int64_t before = is_periodic ? axis->before : 0, after = is_periodic ? axis->after : 0;
    if (is_padding && end - begin == length) {
        choose_stretch(w, d, -before, length + after, wrapped(-before, length));
        return add_mirrors(w, part, d + 1, true);
    }
    for (int64_t turn = -length; turn <= length; turn += length) {
        int64_t first = max64(begin + turn, -before), last = min64(end + turn, length + after);
        if (first >= last)
            continue;
        choose_stretch(w, d, first, last, first - turn);
        CLEAVE_TRY(add_mirrors(w, part, d + 1, is_padding || turn != 0));
    }
    return CLEAVE_OK;
}

/* A task that runs where `t` would on a part with that home. */
static cleave_task placed_like(const cleave_task *t, int home) {
    bool has_home = t->home || t->home_range.count > 0;
    return CLEAVE_TASK(.on_host = t->on_host, .devices = t->devices,
                       .device_range = t->device_range, .home = t->home,
                       .home_range = has_home ? t->home_range : on_device(home));
}

/* Later launches rely on these tasks too, so they stay out of this one's group: what it waits for
 * must not hold them up, or fail them. */
static cleave_status fill_from_parts(const operation *op, const cleave_task *t, const section *s,
                                     wrap_task *w) {
    for (cleave_part part = {0}; section_next_part(s, &part);) {
        w->args.count = w->pieces.count = 0;
        CLEAVE_TRY(add_mirrors(w, &part, 0, false));
        cleave_task where = placed_like(t, part.device);
        where.priority = group_of(op->group)->item.priority;
        if (w->pieces.count > 0)
            CLEAVE_TRY(submit_wrap(op->runtime, w, where, true));
    }
    return CLEAVE_OK;
}

/* Lists the view, which is read, and the slabs of padding on each side of it. */
static int list_uses(const argument_cut *c, const filled_padding *widths, section_use *uses) {
    const cleave_view *view = &c->arg.view;
    box padded;
    int count = 0;
    uses[count++] = (section_use){*view, CLEAVE_IN};
    for (int d = 0; d < view->ndim; d++) {
        padded.begin[d] = -widths->before[d];
        padded.end[d] = view->shape[d] + widths->after[d];
    }
    for (int d = 0; d < view->ndim; d++) {
        box before = padded, after = padded;
        padded.begin[d] = before.end[d] = 0;
        padded.end[d] = after.begin[d] = view->shape[d];
        uses[count++] = (section_use){view_of_box(view, &before), CLEAVE_OUT, .is_at_home = true};
        uses[count++] = (section_use){view_of_box(view, &after), CLEAVE_OUT, .is_at_home = true};
    }
    return count;
}

static cleave_status fill(const operation *op, const cleave_task *t, const argument_cut *c,
                          const filled_padding *widths) {
    const cleave_view *view = &c->arg.view;
    section s = section_of_all(view);
    section_use uses[1 + 2 * view->ndim];
    if (runtime_spans_ranks(op->runtime) && launch_follows_homes(op->runtime, t, view) &&
        section_can_write(view))
        CLEAVE_TRY(section_begin(&s, op->runtime,
                                 &(section_plan){wrap_kernel.name, NULL, view, uses,
                                                 list_uses(c, widths, uses),
                                                 .is_on_host = t->on_host, .fills_padding = true}));
    wrap_task w = {.cut = c};
    return section_end(&s, finish(&w, fill_from_parts(op, t, &s, &w)));
}

static bool covers(const filled_padding *filled, const filled_padding *wanted, int ndim) {
    for (int d = 0; d < ndim; d++)
        if (filled->before[d] < wanted->before[d] || filled->after[d] < wanted->after[d])
            return false;
    return filled->last_write == wanted->last_write;
}

/* A fill may have failed by itself, as for want of memory. Only its own rank would know, and ranks
 * must submit the same tasks, so there it takes cleave_clear_failure. */
static bool may_have_failed(const array_object *array) {
    const store *s = &array->store;
    return !array->runtime->cluster && (s->wholly_poisoned || !list_is_empty(&s->poisons));
}

/* Children's writes are not counted, and a replay must see what has been written since. So neither
 * goes by what was filled before. */
cleave_status periodic_fill_padding(const operation *op, const cleave_task *t,
                                    const argument_cut *c) {
    array_object *array = array_of(&c->arg.view);
    filled_padding wanted = {0};
    for (int d = 0; d < c->arg.view.ndim; d++) {
        if (c->rule.axes[d].boundary != CLEAVE_PERIODIC)
            continue;
        wanted.before[d] = (int32_t)c->rule.axes[d].before;
        wanted.after[d] = (int32_t)c->rule.axes[d].after;
    }
    runtime_lock(op->runtime);
    wanted.last_write = array->last_write;
    bool is_filled = covers(&array->filled, &wanted, c->arg.view.ndim) && !may_have_failed(array);
    runtime_unlock(op->runtime);
    if (is_filled && !current_task && !current_recording)
        return CLEAVE_OK;
    CLEAVE_TRY(fill(op, t, c, &wanted));
    runtime_lock(op->runtime);
    if (!current_task)
        array->filled = wanted;
    runtime_unlock(op->runtime);
    return CLEAVE_OK;
}

bool periodic_wraps(const argument_cut *c, const box *window) {
    for (int d = 0; d < c->arg.view.ndim; d++)
        if (c->rule.axes[d].boundary == CLEAVE_PERIODIC &&
            (window->begin[d] < 0 || window->end[d] > c->arg.view.shape[d]))
            return true;
    return false;
}

/* Adds a window's pieces for the axes from `d` on. Along each, the window is one stretch or two. */
static cleave_status add_stretches(wrap_task *w, const box *window, int d) {
    const cleave_view *view = &w->cut->arg.view;
    if (d == view->ndim)
        return add_piece(w, 0, window->begin);
    const int64_t length = view->shape[d], begin = window->begin[d], end = window->end[d];
    int64_t source = begin, middle = end;
    if (w->cut->rule.axes[d].boundary == CLEAVE_PERIODIC) {
        source = wrapped(begin, length);
        middle = end - begin >= length ? end : min64(end, begin + length - source);
    }
    choose_stretch(w, d, begin, middle, source);
    CLEAVE_TRY(add_stretches(w, window, d + 1));
    if (middle == end)
        return CLEAVE_OK;
    choose_stretch(w, d, middle, end, 0);
    return add_stretches(w, window, d + 1);
}

static cleave_status copy_window(const operation *op, const cleave_task *t, wrap_task *w,
                                 const box *window, cleave_view copy) {
    CLEAVE_TRY(VECTOR_PUSH(&w->args, cleave_out(copy)));
    CLEAVE_TRY(add_stretches(w, window, 0));
    cleave_task where = placed_like(t, NO_HOME);
    where.group = op->group;
    return submit_wrap(op->runtime, w, where, false);
}

cleave_status periodic_copy(const operation *op, const cleave_task *t, const argument_cut *c,
                            const box *window, cleave_view *copy) {
    const cleave_view *view = &c->arg.view;
    cleave_array_spec spec = CLEAVE_ARRAY(.name = cleave_name_of(*view), .dtype = view->dtype,
                                          .ndim = view->ndim, .layout.replicated = true);
    for (int d = 0; d < view->ndim; d++)
        spec.shape[d] = window->end[d] - window->begin[d];
    CLEAVE_TRY(operation_check_size(op->runtime, spec.ndim, spec.shape, spec.dtype));
    CLEAVE_TRY(cleave_array_create(op->runtime, &spec, copy));
    if (cleave_count(*copy) * cleave_dtype_size(copy->dtype) == 0)
        return CLEAVE_OK;
    wrap_task w = {.cut = c};
    return finish(&w, copy_window(op, t, &w, window, *copy));
}
