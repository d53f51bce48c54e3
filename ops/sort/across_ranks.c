/* The second half of a sort across ranks. The pieces go to a temporary that has each bucket on its
 * rank, and are sorted there. That differs from the output's layout only as far as the samples
 * have strayed, so assigning it moves little. */
#include "ops/sort/across_ranks.h"

#include "ops/base/planner.h"
#include "ops/copy/mapping.h"
#include "ops/sort/rank_groups.h"
#include "ops/sort/sample_sort.h"
#include "ops/sort/tasks.h"
#include "ranks/section.h"
#include "scheduler/graph/dry_run.h"

#include <cleave/copy.h>
#include <cleave/ranks.h>

typedef struct rank_sorter {
    operation *op;
    sorting given;
    int rank, ranks;
    rank_plan plan;
    rank_groups groups;
    cleave_view values, positions; /* in the order of the buckets */
    section section;
} rank_sorter;

/* A chunk's values for a bucket, in the groups of the sender or the buckets of the receiver. */
typedef struct piece {
    int64_t begin, end;
    int distance;   /* how many ranks ahead its receiver is of its sender */
    int64_t number; /* both sides have a distance's pieces in this order */
} piece;

typedef VECTOR(piece) piece_list;

static cleave_status create_buckets(rank_sorter *s) {
    const rank_plan *p = &s->plan;
    VECTOR(cleave_share) shares = {0};
    cleave_status status = CLEAVE_OK;
    for (int64_t b = 0; b < p->plan.buckets; b++) {
        cleave_device_range on = cleave_rank_devices(s->op->runtime, p->buckets.all.items[b].rank);
        int64_t length = s->groups.bounds[b + 1] - s->groups.bounds[b];
        int64_t count = min64(on.count, length);
        for (int i = 0; i < count && status == CLEAVE_OK; i++) {
            int64_t share = even_cut(length, count, i + 1) - even_cut(length, count, i);
            status = VECTOR_PUSH(&shares, ((cleave_share){on.first + i, share}));
        }
    }
    if (status == CLEAVE_OK)
        status = operation_temporary(
            s->op,
            &CLEAVE_ARRAY(.name = "buckets", .dtype = s->given.keys.dtype,
                          CLEAVE_SHAPE(p->plan.count),
                          .layout = {.parts = shares.count, .shares = shares.items}),
            &s->values);
    VECTOR_FREE(&shares);
    if (status != CLEAVE_OK || !p->plan.with_positions)
        return status;
    return operation_temporary_like(s->op, s->values, s->given.order.dtype, &s->positions);
}

/* What is sorted on the host would only pass through the devices. */
static cleave_status copy_values(const rank_sorter *s, cleave_view to, cleave_view from) {
    if (s->plan.plan.on_host && !view_is_in_shreds(&to) && section_can_write(&to))
        return mapping_copy_on_host(s->op, to, from);
    return cleave_assign(to, from, WITHIN(s->op));
}

static int by_distance(const void *a, const void *b) {
    const piece *first = a, *second = b;
    if (first->distance != second->distance)
        return first->distance - second->distance;
    return (first->number > second->number) - (first->number < second->number);
}

/* A bucket takes its pieces in the order of the chunks, which keeps the sort stable. */
static cleave_status list_pieces(const rank_sorter *s, piece_list *out, piece_list *in) {
    const rank_plan *p = &s->plan;
    const int64_t chunks = p->chunks.all.count, buckets = p->plan.buckets;
    for (int64_t c = 0; c < chunks; c++) {
        const stretch *chunk = &p->chunks.all.items[c];
        for (int64_t b = 0; b < buckets && chunk->rank == s->rank; b++) {
            const int64_t *at = piece_offset(p, &s->groups, chunk, b);
            int distance = (p->buckets.all.items[b].rank - s->rank + s->ranks) % s->ranks;
            if (at[0] < at[1])
                CLEAVE_TRY(VECTOR_PUSH(out, ((piece){at[0], at[1], distance, c * buckets + b})));
        }
    }
    for (int64_t b = 0; b < buckets; b++) {
        const stretch *bucket = &p->buckets.all.items[b];
        for (int64_t c = 0, at = s->groups.bounds[b]; c < chunks && bucket->rank == s->rank; c++) {
            const stretch *chunk = &p->chunks.all.items[c];
            int64_t end = at + *inbound_piece(p, &s->groups, chunk, bucket);
            int distance = (s->rank - chunk->rank + s->ranks) % s->ranks;
            if (at < end)
                CLEAVE_TRY(VECTOR_PUSH(in, ((piece){at, end, distance, c * buckets + b})));
            at = end;
        }
    }
    if (out->count > 0)
        qsort(out->items, (size_t)out->count, sizeof *out->items, by_distance);
    if (in->count > 0)
        qsort(in->items, (size_t)in->count, sizeof *in->items, by_distance);
    return CLEAVE_OK;
}

/* Lists the pieces for the rank at one distance, as views. Returns how many. */
static int take_pieces(const piece_list *l, int distance, cleave_view array, cleave_view *views) {
    int64_t low = 0, high = l->count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (l->items[middle].distance < distance)
            low = middle + 1;
        else
            high = middle;
    }
    int count = 0;
    for (; low < l->count && l->items[low].distance == distance; low++)
        views[count++] = cleave_rows(array, l->items[low].begin, l->items[low].end);
    return count;
}

