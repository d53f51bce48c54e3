/* Fine partitions and reshaped views cost few tasks and copies, and every copy is counted. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ITEM ((int64_t)sizeof(int32_t))

/* What a step did, from the statistics and from the report of copies. */
typedef struct costs {
    cleave_stats before;
    int64_t tasks, moved, within, staged;
    int64_t copies, reported_bytes, own_bytes, most_for_a_task;
} costs;

static costs begin_step(cleave_runtime *rt) {
    costs c = {settled_stats(rt)};
    OK(cleave_trace_begin(rt));
    return c;
}

static void read_report(FILE *report, costs *c) {
    char line[1000];
    for (long previous = 0, run = 0; fgets(line, sizeof line, report); c->copies++) {
        long task = strtol(line + strlen("task "), NULL, 10);
        run = task == previous ? run + 1 : 1;
        previous = task;
        c->most_for_a_task = max64(c->most_for_a_task, run);
        int64_t bytes = strtoll(strstr(line, "', ") + strlen("', "), NULL, 10);
        c->reported_bytes += bytes;
        c->own_bytes += strstr(line, "temporary array") ? bytes : 0;
    }
}

static int64_t moved_in(const cleave_stats *s) {
    return s->bytes_to_device + s->bytes_to_host + s->bytes_between_devices;
}

static void end_step(cleave_runtime *rt, costs *c) {
    cleave_stats after = settled_stats(rt);
    c->tasks = after.tasks - c->before.tasks;
    c->moved = moved_in(&after) - moved_in(&c->before);
    c->within = after.bytes_within_devices - c->before.bytes_within_devices;
    c->staged = after.bytes_staged - c->before.bytes_staged;
    char path[] = "copies-XXXXXX";
    close(mkstemp(path));
    cleave_file *file;
    OK(cleave_file_begin(path, &file));
    OK(cleave_file_end(file, cleave_trace_end(rt, NULL, file)));
    FILE *report = fopen(path, "r");
    unlink(path);
    read_report(report, c);
    fclose(report);
    assert_int_equal(c->reported_bytes, c->moved + c->within);
}

static cleave_view make(cleave_runtime *rt, cleave_array_spec spec) {
    cleave_view array;
    spec.dtype = CLEAVE_INT32;
    OK(cleave_array_create(rt, &spec, &array));
    return array;
}

#define MAKE(rt, ...) make(rt, CLEAVE_ARRAY(__VA_ARGS__))

static cleave_view counting(cleave_view view) {
    OK(cleave_iota(view, cleave_int(0), cleave_int(1), NULL));
    return view;
}

static cleave_view flat(cleave_view view) {
    return cleave_reshape(view, 1, (int64_t[]){-1});
}

static void check_counts_from(cleave_view view, int32_t first) {
    int64_t count = cleave_count(view);
    int32_t *expected = malloc((size_t)(count * ITEM));
    for (int32_t i = 0; i < count; i++)
        expected[i] = first + i;
    check_bytes(view, expected, (size_t)(count * ITEM), __FILE__, __LINE__);
    free(expected);
}

/* Leaves each part in an allocation of its own, as a program's kernels do. */
static void touch_parts(cleave_view view) {
    OK(cleave_launch(cleave_runtime_of(view),
                     &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_inout(view))), NULL));
}

static cleave_view counting_in_parts(cleave_view array) {
    const cleave_buffer *values;
    OK(cleave_acquire(array, CLEAVE_OUT, &values));
    for (int32_t i = 0; i < values->count; i++)
        *(int32_t *)cleave_element(values, i) = i;
    cleave_release(values);
    touch_parts(array);
    return array;
}

static costs transpose(cleave_runtime *rt, int64_t n, cleave_layout layout) {
    cleave_view a = counting_in_parts(MAKE(rt, CLEAVE_SHAPE(n, n), .layout = layout));
    cleave_view b = MAKE(rt, CLEAVE_SHAPE(n, n), .layout = layout);
    costs c = begin_step(rt);
    OK(cleave_assign(b, cleave_transpose(a, NULL), NULL));
    end_step(rt, &c);
    check_counts_from(cleave_transpose(b, NULL), 0);
    return c;
}

static void a_transposes_copies_grow_with_its_parts_not_their_square(void **state) {
    const int64_t n = 160, devices = cleave_device_count(*state);
    costs even = transpose(*state, n, (cleave_layout){.parts = n});
    assert_in_range(even.tasks, 1, 5 * devices);
    assert_in_range(even.copies, 0, 5 * devices * n);
    assert_in_range(even.moved, 0, n * n * ITEM);
    costs dealt = transpose(*state, n, (cleave_layout){.block = 1});
    assert_in_range(dealt.copies, 0, 2 * devices * n);
    assert_in_range(dealt.moved, 0, 2 * n * n * ITEM);
}

