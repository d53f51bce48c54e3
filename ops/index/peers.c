/* The tasks of a gather or scatter among peers. A task that spans the GPUs starts after all that it
 * reads is written on any of them, and ends on all at once, so it is also the barrier. */
#include "ops/index/peers.h"

#include "ops/index/assume.h"
#include "ops/index/job.h"
#include "runtime/dispatch.h"
#include "scheduler/execute/own_copy.h"

static int64_t assume_remote_rows(const routing *r) {
    const row_range *shards = routing_shards(r);
    int64_t rows = 0;
    for (const row_range *chunk = r->ranges; chunk < shards; chunk++)
        for (const row_range *s = shards; s < shards + r->shard_count; s++)
            if (s->device != chunk->device)
                rows += assumed_share(chunk->end - chunk->begin, s->end - s->begin, r->rows);
    return rows;
}

static peer_params describe(const index_job *work, const routing *r) {
    peer_params p = {.index = work->params,
                     .ravelled = work->ravelled,
                     .chunk_count = (int)r->chunk_count,
                     .shard_count = (int)r->shard_count,
                     .gathers = work->action == INDEX_GATHER,
                     .tallies = r->tallies};
    if (cleave_runtime_of(work->values)->dry_run && !r->tallies)
        p.assumed_remote_rows = assume_remote_rows(r);
    for (int c = 0; c < p.chunk_count; c++)
        p.chunk_starts[c + 1] = r->ranges[c].end;
    for (int s = 0; s < p.shard_count; s++)
        p.shard_starts[s + 1] = routing_shards(r)[s].end;
    return p;
}

static int64_t route_start_of(const routing *r, int64_t chunk) {
    int64_t bytes = 0;
    for (const row_range *earlier = r->ranges; earlier < r->ranges + chunk; earlier++)
        bytes +=
            route_layout_of(r->tallies ? 0 : earlier->end - earlier->begin, r->shard_count).size;
    return bytes;
}

int64_t peers_route_bytes(const routing *r) {
    return route_start_of(r, r->chunk_count);
}

/* A chunk's route, on the chunk's device. */
static cleave_arg route_argument(const index_job *work, const routing *r, int chunk,
                                 cleave_mode mode) {
    cleave_view route =
        cleave_rows(work->route, route_start_of(r, chunk), route_start_of(r, chunk + 1));
    return cleave_on((int)r->ranges[chunk].device, (cleave_arg){.view = route, .mode = mode});
}

static cleave_arg rows_argument(cleave_view view, const row_range *range, cleave_mode mode) {
    return cleave_on((int)range->device, (cleave_arg){.view = rows_in(view, range), .mode = mode});
}

static cleave_status submit(const operation *op, cleave_group *group, const cleave_kernel *kernel,
                            cost_hint cost, const cleave_arg *args, int count,
                            const peer_params *p) {
    return dispatch_submit(
        op->runtime,
        &(submission){.action = TASK_KERNEL,
                      .traits.is_untimed = true,
                      .hooks.cost = cost,
                      .task = CLEAVE_TASK(.kernel = kernel, .group = group, .args = args,
                                          .arg_count = count, CLEAVE_PARAMS(*p))},
        NULL);
}

static cleave_status create_in_transit(operation *op, index_job *work, int64_t rows) {
    CLEAVE_TRY(job_create_staging(work, rows, &work->in_transit));
    return operation_own(op, work->in_transit);
}

static row_range tally_range(const routing *r, int chunk) {
    return (row_range){chunk * r->rows, (chunk + 1) * r->rows, r->ranges[chunk].device};
}

static cleave_status submit_tallies(operation *op, index_job *work, const routing *r,
                                    cleave_group *group) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "tally values", .cuda = IF_CUDA(peers_tally_cuda));
    CLEAVE_TRY(create_in_transit(op, work, r->chunk_count * r->rows));
    peer_params p = describe(work, r);
    for (int c = 0; c < p.chunk_count; c++) {
        row_range tally = tally_range(r, c);
        cleave_arg args[] = {[SPLIT_ROUTE] = route_argument(work, r, c, CLEAVE_OUT),
                             [SPLIT_INDEX] = rows_argument(work->index, &r->ranges[c], CLEAVE_IN),
                             [TALLY_TOTALS] = rows_argument(work->in_transit, &tally, CLEAVE_OUT),
                             [TALLY_VALUES] =
                                 rows_argument(work->values, &r->ranges[c], CLEAVE_IN)};
        CLEAVE_TRY(submit(op, group, &kernel, NULL, args, COUNT_OF(args), &p));
    }
    return CLEAVE_OK;
}

