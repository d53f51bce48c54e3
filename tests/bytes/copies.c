/* The bytes of assignments, elementwise operations, fills and launches with halos. */
#include "core/shape.h"
#include "tests/bytes/bytes.h"
#include "tests/support/kernels.h"

#include <stdlib.h>
#include <string.h>

#define ITEM ((int64_t)sizeof(int64_t))

typedef struct extents {
    int ndim;
    int64_t shape[3], count;
} extents;

/* Of about 10,000 to 30,000 elements, with lengths that have divisors for reshapes. */
static extents draw_extents(trial *t, int ndim) {
    static const int64_t least[] = {0, 100, 50, 11}, most[] = {0, 300, 90, 16};
    extents e = {ndim};
    for (int d = 0; d < ndim; d++)
        e.shape[d] = random_between(&t->random, least[ndim], most[ndim]) * (ndim == 1 ? 100 : 2);
    e.count = shape_count(ndim, e.shape);
    return e;
}

/* A third of the trials have room for a quarter to one and a half of each device's share. */
static void start(trial *t, int64_t bytes) {
    int64_t budget = bytes / t->device_count * random_between(&t->random, 1, 6) / 4;
    trial_start(t, random_one_in(&t->random, 3) ? budget : 0);
}

static int64_t *random_values(trial *t, int64_t count) {
    int64_t *values = malloc((size_t)(count * ITEM));
    for (int64_t i = 0; i < count; i++)
        values[i] = random_between(&t->random, -1000000, 1000000);
    return values;
}

/* Of the elements of `in` that are at home elsewhere than their places in `out`. */
static int64_t bytes_apart(const trial *t, cleave_view out, cleave_view in) {
    int8_t *to = trial_homes(t, out), *from = trial_homes(t, in);
    int64_t apart = 0;
    for (int64_t i = cleave_count(out) - 1; i >= 0; i--)
        apart += to[i] != from[i];
    free(to);
    free(from);
    return apart * ITEM;
}

static int64_t array_bytes(const trial *t) {
    int64_t bytes = 0;
    for (int i = 0; i < t->array_count; i++)
        bytes += cleave_count(t->arrays[i].whole) * ITEM;
    return bytes;
}

/* Without a budget, the step's bytes include those that bring its result home. With one, what does
 * not fit must pass through the host, and making room may displace all that was there. */
static void bound_step(trial *t, cleave_view out, int64_t before, int64_t apart, int64_t touched) {
    if (t->budget == 0) {
        trial_send_home(t, out);
        trial_bound(trial_moved(t) - before, apart, 4, touched / 4);
        return;
    }
    int64_t room = min64(t->budget * t->device_count, array_bytes(t));
    trial_bound(trial_moved(t) - before, apart + max64(touched - room, 0), 4,
                2 * room + touched / 4);
}

BYTES_PROPERTY(an_assignment_moves_what_is_at_home_elsewhere, 60) {
    extents e = draw_extents(t, (int)random_between(&t->random, 1, 3));
    int64_t *values = random_values(t, e.count);
    start(t, 2 * e.count * ITEM);
    cleave_view out = trial_view(t, CLEAVE_INT64, e.ndim, e.shape, NULL);
    cleave_view in = trial_view(t, CLEAVE_INT64, e.ndim, e.shape, values);
    int64_t before = trial_moved(t);
    OK(cleave_assign(out, in, NULL));
    bound_step(t, out, before, bytes_apart(t, out, in), 2 * e.count * ITEM);
    check_bytes(out, values, (size_t)(e.count * ITEM), __FILE__, __LINE__);
    free(values);
}

