/* What a routing is told about a job, and about the devices that it may use. */
#include "core/cache_size.h"
#include "core/shape.h"
#include "ops/index/job.h"
#include "scheduler/graph/array.h"

/* Tasks among peers name their devices, so a policy that would choose others rules them out. */
static bool has_peer_access(const cleave_runtime *rt) {
    if (!job_has_only_gpus(rt))
        return false;
    cleave_device_range scope = runtime_scope(rt);
    for (int d = scope.first; d < scope.first + scope.count; d++)
        if (__builtin_popcountll(rt->machine.devices[d].peers | device_bit(d)) != scope.count)
            return false;
    return scope.count == 1 || rt->placement.policy.obeys_given_home;
}

static bool is_emulated(const cleave_runtime *rt) {
    cleave_device_range scope = runtime_scope(rt);
    bool is = !runtime_spans_ranks(rt) && rt->placement.policy.obeys_given_home;
    for (int d = scope.first; d < scope.first + scope.count && is; d++)
        is = rt->machine.devices[d].kind == CLEAVE_DEVICE_EMU;
    return is;
}

void job_prepare(const operation *op, index_job *work) {
    work->budget = operation_budget(op);
    work->params = (index_params){.rows = shape_count(work->axes, work->data.shape),
                                  .row_bytes = cleave_count(cleave_rows(work->values, 0, 1)) *
                                               cleave_dtype_size(work->data.dtype),
                                  .index_type = number_type_of(work->index.dtype),
                                  .fold = {work->op, number_type_of(work->data.dtype)},
                                  .scatters = work->action != INDEX_GATHER,
                                  .has_locality = work->has_locality};
    work->may_regroup = rule_is_associative(work->params.fold) ||
                        (rule_has_identity(work->params.fold) && op->options.any_order);
}

static cleave_status find_runs(cleave_view view, int64_t grain, const row_range **runs,
                               int *count) {
    const cleave_runtime *rt = cleave_runtime_of(view);
    row_range *found;
    CLEAVE_TRY(find_grain_runs(view, grain, &found, count));
    if (runtime_spans_ranks(rt))
        runs_to_ranks(rt, found, *count);
    *runs = found;
    return CLEAVE_OK;
}

cleave_status job_describe(const operation *op, const index_job *work, routing_problem *p) {
    const cleave_runtime *rt = op->runtime;
    *p = (routing_problem){.rows = work->params.rows,
                           .grain = work->grain,
                           .value_grain = work->value_grain,
                           .indices = work->values.shape[0],
                           .row_bytes = work->params.row_bytes,
                           .index_size = cleave_dtype_size(work->index.dtype),
                           .scatters = work->action != INDEX_GATHER,
                           .device_count = runtime_scope(rt).count,
                           .first_device = runtime_scope(rt).first,
                           .workers = rt->placement.workers,
                           .has_gpu = runtime_has_gpus(rt),
                           .is_host_only = job_has_only_host(rt),
                           .stays_on_host = work->is_on_host,
                           .has_locality = work->has_locality,
                           .budget = work->budget,
                           .has_peer_access = has_peer_access(rt),
                           .is_emulated = is_emulated(rt),
                           .has_foreign_values = array_of(&work->values)->is_adopted,
                           .folds = rule_folds(work->params.fold),
                           .may_regroup = work->may_regroup,
                           .is_replicated = array_of(&work->data)->store.partition.split_count == 0,
                           .is_used_once = op->options.no_plan_cache,
                           .cache_bytes = cache_size(),
                           .has_atomics = rule_is_atomic(work->params.fold)};
    if (!work->is_in_place)
        CLEAVE_TRY(find_runs(work->data, work->grain, &p->data_runs, &p->data_run_count));
    return find_runs(work->values, work->value_grain, &p->value_runs, &p->value_run_count);
}

void job_forget_runs(routing_problem *p) {
    free((void *)p->data_runs);
    free((void *)p->value_runs);
}