static cleave_status submit_splits(const operation *op, const index_job *work, const routing *r,
                                   cleave_group *group) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "split indices", .cuda = IF_CUDA(peers_split_cuda));
    peer_params p = describe(work, r);
    for (int c = 0; c < p.chunk_count; c++) {
        p.remote_shards = 0;
        for (int s = 0; s < p.shard_count; s++)
            p.remote_shards |= (uint32_t)(routing_shards(r)[s].device != r->ranges[c].device) << s;
        cleave_arg args[SPLIT_INDEX + 2] = {
            [SPLIT_ROUTE] = route_argument(work, r, c, CLEAVE_OUT),
            [SPLIT_INDEX] = rows_argument(work->index, &r->ranges[c], CLEAVE_IN)};
        int count = SPLIT_INDEX + 1 + job_follow_whole_index(work, group, &args[SPLIT_INDEX + 1]);
        CLEAVE_TRY(submit(op, group, &kernel, NULL, args, count, &p));
    }
    return CLEAVE_OK;
}

static cleave_status submit_reorders(const operation *op, const index_job *work, const routing *r,
                                     cleave_view to) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "reorder tiles", .cuda = IF_CUDA(peers_reorder_cuda));
    peer_params p = describe(work, r);
    for (int c = 0; c < p.chunk_count; c++) {
        const row_range *chunk = &r->ranges[c];
        cleave_arg args[] = {[TILES_ROUTE] = route_argument(work, r, c, CLEAVE_IN),
                             [TILES_TO] =
                                 rows_argument(to, chunk, p.gathers ? CLEAVE_INOUT : CLEAVE_OUT),
                             [TILES_FROM] = rows_argument(work->values, chunk, CLEAVE_IN)};
        CLEAVE_TRY(submit(op, op->group, &kernel, NULL, args,
                          p.gathers ? TILES_FROM : COUNT_OF(args), &p));
    }
    return CLEAVE_OK;
}

static bool reorders(const index_job *work, const routing *r) {
    return !r->tallies && travels_in_tile_order(work->params.row_bytes, r->shard_count);
}

/* Puts a scatter's values in tile order, if they need that and are not yet. */
static cleave_status submit_packing(operation *op, index_job *work, const routing *r) {
    if (work->action == INDEX_GATHER || !reorders(work, r) || work->in_transit.array)
        return CLEAVE_OK;
    CLEAVE_TRY(create_in_transit(op, work, r->indices));
    return submit_reorders(op, work, r, work->in_transit);
}

/* Packing comes before the first barrier, where it needs no wait of its own. The surveys are
 * collected on one GPU, so that a single copy takes them to the host. */
cleave_status peers_submit_plan(operation *op, index_job *work, const routing *r,
                                cleave_group *group) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "finish plan", .cuda = IF_CUDA(peers_finish_plan_cuda));
    CLEAVE_TRY(r->tallies ? submit_tallies(op, work, r, group) : submit_splits(op, work, r, group));
    CLEAVE_TRY(submit_packing(op, work, r));
    peer_params p = describe(work, r);
    cleave_arg args[2 * MOST_PEER_RANGES + 1];
    int count = 0;
    for (int c = 0; c < p.chunk_count; c++)
        args[count++] = route_argument(work, r, c, r->drops_duplicates ? CLEAVE_INOUT : CLEAVE_IN);
    args[count++] = cleave_on((int)r->ranges[0].device, cleave_out(work->table));
    for (int s = 0; s < p.shard_count && r->drops_duplicates; s++) {
        const row_range *shard = &routing_shards(r)[s];
        args[count++] =
            cleave_on((int)shard->device,
                      cleave_scratch(claim_table_bytes(shard->end - shard->begin, r->indices)));
    }
    return submit(op, group, &kernel, peers_cost_of_plan, args, count, &p);
}

