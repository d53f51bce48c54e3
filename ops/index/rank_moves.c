/* A gather or scatter across ranks: finds its plan, and moves the values by it. That takes no wait.
 */
#include "core/float_mode.h"
#include "ops/base/planner.h"
#include "ops/index/slot_plan.h"
#include "scheduler/graph/array.h"

#include <cleave/copy.h>
#include <cleave/ranks.h>

/* The parts of a job that every one within the rank shares. */
static index_job nested_job(const operation *op, const rank_job *j, index_plan **kept) {
    const index_job *work = j->work;
    return (index_job){work->action,
                       work->op,
                       .axes = 1,
                       .grain = 1,
                       .value_grain = 1,
                       .kept = op->options.no_plan_cache ? NULL : kept,
                       .is_on_host = j->plan->routing->is_on_host};
}

/* Moves rows between this rank's part of the data and `values`. */
static cleave_status serve(operation *op, const rank_job *j, cleave_view offsets,
                           cleave_view values, index_plan **kept) {
    const index_job *work = j->work;
    if (offsets.shape[0] == 0)
        return CLEAVE_OK;
    index_job nested = nested_job(op, j, kept);
    nested.index = offsets;
    nested.values = values;
    nested.data = work->data;
    nested.axes = work->axes;
    nested.is_in_place = work->is_in_place;
    if (!work->is_in_place) {
        row_range slab = own_slab(j->plan, data_cuts(j->plan->routing));
        nested.data = rows_in(work->data, &slab);
        nested.grain = work->grain;
    }
    return job_submit(op, &nested);
}

static cleave_status create_values(operation *op, const rank_job *j, const rank_round *round,
                                   round_rows rows, cleave_view *array) {
    const cleave_view *values = &j->work->values;
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = "values in transit", .dtype = values->dtype, .ndim = values->ndim);
    memcpy(spec.shape, values->shape, sizeof spec.shape);
    CLEAVE_TRY(round_create(j, round, rows, spec, array));
    return operation_own(op, *array);
}

/* Copies the round's piece of each run, within its device, into or out of one array. */
static cleave_status copy_pieces(const operation *op, const rank_job *j, const rank_round *round,
                                 cleave_view joined) {
    const slot_plan *plan = j->plan;
    bool gathers = plan->routing->gathers;
    for (int64_t i = 0, at = 0; i < plan->run_count; i++) {
        row_range piece = rank_routing_round(plan->routing, plan->runs[i], round->number);
        cleave_view apart = rows_in(j->work->values, &piece);
        cleave_view together = cleave_rows(joined, at, at + apart.shape[0]);
        at += apart.shape[0];
        CLEAVE_TRY(
            cleave_assign(gathers ? apart : together, gathers ? together : apart, WITHIN(op)));
    }
    return CLEAVE_OK;
}

static cleave_status start_rows_cpu(const cleave_call *call) {
    const cleave_buffer *rows = &call->args[0];
    for (int64_t i = 0; i < rows->count; i++)
        element_set_identity(*(const fold_rule *)call->params,
                             (char *)rows->data + i * rows->item_size);
    return CLEAVE_OK;
}

/* Values that share a slot are folded into it, so it starts from the identity. */
static cleave_status start_slots(const operation *op, const rank_job *j, cleave_view slots) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "start slots", .cpu = start_rows_cpu);
    const fold_rule rule = j->work->params.fold;
    if (j->plan->routing->is_on_host)
        return operation_submit(op,
                                CLEAVE_TASK(.kernel = &kernel, .on_host = true, CLEAVE_PARAMS(rule),
                                            CLEAVE_ARGS(cleave_out(slots))));
    number identity;
    element_set_identity(rule, &identity);
    return cleave_fill(slots, &identity, (size_t)number_size(rule.type), WITHIN(op));
}

/* A scatter sorts its indices so that cores can share the work, which a lone core is spared. */
static bool packs_in_one_task(const operation *op, const index_job *nested) {
    return nested->action == INDEX_SCATTER && job_has_only_host(op->runtime) &&
           op->runtime->placement.workers == 1 && nested->data.shape[0] <= UINT32_MAX;
}

static cleave_status submit_pack(const operation *op, const rank_job *j, const index_job *nested) {
    const cleave_arg args[] = {[REORDER_TO] = cleave_out(nested->data),
                               [REORDER_FROM] = cleave_in(nested->values),
                               [REORDER_ROUTE] = cleave_in(nested->index)};
    return operation_submit(op, CLEAVE_TASK(.kernel = &index_pack_kernel, .args = args,
                                            .arg_count = COUNT_OF(args), .on_host = true,
                                            CLEAVE_PARAMS(j->work->params)));
}

