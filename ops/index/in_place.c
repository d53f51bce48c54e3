/* A gather or scatter of few rows that leaves the data as it lies, on whatever devices or on the
 * host. A planner lists the indices by place, and has children move the rows. */
#include "ops/index/in_place.h"

#include "ops/index/assume.h"
#include "ops/index/listing.h"
#include "runtime/dispatch.h"

/* The planner's params. */
typedef struct in_place_job {
    index_job work;
    int64_t chunk_count;
    row_range chunks[];
} in_place_job;

/* A listing's tables as arrays, with the values in the order of its entries. */
typedef struct listed_chunk {
    const index_job *work;
    const row_range *range;
    listing listing;
    cleave_view entries, route, staged;
} listed_chunk;

static bool gathers(const listed_chunk *c) {
    return c->work->action == INDEX_GATHER;
}

static row_form form_of_rows(const cleave_view *data, int axes) {
    row_form row = {cleave_dtype_size(data->dtype), 1, data->ndim - axes, {1}};
    for (int d = 0; d < row.ndim; d++)
        row.item_count *= row.shape[d] = data->shape[axes + d];
    return row;
}

static int64_t bytes_of(const listed_chunk *c, const visit *v) {
    return region_volume(&v->place->region) * array_of(&c->work->data)->store.geometry.cell_size;
}

/* One task takes the visits from `first` on that have its server, and that fit beside each other.
 */
static const visit *end_of_task(const listed_chunk *c, const visit *first) {
    const visit *v = first + 1, *end = c->listing.visits.items + c->listing.visits.count;
    for (int64_t bytes = bytes_of(c, first); v < end && v < first + MOST_PLACES_PER_TASK; v++) {
        bytes += bytes_of(c, v);
        if (v->server.device != first->server.device ||
            v->server.is_host != first->server.is_host || first->place->overlaps_another ||
            v->place->overlaps_another || (!v->server.is_host && bytes > c->work->budget / 2))
            break;
    }
    return v;
}

static cleave_status submit_visits(const listed_chunk *c, const visit *first, const visit *end) {
    const cleave_view *data = &c->work->data;
    array_object *array = array_of(data);
    int64_t begin = first == c->listing.visits.items ? 0 : first[-1].end;
    in_place_params p;
    memset(&p, 0, offsetof(in_place_params, places) + (size_t)(end - first) * sizeof *p.places);
    p.row = form_of_rows(data, c->work->axes);
    p.writes = !gathers(c);
    p.fold = c->work->params.fold;
    cleave_arg *args = malloc((size_t)(IN_PLACE_PLACES + (end - first)) * sizeof *args);
    if (!args)
        return out_of_memory();
    cleave_view values = cleave_rows(c->staged, begin, end[-1].end);
    args[IN_PLACE_ENTRIES] = cleave_in(cleave_rows(c->entries, begin, end[-1].end));
    args[IN_PLACE_VALUES] = p.writes ? cleave_in(values) : cleave_out(values);
    for (const visit *v = first; v < end; v++) {
        place_rows *rows = &p.places[v - first];
        rows->end = v->end - begin;
        for (int d = 0; d < p.row.ndim; d++)
            if (p.row.shape[d] > 1)
                rows->strides[d] = layout_stride(&v->place->layout, &array->store.geometry,
                                                 data->strides[c->work->axes + d]);
        cleave_view cells = array_region_view(array, &v->place->region);
        args[IN_PLACE_PLACES + (v - first)] = p.writes ? cleave_inout(cells) : cleave_in(cells);
    }
    cleave_status status = dispatch_submit(
        array->runtime,
        &(submission){
            .hooks = {.prepare = job_follow_data,
                      .cost = job_cost_hint(&index_read_in_place_kernel)},
            .task =
                CLEAVE_TASK(.kernel = p.writes ? &index_write_in_place_kernel
                                               : &index_read_in_place_kernel,
                            .args = args, .arg_count = IN_PLACE_PLACES + (int)(end - first),
                            .device_range = on_device(first->server.device),
                            .on_host = first->server.is_host, .params = &p,
                            .params_size = (size_t)((char *)&p.places[end - first] - (char *)&p))},
        NULL);
    free(args);
    return status;
}

