/* What every division of a gather or scatter among ranks promises. */
#include "ops/index/rank_routing.h"
#include "ranks/section.h"
#include "tests/support/harness.h"

#include <stdlib.h>

#define MOST_TEST_RANKS 128
#define GIB ((int64_t)1 << 30)

static row_range runs[MOST_TEST_RANKS];

/* A permutation of float64, with `each` on every device. */
static rank_problem make_problem(int ranks, int devices, int64_t each) {
    for (int rank = 0; rank < ranks; rank++)
        runs[rank] = (row_range){each * devices * rank, each * devices * (rank + 1), rank};
    return (rank_problem){.ranks = ranks,
                          .job = {.rows = runs[ranks - 1].end,
                                  .indices = runs[ranks - 1].end,
                                  .row_bytes = 8,
                                  .index_size = 8,
                                  .grain = 1,
                                  .value_grain = 1,
                                  .data_runs = runs,
                                  .value_runs = runs,
                                  .data_run_count = ranks,
                                  .value_run_count = ranks,
                                  .device_count = ranks * devices,
                                  .has_gpu = true,
                                  .budget = 70 * GIB}};
}

static rank_routing *decide(rank_problem problem) {
    rank_routing *r;
    OK(rank_routing_decide(&problem, &r));
    return r;
}

static void large_messages_keep_every_device_busy(void **state) {
    (void)state;
    for (int ranks = 2; ranks <= MOST_TEST_RANKS; ranks *= 4) {
        rank_routing *r = decide(make_problem(ranks, 8, GIB / 4));
        assert_int_equal(r->rounds, 8);
        assert_int_equal(r->offset_size, 4);
        int64_t starts[MOST_TEST_RANKS + 1] = {0}, lengths[8];
        for (int peer = 0; peer < ranks; peer++)
            starts[peer + 1] = starts[peer] + (peer == 1 ? 0 : 2 * GIB / r->rounds / ranks);
        row_range first = rank_routing_message(r, starts, 0, 0);
        assert_in_range(8 * (first.end - first.begin), 16 * MIB, 32 * MIB);
        rank_routing_deal(r, starts, 8, lengths);
        for (int d = 0; d < 8; d++)
            assert_in_range(lengths[d], starts[ranks] / 9, starts[ranks] / 7);
        free(r);
    }
}

static void messages_cover_their_stretches_and_each_lies_on_one_device(void **state) {
    (void)state;
    random_source source = {1};
    for (int trial = 0; trial < 200; trial++) {
        const rank_routing r = {.ranks = random_between(&source, 1, 9),
                                .longest_message = random_between(&source, 1, 40)};
        int devices = (int)random_between(&source, 1, 8), latest = 0;
        int64_t starts[10] = {random_between(&source, 0, 5)}, lengths[8], at = starts[0];
        for (int peer = 0; peer < r.ranks; peer++)
            starts[peer + 1] = starts[peer] + max64(random_between(&source, -30, 99), 0);
        rank_routing_deal(&r, starts, devices, lengths);
        for (int peer = 0; peer < r.ranks; peer++) {
            row_range m;
            for (int64_t i = 0; (m = rank_routing_message(&r, starts, peer, i)).end > 0; i++) {
                while (lengths[latest] == 0)
                    latest++;
                assert_int_equal(m.begin, at);
                assert_in_range(m.end - m.begin, 1, min64(r.longest_message, lengths[latest]));
                lengths[latest] -= m.end - m.begin;
                at = m.end;
            }
            assert_int_equal(at, starts[peer + 1]);
        }
    }
}

static void the_steps_reach_every_other_rank_once(void **state) {
    (void)state;
    for (int ranks = 1; ranks <= MOST_TEST_RANKS; ranks++) {
        bool is_reached[MOST_TEST_RANKS] = {true};
        for (int step = 0; step + 1 < ranks; step++) {
            int distance = section_peer_distance(ranks, step);
            assert_false(is_reached[distance]);
            is_reached[distance] = true;
        }
    }
}

static void rounds_follow_the_bytes_the_budget_and_the_order(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        rank_problem p = make_problem(4, 2, 30000);
        p.job.budget = i > 0 ? INT64_C(4) * 30000 * 8 : GIB;
        p.job.scatters = i > 1;
        p.ignores_order = i == 3;
        rank_routing *r = decide(p);
        assert_int_equal(r->rounds, i % 2 ? 4 : 1);
        assert_int_equal(r->offset_size, 2);
        assert_false(r->is_on_host);
        free(r);
    }
}

static void runs_out_of_order_give_even_slabs(void **state) {
    (void)state;
    rank_problem p = make_problem(3, 1, 4 * GIB + 2);
    p.job.grain = 2;
    p.job.data_runs = (row_range[]){{0, 2, 2}, {2, p.job.rows, 0}};
    p.job.value_runs = (row_range[]){{0, 2, 0}, {2, p.job.rows, 2}};
    p.job.data_run_count = p.job.value_run_count = 2;
    rank_routing *r = decide(p);
    assert_memory_equal(data_cuts(r), ((int64_t[]){0, runs[1].begin, runs[2].begin, p.job.rows}),
                        32);
    assert_memory_equal(value_cuts(r), ((int64_t[]){0, 2, 2, p.job.rows}), 32);
    assert_int_equal(r->offset_size, 8);
    free(r);
}

UNIT_MAIN(cmocka_unit_test(large_messages_keep_every_device_busy),
          cmocka_unit_test(messages_cover_their_stretches_and_each_lies_on_one_device),
          cmocka_unit_test(the_steps_reach_every_other_rank_once),
          cmocka_unit_test(rounds_follow_the_bytes_the_budget_and_the_order),
          cmocka_unit_test(runs_out_of_order_give_even_slabs))
