/* The task that reads a plan's table on the host and, now that the sizes are known, has children
 * move the values. Chunks go in rounds, so that the values in transit stay within a cap.
 *
 * A row that changes device is written three times: by the shard that serves it, by the copy, and
 * in order. A chunk that is gathered from a range of the data, or from a replica, spares one. */
#include "ops/index/assume.h"
#include "ops/index/job.h"
#include "runtime/dispatch.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

#define MOST_CHUNKS_PER_TASK 64

typedef struct exchange {
    const index_job *work;
    const routing *routing;
    const cleave_buffer *table;
    cleave_runtime *runtime;
    bool uses_replicas;
    /* The current round. */
    int64_t first, end;
    cleave_array *
        *staged; /* for each of its chunks: the values in bucket order, as rows of bytes */
    cleave_group *group;
    cleave_future *broadcast; /* of the replicas */
    cleave_future *arrival;   /* of the latest all-to-all, which the tasks after it follow */
    VECTOR(cleave_arg) args;
} exchange;

static const uint32_t *table_row(const exchange *x, int64_t chunk) {
    return &CLEAVE_AT2(uint32_t, *x->table, chunk, 0);
}

static const uint32_t *tail_of(const exchange *x, int64_t chunk) {
    return table_row(x, chunk) + x->routing->bucket_count + 1;
}

static uint32_t way_of(const exchange *x, int64_t chunk) {
    uint32_t way = tail_of(x, chunk)[TAIL_WAY];
    return x->uses_replicas && way != WAY_ACROSS ? WAY_RANGE : way;
}

static int64_t slot_count(const exchange *x, int64_t chunk) {
    return x->uses_replicas ? 0 : table_row(x, chunk)[x->routing->bucket_count];
}

static cleave_status check_indices(const exchange *x) {
    int64_t position = NO_BAD_POSITION;
    uint64_t value = 0;
    for (int64_t c = 0; c < x->routing->chunk_count; c++)
        tail_keep_earliest(tail_of(x, c), x->routing->ranges[c].begin, &position, &value);
    return position == NO_BAD_POSITION
               ? CLEAVE_OK
               : refuse_index(&x->work->params, &x->work->ravelled, position, value);
}

static bool gathers(const index_job *work) {
    return work->action == INDEX_GATHER;
}

cleave_task job_direct_task(const index_job *work, const row_range *chunk, cleave_arg *args) {
    args[DIRECT_OUT] = cleave_out(rows_in(work->values, chunk));
    args[DIRECT_DATA] = cleave_in(work->data);
    args[DIRECT_INDEX] = cleave_in(rows_in(work->index, chunk));
    return CLEAVE_TASK(.kernel = &index_direct_kernel, .args = args, .arg_count = DIRECT_TABLE,
                       .home_range = on_device((int)chunk->device), CLEAVE_PARAMS(work->params));
}

/* A task that ran ahead of the all-to-all would fetch its pieces one by one. */
static cleave_status submit(const exchange *x, cleave_task description, bool takes_data) {
    cleave_future *after[] = {x->arrival, x->broadcast};
    description.group = x->group;
    description.after = after;
    description.after_count = COUNT_OF(after);
    description.on_host = x->work->is_on_host;
    bool follows_data =
        takes_data && !x->work->has_only_gpus && is_sparse(x->routing->rows, x->routing->indices);
    return dispatch_submit(x->runtime,
                           &(submission){.task = description,
                                         .hooks = {.prepare = follows_data ? job_follow_data : NULL,
                                                   .cost = job_cost_hint(description.kernel)}},
                           NULL);
}

/* On the host, a chunk's values wait in the output of an earlier chunk, which is restored later.
 * That saves nearly all the staging memory. Enough lie between the two to keep every core busy. */
static const row_range *borrowed_chunk(const exchange *x, int64_t c) {
    const row_range *chunk = &x->routing->ranges[c];
    if (!x->routing->stages_in_output || c - x->routing->shard_count < x->first)
        return NULL;
    const row_range *earlier = chunk - x->routing->shard_count;
    if (x->work->has_read_across && way_of(x, earlier - x->routing->ranges) == WAY_ACROSS)
        return NULL;
    return earlier->end - earlier->begin >= chunk->end - chunk->begin ? earlier : NULL;
}

static cleave_view staged_values(const exchange *x, int64_t chunk) {
    const row_range *earlier = borrowed_chunk(x, chunk);
    if (earlier)
        return cleave_rows(x->work->values, earlier->begin, earlier->begin + slot_count(x, chunk));
    return array_whole_view(handle_object(x->staged[chunk - x->first]));
}

