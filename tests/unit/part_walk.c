/* Finding a view's boxes, the parts that a window belongs to and cells' homes, by arithmetic. Each
 * is checked against going through everything. */
#include "core/part_walk.h"

#include "core/view.h"
#include "ranks/homes.h"
#include "tests/unit/grid.h"

#define TRIALS 1500
#define RANKS 4
#define DEVICES_EACH 2

static void make_partition(random_source *source, const geometry *g, partition *p) {
    const int axis = (int)random_between(source, 0, g->ndim - 1);
    const int64_t length = g->extent[axis], first = random_between(source, 0, length);
    const cleave_share shares[] = {{5, first}, {0, 0}, {2, length - first}};
    const cleave_layout layouts[] = {
        {.axis = axis},
        {.axis = axis, .parts = random_between(source, 1, 40)},
        {.axis = axis, .block = random_between(source, 1, 5)},
        {.axis = axis, .parts = 3, .shares = shares},
        {.grid_axes = g->ndim, .parts = random_between(source, 1, 5) * RANKS * DEVICES_EACH},
        {.replicated = true},
        {.tile = {2, 3}}};
    const int64_t kind = random_between(source, 0, COUNT_OF(layouts) - (g->ndim > 1 ? 1 : 2));
    OK(partition_init(p, &layouts[kind], g, FIRST_DEVICES(RANKS * DEVICES_EACH)));
}

static box random_box(random_source *source, const cleave_view *view, int64_t margin) {
    box b;
    for (int d = 0; d < view->ndim; d++) {
        b.begin[d] = random_between(source, -margin, view->shape[d] + margin - 1);
        b.end[d] = random_between(source, b.begin[d] + 1, view->shape[d] + margin);
    }
    return b;
}

static bool meet(int ndim, const int64_t *begin, const int64_t *end, const box *other) {
    for (int d = 0; d < ndim; d++)
        if (max64(begin[d], other->begin[d]) >= min64(end[d], other->end[d]))
            return false;
    return true;
}

static void check_listing(random_source *source, const partition *p, const geometry *g) {
    const cleave_view view = random_view(source, whole_view(g, CLEAVE_INT16), true);
    const box within = random_box(source, &view, 1);
    view_axes axes;
    const bool is_regular = view_find_axes(g, &view, &axes);
    box_list found = {0};
    OK(partition_list_boxes(p, g, &view, &within, &found));
    int64_t listed = 0;
    cleave_part part = {0};
    while (partition_next_box(p, g, &view, &part)) {
        for (int d = 0; d < view.ndim && is_regular; d++)
            assert_true(part.view.shape[d] <= partition_longest_box(p, &view, &axes, d));
        if (!meet(view.ndim, part.begin, part.end, &within))
            continue;
        assert_true(listed < found.count);
        const numbered_box *same = &found.items[listed++];
        assert_int_equal(same->number, part.number);
        assert_int_equal(same->device, part.device);
        assert_memory_equal(same->box.begin, part.begin, (size_t)view.ndim * sizeof(int64_t));
        assert_memory_equal(same->box.end, part.end, (size_t)view.ndim * sizeof(int64_t));
    }
    assert_int_equal(listed, found.count);
    assert_int_equal(partition_count_boxes(p, g, &view), part.number);
    VECTOR_FREE(&found);
}

static void listed_boxes_are_those_that_stepping_gives(void **state) {
    (void)state;
    random_source source = {17};
    for (int trial = 0; trial < TRIALS; trial++) {
        const geometry g = grid_with_axes(trial % 3 + 1);
        partition p;
        make_partition(&source, &g, &p);
        check_listing(&source, &p, &g);
        partition_free(&p);
    }
}

static void a_box_around_cells_has_every_position_in_them(void **state) {
    (void)state;
    random_source source = {18};
    for (int trial = 0; trial < TRIALS; trial++) {
        const geometry g = grid_with_axes(trial % 3 + 1);
        const cleave_view view = random_view(&source, whole_view(&g, CLEAVE_INT16), true);
        const region cells = random_region(&source, &g);
        box around;
        view_box_around(&g, &view, &cells, &around);
        for (int64_t i = 0; i < cleave_count(view); i++) {
            int64_t rest = i;
            if (!has_cell(&g, &cells, element_offset(&view, i) / g.cell_size))
                continue;
            for (int d = view.ndim - 1; d >= 0; rest /= view.shape[d--])
                assert_true(rest % view.shape[d] >= around.begin[d] &&
                            rest % view.shape[d] < around.end[d]);
        }
    }
}

