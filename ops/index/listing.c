/* Lists a chunk's rows by server and place. */
#include "ops/index/listing.h"

#include "ops/index/row_set.h"

#define BATCH 256

typedef struct distinct_row {
    int64_t position;     /* in its place */
    uint32_t visit, uses; /* `uses` becomes a cursor among the positions */
    uint32_t entry;
} distinct_row;

typedef struct lister {
    const index_job *work;
    const row_range *chunk;
    listing *out;
    row_set set;
    uint32_t *numbers; /* of each index's row */
    distinct_row *rows;
    VECTOR(int64_t) visit_of_place; /* or -1 */
} lister;

static int64_t chunk_length(const lister *l) {
    return l->chunk->end - l->chunk->begin;
}

static cleave_status number_rows(lister *l, const cleave_buffer *index) {
    const index_params *p = &l->work->params;
    uint64_t rows[BATCH];
    for (int64_t first = 0; first < chunk_length(l); first += BATCH) {
        int64_t count = min64(BATCH, chunk_length(l) - first);
        for (int64_t i = 0; i < count; i++)
            rows[i] = index_resolve(index_at(p, index, l->chunk->begin + first + i), index_wrap(p));
        CLEAVE_TRY(row_set_number(&l->set, rows, count, l->numbers + first));
    }
    return CLEAVE_OK;
}

/* Rows are read where they are wanted if they can be. A write must find the same copy for every
 * chunk. A place that leaves its device no room for the values is left to the host. */
static server choose_server(const lister *l, const place *p) {
    const array_object *array = array_of(&l->work->data);
    bool reads = l->work->action == INDEX_GATHER;
    cleave_device_range scope = runtime_scope(array->runtime);
    bool has_home = range_has(scope, p->home);
    int chosen = reads && (!has_home || (p->valid_on & device_bit((int)l->chunk->device)))
                     ? (int)l->chunk->device
                 : has_home ? p->home
                            : scope.first;
    if (p->valid_on && !(p->valid_on & device_bit(chosen)))
        for (chosen = scope.first; !(p->valid_on & device_bit(chosen));)
            chosen++;
    int64_t bytes = region_volume(&p->region) * array->store.geometry.cell_size +
                    chunk_length(l) * (l->work->params.row_bytes + (int64_t)sizeof(int64_t));
    bool fits = array->is_adopted || bytes <= array->runtime->machine.devices[chosen].budget;
    return (server){chosen, !fits || (!p->valid_on && p->is_on_host)};
}

static cleave_status find_visit(lister *l, const place *p, uint32_t *result) {
    while (l->visit_of_place.count <= p->number)
        CLEAVE_TRY(VECTOR_PUSH(&l->visit_of_place, -1));
    int64_t *known = &l->visit_of_place.items[p->number];
    if (*known < 0) {
        *known = l->out->visits.count;
        CLEAVE_TRY(VECTOR_PUSH(&l->out->visits, ((visit){p, choose_server(l, p), 0})));
    }
    *result = (uint32_t)*known;
    return CLEAVE_OK;
}

static int compare_visits(const void *a, const void *b) {
    const visit *x = a, *y = b;
    if (x->server.is_host != y->server.is_host)
        return x->server.is_host - y->server.is_host;
    if (x->server.device != y->server.device)
        return x->server.device - y->server.device;
    return x->place->number < y->place->number ? -1 : 1;
}

static bool keeps_every_index(const lister *l) {
    return l->work->action == INDEX_SCATTER_FOLD && !l->out->combines;
}

