/* Makes a rank's plan. The ranks swap their counts, which is the only wait, and each then sends the
 * owners the rows' offsets, once for as long as the plan is kept. */
#include "ops/index/slot_plan.h"

#include "ops/base/planner.h"
#include "ops/index/slots.h"

#include <cleave/scope.h>

/* The words that a rank tells another. */
enum {
    TOLD_BAD_POSITION,
    TOLD_BAD_VALUE,
    TOLD_REMOTE_SLOTS, /* all that it would ask of others */
    TOLD_COUNTS        /* for each round: the slots that it asks of this one */
};

void slot_plan_free(void *given) {
    slot_plan *plan = given;
    for (rank_round *round = plan->rounds; round < plan->rounds + MOST_ROUNDS; round++) {
        for (int i = 0; i < NESTED_JOBS; i++)
            if (round->nested[i])
                plan_release(round->nested[i]);
        (void)cleave_array_destroy(round->slots);
        (void)cleave_array_destroy(round->own);
        (void)cleave_array_destroy(round->requests);
        free(round->asked);
    }
    free(plan->runs);
    free(plan);
}

/* On the host, the devices keep nothing apart. */
static cleave_status find_own_runs(const index_job *work, slot_plan *plan) {
    row_range slab = own_slab(plan, value_cuts(plan->routing));
    if (slab.begin == slab.end)
        return CLEAVE_OK;
    CLEAVE_TRY(find_grain_runs(rows_in(work->values, &slab), work->value_grain, &plan->runs,
                               &plan->run_count));
    for (row_range *run = plan->runs; run < plan->runs + plan->run_count; run++)
        *run = (row_range){slab.begin + run->begin, slab.begin + run->end, run->device};
    if (plan->routing->is_on_host) {
        plan->runs[0].end = slab.end;
        plan->run_count = 1;
    }
    return CLEAVE_OK;
}

static int64_t slots_for(const rank_survey *s, int64_t chunk, int64_t owner) {
    return survey_row(s, chunk)[owner + 1] - survey_row(s, chunk)[owner];
}

static cleave_status count_slots(const rank_survey *s, slot_plan *plan, int64_t k) {
    int64_t ranks = plan->routing->ranks;
    int64_t *asked = calloc((size_t)(2 * (ranks + 1) + plan->run_count), sizeof *asked);
    if (!asked)
        return out_of_memory();
    rank_round *round = &plan->rounds[k];
    *round = (rank_round){k, asked + 2 * (ranks + 1), asked, asked + ranks + 1};
    for (int64_t c = s->first_chunk[k]; c < s->first_chunk[k + 1] && s->params.bucket_count; c++) {
        for (int64_t owner = 0; owner < ranks; owner++)
            asked[owner == plan->rank ? 0 : owner + 1] += slots_for(s, c, owner);
        round->own_lengths[s->chunks.items[c].first_bucket] += slots_for(s, c, plan->rank);
    }
    for (int64_t owner = 0; owner < ranks; owner++)
        asked[owner + 1] += asked[owner];
    return CLEAVE_OK;
}

static void write_records(const slot_plan *plan, const rank_survey *s, int64_t *told) {
    const rank_routing *r = plan->routing;
    int64_t remote = 0, first = own_slab(plan, value_cuts(r)).begin;
    for (const rank_round *round = plan->rounds; round < plan->rounds + r->rounds; round++)
        remote += round->asked[r->ranks] - round->asked[0];
    for (int64_t peer = 0; peer < r->ranks; peer++, told += TOLD_COUNTS + r->rounds) {
        told[TOLD_BAD_POSITION] =
            s->bad_position == NO_BAD_POSITION ? NO_BAD_POSITION : first + s->bad_position;
        told[TOLD_BAD_VALUE] = (int64_t)s->bad_value;
        told[TOLD_REMOTE_SLOTS] = remote;
        for (int64_t k = 0; k < r->rounds; k++)
            told[TOLD_COUNTS + k] = plan->rounds[k].asked[peer + 1] - plan->rounds[k].asked[peer];
    }
}