static void every_part_whose_window_meets_cells_is_among_their_sources(void **state) {
    (void)state;
    random_source source = {19};
    for (int trial = 0; trial < 40 * TRIALS; trial++) {
        const int64_t ratio = random_between(&source, 1, 4),
                      length = random_between(&source, 1, 30);
        const int64_t coarse =
            random_one_in(&source, 2) ? ceil_div(length, ratio) : max64(length / ratio, 1);
        const bool is_finer = random_one_in(&source, 2);
        cleave_view leader = {.ndim = 1, .shape = {is_finer ? coarse : length}};
        cleave_view view = {.ndim = 1, .shape = {is_finer ? length : coarse}};
        window_rule rule = {.axes = {{random_between(&source, 0, 3), random_between(&source, 0, 3),
                                      is_finer ? ratio : 1, is_finer ? 1 : ratio,
                                      (cleave_boundary)random_between(&source, 0, 2)}}};
        if (random_one_in(&source, 8)) {
            rule = (window_rule){CUT_OFFSETS};
            view.shape[0] = leader.shape[0] + 1;
        }
        const box part = random_box(&source, &leader, 0), cells = random_box(&source, &view, 3);
        box window, sources;
        window_of(&rule, &view, &leader, &part, &window);
        window_sources(&rule, &view, &leader, &cells, &sources);
        if (meet(1, window.begin, window.end, &cells))
            assert_true(meet(1, part.begin, part.end, &sources));
    }
}

typedef struct painting {
    const geometry *geometry;
    int ranks[GRID_CELLS]; /* plus one */
} painting;

static cleave_status paint(const region *cells, int rank, void *context) {
    painting *p = context;
    assert_canonical(cells);
    for (int cell = 0; cell < GRID_CELLS; cell++) {
        if (!has_cell(p->geometry, cells, cell))
            continue;
        assert_int_equal(p->ranks[cell], 0);
        p->ranks[cell] = rank + 1;
    }
    return CLEAVE_OK;
}

/* The parts are those of the inside, which the padding continues periodically. */
static int home_rank(const partition *padded, const geometry *g, int64_t cell) {
    int64_t at[REGION_MAX_AXES];
    geometry_locate(g, cell * g->cell_size, at);
    for (int a = 0; a < g->axes; a++) {
        int64_t length = g->extent[a] - 2 * padded->padding;
        at[a] = (at[a] - padded->padding + 2 * length) % length + padded->padding;
    }
    return (int)max64(partition_home(padded, partition_find(padded, at)), 0) / DEVICES_EACH;
}

static void homes_cut_a_region_by_rank(void **state) {
    (void)state;
    static device devices[RANKS * DEVICES_EACH];
    static cleave_runtime rt = {.machine.devices = devices};
    static array_object array;
    cleave_device_range own[RANKS];
    for (int d = 0; d < COUNT_OF(devices); d++) {
        devices[d].rank = d / DEVICES_EACH;
        own[d / DEVICES_EACH] = (cleave_device_range){d - d % DEVICES_EACH, DEVICES_EACH};
    }
    const cluster c = {&rt, {.count = RANKS}, .devices = own};
    random_source source = {20};
    for (int trial = 0; trial < TRIALS; trial++) {
        const geometry g = grid_with_axes(trial % 3 + 1);
        const int64_t padding = random_between(&source, 0, 2);
        geometry inside = g;
        for (int a = 0; a < g.axes; a++)
            inside.extent[a] -= 2 * padding;
        partition *p = &array.store.partition;
        make_partition(&source, &inside, p);
        p->padding = padding;
        const region cells = random_region(&source, &g);
        const int first = (int)random_between(&source, 0, RANKS - 1);
        const rank_range ranks = {first, (int)random_between(&source, 1, RANKS - first)};
        painting apart = {&g}, together = {&g};
        OK(homes_visit(&c, &array, &cells, ranks, paint, &apart));
        OK(homes_visit_together(&c, &array, &cells, ranks, paint, &together));
        for (int cell = 0; cell < GRID_CELLS; cell++) {
            int rank = home_rank(p, &g, cell);
            bool is_wanted = has_cell(&g, &cells, cell) && ranks_have(ranks, rank);
            assert_int_equal(apart.ranks[cell], is_wanted ? rank + 1 : 0);
            assert_int_equal(together.ranks[cell], is_wanted ? first + 1 : 0);
        }
        partition_free(p);
    }
}

UNIT_MAIN(cmocka_unit_test(listed_boxes_are_those_that_stepping_gives),
          cmocka_unit_test(a_box_around_cells_has_every_position_in_them),
          cmocka_unit_test(every_part_whose_window_meets_cells_is_among_their_sources),
          cmocka_unit_test(homes_cut_a_region_by_rank))
