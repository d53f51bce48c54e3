/* The messages with which ranks gather seams, for jobs that are too large to start. */
#include "ops/base/rank_tree.h"
#include "tests/support/harness.h"

#include <string.h>

#define MOST_RANKS_TRIED 1024

typedef struct plan {
    tree_seam seams[2];
    tree_message messages[2 * MOST_TREE_MESSAGES];
    int count;
} plan;

static plan plans[MOST_RANKS_TRIED];

static void plan_level(rank_tree *t, int64_t block) {
    for (int64_t i = 0; i < t->members.count; i++) {
        t->rank = t->members.items[i].rank;
        tree_find_own(t);
        plan *p = &plans[t->rank];
        p->seams[0] = tree_head(t, block);
        p->seams[1] = tree_tail(t, block);
        p->count = 0;
        for (const tree_seam *seam = p->seams; seam < p->seams + 2; seam++) {
            int64_t held = seam->own_end;
            const int count = tree_list_messages(t, seam, p->messages + p->count);
            for (const tree_message *m = p->messages + p->count; m < p->messages + p->count + count;
                 m++) {
                assert_int_equal(m->begin, m->is_sent ? seam->begin : held);
                held = m->end;
            }
            assert_int_equal(held, seam->end);
            p->count += count;
        }
        assert_int_equal(p->seams[0].own_end, min64(round_up(t->begin, block), t->end));
        if (round_up(t->begin, block) < t->end)
            assert_int_equal(p->seams[1].end, min64(round_up(t->end, block), t->length));
    }
}

static int count_matches(int rank, const tree_message *m) {
    int matches = 0;
    for (const tree_message *other = plans[m->peer].messages;
         other < plans[m->peer].messages + plans[m->peer].count; other++)
        matches += other->peer == rank && other->is_sent != m->is_sent &&
                   other->begin == m->begin && other->end == m->end;
    return matches;
}

/* Returns the most messages that any rank has in all the levels. */
static int check_levels(rank_tree *t, int64_t block) {
    int totals[MOST_RANKS_TRIED] = {0}, most = 0;
    while (t->length > 1) {
        plan_level(t, block);
        for (int64_t i = 0; i < t->members.count; i++) {
            const int rank = t->members.items[i].rank;
            for (int k = 0; k < plans[rank].count; k++)
                assert_int_equal(count_matches(rank, &plans[rank].messages[k]), 1);
            totals[rank] += plans[rank].count;
            most = (int)max64(most, totals[rank]);
        }
        tree_ascend(t, block);
        assert_int_equal(t->members.items[0].rank, 0);
    }
    tree_free(t);
    return most;
}

static rank_tree make_tree(int ranks, random_source *source, int64_t shortest, int64_t longest) {
    rank_tree t = {0};
    for (int rank = 0; rank < ranks; rank++) {
        OK(VECTOR_PUSH(&t.members, ((tree_member){rank, t.length})));
        t.length += random_between(source, shortest, longest);
    }
    return t;
}

static void every_block_is_whole_where_it_begins(void **state) {
    (void)state;
    random_source source = {1};
    for (int trial = 0; trial < 200; trial++) {
        rank_tree t = make_tree((int)random_between(&source, 1, 90), &source, 1,
                                (int64_t)1 << random_between(&source, 0, 12));
        check_levels(&t, (int64_t)2 << random_between(&source, 0, 9));
    }
}

static void a_rank_has_few_messages_whatever_it_holds(void **state) {
    (void)state;
    random_source source = {2};
    for (int64_t rows = 1; rows < 10000000; rows = rows * 7 + 2) {
        rank_tree t = make_tree(MOST_RANKS_TRIED, &source, rows, rows);
        assert_in_range(check_levels(&t, 512), 1, 20);
    }
}

UNIT_MAIN(cmocka_unit_test(every_block_is_whole_where_it_begins),
          cmocka_unit_test(a_rank_has_few_messages_whatever_it_holds))