/* Orders the visits, and gives each row its first entry. */
static cleave_status assign_entries(lister *l) {
    listing *out = l->out;
    int64_t *cursors = malloc((size_t)out->visits.count * sizeof *cursors);
    if (!cursors)
        return out_of_memory();
    for (const distinct_row *row = l->rows; row < l->rows + l->set.rows.count; row++)
        out->visits.items[row->visit].end += keeps_every_index(l) ? row->uses : 1;
    qsort(out->visits.items, (size_t)out->visits.count, sizeof(visit), compare_visits);
    for (visit *v = out->visits.items; v < out->visits.items + out->visits.count; v++) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every visit has a place
        cursors[l->visit_of_place.items[v->place->number]] = out->entry_count;
        v->end = out->entry_count += v->end;
    }
    for (distinct_row *row = l->rows; row < l->rows + l->set.rows.count; row++) {
        row->entry = (uint32_t)cursors[row->visit];
        cursors[row->visit] += keeps_every_index(l) ? row->uses : 1;
    }
    free(cursors);
    return CLEAVE_OK;
}

/* A counting sort of the positions by entry, for which the second half of the route has room. */
static void route_combined(lister *l) {
    uint32_t *positions = l->out->route, *entries = positions + chunk_length(l), total = 0;
    for (const distinct_row *row = l->rows; row < l->rows + l->set.rows.count; row++)
        entries[row->entry] = row->uses;
    for (int64_t e = 0; e < l->out->entry_count; e++) {
        total += entries[e];
        entries[e] = total - entries[e];
    }
    for (distinct_row *row = l->rows; row < l->rows + l->set.rows.count; row++)
        row->uses = entries[row->entry];
    for (uint32_t i = 0; i < chunk_length(l); i++) {
        distinct_row *row = &l->rows[l->numbers[i]];
        entries[row->uses] = row->entry;
        positions[row->uses++] = i;
    }
}

static cleave_status write_route(lister *l) {
    listing *out = l->out;
    index_action action = l->work->action;
    out->route_length = action == INDEX_SCATTER ? out->entry_count
                        : out->combines         ? 2 * chunk_length(l)
                                                : chunk_length(l);
    out->entries = malloc((size_t)out->entry_count * sizeof *out->entries);
    out->route = malloc((size_t)out->route_length * sizeof *out->route);
    if (!out->entries || !out->route)
        return out_of_memory();
    for (uint32_t i = 0; i < chunk_length(l); i++) {
        distinct_row *row = &l->rows[l->numbers[i]];
        uint32_t entry = keeps_every_index(l) ? row->entry++ : row->entry;
        out->entries[entry] = row->position;
        if (action == INDEX_GATHER)
            out->route[i] = entry;
        else
            out->route[entry] = i;
    }
    if (out->combines)
        route_combined(l);
    return CLEAVE_OK;
}

static cleave_status list_rows(lister *l, const cleave_buffer *index, place_finder *finder) {
    l->numbers = malloc((size_t)chunk_length(l) * sizeof *l->numbers);
    if (!l->numbers)
        return out_of_memory();
    CLEAVE_TRY(number_rows(l, index));
    l->rows = calloc((size_t)l->set.rows.count, sizeof *l->rows);
    if (!l->rows)
        return out_of_memory();
    for (int64_t i = 0; i < l->set.rows.count; i++) {
        place *p;
        CLEAVE_TRY(places_find(finder, (int64_t)l->set.rows.items[i], &p, &l->rows[i].position));
        CLEAVE_TRY(find_visit(l, p, &l->rows[i].visit));
    }
    for (int64_t i = 0; i < chunk_length(l); i++)
        l->rows[l->numbers[i]].uses++;
    l->out->combines = l->work->action == INDEX_SCATTER_FOLD && l->work->may_regroup &&
                       l->set.rows.count < chunk_length(l);
    CLEAVE_TRY(assign_entries(l));
    return write_route(l);
}

cleave_status listing_make(const index_job *work, const cleave_buffer *index,
                           const row_range *chunk, place_finder *finder, listing *result) {
    *result = (listing){0};
    lister l = {.work = work, .chunk = chunk, .out = result};
    cleave_status status = list_rows(&l, index, finder);
    row_set_free(&l.set);
    free(l.numbers);
    free(l.rows);
    VECTOR_FREE(&l.visit_of_place);
    if (status != CLEAVE_OK) {
        VECTOR_FREE(&result->visits);
        free(result->entries);
        free(result->route);
    }
    return status;
}