/* The slots of a sorted chunk that belong to a shard. */
static row_range segment_of(const exchange *x, int64_t chunk, const row_range *shard) {
    const uint32_t *starts = table_row(x, chunk) + shard->first_bucket;
    return (row_range){starts[0], starts[x->uses_replicas ? 0 : shard->bucket_count],
                       shard->device};
}

static cleave_view segment_offsets(const exchange *x, int64_t chunk, const row_range *segment) {
    return rows_in(rows_in(x->work->offsets, &x->routing->ranges[chunk]), segment);
}

/* Into bucket order for a scatter, and out of it for a gather. */
static cleave_status submit_reorder(const exchange *x, int64_t c) {
    const index_job *work = x->work;
    const routing *r = x->routing;
    const row_range *chunk = &r->ranges[c], route_rows = route_range(r, chunk);
    cleave_view in_order = rows_in(work->values, chunk), sorted = staged_values(x, c);
    cleave_view route = rows_in(work->route, &route_rows);
    cleave_arg args[COMBINE_ARGUMENTS] = {
        [REORDER_TO] = cleave_out(gathers(work) ? in_order : sorted),
        [REORDER_FROM] = cleave_in(gathers(work) ? sorted : in_order),
        [REORDER_ROUTE] = cleave_in(route),
        [REORDER_TABLE] = cleave_in(cleave_at(work->table, 0, c))};
    bool is_in_tiles = r->tile_length > 0 && way_of(x, c) == WAY_SORTED;
    cleave_task description =
        CLEAVE_TASK(.kernel = gathers(work) ? &index_restore_kernel : &index_pack_kernel,
                    .args = args, .arg_count = REORDER_TABLE + is_in_tiles,
                    .device_range = job_sorter(work, chunk),
                    .home_range = on_device((int)chunk->device), CLEAVE_PARAMS(work->params));
    bool combines = work->action == INDEX_SCATTER_FOLD && slot_count(x, c) < in_order.shape[0];
    if (combines && r->sorts_rows)
        job_combine_by_positions(work, route, args, &description);
    else if (combines)
        description.kernel = &index_combine_kernel;
    return submit(x, description, false);
}

static cleave_status submit_across(const exchange *x, const row_range *chunk) {
    const index_job *work = x->work;
    index_params p = work->params;
    cleave_arg args[ACROSS_RUNS + MOST_PEER_RANGES] = {
        [ACROSS_OUT] = cleave_out(rows_in(work->values, chunk)),
        [ACROSS_INDEX] = cleave_in(rows_in(work->index, chunk))};
    int runs = job_add_runs(work, x->routing, chunk, args, ACROSS_RUNS, &p);
    return submit(x,
                  CLEAVE_TASK(.kernel = &index_across_kernel, .args = args,
                              .arg_count = ACROSS_RUNS + runs, CLEAVE_PARAMS(p)),
                  false);
}

/* The last task of a gather's chunk. */
static cleave_status submit_finish(const exchange *x, int64_t c) {
    if (way_of(x, c) == WAY_ACROSS)
        return x->work->has_read_across ? CLEAVE_OK : submit_across(x, &x->routing->ranges[c]);
    if (way_of(x, c) != WAY_RANGE)
        return submit_reorder(x, c);
    int64_t range[] = {0, x->routing->rows};
    if (!x->uses_replicas)
        memcpy(range, &tail_of(x, c)[TAIL_RANGE], sizeof range);
    index_job narrowed = *x->work;
    narrowed.data = cleave_rows(narrowed.data, range[0], range[1]);
    narrowed.params.first_row = range[0];
    cleave_arg args[DIRECT_TABLE + 1];
    return submit(x, job_direct_task(&narrowed, &x->routing->ranges[c], args), true);
}

/* One task for as many chunks from *next on as fit beside the shard. */
static cleave_status submit_shard_task(exchange *x, const row_range *shard, int64_t *next) {
    const index_job *work = x->work;
    int64_t first = *next, bytes = 0, entries = 0, longest = 0;
    cleave_arg *args = x->args.items;
    int count = SHARD_SEGMENTS;
    for (; *next < min64(x->end, first + MOST_CHUNKS_PER_TASK); ++*next) {
        row_range segment = segment_of(x, *next, shard);
        int64_t length = segment.end - segment.begin;
        bytes += length * (work->params.row_bytes + work->params.offset_size) +
                 (shard->bucket_count + 1) * (int64_t)sizeof(uint32_t);
        bool has_enough = gathers(work) && entries >= most_entries_per_task(x->routing, shard);
        if (*next > first && (bytes > work->budget / 3 || has_enough))
            break;
        entries += length;
        longest = max64(longest, length);
        cleave_view values = rows_in(staged_values(x, *next), &segment);
        args[count++] = cleave_in(segment_offsets(x, *next, &segment));
        args[count++] = gathers(work) ? cleave_out(values) : cleave_in(values);
    }
    if (entries == 0)
        return CLEAVE_OK;
    if (x->routing->sorts_rows && rule_is_associative(work->params.fold) && longest >= FOLD_WINDOW)
        args[count++] = cleave_scratch(longest / FOLD_WINDOW * work->params.row_bytes);
    cleave_view data = rows_in(work->data, shard);
    args[SHARD_DATA] = gathers(work) ? cleave_in(data) : cleave_inout(data);
    args[SHARD_TABLE] =
        cleave_in(cleave_range(cleave_rows(work->table, first, *next), 1, shard->first_bucket,
                               shard->first_bucket + shard->bucket_count + 1));
    if (work->has_only_gpus || shard->bucket_count == 1) /* which need just its shape */
        args[SHARD_TABLE] = cleave_for_children(args[SHARD_TABLE]);
    index_params params = work->params;
    params.first_row = shard->begin;
    return submit(x,
                  CLEAVE_TASK(.kernel = gathers(work) ? &index_serve_kernel : &index_apply_kernel,
                              .args = args, .arg_count = count,
                              .home_range = on_device((int)shard->device), CLEAVE_PARAMS(params)),
                  true);
}

