/* Checks a rank's indices, sorts each chunk of them by owner, and brings the counts to the host. */
#include "ops/index/assume.h"
#include "ops/index/slot_plan.h"
#include "runtime/acquire.h"
#include "scheduler/graph/array.h"

#include <cleave/copy.h>

#define CHUNKS_PER_WORKER 2
#define SHORTEST_SHARED_CHUNK 65536
/* A rank's slab is one bucket, however long. */
#define WHOLE_SLAB_SHIFT 62

static cleave_status cut_chunks(const operation *op, const slot_plan *plan, rank_survey *s) {
    const rank_routing *r = plan->routing;
    row_range slab = own_slab(plan, value_cuts(r));
    int64_t longest = r->longest_chunk, workers = op->runtime->placement.workers;
    if (workers > 1 && (s->is_on_host || !runtime_has_gpus(op->runtime)))
        longest = min64(longest, max64((slab.end - slab.begin) / (workers * CHUNKS_PER_WORKER) + 1,
                                       SHORTEST_SHARED_CHUNK));
    for (int64_t k = 0; k < r->rounds; k++) {
        for (int run = 0; run < plan->run_count; run++) {
            row_range piece = rank_routing_round(r, plan->runs[run], k);
            int64_t length = piece.end - piece.begin, first = piece.begin - slab.begin;
            for (int64_t i = 0, count = ceil_div(length, longest); i < count; i++)
                CLEAVE_TRY(VECTOR_PUSH(
                    &s->chunks,
                    ((row_range){first + even_cut(length, count, i),
                                 first + even_cut(length, count, i + 1), piece.device, run})));
        }
        s->first_chunk[k + 1] = s->chunks.count;
    }
    return CLEAVE_OK;
}

static int owner_of_row(const index_job *work, int64_t row) {
    const cleave_view *data = &work->data;
    const array_object *array = array_of(data);
    const partition *p = &array->store.partition;
    int64_t offset = data->offset;
    for (int d = work->axes - 1; d >= 0; row /= data->shape[d--])
        offset += row % data->shape[d] * data->strides[d];
    int home = partition_home(p, partition_find_offset(p, &array->store.geometry, offset));
    return array->runtime->machine.devices[home].rank;
}

static void number_by_owner(const index_job *work, const cleave_buffer *index, rank_survey *s,
                            int64_t *numbers) {
    const index_params *p = &work->params;
    for (int64_t i = index->count - 1; i >= 0; i--) {
        int64_t value = index_at(p, index, i);
        uint64_t row = index_resolve(value, index_wrap(p));
        if (row >= (uint64_t)p->rows) {
            s->bad_position = i;
            s->bad_value = (uint64_t)value;
            row = 0;
        }
        numbers[i] = owner_of_row(work, (int64_t)row) * p->rows + (int64_t)row;
    }
}

/* Few rows are wanted, so the caller's own thread finds their homes. */
static cleave_status find_owners(operation *op, const rank_job *j, rank_survey *s) {
    const cleave_buffer *index;
    CLEAVE_TRY(acquire_assuming(s->index, &index));
    int64_t count = index->count, *numbers = malloc((size_t)count * sizeof *numbers);
    if (numbers)
        number_by_owner(j->work, index, s, numbers);
    cleave_release(index);
    if (!numbers)
        return out_of_memory();
    CLEAVE_TRY(job_bind_table(j->work, "rows by owner", CLEAVE_INT64, count, numbers, &s->index));
    s->params.index_type = NUMBER_INT64;
    s->params.rows *= j->plan->routing->ranks;
    return operation_own(op, s->index);
}

static cleave_status create_table(operation *op, const char *name, int64_t length,
                                  cleave_view *table) {
    return operation_temporary(op,
                               &CLEAVE_ARRAY(.name = name, .dtype = CLEAVE_UINT32,
                                             CLEAVE_SHAPE(length), .layout.replicated = true),
                               table);
}

static cleave_status submit_chunk(const operation *op, const rank_job *j, const rank_survey *s,
                                  const row_range *chunk, const cleave_view *route,
                                  cleave_view table) {
    cleave_arg index = cleave_in(rows_in(s->index, chunk));
    const routing sorting = {.has_gpu = !s->is_on_host && runtime_has_gpus(op->runtime)};
    cleave_arg checks[] = {[DIRECT_OUT] = cleave_scratch(0),
                           [DIRECT_DATA] = cleave_scratch(0),
                           [DIRECT_INDEX] = index,
                           [DIRECT_TABLE] = cleave_out(table)};
    cleave_arg sorts[] = {[SORT_OFFSETS] =
                              cleave_scratch((chunk->end - chunk->begin) * s->params.offset_size),
                          [SORT_ROUTE] = cleave_out(*route),
                          [SORT_TABLE] = cleave_out(table),
                          [SORT_INDEX] = index,
                          [SORT_ENDS] = cleave_in(s->ends),
                          [SORT_SCRATCH] = cleave_scratch(sort_scratch_bytes(&sorting, chunk))};
    bool only_checks = j->plan->routing->is_direct;
    return job_submit_task(
        j->work,
        CLEAVE_TASK(.kernel = only_checks ? &index_direct_kernel : &index_sort_kernel,
                    .args = only_checks ? checks : sorts,
                    .arg_count = only_checks ? COUNT_OF(checks) : COUNT_OF(sorts),
                    .home_range = on_device((int)chunk->device), .on_host = s->is_on_host,
                    .group = op->group, CLEAVE_PARAMS(s->params)),
        NULL);
}

