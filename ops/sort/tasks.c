/* Submits a chunk's tasks, and says what a sort's kernels cost a GPU. */
#include "ops/sort/tasks.h"

#include "core/device_range.h"
#include "core/view.h"
#include "ops/copy/copy.h"
#include "ops/sort/kernels.h"
#include "ops/sort/ranges.h"
#include "scheduler/graph/runtime.h"

sort_request sort_request_for(const operation *op, const sorting *s) {
    return (sort_request){.dtype = s->keys.dtype,
                          .count = s->keys.shape[0],
                          .with_positions = s->order.array,
                          .with_gpus = runtime_has_gpus(op->runtime),
                          .devices = (int)max64(homes_under(sorting_output(s)).count, 1),
                          .workers = op->runtime->placement.workers,
                          .task_bytes = operation_task_bytes(op),
                          .descending = s->descending,
                          .carries = s->carried.array,
                          .gives_both = s->order.array && s->sorted.array};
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

cleave_status sort_create_table(operation *op, const char *name, int64_t count,
                                cleave_view *table) {
    return operation_temporary(op,
                               &CLEAVE_ARRAY(.name = name, .dtype = CLEAVE_UINT64,
                                             CLEAVE_SHAPE(count), .layout.replicated = true),
                               table);
}

static void sampling_cost(const cleave_call *call, kernel_cost *cost) {
    cost->scattered_reads = (double)call->args[SAMPLE_KEYS].count;
    cost->bytes = cost->scattered_reads * sizeof(uint64_t);
}

cleave_status sort_submit_sampling(const operation *op, const sort_plan *plan, cleave_view keys,
                                   const stretch *chunk, cleave_view samples) {
    sort_params params = {*plan, chunk->begin, first_sample_from(plan, chunk->begin)};
    if (samples.shape[0] == 0)
        return CLEAVE_OK;
    return operation_submit_with_cost(
        op,
        CLEAVE_TASK(.kernel = &sort_sample, .home_range = on_device(chunk->device),
                    .on_host = plan->samples_on_host, CLEAVE_PARAMS(params),
                    CLEAVE_ARGS(cleave_out(samples),
                                cleave_in(cleave_rows(keys, chunk->begin, chunk->end)))),
        sampling_cost);
}

/* The keys are written first and read last. CUB reads them once to count, and then moves them and
 * their values once for each byte that counts. */
static void add_radix_sort(kernel_cost *cost, int64_t count, int key_bytes, int value_bytes,
                           int passes) {
    cost->bytes += (double)count * (key_bytes + 2 * (passes + 1) * (key_bytes + value_bytes));
    cost->launches += 2 + passes;
}

static void grouping_cost(const cleave_call *call, kernel_cost *cost) {
    const sort_plan *plan = call->params;
    const cleave_buffer *chunk = &call->args[GROUP_CHUNK];
    cost->bytes += (double)(chunk->count * chunk->item_size);
    cost->launches = 3 + plan->carries;
    add_radix_sort(cost, chunk->count, sizeof(uint64_t), 0, plan->table_length > 256 ? 2 : 1);
}

void sort_bucket_cost(const cleave_call *call, kernel_cost *cost) {
    const sort_plan *plan = call->params;
    int pieces = (call->arg_count - first_piece(plan)) / (1 + pieces_have_positions(plan));
    cost->launches = pieces + 1 + plan->gives_both;
    add_radix_sort(cost, call->args[BUCKET_OUT].count, plan->format.bytes,
                   plan->with_positions ? sizeof(int64_t) : 0, plan->format.bytes);
}

cleave_status sort_submit_grouping(const operation *op, const sort_plan *plan, const stretch *chunk,
                                   const grouping *g) {
    cleave_view keys = cleave_rows(g->keys, chunk->begin, chunk->end);
    sort_params params = {*plan, chunk->begin};
    cleave_arg args[] = {
        [GROUP_VALUES] = cleave_out(g->values),
        [GROUP_OFFSETS] = cleave_out(g->offsets),
        [GROUP_CHUNK] = cleave_in(keys),
        [GROUP_SPLITTERS] = cleave_in(g->splitters),
        [GROUP_SCRATCH] = cleave_scratch(grouping_scratch_bytes(plan, stretch_length(chunk))),
        [GROUP_POSITIONS] = cleave_out(g->positions),
        [GROUP_CARRIED] =
            cleave_in(plan->carries ? cleave_rows(g->carried, chunk->begin, chunk->end) : keys)};
    return operation_submit_with_cost(
        op,
        CLEAVE_TASK(.kernel = &sort_group, .args = args,
                    .arg_count = GROUP_POSITIONS + plan->with_positions + plan->carries,
                    CLEAVE_PARAMS(params), .home_range = on_device(chunk->device),
                    .on_host = plan->on_host),
        grouping_cost);
}
