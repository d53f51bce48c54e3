/* Arithmetic on regions. */
#include "tests/unit/grid.h"

#define TRIALS 6000

static void relations_match_the_cells(void **state) {
    (void)state;
    random_source source = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        geometry g = grid_with_axes(1 + trial % 3);
        region a = random_region(&source, &g), b = random_region(&source, &g), common, hull;
        bool meet = region_intersect(&a, &b, &common);
        region_hull(&a, &b, &hull);
        int64_t in_a = 0, in_b = 0, in_both = 0;
        for (int64_t cell = 0; cell < GRID_CELLS; cell++) {
            bool of_a = has_cell(&g, &a, cell), of_b = has_cell(&g, &b, cell);
            in_a += of_a, in_b += of_b, in_both += of_a && of_b;
            assert_int_equal(meet && has_cell(&g, &common, cell), of_a && of_b);
            assert_true(has_cell(&g, &hull, cell) || !(of_a || of_b));
        }
        assert_int_equal(region_volume(&a), in_a);
        assert_int_equal(meet, in_both > 0);
        assert_int_equal(region_overlaps(&a, &b), in_both > 0);
        assert_int_equal(region_contains(&a, &b), in_both == in_b);
        assert_int_equal(region_equal(&a, &b), in_both == in_a && in_both == in_b);
        assert_canonical(&hull);
        if (meet)
            assert_canonical(&common);
    }
}

static void a_hull_is_the_smallest_region_that_holds_both(void **state) {
    (void)state;
    random_source source = {2};
    geometry g = grid_with_axes(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        region a = random_region(&source, &g), b = random_region(&source, &g), hull, bounds;
        int64_t first = -1, last = 0, step = 0;
        for (int64_t cell = 0; cell < GRID_CELLS; cell++)
            if (has_cell(&g, &a, cell) || has_cell(&g, &b, cell)) {
                first = first < 0 ? cell : first;
                step = gcd64(step, (last = cell) - first);
            }
        region_hull(&a, &b, &hull);
        region_bounds(&hull, &bounds);
        assert_true(region_equal(&hull, LINE(first, last + 1, max64(step, 1))));
        assert_true(region_equal(&bounds, LINE(first, last + 1, 1)));
    }
}

typedef struct pieces {
    region items[GRID_CELLS];
    int count, most;
} pieces;

static cleave_status collect(const region *piece, void *context) {
    pieces *p = context;
    if (p->count == p->most)
        return CLEAVE_ERR_MEMORY;
    assert_canonical(piece);
    region_copy(&p->items[p->count++], piece);
    return CLEAVE_OK;
}

static const pieces *subtract(const region *whole, const region *part) {
    static pieces rest = {.most = GRID_CELLS};
    rest.count = 0;
    OK(region_subtract(whole, part, collect, &rest));
    return &rest;
}

/* The pieces are disjoint, which makes them the operands for a join too. */
static void check_joins(const pieces *rest, const region *part) {
    for (const region *piece = rest->items; piece < rest->items + rest->count; piece++) {
        region hull, joined;
        region_hull(piece, part, &hull);
        bool is_region = region_volume(&hull) == region_volume(piece) + region_volume(part);
        assert_int_equal(region_join(piece, part, &joined), is_region);
        assert_true(!is_region || region_equal(&joined, &hull));
    }
}

static void subtraction_leaves_each_other_cell_once(void **state) {
    (void)state;
    random_source source = {3};
    for (int trial = 0; trial < TRIALS; trial++) {
        geometry g = grid_with_axes(1 + trial % 3);
        region whole = random_region(&source, &g), part = random_region(&source, &g);
        if (!region_intersect(&whole, &part, &part))
            continue;
        const pieces *rest = subtract(&whole, &part);
        for (int64_t cell = 0; cell < GRID_CELLS; cell++) {
            int times = has_cell(&g, &part, cell);
            for (int i = 0; i < rest->count; i++)
                times += has_cell(&g, &rest->items[i], cell);
            assert_int_equal(times, has_cell(&g, &whole, cell));
        }
        assert_in_range(rest->count, 0, region_subtract_cost(&whole, &part) + 2 * whole.axes);
        check_joins(rest, &part);
    }
}

static void subtraction_stops_at_the_first_failure(void **state) {
    (void)state;
    static pieces rest = {.most = 2};
    assert_int_equal(region_subtract(BOX(0, 9, 0, 9), BOX(3, 5, 3, 5), collect, &rest),
                     CLEAVE_ERR_MEMORY);
}

static void huge_regions_are_never_expanded(void **state) {
    (void)state;
    const int64_t end = SHAPE_MAX_BYTES, p = 1000000007, q = 998244353;
    region r;
    assert_false(region_overlaps(LINE(0, end, 2), LINE(1, end, 2)));
    const pieces *rest = subtract(LINE(0, end, 1), LINE(0, end, 2));
    assert_int_equal(rest->count, 1);
    IS_REGION(rest->items, "[1:1152921504606846976:2]");
    assert_true(region_join(LINE(0, end, 2), rest->items, &r));
    assert_int_equal(region_volume(&r), end);
    assert_int_equal(subtract(LINE(0, end, 1), LINE(5, end, end / 2))->count, 3);
    assert_true(region_intersect(LINE(7, end, p), LINE(7, end, q), &r));
    assert_true(region_equal(&r, LINE(7, 8 + p * q, p * q)));
}

/* The product of the steps is far past 64 bits, and the one common cell is planted. */
static void huge_steps_do_not_overflow(void **state) {
    (void)state;
    random_source source = {4};
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t cell = random_between(&source, 0, SHAPE_MAX_BYTES - 1);
        int64_t p = random_between(&source, 1, (int64_t)1 << (trial % 60));
        int64_t q = random_between(&source, 1, (int64_t)1 << 58);
        region a = *LINE(cell % p, SHAPE_MAX_BYTES, p), b = *LINE(cell % q, SHAPE_MAX_BYTES, q), r;
        assert_true(region_intersect(&a, &b, &r));
        assert_canonical(&r);
        assert_true(region_contains(&r, LINE(cell, cell + 1, 1)));
        assert_true(region_contains(&a, &r) && region_contains(&b, &r));
    }
}

static void the_text_of_any_region_fits(void **state) {
    (void)state;
    region r = {.axes = REGION_MAX_AXES};
    for (int a = 0; a < r.axes; a++)
        r.axis[a] = (span){SHAPE_MAX_BYTES / 2, SHAPE_MAX_BYTES / 8, 3};
    region_text shown = region_format(&r);
    assert_int_equal(shown.text[strlen(shown.text) - 1], ']');
    IS_REGION(BOX(0, 8, 1, 2), "[0:8, 1:2]");
}

UNIT_MAIN(cmocka_unit_test(relations_match_the_cells),
          cmocka_unit_test(a_hull_is_the_smallest_region_that_holds_both),
          cmocka_unit_test(subtraction_leaves_each_other_cell_once),
          cmocka_unit_test(subtraction_stops_at_the_first_failure),
          cmocka_unit_test(huge_regions_are_never_expanded),
          cmocka_unit_test(huge_steps_do_not_overflow),
          cmocka_unit_test(the_text_of_any_region_fits))