/* Moves the round's values into their slots for a scatter, and out of them for a gather. */
static cleave_status reorder(operation *op, const rank_job *j, rank_round *round,
                             cleave_view slots) {
    const slot_plan *plan = j->plan;
    const rank_routing *r = plan->routing;
    if (slots.shape[0] == 0)
        return CLEAVE_OK;
    index_job nested = nested_job(op, j, &round->nested[NESTED_SLOTS]);
    nested.data = slots;
    nested.index = round->slots;
    nested.has_locality = true;
    bool is_in_pieces = r->rounds > 1 && plan->run_count > 1;
    if (is_in_pieces) {
        CLEAVE_TRY(create_values(op, j, round, ROWS_OF_INDICES, &nested.values));
    } else {
        row_range piece = rank_routing_round(r, own_slab(plan, value_cuts(r)), round->number);
        nested.values = rows_in(j->work->values, &piece);
        nested.value_grain = r->value_grain;
    }
    if (is_in_pieces && !r->gathers)
        CLEAVE_TRY(copy_pieces(op, j, round, nested.values));
    if (nested.action == INDEX_SCATTER_FOLD && slots.shape[0] < nested.values.shape[0]) {
        CLEAVE_TRY(start_slots(op, j, slots));
    } else if (nested.action == INDEX_SCATTER_FOLD) {
        nested.action = INDEX_SCATTER;
        nested.op = CLEAVE_ASSIGN;
    }
    CLEAVE_TRY(packs_in_one_task(op, &nested) ? submit_pack(op, j, &nested)
                                              : job_submit(op, &nested));
    return is_in_pieces && r->gathers ? copy_pieces(op, j, round, nested.values) : CLEAVE_OK;
}

/* The other ranks are served first, so that the network is busy while this one serves itself. */
static cleave_status gather_round(operation *op, rank_job *j, rank_round *round, cleave_view slots,
                                  cleave_view requested) {
    CLEAVE_TRY(serve(op, j, round->requests, requested, &round->nested[NESTED_OTHERS]));
    CLEAVE_TRY(round_exchange(j, round, slots, requested, false));
    CLEAVE_TRY(serve(op, j, round->own, cleave_rows(slots, 0, round->asked[0]),
                     &round->nested[NESTED_OWN]));
    return reorder(op, j, round, slots);
}

/* With one round the values are stored in order of rank, which is the indices' order. */
static cleave_status scatter_round(operation *op, rank_job *j, rank_round *round, cleave_view slots,
                                   cleave_view requested) {
    const row_range lower = {0, j->plan->routing->rounds == 1 ? round->served[j->plan->rank] : 0};
    const row_range higher = {lower.end, requested.shape[0]};
    CLEAVE_TRY(reorder(op, j, round, slots));
    CLEAVE_TRY(round_exchange(j, round, slots, requested, true));
    CLEAVE_TRY(serve(op, j, rows_in(round->requests, &lower), rows_in(requested, &lower),
                     &round->nested[NESTED_OTHERS]));
    CLEAVE_TRY(serve(op, j, round->own, cleave_rows(slots, 0, round->asked[0]),
                     &round->nested[NESTED_OWN]));
    return serve(op, j, rows_in(round->requests, &higher), rows_in(requested, &higher),
                 &round->nested[NESTED_HIGHER]);
}

static cleave_status move_round(operation *op, rank_job *j, rank_round *round, void *unused) {
    (void)unused;
    cleave_view slots, requested;
    CLEAVE_TRY(create_values(op, j, round, ROWS_OF_SLOTS, &slots));
    CLEAVE_TRY(create_values(op, j, round, ROWS_OF_REQUESTS, &requested));
    return j->plan->routing->gathers ? gather_round(op, j, round, slots, requested)
                                     : scatter_round(op, j, round, slots, requested);
}

static cleave_status gather_from_replica(const operation *op, const rank_job *j) {
    const index_job *work = j->work;
    row_range slab = own_slab(j->plan, value_cuts(j->plan->routing));
    if (slab.begin == slab.end)
        return CLEAVE_OK;
    operation local;
    CLEAVE_TRY(operation_begin(
        &local, &work->values, 1,
        &CLEAVE_OPTIONS(.group = op->group, .no_plan_cache = op->options.no_plan_cache)));
    index_job nested = nested_job(op, j, &j->plan->rounds[0].nested[NESTED_OWN]);
    nested.data = work->data;
    nested.grain = work->grain;
    nested.values = rows_in(work->values, &slab);
    nested.value_grain = work->value_grain;
    nested.index = rows_in(work->index, &slab);
    return operation_end(&local, job_submit(&local, &nested));
}