/* Every rank comes to the same verdict, and to the same choice of replicas. */
static cleave_status read_records(const index_job *work, slot_plan *plan, const int64_t *heard) {
    const rank_routing *r = plan->routing;
    const int64_t *rows = data_cuts(r), *values = value_cuts(r);
    double exchanged = 0, replicated = 0;
    for (int64_t peer = 0; peer < r->ranks; peer++, heard += TOLD_COUNTS + r->rounds) {
        if (heard[TOLD_BAD_POSITION] != NO_BAD_POSITION)
            return refuse_index(&work->params, &work->ravelled, heard[TOLD_BAD_POSITION],
                                (uint64_t)heard[TOLD_BAD_VALUE]);
        for (rank_round *round = plan->rounds; round < plan->rounds + r->rounds; round++)
            round->served[peer + 1] = round->served[peer] + heard[TOLD_COUNTS + round->number];
        exchanged += (double)heard[TOLD_REMOTE_SLOTS] * (double)(r->row_bytes + r->offset_size);
        if (values[peer + 1] > values[peer])
            replicated += (double)((r->rows - rows[peer + 1] + rows[peer]) * r->row_bytes);
    }
    plan->uses_replicas = r->is_direct || (r->gathers && !r->is_in_place && replicated < exchanged);
    return CLEAVE_OK;
}

/* `status` is this rank's so far. */
static cleave_status swap_counts(rank_job *j, const rank_survey *s, cleave_status status) {
    const rank_routing *r = j->plan->routing;
    size_t words = (size_t)(TOLD_COUNTS + r->rounds), all = words * (size_t)r->ranks;
    int64_t *told = status == CLEAVE_OK ? calloc(2 * all, sizeof *told) : NULL;
    if (status == CLEAVE_OK && !told)
        status = out_of_memory();
    for (int64_t k = 0; k < r->rounds && status == CLEAVE_OK; k++)
        status = count_slots(s, j->plan, k);
    if (status == CLEAVE_OK)
        write_records(j->plan, s, told);
    status =
        section_exchange(&j->section, status, told, told ? told + all : NULL, words * sizeof *told);
    if (status == CLEAVE_OK && told)
        status = planner_blame(j->section.runtime, job_name(j->work),
                               read_records(j->work, j->plan, told + all));
    free(told);
    return status;
}

/* For each of the round's chunks and each owner: from a slot of the chunk to one of the round. */
static cleave_status bind_shifts(operation *op, const rank_job *j, const rank_survey *s,
                                 const rank_round *round, cleave_view *table) {
    int64_t ranks = j->plan->routing->ranks, first = s->first_chunk[round->number];
    int64_t chunks = s->first_chunk[round->number + 1] - first;
    int64_t *shifts = malloc((size_t)(chunks * ranks) * sizeof *shifts);
    if (!shifts)
        return out_of_memory();
    for (int64_t owner = 0; owner < ranks; owner++) {
        int64_t next = owner == j->plan->rank ? 0 : round->asked[owner];
        for (int64_t c = 0; c < chunks; next += slots_for(s, first + c++, owner))
            shifts[c * ranks + owner] = next - survey_row(s, first + c)[owner];
    }
    CLEAVE_TRY(job_bind_table(j->work, "slot shifts", CLEAVE_INT64, chunks * ranks, shifts, table));
    return operation_own(op, *table);
}

/* Such a round's task has all the slots to itself, and puts the offsets straight into them. */
static bool has_one_chunk(const rank_survey *s, const rank_round *round) {
    return s->first_chunk[round->number + 1] - s->first_chunk[round->number] == 1;
}

static cleave_status submit_slots(operation *op, const rank_job *j, const rank_survey *s,
                                  const rank_round *round, cleave_view offsets) {
    const int64_t ranks = j->plan->routing->ranks, first = s->first_chunk[round->number];
    const int rank = j->plan->rank;
    cleave_view shifts;
    CLEAVE_TRY(bind_shifts(op, j, s, round, &shifts));
    row_range indices = {0}, own = {0};
    for (int64_t c = first; c < s->first_chunk[round->number + 1]; c++) {
        const row_range *chunk = &s->chunks.items[c];
        indices = (row_range){indices.end, indices.end + chunk->end - chunk->begin};
        own = (row_range){own.end, own.end + slots_for(s, c, rank)};
        const slot_params p = {index_wrap(&s->params), s->params.index_type, (uint32_t)rank,
                               survey_row(s, c)[rank], has_one_chunk(s, round)};
        const cleave_arg args[SLOTS_ARGUMENTS] = {
            [SLOTS_OUT] = cleave_out(rows_in(round->slots, &indices)),
            [SLOTS_OFFSETS] =
                cleave_out(p.has_offsets_by_slot ? offsets : rows_in(offsets, &indices)),
            [SLOTS_OWN] = cleave_out(rows_in(round->own, &own)),
            [SLOTS_INDEX] = cleave_in(rows_in(s->index, chunk)),
            [SLOTS_ROUTE] = cleave_in(rows_in(s->routes[round->number], &indices)),
            [SLOTS_ENDS] = cleave_in(s->ends),
            [SLOTS_SHIFTS] =
                cleave_in(cleave_rows(shifts, (c - first) * ranks, (c - first + 1) * ranks))};
        CLEAVE_TRY(operation_submit(
            op, CLEAVE_TASK(.kernel = &index_slots_kernel, .args = args,
                            .arg_count = SLOTS_ARGUMENTS, .on_host = s->is_on_host,
                            .home_range = on_device((int)chunk->device), CLEAVE_PARAMS(p))));
    }
    return CLEAVE_OK;
}

