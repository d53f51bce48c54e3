#include "ops/index/rank_routing.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

/* With this many, the network waits only for an eighth of the kernels. */
#define OVERLAPPING_ROUNDS 8
/* No round is added that would make the messages shorter than this. */
#define SHORTEST_MESSAGE (4 * MIB)
/* Longer stretches are cut, so that among few ranks they still use every device's link. */
#define LONGEST_MESSAGE (32 * MIB)
/* A round's values may take this share of the devices' memory. */
#define STAGING_SHARE 16
/* To sort an index or to give it its slot, besides the index itself. */
#define SORTING_BYTES 28
/* For each rank: a chunk's count, where the slab ends, and where its slots go. */
#define TABLE_BYTES 20
#define SPARE_BYTES 256
#define SHORTEST_CHUNK 16
#define LONGEST_CHUNK ((int64_t)1 << 30)

/* The runs become slabs if they come rank by rank. Otherwise the rows are shared out evenly. */
static void cut_slabs(const row_range *runs, int count, int64_t grain, int ranks, int64_t *cuts) {
    int64_t length = runs[count - 1].end;
    bool follows_runs = runs_are_in_order(runs, count);
    const row_range *run = runs;
    for (int rank = 0; rank <= ranks; rank++) {
        while (run < runs + count && run->device < rank)
            run++;
        cuts[rank] = !follows_runs        ? even_cut(length / grain, ranks, rank) * grain
                     : run < runs + count ? run->begin
                                          : length;
    }
}

static int64_t longest_slab(const int64_t *cuts, int ranks) {
    int64_t longest = 0;
    for (int rank = 0; rank < ranks; rank++)
        longest = max64(longest, cuts[rank + 1] - cuts[rank]);
    return longest;
}

/* Otherwise the counts decide, which costs a GPU a sort. */
static bool goes_direct(const rank_problem *q) {
    const routing_problem *p = &q->job;
    int64_t bytes = p->rows * p->row_bytes;
    bool is_small = p->rows <= p->indices / q->ranks;
    return bytes == 0 || (!p->scatters && !q->is_in_place &&
                          (bytes <= ALWAYS_SHARED_BYTES ||
                           (is_small && (p->is_replicated || (p->has_gpu && p->is_used_once)))));
}

static int64_t longest_chunk(const rank_problem *q, int64_t budget) {
    int64_t room = budget / 3 - (int64_t)q->ranks * TABLE_BYTES - SPARE_BYTES;
    return min64(room / ((int64_t)sizeof(int64_t) + SORTING_BYTES), LONGEST_CHUNK);
}

static bool needs_host(const rank_problem *q) {
    routing_problem p = q->job;
    p.rows = q->is_in_place ? 0 : p.rows;
    return routing_is_out_of_core(&p) || p.row_bytes > p.budget / 6 ||
           longest_chunk(q, p.budget) < SHORTEST_CHUNK;
}

/* A round takes a piece of every device's values, so rounds do not keep the indices' order. */
static int64_t count_rounds(const rank_problem *q, const rank_routing *r) {
    const routing_problem *p = &q->job;
    if (r->is_direct || r->is_in_place || (p->scatters && !q->ignores_order))
        return 1;
    int64_t bytes = longest_slab(value_cuts(r), q->ranks) * p->row_bytes;
    int64_t rounds = min64(bytes / q->ranks / SHORTEST_MESSAGE, OVERLAPPING_ROUNDS);
    int64_t devices = p->device_count / q->ranks;
    if (!r->is_on_host)
        rounds = max64(rounds, ceil_div(bytes / devices, max64(p->budget / STAGING_SHARE, 1)));
    return min64(max64(rounds, 1), MOST_ROUNDS);
}

cleave_status rank_routing_decide(const rank_problem *q, rank_routing **result) {
    const routing_problem *p = &q->job;
    const rank_routing head = {.ranks = q->ranks,
                               .rows = p->rows,
                               .indices = p->indices,
                               .row_bytes = p->row_bytes,
                               .gathers = !p->scatters,
                               .combines = !p->folds || p->may_regroup,
                               .is_in_place = q->is_in_place,
                               .is_direct = goes_direct(q),
                               .is_on_host = needs_host(q),
                               .value_grain = p->value_grain};
    rank_routing *r = *result = malloc(rank_routing_size(&head));
    if (!r)
        return out_of_memory();
    *r = head;
    for (int rank = 0; rank <= q->ranks && q->is_in_place; rank++)
        r->cuts[rank] = rank * p->rows;
    if (!q->is_in_place)
        cut_slabs(p->data_runs, p->data_run_count, p->grain, q->ranks, r->cuts);
    cut_slabs(p->value_runs, p->value_run_count, p->value_grain, q->ranks, r->cuts + q->ranks + 1);
    int64_t rows = longest_slab(r->cuts, q->ranks);
    r->offset_size = rows <= (int64_t)1 << 16 ? 2 : rows <= (int64_t)1 << 32 ? 4 : 8;
    int64_t budget = r->is_on_host ? INT64_MAX : p->budget;
    r->longest_chunk = longest_chunk(q, budget);
    r->longest_message =
        max64(min64(LONGEST_MESSAGE, budget / 6) / max64(p->row_bytes, r->offset_size), 1);
    r->rounds = count_rounds(q, r);
    return CLEAVE_OK;
}

row_range rank_routing_round(const rank_routing *r, row_range run, int64_t round) {
    int64_t grains = (run.end - run.begin) / r->value_grain;
    return (row_range){run.begin + even_cut(grains, r->rounds, round) * r->value_grain,
                       run.begin + even_cut(grains, r->rounds, round + 1) * r->value_grain,
                       run.device};
}

row_range rank_routing_message(const rank_routing *r, const int64_t *starts, int peer,
                               int64_t number) {
    int64_t length = starts[peer + 1] - starts[peer], count = ceil_div(length, r->longest_message);
    if (number >= count)
        return (row_range){0};
    return (row_range){starts[peer] + even_cut(length, count, number),
                       starts[peer] + even_cut(length, count, number + 1)};
}

/* A message goes to the device whose even share holds its middle. */
void rank_routing_deal(const rank_routing *r, const int64_t *starts, int devices,
                       int64_t *lengths) {
    int64_t total = starts[r->ranks] - starts[0];
    memset(lengths, 0, (size_t)devices * sizeof *lengths);
    for (int peer = 0; peer < r->ranks; peer++) {
        row_range m;
        for (int64_t number = 0; (m = rank_routing_message(r, starts, peer, number)).end > 0;
             number++)
            lengths[((m.begin + m.end) / 2 - starts[0]) * devices / total] += m.end - m.begin;
    }
}
