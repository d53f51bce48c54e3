/* Decides a job's routing, and submits the tasks that build its plan. */
#include "ops/index/job.h"

#include "ops/index/peers.h"
#include "runtime/dispatch.h"
#include "runtime/group.h"
#include "scheduler/graph/array.h"
#include "scheduler/graph/recording.h"

#include <cleave/copy.h>

static cleave_status decide(const operation *op, const index_job *work, bool is_repeated,
                            routing **result) {
    routing_problem problem;
    cleave_status status = job_describe(op, work, &problem);
    problem.is_repeated = is_repeated;
    if (status == CLEAVE_OK)
        status = work->is_in_place ? routing_in_place(&problem, result)
                                   : routing_decide(&problem, result);
    job_forget_runs(&problem);
    return status;
}

/* A group for tasks that depend on the index alone, which a replay skips while that is unchanged.
 */
static cleave_status begin_planning(const operation *op, bool is_of_index_alone,
                                    cleave_future **done, cleave_group **group) {
    task_traits traits = {.is_memoised = is_of_index_alone && runtime_is_recording(op->runtime) &&
                                         !op->options.no_plan_cache};
    return group_open(op->runtime, &CLEAVE_OPTIONS(.group = op->group, .done = done), traits, 0,
                      group);
}

cleave_status job_flatten_index(operation *op, index_job *work) {
    cleave_view given = work->index;
    work->index = cleave_reshape(given, 1, (int64_t[]){cleave_count(given)});
    if (work->index.status == CLEAVE_OK && has_plain_rows(&work->index))
        return CLEAVE_OK;
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = "indices", .dtype = given.dtype, CLEAVE_SHAPE(cleave_count(given)));
    CLEAVE_TRY(layout_like_rows(&work->values, 1, &spec.layout));
    CLEAVE_TRY(layout_free(&spec.layout, operation_temporary(op, &spec, &work->index)));
    cleave_group *group;
    CLEAVE_TRY(begin_planning(op, true, NULL, &group));
    return cleave_group_end(group,
                            cleave_assign(cleave_reshape(work->index, given.ndim, given.shape),
                                          given, &CLEAVE_OPTIONS(.group = group)));
}

static cleave_status create_homeless(const operation *op, const char *name, int64_t item_size,
                                     int64_t length, int64_t width, cleave_view *array) {
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = name, .dtype = cleave_dtype_number(CLEAVE_KIND_UINT, item_size),
                     .ndim = width > 0 ? 2 : 1, .shape = {length, width},
                     .layout.replicated = true);
    return cleave_array_create(op->runtime, &spec, array);
}

static cleave_status write_ends(const cleave_call *call) {
    const routing *r = call->params;
    const row_range *shards = routing_shards(r);
    int64_t *ends = call->args[0].data;
    for (const row_range *shard = shards; shard < shards + r->shard_count; shard++)
        for (int64_t b = 0; b < shard->bucket_count; b++)
            *ends++ = bucket_end(r, shard, b);
    return CLEAVE_OK;
}

/* The longest run of shards on a device. */
static void find_own_rows(const routing *r, int64_t device_index, index_params *p) {
    const row_range *shards = routing_shards(r);
    p->own_begin = p->own_end = 0;
    for (int64_t s = 0, begin = 0; s < r->shard_count; s++) {
        if (shards[s].device != device_index) {
            begin = shards[s].end;
        } else if (shards[s].end - begin > p->own_end - p->own_begin) {
            p->own_begin = begin;
            p->own_end = shards[s].end;
        }
    }
}

