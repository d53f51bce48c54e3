/* A sample sort: submits the tasks that plan.h describes. */
#include "ops/sort/sort.h"

#include "core/shape.h"
#include "core/view.h"
#include "ops/base/planner.h"
#include "ops/base/tiling.h"
#include "ops/copy/copy.h"
#include "ops/sort/kernels.h"
#include "ops/sort/ranges.h"
#include "runtime/dispatch.h"
#include "scheduler/graph/admit.h"

#include <cleave/sort.h>

/* What the buckets' parent needs, as its parameters. */
typedef struct exchange {
    sort_plan plan;
    cleave_view out, sorted; /* see BUCKET_OUT and BUCKET_SORTED */
    cleave_view grouped, positions;
    cleave_devices dealt;
    cleave_group *group; /* see planner_group */
} exchange;

typedef struct sorter {
    operation *op;
    exchange exchange;
    cleave_view values, carried, samples, splitters, offsets;
    ranges chunks, buckets;
} sorter;

/* For the range [begin, end) of the output. The pieces are in `args` already. */
static cleave_task bucket_task(const exchange *x, int64_t begin, int64_t end, cleave_arg *args,
                               int count) {
    const sort_plan *plan = &x->plan;
    cleave_view out = cleave_rows(x->out, begin, end);
    args[BUCKET_OUT] = cleave_out(out);
    if (plan->gives_both)
        args[BUCKET_SORTED] = cleave_out(cleave_rows(x->sorted, begin, end));
    args[BUCKET_SCRATCH] = cleave_scratch(bucket_scratch_bytes(plan, out.shape[0]));
    return CLEAVE_TASK(.kernel = &sort_bucket, .args = args, .arg_count = count,
                       CLEAVE_PARAMS(*plan), .home = cleave_home(out), .on_host = plan->on_host);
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
    cleave_task child = bucket_task(x, *begin, end, args, count);
    child.home = home_of_range(args[BUCKET_OUT].view, x->dealt, bucket);
    child.group = x->group;
    *begin = end;
    cleave_status status = submit_plain(call->runtime, &child, NULL);
    /* Sampling makes a bucket of three times the mean very unlikely, but not impossible. */
    child.on_host = status == CLEAVE_ERR_MEMORY && admit_refused_for_size();
    return child.on_host ? submit_plain(call->runtime, &child, NULL) : status;
}

/* The buckets' sizes are known only now, so their tasks are children. */
static cleave_status exchange_cpu(const cleave_call *call) {
    const exchange *x = call->params;
    cleave_arg *args =
        malloc((size_t)(first_piece(&x->plan) + 2 * call->args[0].shape[0]) * sizeof *args);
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
                         cleave_for_children(cleave_in(x->positions)),
                         cleave_for_children(cleave_out(x->sorted))};
    return planner_submit(
        s->op->runtime,
        &(submission){.task =
                          CLEAVE_TASK(.kernel = &kernel, .on_host = true, .args = args,
                                      .arg_count = 3 + x->plan.with_positions + x->plan.gives_both,
                                      .group = s->op->group, CLEAVE_PARAMS(*x))});
}

static cleave_status submit_samples(const sorter *s, int64_t number) {
    int64_t begin = s->chunks.cuts.items[number], end = s->chunks.cuts.items[number + 1];
    const sort_plan *plan = &s->exchange.plan;
    sort_params params = {*plan, begin, first_sample_from(plan, begin)};
    cleave_view keys = cleave_rows(s->samples, params.first_sample, first_sample_from(plan, end));
    cleave_view chunk = cleave_rows(s->values, begin, end);
    if (keys.shape[0] == 0)
        return CLEAVE_OK;
    return operation_submit(
        s->op,
        CLEAVE_TASK(.kernel = &sort_sample, .home = home_of_range(chunk, s->chunks.dealt, number),
                    .on_host = plan->samples_on_host,
                    CLEAVE_ARGS(cleave_out(keys), cleave_in(chunk)), CLEAVE_PARAMS(params)));
}