/* The cells around a view, in the array's own axes, where each part is one box. */
static cleave_status find_cells(const cleave_view *view, cleave_view *cells) {
    region footprint;
    bool is_exact;
    CLEAVE_TRY(geometry_footprint(&array_of(view)->store.geometry, view, &footprint, &is_exact));
    *cells = array_region_view(array_of(view), &footprint);
    return CLEAVE_OK;
}

static cleave_status move_values(const operation *op, const index_job *work, slot_plan *plan) {
    const rank_routing *r = plan->routing;
    static const window_rule everything = {CUT_WHOLE};
    section_use uses[] = {{.view = work->data, .mode = r->gathers ? CLEAVE_IN : CLEAVE_INOUT},
                          {.view = work->values,
                           .mode = r->gathers ? CLEAVE_INOUT : CLEAVE_IN,
                           .rank_rows = value_cuts(r)},
                          {.view = work->index, .mode = CLEAVE_IN, .rank_rows = value_cuts(r)}};
    const section_plan whole = {.name = job_name(work),
                                .group = op->group,
                                .uses = uses,
                                .use_count = COUNT_OF(uses) - !plan->uses_replicas};
    if (r->is_in_place) {
        CLEAVE_TRY(find_cells(&work->data, &uses[0].view));
        uses[0].is_at_home = true;
    } else if (plan->uses_replicas) {
        uses[0].rule = &everything;
    } else {
        uses[0].rank_rows = data_cuts(r);
    }
    rank_job j = {work, plan};
    CLEAVE_TRY(section_begin(&j.section, op->runtime, &whole));
    return section_end(&j.section, plan->uses_replicas ? gather_from_replica(op, &j)
                                                       : rank_each_round(op, &j, move_round, NULL));
}

static cleave_status decide(const operation *op, const index_job *work, rank_routing **result) {
    const fold_rule fold = work->params.fold;
    rank_problem problem = {.ranks = cleave_rank_count(op->runtime),
                            .is_in_place = work->is_in_place,
                            .ignores_order = work->may_regroup &&
                                             (has_only_bits(fold.type) || op->options.any_order)};
    cleave_status status = job_describe(op, work, &problem.job);
    if (status == CLEAVE_OK)
        status = rank_routing_decide(&problem, result);
    job_forget_runs(&problem.job);
    return status;
}

/* As in one process, a bad index is reported later, and poisons what was to be written. */
static cleave_status fail_later(const operation *op, const index_job *work, cleave_status status) {
    cleave_arg written =
        cleave_for_children(cleave_inout(work->action == INDEX_GATHER ? work->values : work->data));
    return planner_fail(op->runtime, job_name(work),
                        CLEAVE_TASK(.group = op->group, CLEAVE_ARGS(written)), status);
}

static cleave_status run_plan(operation *op, index_job *work, index_plan *kept) {
    slot_plan *plan = kept->details;
    bool is_new = !plan;
    operation_note(op, &is_new, sizeof is_new);
    if (is_new || plan->uses_replicas)
        CLEAVE_TRY(job_flatten_index(op, work));
    if (is_new) {
        plan = kept->details = malloc(sizeof *plan);
        if (!plan)
            return out_of_memory();
        *plan = (slot_plan){kept->routing, cleave_rank(op->runtime)};
        kept->free_details = slot_plan_free;
        cleave_status status = slot_plan_make(op, work, plan);
        if (status != CLEAVE_OK)
            return status == CLEAVE_ERR_DEADLOCK ? status : fail_later(op, work, status);
        plan_keep(op, kept);
    }
    return plan->routing->rows * plan->routing->row_bytes > 0 ? move_values(op, work, plan)
                                                              : CLEAVE_OK;
}

static cleave_status plan_and_move(operation *op, const void *params) {
    index_job given = *(const index_job *)params, *work = &given;
    job_prepare(op, work);
    USE_STANDARD_FLOAT_MODE();                      /* routing weighs sizes */
    op->options.no_plan_cache |= work->is_in_place; /* whose owners the routing does not tell */
    rank_routing *r;
    index_plan *plan;
    CLEAVE_TRY(decide(op, work, &r));
    cleave_status status = plan_find(op, &work->index, r, rank_routing_size(r), &plan);
    free(r);
    CLEAVE_TRY(status);
    status = run_plan(op, work, plan);
    plan_release(plan);
    return status;
}

cleave_status job_submit_across_ranks(operation *op, const index_job *work) {
    bool gathers = work->action == INDEX_GATHER;
    return operation_call(op, plan_and_move,
                          CLEAVE_TASK(CLEAVE_PARAMS(*work),
                                      CLEAVE_ARGS(cleave_inout(gathers ? work->values : work->data),
                                                  cleave_in(gathers ? work->data : work->values),
                                                  cleave_in(work->index))));
}
