/* Cutting arrays into parts. */
#include "core/partition_like.h"
#include "core/view.h"
#include "tests/unit/grid.h"

#include <stdio.h>

/* `expected` lists each box of the whole array with its home. */
static void check_boxes(int64_t rows, int64_t columns, cleave_layout layout, int devices,
                        const char *expected) {
    geometry g;
    partition p;
    geometry_init(&g, CLEAVE_INT8, columns > 0 ? 2 : 1, (int64_t[]){rows, columns}, false);
    layout_devices *on = FIRST_DEVICES(devices);
    if (layout.devices)
        on->chosen = device_set_of_bits(0, layout.devices);
    OK(partition_init(&p, &layout, &g, on));
    cleave_view whole = whole_view(&g, CLEAVE_INT8);
    char text[400] = "";
    for (cleave_part part = {0}; partition_next_box(&p, &g, &whole, &part);) {
        region box = {.axes = g.axes};
        for (int d = 0; d < g.axes; d++)
            box.axis[d] = SLICE(part.begin[d], part.end[d], 1);
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%s%s@%d", used ? " " : "",
                 region_format(&box).text, part.device);
    }
    partition_free(&p);
    assert_string_equal(text, expected);
}

#define LAYOUT(...) ((cleave_layout){__VA_ARGS__})

static void each_kind_of_layout_cuts_as_documented(void **state) {
    (void)state;
    const cleave_share shares[] = {{2, 1}, {0, 0}, {1, 6}};
    check_boxes(7, 0, LAYOUT(0), 3, "[0:3]@0 [3:5]@1 [5:7]@2");
    check_boxes(8, 0, LAYOUT(.parts = 4), 2, "[0:2]@0 [2:4]@0 [4:6]@1 [6:8]@1");
    check_boxes(2, 0, LAYOUT(.parts = INT64_MAX), 4, "[0:1]@0 [1:2]@1");
    check_boxes(0, 0, LAYOUT(.parts = 3), 4, "");
    check_boxes(4, 0, LAYOUT(.devices = CLEAVE_ON(1) | CLEAVE_ON(63)), 64, "[0:2]@1 [2:4]@63");
    check_boxes(7, 0, LAYOUT(.parts = 3, .shares = shares), 3, "[0:1]@2 [1:7]@1");
    check_boxes(7, 0, LAYOUT(.block = 2), 3, "[0:2]@0 [2:4]@1 [4:6]@2 [6:7]@0");
    check_boxes(7, 0, LAYOUT(.block = INT64_MAX), 3, "[0:7]@0");
    check_boxes(7, 0, LAYOUT(.replicated = true), 3, "[0:7]@-1");
    check_boxes(2, 4, LAYOUT(.axis = -1), 2, "[0:2, 0:2]@0 [0:2, 2:4]@1");
    check_boxes(3, 5, LAYOUT(.tile = {2, 2}), 4,
                "[0:2, 0:2]@0 [0:2, 2:4]@1 [0:2, 4:5]@0 [2:3, 0:2]@2 [2:3, 2:4]@3 [2:3, 4:5]@2");
    check_boxes(SHAPE_MAX_BYTES, 0, LAYOUT(0), 2,
                "[0:576460752303423488]@0 [576460752303423488:1152921504606846976]@1");
}

/* The blocks along each axis of a three-dimensional array. */
static void check_grid(const int64_t *shape, cleave_layout layout, int devices,
                       const char *expected) {
    geometry g;
    partition p;
    int64_t blocks[3] = {1, 1, 1};
    geometry_init(&g, CLEAVE_INT8, 3, shape, false);
    OK(partition_init(&p, &layout, &g, FIRST_DEVICES(devices)));
    for (int s = 0; s < p.split_count; s++)
        blocks[p.split[s].axis] = p.split[s].parts;
    partition_free(&p);
    assert_string_equal(shape_format(3, blocks).text, expected);
}