/* In each step every rank sends to a different one. `views` has room for both sides of a step. */
static cleave_status move_pieces(rank_sorter *s, const piece_list *out, const piece_list *in,
                                 cleave_view to, cleave_view from, cleave_view *views) {
    const int wanted_on = s->plan.plan.on_host ? NO_HOME : WANTED_AT_HOME;
    const int kept = take_pieces(out, 0, from, views);
    const int arrived = take_pieces(in, 0, to, views + kept);
    for (int i = 0; i < arrived; i++)
        CLEAVE_TRY(copy_values(s, views[kept + i], views[i]));
    for (int step = 0; step + 1 < s->ranks; step++) {
        const int distance = section_peer_distance(s->ranks, step);
        int count = take_pieces(out, distance, from, views);
        if (count > 0)
            CLEAVE_TRY(section_send(&s->section, views, count, (s->rank + distance) % s->ranks));
        count = take_pieces(in, distance, to, views);
        if (count > 0)
            CLEAVE_TRY(section_receive(&s->section, views, count,
                                       (s->rank + s->ranks - distance) % s->ranks, wanted_on));
    }
    return CLEAVE_OK;
}

static cleave_status fill_buckets(rank_sorter *s) {
    const rank_plan *p = &s->plan;
    piece_list out = {0}, in = {0};
    cleave_view *views =
        malloc(2 * (size_t)p->chunks.most_turns * (size_t)p->buckets.most_turns * sizeof *views);
    cleave_status status = views ? list_pieces(s, &out, &in) : out_of_memory();
    if (status == CLEAVE_OK)
        status = move_pieces(s, &out, &in, s->values, s->groups.values, views);
    if (status == CLEAVE_OK && p->plan.with_positions)
        status = move_pieces(s, &out, &in, s->positions, s->groups.positions, views);
    VECTOR_FREE(&out);
    VECTOR_FREE(&in);
    free(views);
    return status;
}

static cleave_status fill_and_sort(rank_sorter *s) {
    CLEAVE_TRY(fill_buckets(s));
    for (int64_t b = 0; b < s->plan.plan.buckets; b++) {
        if (s->plan.buckets.all.items[b].rank != s->rank)
            continue;
        const int64_t begin = s->groups.bounds[b], end = s->groups.bounds[b + 1];
        sorting bucket = {.keys = cleave_rows(s->values, begin, end),
                          .descending = s->given.descending};
        if (s->given.sorted.array)
            bucket.sorted = bucket.keys;
        if (s->given.order.array)
            bucket.order = bucket.carried = cleave_rows(s->positions, begin, end);
        CLEAVE_TRY(sort_locally(s->op, bucket));
    }
    return CLEAVE_OK;
}

static cleave_status sort_buckets(rank_sorter *s) {
    CLEAVE_TRY(create_buckets(s));
    const section_use uses[] = {{s->values, CLEAVE_OUT}, {s->positions, CLEAVE_OUT}};
    CLEAVE_TRY(section_begin(&s->section, s->op->runtime,
                             &(section_plan){.name = "sort: exchange",
                                             .group = s->op->group,
                                             .leader = &s->values,
                                             .uses = uses,
                                             .use_count = s->positions.array ? 2 : 1}));
    CLEAVE_TRY(section_end(&s->section, fill_and_sort(s)));
    if (s->given.sorted.array)
        CLEAVE_TRY(copy_values(s, s->given.sorted, s->values));
    return s->given.order.array ? copy_values(s, s->given.order, s->positions) : CLEAVE_OK;
}

/* As in one process, a failed input poisons the outputs, and a later wait reports it. */
static cleave_status pass_on_failure(const rank_sorter *s) {
    if (s->groups.failure == CLEAVE_ERR_DEADLOCK)
        return CLEAVE_ERR_DEADLOCK;
    cleave_arg args[2];
    int count = 0;
    if (s->given.sorted.array)
        args[count++] = cleave_for_children(cleave_out(s->given.sorted));
    if (s->given.order.array)
        args[count++] = cleave_for_children(cleave_out(s->given.order));
    return planner_fail(s->op->runtime, "sort",
                        CLEAVE_TASK(.args = args, .arg_count = count, .group = s->op->group),
                        s->groups.failure);
}

static cleave_status plan_and_sort(rank_sorter *s) {
    cleave_runtime *rt = s->op->runtime;
    const sorting *given = &s->given;
    cleave_view keys = given->keys;
    bool can_follow;
    CLEAVE_TRY(rank_plan_can_follow(rt, keys, &can_follow));
    if (!can_follow) {
        CLEAVE_TRY(operation_temporary(
            s->op,
            &CLEAVE_ARRAY(.name = "chunks", .dtype = keys.dtype, CLEAVE_SHAPE(keys.shape[0])),
            &keys));
        CLEAVE_TRY(cleave_assign(keys, given->keys, WITHIN(s->op)));
    }
    if (rt->dry_run)
        dry_run_assume(rt, SORT_ASSUMPTION);
    CLEAVE_TRY(
        rank_plan_make(rt, sort_request_for(s->op, given), keys, sorting_output(given), &s->plan));
    CLEAVE_TRY(rank_groups_make(s->op, &s->plan, keys, given->carried, &s->groups));
    return s->groups.failure == CLEAVE_OK ? sort_buckets(s) : pass_on_failure(s);
}

cleave_status sort_across_ranks(operation *op, const void *given) {
    rank_sorter s = {.op = op,
                     .given = *(const sorting *)given,
                     .rank = cleave_rank(op->runtime),
                     .ranks = cleave_rank_count(op->runtime)};
    cleave_status status = plan_and_sort(&s);
    rank_groups_free(&s.groups);
    rank_plan_free(&s.plan);
    return status;
}
