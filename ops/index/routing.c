#include "ops/index/routing.h"

#include "core/device_range.h"
#include "core/error.h"
#include "core/float_mode.h"

#include <stdlib.h>

/* A block of rows stays in a core's own cache while every chunk's bucket is served from it. */
#define BLOCK_BYTES (512 * KIB)
/* Past this many, the lines that sorting writes no longer stay in the cache. */
#define MOST_BLOCKS 2048
/* A tile's values stay in a core's own cache. Its positions and counts must fit 16 bits. */
#define TILE_BYTES (256 * KIB)
#define LONGEST_TILE 32768
/* Shorter chunks are sorted within the last cache, but each adds to the table on the host. */
#define CACHED_CHUNK ((int64_t)1 << 20)
#define MOST_CACHED_CHUNKS 48
/* Shards of this many blocks are cut between blocks, where sorting finds buckets the fastest. */
#define FEWEST_ALIGNED_BLOCKS 8
/* Listing an index on the host takes as long as copying this much within a memory; and it is done
 * sooner where the copy would cross between devices. */
#define LISTING_BYTES KIB
#define LISTING_BYTES_AMONG_DEVICES 128
/* An entry, and the route's two words. */
#define LISTED_INDEX_BYTES 16
#define USES_PER_COMBINED_ROW 4
#define SMALLEST_SHARED_BYTES (256 * KIB)
#define CHUNKS_PER_WORKER 8
#define SHARDS_PER_WORKER 2
/* A round's values may take this share of the devices' memory. */
#define STAGING_SHARE 16
/* GPUs go in at least this many rounds, so that one travels while the next is served. */
#define GPU_ROUNDS 4
#define SHORTEST_ROUND_CHUNK ((int64_t)1 << 20)
/* Positions within a chunk, and on a GPU rows within a shard, have 32 bits. */
#define LONGEST_RANGE ((int64_t)1 << 30)
/* Among peers, a plan's bytes for each index and for each chunk, at most. */
#define PEER_PLAN_BYTES 7
#define PEER_PLAN_SPARE_BYTES 512
/* With this many, clearing a tally and adding it up cost less than splitting the chunk. */
#define INDICES_PER_TALLY_ROW 4
/* On the host, one core takes in all the tallies, and each should stay in its core's cache. */
#define INDICES_PER_HOST_TALLY_ROW 8
#define LARGEST_HOST_TALLY MIB
#define TALLIES_PER_WORKER 4
/* A table row's tail, and what rounding to whole elements adds. */
#define SPARE_BYTES 96

/* One task takes about a third of a budget, so that the next one's data can arrive meanwhile. */
static int64_t task_bytes(const routing_problem *p) {
    return p->budget / 3;
}

/* Whether reading the rows in random order is as fast as sorting the indices first would be. */
static bool blocking_is_useless(const routing_problem *p) {
    return reads_well_at_random(p->rows, p->row_bytes) || p->indices < p->rows / 8;
}

/* Whether replicas would cost fewer bytes than an offset and a value for each index. */
static bool is_cheap_to_share(const routing_problem *p) {
    int64_t data_bytes = p->rows * p->row_bytes;
    return !p->scatters && data_bytes <= task_bytes(p) &&
           (p->device_count == 1 || data_bytes <= ALWAYS_SHARED_BYTES ||
            p->rows * p->device_count <= p->indices);
}

/* The index may name far fewer remote rows than replicas would bring. Finding that out costs a GPU
 * a sort, which pays only for an index that is used again. */
static bool counts_bytes_first(const routing_problem *p) {
    return p->device_count > 1 && p->rows * p->row_bytes > ALWAYS_SHARED_BYTES &&
           !p->is_replicated && (!p->has_gpu || p->is_repeated);
}

/* Sorting the indices pays only for data that a large cache cannot serve; sooner if the plan is
 * kept, which spares the sort. */
static bool is_served_by_cache(const routing_problem *p) {
    return p->rows * p->row_bytes <= (p->is_used_once ? 2 * p->cache_bytes : p->cache_bytes / 8);
}

static bool goes_direct(const routing_problem *p) {
    return p->rows * p->row_bytes == 0 ||
           (p->is_host_only && !p->scatters && (p->has_locality || is_served_by_cache(p))) ||
           (is_cheap_to_share(p) && !counts_bytes_first(p) &&
            (p->has_gpu || p->has_locality || blocking_is_useless(p)));
}