static cleave_status submit_sorts(operation *op, const index_job *work, index_plan *plan,
                                  cleave_group *group) {
    static const cleave_kernel ends_kernel =
        CLEAVE_KERNEL(.name = "bucket ends", .cpu = write_ends);
    const routing *r = plan->routing;
    cleave_view ends;
    CLEAVE_TRY(create_homeless(op, "route", sizeof(uint32_t), r->route_words * r->indices, 0,
                               &plan->route));
    CLEAVE_TRY(create_homeless(op, "offsets", r->offset_size, r->indices, 0, &plan->offsets));
    CLEAVE_TRY(create_homeless(op, "bucket ends", sizeof(int64_t), r->bucket_count, 0, &ends));
    CLEAVE_TRY(operation_own(op, ends));
    CLEAVE_TRY(submit_plain(op->runtime,
                            &CLEAVE_TASK(.kernel = &ends_kernel, .on_host = true, .group = group,
                                         .params = r, .params_size = routing_size(r),
                                         CLEAVE_ARGS(cleave_out(ends))),
                            NULL));
    for (int64_t c = 0; c < r->chunk_count; c++) {
        const row_range *chunk = &r->ranges[c];
        row_range route = route_range(r, chunk);
        cleave_arg args[SORT_RUNS + MOST_PEER_RANGES] = {
            [SORT_OFFSETS] = cleave_out(rows_in(plan->offsets, chunk)),
            [SORT_ROUTE] = cleave_out(rows_in(plan->route, &route)),
            [SORT_TABLE] = cleave_out(cleave_at(plan->table, 0, c)),
            [SORT_INDEX] = cleave_in(rows_in(work->index, chunk)),
            [SORT_ENDS] = cleave_in(ends),
            [SORT_SCRATCH] = cleave_scratch(sort_scratch_bytes(r, chunk)),
            [SORT_OUT] = cleave_out(rows_in(work->values, chunk))};
        index_params params = work->params;
        int count = work->has_read_across
                        ? SORT_RUNS + job_add_runs(work, r, chunk, args, SORT_RUNS, &params)
                        : SORT_OUT + job_follow_whole_index(work, group, &args[SORT_OUT]);
        /* The plan must outlive a failure of the data, so the exchange answers for that. */
        for (int run = SORT_RUNS; run < count; run++)
            args[run].flags |= ARG_IGNORES_POISON;
        find_own_rows(r, chunk->device, &params);
        CLEAVE_TRY(job_submit_task(
            work,
            CLEAVE_TASK(.kernel = &index_sort_kernel, .args = args, .group = group,
                        .arg_count = count, .home_range = on_device((int)chunk->device),
                        .device_range = job_sorter(work, chunk), CLEAVE_PARAMS(params)),
            NULL));
    }
    return CLEAVE_OK;
}

/* A new plan has the indices checked on the way. A kept one has had that done. The chunks follow
 * the broadcast, or they might fetch copies of their own first. */
static cleave_status submit_direct(const operation *op, const index_job *work, index_plan *plan,
                                   cleave_group *group) {
    const routing *r = plan->routing;
    cleave_future *broadcast = NULL;
    if (!work->is_on_host && op->runtime->placement.policy.obeys_given_home)
        CLEAVE_TRY(job_replicate(work, r, group, &broadcast));
    cleave_future *after[] = {plan->built, broadcast};
    cleave_status status = CLEAVE_OK;
    for (int64_t c = 0; c < r->chunk_count && status == CLEAVE_OK; c++) {
        cleave_arg args[DIRECT_TABLE + 1];
        cleave_task description = job_direct_task(work, &r->ranges[c], args);
        description.group = group;
        description.after = after;
        description.after_count = COUNT_OF(after);
        if (!plan->built)
            args[description.arg_count++] = cleave_out(cleave_at(plan->table, 0, c));
        status = job_submit_task(work, description, NULL);
    }
    cleave_future_release(broadcast);
    return status;
}

static cleave_status submit_plan(operation *op, index_job *work, index_plan *plan,
                                 cleave_group *group) {
    const routing *r = plan->routing;
    if (r->is_among_peers) {
        CLEAVE_TRY(create_homeless(op, "surveys", sizeof(uint64_t), r->chunk_count,
                                   sizeof(chunk_survey) / sizeof(uint64_t), &plan->table));
        CLEAVE_TRY(create_homeless(op, "route", 1, peers_route_bytes(r), 0, &plan->route));
        work->table = plan->table;
        work->route = plan->route;
        return peers_submit_plan(op, work, r, group);
    }
    CLEAVE_TRY(create_homeless(op, "bucket table", sizeof(uint32_t), r->chunk_count,
                               r->bucket_count + 1 + TAIL_WORDS, &plan->table));
    work->table = plan->table;
    if (r->bucket_count > 0)
        return submit_sorts(op, work, plan, group);
    CLEAVE_TRY(submit_direct(op, work, plan, group));
    return job_submit_exchange(op, work, r, group);
}

