/* A sample sort: submits the tasks that plan.h describes. */
#include "ops/sort/sample_sort.h"

#include "core/device_range.h"
#include "ops/sort/kernels.h"
#include "ops/sort/ranges.h"
#include "ops/sort/tasks.h"
#include "runtime/dispatch.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/dry_run.h"

/* What the buckets' parent needs, as its parameters. */
typedef struct exchange {
    sort_plan plan;
    cleave_view out, sorted; /* see BUCKET_OUT and BUCKET_SORTED */
    cleave_view grouped, positions;
    device_set dealt;
} exchange;

/* A dry run's parent also gets the cuts of the chunks, and then those of the buckets. */
typedef struct dry_exchange {
    exchange exchange;
    int64_t cuts[];
} dry_exchange;

typedef struct sorter {
    operation *op;
    exchange exchange;
    cleave_view values, carried, samples, splitters, offsets;
    ranges chunks, buckets;
} sorter;

/* For the range [begin, end) of the output. The pieces are in `args` already. */
static submission bucket_task(const exchange *x, int64_t begin, int64_t end, cleave_arg *args,
                              int count) {
    const sort_plan *plan = &x->plan;
    cleave_view out = cleave_rows(x->out, begin, end);
    args[BUCKET_OUT] = cleave_out(out);
    if (plan->gives_both)
        args[BUCKET_SORTED] = cleave_out(cleave_rows(x->sorted, begin, end));
    args[BUCKET_SCRATCH] = cleave_scratch(bucket_scratch_bytes(plan, out.shape[0]));
    return (submission){.hooks.cost = sort_bucket_cost,
                        .task = CLEAVE_TASK(.kernel = &sort_bucket, .args = args,
                                            .arg_count = count, CLEAVE_PARAMS(*plan),
                                            .home_range = on_device(cleave_home_device(out)),
                                            .on_host = plan->on_host)};
}

/* Its range of the output starts at *begin, which is moved to its end. */
static cleave_status submit_bucket(const cleave_call *call, int64_t bucket, int64_t *begin,
                                   cleave_arg *args) {
    const exchange *x = call->params;
    const cleave_buffer *offsets = &call->args[0];
    int count = first_piece(&x->plan);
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
    if (end == *begin)
        return CLEAVE_OK;
    submission child = bucket_task(x, *begin, end, args, count);
    child.task.home_range = on_device(home_of_range(args[BUCKET_OUT].view, x->dealt, bucket));
    *begin = end;
    cleave_status status = dispatch_submit(call->runtime, &child, NULL);
    /* Sampling makes a bucket of three times the mean very unlikely, but not impossible. */
    child.task.on_host = status == CLEAVE_ERR_MEMORY && admit_refused_for_size();
    return child.task.on_host ? dispatch_submit(call->runtime, &child, NULL) : status;
}

static void assume_offsets(const dry_exchange *x, const cleave_buffer *offsets) {
    const int64_t *chunks = x->cuts, *buckets = x->cuts + offsets->shape[0] + 1;
    for (int64_t c = 0; c < offsets->shape[0]; c++)
        for (int64_t b = 0; b < offsets->shape[1]; b++)
            CLEAVE_AT2(int64_t, *offsets, c, b) =
                chunks[c] +
                assumed_offset(&x->exchange.plan, chunks[c + 1] - chunks[c], buckets[b]);
}

/* The buckets' sizes are known only now, so their tasks are children. */
static cleave_status exchange_cpu(const cleave_call *call) {
    const exchange *x = call->params;
    cleave_arg *args =
        malloc((size_t)(first_piece(&x->plan) + 2 * call->args[0].shape[0]) * sizeof *args);
    if (!args)
        return out_of_memory();
    if (call->runtime->dry_run)
        assume_offsets(call->params, &call->args[0]);
    cleave_status status = CLEAVE_OK;
    for (int64_t bucket = 0, begin = 0; status == CLEAVE_OK && bucket < x->plan.buckets; bucket++)
        status = submit_bucket(call, bucket, &begin, args);
    free(args);
    return status;
}

static cleave_status submit_exchange(const sorter *s, const void *params, size_t size) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "sort", .cpu = exchange_cpu);
    const exchange *x = &s->exchange;
    cleave_arg args[] = {cleave_in(s->offsets), cleave_for_children(cleave_out(x->out)),
                         cleave_for_children(cleave_in(x->grouped)),
                         cleave_for_children(cleave_in(x->positions)),
                         cleave_for_children(cleave_out(x->sorted))};
    return dispatch_submit(
        s->op->runtime,
        &(submission){
            .traits.is_called_when_dry = true,
            .task = CLEAVE_TASK(.kernel = &kernel, .on_host = true, .args = args,
                                .arg_count = 3 + x->plan.with_positions + x->plan.gives_both,
                                .group = s->op->group, .params = params, .params_size = size)},
        NULL);
}

