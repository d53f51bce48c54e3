/* Kernels that are written once, against serial loops. It runs across ranks too. */
#include <cleave/kernel.h>

CLEAVE_DEFINE_KERNEL(axpy, (i), out(double, z), value(double, a), in(double, x), in(double, y)) {
    CLEAVE_REF(z, i) = a * CLEAVE_REF(x, i) + CLEAVE_REF(y, i);
}

CLEAVE_DEFINE_KERNEL(number_cells, (i, j, k), out(int64_t, cells)) {
    CLEAVE_REF(cells, i, j, k) = (i * CLEAVE_LENGTH(cells, 1) + j) * CLEAVE_LENGTH(cells, 2) + k;
}

CLEAVE_FUNCTION int64_t neighbours(CLEAVE_PARAMETER(in(int64_t, u)), int64_t i, int64_t j,
                                   int64_t k) {
    return CLEAVE_REF(u, i - 1, j, k) + 2 * CLEAVE_REF(u, i, j + 1, k) +
           3 * CLEAVE_REF(u, i + 1, j - 1, k + 1) + 4 * CLEAVE_REF(u, i, j, k - 1);
}

CLEAVE_DEFINE_KERNEL(wrap_round, (i, j, k), out(int64_t, v),
                     in(int64_t, u, .halo = 1, .boundary = CLEAVE_PERIODIC), sum(int64_t, total)) {
    CLEAVE_REF(v, i, j, k) = neighbours(u, i, j, k);
    CLEAVE_CONTRIBUTE(total, CLEAVE_REF(v, i, j, k));
}

CLEAVE_DEFINE_KERNEL(coarsen, (i, j), in(int64_t, fine, .finer = 2), out(int64_t, coarse)) {
    CLEAVE_REF(coarse, i, j) =
        CLEAVE_REF(fine, 2 * i, 2 * j) + CLEAVE_REF(fine, 2 * i + 1, 2 * j + 1);
}

CLEAVE_DEFINE_KERNEL(multiply_csr, (i), out(int64_t, y), in(int64_t, rows, .is_offsets = true),
                     in(int64_t, columns, .offsets = &rows), in(int64_t, x, .whole = true)) {
    int64_t row = 0;
    for (int64_t e = CLEAVE_REF(rows, i); e < CLEAVE_REF(rows, i + 1); e++)
        row += CLEAVE_REF(x, CLEAVE_REF(columns, e));
    CLEAVE_REF(y, i) = row;
}

CLEAVE_DEFINE_KERNEL(summarise, (i), in(double, x), sum(double, total), min(double, least),
                     max(float, most), prod(int64_t, signs), min(uint32_t, first)) {
    const double value = CLEAVE_REF(x, i);
    CLEAVE_CONTRIBUTE(total, value);
    CLEAVE_CONTRIBUTE(least, value);
    CLEAVE_CONTRIBUTE(most, (float)value);
    if (!(value < 0))
        return;
    CLEAVE_CONTRIBUTE(signs, -1);
    CLEAVE_CONTRIBUTE(first, (uint32_t)i);
}

CLEAVE_DEFINE_KERNEL(add_up, (i), in(double, x), sum(double, total, .accumulate = adds),
                     value(bool, adds)) {
    CLEAVE_CONTRIBUTE(total, CLEAVE_REF(x, i));
}

CLEAVE_DEFINE_KERNEL(divide, (i), inout(double, x), in(double, by, .whole = true)) {
    CLEAVE_REF(x, i) /= CLEAVE_REF(by);
}

CLEAVE_DEFINE_KERNEL(tabulate, (i), over(space), sum(int32_t, counts), max(double, peaks),
                     min(int64_t, firsts)) {
    const int64_t bin = i * i % CLEAVE_LENGTH(counts, 0);
    CLEAVE_CONTRIBUTE(counts, 1, bin);
    CLEAVE_CONTRIBUTE(peaks, (double)(i % 1000), bin % 2, bin % 3);
    CLEAVE_CONTRIBUTE(firsts, CLEAVE_LENGTH(space, 0) - i, bin % 2);
}

