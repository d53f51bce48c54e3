/* The region map, and the tree under it. */
#include "core/region_map.h"
#include "tests/unit/grid.h"

typedef struct entry {
    tree_node node;
    region region;
    bool present;
    int found;
} entry;

static void a_tree_finds_each_overlap_once(void **state) {
    (void)state;
    random_source source = {1};
    for (int rank = 1; rank <= 4; rank++) {
        geometry g;
        geometry_init(&g, CLEAVE_INT8, rank, (int64_t[]){30, 9, 5, 4}, false);
        region_tree tree = {0};
        entry entries[80] = {0};
        for (int step = 0; step < 1500; step++) {
            entry *e = &entries[random_between(&source, 0, COUNT_OF(entries) - 1)];
            if (e->present) {
                tree_remove(&tree, &e->node);
            } else {
                e->region = random_region(&source, &g);
                tree_insert(&tree, &e->node, &e->region);
            }
            e->present = !e->present;
            region query = random_region(&source, &g);
            int64_t previous_start = 0, present = 0;
            for (tree_node *n = tree_first(&tree, &query); n; n = tree_next(n, &query)) {
                CONTAINER_OF(n, entry, node)->found++;
                assert_true(n->region->axis[0].start >= previous_start);
                previous_start = n->region->axis[0].start;
            }
            for (e = entries; e < entries + COUNT_OF(entries); e++) {
                assert_int_equal(e->found, e->present && region_overlaps(&e->region, &query));
                present += e->present;
                e->found = 0;
            }
            assert_int_equal(tree.count, present);
        }
    }
}

static int64_t height(const tree_node *node) {
    return node ? 1 + max64(height(node->child[0]), height(node->child[1])) : 0;
}

static void a_tree_filled_in_order_stays_shallow_and_can_be_emptied_in_a_walk(void **state) {
    (void)state;
    static entry entries[4096];
    region_tree tree = {0};
    for (int64_t i = 0; i < COUNT_OF(entries); i++) {
        entries[i].region = *LINE(i, i + 3, 1);
        tree_insert(&tree, &entries[i].node, &entries[i].region);
    }
    assert_in_range(height(tree.root), 13, 40);
    const region *all = LINE(0, 5000, 1);
    for (tree_node *node = tree_first(&tree, all), *next; node; node = next) {
        next = tree_next(node, all);
        tree_remove(&tree, node);
    }
    assert_null(tree.root);
}

#define TAGS 4

/* `expected` has a set of tags, as bits, for each cell. */
static void check_map(const region_map *map, const geometry *g, const map_tag *tags,
                      const uint8_t *expected) {
    uint8_t actual[GRID_CELLS] = {0};
    int64_t pieces[TAGS] = {0};
    region whole;
    geometry_whole(g, &whole);
    MAP_EACH (piece, map, &whole) {
        uint8_t set = 0;
        for (int t = 0; t < TAGS; t++) {
            set |= (uint8_t)(piece_has(piece, &tags[t]) << t);
            pieces[t] += piece_has(piece, &tags[t]);
        }
        assert_true(set != 0 && __builtin_popcount(set) == piece->tag_count);
        for (int64_t cell = 0; cell < GRID_CELLS; cell++)
            if (has_cell(g, piece->node.region, cell)) {
                assert_int_equal(actual[cell], 0);
                actual[cell] = set;
            }
    }
    assert_memory_equal(actual, expected, GRID_CELLS);
    for (int t = 0; t < TAGS; t++)
        assert_int_equal(tags[t].pieces, pieces[t]);
}

static void a_map_matches_a_set_of_tags_for_each_cell(void **state) {
    (void)state;
    enum {
        ASSIGN,
        ERASE = 2,
        ADD,
        REMOVE = 7
    };
    random_source source = {2};
    for (int trial = 0; trial < 30; trial++) {
        geometry g = grid_with_axes(1 + trial % 3);
        region_map map = {0};
        map_tag tags[TAGS] = {0};
        uint8_t expected[GRID_CELLS] = {0};
        for (int step = 0; step < 60; step++) {
            region r = random_region(&source, &g);
            int64_t kind = random_between(&source, ASSIGN, REMOVE);
            int64_t t = random_between(&source, 0, TAGS - 1);
            if (kind == REMOVE) {
                geometry_whole(&g, &r);
                map_remove(&map, &r, &tags[t]);
            } else {
                OK(kind >= ADD ? map_add(&map, &r, &tags[t])
                               : map_assign(&map, &r, kind == ERASE ? NULL : &tags[t]));
            }
            for (int64_t cell = 0; cell < GRID_CELLS; cell++) {
                int set = expected[cell], bit = 1 << t;
                if (has_cell(&g, &r, cell))
                    expected[cell] = (uint8_t)(kind == REMOVE  ? set & ~bit
                                               : kind >= ADD   ? (set ? set | bit : 0)
                                               : kind == ERASE ? 0
                                                               : bit);
            }
            check_map(&map, &g, tags, expected);
        }
        map_clear(&map);
        check_map(&map, &g, tags, (uint8_t[GRID_CELLS]){0});
    }
}

static void pieces_merge_under_a_sliding_window(void **state) {
    (void)state;
    region_map map = {0};
    map_tag writer = {0}, reader = {0};
    for (int64_t i = 0; i < 3000; i++) {
        OK(map_assign(&map, BOX(i, i + 10, 0, 8), &writer));
        OK(map_add(&map, BOX(i, i + 5, 0, 8), &reader));
        assert_in_range(map.pieces.count, 1, 2);
    }
    map_remove(&map, BOX(0, 4000, 0, 8), &reader);
    assert_int_equal(map.pieces.count, 1);
    IS_REGION(map.pieces.root->region, "[0:3009, 0:8]");
    map_clear(&map);
}

static void interleaved_pieces_merge(void **state) {
    (void)state;
    region_map map = {0};
    map_tag tag = {0};
    OK(map_assign(&map, LINE(0, 1000000, 2), &tag));
    OK(map_assign(&map, LINE(1, 1000000, 2), &tag));
    assert_int_equal(map.pieces.count, 1);
    assert_int_equal(map_update_cost(&map, LINE(0, 1000000, 1000), INT64_MAX), 1000);
    map_clear(&map);
}

UNIT_MAIN(cmocka_unit_test(a_tree_finds_each_overlap_once),
          cmocka_unit_test(a_tree_filled_in_order_stays_shallow_and_can_be_emptied_in_a_walk),
          cmocka_unit_test(a_map_matches_a_set_of_tags_for_each_cell),
          cmocka_unit_test(pieces_merge_under_a_sliding_window),
          cmocka_unit_test(interleaved_pieces_merge))