static void grids_are_as_documented(void **state) {
    (void)state;
    const int64_t cube[] = {64, 64, 64}, rod[] = {8, 8, 512}, tiny[] = {2, 2, 2};
    check_grid(cube, LAYOUT(.grid_axes = 3), 8, "(2, 2, 2)");
    check_grid(cube, LAYOUT(.grid_axes = 3), 4, "(2, 2, 1)");
    check_grid(cube, LAYOUT(.grid_axes = 3), 7, "(7, 1, 1)");
    check_grid(cube, LAYOUT(.grid_axes = 3), 12, "(3, 2, 2)");
    check_grid(cube, LAYOUT(.axis = -2, .grid_axes = 2), 8, "(1, 4, 2)");
    check_grid(cube, LAYOUT(.grid_axes = 3, .parts = 24), 8, "(6, 2, 2)");
    check_grid(cube, LAYOUT(CLEAVE_GRID(0, 0, 1)), 8, "(4, 2, 1)");
    check_grid(cube, LAYOUT(CLEAVE_GRID(1, 2, 0)), 3, "(1, 2, 3)");
    check_grid(cube, LAYOUT(CLEAVE_GRID(3, 1, 5)), 2, "(3, 1, 5)");
    check_grid(cube, LAYOUT(.grid_axes = 3, .parts = 720720), 1, "(91, 90, 88)");
    check_grid(rod, LAYOUT(.grid_axes = 3), 8, "(1, 1, 8)");
    check_grid(tiny, LAYOUT(.grid_axes = 3), 16, "(4, 2, 2)");
    check_boxes(4, 5, LAYOUT(.grid_axes = 2), 4,
                "[0:2, 0:3]@0 [0:2, 3:5]@1 [2:4, 0:3]@2 [2:4, 3:5]@3");
    check_boxes(2, 8, LAYOUT(CLEAVE_GRID(2, 2)), 2,
                "[0:1, 0:4]@0 [0:1, 4:8]@1 [1:2, 0:4]@0 [1:2, 4:8]@1");
    check_boxes(2, 0, LAYOUT(.grid_axes = 1), 4, "[0:1]@0 [1:2]@2");
}

static int home_of_cell(const partition *p, int64_t i, int64_t j, int64_t k) {
    return partition_home(p, partition_find(p, (int64_t[]){i, j, k}));
}

/* The faces between cells that have different homes. */
static int64_t count_faces(const partition *p, const int64_t *shape) {
    int64_t faces = 0;
    for (int64_t i = 0; i < shape[0]; i++)
        for (int64_t j = 0; j < shape[1]; j++)
            for (int64_t k = 0; k < shape[2]; k++)
                for (int a = 0; a < 3; a++)
                    faces += home_of_cell(p, i, j, k) !=
                             home_of_cell(p, i + (a == 0), j + (a == 1), k + (a == 2));
    return faces;
}

static void the_surface_between_devices_is_the_least_of_any_grid(void **state) {
    (void)state;
    random_source source = {2};
    for (int trial = 0; trial < 30; trial++) {
        const int devices = (int)random_between(&source, 1, 12);
        int64_t shape[3], least = INT64_MAX;
        for (int a = 0; a < 3; a++)
            shape[a] = random_between(&source, 12, 20);
        for (int64_t x = 1; x <= devices; x++)
            for (int64_t y = 1; y <= devices; y++)
                if (devices % (x * y) == 0)
                    least =
                        min64(least, (x - 1) * shape[1] * shape[2] + (y - 1) * shape[0] * shape[2] +
                                         (devices / x / y - 1) * shape[0] * shape[1]);
        geometry g;
        partition p;
        geometry_init(&g, CLEAVE_INT8, 3, shape, false);
        OK(partition_init(&p,
                          &LAYOUT(.grid_axes = 3, .parts = devices * random_between(&source, 1, 4)),
                          &g, FIRST_DEVICES(devices)));
        assert_int_equal(count_faces(&p, shape), least);
        partition_free(&p);
    }
}

