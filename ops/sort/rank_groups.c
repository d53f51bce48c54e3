/* One section with three exchanges: of samples, of the pieces' sizes, and of the buckets'. A rank
 * that has failed goes on to the next exchange, which stops them all. */
#include "ops/sort/rank_groups.h"

#include "ops/sort/kernels.h"
#include "ops/sort/tasks.h"
#include "ranks/agreement.h"
#include "ranks/section.h"
#include "runtime/acquire.h"
#include "scheduler/graph/runtime.h"

#include <cleave/ranks.h>

typedef struct grouper {
    operation *op;
    section section;
    const rank_plan *plan;
    cleave_view keys, carried;
    int rank, ranks;
    VECTOR(stretch) own; /* chunks */
    int64_t *records;    /* one for each rank, with room for any of the exchanges */
    rank_groups *result;
} grouper;

/* Fills in the other ranks' records. */
static cleave_status tell_all(grouper *g, cleave_status status, int64_t words) {
    return agreement_all_gather(g->section.cluster, g->section.plan.name, status, g->records,
                                (size_t)words * sizeof *g->records);
}

static cleave_status read_table(cleave_view table, int64_t *words) {
    const cleave_buffer *held;
    CLEAVE_TRY(acquire_assuming(table, &held));
    memcpy(words, held->data, (size_t)held->count * sizeof *words);
    cleave_release(held);
    return CLEAVE_OK;
}

static cleave_status take_samples(const grouper *g) {
    const rank_plan *p = g->plan;
    cleave_view samples;
    int64_t taken = 0;
    CLEAVE_TRY(sort_create_table(g->op, "samples", p->most_samples, &samples));
    for (int64_t i = 0; i < g->own.count; i++) {
        const stretch *chunk = &g->own.items[i];
        int64_t count = samples_between(&p->plan, chunk->begin, chunk->end);
        CLEAVE_TRY(sort_submit_sampling(g->op, &p->plan, g->keys, chunk,
                                        cleave_rows(samples, taken, taken + count)));
        taken += count;
    }
    int64_t *own = g->records + g->rank * p->most_samples;
    return taken > 0 ? read_table(cleave_rows(samples, 0, taken), own) : CLEAVE_OK;
}

/* Puts all ranks' samples in the order of their positions. */
static cleave_status line_up_samples(const grouper *g, uint64_t *samples) {
    const rank_plan *p = g->plan;
    int64_t *taken = calloc((size_t)g->ranks, sizeof *taken);
    if (!taken)
        return out_of_memory();
    for (int64_t i = 0; i < p->chunks.all.count; i++) {
        const stretch *chunk = &p->chunks.all.items[i];
        int64_t count = samples_between(&p->plan, chunk->begin, chunk->end);
        memcpy(samples, g->records + chunk->rank * p->most_samples + taken[chunk->rank],
               (size_t)count * sizeof *samples);
        samples += count;
        taken[chunk->rank] += count;
    }
    free(taken);
    return CLEAVE_OK;
}

static cleave_status find_splitters(grouper *g, cleave_view *splitters) {
    const rank_plan *p = g->plan;
    const int64_t scratch_words = choice_scratch_words(&p->plan), words = 2 * p->plan.table_length;
    CLEAVE_TRY(sort_create_table(g->op, "splitters", words, splitters));
    uint64_t *scratch = malloc((size_t)(scratch_words + words) * sizeof *scratch);
    if (!scratch)
        return out_of_memory();
    int32_t first_samples[SORT_LONGEST_TABLE];
    for (int64_t b = 0; b < p->plan.buckets; b++)
        first_samples[b] = first_sample_of_bucket(&p->plan, p->buckets.all.items[b].begin);
    cleave_status status = line_up_samples(g, scratch);
    if (status == CLEAVE_OK) {
        choose_splitters(&p->plan, first_samples, scratch, scratch + scratch_words);
        status = cleave_write(*splitters, scratch + scratch_words, (size_t)words * sizeof *scratch);
    }
    free(scratch);
    return status;
}

