/* What every routing promises, on seeded random problems. */
#include "ops/index/peers.h"
#include "tests/support/harness.h"

#include <stdlib.h>

#define MOST_TEST_RUNS 12

static random_source source = {1};

static int64_t below(int64_t limit) {
    return random_between(&source, 0, limit - 1);
}

/* Every order of magnitude up to 2^bits is as likely as any other. */
static int64_t up_to_bits(int64_t bits) {
    return 1 + below((int64_t)1 << below(bits + 1));
}

static int make_runs(row_range *runs, int64_t length, int devices) {
    int count = 1 + (int)below(MOST_TEST_RUNS);
    for (int64_t i = 0, begin = 0; i < count; begin = runs[i++].end) {
        int64_t end = i + 1 < count ? begin + below(length - begin + 1) : length;
        runs[i] = (row_range){begin, end, below(devices)};
    }
    return count;
}

static routing_problem make_problem(row_range *data_runs, row_range *value_runs) {
    routing_problem p = {.rows = up_to_bits(34),
                         .row_bytes = below(2) ? 8 : up_to_bits(12),
                         .index_size = (int64_t)1 << below(4),
                         .grain = 1,
                         .value_grain = 1,
                         .scatters = below(3) == 0,
                         .data_runs = data_runs,
                         .value_runs = value_runs,
                         .device_count = (int)up_to_bits(6),
                         .workers = (int)up_to_bits(5),
                         .has_gpu = below(3) == 0};
    p.indices = below(2) ? p.rows : up_to_bits(34);
    p.has_peer_access = p.has_gpu && below(2);
    p.folds = p.scatters && below(2);
    p.may_regroup = p.folds && below(2);
    p.has_atomics = p.may_regroup && below(2);
    p.is_repeated = below(2);
    p.is_host_only = p.device_count == 1 && !p.has_gpu;
    p.budget = (p.rows + p.indices) * (p.row_bytes + 16) / up_to_bits(8) + up_to_bits(30);
    p.data_run_count = make_runs(data_runs, p.rows, p.device_count);
    p.value_run_count = make_runs(value_runs, p.indices, p.device_count);
    return p;
}

/* The ranges follow one another from 0 to `length`, and each lies in one run, on its device. */
static void check_cover(const row_range *ranges, int64_t count, const row_range *run,
                        int64_t length) {
    int64_t at = 0;
    for (const row_range *range = ranges; range < ranges + count; at = range++->end) {
        while (run->end <= at)
            run++;
        assert_int_equal(range->begin, at);
        assert_in_range(range->end, at + 1, run->end);
        assert_int_equal(range->device, run->device);
    }
    assert_int_equal(at, length);
}

static int compare_begins(const void *a, const void *b) {
    return ((const row_range *)a)->begin < ((const row_range *)b)->begin ? -1 : 1;
}

static int64_t check_shards(const routing_problem *p, const routing *r) {
    const row_range *shards = routing_shards(r);
    int64_t buckets = 0, longest = 0;
    check_cover(shards, r->shard_count, p->data_runs, p->rows);
    for (const row_range *s = shards; s < shards + r->shard_count; s++) {
        assert_int_equal(s->first_bucket, buckets);
        assert_int_equal(s->bucket_count, ((s->end - 1) >> r->shift) - (s->begin >> r->shift) + 1);
        buckets += s->bucket_count;
        longest = max64(longest, s->end - s->begin);
    }
    assert_int_equal(r->bucket_count, buckets);
    assert_in_range(buckets, 1, UINT16_MAX);
    assert_in_range(r->shift, 1, 8 * r->offset_size);
    return longest;
}

static void check_tiles(const routing_problem *p, const routing *r) {
    assert_false(p->has_gpu);
    assert_in_range(r->tile_length, 1, UINT16_MAX);
    assert_in_range(r->bucket_count << r->shift, 1, (int64_t)1 << 32);
}