static void a_coarse_cell_is_at_home_with_the_fine_one_at_its_corner(void **state) {
    (void)state;
    random_source source = {3};
    for (int trial = 0; trial < 200; trial++) {
        const int devices = (int)random_between(&source, 1, 9);
        const int64_t ratio = random_between(&source, 2, 3);
        const cleave_layout layout = {.grid_axes = 3, .parts = random_between(&source, 0, 40)};
        int64_t shape[3], finer[3];
        for (int a = 0; a < 3; a++)
            finer[a] = ratio * (shape[a] = random_between(&source, 1, 6));
        geometry g;
        partition coarse, fine;
        geometry_init(&g, CLEAVE_INT8, 3, shape, false);
        OK(partition_init(&coarse, &layout, &g, FIRST_DEVICES(devices)));
        geometry_init(&g, CLEAVE_INT8, 3, finer, false);
        OK(partition_init(&fine, &layout, &g, FIRST_DEVICES(devices)));
        for (int64_t i = 0; i < shape[0]; i++)
            for (int64_t j = 0; j < shape[1]; j++)
                for (int64_t k = 0; k < shape[2]; k++)
                    assert_int_equal(home_of_cell(&coarse, i, j, k),
                                     home_of_cell(&fine, i * ratio, j * ratio, k * ratio));
        partition_free(&coarse);
        partition_free(&fine);
    }
}

static void padding_belongs_to_the_outermost_parts_that_have_cells(void **state) {
    (void)state;
    const cleave_share shares[] = {{0, 0}, {1, 2}, {0, 1}, {1, 2}, {0, 0}};
    const char *const expected[] = {NULL, "[0:5]", "[5:6]", "[6:11]", NULL};
    geometry g;
    partition p;
    geometry_init(&g, CLEAVE_INT8, 1, (int64_t[]){5}, false);
    OK(partition_init(&p, &LAYOUT(.parts = 5, .shares = shares), &g, FIRST_DEVICES(2)));
    geometry_init(&g, CLEAVE_INT8, 1, (int64_t[]){11}, false);
    p.padding = 3;
    for (int64_t part = 0; part < COUNT_OF(shares); part++) {
        region box;
        assert_int_equal(partition_region(&p, &g, part, &box), expected[part] != NULL);
        if (expected[part])
            assert_string_equal(region_format(&box).text, expected[part]);
        for (int64_t i = 0; i < box.axis[0].count; i++)
            assert_int_equal(partition_find(&p, (int64_t[]){box.axis[0].start + i}), part);
    }
    partition_free(&p);
}

static void bad_layouts_are_refused(void **state) {
    (void)state;
    const struct {
        cleave_layout layout;
        const char *message;
    } cases[] = {
        {{.parts = -1}, "negative"},
        {{.parts = 2, .block = 2}, "mixes"},
        {{.replicated = true, .tile = {1, 1}}, "mixes"},
        {{.axis = 2}, "axis 2"},
        {{.axis = 1, .tile = {2, 2}}, "tiles of (2, 2)"},
        {{.tile = {2, 0}}, "tiles of (2, 0)"},
        {{.parts = 1, .shares = (cleave_share[]){{2, 12}}}, "share 0 names device 2"},
        {{.parts = 2, .shares = (cleave_share[]){{0, 13}, {0, -1}}}, "share 1 has length -1"},
        {{.parts = 2, .shares = (cleave_share[]){{0, 1}, {0, INT64_MAX}}}, "share 1"},
        {{.parts = 1, .shares = (cleave_share[]){{0, 11}}}, "add up to 11"},
        {{.grid_axes = 3}, "over 3 axes from axis 0 does not fit 2"},
        {{.axis = -1, .grid_axes = 2}, "from axis 1"},
        {{.grid_axes = -1}, "over -1 axes"},
        {{.grid = (int64_t[]){2}}, "no grid_axes"},
        {{CLEAVE_GRID(2, -1)}, "grid (2, -1) has a negative"},
        {{CLEAVE_GRID(2, 0), .parts = 3}, "3 parts do not make a grid of (2, 0)"},
        {{CLEAVE_GRID(2, 2), .parts = 8}, "8 parts do not"},
        {{.grid_axes = 2, .block = 2}, "mixes a grid"},
        {{.parts = CLEAVE_PER_WORKER, .shares = (cleave_share[]){{0, 12}}}, "mixes a grid"},
    };
    geometry g = grid_with_axes(2);
    for (int i = 0; i < COUNT_OF(cases); i++)
        FAILS(partition_init(&(partition){0}, &cases[i].layout, &g, FIRST_DEVICES(2)),
              CLEAVE_ERR_INVALID, cases[i].message);
    const cleave_layout too_fine[] = {{.grid_axes = 2, .parts = INT64_MAX},
                                      {CLEAVE_GRID(1 << 20, 2)},
                                      {CLEAVE_GRID(2, INT64_MAX)}};
    for (int i = 0; i < COUNT_OF(too_fine); i++)
        FAILS(partition_init(&(partition){0}, &too_fine[i], &g, FIRST_DEVICES(2)),
              CLEAVE_ERR_UNSUPPORTED, "limit of 1048576");
}