/* NCCL is slow on unaligned addresses (N16). What arrives gets an instance of its own, which is
 * aligned, and so is a served segment. One that leaves a chunk takes a few earlier rows along. */
static cleave_view aligned_rows(cleave_view chunk, row_range segment, int64_t row_bytes) {
    segment.begin -= segment.begin % (NCCL_ALIGNMENT / gcd64(NCCL_ALIGNMENT, row_bytes));
    return rows_in(chunk, &segment);
}

static cleave_status add_move(exchange *x, int64_t device_index, cleave_view view) {
    return VECTOR_PUSH(&x->args, cleave_on((int)device_index, cleave_in(view)));
}

static cleave_status add_moves(exchange *x, int64_t c, const row_range *shard, bool to_shards) {
    const row_range *chunk = &x->routing->ranges[c];
    row_range segment = segment_of(x, c, shard);
    if (shard->device == chunk->device || segment.begin == segment.end)
        return CLEAVE_OK;
    if (!to_shards)
        return add_move(x, chunk->device, rows_in(staged_values(x, c), &segment));
    CLEAVE_TRY(
        add_move(x, shard->device,
                 aligned_rows(rows_in(x->work->offsets, chunk), segment, x->routing->offset_size)));
    if (gathers(x->work))
        return CLEAVE_OK;
    return add_move(x, shard->device,
                    aligned_rows(staged_values(x, c), segment, x->work->params.row_bytes));
}

/* Asks for all of a round's transfers in one task, which makes them one all-to-all. If that does
 * not fit, each later task fetches its own. */
static cleave_status submit_all_to_all(exchange *x, bool to_shards) {
    x->args.count = 0;
    for (int64_t c = x->first; c < x->end && x->work->uses_all_to_all; c++)
        for (int64_t s = 0; s < x->routing->shard_count; s++)
            CLEAVE_TRY(add_moves(x, c, &routing_shards(x->routing)[s], to_shards));
    cleave_future_release(x->arrival);
    x->arrival = NULL;
    if (x->args.count == 0)
        return CLEAVE_OK;
    cleave_status status = submit_plain(
        x->runtime,
        &CLEAVE_TASK(.args = x->args.items, .arg_count = (int)x->args.count, .group = x->group),
        &x->arrival);
    x->args.count = 0;
    return status == CLEAVE_ERR_MEMORY && admit_refused_for_size() ? CLEAVE_OK : status;
}

static cleave_status submit_round(exchange *x) {
    for (int64_t c = x->first; c < x->end; c++) {
        cleave_view staged;
        CLEAVE_TRY(job_create_staging(x->work, slot_count(x, c), &staged));
        x->staged[c - x->first] = staged.array;
        if (!gathers(x->work))
            CLEAVE_TRY(submit_reorder(x, c));
    }
    CLEAVE_TRY(submit_all_to_all(x, true));
    CLEAVE_TRY(VECTOR_RESERVE(
        &x->args, SHARD_SEGMENTS + 2 * min64(x->end - x->first, MOST_CHUNKS_PER_TASK) + 1));
    for (int64_t s = 0; s < x->routing->shard_count; s++)
        for (int64_t next = x->first; next < x->end;)
            CLEAVE_TRY(submit_shard_task(x, &routing_shards(x->routing)[s], &next));
    if (gathers(x->work))
        CLEAVE_TRY(submit_all_to_all(x, false));
    for (int64_t c = x->first; c < x->end && gathers(x->work); c++)
        CLEAVE_TRY(
            submit_finish(x, x->routing->stages_in_output ? x->end - 1 - (c - x->first) : c));
    return CLEAVE_OK;
}

