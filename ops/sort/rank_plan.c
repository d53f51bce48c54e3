/* Cuts a sort across ranks into chunks and buckets. */
#include "ops/sort/rank_plan.h"

#include "ops/base/frame.h"
#include "scheduler/graph/runtime.h"

#include <cleave/ranks.h>

/* An output with more stretches on some rank gets even buckets, and its values move once more. */
#define MOST_BUCKETS_PER_RANK 8

/* A bucket's ends stray from its stretch of the output by sqrt(ranks / samples of a rank), as a
 * part of its length, and what lies beyond moves twice. So a large sort takes more than the fewest,
 * until all ranks' samples are a small part of one rank's values, or take long to sort. */
#define FEWEST_SAMPLES_PER_RANK 1024
#define VALUES_PER_SAMPLE 256
#define MOST_SAMPLES ((int64_t)1 << 17)
#define FEWEST_SAMPLES_PER_BUCKET 32

/* Numbers the stretches of each rank. */
static cleave_status take_turns(const cleave_runtime *rt, stretch_list *l) {
    int *taken = calloc((size_t)cleave_rank_count(rt), sizeof *taken);
    if (!taken)
        return out_of_memory();
    l->most_turns = 0;
    for (int64_t i = 0; i < l->all.count; i++) {
        stretch *s = &l->all.items[i];
        s->turn = taken[s->rank]++;
        l->most_turns = (int)max64(l->most_turns, s->turn + 1);
    }
    free(taken);
    return CLEAVE_OK;
}

/* Joins the parts that follow one another on a device, or on a rank. The list stays empty if there
 * are no homes, or if some rank has more than `most`. */
static cleave_status follow_parts(const cleave_runtime *rt, cleave_view view, bool by_rank,
                                  int64_t most, stretch_list *l) {
    if (view_is_in_shreds(&view) || cleave_home_device(view) < 0)
        return CLEAVE_OK;
    const int64_t most_in_all = most * cleave_rank_count(rt);
    for (cleave_part part = {0}; l->all.count <= most_in_all && cleave_next_part(view, &part);) {
        stretch next = {part.begin[0], part.end[0], part.device,
                        rt->machine.devices[part.device].rank};
        stretch *last = l->all.count > 0 ? &l->all.items[l->all.count - 1] : NULL;
        if (last && (by_rank ? last->rank == next.rank : last->device == next.device))
            last->end = next.end;
        else
            CLEAVE_TRY(VECTOR_PUSH(&l->all, next));
    }
    CLEAVE_TRY(take_turns(rt, l));
    if (l->most_turns > most)
        l->all.count = 0;
    return CLEAVE_OK;
}

cleave_status rank_plan_can_follow(const cleave_runtime *rt, cleave_view keys, bool *can) {
    stretch_list parts = {0};
    cleave_status status = follow_parts(rt, keys, false, SORT_MOST_PARTS, &parts);
    *can = parts.all.count > 0;
    VECTOR_FREE(&parts.all);
    return status;
}

static cleave_status choose_buckets(const cleave_runtime *rt, cleave_view out, stretch_list *l) {
    CLEAVE_TRY(follow_parts(rt, out, true, MOST_BUCKETS_PER_RANK, l));
    if (l->all.count > 0 && l->all.count <= SORT_LONGEST_TABLE)
        return CLEAVE_OK;
    l->all.count = 0;
    const int64_t ranks = cleave_rank_count(rt), length = out.shape[0];
    const int64_t count = min64(min64(ranks, SORT_LONGEST_TABLE), length);
    for (int64_t i = 0; i < count; i++) {
        stretch even = {even_cut(length, count, i), even_cut(length, count, i + 1),
                        .rank = (int)(i * ranks / count)};
        CLEAVE_TRY(VECTOR_PUSH(&l->all, even));
    }
    return take_turns(rt, l);
}

typedef int64_t (*stretch_measure)(const rank_plan *p, const stretch *s);

static int64_t values_in(const rank_plan *p, const stretch *s) {
    (void)p;
    return stretch_length(s);
}

static int64_t samples_in(const rank_plan *p, const stretch *s) {
    return samples_between(&p->plan, s->begin, s->end);
}

static cleave_status most_on_a_rank(const cleave_runtime *rt, const rank_plan *p,
                                    const stretch_list *l, stretch_measure measure, int64_t *most) {
    int64_t *totals = calloc((size_t)cleave_rank_count(rt), sizeof *totals);
    if (!totals)
        return out_of_memory();
    *most = 0;
    for (int64_t i = 0; i < l->all.count; i++) {
        const stretch *s = &l->all.items[i];
        totals[s->rank] += measure(p, s);
        *most = max64(*most, totals[s->rank]);
    }
    free(totals);
    return CLEAVE_OK;
}

/* `share` is the most values that one rank has. */
static int64_t sample_count(const sort_plan *plan, int64_t ranks, int64_t share) {
    int64_t per_rank =
        max64(min64(share / VALUES_PER_SAMPLE, MOST_SAMPLES) / ranks, FEWEST_SAMPLES_PER_RANK);
    int64_t wanted = (int64_t)((double)per_rank * ((double)plan->count / (double)share));
    return min64(plan->count, max64(wanted, plan->buckets * FEWEST_SAMPLES_PER_BUCKET));
}

static cleave_status cut_chunks(const cleave_runtime *rt, const stretch_list *parts, rank_plan *p) {
    for (int64_t i = 0; i < parts->all.count; i++) {
        const stretch *part = &parts->all.items[i];
        const int64_t length = stretch_length(part);
        const int64_t count = ceil_div(length, p->plan.longest_chunk);
        for (int64_t k = 0; k < count; k++) {
            stretch chunk = *part;
            chunk.begin = part->begin + even_cut(length, count, k);
            chunk.end = part->begin + even_cut(length, count, k + 1);
            CLEAVE_TRY(VECTOR_PUSH(&p->chunks.all, chunk));
        }
    }
    return take_turns(rt, &p->chunks);
}

/* Chunks are as long as in a sort of the largest share by itself. */
static cleave_status make(const cleave_runtime *rt, sort_request request, const stretch_list *parts,
                          rank_plan *p) {
    const int64_t count = request.count, ranks = cleave_rank_count(rt);
    CLEAVE_TRY(most_on_a_rank(rt, p, parts, values_in, &request.count));
    request.devices = (int)min64(parts->most_turns, cleave_rank_devices(rt, 0).count);
    request.fewest_buckets = p->buckets.all.count;
    CLEAVE_TRY(sort_plan_make(&request, &p->plan));
    p->plan.count = count;
    sort_plan_set_buckets(&p->plan, p->buckets.all.count, request.devices);
    p->plan.samples = sample_count(&p->plan, ranks, request.count);
    CLEAVE_TRY(cut_chunks(rt, parts, p));
    return most_on_a_rank(rt, p, &p->chunks, samples_in, &p->most_samples);
}

cleave_status rank_plan_make(const cleave_runtime *rt, sort_request request, cleave_view keys,
                             cleave_view out, rank_plan *p) {
    stretch_list parts = {0};
    CLEAVE_TRY(choose_buckets(rt, out, &p->buckets));
    cleave_status status = follow_parts(rt, keys, false, SORT_MOST_PARTS, &parts);
    if (status == CLEAVE_OK)
        status = make(rt, request, &parts, p);
    VECTOR_FREE(&parts.all);
    return status;
}

void rank_plan_free(rank_plan *p) {
    VECTOR_FREE(&p->chunks.all);
    VECTOR_FREE(&p->buckets.all);
}
