/* A planner reads the lists' indices, and submits a task for each range of the results, which takes
 * the pieces that hold its buckets. */
#include "ops/groupby/exchange.h"

#include "ops/base/planner.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/dry_run.h"

#include <stdlib.h>

/* Below this, a task costs more than another core gains. */
#define SMALLEST_SHARED_BYTES (512 * KIB)
#define TASKS_PER_CORE 2

/* The planner's parameters. */
typedef struct exchange {
    group_params params;
    group_plan plan;
    cleave_view out, entries;
    cleave_group *group; /* see planner_group */
    int64_t task_bytes, cores, list_count;
    int64_t starts[]; /* of each list in `entries` */
} exchange;

typedef struct settlement {
    cleave_runtime *runtime;
    const exchange *exchange;
    const cleave_buffer *indices;
    cleave_arg *args;
} settlement;

cleave_status submit_as_planned(cleave_runtime *rt, const group_plan *plan,
                                cleave_task description) {
    if (!plan->on_host) {
        cleave_status status = submit_plain(rt, &description, NULL);
        if (status != CLEAVE_ERR_MEMORY || !admit_refused_for_size())
            return status;
    }
    description.on_host = true;
    description.home_range = on_device(NO_HOME);
    return submit_plain(rt, &description, NULL);
}

cleave_status lists_create(const grouper *g, list_set *lists) {
    int64_t length = 0;
    for (int64_t i = 0; i < lists->count; i++)
        length += lists->shares[i].length;
    CLEAVE_TRY(operation_temporary(
        g->op,
        &CLEAVE_ARRAY(.name = "entries", .dtype = CLEAVE_UINT64,
                      CLEAVE_SHAPE(length, sizeof(entry) / sizeof(uint64_t)),
                      .layout = {.parts = lists->count,
                                 .shares = lists->count ? lists->shares : NULL}),
        &lists->entries));
    return operation_temporary(
        g->op,
        &CLEAVE_ARRAY(.name = "list indices", .dtype = CLEAVE_UINT64,
                      CLEAVE_SHAPE(lists->count, sizeof(list_index) / sizeof(uint64_t)),
                      .layout.replicated = true),
        &lists->indices);
}

static const list_index *index_of(const settlement *s, int64_t which) {
    return &CLEAVE_AT(const list_index, *s->indices, which);
}

/* The entries of one list before the bucket. */
static int64_t start_of(const settlement *s, int64_t which, int64_t bucket) {
    return bucket == 0 ? 0 : (int64_t)index_of(s, which)->ends[bucket - 1];
}

static int64_t bytes_to_settle(const settlement *s, int64_t begin, int64_t end) {
    const exchange *x = s->exchange;
    int shift = x->params.bucket_shift;
    int64_t entries = 0, group_bytes = sizeof(uint64_t) + (x->plan.on_gpus ? sizeof(tally) : 0);
    for (int64_t which = 0; which < x->list_count; which++)
        entries +=
            start_of(s, which, ((end - 1) >> shift) + 1) - start_of(s, which, begin >> shift);
    return entries * (int64_t)sizeof(entry) + (end - begin) * group_bytes;
}

/* Groups [begin, end) are halved, between buckets, until they take at most `most` bytes. */
static cleave_status submit_range(const settlement *s, int64_t begin, int64_t end, int64_t most) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "groupby finish", .cpu = group_settle_cpu,
                      .cuda = IF_CUDA(group_settle_cuda));
    const exchange *x = s->exchange;
    int shift = x->params.bucket_shift, count = SETTLE_PIECES;
    int64_t first = begin >> shift, limit = ((end - 1) >> shift) + 1;
    if (limit - first > 1 && bytes_to_settle(s, begin, end) > most) {
        int64_t middle = (first + limit) / 2 << shift;
        CLEAVE_TRY(submit_range(s, begin, middle, most));
        return submit_range(s, middle, end, most);
    }
    for (int64_t which = 0; which < x->list_count; which++) {
        int64_t from = start_of(s, which, first), to = start_of(s, which, limit);
        if (from < to)
            s->args[count++] =
                cleave_in(cleave_rows(x->entries, x->starts[which] + from, x->starts[which] + to));
    }
    cleave_view results = cleave_rows(x->out, begin, end);
    int64_t table_bytes = x->plan.on_gpus ? (end - begin) * (int64_t)sizeof(tally) : 0;
    s->args[SETTLE_RESULTS] = cleave_out(results);
    s->args[SETTLE_SCRATCH] = cleave_scratch(max64(SETTLING_BYTES << shift, table_bytes));
    group_params params = x->params;
    params.first_slot = begin + 1;
    return submit_as_planned(
        s->runtime, &x->plan,
        CLEAVE_TASK(.kernel = &kernel, .args = s->args, .arg_count = count, CLEAVE_PARAMS(params),
                    .home_range = on_device(cleave_home_device(results)), .group = x->group));
}