BYTES_PROPERTY(a_sum_of_two_views_moves_what_is_at_home_elsewhere, 40) {
    extents e = draw_extents(t, (int)random_between(&t->random, 1, 3));
    int64_t *left = random_values(t, e.count), *right = random_values(t, e.count);
    start(t, 3 * e.count * ITEM);
    cleave_view a = trial_view(t, CLEAVE_INT64, e.ndim, e.shape, left);
    cleave_view b = trial_view(t, CLEAVE_INT64, e.ndim, e.shape, right);
    cleave_view out =
        random_one_in(&t->random, 3) ? a : trial_view(t, CLEAVE_INT64, e.ndim, e.shape, NULL);
    int64_t before = trial_moved(t);
    OK(cleave_add(&out, a, b, NULL));
    bound_step(t, out, before, bytes_apart(t, out, a) + bytes_apart(t, out, b), 3 * e.count * ITEM);
    for (int64_t i = 0; i < e.count; i++)
        left[i] += right[i];
    check_bytes(out, left, (size_t)(e.count * ITEM), __FILE__, __LINE__);
    free(left);
    free(right);
}

BYTES_PROPERTY(clip_fetches_each_of_its_three_operands_once, 5) {
    extents e = draw_extents(t, (int)random_between(&t->random, 1, 3));
    int64_t *values[3], apart = 0;
    cleave_view in[3];
    trial_start(t, 0);
    cleave_view out = trial_view(t, CLEAVE_INT64, e.ndim, e.shape, NULL);
    for (int k = 0; k < 3; k++) {
        values[k] = random_values(t, e.count);
        in[k] = trial_view(t, CLEAVE_INT64, e.ndim, e.shape, values[k]);
        apart += bytes_apart(t, out, in[k]);
    }
    int64_t before = trial_moved(t);
    OK(cleave_clip(&out, in[0], in[1], in[2], NULL));
    bound_step(t, out, before, apart, 4 * e.count * ITEM);
    for (int64_t i = 0; i < e.count; i++)
        values[0][i] = min64(max64(values[0][i], values[1][i]), values[2][i]);
    check_bytes(out, values[0], (size_t)(e.count * ITEM), __FILE__, __LINE__);
    for (int k = 0; k < 3; k++)
        free(values[k]);
}

/* However often the text names it. */
BYTES_PROPERTY(an_expression_moves_each_view_once, 12) {
    static const char *const names[] = {"a", "b", "c", "d"};
    extents e = draw_extents(t, (int)random_between(&t->random, 1, 3));
    const int64_t touched = (1 + COUNT_OF(names)) * e.count * ITEM;
    start(t, touched);
    cleave_view out = trial_view(t, CLEAVE_INT64, e.ndim, e.shape, NULL);
    cleave_variable variables[COUNT_OF(names)];
    int64_t *values = random_values(t, e.count), apart = 0;
    for (int k = 0; k < COUNT_OF(names); k++) {
        variables[k] =
            (cleave_variable){names[k], trial_view(t, CLEAVE_INT64, e.ndim, e.shape, values)};
        apart += bytes_apart(t, out, variables[k].view);
    }
    int64_t before = trial_moved(t);
    OK(cleave_eval(&out, "(a + b) * (c - d) + (a ^ b ^ c)", variables, COUNT_OF(names), NULL));
    bound_step(t, out, before, apart, touched);
    check_bytes(out, values, (size_t)(e.count * ITEM), __FILE__, __LINE__);
    free(values);
}

/* A plane goes once to each other device that has one of its repeats. */
BYTES_PROPERTY(a_broadcast_view_goes_once_to_each_device, 20) {
    extents e = draw_extents(t, 2);
    int64_t *values = random_values(t, e.count), shape[] = {3, e.shape[0], e.shape[1]}, copies = 0;
    trial_start(t, 0);
    cleave_view in = trial_view(t, CLEAVE_INT64, 2, e.shape, values);
    cleave_view out = trial_array(t, CLEAVE_INT64, 3, shape, NULL);
    int8_t *to = trial_homes(t, out), *from = trial_homes(t, in);
    for (int64_t i = 0; i < e.count; i++) {
        cleave_devices readers = 0;
        for (int64_t repeat = 0; repeat < shape[0]; repeat++)
            readers |= CLEAVE_ON(to[repeat * e.count + i]);
        copies += __builtin_popcountll(readers & ~CLEAVE_ON(from[i]));
    }
    int64_t before = trial_moved(t);
    OK(cleave_assign(out, in, NULL));
    bound_step(t, out, before, copies * ITEM, (1 + shape[0]) * e.count * ITEM);
    for (int64_t repeat = 0; repeat < shape[0]; repeat++)
        check_bytes(cleave_at(out, 0, repeat), values, (size_t)(e.count * ITEM), __FILE__,
                    __LINE__);
    free(to);
    free(from);
    free(values);
}

