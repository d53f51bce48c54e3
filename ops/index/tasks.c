/* What the tasks of every kind of job share. */
#include "ops/index/job.h"
#include "runtime/dispatch.h"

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
    return submit_plain(cleave_runtime_of(work->values), &description, future);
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