CLEAVE_DEFINE_KERNEL(add_rows, (i), in(int64_t, blocks), sum(int64_t, total)) {
    for (int64_t j = 0; j < CLEAVE_LENGTH(blocks, 1); j++)
        for (int64_t k = 0; k < CLEAVE_LENGTH(blocks, 2); k++)
            CLEAVE_CONTRIBUTE(total, (i + 1) * CLEAVE_REF(blocks, i, j, k, 0));
}

typedef struct particle {
    float position;
    int32_t charge;
} particle;

CLEAVE_DEFINE_KERNEL(push, (i), inout(particle, p), out(cleave_complex128, z),
                     value(particle, field)) {
    CLEAVE_REF(p, i).position += field.position * (float)CLEAVE_REF(p, i).charge;
    CLEAVE_REF(z, i).re = CLEAVE_REF(p, i).position;
    CLEAVE_REF(z, i).im = field.charge;
}

CLEAVE_DEFINE_KERNEL(measure, (i, j), over(space), sum(int64_t, lengths)) {
    for (int axis = 0; axis < 3; axis++)
        CLEAVE_CONTRIBUTE(lengths, CLEAVE_LENGTH(space, axis), axis);
}

CLEAVE_DEFINE_KERNEL(add_one_to_rows, (i), in(double, rows), sum(double, total)) {
    CLEAVE_CONTRIBUTE(total, 1);
    for (int64_t j = 0; j < CLEAVE_LENGTH(rows, 1); j++)
        CLEAVE_CONTRIBUTE(total, CLEAVE_REF(rows, i, j));
}

CLEAVE_DEFINE_KERNEL(reverse, (i), in(double, u), inout(double, v, .whole = true),
                     out(double, copy, .whole = is_wrong), value(bool, is_wrong)) {
    CLEAVE_REF(v, CLEAVE_LENGTH(u, 0) - 1 - i) = CLEAVE_REF(copy, i) = CLEAVE_REF(u, i);
}

/* At position `at` it reads past the end. */
CLEAVE_DEFINE_KERNEL(overstep, (i), out(double, v), in(double, u), value(int64_t, at)) {
    CLEAVE_REF(v, i) = CLEAVE_REF(u, i + (i == at) * CLEAVE_LENGTH(u, 0));
}

#ifndef CLEAVE_GPU_PASS
#include "tests/support/harness.h"

#include <stdlib.h>
#include <string.h>

static cleave_view reals(cleave_runtime *rt, int64_t count, int64_t parts, const double *values) {
    return make_vector(rt, CLEAVE_FLOAT64, count, parts, values);
}

#define REALS(rt, parts, ...)                                                                      \
    reals(rt, COUNT_OF(((double[]){__VA_ARGS__})), parts, (double[]){__VA_ARGS__})

static bool is_across_ranks(const cleave_runtime *rt) {
    return rank_of(rt, cleave_device_count(rt) - 1) > 0;
}

static cleave_view scalar(cleave_runtime *rt, const cleave_dtype *dtype) {
    return CLEAVE_NEW(rt, dtype);
}

static cleave_view numbered(cleave_runtime *rt, const int64_t shape[3], cleave_layout layout) {
    cleave_view cells =
        CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(shape[0], shape[1], shape[2]), .layout = layout);
    OK(number_cells(cells, NULL));
    return cells;
}

static void views_may_have_any_strides_and_be_updated_in_place(void **state) {
    cleave_view x = REALS(*state, 2, 1, 2, 3, 4, 5, 6), z = reals(*state, 6, 3, NULL);
    OK(axpy(z, 10, x, cleave_index(x, "::-1"), NULL));
    HOLDS(z, double, 16, 25, 34, 43, 52, 61);
    OK(axpy(z, 2, z, x, NULL));
    OK(axpy(cleave_index(x, "1::2"), -1, cleave_rows(z, 0, 3), cleave_rows(z, 3, 6), NULL));
    HOLDS(x, double, 1, 57, 3, 57, 5, 57);
    OK(axpy(cleave_rows(z, 0, 0), 1, cleave_rows(x, 2, 2), cleave_rows(x, 3, 3), NULL));
}