static cleave_status create_groups(grouper *g) {
    cleave_share *shares = calloc((size_t)g->own.count, sizeof *shares);
    if (!shares)
        return out_of_memory();
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = "grouped", .dtype = g->keys.dtype, .ndim = 1, .layout.shares = shares);
    for (int64_t i = 0; i < g->own.count; i++) {
        const stretch *chunk = &g->own.items[i];
        if (i == 0 || chunk->device != chunk[-1].device)
            shares[spec.layout.parts++].device = chunk->device;
        shares[spec.layout.parts - 1].length += stretch_length(chunk);
        spec.shape[0] += stretch_length(chunk);
    }
    cleave_status status = operation_temporary(g->op, &spec, &g->result->values);
    free(shares);
    CLEAVE_TRY(status);
    return operation_temporary_like(g->op, g->result->values,
                                    g->carried.array ? g->carried.dtype : CLEAVE_INT64,
                                    &g->result->positions);
}

static int64_t assumed_offset_in(const rank_plan *p, const stretch *chunk, int64_t bucket) {
    int64_t cut = bucket < p->plan.buckets ? p->buckets.all.items[bucket].begin : p->plan.count;
    return assumed_offset(&p->plan, stretch_length(chunk), cut);
}

static cleave_status group_chunks(grouper *g) {
    const rank_plan *p = g->plan;
    const rank_groups *r = g->result;
    const int64_t row = p->plan.buckets + 1;
    cleave_view splitters, offsets;
    if (g->own.count == 0)
        return CLEAVE_OK;
    CLEAVE_TRY(find_splitters(g, &splitters));
    CLEAVE_TRY(create_groups(g));
    CLEAVE_TRY(sort_create_table(g->op, "offsets", g->own.count * row, &offsets));
    for (int64_t i = 0, at = 0; i < g->own.count; at += stretch_length(&g->own.items[i++])) {
        const stretch *chunk = &g->own.items[i];
        const int64_t end = at + stretch_length(chunk);
        CLEAVE_TRY(sort_submit_grouping(g->op, &p->plan, chunk,
                                        &(grouping){g->keys, g->carried, splitters,
                                                    cleave_rows(r->values, at, end),
                                                    cleave_rows(r->positions, at, end),
                                                    cleave_rows(offsets, i * row, (i + 1) * row)}));
    }
    CLEAVE_TRY(read_table(offsets, r->offsets));
    for (int64_t i = 0, at = 0; i < g->own.count; at += stretch_length(&g->own.items[i++])) {
        const stretch *chunk = &g->own.items[i];
        for (int64_t b = 0; b < row; b++) {
            int64_t *offset = piece_offset(p, r, chunk, b);
            *offset = at + (g->op->runtime->dry_run ? assumed_offset_in(p, chunk, b)
                                                    : *offset - chunk->begin);
        }
    }
    return CLEAVE_OK;
}

static cleave_status exchange_pieces(grouper *g, cleave_status status) {
    const rank_plan *p = g->plan;
    const int64_t words = (int64_t)p->chunks.most_turns * p->buckets.most_turns;
    memset(g->records, 0, (size_t)(words * g->ranks) * sizeof *g->records);
    for (int64_t i = 0; i < g->own.count && status == CLEAVE_OK; i++) {
        for (int64_t b = 0; b < p->plan.buckets; b++) {
            const stretch *bucket = &p->buckets.all.items[b];
            const int64_t *piece = piece_offset(p, g->result, &g->own.items[i], b);
            g->records[bucket->rank * words + i * p->buckets.most_turns + bucket->turn] =
                piece[1] - piece[0];
        }
    }
    return section_exchange(&g->section, status, g->records, g->result->inbound,
                            (size_t)words * sizeof *g->records);
}