/* `earlier` is the round before last, and becomes this one. */
static cleave_status run_round(exchange *x, cleave_future **earlier) {
    cleave_future *done = NULL;
    CLEAVE_TRY(cleave_group_begin(
        x->runtime, &CLEAVE_OPTIONS(.after = earlier, .after_count = 1, .done = &done), &x->group));
    cleave_status status = cleave_group_end(x->group, submit_round(x));
    for (int64_t i = 0; i < x->end - x->first; i++) {
        (void)cleave_array_destroy((cleave_view){.array = x->staged[i]});
        x->staged[i] = NULL;
    }
    cleave_future_release(x->arrival);
    x->arrival = NULL;
    cleave_future_release(*earlier);
    *earlier = done;
    return status;
}

/* Sends out the whole data instead, if that moves fewer bytes than the slots would. */
static cleave_status consider_replicas(exchange *x) {
    const index_job *work = x->work;
    const routing *r = x->routing;
    const row_range *shards = routing_shards(r);
    int64_t row_bytes = work->params.row_bytes, exchanged = 0, replicated = 0;
    cleave_devices users = 0;
    for (int64_t c = 0; c < r->chunk_count; c++) {
        bool is_new_user = !(users & device_bit((int)r->ranges[c].device));
        users |= device_bit((int)r->ranges[c].device);
        for (const row_range *s = shards; s < shards + r->shard_count; s++) {
            row_range segment = segment_of(x, c, s);
            if (s->device == r->ranges[c].device)
                continue;
            exchanged += (segment.end - segment.begin) * (row_bytes + r->offset_size);
            replicated += is_new_user ? (s->end - s->begin) * row_bytes : 0;
        }
    }
    x->uses_replicas = replicated < exchanged && r->rows <= work->params.longest_range;
    if (!x->uses_replicas || !work->uses_all_to_all)
        return CLEAVE_OK;
    return job_replicate(work, r, NULL, &x->broadcast);
}

static cleave_status run_exchange(const cleave_call *call) {
    const index_job *work = call->params;
    exchange x = {work, (const routing *)(const void *)(work + 1), &call->args[0], call->runtime};
    if (x.runtime->dry_run)
        assume_table(x.runtime, x.routing, x.table);
    CLEAVE_TRY(check_indices(&x));
    if (x.routing->bucket_count == 0)
        return CLEAVE_OK;
    if (gathers(work) && x.routing->combines)
        CLEAVE_TRY(consider_replicas(&x));
    x.staged = calloc((size_t)x.routing->chunk_count, sizeof(cleave_array *));
    cleave_status status = x.staged ? CLEAVE_OK : out_of_memory();
    cleave_future *rounds[2] = {0};
    for (int turn = 0; status == CLEAVE_OK && x.end < x.routing->chunk_count; turn = !turn) {
        x.first = x.end;
        x.end = min64(x.first + x.routing->chunks_per_round, x.routing->chunk_count);
        status = run_round(&x, &rounds[turn]);
    }
    cleave_future_release(x.broadcast);
    cleave_future_release(rounds[0]);
    cleave_future_release(rounds[1]);
    VECTOR_FREE(&x.args);
    free(x.staged);
    return status;
}

cleave_status job_submit_exchange(const operation *op, const index_job *work, const routing *r,
                                  cleave_group *group) {
    static const cleave_kernel gather = CLEAVE_KERNEL(.name = "gather", .cpu = run_exchange);
    static const cleave_kernel scatter = CLEAVE_KERNEL(.name = "scatter", .cpu = run_exchange);
    cleave_arg args[6] = {cleave_in(work->table),
                          cleave_inout(gathers(work) ? work->values : work->data)};
    int count = 2;
    if (r->bucket_count > 0) {
        args[count++] = cleave_in(gathers(work) ? work->data : work->values);
        args[count++] = cleave_in(work->route);
        args[count++] = cleave_in(work->offsets);
    }
    if (r->finds_ranges)
        args[count++] = cleave_in(work->index);
    for (int i = 1; i < count; i++)
        args[i] = cleave_for_children(args[i]);
    if (work->has_read_across)
        args[2].flags |= ARG_HEEDS_POISON;
    index_job *params = malloc(sizeof *work + routing_size(r));
    if (!params)
        return out_of_memory();
    *params = *work;
    memcpy(params + 1, r, routing_size(r));
    cleave_status status = dispatch_submit(
        op->runtime,
        &(submission){.traits = {.only_plans = true, .is_called_when_dry = true},
                      .task = CLEAVE_TASK(.kernel = gathers(work) ? &gather : &scatter,
                                          .on_host = true, .args = args, .arg_count = count,
                                          .group = group, .params = params,
                                          .params_size = sizeof *work + routing_size(r))},
        NULL);
    free(params);
    return status;
}