static void every_point_runs_once_at_its_global_position(void **state) {
    const int64_t shapes[][3] = {{1, 1, 1}, {3, 5, 7}, {2, 3, 300}, {700, 2, 1}, {3, 290, 2}};
    for (int s = 0; s < COUNT_OF(shapes); s++) {
        cleave_view cells =
            numbered(*state, shapes[s], (cleave_layout){.grid_axes = 3, .parts = 6});
        int64_t expected[1800], count = cleave_count(cells);
        for (int64_t i = 0; i < count; i++)
            expected[i] = i;
        check_bytes(cells, expected, (size_t)count * sizeof *expected, __FILE__, __LINE__);
    }
}

static void a_stencil_reaches_into_periodic_halos(void **state) {
    enum {
        A = 4,
        B = 5,
        C = 37
    };
    int64_t expected[A][B][C], total = 0;
#define CELL(i, j, k) ((((i) + A) % A * B + ((j) + B) % B) * C + ((k) + C) % C)
    for (int i = 0; i < A; i++)
        for (int j = 0; j < B; j++)
            for (int k = 0; k < C; k++)
                total += expected[i][j][k] = CELL(i - 1, j, k) + 2 * CELL(i, j + 1, k) +
                                             3 * CELL(i + 1, j - 1, k + 1) + 4 * CELL(i, j, k - 1);
    for (int padding = 0; padding < 2; padding++) {
        cleave_view u = CLEAVE_NEW(*state, CLEAVE_INT64, CLEAVE_SHAPE(A, B, C), .padding = padding,
                                   .layout = {CLEAVE_GRID(2, 1, 2)});
        cleave_view v = cleave_new_like(u, NULL), sum = scalar(*state, CLEAVE_INT64);
        OK(number_cells(u, NULL));
        OK(wrap_round(v, u, sum, NULL));
        check_bytes(v, expected, sizeof expected, __FILE__, __LINE__);
        HOLDS(sum, int64_t, total);
    }
}

static void cuts_may_scale_or_name_other_arguments(void **state) {
    cleave_view fine = cleave_at(numbered(*state, (int64_t[]){4, 6, 1}, (cleave_layout){0}), 2, 0);
    cleave_view coarse = CLEAVE_NEW(*state, CLEAVE_INT64, CLEAVE_SHAPE(2, 3), .layout.parts = 2);
    OK(coarsen(fine, coarse, NULL));
    HOLDS(coarse, int64_t, 7, 11, 15, 31, 35, 39);
    FAILS(coarsen(cleave_range(fine, 1, 0, 4), coarse, NULL), CLEAVE_ERR_INVALID,
          "argument 'fine': its shape (4, 4)");

    cleave_view y = make_vector(*state, CLEAVE_INT64, 4, 4, NULL), pair = INTEGERS(*state, 1, 0, 0);
    FAILS(multiply_csr(y, pair, pair, pair, NULL), CLEAVE_ERR_INVALID,
          "kernel 'multiply_csr': argument 'rows'");
    OK(multiply_csr(y, INTEGERS(*state, 2, 0, 2, 2, 5, 6), INTEGERS(*state, 3, 0, 3, 1, 2, 3, 0),
                    INTEGERS(*state, 2, 1, 10, 100, 1000), NULL));
    HOLDS(y, int64_t, 1001, 0, 1110, 1);
}

static void reductions_overwrite_their_views(void **state) {
    enum {
        COUNT = 1500
    };
    double values[COUNT], expected = 0;
    for (int i = 0; i < COUNT; i++)
        expected += values[i] = i == 700 || i == 701 || i == 1400 ? -i : i % 97;
    cleave_view x = reals(*state, COUNT, 2, values), pair = REALS(*state, 1, 5, -1e9);
    cleave_view total = cleave_at(pair, 0, 0), least = cleave_rows(pair, 1, 2);
    cleave_view most = scalar(*state, CLEAVE_FLOAT32), signs = scalar(*state, CLEAVE_INT64),
                first = scalar(*state, CLEAVE_UINT32);
    OK(summarise(x, total, least, most, signs, first, NULL));
    HOLDS(pair, double, expected, -1400);
    HOLDS(most, float, 96);
    HOLDS(signs, int64_t, -1);
    HOLDS(first, uint32_t, 700);

    OK(summarise(cleave_rows(x, 0, 0), total, least, most, signs, first, NULL));
    HOLDS(pair, double, 0, INFINITY);
    HOLDS(most, float, -INFINITY);
    HOLDS(signs, int64_t, 1);
    HOLDS(first, uint32_t, UINT32_MAX);

    OK(summarise(REALS(*state, 1, 1, NAN, -3), total, least, most, signs, first, NULL));
    double found[2];
    OK(cleave_read(pair, found, sizeof found));
    assert_true(isnan(found[0]) && isnan(found[1]));
}