BYTES_PROPERTY(work_on_one_view_moves_nothing_between_devices, 40) {
    extents e = draw_extents(t, (int)random_between(&t->random, 1, 3));
    int64_t *values = random_values(t, e.count), kind = random_between(&t->random, 0, 2);
    start(t, e.count * ITEM);
    cleave_view view = trial_view(t, CLEAVE_INT64, e.ndim, e.shape, values);
    int64_t before = trial_moved(t);
    if (kind == 0)
        OK(cleave_assign(view, cleave_int(7), NULL));
    else if (kind == 1)
        OK(cleave_iota(view, cleave_int(0), cleave_int(1), NULL));
    else
        OK(cleave_add(&view, view, cleave_int(1), NULL));
    if (t->budget == 0)
        trial_bound(trial_moved(t) - before, 0, 1, 0);
    else
        bound_step(t, view, before, 0, e.count * ITEM);
    for (int64_t i = 0; i < e.count; i++)
        values[i] = kind == 0 ? 7 : kind == 1 ? i : values[i] + 1;
    check_bytes(view, values, (size_t)(e.count * ITEM), __FILE__, __LINE__);
    free(values);
}

/* Each element goes once to every other device that has a place within `width` of it. */
static int64_t halo_bytes(const trial *t, cleave_view out, cleave_view in, int64_t width) {
    int8_t *to = trial_homes(t, out), *from = trial_homes(t, in);
    int64_t rows = out.shape[0], columns = out.shape[1], copies = 0;
    for (int64_t i = 0; i < rows * columns; i++) {
        cleave_devices readers = 0;
        for (int64_t r = max64(i / columns - width, 0); r <= min64(i / columns + width, rows - 1);
             r++)
            for (int64_t c = max64(i % columns - width, 0);
                 c <= min64(i % columns + width, columns - 1); c++)
                readers |= CLEAVE_ON(to[r * columns + c]);
        copies += __builtin_popcountll(readers & ~CLEAVE_ON(from[i]));
    }
    free(to);
    free(from);
    return copies * ITEM;
}

BYTES_PROPERTY(a_launch_moves_each_halo_once_to_each_device, 40) {
    extents e = draw_extents(t, 2);
    int64_t width = random_between(&t->random, 0, 2);
    trial_start(t, 0);
    cleave_view out = trial_array(t, CLEAVE_INT64, 2, e.shape, NULL);
    cleave_view in = trial_array(t, CLEAVE_INT64, 2, e.shape, NULL);
    int64_t before = trial_moved(t);
    OK(cleave_launch(t->runtime,
                     &CLEAVE_TASK(.kernel = &idle_kernel,
                                  CLEAVE_ARGS(cleave_out(out), cleave_halo(cleave_in(in), width))),
                     NULL));
    trial_bound(trial_moved(t) - before, halo_bytes(t, out, in, width), 1.1, 0);
}

BYTES_PROPERTY(reading_a_view_moves_just_its_elements, 20) {
    int64_t shape[] = {random_between(&t->random, 20, 120), random_between(&t->random, 20, 120)};
    size_t size = (size_t)(shape[0] * shape[1]) * sizeof(int32_t);
    void *values = malloc(size);
    random_fill(&t->random, values, size);
    trial_start(t, 0);
    cleave_view view = trial_view(t, CLEAVE_INT32, 2, shape, values);
    int64_t before = trial_moved(t);
    check_bytes(view, values, size, __FILE__, __LINE__);
    trial_bound(trial_moved(t) - before, (int64_t)size, 1, 0);
    free(values);
}