/* Partitions that are shorter than a bucket share a task, or each would fetch all of it. */
static cleave_status submit_ranges(const settlement *s) {
    const exchange *x = s->exchange;
    int64_t groups = x->params.groups, most = x->task_bytes, begin = 0;
    if (groups > 0 && x->cores > 1)
        most = min64(most, max64(bytes_to_settle(s, 0, groups) / x->cores / TASKS_PER_CORE,
                                 SMALLEST_SHARED_BYTES));
    for (cleave_part part = {0}; cleave_next_part(x->out, &part);) {
        if ((part.end[0] - begin) >> x->params.bucket_shift == 0 && part.end[0] < groups)
            continue;
        CLEAVE_TRY(submit_range(s, begin, part.end[0], most));
        begin = part.end[0];
    }
    return CLEAVE_OK;
}

/* For a dry run: a list has an entry for each group, as far as it has room. */
static void assume_indices(const exchange *x, const cleave_buffer *indices) {
    const int64_t groups = x->params.groups;
    for (int64_t which = 0; which < x->list_count && groups > 0; which++) {
        int64_t end = which + 1 < x->list_count ? x->starts[which + 1] : x->entries.shape[0];
        double per_group = (double)min64(end - x->starts[which], groups) / (double)groups;
        list_index *index = &CLEAVE_AT(list_index, *indices, which);
        for (int64_t bucket = 0; bucket < MOST_BUCKETS; bucket++)
            index->ends[bucket] =
                (unsigned long long)(per_group *
                                     (double)min64((bucket + 1) << x->params.bucket_shift, groups));
    }
}

static cleave_status plan_settlement(const cleave_call *call) {
    const exchange *x = call->params;
    if (call->runtime->dry_run) {
        dry_run_assume(call->runtime, "A group-by's keys are spread evenly over the groups.");
        assume_indices(x, &call->args[0]);
    }
    settlement s = {call->runtime, x, &call->args[0]};
    tally bad_keys = {0};
    for (int64_t which = 0; which < x->list_count; which++)
        tally_merge(&bad_keys, index_of(&s, which)->bad_keys);
    CLEAVE_TRY(group_check_keys(&bad_keys, &x->params));
    s.args = malloc((size_t)(SETTLE_PIECES + x->list_count) * sizeof *s.args);
    cleave_status status = s.args ? submit_ranges(&s) : out_of_memory();
    free(s.args);
    return status;
}

cleave_status lists_settle(const grouper *g, const list_set *lists) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "groupby", .cpu = plan_settlement);
    operation *op = g->op;
    size_t size = sizeof(exchange) + (size_t)lists->count * sizeof(int64_t);
    exchange *x = malloc(size);
    if (!x)
        return out_of_memory();
    *x = (exchange){g->params,
                    g->plan,
                    g->out,
                    lists->entries,
                    planner_group(op->runtime, op->group),
                    .task_bytes = g->plan.on_host ? INT64_MAX : operation_task_bytes(op),
                    .cores = operation_concurrency(op, NO_HOME),
                    .list_count = lists->count};
    for (int64_t which = 0, start = 0; which < lists->count; start += lists->shares[which++].length)
        x->starts[which] = start;
    cleave_status status = planner_submit(
        op->runtime,
        &(submission){.traits.is_called_when_dry = true,
                      .task =
                          CLEAVE_TASK(.kernel = &kernel, .on_host = true, .group = op->group,
                                      CLEAVE_ARGS(cleave_in(lists->indices),
                                                  cleave_for_children(cleave_out(g->out)),
                                                  cleave_for_children(cleave_in(lists->entries))),
                                      .params = x, .params_size = size)});
    free(x);
    return status;
}