static void a_total_can_accumulate_and_feed_the_next_kernel(void **state) {
    cleave_view x = REALS(*state, 4, 1, 2, 3, 2), total = scalar(*state, CLEAVE_FLOAT64);
    OK(add_up(x, total, false, NULL));
    OK(add_up(x, total, true, &CLEAVE_OPTIONS(.any_order = true)));
    OK(divide(x, total, NULL));
    HOLDS(x, double, 0.0625, 0.125, 0.1875, 0.125);
}

static int64_t tasks_so_far(cleave_runtime *rt) {
    cleave_stats stats = {.size = sizeof stats};
    OK(cleave_wait(rt));
    OK(cleave_runtime_stats(rt, &stats));
    return stats.tasks;
}

static void one_task_adds_up_sixteen_parts_in_order(void **state) {
    enum {
        PARTS = 35
    };
    double values[PARTS], expected = 0;
    for (int i = 0; i < PARTS; i++)
        expected += values[i] = ldexp(i % 2 ? -1. / 3 : 1. / 7, i * i % 41);
    cleave_view x = reals(*state, PARTS, PARTS, values), total = scalar(*state, CLEAVE_FLOAT64);
    int64_t before = tasks_so_far(*state);
    OK(add_up(x, total, false, NULL));
    if (!is_across_ranks(*state)) /* where messages are tasks too */
        assert_int_equal(tasks_so_far(*state) - before, PARTS + 3);
    HOLDS(total, double, expected);
    OK(add_up(REALS(*state, 4, 1, 2, 3, 2), total, false, &CLEAVE_OPTIONS(.any_order = true)));
    HOLDS(total, double, 8);
}

static void a_sum_has_the_same_bits_whatever_the_strides(void **state) {
    enum {
        COUNT = 2001
    };
    random_source source = {1};
    double values[COUNT], pairs[COUNT][2] = {{0}}, sums[3];
    for (int i = 0; i < COUNT; i++)
        pairs[i][0] = values[i] = ldexp((double)random_between(&source, -1000, 1000) / 7, i % 40);
    cleave_view dense = reals(*state, COUNT, 1, values), total = scalar(*state, CLEAVE_FLOAT64);
    cleave_view spread = cleave_index(reals(*state, 2 * (int64_t)COUNT, 1, pairs[0]), "::2");
    for (int i = 0; i < 3; i++) {
        OK(add_up(i < 2 ? dense : spread, total, false, NULL));
        OK(cleave_read(total, &sums[i], sizeof(double)));
        assert_memory_equal(&sums[i], &sums[0], sizeof(double));
    }
}

/* The larger table does not fit in a GPU's shared memory. */
static void points_may_meet_in_tables(void **state) {
    const int64_t points = 1100, sizes[] = {1, 7, 9001};
    for (int s = 0; s < COUNT_OF(sizes); s++) {
        int32_t *expected = calloc((size_t)sizes[s], sizeof *expected);
        double highest[6] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
        int64_t lowest[2] = {INT64_MAX, INT64_MAX};
        for (int64_t i = 0; i < points; i++) {
            int64_t bin = i * i % sizes[s], peak = bin % 2 * 3 + bin % 3;
            expected[bin]++;
            highest[peak] = fmax(highest[peak], (double)(i % 1000));
            lowest[bin % 2] = points - i;
        }
        cleave_view counts = make_vector(*state, CLEAVE_INT32, sizes[s], 1, NULL);
        cleave_view peaks = CLEAVE_NEW(*state, CLEAVE_FLOAT64, CLEAVE_SHAPE(2, 3));
        cleave_view firsts = make_vector(*state, CLEAVE_INT64, 2, 1, NULL);
        OK(tabulate(make_vector(*state, CLEAVE_BOOL, points, 2, NULL), counts, peaks, firsts,
                    NULL));
        check_bytes(counts, expected, (size_t)sizes[s] * sizeof *expected, __FILE__, __LINE__);
        check_bytes(peaks, highest, sizeof highest, __FILE__, __LINE__);
        check_bytes(firsts, lowest, sizeof lowest, __FILE__, __LINE__);
        free(expected);
    }
}