/* Sets `owners` to the part of each cell, after checking that the parts tile the grid. */
static void find_owners(const partition *p, const geometry *g, int64_t *owners) {
    int64_t parts = partition_count(p), cells = 0;
    for (int64_t part = 0; part < parts; part++) {
        region box;
        if (!partition_region(p, g, part, &box))
            continue;
        assert_int_equal(partition_find_centre(p, &box), part);
        cells += region_volume(&box);
        for (int64_t cell = 0; cell < GRID_CELLS; cell++) {
            int64_t position[REGION_MAX_AXES];
            geometry_locate(g, cell * g->cell_size, position);
            assert_int_equal(partition_find(p, position) == part, has_cell(g, &box, cell));
            owners[cell] = has_cell(g, &box, cell) ? part : owners[cell];
        }
    }
    assert_int_equal(cells, GRID_CELLS);
}

static void random_partition(random_source *source, const geometry *g, partition *p) {
    int axis = (int)random_between(source, 0, g->ndim - 1);
    int64_t length = g->extent[geometry_axis(g, axis)], cut = random_between(source, 0, length);
    const cleave_share shares[] = {{1, 0}, {2, cut}, {0, 0}, {1, length - cut}, {0, 0}};
    const int devices = (int)random_between(source, 3, 6);
    const cleave_layout layouts[] = {
        {axis, .parts = random_between(source, 0, 15)},
        {axis, .block = random_between(source, length / 12 + 1, length)},
        {axis, .parts = COUNT_OF(shares), .shares = shares},
        {axis, .parts = random_between(source, 0, 30), .grid_axes = g->ndim - axis},
        {axis, .tile = {random_between(source, 2, 7), random_between(source, 2, 7)}}};
    OK(partition_init(p, &layouts[random_between(source, 0, axis + 1 < g->ndim ? 4 : 3)], g,
                      FIRST_DEVICES(devices)));
}

static void boxes_cover_a_view_once_and_lie_in_one_part(void **state) {
    (void)state;
    random_source source = {1};
    for (int trial = 0; trial < 600; trial++) {
        geometry g = grid_with_axes(1 + trial % 3);
        g.reversed = random_one_in(&source, 3);
        partition p;
        int64_t owners[GRID_CELLS] = {0};
        random_partition(&source, &g, &p);
        find_owners(&p, &g, owners);
        for (int i = 0; i < 8; i++) {
            bool may_reshape = i % 2, part_seen[GRID_CELLS] = {false};
            cleave_view view = random_view(&source, whole_view(&g, CLEAVE_INT16), may_reshape);
            int8_t balance[GRID_CELLS] = {0};
            for (int64_t at = 0; at < cleave_count(view); at++)
                balance[element_offset(&view, at) / g.cell_size]++;
            for (cleave_part part = {0}; partition_next_box(&p, &g, &view, &part);) {
                int64_t owner = owners[part.view.offset / g.cell_size];
                assert_int_equal(part.device, partition_home(&p, owner));
                assert_true(cleave_count(part.view) > 0 && (may_reshape || !part_seen[owner]));
                part_seen[owner] = true;
                for (int64_t at = 0; at < cleave_count(part.view); at++) {
                    int64_t cell = element_offset(&part.view, at) / g.cell_size;
                    assert_true(may_reshape || owners[cell] == owner);
                    balance[cell]--;
                }
            }
            assert_memory_equal(balance, (int8_t[GRID_CELLS]){0}, GRID_CELLS);
        }
        partition_free(&p);
    }
}