static cleave_status submit_move(const operation *op, const index_job *work, const routing *r,
                                 cleave_view values) {
    static const cleave_kernel kernels[] = {
        [INDEX_GATHER] = CLEAVE_KERNEL(.name = "serve peers", .cuda = IF_CUDA(peers_move_cuda)),
        [INDEX_SCATTER] = CLEAVE_KERNEL(.name = "store tiles", .cuda = IF_CUDA(peers_move_cuda)),
        [INDEX_SCATTER_FOLD] =
            CLEAVE_KERNEL(.name = "fold rows", .cuda = IF_CUDA(peers_fold_cuda))};
    peer_params p = describe(work, r);
    cleave_arg args[3 * MOST_PEER_RANGES];
    int count = 0;
    for (int c = 0; c < p.chunk_count; c++)
        args[count++] = route_argument(work, r, c, CLEAVE_IN);
    for (int c = 0; c < p.chunk_count; c++) {
        row_range own = r->tallies ? tally_range(r, c) : r->ranges[c];
        args[count++] = rows_argument(values, &own, p.gathers ? CLEAVE_OUT : CLEAVE_IN);
    }
    for (int s = 0; s < p.shard_count; s++)
        args[count++] =
            rows_argument(work->data, &routing_shards(r)[s], p.gathers ? CLEAVE_IN : CLEAVE_INOUT);
    return submit(op, op->group, &kernels[work->action], peers_cost_of_move, args, count, &p);
}

/* No copy carries the rows that cross between GPUs, so they are counted here. */
static cleave_status read_surveys(const cleave_call *call) {
    const peer_params *p = call->params;
    const chunk_survey *surveys = call->args[0].data;
    int64_t remote_rows = p->assumed_remote_rows, row_bytes = p->index.row_bytes;
    if (call->runtime->dry_run)
        assume_random_indices(call->runtime);
    for (int c = 0; c < p->chunk_count; c++) {
        const chunk_survey *s = &surveys[c];
        if (s->bad_low != 0)
            return refuse_index(&p->index, &p->ravelled,
                                p->chunk_starts[c] + (int64_t)(~s->bad_low >> 32),
                                s->bad_high << 32 | (uint32_t)s->bad_low);
        remote_rows += (int64_t)s->remote_rows;
    }
    int64_t entry_bytes = travels_in_tile_order(row_bytes, p->shard_count) ? 4 : 6;
    runtime_lock(call->runtime);
    own_copy_count(current_task, 1, MOVE_AMONG_PEERS, NULL, NULL,
                   remote_rows * (entry_bytes + row_bytes) + p->remote_tally_rows * row_bytes);
    runtime_unlock(call->runtime);
    return CLEAVE_OK;
}

/* It declares what the operation writes, so that a bad index poisons that before anything can read
 * it. Yet it waits only for the surveys, which reach the host while the GPUs are moving rows. */
static cleave_status submit_verdict(const operation *op, const index_job *work, const routing *r) {
    static const cleave_kernel gather = CLEAVE_KERNEL(.name = "gather", .cpu = read_surveys);
    static const cleave_kernel scatter = CLEAVE_KERNEL(.name = "scatter", .cpu = read_surveys);
    peer_params p = describe(work, r);
    for (int c = 0; c < p.chunk_count && r->tallies; c++)
        for (const row_range *s = routing_shards(r); s < routing_shards(r) + p.shard_count; s++)
            p.remote_tally_rows += s->device != r->ranges[c].device ? s->end - s->begin : 0;
    cleave_arg written = cleave_for_children(cleave_inout(p.gathers ? work->values : work->data));
    return dispatch_submit(
        op->runtime,
        &(submission){.traits = {.only_plans = true, .is_called_when_dry = true},
                      .task = CLEAVE_TASK(.kernel = p.gathers ? &gather : &scatter, .on_host = true,
                                          .group = op->group, CLEAVE_PARAMS(p),
                                          CLEAVE_ARGS(cleave_in(work->table), written))},
        NULL);
}

cleave_status peers_submit_moves(operation *op, index_job *work, const routing *r) {
    CLEAVE_TRY(submit_packing(op, work, r));
    CLEAVE_TRY(submit_move(op, work, r, work->in_transit.array ? work->in_transit : work->values));
    if (work->action == INDEX_GATHER && reorders(work, r))
        CLEAVE_TRY(submit_reorders(op, work, r, work->values));
    return submit_verdict(op, work, r);
}