/* On one device nothing travels, but chunks that combine their folds share out the work. */
static bool combines(const routing_problem *p) {
    if (p->folds && !p->may_regroup)
        return false;
    return (p->device_count > 1 || (p->folds && !p->has_gpu)) &&
           (!p->has_gpu || p->rows <= UINT32_MAX);
}

/* As among peers, long rows and runs of rows are best read where they lie, for which all must be
 * there at once. */
static bool reads_across(const routing_problem *p) {
    if (p->is_host_only)
        return true;
    int64_t bytes[CLEAVE_MAX_DEVICES] = {0}, most = 0;
    for (const row_range *run = p->data_runs; run < p->data_runs + p->data_run_count; run++)
        most = max64(most, bytes[device_slot((int)run->device)] +=
                           (run->end - run->begin) * p->row_bytes);
    return p->is_emulated && p->rows <= UINT32_MAX && p->row_bytes <= UINT32_MAX &&
           !is_sparse(p->rows, p->indices) && !is_cheap_to_share(p) &&
           p->data_run_count <= MOST_PEER_RANGES && most <= p->budget / 2;
}

static int64_t choose_shift(const routing_problem *p) {
    int64_t shift = 16;
    if (p->has_gpu || blocking_is_useless(p))
        return 32;
    while (p->row_bytes << shift > BLOCK_BYTES)
        shift--;
    int64_t most = max64(min64(MOST_BLOCKS, task_bytes(p) / 128), 1);
    while (shift < 32 && p->rows >> shift > most)
        shift++;
    return shift;
}

/* A tile's keys are a bucket and an offset in 32 bits, and its counts may add half to the route. */
static int64_t choose_tile_length(const routing_problem *p, int64_t shift, int64_t most_buckets) {
    int64_t length = LONGEST_TILE;
    if (p->has_gpu || most_buckets > (int64_t)1 << (32 - shift) || blocking_is_useless(p))
        return 0;
    while (length * p->row_bytes > TILE_BYTES)
        length /= 2;
    return most_buckets <= length / 2 ? length : 0;
}

/* Cuts each run into even pieces of at most `longest`, and then moves the cuts back to multiples
 * of `grain`. Only counts them if `ranges` is NULL. */
static int64_t cut_runs(const row_range *runs, int count, int64_t longest, int64_t grain,
                        row_range *ranges) {
    int64_t total = 0;
    for (const row_range *run = runs; run < runs + count; run++) {
        int64_t length = run->end - run->begin, pieces = ceil_div(length, longest);
        for (int64_t i = 1, begin = run->begin; ranges && i <= pieces; i++) {
            int64_t end = run->begin + even_cut(length, pieces, i);
            end -= i < pieces ? end % grain : 0;
            ranges[total + i - 1] = (row_range){begin, end, run->device};
            begin = end;
        }
        total += pieces;
    }
    return total;
}

/* Long enough that moving the cuts leaves no piece empty. */
static int64_t with_room_for(int64_t grain, int64_t longest) {
    return grain > 1 ? max64(longest, 2 * grain) : longest;
}

/* As long as the budget allows, unless cores would then be idle. */
static int64_t longest_piece(const routing_problem *p, int64_t total, int64_t bytes_each,
                             int64_t room, int64_t pieces_per_worker) {
    int64_t longest = room / bytes_each;
    if (!p->has_gpu && p->workers > 1)
        longest = min64(longest, max64(ceil_div(total, p->workers * pieces_per_worker),
                                       SMALLEST_SHARED_BYTES / bytes_each));
    return max64(p->has_gpu ? min64(longest, LONGEST_RANGE) : longest, 1);
}

static int64_t number_buckets(row_range *shards, int64_t count, int64_t shift) {
    int64_t total = 0;
    for (row_range *shard = shards; shard < shards + count; shard++) {
        shard->first_bucket = total;
        shard->bucket_count = ((shard->end - 1) >> shift) - (shard->begin >> shift) + 1;
        total += shard->bucket_count;
    }
    return total;
}

/* A scatter takes its chunks in order, so each of several rounds would start from few GPUs. */
static int64_t wanted_rounds(const routing_problem *p) {
    return p->has_gpu && p->device_count > 1 && !p->scatters ? GPU_ROUNDS : 1;
}

