/* From a view to its cells, and to its place in an instance: geometry and the slice table. */
#include "core/slice_table.h"
#include "tests/unit/grid.h"

/* Packed, of 7 bytes: {a: uint8, b: int16[3]}. */
static int create_record(void **state) {
    const cleave_dtype *triple, *record;
    OK(cleave_dtype_subarray(CLEAVE_INT16, 1, (int64_t[]){3}, &triple));
    OK(cleave_dtype_record((cleave_member[]){{"a", CLEAVE_UINT8, 0}, {"b", triple, 1}}, 2, 7,
                           &record));
    cleave_dtype_release(triple);
    *state = (void *)record;
    return 0;
}

static int release_record(void **state) {
    cleave_dtype_release(*state);
    return 0;
}

#define RECORD_TEST(test) cmocka_unit_test_setup_teardown(test, create_record, release_record)

static cleave_view random_array_view(random_source *source, const cleave_dtype *record,
                                     bool may_reshape, geometry *g) {
    const cleave_dtype *dtype = random_one_in(source, 3) ? record : CLEAVE_INT32;
    int64_t shape[3];
    for (int d = 0; d < 3; d++)
        shape[d] = random_between(source, 1, 6);
    geometry_init(g, dtype, (int)random_between(source, 0, 3), shape, random_one_in(source, 3));
    cleave_view view = random_view(source, whole_view(g, dtype), may_reshape);
    if (dtype == record && !random_one_in(source, 3))
        view = random_view(source, cleave_field(view, random_one_in(source, 2) ? "a" : "b"), false);
    return view;
}

static void a_footprint_holds_the_view_and_says_if_it_holds_more(void **state) {
    random_source source = {1};
    for (int trial = 0; trial < 8000; trial++) {
        geometry g;
        cleave_view view = random_array_view(&source, *state, trial % 2, &g);
        region footprint, whole;
        bool exact;
        OK(geometry_footprint(&g, &view, &footprint, &exact));
        geometry_whole(&g, &whole);
        assert_canonical(&footprint);
        assert_true(region_contains(&whole, &footprint));
        int64_t cells = 0;
        for (int64_t i = 0; i < cleave_count(view); i++)
            for (int64_t byte = 0; byte < cleave_dtype_size(view.dtype);
                 byte += g.cell_size, cells++)
                assert_true(
                    has_cell(&g, &footprint, (element_offset(&view, i) + byte) / g.cell_size));
        assert_int_equal(exact, region_volume(&footprint) == cells);
        /* Only reshapes, and steps over the elements of a field, go beyond regions. */
        if (trial % 2 == 0 && view.dtype != CLEAVE_INT16)
            assert_true(exact);
    }
}

static void a_mapped_slice_addresses_its_own_bytes_in_any_larger_instance(void **state) {
    random_source source = {2};
    for (int trial = 0; trial < 8000; trial++) {
        geometry g;
        cleave_view view = random_array_view(&source, *state, true, &g);
        slice_table table;
        slice *entry;
        slice_table_init(&table);
        OK(slice_intern(&table, &g, &view, &entry));
        region held = random_region(&source, &g);
        region_hull(trial % 2 ? &held : entry->region, entry->region, &held);
        /* What an instance stores: the cells of its region, in order. */
        int64_t stored[GRID_CELLS * 7] = {0}, count = 0;
        for (int64_t cell = 0; cell < geometry_bytes(&g) / g.cell_size; cell++)
            if (has_cell(&g, &held, cell))
                stored[count++] = cell;
        dense_layout layout;
        layout_init(&layout, &held, g.cell_size);
        slice_map(entry, &g, &layout, 0, 0);
        bool contiguous = true, aligned = true;
        int64_t size = cleave_dtype_size(view.dtype);
        for (int64_t i = 0; i < cleave_count(view); i++) {
            int64_t local = entry->local.offset + strided_offset(&view, entry->local.strides, i);
            assert_in_range(local, 0, count * g.cell_size - size);
            for (int64_t byte = 0; byte < size; byte += g.cell_size)
                assert_int_equal(stored[(local + byte) / g.cell_size] * g.cell_size,
                                 element_offset(&view, i) + byte);
            contiguous &= local == entry->local.offset + i * size;
            aligned &= local % cleave_dtype_alignment(view.dtype) == 0;
        }
        assert_int_equal(entry->local.contiguous, contiguous);
        assert_int_equal(entry->local.aligned, aligned);
        slice_table_clear(&table);
    }
}

static void check_footprint(const geometry *g, cleave_view view, const char *expected,
                            bool is_exact) {
    region footprint;
    bool exact;
    OK(geometry_footprint(g, &view, &footprint, &exact));
    IS_REGION(&footprint, expected);
    assert_int_equal(exact, is_exact);
}