/* Twice over, since a slice of a slice keeps the first array's cuts. */
static void an_array_like_a_view_has_each_element_at_the_same_home(void **state) {
    (void)state;
    random_source source = {2};
    int kept_all_parts = 0;
    for (int trial = 0; trial < 3000; trial++) {
        geometry g = grid_with_axes(1 + trial % 3), its;
        partition p;
        random_partition(&source, &g, &p);
        for (int round = 0; round < 2; round++) {
            cleave_view view = random_view(&source, whole_view(&g, CLEAVE_INT16), false);
            if (view.ndim == 0 || cleave_count(view) == 0)
                break;
            partition like = {0};
            OK(partition_follow(&like, &p, &g, &view));
            geometry_init(&its, CLEAVE_INT16, view.ndim, view.shape, false);
            kept_all_parts += like.split[0].sliced.step != 0;
            for (int64_t at = 0; at < cleave_count(view); at++) {
                int64_t part = partition_find_offset(&like, &its, at * its.cell_size);
                int64_t original = partition_find_offset(&p, &g, element_offset(&view, at));
                region box;
                assert_int_equal(partition_home(&like, part), partition_home(&p, original));
                assert_true(partition_region(&like, &its, part, &box) && has_cell(&its, &box, at));
            }
            partition_free(&p);
            p = like;
            g = its;
        }
        partition_free(&p);
    }
    assert_true(kept_all_parts > 100);
}

static void a_large_job_s_even_parts_and_their_slices_need_no_tables(void **state) {
    (void)state;
    geometry g;
    partition p, like = {0}, again = {0};
    geometry_init(&g, CLEAVE_INT16, 1, (int64_t[]){(int64_t)1 << 40}, false);
    OK(partition_init(&p, &LAYOUT(.axis = 0), &g, FIRST_DEVICES(65536)));
    cleave_view inside = whole_view(&g, CLEAVE_INT16);
    view_narrow(&inside, 0, 1, inside.shape[0] - 1);
    OK(partition_follow(&like, &p, &g, &inside));
    OK(partition_follow(&again, &p, &g, &inside));
    assert_true(!p.homes && !like.homes);
    assert_true(partition_equal(&like, &again) && !partition_equal(&like, &p));
    const int64_t edge = ((int64_t)40000 << 24) - 1;
    assert_int_equal(partition_home(&like, partition_find(&like, (int64_t[]){edge - 1})), 39999);
    assert_int_equal(partition_home(&like, partition_find(&like, (int64_t[]){edge})), 40000);
}

UNIT_MAIN(cmocka_unit_test(an_array_like_a_view_has_each_element_at_the_same_home),
          cmocka_unit_test(a_large_job_s_even_parts_and_their_slices_need_no_tables),
          cmocka_unit_test(each_kind_of_layout_cuts_as_documented),
          cmocka_unit_test(grids_are_as_documented),
          cmocka_unit_test(the_surface_between_devices_is_the_least_of_any_grid),
          cmocka_unit_test(a_coarse_cell_is_at_home_with_the_fine_one_at_its_corner),
          cmocka_unit_test(padding_belongs_to_the_outermost_parts_that_have_cells),
          cmocka_unit_test(bad_layouts_are_refused),
          cmocka_unit_test(boxes_cover_a_view_once_and_lie_in_one_part))