/* Data that does not stay on the devices would be fetched again in every round. Then there is one
 * round, and eviction takes the values in transit to the host. */
static int64_t chunks_per_round(const routing_problem *p, int64_t chunks, int64_t longest_chunk) {
    double memory = (double)p->budget * p->device_count;
    if (p->row_bytes == 0 || (double)(p->rows * p->row_bytes) > memory / 3)
        return chunks;
    double fitting =
        memory / STAGING_SHARE / (double)(min64(longest_chunk, p->indices) * p->row_bytes);
    int64_t most = min64(max64(ceil_div(chunks, wanted_rounds(p)), p->device_count), chunks);
    if (chunks < wanted_rounds(p) * p->device_count)
        most = chunks;
    return fitting < (double)most ? max64((int64_t)fitting, 1) : most;
}

static int compare_turns(const void *a, const void *b) {
    const row_range *x = a, *y = b;
    if (x->first_bucket != y->first_bucket)
        return x->first_bucket < y->first_bucket ? -1 : 1;
    return x->begin < y->begin ? -1 : 1;
}

/* Takes a chunk from each device in turn, so that every round keeps all of them busy. */
static void interleave_devices(row_range *chunks, int64_t count) {
    int64_t turns[CLEAVE_MAX_DEVICES] = {0};
    for (row_range *chunk = chunks; chunk < chunks + count; chunk++)
        chunk->first_bucket = turns[device_slot((int)chunk->device)]++;
    qsort(chunks, (size_t)count, sizeof *chunks, compare_turns);
}

static bool packs_values(const routing_problem *p, const routing *r) {
    return p->scatters && travels_in_tile_order(p->row_bytes, r->shard_count);
}

/* Whether a GPU would read or write the values themselves on another. */
static bool peers_touch_values(const routing_problem *p, const routing *r) {
    bool spans_devices = false;
    for (int64_t i = 1; i < r->chunk_count + r->shard_count; i++)
        spans_devices |= r->ranges[i].device != r->ranges[0].device;
    return spans_devices && !r->tallies && !packs_values(p, r);
}

static bool fits_at_once(const routing_problem *p, const routing *r) {
    int64_t bytes[CLEAVE_MAX_DEVICES] = {0};
    int64_t per_index = p->index_size + p->row_bytes, per_chunk = PEER_PLAN_SPARE_BYTES;
    if (r->tallies)
        per_chunk += p->rows * p->row_bytes;
    else
        per_index += PEER_PLAN_BYTES + (packs_values(p, r) ? p->row_bytes : 0);
    for (int64_t i = 0; i < r->chunk_count + r->shard_count; i++) {
        int64_t length = r->ranges[i].end - r->ranges[i].begin;
        int64_t *total = &bytes[device_slot((int)r->ranges[i].device)];
        if (i < r->chunk_count)
            *total += length * per_index + per_chunk;
        else
            *total += length * p->row_bytes +
                      (r->drops_duplicates ? claim_table_bytes(length, p->indices) : 0);
        if (*total + r->chunk_count * SPARE_BYTES > p->budget)
            return false;
    }
    return true;
}

/* Leaves *result NULL if the problem must go another way. */
static cleave_status route_among_peers(const routing_problem *p, routing **result) {
    routing head = {
        .rows = p->rows,
        .indices = p->indices,
        .has_gpu = true,
        .is_among_peers = true,
        .drops_duplicates = p->scatters && !p->folds,
        .chunk_count = cut_runs(p->value_runs, p->value_run_count, LONGEST_RANGE, 1, NULL),
        .shard_count = cut_runs(p->data_runs, p->data_run_count, LONGEST_RANGE, 1, NULL)};
    head.tallies = p->folds && p->rows * head.chunk_count <= p->indices / INDICES_PER_TALLY_ROW;
    *result = NULL;
    if (!p->has_peer_access || (p->folds && !p->has_atomics) ||
        (head.drops_duplicates && p->indices >= UINT32_MAX) ||
        max64(head.chunk_count, head.shard_count) > MOST_PEER_RANGES)
        return CLEAVE_OK;
    routing *r = malloc(routing_size(&head));
    if (!r)
        return out_of_memory();
    *r = head;
    cut_runs(p->value_runs, p->value_run_count, LONGEST_RANGE, p->value_grain, r->ranges);
    cut_runs(p->data_runs, p->data_run_count, LONGEST_RANGE, p->grain, r->ranges + r->chunk_count);
    if (fits_at_once(p, r) && !(p->has_foreign_values && peers_touch_values(p, r)))
        *result = r;
    else
        free(r);
    return CLEAVE_OK;
}