static cleave_status create_numbers(const rank_job *j, const rank_round *round, round_rows rows,
                                    const char *name, int64_t size, cleave_view *array) {
    const cleave_dtype *dtype = cleave_dtype_number(CLEAVE_KIND_UINT, size);
    CLEAVE_TRY(
        round_create(j, round, rows, CLEAVE_ARRAY(.name = name, .dtype = dtype, .ndim = 1), array));
    (void)cleave_detach(*array);
    return CLEAVE_OK;
}

static cleave_status send_requests(operation *op, rank_job *j, rank_round *round, void *survey) {
    const rank_survey *s = survey;
    const int64_t size = j->plan->routing->offset_size, ranks = j->plan->routing->ranks;
    cleave_view offsets, asked;
    CLEAVE_TRY(create_numbers(j, round, ROWS_OF_INDICES, "slots",
                              round->asked[ranks] > UINT32_MAX ? 8 : 4, &round->slots));
    CLEAVE_TRY(create_numbers(j, round, ROWS_OF_OWN_SLOTS, "own offsets", size, &round->own));
    CLEAVE_TRY(create_numbers(j, round, ROWS_OF_REQUESTS, "offsets", size, &round->requests));
    CLEAVE_TRY(create_numbers(j, round, ROWS_OF_INDICES, "offsets", size, &offsets));
    CLEAVE_TRY(operation_own(op, offsets));
    CLEAVE_TRY(create_numbers(j, round, ROWS_OF_SLOTS, "offsets", size, &asked));
    CLEAVE_TRY(operation_own(op, asked));
    if (round->asked[ranks] > 0)
        CLEAVE_TRY(submit_slots(op, j, s, round, has_one_chunk(s, round) ? asked : offsets));
    op->options.no_plan_cache = true;
    if (round->asked[ranks] > round->asked[0] && !has_one_chunk(s, round))
        CLEAVE_TRY(job_submit(op, &(index_job){INDEX_SCATTER, CLEAVE_ASSIGN, .axes = 1, .grain = 1,
                                               .value_grain = 1, .data = asked, .values = offsets,
                                               .index = round->slots, .has_locality = true,
                                               .is_on_host = s->is_on_host}));
    return round_exchange(j, round, asked, round->requests, true);
}

/* The indices may come from other ranks, so the survey's wait follows an agreement check. */
static cleave_status make_in_section(const operation *op, rank_job *j) {
    operation local;
    rank_survey s = {0};
    CLEAVE_TRY(section_check_not_held(&j->section, find_own_runs(j->work, j->plan)));
    cleave_status status = operation_begin(&local, &j->work->values, 1, WITHIN(op));
    if (status != CLEAVE_OK)
        return swap_counts(j, &s, status);
    status = swap_counts(j, &s, rank_survey_make(&local, j, &s));
    if (status == CLEAVE_OK && !j->plan->uses_replicas)
        status = rank_each_round(&local, j, send_requests, &s);
    VECTOR_FREE(&s.chunks);
    free(s.table);
    return operation_end(&local, status);
}

cleave_status slot_plan_make(const operation *op, const index_job *work, slot_plan *plan) {
    rank_job j = {work, plan};
    const section_use index = {
        .view = work->index, .mode = CLEAVE_IN, .rank_rows = value_cuts(plan->routing)};
    const section_plan whole = {job_name(work), op->group, .uses = &index, .use_count = 1};
    CLEAVE_TRY(section_begin(&j.section, op->runtime, &whole));
    return section_end(&j.section, make_in_section(op, &j));
}
