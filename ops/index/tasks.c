/* What the tasks of every kind of job share. */
#include "ops/index/job.h"
#include "runtime/dispatch.h"

#include <cleave/transfer.h>

#include <inttypes.h>
#include <stdio.h>

bool job_has_only_gpus(const cleave_runtime *rt) {
    return !runtime_spans_ranks(rt) && rt->machine.gpu_count == runtime_scope(rt).count;
}

bool job_has_only_host(const cleave_runtime *rt) {
    cleave_device_range scope = runtime_scope(rt);
    return !runtime_spans_ranks(rt) && scope.count == 1 && scope.first == rt->machine.host->index;
}

static int64_t bytes_lacking(const task *t, const device *d) {
    int64_t bytes = 0;
    double seconds = 0;
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++)
        if (n->reads)
            store_estimate(n->store, n->slice->region, d, &bytes, &seconds);
    return bytes;
}

cleave_status job_follow_data(task *t, obstacle *o) {
    cleave_runtime *rt = t->runtime;
    device *host = rt->machine.host;
    if (!t->needs[0].instance && bytes_lacking(t, host) < bytes_lacking(t, t->device)) {
        placement_finish(&rt->placement, &t->ticket, t->device);
        t->ticket = (placement_ticket){0};
        t->device = host;
        for (need *n = t->needs; n < t->needs + t->arg_count; n++)
            n->device = host;
    }
    return coherence_prepare(&rt->coherence, t->needs, t->arg_count, o);
}

cleave_status job_submit_task(const index_job *work, cleave_task description,
                              cleave_future **future) {
    description.on_host |= work->is_on_host;
    return dispatch_submit(
        cleave_runtime_of(work->values),
        &(submission){.task = description, .hooks.cost = job_cost_hint(description.kernel)},
        future);
}

cleave_device_range job_sorter(const index_job *work, const row_range *chunk) {
    const cleave_runtime *rt = cleave_runtime_of(work->values);
    if (!work->params.sorts_rows || work->has_only_gpus)
        return (cleave_device_range){0};
    bool is_gpu = device_is_gpu(&rt->machine.devices[chunk->device]);
    return on_device(is_gpu ? (int)chunk->device : rt->machine.gpu->index);
}

/* A mask cannot name some of the devices from 64 on, so there all of the rank's get the data. */
cleave_status job_replicate(const index_job *work, const routing *r, cleave_group *group,
                            cleave_future **done) {
    cleave_devices users = 0;
    bool has_several = false, fits_mask = true;
    for (const row_range *chunk = r->ranges; chunk < r->ranges + r->chunk_count; chunk++) {
        users |= CLEAVE_ON(chunk->device);
        has_several |= chunk->device != r->ranges[0].device;
        fits_mask &= chunk->device < CLEAVE_MAX_DEVICES;
    }
    if (!has_several)
        return CLEAVE_OK;
    return cleave_replicate(work->data, fits_mask ? users : 0,
                            &CLEAVE_OPTIONS(.group = group, .done = done));
}

cleave_status job_bind_table(const index_job *work, const char *name, const cleave_dtype *dtype,
                             int64_t length, void *memory, cleave_view *array) {
    cleave_status status = cleave_array_bind(
        cleave_runtime_of(work->data),
        &CLEAVE_ARRAY(.name = name, .dtype = dtype, CLEAVE_SHAPE(length), .layout.replicated = true,
                      .release = free, .release_context = memory),
        memory, array);
    if (status != CLEAVE_OK)
        free(memory);
    return status;
}

cleave_status job_create_staging(const index_job *work, int64_t rows, cleave_view *staged) {
    return cleave_array_create(cleave_runtime_of(work->values),
                               &CLEAVE_ARRAY(.name = "values in transit", .dtype = CLEAVE_UINT8,
                                             CLEAVE_SHAPE(rows, work->params.row_bytes),
                                             .layout.replicated = true),
                               staged);
}

void job_combine_by_positions(const index_job *work, cleave_view route, cleave_arg *args,
                              cleave_task *description) {
    int64_t count = route.shape[0] / 2;
    args[COMBINE_POSITIONS] = cleave_in(cleave_rows(route, 0, count));
    args[COMBINE_SLOTS] = cleave_in(cleave_rows(route, count, 2 * count));
    args[COMBINE_SCRATCH] = cleave_scratch((count + count / FOLD_WINDOW) * work->params.row_bytes);
    description->kernel = &index_combine_kernel;
    description->arg_count = COMBINE_ARGUMENTS;
}

int job_follow_whole_index(const index_job *work, const cleave_group *group, cleave_arg *arg) {
    if (!group_of(group)->traits.is_memoised)
        return 0;
    *arg = cleave_for_children(cleave_in(work->index));
    return 1;
}

int job_add_runs(const index_job *work, const routing *r, const row_range *chunk, cleave_arg *args,
                 int first, index_params *params) {
    if (work->is_on_host) {
        args[first] = cleave_in(work->data);
        return 1;
    }
    const row_range *shards = routing_shards(r), *end = shards + r->shard_count;
    int runs = 0;
    args[0] = cleave_on((int)chunk->device, args[0]);
    for (const row_range *s = shards, *start = shards; s < end; s++) {
        if (s + 1 < end && s[1].device == s->device)
            continue;
        params->remote_runs |= (uint32_t)(s->device != chunk->device) << runs;
        args[first + runs++] =
            cleave_on((int)s->device, cleave_in(cleave_rows(work->data, start->begin, s->end)));
        start = s + 1;
    }
    return runs;
}

cleave_status refuse_ravelled(const ravelled_axes *ravelled, int64_t position, uint64_t row) {
    int axis = axis_of_bad_row(row);
    int64_t value;
    char name[32] = "the index";
    if (value_of_bad_row(row, &value))
        snprintf(name, sizeof name, "index %" PRId64, value);
    return FAIL(CLEAVE_ERR_INDEX,
                "%s at position %" PRId64 " is out of range for axis %d, of length %" PRId64, name,
                position, axis, ravelled->lengths[axis]);
}

cleave_status refuse_index(const index_params *p, const ravelled_axes *ravelled, int64_t position,
                           uint64_t value) {
    if (ravelled->count > 0)
        return refuse_ravelled(ravelled, position, value);
    bool negative = p->index_type != NUMBER_UINT64 && value >> 63;
    return FAIL(CLEAVE_ERR_INDEX,
                "index %s%" PRIu64 " at position %" PRId64
                " is out of range for an axis of length %" PRId64,
                negative ? "-" : "", negative ? -value : value, position, p->rows);
}
