/* The tracker's edges against a comparison of every pair of tasks, and the size of its tables. */
#include "scheduler/graph/tracker.h"
#include "scheduler/graph/array.h"
#include "tests/support/harness.h"

#define CELLS 600
#define IN_FLIGHT 64 /* a set of tasks is one word */

/* Tasks on one array that never run, and end when the test says so. */
typedef struct graph {
    cleave_runtime runtime;
    cleave_view cells;
    task *tasks[IN_FLIGHT];
    uint64_t ancestors[IN_FLIGHT];
} graph;

static int open_graph(void **state) {
    graph *g = *state = calloc(1, sizeof *g);
    g->runtime.machine.count = 1;
    list_init(&g->runtime.arrays);
    OK(array_new(&g->runtime, &CLEAVE_ARRAY(.dtype = CLEAVE_INT8, CLEAVE_SHAPE(CELLS)), &g->cells));
    array_register(array_of(&g->cells));
    return 0;
}

static void end_task(graph *g, int slot) {
    task_let_go(g->tasks[slot]);
    task_release(g->tasks[slot]);
    g->tasks[slot] = NULL;
    for (int i = 0; i < IN_FLIGHT; i++)
        g->ancestors[i] &= ~((uint64_t)1 << slot);
}

static int close_graph(void **state) {
    graph *g = *state;
    for (int slot = 0; slot < IN_FLIGHT; slot++)
        if (g->tasks[slot])
            end_task(g, slot);
    array_release(array_of(&g->cells));
    VECTOR_FREE(&g->runtime.predecessors);
    VECTOR_FREE(&g->runtime.found_lists);
    free(g);
    return 0;
}

static void add_task(graph *g, int slot, cleave_view view, access_class access) {
    cleave_runtime *rt = &g->runtime;
    store *s = &array_of(&view)->store;
    task *t;
    OK(task_new(rt, (task_sizes){.args = 1}, &t));
    OK(slice_intern(&s->slices, &s->geometry, &view, &t->needs[0].slice));
    array_of(&view)->references++;
    t->needs[0].store = s;
    t->args[0] = (argument){.task = t, .dtype = view.dtype, .access = access};
    t->arg_count = 1;
    t->part = slot;
    t->item.order = ++rt->last_order;
    rt->predecessors.count = 0;
    OK(tracker_examine(t, 0));
    tracker_enter(t);
    g->tasks[slot] = t;
    g->ancestors[slot] = 0;
    for (int64_t i = 0; i < rt->predecessors.count; i++) {
        int64_t earlier = rt->predecessors.items[i]->part;
        g->ancestors[slot] |= (uint64_t)1 << earlier | g->ancestors[earlier];
    }
}

static bool tasks_conflict(const task *a, const task *b) {
    access_class access = a->args[0].access;
    return (access != b->args[0].access || access == ACCESS_WRITE) &&
           region_overlaps(a->needs[0].slice->region, b->needs[0].slice->region);
}

/* A task follows the conflicting ones and their ancestors, and no others. */
static void check_ancestors(const graph *g, int slot) {
    uint64_t expected = 0;
    for (int i = 0; i < IN_FLIGHT; i++)
        if (i != slot && g->tasks[i] && tasks_conflict(g->tasks[slot], g->tasks[i]))
            expected |= (uint64_t)1 << i | g->ancestors[i];
    assert_int_equal(g->ancestors[slot], expected);
}

static cleave_view random_view(const graph *g, uint64_t seed) {
    random_source source = {seed};
    int64_t longest = random_one_in(&source, 8) ? CELLS : CELLS / 10;
    int64_t length = random_between(&source, 1, longest);
    int64_t begin = random_between(&source, 0, CELLS - length);
    return cleave_slice(g->cells, 0, begin, begin + length, random_between(&source, 1, 2));
}

/* Few slices keep their overlaps, and many are dropped while idle. */
static void tasks_follow_exactly_what_they_conflict_with(void **state) {
    graph *g = *state;
    random_source source = {1};
    for (int64_t slices = 4; slices <= 4096; slices *= 4) {
        for (int step = 0; step < 20000; step++) {
            int slot = (int)random_between(&source, 0, IN_FLIGHT - 1);
            if (!g->tasks[slot]) {
                add_task(g, slot, random_view(g, (uint64_t)random_between(&source, 1, slices)),
                         (access_class)random_between(&source, ACCESS_READ, ACCESS_COMMUTE));
                check_ancestors(g, slot);
            } else if (g->ancestors[slot] == 0) {
                end_task(g, slot);
            }
        }
    }
}

static void a_loop_changes_no_list_after_its_first_pass(void **state) {
    graph *g = *state;
    const access_table *access_lists = &array_of(&g->cells)->access_lists;
    for (int pass = 0; pass < 3; pass++) {
        for (int64_t begin = 0; begin < 200; begin += 10) {
            add_task(g, 0, cleave_rows(g->cells, begin, begin + 30), ACCESS_WRITE);
            end_task(g, 0);
        }
        assert_int_equal(access_lists->version, 20);
    }
}

static int64_t most_lists_under_a_window(graph *g, int64_t length) {
    int64_t most = 0;
    for (int64_t begin = 0; begin + length <= CELLS; begin++) {
        add_task(g, 0, cleave_rows(g->cells, begin, begin + length), ACCESS_READ);
        end_task(g, 0);
        most = max64(most, array_of(&g->cells)->access_lists.tree.count);
    }
    return most;
}

static void a_sliding_window_leaves_few_lists_behind(void **state) {
    assert_int_equal(most_lists_under_a_window(*state, CELLS / 2), 65);
    assert_int_equal(most_lists_under_a_window(*state, 1), 256);
}

#define GRAPH_TEST(test) cmocka_unit_test_setup_teardown(test, open_graph, close_graph)

UNIT_MAIN(GRAPH_TEST(tasks_follow_exactly_what_they_conflict_with),
          GRAPH_TEST(a_loop_changes_no_list_after_its_first_pass),
          GRAPH_TEST(a_sliding_window_leaves_few_lists_behind))