static void axes_past_the_index_space_are_never_cut(void **state) {
    cleave_view cells =
        numbered(*state, (int64_t[]){2, 2, 2}, (cleave_layout){CLEAVE_GRID(2, 2, 2)});
    cleave_view total = scalar(*state, CLEAVE_INT64);
    OK(add_rows(cleave_new_axis(cells, 3), total, NULL));
    HOLDS(total, int64_t, 6 + 2 * 22);
    cleave_view counts = make_vector(*state, CLEAVE_INT32, 2, 1, NULL);
    OK(tabulate(cells, counts, CLEAVE_NEW(*state, CLEAVE_FLOAT64, CLEAVE_SHAPE(2, 3)),
                INTEGERS(*state, 1, 0, 0), NULL));
    HOLDS(counts, int32_t, 1, 1);
}

static void over_has_all_the_lengths_of_its_view(void **state) {
    cleave_view cells =
        CLEAVE_NEW(*state, CLEAVE_BOOL, CLEAVE_SHAPE(2, 3, 5), .layout = {CLEAVE_GRID(2, 2, 2)});
    cleave_view lengths = make_vector(*state, CLEAVE_INT64, 3, 1, NULL);
    OK(measure(cells, lengths, NULL));
    HOLDS(lengths, int64_t, 12, 18, 30);
    OK(measure(cleave_at(cells, 1, 0), lengths, NULL));
    HOLDS(lengths, int64_t, 20, 50, 10);
}

static void an_empty_row_is_a_point_too(void **state) {
    cleave_view total = scalar(*state, CLEAVE_FLOAT64);
    OK(add_one_to_rows(CLEAVE_NEW(*state, CLEAVE_FLOAT64, CLEAVE_SHAPE(3, 0)), total, NULL));
    HOLDS(total, double, 3);
}

static void tasks_share_a_whole_view_only_as_inout(void **state) {
    cleave_view u = REALS(*state, 3, 1, 2, 3), v = REALS(*state, 1, 0, 0, 0);
    cleave_view copy = cleave_new_like(u, NULL);
    OK(reverse(u, v, copy, false, NULL));
    HOLDS(v, double, 3, 2, 1);
    FAILS(reverse(u, v, copy, true, NULL), CLEAVE_ERR_INVALID,
          "argument 'copy': each task would discard what the others wrote");
}

static void elements_and_values_may_be_structs(void **state) {
    const cleave_member members[] = {CLEAVE_MEMBER(particle, position, CLEAVE_FLOAT32),
                                     CLEAVE_MEMBER(particle, charge, CLEAVE_INT32)};
    const cleave_dtype *dtype;
    OK(cleave_dtype_record(members, 2, sizeof(particle), &dtype));
    cleave_view p = make_vector(*state, dtype, 2, 2, (particle[]){{1, 2}, {3, -1}});
    cleave_dtype_release(dtype);
    cleave_view z = make_vector(*state, CLEAVE_COMPLEX128, 2, 1, NULL);
    OK(push(p, z, (particle){0.5f, 9}, NULL));
    HOLDS(p, particle, {2, 2}, {2.5f, -1});
    HOLDS(z, double, 2, 9, 2.5, 9);
    FAILS(push(z, z, (particle){0}, NULL), CLEAVE_ERR_INVALID,
          "argument 'p': it is declared as particle, of 8 bytes, but the view holds complex128");
}

