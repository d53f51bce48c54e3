/* A sample sort: submits the tasks that plan.h describes. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/operation.h"
#include "ops/base/planner.h"
#include "ops/copy/copy.h"
#include "ops/sort/kernels.h"
#include "runtime/dispatch.h"
#include "scheduler/graph/admit.h"

#include <cleave/sort.h>

/* Consecutive partitions share a chunk if there would otherwise be more than this many. */
#define MOST_PARTITION_CHUNKS 64

/* What the buckets' parent needs, as its parameters. */
typedef struct exchange {
    sort_plan plan;
    cleave_view out, grouped, positions;
    cleave_group *group; /* see planner_group */
} exchange;

typedef struct sorter {
    operation *op;
    exchange exchange;
    cleave_view values, samples, splitters, offsets;
    VECTOR(int64_t) cuts; /* chunk c is [cuts[c], cuts[c + 1]) */
} sorter;

static cleave_task bucket_task(const sort_plan *plan, cleave_view out, cleave_arg *args,
                               int count) {
    args[BUCKET_OUT] = cleave_out(out);
    args[BUCKET_SCRATCH] = cleave_scratch(bucket_scratch_bytes(plan, out.shape[0]));
    return CLEAVE_TASK(.kernel = &sort_bucket, .args = args, .arg_count = count,
                       CLEAVE_PARAMS(*plan), .home = cleave_home(out));
}

/* Its range of the output starts at *begin, which is moved to its end. */
static cleave_status submit_bucket(const cleave_call *call, int64_t bucket, int64_t *begin,
                                   cleave_arg *args) {
    const exchange *x = call->params;
    const cleave_buffer *offsets = &call->args[0];
    int count = BUCKET_PIECES;
    int64_t end = *begin;
    for (int64_t chunk = 0; chunk < offsets->shape[0]; chunk++) {
        const int64_t *piece = &CLEAVE_AT2(int64_t, *offsets, chunk, bucket);
        if (piece[0] == piece[1])
            continue;
        args[count++] = cleave_in(cleave_rows(x->grouped, piece[0], piece[1]));
        if (x->plan.with_positions)
            args[count++] = cleave_in(cleave_rows(x->positions, piece[0], piece[1]));
        end += piece[1] - piece[0];
    }
    cleave_task child = bucket_task(&x->plan, cleave_rows(x->out, *begin, end), args, count);
    child.group = x->group;
    *begin = end;
    cleave_status status = submit_plain(call->runtime, &child, NULL);
    /* Sampling makes a bucket of three times the mean very unlikely, but not impossible. */
    child.on_host = status == CLEAVE_ERR_MEMORY && admit_refused_for_size();
    return child.on_host ? submit_plain(call->runtime, &child, NULL) : status;
}

/* The buckets' sizes are known only now, so their tasks are children. No bucket is empty: each
 * holds at least one sample. */
static cleave_status exchange_cpu(const cleave_call *call) {
    const exchange *x = call->params;
    cleave_arg *args = malloc((size_t)(BUCKET_PIECES + 2 * call->args[0].shape[0]) * sizeof *args);
    if (!args)
        return out_of_memory();
    cleave_status status = CLEAVE_OK;
    for (int64_t bucket = 0, begin = 0; status == CLEAVE_OK && bucket < x->plan.buckets; bucket++)
        status = submit_bucket(call, bucket, &begin, args);
    free(args);
    return status;
}

static cleave_status submit_exchange(const sorter *s) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "sort", .cpu = exchange_cpu);
    const exchange *x = &s->exchange;
    cleave_arg args[] = {cleave_in(s->offsets), cleave_for_children(cleave_out(x->out)),
                         cleave_for_children(cleave_in(x->grouped)),
                         cleave_for_children(cleave_in(x->positions))};
    return planner_submit(
        s->op->runtime,
        &(submission){.task = CLEAVE_TASK(.kernel = &kernel, .on_host = true, .args = args,
                                          .arg_count = 3 + x->plan.with_positions,
                                          .group = s->op->group, CLEAVE_PARAMS(*x))});
}

static cleave_status submit_samples(const sorter *s, int64_t begin, int64_t end) {
    const sort_plan *plan = &s->exchange.plan;
    sort_params params = {*plan, begin, first_sample_from(plan, begin)};
    cleave_view keys = cleave_rows(s->samples, params.first_sample, first_sample_from(plan, end));
    cleave_view chunk = cleave_rows(s->values, begin, end);
    if (keys.shape[0] == 0)
        return CLEAVE_OK;
    return operation_submit(s->op, CLEAVE_TASK(.kernel = &sort_sample, .home = cleave_home(chunk),
                                               CLEAVE_ARGS(cleave_out(keys), cleave_in(chunk)),
                                               CLEAVE_PARAMS(params)));
}

static cleave_status submit_choice(const sorter *s) {
    const sort_plan *plan = &s->exchange.plan;
    int64_t scratch_bytes = 4 * scratch_pitch(plan->samples) * (int64_t)sizeof(uint64_t);
    return operation_submit(s->op,
                            CLEAVE_TASK(.kernel = &sort_choose, .on_host = true,
                                        CLEAVE_ARGS(cleave_out(s->splitters), cleave_in(s->samples),
                                                    cleave_scratch(scratch_bytes)),
                                        CLEAVE_PARAMS(*plan)));
}