static cleave_status submit_dry_exchange(const sorter *s) {
    const size_t chunk_bytes = (size_t)s->chunks.cuts.count * sizeof(int64_t);
    const size_t bucket_bytes = (size_t)s->buckets.cuts.count * sizeof(int64_t);
    dry_exchange *x = malloc(sizeof *x + chunk_bytes + bucket_bytes);
    if (!x)
        return out_of_memory();
    x->exchange = s->exchange;
    memcpy(x->cuts, s->chunks.cuts.items, chunk_bytes);
    memcpy(x->cuts + s->chunks.cuts.count, s->buckets.cuts.items, bucket_bytes);
    dry_run_assume(s->op->runtime, SORT_ASSUMPTION);
    cleave_status status = submit_exchange(s, x, sizeof *x + chunk_bytes + bucket_bytes);
    free(x);
    return status;
}

static stretch chunk_of(const sorter *s, int64_t number) {
    return (stretch){
        s->chunks.cuts.items[number], s->chunks.cuts.items[number + 1],
        home_of_range(range_in(s->values, &s->chunks, number), s->chunks.dealt, number)};
}

static cleave_status submit_samples(const sorter *s, int64_t number) {
    const sort_plan *plan = &s->exchange.plan;
    const stretch chunk = chunk_of(s, number);
    return sort_submit_sampling(s->op, plan, s->values, &chunk,
                                cleave_rows(s->samples, first_sample_from(plan, chunk.begin),
                                            first_sample_from(plan, chunk.end)));
}

static cleave_status submit_choice(const sorter *s) {
    const sort_plan *plan = &s->exchange.plan;
    choice_params params = {*plan};
    for (int64_t b = 0; b < plan->buckets; b++)
        params.first_samples[b] = first_sample_of_bucket(plan, s->buckets.cuts.items[b]);
    int64_t scratch_bytes = choice_scratch_words(plan) * (int64_t)sizeof(uint64_t);
    return operation_submit(s->op,
                            CLEAVE_TASK(.kernel = &sort_choose, .on_host = true,
                                        CLEAVE_ARGS(cleave_out(s->splitters), cleave_in(s->samples),
                                                    cleave_scratch(scratch_bytes)),
                                        CLEAVE_PARAMS(params)));
}

static cleave_status submit_grouping(const sorter *s, int64_t number) {
    const exchange *x = &s->exchange;
    const stretch chunk = chunk_of(s, number);
    return sort_submit_grouping(
        s->op, &x->plan, &chunk,
        &(grouping){s->values, s->carried, s->splitters, range_in(x->grouped, &s->chunks, number),
                    range_in(x->positions, &s->chunks, number), cleave_at(s->offsets, 0, number)});
}

static cleave_status sort_in_buckets(sorter *s, int devices) {
    exchange *x = &s->exchange;
    CLEAVE_TRY(ranges_cut(&s->chunks, s->values, x->plan.longest_chunk, SORT_MOST_PARTS));
    CLEAVE_TRY(ranges_cut(&s->buckets, x->out, x->plan.longest_bucket,
                          sort_most_output_parts(x->plan.count, devices)));
    x->dealt = s->buckets.dealt;
    sort_plan_set_buckets(&x->plan, ranges_count(&s->buckets), devices);
    int64_t chunks = ranges_count(&s->chunks), row = x->plan.buckets + 1;
    CLEAVE_TRY(sort_create_table(s->op, "samples", x->plan.samples, &s->samples));
    CLEAVE_TRY(sort_create_table(s->op, "splitters", 2 * x->plan.table_length, &s->splitters));
    CLEAVE_TRY(sort_create_table(s->op, "offsets", chunks * row, &s->offsets));
    s->offsets = cleave_reshape(s->offsets, 2, (int64_t[]){chunks, row});
    CLEAVE_TRY(operation_temporary_like(s->op, s->values, NULL, &x->grouped));
    CLEAVE_TRY(operation_temporary_like(s->op, s->values, x->out.dtype, &x->positions));
    for (int64_t c = 0; c < chunks; c++)
        CLEAVE_TRY(submit_samples(s, c));
    CLEAVE_TRY(submit_choice(s));
    for (int64_t c = 0; c < chunks; c++)
        CLEAVE_TRY(submit_grouping(s, c));
    return s->op->runtime->dry_run ? submit_dry_exchange(s) : submit_exchange(s, x, sizeof *x);
}

cleave_status sort_in_one_task(operation *op, const sort_plan *plan, sorting given) {
    if (plan->count == 0)
        return CLEAVE_OK;
    CLEAVE_TRY(sorting_separate(op, &given, true));
    const exchange x = {*plan, sorting_output(&given), given.sorted};
    cleave_arg args[BUCKET_SORTED + 3];
    int count = first_piece(plan);
    args[count++] = cleave_in(given.keys);
    if (plan->carries)
        args[count++] = cleave_in(given.carried);
    submission s = bucket_task(&x, 0, plan->count, args, count);
    s.task.group = op->group;
    return dispatch_submit(op->runtime, &s, NULL);
}

cleave_status sort_locally(operation *op, sorting given) {
    const sort_request request = sort_request_for(op, &given);
    sorter s = {.op = op,
                .values = given.keys,
                .carried = given.carried,
                .exchange = {.out = sorting_output(&given), .sorted = given.sorted}};
    CLEAVE_TRY(sort_plan_make(&request, &s.exchange.plan));
    if (s.exchange.plan.buckets <= 1)
        return sort_in_one_task(op, &s.exchange.plan, given);
    cleave_status status = sort_in_buckets(&s, request.devices);
    ranges_free(&s.chunks);
    ranges_free(&s.buckets);
    return status;
}