static void the_launcher_names_what_it_refuses(void **state) {
    cleave_view x = REALS(*state, 1, 1, 2, 3), z = reals(*state, 3, 1, NULL);
    FAILS(axpy(z, 1, x, INTEGERS(*state, 1, 1, 2, 3), NULL), CLEAVE_ERR_INVALID,
          "kernel 'axpy': argument 'y': it is declared as double, of 8 bytes, but the view holds "
          "int64");
    FAILS(axpy(z, 1, cleave_rows(x, 0, 2), x, NULL), CLEAVE_ERR_INVALID,
          "argument 'x': its shape (2,) does not match the index space (3,), which is that of 'z'");
    FAILS(axpy(z, 1, cleave_rows(x, 0, 4), x, NULL), CLEAVE_ERR_INDEX, "argument 'x': ");
    FAILS(axpy((cleave_view){0}, 1, x, x, NULL), CLEAVE_ERR_INVALID, "argument 'z': ");
    FAILS(axpy(cleave_rows(x, 0, 2), 1, cleave_rows(x, 1, 3), cleave_rows(z, 0, 2), NULL),
          CLEAVE_ERR_INVALID, "kernel 'axpy'");
    FAILS(axpy(z, 1, x, x, &CLEAVE_OPTIONS(.keep_dims = true)), CLEAVE_ERR_INVALID, "keep_dims");
    FAILS(number_cells(INTEGERS(*state, 1, 1), NULL), CLEAVE_ERR_INVALID,
          "too few axes for the kernel's 3 indices");
    FAILS(number_cells(CLEAVE_NEW(*state, CLEAVE_INT64, CLEAVE_SHAPE(1, 1, 1, 1, 1)), NULL),
          CLEAVE_ERR_INVALID, "the view has 5 dimensions");
    FAILS(add_up(x, cleave_at(x, 0, 1), false, NULL), CLEAVE_ERR_INVALID,
          "argument 'total': a reduction may not overlap argument 'x'");
    HOLDS(x, double, 1, 2, 3);
}

static void cpu_tasks_check_indices(void **state) {
    for (int checks = 0; checks < 2; checks++) {
        cleave_runtime *rt =
            restart_with(state, &CLEAVE_CONFIG(.devices = "emu:2", .check = checks));
        cleave_view u = REALS(rt, 2, 1, 2, 3, 4, 5, 5), v = reals(rt, 6, 2, NULL);
        OK(overstep(v, u, checks ? 4 : 5, NULL));
        FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX,
              checks ? "argument 'u': index (10,) is outside the cells that this task has, (3,) to"
                     : "argument 'u': index (11,) is outside");
        OK(overstep(v, u, 0, NULL));
        FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, "argument 'u': index (6,) is outside");
        OK(axpy(v, 1, u, cleave_new_axis(u, 1), NULL));
        FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX,
              "argument 'y': the view has shape (6, 1), but the kernel gave 1 index");
        OK(add_up(u, v, false, NULL));
        FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, "argument 'total': the view has shape (6,)");
        cleave_view total = scalar(rt, CLEAVE_FLOAT64);
        OK(add_up(u, total, false, NULL));
        OK(axpy(v, 2, u, u, NULL));
        OK(divide(v, total, NULL));
        HOLDS(v, double, 0.15, 0.3, 0.45, 0.6, 0.75, 0.75);
    }
}

static cleave_status double_and_sum(void *context) {
    const cleave_view *views = context;
    CLEAVE_TRY(axpy(views[0], 1, views[0], views[0], NULL));
    return add_up(views[0], views[1], false, NULL);
}

static void a_launcher_takes_options_and_can_be_recorded(void **state) {
    cleave_view x = REALS(*state, 2, 1, 3), total = scalar(*state, CLEAVE_FLOAT64);
    cleave_future *first, *second;
    OK(axpy(x, 1, x, x, &CLEAVE_OPTIONS(.done = &first)));
    OK(add_up(x, total, false, &CLEAVE_OPTIONS(CLEAVE_AFTER(first), .done = &second)));
    OK(cleave_future_wait(second));
    assert_true(cleave_future_ready(first));
    cleave_future_release(first);
    cleave_future_release(second);
    HOLDS(total, double, 8);

    if (is_across_ranks(*state)) /* which cannot record */
        return;
    cleave_recording *recording;
    OK(cleave_record(*state, double_and_sum, (cleave_view[]){x, total}, &recording));
    OK(cleave_replay(recording, 2, NULL));
    cleave_recording_destroy(recording);
    HOLDS(total, double, 64);
}