static cleave_status submit_choice(const sorter *s) {
    const sort_plan *plan = &s->exchange.plan;
    choice_params params = {*plan};
    for (int64_t b = 0; b < plan->buckets; b++)
        params.first_samples[b] =
            (int32_t)min64(first_sample_from(plan, s->buckets.cuts.items[b]), plan->samples - 1);
    int64_t scratch_bytes = 4 * scratch_pitch(plan->samples) * (int64_t)sizeof(uint64_t);
    return operation_submit(s->op,
                            CLEAVE_TASK(.kernel = &sort_choose, .on_host = true,
                                        CLEAVE_ARGS(cleave_out(s->splitters), cleave_in(s->samples),
                                                    cleave_scratch(scratch_bytes)),
                                        CLEAVE_PARAMS(params)));
}

static cleave_status submit_grouping(const sorter *s, int64_t number) {
    const exchange *x = &s->exchange;
    int64_t begin = s->chunks.cuts.items[number], end = s->chunks.cuts.items[number + 1];
    cleave_view chunk = cleave_rows(s->values, begin, end);
    sort_params params = {x->plan, begin};
    cleave_arg args[] = {
        [GROUP_VALUES] = cleave_out(cleave_rows(x->grouped, begin, end)),
        [GROUP_OFFSETS] = cleave_out(cleave_at(s->offsets, 0, number)),
        [GROUP_CHUNK] = cleave_in(chunk),
        [GROUP_SPLITTERS] = cleave_in(s->splitters),
        [GROUP_SCRATCH] = cleave_scratch(grouping_scratch_bytes(&x->plan, end - begin)),
        [GROUP_POSITIONS] = cleave_out(cleave_rows(x->positions, begin, end)),
        [GROUP_CARRIED] = cleave_in(x->plan.carries ? cleave_rows(s->carried, begin, end) : chunk)};
    return operation_submit(
        s->op,
        CLEAVE_TASK(.kernel = &sort_group, .args = args,
                    .arg_count = GROUP_POSITIONS + x->plan.with_positions + x->plan.carries,
                    CLEAVE_PARAMS(params), .home = home_of_range(chunk, s->chunks.dealt, number),
                    .on_host = x->plan.on_host));
}

static cleave_status create_table(const sorter *s, const char *name, int64_t count,
                                  cleave_view *table) {
    return operation_temporary(s->op,
                               &CLEAVE_ARRAY(.name = name, .dtype = CLEAVE_UINT64,
                                             CLEAVE_SHAPE(count), .layout.replicated = true),
                               table);
}

static cleave_status sort_in_buckets(sorter *s, int devices) {
    exchange *x = &s->exchange;
    CLEAVE_TRY(ranges_cut(&s->chunks, s->values, x->plan.longest_chunk, SORT_MOST_PARTS));
    CLEAVE_TRY(ranges_cut(&s->buckets, x->out, x->plan.longest_bucket,
                          sort_most_output_parts(x->plan.count, devices)));
    x->dealt = s->buckets.dealt;
    sort_plan_set_buckets(&x->plan, ranges_count(&s->buckets), devices);
    int64_t chunks = ranges_count(&s->chunks), row = x->plan.buckets + 1;
    CLEAVE_TRY(create_table(s, "samples", x->plan.samples, &s->samples));
    CLEAVE_TRY(create_table(s, "splitters", 2 * x->plan.table_length, &s->splitters));
    CLEAVE_TRY(create_table(s, "offsets", chunks * row, &s->offsets));
    s->offsets = cleave_reshape(s->offsets, 2, (int64_t[]){chunks, row});
    CLEAVE_TRY(operation_temporary_like(s->op, s->values, NULL, &x->grouped));
    CLEAVE_TRY(operation_temporary_like(s->op, s->values, x->out.dtype, &x->positions));
    for (int64_t c = 0; c < chunks; c++)
        CLEAVE_TRY(submit_samples(s, c));
    CLEAVE_TRY(submit_choice(s));
    for (int64_t c = 0; c < chunks; c++)
        CLEAVE_TRY(submit_grouping(s, c));
    return submit_exchange(s);
}