/* Into the order of the entries for a scatter, and out of it for a gather. */
static cleave_status submit_reorder(const listed_chunk *c) {
    const index_job *work = c->work;
    cleave_view own = rows_in(work->values, c->range);
    cleave_arg args[COMBINE_ARGUMENTS] = {[REORDER_TO] = cleave_out(gathers(c) ? own : c->staged),
                                          [REORDER_FROM] = cleave_in(gathers(c) ? c->staged : own),
                                          [REORDER_ROUTE] = cleave_in(c->route)};
    cleave_task description =
        CLEAVE_TASK(.kernel = &index_restore_kernel, .args = args, .arg_count = REORDER_TABLE,
                    .home_range = on_device((int)c->range->device), CLEAVE_PARAMS(work->params));
    if (c->listing.combines)
        job_combine_by_positions(work, c->route, args, &description);
    return job_submit_task(work, description, NULL);
}

static cleave_status submit_listed(listed_chunk *c) {
    const listing *l = &c->listing;
    cleave_status status =
        job_bind_table(c->work, "route", CLEAVE_UINT32, l->route_length, l->route, &c->route);
    CLEAVE_TRY(
        job_bind_table(c->work, "entries", CLEAVE_INT64, l->entry_count, l->entries, &c->entries));
    CLEAVE_TRY(status);
    CLEAVE_TRY(job_create_staging(c->work, l->entry_count, &c->staged));
    if (!gathers(c))
        CLEAVE_TRY(submit_reorder(c));
    for (const visit *v = l->visits.items, *end; v < l->visits.items + l->visits.count; v = end)
        CLEAVE_TRY(submit_visits(c, v, end = end_of_task(c, v)));
    return gathers(c) ? submit_reorder(c) : CLEAVE_OK;
}

static cleave_status submit_chunk(const index_job *work, const cleave_buffer *index,
                                  const row_range *range, place_finder *finder) {
    listed_chunk c = {work, range};
    CLEAVE_TRY(listing_make(work, index, range, finder, &c.listing));
    cleave_status status = submit_listed(&c);
    VECTOR_FREE(&c.listing.visits);
    const cleave_view made[] = {c.staged, c.entries, c.route};
    for (int i = 0; i < COUNT_OF(made); i++)
        (void)cleave_array_destroy(made[i]);
    return status;
}

static cleave_status plan_in_place(const cleave_call *call) {
    const in_place_job *given = call->params;
    const index_params *p = &given->work.params;
    const cleave_buffer *index = &call->args[0];
    if (call->runtime->dry_run) {
        assume_random_indices(call->runtime);
        assume_indices(p, index);
    }
    for (int64_t i = 0; i < index->count; i++)
        if (index_resolve(index_at(p, index, i), index_wrap(p)) >= (uint64_t)p->rows)
            return refuse_index(p, &given->work.ravelled, i, (uint64_t)index_at(p, index, i));
    place_finder finder;
    cleave_status status = places_begin(&finder, &given->work.data, given->work.axes);
    for (int64_t c = 0; c < given->chunk_count && status == CLEAVE_OK; c++)
        status = submit_chunk(&given->work, index, &given->chunks[c], &finder);
    places_end(&finder);
    return status;
}

cleave_status job_submit_in_place(const operation *op, const index_job *work, const routing *r) {
    static const cleave_kernel gather = CLEAVE_KERNEL(.name = "gather", .cpu = plan_in_place);
    static const cleave_kernel scatter = CLEAVE_KERNEL(.name = "scatter", .cpu = plan_in_place);
    bool reads = work->action == INDEX_GATHER;
    size_t size = sizeof(in_place_job) + (size_t)r->chunk_count * sizeof(row_range);
    in_place_job *params = malloc(size);
    if (!params)
        return out_of_memory();
    *params = (in_place_job){*work, r->chunk_count};
    memcpy(params->chunks, r->ranges, size - sizeof *params);
    cleave_status status = dispatch_submit(
        op->runtime,
        &(submission){.traits = {.only_plans = true, .is_called_when_dry = true},
                      .task = CLEAVE_TASK(.kernel = reads ? &gather : &scatter, .on_host = true,
                                          .group = op->group, .params = params, .params_size = size,
                                          CLEAVE_ARGS(cleave_in(work->index),
                                                      cleave_for_children(cleave_inout(
                                                          reads ? work->values : work->data)),
                                                      cleave_for_children(cleave_in(
                                                          reads ? work->data : work->values))))},
        NULL);
    free(params);
    return status;
}