/* Leaves *result NULL if no division fits the budget. */
static cleave_status route_by_copies(const routing_problem *p, bool direct, routing **result) {
    routing head = {.rows = p->rows,
                    .indices = p->indices,
                    .has_gpu = p->has_gpu,
                    .sorts_rows = p->has_gpu && p->scatters,
                    .combines = !direct && combines(p)};
    head.finds_ranges = !direct && !p->scatters && (head.combines || p->is_host_only);
    head.reads_across = head.finds_ranges && reads_across(p);
    head.needs_locality =
        p->row_bytes < LONG_ROW_BYTES && !(p->is_used_once && is_served_by_cache(p));
    head.route_words = head.sorts_rows && head.combines && p->folds ? 2 : 1;
    *result = NULL;
    int64_t longest_shard = p->rows, most_buckets = 0, grain = p->grain;
    if (!direct) {
        head.shift = choose_shift(p);
        head.stages_in_output = p->is_host_only && !p->scatters && p->value_grain == 1;
        longest_shard = longest_piece(p, p->rows, p->row_bytes, task_bytes(p), SHARDS_PER_WORKER);
        longest_shard = with_room_for(grain, longest_shard);
        head.shard_count = cut_runs(p->data_runs, p->data_run_count, longest_shard, 1, NULL);
        most_buckets = head.shard_count + (p->rows >> head.shift);
        head.tile_length = choose_tile_length(p, head.shift, most_buckets);
        head.offset_size = head.shift <= 16 && head.tile_length > 0 ? 2 : 4;
        if (head.tile_length > 0 && longest_shard >> head.shift >= FEWEST_ALIGNED_BLOCKS &&
            ((int64_t)1 << head.shift) % grain == 0)
            grain = (int64_t)1 << head.shift;
    }
    if (head.shard_count > MOST_SHARDS)
        return CLEAVE_OK;

    /* No task needs more than a shard, the buckets' tables and this much for each index. */
    int64_t tables = most_buckets * 16 + SPARE_BYTES;
    int64_t per_index = max64(p->index_size + (p->has_gpu && !direct  ? 17
                                               : head.tile_length > 0 ? 12
                                                                      : 9),
                              (direct ? 1 : 2) * p->row_bytes + p->index_size + 4);
    if (head.route_words == 2) /* and the values are sorted before they are combined */
        per_index += 4 + p->row_bytes + p->row_bytes / 8;
    int64_t longest_chunk =
        min64(longest_piece(p, p->indices, per_index, task_bytes(p) - tables, CHUNKS_PER_WORKER),
              LONGEST_RANGE);
    /* Duplicates meet only within a chunk, and no replica can stand in for a scatter's. */
    if (p->scatters && head.combines && p->device_count > 1 && p->indices > p->rows)
        longest_chunk =
            max64(longest_chunk, min64(min64(USES_PER_COMBINED_ROW * p->rows, LONGEST_RANGE),
                                       (task_bytes(p) - tables) / per_index));
    if (head.tile_length > 0)
        longest_chunk =
            min64(longest_chunk, max64(ceil_div(p->indices, MOST_CACHED_CHUNKS), CACHED_CHUNK));
    if (wanted_rounds(p) > 1 && !direct)
        longest_chunk =
            min64(longest_chunk, max64(ceil_div(p->indices, wanted_rounds(p) * p->device_count),
                                       SHORTEST_ROUND_CHUNK));
    longest_chunk = with_room_for(p->value_grain, longest_chunk);
    int64_t needed = min64(longest_shard + grain - 1, p->rows) * p->row_bytes + tables +
                     min64(longest_chunk + p->value_grain - 1, p->indices) * per_index;
    if (needed > p->budget)
        return CLEAVE_OK;
    head.chunk_count = cut_runs(p->value_runs, p->value_run_count, longest_chunk, 1, NULL);
    head.chunks_per_round = chunks_per_round(p, head.chunk_count, longest_chunk);

    routing *r = malloc(routing_size(&head));
    if (!r)
        return out_of_memory();
    *r = head;
    cut_runs(p->value_runs, p->value_run_count, longest_chunk, p->value_grain, r->ranges);
    if (!p->scatters)
        interleave_devices(r->ranges, r->chunk_count);
    if (!direct) {
        row_range *shards = r->ranges + r->chunk_count;
        cut_runs(p->data_runs, p->data_run_count, longest_shard, grain, shards);
        r->bucket_count = number_buckets(shards, r->shard_count, r->shift);
    }
    *result = r;
    return CLEAVE_OK;
}