static void a_launch_across_many_parts_fetches_for_runs_of_its_own(void **state) {
    const int64_t n = 128;
    cleave_view in = MAKE(*state, CLEAVE_SHAPE(n, n), .layout = {.axis = 1, .parts = n});
    cleave_view out = MAKE(*state, CLEAVE_SHAPE(n, n), .layout.parts = n);
    touch_parts(in);
    costs c = begin_step(*state);
    OK(cleave_launch(
        *state, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_out(out), cleave_in(in))),
        NULL));
    end_step(*state, &c);
    assert_int_equal(c.tasks, n);
    assert_in_range(c.copies, 0, 5 * n * cleave_device_count(*state));
    assert_in_range(c.moved, 0, n * n * ITEM);
}

static void a_vector_is_transposed_within_half_its_size(void **state) {
    const int64_t n = 100, bytes = n * n * ITEM;
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = bytes / 2));
    cleave_view a = counting(MAKE(rt, CLEAVE_SHAPE(n * n))), b = MAKE(rt, CLEAVE_SHAPE(n, n));
    costs c = begin_step(rt);
    OK(cleave_assign(b, cleave_transpose(cleave_reshape(a, 2, (int64_t[]){n, n}), NULL), NULL));
    end_step(rt, &c);
    assert_in_range(c.tasks, 1, 20);
    assert_in_range(c.moved, 0, 3 * bytes);
    check_counts_from(cleave_transpose(b, NULL), 0);
}

static void a_vector_assigned_to_columns_ends_at_their_homes(void **state) {
    const int64_t n = 96;
    cleave_view a = counting(MAKE(*state, CLEAVE_SHAPE(n * n)));
    cleave_view b = MAKE(*state, CLEAVE_SHAPE(n, n), .layout.axis = 1);
    costs c = begin_step(*state);
    OK(cleave_assign(b, cleave_reshape(a, 2, b.shape), NULL));
    end_step(*state, &c);
    assert_in_range(c.moved, 0, n * n * ITEM);
    for (cleave_part part = {0}; cleave_next_part(b, &part);) {
        cleave_location location;
        OK(cleave_locate(part.view, &location));
        assert_true(location.devices & CLEAVE_ON(part.device));
    }
    check_counts_from(b, 0);
}

static void a_flat_view_takes_a_few_tasks_for_each_part(void **state) {
    const int64_t devices = cleave_device_count(*state);
    cleave_view a = MAKE(*state, CLEAVE_SHAPE(1000, 8), .layout.axis = 1);
    costs c = begin_step(*state);
    cleave_view all = counting(flat(a));
    OK(cleave_add(&all, all, cleave_int(1), NULL));
    OK(cleave_update_device(all, NULL));
    end_step(*state, &c);
    assert_int_equal(c.tasks, 2 * devices);
    assert_int_equal(c.copies, 0);
    check_counts_from(a, 1);

    cleave_view middle = cleave_index(all, "-4:2:-1"), copy = {0};
    c = begin_step(*state);
    OK(cleave_add(&middle, middle, cleave_int(1), NULL));
    end_step(*state, &c);
    assert_in_range(c.tasks, 1, 3 * devices);
    assert_int_equal(c.copies, 0);

    c = begin_step(*state);
    OK(cleave_copy(&copy, cleave_index(all, "3:-3"), NULL));
    end_step(*state, &c);
    assert_in_range(c.tasks, 1, devices);
    check_counts_from(copy, 5);
}

static void a_flat_view_is_reduced_and_grouped_in_a_few_tasks(void **state) {
    const int64_t n = 8000, most_tasks = INT64_C(16) * cleave_device_count(*state);
    cleave_view all = counting(flat(MAKE(*state, CLEAVE_SHAPE(n / 8, 8), .layout.axis = 1)));
    cleave_view tail = cleave_index(all, "1:"), rows = cleave_reshape(all, 2, (int64_t[]){-1, 100});
    cleave_view sum = {0}, position = {0}, row_ends = {0}, column_ends = {0};
    costs c = begin_step(*state);
    OK(cleave_reduce(&sum, tail, CLEAVE_SUM, 0, NULL));
    OK(cleave_reduce(&position, tail, CLEAVE_ARGMAX, 0, NULL));
    OK(cleave_reduce(&row_ends, rows, CLEAVE_MAX, 1, NULL));
    OK(cleave_reduce(&column_ends, rows, CLEAVE_MAX, 0, NULL));
    end_step(*state, &c);
    assert_in_range(c.tasks, 1, most_tasks);
    HOLDS(sum, int64_t, n * (n - 1) / 2);
    HOLDS(position, int64_t, n - 2);
    HOLDS(cleave_index(row_ends, "::79"), int32_t, 99, 7999);
    check_counts_from(column_ends, 7900);

    cleave_view groups = flat(MAKE(*state, CLEAVE_SHAPE(n / 8, 8), .layout.axis = 1));
    c = begin_step(*state);
    OK(cleave_groupby(&groups, all, CLEAVE_MIN, &CLEAVE_GROUPING(.keys = all, .groups = n), NULL));
    end_step(*state, &c);
    assert_in_range(c.tasks, 1, most_tasks);
    check_counts_from(groups, 0);
}