static void footprints_of_familiar_views(void **state) {
    geometry g = grid_with_axes(2);
    cleave_view a = whole_view(&g, CLEAVE_INT16), flat = cleave_reshape(a, 1, (int64_t[]){-1});
    check_footprint(&g, cleave_index(a, "1:-1, ::-5"), "[1:11, 2:18:5]", true);
    check_footprint(&g, cleave_index(flat, "18:54"), "[1:3, 0:18]", true);
    check_footprint(&g, cleave_index(flat, "17:19"), "[0:2, 0:18]", false);
    check_footprint(&g, cleave_broadcast(cleave_at(a, 0, 3), 2, a.shape), "[3:4, 0:18]", true);
    geometry_init(&g, *state, 2, (int64_t[]){4, 5}, true);
    check_footprint(&g, cleave_field(cleave_index(whole_view(&g, *state), "2"), "b"),
                    "[0:5, 2:3, 1:7]", true);
}

static void a_view_that_was_tampered_with_is_refused(void **state) {
    (void)state;
    geometry g = grid_with_axes(2);
    cleave_view a = whole_view(&g, CLEAVE_INT16), bad[] = {a, a, a, a, a};
    bad[0].offset = 2;
    bad[1].shape[0]++;
    bad[2].strides[1] = -2;
    bad[3].strides[0] = INT64_MAX;
    bad[4].strides[1] = 1;
    for (int i = 0; i < COUNT_OF(bad); i++)
        FAILS(geometry_footprint(&g, &bad[i], &(region){0}, &(bool){false}), CLEAVE_ERR_INVALID,
              "outside");
}

static slice *intern(slice_table *table, const geometry *g, cleave_view view) {
    slice *entry;
    OK(slice_intern(table, g, &view, &entry));
    return entry;
}

static void entries_are_keyed_by_the_whole_descriptor(void **state) {
    (void)state;
    geometry g = grid_with_axes(3);
    cleave_view a = whole_view(&g, CLEAVE_INT16);
    slice_table table;
    slice_table_init(&table);
    const char *distinct[] = {":2", "1:3", ":4:2", "1::-1", ":, :2", ":1", "0", "0, :, None", ":0"};
    for (int i = 0; i < COUNT_OF(distinct); i++)
        assert_int_equal(intern(&table, &g, cleave_index(a, distinct[i]))->references, 1);
    assert_int_equal(intern(&table, &g, cleave_index(cleave_index(a, "1:"), ":2"))->references, 2);
    assert_int_equal(intern(&table, &g, cleave_index(a, ":1:5"))->references, 2);
    assert_int_equal(HASH_COUNT(table.entries), COUNT_OF(distinct));
    assert_ptr_not_equal(intern(&table, &g, a), intern(&table, &g, cleave_transpose(a, NULL)));
    assert_null(intern(&table, &g, cleave_index(a, ":0"))->region);
    slice_table_clear(&table);
}

static void cold_entries_go_while_held_and_warm_ones_stay(void **state) {
    (void)state;
    geometry g;
    geometry_init(&g, CLEAVE_INT8, 1, (int64_t[]){1000000}, false);
    cleave_view a = whole_view(&g, CLEAVE_INT8);
    slice_table table;
    slice_table_init(&table);
    /* A hint is lost with its entry, so it shows which entries have survived. */
    intern(&table, &g, a)->hint.version = 1;
    for (int64_t i = 0; i < (int64_t)5 * SLICE_TABLE_IDLE_LIMIT; i++) {
        slice *window = intern(&table, &g, cleave_rows(a, i, i + 10));
        slice *warm = intern(&table, &g, cleave_rows(a, 0, 1));
        assert_int_equal(warm->hint.version++, i);
        window->hint.version = 1;
        slice_release(&table, window);
        slice_release(&table, warm);
    }
    assert_int_equal(HASH_COUNT(table.entries), SLICE_TABLE_IDLE_LIMIT + 1);
    assert_int_equal(intern(&table, &g, a)->hint.version, 1);
    assert_int_equal(intern(&table, &g, cleave_rows(a, 0, 10))->hint.version, 0);
    slice_table_clear(&table);
}

static void a_mapping_is_kept_until_the_layout_changes(void **state) {
    (void)state;
    geometry g = grid_with_axes(1);
    slice_table table;
    slice_table_init(&table);
    slice *entry = intern(&table, &g, cleave_rows(whole_view(&g, CLEAVE_INT16), 10, 20));
    dense_layout near, far;
    layout_init(&near, LINE(8, 30, 1), g.cell_size);
    layout_init(&far, LINE(0, 30, 1), g.cell_size);
    slice_map(entry, &g, &near, 0, 1);
    slice_map(entry, &g, &far, 0, 1);
    assert_int_equal(entry->local.offset, 4);
    slice_map(entry, &g, &far, 0, 2);
    assert_int_equal(entry->local.offset, 20);
    slice_table_clear(&table);
}

UNIT_MAIN(RECORD_TEST(a_footprint_holds_the_view_and_says_if_it_holds_more),
          RECORD_TEST(a_mapped_slice_addresses_its_own_bytes_in_any_larger_instance),
          RECORD_TEST(footprints_of_familiar_views),
          cmocka_unit_test(a_view_that_was_tampered_with_is_refused),
          cmocka_unit_test(entries_are_keyed_by_the_whole_descriptor),
          cmocka_unit_test(cold_entries_go_while_held_and_warm_ones_stay),
          cmocka_unit_test(a_mapping_is_kept_until_the_layout_changes))