/* How many tallies the host should use; 0 for none. */
static int64_t host_tallies(const routing_problem *p) {
    if (!p->is_host_only || !p->may_regroup || p->rows * p->row_bytes > LARGEST_HOST_TALLY)
        return 0;
    int64_t worthwhile = p->indices / INDICES_PER_HOST_TALLY_ROW / p->rows;
    int64_t wanted = min64(ceil_div(p->indices * p->row_bytes, SMALLEST_SHARED_BYTES),
                           (int64_t)TALLIES_PER_WORKER * p->workers);
    return worthwhile >= min64(wanted, p->workers) ? min64(wanted, worthwhile) : 0;
}

static cleave_status route_by_tallies(const routing_problem *p, routing **result) {
    routing head = {
        .rows = p->rows, .indices = p->indices, .tallies = true, .chunk_count = host_tallies(p)};
    routing *r = *result = malloc(routing_size(&head));
    if (!r)
        return out_of_memory();
    *r = head;
    for (int64_t c = 0; c < r->chunk_count; c++)
        r->ranges[c] = (row_range){even_cut(p->indices, r->chunk_count, c),
                                   even_cut(p->indices, r->chunk_count, c + 1)};
    return CLEAVE_OK;
}

static cleave_status route_on_devices(const routing_problem *p, routing **result) {
    if (goes_direct(p))
        return route_by_copies(p, true, result);
    if (host_tallies(p) > 0)
        return route_by_tallies(p, result);
    *result = NULL;
    if (!is_cheap_to_share(p))
        CLEAVE_TRY(route_among_peers(p, result));
    return *result ? CLEAVE_OK : route_by_copies(p, false, result);
}

static cleave_status route_on_host(const routing_problem *given, routing **result) {
    routing_problem p = *given;
    const row_range all_rows = {0, p.rows, p.first_device};
    const row_range all_values = {0, p.indices, p.first_device};
    p.budget = INT64_MAX / 4;
    p.has_gpu = p.has_peer_access = p.is_emulated = false;
    p.is_host_only = true;
    p.device_count = p.data_run_count = p.value_run_count = 1;
    p.data_runs = &all_rows;
    p.value_runs = &all_values;
    CLEAVE_TRY(route_on_devices(&p, result));
    if (!*result)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "the data would be cut into more than %d shards",
                    MOST_SHARDS);
    (*result)->is_on_host = true;
    return CLEAVE_OK;
}

cleave_status routing_decide(const routing_problem *p, routing **result) {
    *result = NULL;
    if (!p->stays_on_host && !routing_is_out_of_core(p))
        CLEAVE_TRY(route_on_devices(p, result));
    return *result ? CLEAVE_OK : route_on_host(p, result);
}

bool routing_stays_in_place(const table_survey *t) {
    double listing_bytes = (double)t->indices * (double)t->row_pieces *
                           (t->is_host_only ? LISTING_BYTES : LISTING_BYTES_AMONG_DEVICES);
    if ((double)(t->rows * t->row_bytes) < listing_bytes)
        return false;
    return !t->is_in_shards || (!t->is_at_home && is_sparse(t->rows, t->indices));
}

cleave_status routing_in_place(const routing_problem *p, routing **result) {
    int64_t per_index = (p->folds ? 4 : 2) * p->row_bytes + LISTED_INDEX_BYTES;
    int64_t longest = min64(max64(task_bytes(p) / per_index, 1), LONGEST_RANGE);
    routing head = {.rows = p->rows,
                    .indices = p->indices,
                    .is_on_host = p->stays_on_host || per_index > p->budget,
                    .chunk_count = cut_runs(p->value_runs, p->value_run_count, longest, 1, NULL)};
    *result = malloc(routing_size(&head));
    if (!*result)
        return out_of_memory();
    **result = head;
    cut_runs(p->value_runs, p->value_run_count, longest, 1, (*result)->ranges);
    return CLEAVE_OK;
}