/* A dry run hears from no other rank, so it works out what they would say. */
static int64_t bucket_size(const grouper *g, int64_t b) {
    const rank_plan *p = g->plan;
    const stretch *bucket = &p->buckets.all.items[b];
    int64_t size = 0;
    for (int64_t i = 0; i < p->chunks.all.count; i++) {
        const stretch *chunk = &p->chunks.all.items[i];
        int64_t *piece = inbound_piece(p, g->result, chunk, bucket), assumed;
        if (g->op->runtime->dry_run) {
            assumed = assumed_offset_in(p, chunk, b + 1) - assumed_offset_in(p, chunk, b);
            piece = bucket->rank == g->rank ? piece : &assumed;
            *piece = assumed;
        }
        size += *piece;
    }
    return size;
}

static cleave_status exchange_buckets(grouper *g) {
    const rank_plan *p = g->plan;
    const int64_t words = p->buckets.most_turns;
    int64_t *bounds = g->result->bounds;
    for (int64_t b = 0; b < p->plan.buckets; b++)
        if (p->buckets.all.items[b].rank == g->rank)
            g->records[g->rank * words + p->buckets.all.items[b].turn] = bucket_size(g, b);
    CLEAVE_TRY(tell_all(g, CLEAVE_OK, words));
    for (int64_t b = 0; b < p->plan.buckets; b++) {
        const stretch *bucket = &p->buckets.all.items[b];
        bounds[b + 1] =
            bounds[b] + (g->op->runtime->dry_run ? bucket_size(g, b)
                                                 : g->records[bucket->rank * words + bucket->turn]);
    }
    return CLEAVE_OK;
}

static cleave_status group_and_exchange(grouper *g) {
    CLEAVE_TRY(section_check_not_held(&g->section, CLEAVE_OK));
    CLEAVE_TRY(tell_all(g, take_samples(g), g->plan->most_samples));
    CLEAVE_TRY(exchange_pieces(g, group_chunks(g)));
    return exchange_buckets(g);
}

static cleave_status allocate(grouper *g) {
    const rank_plan *p = g->plan;
    rank_groups *r = g->result;
    for (int64_t i = 0; i < p->chunks.all.count; i++)
        if (p->chunks.all.items[i].rank == g->rank)
            CLEAVE_TRY(VECTOR_PUSH(&g->own, p->chunks.all.items[i]));
    const int64_t pieces = (int64_t)p->chunks.most_turns * p->buckets.most_turns;
    const size_t room = (size_t)(max64(p->most_samples, pieces) * g->ranks);
    g->records = calloc(room, sizeof *g->records);
    r->offsets = calloc((size_t)(g->own.count * (p->plan.buckets + 1) + 1), sizeof *r->offsets);
    r->inbound = calloc((size_t)(pieces * g->ranks), sizeof *r->inbound);
    r->bounds = calloc((size_t)p->plan.buckets + 1, sizeof *r->bounds);
    return g->records && r->offsets && r->inbound && r->bounds ? CLEAVE_OK : out_of_memory();
}

static cleave_status run_section(grouper *g) {
    const section_use uses[] = {{g->keys, CLEAVE_IN}, {g->carried, CLEAVE_IN}};
    CLEAVE_TRY(section_begin(&g->section, g->op->runtime,
                             &(section_plan){.name = "sort: group",
                                             .group = g->op->group,
                                             .leader = &g->keys,
                                             .uses = uses,
                                             .use_count = g->carried.array ? 2 : 1}));
    g->result->failure = group_and_exchange(g);
    return section_end(&g->section, CLEAVE_OK);
}

cleave_status rank_groups_make(operation *op, const rank_plan *p, cleave_view keys,
                               cleave_view carried, rank_groups *result) {
    grouper g = {.op = op,
                 .plan = p,
                 .keys = keys,
                 .carried = carried,
                 .rank = cleave_rank(op->runtime),
                 .ranks = cleave_rank_count(op->runtime),
                 .result = result};
    cleave_status status = allocate(&g);
    if (status == CLEAVE_OK)
        status = run_section(&g);
    VECTOR_FREE(&g.own);
    free(g.records);
    return status;
}

void rank_groups_free(rank_groups *g) {
    free(g->offsets);
    free(g->inbound);
    free(g->bounds);
}
