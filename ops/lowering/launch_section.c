/* Decides whether a launch is one section, and plans that. */
#include "ops/lowering/launch_section.h"

#include "ops/lowering/periodic.h"
#include "ranks/spread.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

/* Its partial results are stacked along one more axis. */
static bool can_have_rank_total(const cleave_view *target) {
    return target->ndim < CLEAVE_MAX_DIMS &&
           cleave_count(*target) * cleave_dtype_size(target->dtype) > 0 &&
           section_can_write(target);
}

static bool can_be_in_section(const argument_cut *c) {
    if (c->arg.device || (c->arg.flags & ARG_FOR_CHILDREN))
        return false;
    if (c->arg.reduction != 0)
        return can_have_rank_total(&c->arg.view);
    if (c->is_periodic)
        return periodic_fits_padding(c);
    return !cut_names_cells(c) || c->arg.mode == CLEAVE_IN ||
           (c->rule.kind != CUT_WHOLE && section_can_write(&c->arg.view));
}

static double longest_window(const argument_cut *c, int d, int64_t longest_part) {
    const axis_cut *axis = &c->rule.axes[d];
    const ragged_edges *edges = &c->rule.edges;
    double length = (double)c->arg.view.shape[d];
    if (d == 0 && c->rule.kind == CUT_RAGGED) {
        int64_t longest = 0;
        for (int64_t i = 1; i < edges->count; i++)
            longest = max64(longest, edges->offsets[i] - edges->offsets[i - 1]);
        return (double)longest;
    }
    double halo = (double)axis->before + (double)axis->after;
    double scaled = (double)longest_part * (double)axis->finer / (double)axis->coarser +
                    (axis->coarser > 1 ? 2 : 0) + (axis->finer > 1 ? (double)axis->finer : 0) +
                    (c->rule.kind == CUT_OFFSETS);
    if (c->rule.kind == CUT_WHOLE || longest_part < 0 || scaled > length)
        scaled = length;
    return axis->boundary == CLEAVE_CLIPPED && scaled + halo > length ? length : scaled + halo;
}

/* No task needs more for this argument. `longest` bounds the leader's parts, by axis. */
static double most_bytes(const argument_cut *c, const cleave_view *leader, const int64_t *longest) {
    const cleave_view *view = &c->arg.view;
    if (!cut_names_cells(c))
        return c->arg.flags & ARG_SCRATCH ? (double)view->shape[0] : 0;
    if (!section_can_write(view))
        return (double)geometry_bytes(&array_of(view)->store.geometry);
    double bytes = (double)cleave_dtype_size(view->dtype);
    for (int d = 0; d < view->ndim; d++)
        if (view->strides[d] != 0)
            bytes *= longest_window(c, d, d < leader->ndim ? longest[d] : -1);
    return bytes;
}

static bool surely_fits(const operation *op, const launch_plan *plan) {
    const cleave_view *leader = plan->leader;
    const store *data = &array_of(leader)->store;
    view_axes axes;
    const bool is_regular = view_find_axes(&data->geometry, leader, &axes);
    int64_t longest[CLEAVE_MAX_DIMS];
    for (int d = 0; d < leader->ndim; d++)
        longest[d] = is_regular ? partition_longest_box(&data->partition, leader, &axes, d)
                                : leader->shape[d];
    double bytes = 0;
    for (int i = 0; i < plan->count; i++)
        bytes += most_bytes(&plan->cuts[i], leader, longest);
    return bytes <= (double)operation_budget(op);
}

/* Whether a part's fallback to the CPU is refused, or warned of, can depend on its home. */
static bool may_mind_fallback(const cleave_runtime *rt, const cleave_task *t) {
    return t->kernel && !t->kernel->cuda && !t->on_host && runtime_has_gpus(rt) &&
           (rt->checks || task_devices(rt, t).count > 0);
}

bool launch_is_one_section(const operation *op, const cleave_task *t, const launch_plan *plan) {
    if (!runtime_spans_ranks(op->runtime) || !launch_follows_homes(op->runtime, t, plan->leader) ||
        may_mind_fallback(op->runtime, t))
        return false;
    for (int d = 0; d < plan->leader->ndim; d++)
        if (plan->steps[d] > 1)
            return false;
    for (int i = 0; i < plan->count; i++)
        if (!can_be_in_section(&plan->cuts[i]))
            return false;
    return t->on_host || surely_fits(op, plan);
}

cleave_status launch_begin_section(const operation *op, const submission *whole,
                                   const launch_plan *plan, section_use *uses, section *s) {
    int count = 0;
    for (const argument_cut *c = plan->cuts; c < plan->cuts + plan->count; c++)
        if (cut_names_cells(c) && c->arg.reduction == 0)
            uses[count++] = (section_use){c->arg.view, c->arg.mode, &c->rule};
    spread_fingerprint_task(whole);
    const char *name = whole->task.kernel ? whole->task.kernel->name : NULL;
    return section_begin(s, op->runtime,
                         &(section_plan){name ? name : "unnamed", op->group, plan->leader, uses,
                                         count, .is_on_host = whole->task.on_host,
                                         .is_uniform = true});
}