static cleave_status submit_grouping(const sorter *s, int64_t number) {
    const exchange *x = &s->exchange;
    int64_t begin = s->cuts.items[number], end = s->cuts.items[number + 1];
    cleave_view chunk = cleave_rows(s->values, begin, end);
    sort_params params = {x->plan, begin};
    cleave_arg args[] = {[GROUP_VALUES] = cleave_out(cleave_rows(x->grouped, begin, end)),
                         [GROUP_OFFSETS] = cleave_out(cleave_at(s->offsets, 0, number)),
                         [GROUP_CHUNK] = cleave_in(chunk),
                         [GROUP_SPLITTERS] = cleave_in(s->splitters),
                         [GROUP_SCRATCH] =
                             cleave_scratch(grouping_scratch_bytes(&x->plan, end - begin)),
                         [GROUP_POSITIONS] = cleave_out(cleave_rows(x->positions, begin, end))};
    return operation_submit(s->op,
                            CLEAVE_TASK(.kernel = &sort_group, .args = args,
                                        .arg_count = GROUP_POSITIONS + x->plan.with_positions,
                                        CLEAVE_PARAMS(params), .home = cleave_home(chunk)));
}

static cleave_status cut_into_chunks(sorter *s) {
    const sort_plan *plan = &s->exchange.plan;
    int64_t begin = 0;
    CLEAVE_TRY(VECTOR_PUSH(&s->cuts, 0));
    for (cleave_part part = {0}; cleave_next_part(s->values, &part);) {
        int64_t length = part.end[0] - begin, pieces = ceil_div(length, plan->longest_chunk);
        if (length < plan->count / MOST_PARTITION_CHUNKS && part.end[0] < plan->count)
            continue;
        for (int64_t i = 1; i <= pieces; i++)
            CLEAVE_TRY(VECTOR_PUSH(&s->cuts, begin + even_cut(length, pieces, i)));
        begin = part.end[0];
    }
    return CLEAVE_OK;
}

static cleave_status create_table(const sorter *s, const char *name, int64_t count,
                                  cleave_view *table) {
    return operation_temporary(s->op,
                               &CLEAVE_ARRAY(.name = name, .dtype = CLEAVE_UINT64,
                                             CLEAVE_SHAPE(count), .layout.replicated = true),
                               table);
}

static cleave_status sort_in_buckets(sorter *s) {
    exchange *x = &s->exchange;
    CLEAVE_TRY(cut_into_chunks(s));
    int64_t chunks = s->cuts.count - 1, row = x->plan.buckets + 1;
    CLEAVE_TRY(create_table(s, "samples", x->plan.samples, &s->samples));
    CLEAVE_TRY(create_table(s, "splitters", 2 * x->plan.table_length, &s->splitters));
    CLEAVE_TRY(create_table(s, "offsets", chunks * row, &s->offsets));
    s->offsets = cleave_reshape(s->offsets, 2, (int64_t[]){chunks, row});
    CLEAVE_TRY(operation_temporary_like(s->op, s->values, NULL, &x->grouped));
    CLEAVE_TRY(operation_temporary_like(s->op, s->values, CLEAVE_INT64, &x->positions));
    for (int64_t c = 0; c < chunks; c++)
        CLEAVE_TRY(submit_samples(s, s->cuts.items[c], s->cuts.items[c + 1]));
    CLEAVE_TRY(submit_choice(s));
    for (int64_t c = 0; c < chunks; c++)
        CLEAVE_TRY(submit_grouping(s, c));
    return submit_exchange(s);
}

static cleave_status sort_in_one_task(operation *op, const sort_plan *plan, cleave_view out,
                                      cleave_view values) {
    if (views_overlap(&out, &values) && !view_equal(&out, &values))
        CLEAVE_TRY(operation_snapshot(op, &values));
    cleave_arg args[] = {[BUCKET_PIECES] = cleave_in(values)};
    return operation_submit(op, bucket_task(plan, out, args, COUNT_OF(args)));
}

static int count_homes(cleave_view view) {
    cleave_devices homes = 0;
    for (cleave_part part = {0}; cleave_next_part(view, &part);)
        homes |= part.device < 0 ? 0 : CLEAVE_ON(part.device);
    return homes ? __builtin_popcountll(homes) : 1;
}

static cleave_status sort(operation *op, cleave_view *out, cleave_view values, bool positions) {
    if (values.ndim != 1)
        return FAIL(CLEAVE_ERR_INVALID, "sorting needs one dimension, but '%s' has shape %s",
                    cleave_name_of(values), shape_format(values.ndim, values.shape).text);
    CLEAVE_TRY(operation_output(op, out,
                                &CLEAVE_ARRAY(.dtype = positions ? CLEAVE_INT64 : values.dtype,
                                              CLEAVE_SHAPE(values.shape[0])),
                                &values));
    sort_request request = {.dtype = values.dtype,
                            .count = values.shape[0],
                            .with_positions = positions,
                            .with_gpus = cleave_devices_of_kind(op->runtime, CLEAVE_DEVICE_CUDA),
                            .devices = count_homes(*out),
                            .workers = operation_concurrency(op, 0),
                            .task_bytes = operation_task_bytes(op)};
    sorter s = {.op = op,
                .values = values,
                .exchange = {.out = *out, .group = planner_group(op->runtime, op->group)}};
    const sort_plan *plan = &s.exchange.plan;
    CLEAVE_TRY(sort_plan_make(&request, &s.exchange.plan));
    if (plan->buckets <= 1)
        return plan->count == 0 ? CLEAVE_OK : sort_in_one_task(op, plan, *out, values);
    cleave_status status = sort_in_buckets(&s);
    VECTOR_FREE(&s.cuts);
    return status;
}

cleave_status cleave_sort(cleave_view *out, cleave_view values, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &values, 1, options));
    return operation_end(&op, sort(&op, out, values, false));
}

cleave_status cleave_argsort(cleave_view *out, cleave_view values, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &values, 1, options));
    return operation_end(&op, sort(&op, out, values, true));
}