static void check_sorted_chunk(const routing_problem *p, const routing *r, const row_range *chunk,
                               int64_t shard_bytes) {
    int64_t count = chunk->end - chunk->begin, table_bytes = 4 * (r->bucket_count + 5);
    row_range route = route_range(r, chunk);
    int64_t counts = r->tile_length > 0 ? (count - 1) / r->tile_length * r->bucket_count : 0;
    assert_true(2 * (route.end - route.begin) >= count + counts);
    int64_t route_bytes = (route.end - route.begin) * 4;
    int64_t sorting = count * (p->index_size + r->offset_size) + route_bytes +
                      sort_scratch_bytes(r, chunk) + 8 * r->bucket_count;
    int64_t serving = shard_bytes + count * (r->offset_size + p->row_bytes);
    int64_t reordering = 2 * count * p->row_bytes + route_bytes;
    if (r->route_words == 2)
        reordering += (count + count / FOLD_WINDOW) * p->row_bytes;
    assert_in_range(max64(sorting, max64(serving, reordering)) + table_bytes, 1, p->budget);
}

/* Everything is on the devices at once. */
static void check_among_peers(const routing_problem *p, const routing *r) {
    const row_range *shards = routing_shards(r);
    int64_t bytes[CLEAVE_MAX_DEVICES] = {0};
    assert_true(p->has_peer_access && (!p->folds || p->has_atomics));
    assert_int_equal(r->drops_duplicates, p->scatters && !p->folds);
    assert_true(!r->drops_duplicates || p->indices < UINT32_MAX);
    assert_in_range(max64(r->chunk_count, r->shard_count), 1, MOST_PEER_RANGES);
    check_cover(r->ranges, r->chunk_count, p->value_runs, p->indices);
    check_cover(shards, r->shard_count, p->data_runs, p->rows);
    bool packs = p->scatters && travels_in_tile_order(p->row_bytes, r->shard_count);
    for (const row_range *chunk = r->ranges; chunk < shards; chunk++) {
        int64_t count = chunk->end - chunk->begin;
        assert_in_range(count, 1, INT32_MAX);
        bytes[chunk->device] += count * (p->index_size + p->row_bytes) +
                                (r->tallies ? p->rows * p->row_bytes
                                            : route_layout_of(count, r->shard_count).size +
                                                  packs * count * p->row_bytes);
    }
    for (const row_range *shard = shards; shard < shards + r->shard_count; shard++) {
        int64_t rows = shard->end - shard->begin;
        assert_in_range(rows, 1, INT32_MAX);
        bytes[shard->device] +=
            rows * p->row_bytes + r->drops_duplicates * claim_table_bytes(rows, p->indices);
    }
    for (int d = 0; d < p->device_count; d++)
        assert_in_range(bytes[d], 0, p->budget);
}

/* The host has no homes to respect, and each chunk fills a table of its own. */
static void check_host_tallies(const routing_problem *p, const routing *r) {
    assert_true((p->is_host_only || r->is_on_host) && p->may_regroup);
    assert_in_range(p->rows * p->row_bytes, 1, MIB);
    assert_in_range(r->chunk_count * p->rows, 1, p->indices / 8);
    check_cover(r->ranges, r->chunk_count, &(row_range){0, p->indices}, p->indices);
}

static void check_routing(const routing_problem *p, routing *r) {
    if (!p->scatters)
        qsort(r->ranges, (size_t)r->chunk_count, sizeof *r->ranges, compare_begins);
    check_cover(r->ranges, r->chunk_count, p->value_runs, p->indices);
    assert_in_range(r->chunks_per_round, 1, r->chunk_count);
    assert_true(r->bucket_count > 0 || !p->scatters);
    int64_t shard_bytes = (r->bucket_count > 0 ? check_shards(p, r) : p->rows) * p->row_bytes;
    if (r->tile_length > 0)
        check_tiles(p, r);
    else if (r->bucket_count > 0)
        assert_int_equal(r->offset_size, 4);
    for (const row_range *chunk = r->ranges; chunk < r->ranges + r->chunk_count; chunk++) {
        int64_t count = chunk->end - chunk->begin;
        assert_in_range(count, 1, UINT32_MAX - 1);
        if (r->bucket_count > 0)
            check_sorted_chunk(p, r, chunk, shard_bytes);
        else
            assert_true(shard_bytes + count * (p->index_size + p->row_bytes) <= p->budget);
    }
}

static bool arrays_exceed_the_devices(const routing_problem *p) {
    return (p->rows + p->indices) * p->row_bytes + p->indices * p->index_size >
           p->budget * p->device_count;
}