static cleave_status sum_as_child(const cleave_call *call) {
    const cleave_view *views = call->params;
    return add_up(views[0], views[1], false, NULL);
}

static void a_kernel_can_call_a_launcher(void **state) {
    static const cleave_kernel parent = CLEAVE_KERNEL(.name = "parent", .cpu = sum_as_child);
    if (is_across_ranks(*state)) /* where tasks have no children */
        return;
    cleave_view views[] = {REALS(*state, 2, 1, 2, 3), scalar(*state, CLEAVE_FLOAT64)};
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &parent, .on_host = true, CLEAVE_PARAMS(views),
                                  CLEAVE_ARGS(cleave_for_children(cleave_in(views[0])),
                                              cleave_for_children(cleave_out(views[1])))),
                     NULL));
    HOLDS(views[1], double, 6);
}

static void cleave_launch_takes_the_kernel_too(void **state) {
    double ones[600];
    for (int i = 0; i < COUNT_OF(ones); i++)
        ones[i] = 1;
    cleave_view x = reals(*state, COUNT_OF(ones), 1, ones), total = REALS(*state, 1, 5);
    const add_up_values values = {.adds = true};
    cleave_task task = CLEAVE_TASK(.kernel = &add_up_kernel, CLEAVE_PARAMS(values),
                                   CLEAVE_ARGS(cleave_in(x), cleave_accumulate(total, CLEAVE_SUM)));
    OK(cleave_launch(*state, &task, NULL));
    HOLDS(total, double, 605);
    cleave_task longer = task; /* by an argument that is not the kernel's to write */
    longer.args = (cleave_arg[]){task.args[0], task.args[1], cleave_in(x)};
    longer.arg_count = 3;
    for (int i = 0; i < 2; i++)
        OK(cleave_launch(*state, &longer, NULL));
    HOLDS(total, double, 1805);
    assert_string_equal(add_up_kernel.name, "add_up");
    assert_int_equal(settled_stats(*state).host_fallbacks, 0);
    OK(cleave_submit(*state, &task, NULL));
    FAILS(cleave_wait(*state), CLEAVE_ERR_INVALID, "task 'add_up': it needs cleave_launch");
    task.args = (cleave_arg[]){cleave_in(cleave_new_axis(x, 1)),
                               cleave_accumulate(REALS(*state, 1, 0), CLEAVE_SUM)};
    OK(cleave_launch(*state, &task, NULL));
    FAILS(cleave_wait(*state), CLEAVE_ERR_INVALID, "needs a 1-D leader");
}

SUITE_MAIN(SUITE_TEST(views_may_have_any_strides_and_be_updated_in_place),
           SUITE_TEST(every_point_runs_once_at_its_global_position),
           SUITE_TEST(a_stencil_reaches_into_periodic_halos),
           SUITE_TEST(cuts_may_scale_or_name_other_arguments),
           SUITE_TEST(reductions_overwrite_their_views),
           SUITE_TEST(a_total_can_accumulate_and_feed_the_next_kernel),
           SUITE_TEST(one_task_adds_up_sixteen_parts_in_order),
           SUITE_TEST(a_sum_has_the_same_bits_whatever_the_strides),
           SUITE_TEST(points_may_meet_in_tables),
           SUITE_TEST(axes_past_the_index_space_are_never_cut),
           SUITE_TEST(over_has_all_the_lengths_of_its_view),
           SUITE_TEST(an_empty_row_is_a_point_too),
           SUITE_TEST(tasks_share_a_whole_view_only_as_inout),
           SUITE_TEST(elements_and_values_may_be_structs),
           SUITE_TEST(the_launcher_names_what_it_refuses), SUITE_TEST(cpu_tasks_check_indices),
           SUITE_TEST(a_launcher_takes_options_and_can_be_recorded),
           SUITE_TEST(a_kernel_can_call_a_launcher), SUITE_TEST(cleave_launch_takes_the_kernel_too))
#endif