static bool is_in_the_way(const cleave_view *out, const cleave_view *in, bool reads_first) {
    return out->array && in->array && views_overlap(out, in) &&
           !(reads_first && view_equal(out, in));
}

cleave_status sorting_separate(operation *op, sorting *s, bool reads_first) {
    cleave_view *inputs[] = {&s->keys, &s->carried};
    for (int i = 0; i < COUNT_OF(inputs); i++)
        if (is_in_the_way(&s->sorted, inputs[i], reads_first) ||
            is_in_the_way(&s->order, inputs[i], reads_first))
            CLEAVE_TRY(operation_snapshot(op, inputs[i]));
    return CLEAVE_OK;
}

static cleave_status sort_in_one_task(operation *op, const exchange *x, sorting s) {
    CLEAVE_TRY(sorting_separate(op, &s, true));
    cleave_arg args[BUCKET_SORTED + 3];
    int count = first_piece(&x->plan);
    args[count++] = cleave_in(s.keys);
    if (x->plan.carries)
        args[count++] = cleave_in(s.carried);
    return operation_submit(op, bucket_task(x, 0, x->plan.count, args, count));
}

cleave_status sort_vector(operation *op, sorting given) {
    cleave_view out = given.order.array ? given.order : given.sorted;
    cleave_devices homes = homes_of(&out);
    sort_request request = {.dtype = given.keys.dtype,
                            .count = given.keys.shape[0],
                            .with_positions = given.order.array,
                            .with_gpus = cleave_devices_of_kind(op->runtime, CLEAVE_DEVICE_CUDA),
                            .devices = homes ? __builtin_popcountll(homes) : 1,
                            .workers = op->runtime->placement.workers,
                            .task_bytes = operation_task_bytes(op),
                            .descending = given.descending,
                            .carries = given.carried.array,
                            .gives_both = given.order.array && given.sorted.array};
    operation_note(op, &given.descending, sizeof given.descending);
    sorter s = {.op = op,
                .values = given.keys,
                .carried = given.carried,
                .exchange = {.out = out,
                             .sorted = given.sorted,
                             .group = planner_group(op->runtime, op->group)}};
    const sort_plan *plan = &s.exchange.plan;
    CLEAVE_TRY(sort_plan_make(&request, &s.exchange.plan));
    if (plan->buckets <= 1)
        return plan->count == 0 ? CLEAVE_OK : sort_in_one_task(op, &s.exchange, given);
    cleave_status status = sort_in_buckets(&s, request.devices);
    ranges_free(&s.chunks);
    ranges_free(&s.buckets);
    return status;
}

static cleave_status sort(operation *op, cleave_view *out, cleave_view values, bool positions) {
    if (values.ndim != 1)
        return FAIL(CLEAVE_ERR_INVALID,
                    "sorting needs one dimension, but '%s' has shape %s; cleave_sort_axis and "
                    "cleave_argsort_by take an axis",
                    cleave_name_of(values), shape_format(values.ndim, values.shape).text);
    CLEAVE_TRY(operation_output(op, out,
                                &CLEAVE_ARRAY(.dtype = positions ? CLEAVE_INT64 : values.dtype,
                                              CLEAVE_SHAPE(values.shape[0])),
                                &values));
    sorting s = {.keys = values, .descending = op->options.descending};
    if (positions)
        s.order = *out;
    else
        s.sorted = *out;
    return sort_vector(op, s);
}

cleave_status cleave_sort(cleave_view *out, cleave_view values, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin_taking(&op, &values, 1, options, TAKES_DESCENDING));
    return operation_end(&op, sort(&op, out, values, false));
}

cleave_status cleave_argsort(cleave_view *out, cleave_view values, const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin_taking(&op, &values, 1, options, TAKES_DESCENDING));
    return operation_end(&op, sort(&op, out, values, true));
}