static cleave_status build_plan(operation *op, index_job *work, index_plan *plan) {
    const routing *r = plan->routing;
    work->has_read_across = r->reads_across && !runtime_is_recording(op->runtime);
    plan->has_read_values = r->shard_count == 0 || r->tallies;
    cleave_group *group;
    CLEAVE_TRY(begin_planning(op, !plan->has_read_values, &plan->built, &group));
    CLEAVE_TRY(cleave_group_end(group, submit_plan(op, work, plan, group)));
    if (r->tallies) /* which hold values, and so serve only once */
        return CLEAVE_OK;
    if (work->kept)
        plan_keep_in(work->kept, plan);
    else
        plan_keep(op, plan);
    return CLEAVE_OK;
}

static cleave_status run_plan(operation *op, index_job *work, index_plan *plan) {
    const routing *r = plan->routing;
    work->params.shift = r->shift;
    work->params.bucket_count = r->bucket_count;
    work->params.offset_size = r->offset_size;
    work->params.tile_length = r->tile_length;
    work->params.sorts_rows = r->sorts_rows;
    work->params.is_used_once = op->options.no_plan_cache;
    work->params.needs_locality = r->needs_locality;
    work->params.reads_across = r->reads_across;
    work->params.combines = r->combines;
    work->params.longest_range =
        r->is_on_host ? r->rows : work->budget / 3 / max64(work->params.row_bytes, 1);
    work->is_on_host = r->is_on_host;
    if (r->is_on_host)
        work->budget = INT64_MAX;
    work->has_only_gpus = job_has_only_gpus(op->runtime) && !r->is_on_host;
    work->uses_all_to_all = work->has_only_gpus && op->runtime->placement.policy.obeys_given_home;
    bool is_new = !plan->built, is_direct = r->shard_count == 0;
    if (is_new || is_direct || r->finds_ranges)
        CLEAVE_TRY(job_flatten_index(op, work));
    if (r->tallies && !r->is_among_peers)
        return job_submit_tallies(op, work, r);
    if (is_new)
        CLEAVE_TRY(build_plan(op, work, plan));
    if (is_direct)
        return is_new ? CLEAVE_OK : submit_direct(op, work, plan, op->group);
    work->table = plan->table;
    work->route = plan->route;
    work->offsets = plan->offsets;
    return r->is_among_peers ? peers_submit_moves(op, work, r)
                             : job_submit_exchange(op, work, r, op->group);
}

static cleave_status find_plan(const operation *op, const index_job *work, bool is_repeated,
                               index_plan **plan) {
    routing *r;
    CLEAVE_TRY(decide(op, work, is_repeated, &r));
    cleave_status status = work->kept
                               ? plan_find_in(work->kept, &work->index, r, routing_size(r), plan)
                               : plan_find(op, &work->index, r, routing_size(r), plan);
    free(r);
    return status;
}

static cleave_status run_in_place(const operation *op, index_job *work) {
    routing *r;
    CLEAVE_TRY(decide(op, work, false, &r));
    work->is_on_host = r->is_on_host;
    cleave_status status = job_submit_in_place(op, work, r);
    free(r);
    return status;
}

cleave_status job_submit(operation *op, index_job *work) {
    job_prepare(op, work);
    if (work->is_in_place)
        return run_in_place(op, work);
    index_plan *plan;
    bool is_repeated = work->kept || runtime_is_recording(op->runtime);
    CLEAVE_TRY(find_plan(op, work, is_repeated, &plan));
    const routing *kept = plan->routing;
    if (!is_repeated && plan->built && kept->shard_count == 0 && kept->has_gpu) {
        plan_release(plan);
        CLEAVE_TRY(find_plan(op, work, true, &plan));
    }
    cleave_status status = run_plan(op, work, plan);
    plan_release(plan);
    return status;
}