static cleave_status submit_round(operation *op, const rank_job *j, rank_survey *s, int64_t k,
                                  cleave_view table) {
    const row_range *chunks = s->chunks.items;
    int64_t length = 0, width = s->params.bucket_count + 1 + TAIL_WORDS;
    for (int64_t c = s->first_chunk[k]; c < s->first_chunk[k + 1]; c++)
        length += chunks[c].end - chunks[c].begin;
    CLEAVE_TRY(create_table(op, "route", length, &s->routes[k]));
    for (int64_t c = s->first_chunk[k], at = 0; c < s->first_chunk[k + 1]; c++) {
        cleave_view route = cleave_rows(s->routes[k], at, at + chunks[c].end - chunks[c].begin);
        at += route.shape[0];
        CLEAVE_TRY(submit_chunk(op, j, s, &chunks[c], &route,
                                cleave_rows(table, c * width, (c + 1) * width)));
    }
    return CLEAVE_OK;
}

static void assume_counts(const operation *op, const rank_routing *r, rank_survey *s) {
    for (int64_t c = 0; c < s->chunks.count; c++) {
        const row_range *chunk = &s->chunks.items[c];
        const assumed_chunk assumed = {r->rows, r->indices, chunk->end - chunk->begin, r->combines,
                                       !s->is_on_host && runtime_has_gpus(op->runtime)};
        uint32_t *row = survey_row(s, c);
        int64_t slots = assume_chunk(&assumed, row + s->params.bucket_count + 1);
        for (int64_t b = 0; b <= s->params.bucket_count; b++)
            row[b] = (uint32_t)assumed_share(slots, data_cuts(r)[b], s->params.rows);
    }
    assume_random_indices(op->runtime);
}

static cleave_status read_table(const operation *op, const rank_routing *r, rank_survey *s,
                                cleave_view table) {
    const cleave_buffer *held;
    CLEAVE_TRY(acquire_assuming(table, &held));
    size_t size = (size_t)held->count * sizeof *s->table;
    s->table = malloc(size);
    if (s->table)
        memcpy(s->table, held->data, size);
    cleave_release(held);
    if (!s->table)
        return out_of_memory();
    if (op->runtime->dry_run)
        assume_counts(op, r, s);
    for (int64_t c = 0; c < s->chunks.count; c++)
        tail_keep_earliest(survey_row(s, c) + s->params.bucket_count + 1, s->chunks.items[c].begin,
                           &s->bad_position, &s->bad_value);
    return CLEAVE_OK;
}

static cleave_status bind_ends(operation *op, const rank_job *j, rank_survey *s) {
    const rank_routing *r = j->plan->routing;
    int64_t *ends = malloc((size_t)r->ranks * sizeof *ends);
    if (!ends)
        return out_of_memory();
    memcpy(ends, data_cuts(r) + 1, (size_t)r->ranks * sizeof *ends);
    CLEAVE_TRY(job_bind_table(j->work, "slab ends", CLEAVE_INT64, r->ranks, ends, &s->ends));
    return operation_own(op, s->ends);
}

cleave_status rank_survey_make(operation *op, const rank_job *j, rank_survey *s) {
    const rank_routing *r = j->plan->routing;
    row_range slab = own_slab(j->plan, value_cuts(r));
    *s = (rank_survey){.params = {.rows = r->rows,
                                  .row_bytes = r->is_direct ? 0 : r->row_bytes,
                                  .shift = WHOLE_SLAB_SHIFT,
                                  .bucket_count = r->is_direct ? 0 : r->ranks,
                                  .offset_size = sizeof(uint32_t),
                                  .combines = r->combines,
                                  .index_type = j->work->params.index_type},
                       .is_on_host = r->is_on_host || r->is_in_place,
                       .index = rows_in(j->work->index, &slab),
                       .bad_position = NO_BAD_POSITION};
    CLEAVE_TRY(cut_chunks(op, j->plan, s));
    if (s->chunks.count == 0)
        return CLEAVE_OK;
    if (r->is_in_place)
        CLEAVE_TRY(find_owners(op, j, s));
    cleave_view table;
    CLEAVE_TRY(bind_ends(op, j, s));
    CLEAVE_TRY(create_table(op, "bucket table",
                            s->chunks.count * (s->params.bucket_count + 1 + TAIL_WORDS), &table));
    for (int64_t k = 0; k < r->rounds; k++)
        CLEAVE_TRY(submit_round(op, j, s, k, table));
    return read_table(op, r, s, table);
}