static routing_problem on_the_host(routing_problem p, row_range *data_runs, row_range *value_runs) {
    data_runs[0] = (row_range){0, p.rows};
    value_runs[0] = (row_range){0, p.indices};
    p.has_gpu = p.has_peer_access = false;
    p.budget = INT64_MAX;
    return p;
}

static void every_routing_covers_its_problem_within_the_budget(void **state) {
    (void)state;
    int64_t direct = 0, with_slots = 0, with_tiles = 0, among_peers = 0, on_host = 0, tallied = 0;
    for (int i = 0; i < 4000; i++) {
        row_range data_runs[MOST_TEST_RUNS], value_runs[MOST_TEST_RUNS];
        routing_problem p = make_problem(data_runs, value_runs);
        routing *r;
        OK(routing_decide(&p, &r));
        if (r->is_on_host) {
            assert_true(p.budget < MIB || arrays_exceed_the_devices(&p));
            p = on_the_host(p, data_runs, value_runs);
            on_host++;
        }
        if (r->is_among_peers)
            check_among_peers(&p, r);
        else if (r->tallies)
            check_host_tallies(&p, r);
        else
            check_routing(&p, r);
        if (r->is_among_peers)
            among_peers++;
        else if (r->tallies)
            tallied++;
        else if (r->bucket_count == 0)
            direct++;
        else if (r->tile_length == 0)
            with_slots++;
        else
            with_tiles++;
        free(r);
    }
    assert_true(on_host > 100 && direct > 100 && with_slots > 100 && with_tiles > 100 &&
                among_peers > 100 && tallied > 0);
}

/* Of as many 8-byte rows as there are. */
static routing_problem gather_on_host(const row_range *all) {
    return (routing_problem){.rows = all->end,
                             .indices = all->end,
                             .row_bytes = 8,
                             .index_size = 8,
                             .grain = 1,
                             .value_grain = 1,
                             .data_runs = all,
                             .value_runs = all,
                             .data_run_count = 1,
                             .value_run_count = 1,
                             .device_count = 1,
                             .workers = 4,
                             .is_host_only = true,
                             .budget = INT64_MAX / 4};
}

static void the_table_stays_small_however_many_the_indices(void **state) {
    (void)state;
    for (int64_t count = 1 << 20; count <= (int64_t)1 << 34; count *= 4) {
        row_range all = {0, count};
        routing_problem p = gather_on_host(&all);
        routing *r;
        OK(routing_decide(&p, &r));
        assert_in_range(r->chunk_count * r->bucket_count * 4, 1, MIB / 2);
        free(r);
    }
}

static void rows_stay_in_place_if_they_are_few_and_not_at_hand(void **state) {
    (void)state;
    table_survey t = {.rows = 200000, .row_bytes = 512, .indices = 256, .row_pieces = 1};
    assert_true(routing_stays_in_place(&t));
    t.is_in_shards = true;
    assert_true(routing_stays_in_place(&t));
    t.is_at_home = true;
    assert_false(routing_stays_in_place(&t));
    t = (table_survey){200000, 512, 200000, 1, .is_in_shards = true};
    assert_false(routing_stays_in_place(&t));
    t.is_in_shards = false;
    assert_true(routing_stays_in_place(&t));
    t.row_bytes = 8;
    assert_false(routing_stays_in_place(&t));
}

static void data_that_the_cache_serves_is_gathered_directly(void **state) {
    (void)state;
    for (int64_t i = 0; i < 6; i++) {
        row_range all = {0, (int64_t[]){MIB, 4 * MIB, 32 * MIB}[i / 2]};
        routing_problem p = gather_on_host(&all);
        p.is_used_once = i % 2;
        p.cache_bytes = 64 * MIB;
        routing *r;
        OK(routing_decide(&p, &r));
        assert_int_equal(r->bucket_count == 0, i < 2 || i == 3);
        free(r);
    }
}

UNIT_MAIN(cmocka_unit_test(data_that_the_cache_serves_is_gathered_directly),
          cmocka_unit_test(rows_stay_in_place_if_they_are_few_and_not_at_hand),
          cmocka_unit_test(every_routing_covers_its_problem_within_the_budget),
          cmocka_unit_test(the_table_stays_small_however_many_the_indices))