static void two_reshapes_that_disagree_go_through_a_plain_copy(void **state) {
    require_private_devices(*state, 3);
    const int64_t n = 96, shape[] = {n, n}, bytes = n * n * ITEM;
    cleave_view a = cleave_reshape(counting(MAKE(*state, CLEAVE_SHAPE(n * n))), 2, shape);
    cleave_view b = cleave_reshape(MAKE(*state, CLEAVE_SHAPE(n * n)), 2, shape);
    costs c = begin_step(*state);
    OK(cleave_assign(b, cleave_transpose(a, NULL), NULL));
    end_step(*state, &c);
    assert_in_range(c.moved, 1, bytes);
    assert_int_equal(c.own_bytes, bytes);
    check_counts_from(cleave_transpose(b, NULL), 0);
}

static void pencils_take_one_copy_from_each_neighbour(void **state) {
    require_private_devices(*state, 2);
    for (int64_t side = 16; side <= 32; side *= 2) {
        cleave_array_spec spec = CLEAVE_ARRAY(CLEAVE_SHAPE(64, 64, 4), .layout.tile = {side, side});
        cleave_view grids[] = {make(*state, spec), make(*state, spec)};
        touch_parts(grids[0]);
        for (int step = 0; step < 4; step++) {
            costs c = begin_step(*state);
            OK(cleave_launch(*state,
                             &CLEAVE_TASK(.kernel = &idle_kernel,
                                          CLEAVE_ARGS(cleave_out(grids[1 - step % 2]),
                                                      cleave_halo(cleave_in(grids[step % 2]), 1))),
                             NULL));
            end_step(*state, &c);
            /* In the first two steps each pencil moves to an allocation with room for its halo. */
            if (step >= 2)
                assert_in_range(c.most_for_a_task, 1, side == 32 ? 3 : 8);
        }
    }
}

static void a_snapshot_is_counted_and_an_assignment_is_not(void **state) {
    cleave_view a = counting(MAKE(*state, CLEAVE_SHAPE(100), .layout.parts = 1));
    cleave_view b = MAKE(*state, CLEAVE_SHAPE(100), .layout.parts = 1);
    costs c = begin_step(*state);
    OK(cleave_assign(b, a, NULL));
    end_step(*state, &c);
    assert_int_equal(c.within, 0);

    c = begin_step(*state);
    OK(cleave_assign(cleave_rows(a, 10, 100), cleave_rows(a, 0, 90), NULL));
    end_step(*state, &c);
    assert_int_equal(c.own_bytes, 90 * ITEM);
    assert_int_equal(c.within, 90 * ITEM);
    check_counts_from(cleave_rows(a, 10, 100), 0);
}

static void only_pageable_memory_is_staged_for_a_gpu(void **state) {
    bool is_gpu = cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA) & CLEAVE_ON(0);
    for (int kind = CLEAVE_HOST_PAGEABLE; kind <= CLEAVE_HOST_PINNED; kind++) {
        cleave_view a = counting(MAKE(*state, CLEAVE_SHAPE(100), .layout.parts = 1,
                                      .host_memory = (cleave_host_memory)kind));
        costs c = begin_step(*state);
        check_counts_from(a, 0);
        end_step(*state, &c);
        assert_int_equal(c.staged, is_gpu && kind == CLEAVE_HOST_PAGEABLE ? 100 * ITEM : 0);
    }
}

SUITE_MAIN(SUITE_TEST(a_transposes_copies_grow_with_its_parts_not_their_square),
           SUITE_TEST(a_launch_across_many_parts_fetches_for_runs_of_its_own),
           SUITE_TEST(a_vector_is_transposed_within_half_its_size),
           SUITE_TEST(a_vector_assigned_to_columns_ends_at_their_homes),
           SUITE_TEST(a_flat_view_takes_a_few_tasks_for_each_part),
           SUITE_TEST(a_flat_view_is_reduced_and_grouped_in_a_few_tasks),
           SUITE_TEST(two_reshapes_that_disagree_go_through_a_plain_copy),
           SUITE_TEST(pencils_take_one_copy_from_each_neighbour),
           SUITE_TEST(a_snapshot_is_counted_and_an_assignment_is_not),
           SUITE_TEST(only_pageable_memory_is_staged_for_a_gpu))
