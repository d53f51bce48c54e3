/* The bytes of joining, tiling, rolling and taking differences, into new arrays. */
#include "tests/bytes/bytes.h"

#define ITEM ((int64_t)sizeof(int64_t))

static cleave_view matrix_split_along(trial *t, int axis, int64_t rows, int64_t columns) {
    return trial_laid_out(t,
                          &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(rows, columns),
                                        .fortran_order = random_one_in(&t->random, 2),
                                        .layout.axis = axis),
                          NULL);
}

static int any_axis(trial *t) {
    return (int)random_between(&t->random, 0, 1);
}

/* Whatever is not at home in a new result would move here. */
static int64_t moved_once_home(trial *t, cleave_view made) {
    OK(cleave_update_device(made, NULL));
    return trial_moved(t);
}

BYTES_PROPERTY(joining_and_tiling_leave_every_element_on_its_device, 16) {
    int64_t rows = random_between(&t->random, 20, 90), columns = random_between(&t->random, 20, 90);
    int split = any_axis(t);
    trial_start(t, 0);
    cleave_view a = matrix_split_along(t, split, rows, columns);
    cleave_view b = matrix_split_along(t, split, rows, columns), made[3] = {{0}};
    int64_t before = trial_moved(t);
    OK(cleave_concat(&made[0], CLEAVE_VIEWS(a, b), any_axis(t), NULL));
    OK(cleave_stack(&made[1], CLEAVE_VIEWS(a, b, a), (int)random_between(&t->random, 0, 2), NULL));
    OK(cleave_tile(&made[2], a, (int64_t[]){1 + any_axis(t), 3}, 2, NULL));
    for (int i = 0; i < COUNT_OF(made); i++)
        trial_bound(moved_once_home(t, made[i]) - before, 0, 1, 0);
}

BYTES_PROPERTY(a_roll_and_a_difference_move_the_edges_alone, 16) {
    int64_t side = random_between(&t->random, 60, 120), width = random_between(&t->random, 1, 3);
    int split = any_axis(t), axis = any_axis(t);
    trial_start(t, 0);
    cleave_view in = matrix_split_along(t, split, side, side), rolled = {0}, differences = {0};
    int64_t edge = axis == split ? width * side * ITEM : 0, before = trial_moved(t);
    OK(cleave_roll(&rolled, in, random_one_in(&t->random, 2) ? width : -width, axis, NULL));
    trial_bound(moved_once_home(t, rolled) - before, t->device_count * edge, 1, 0);
    trial_send_home(t, in);
    before = trial_moved(t);
    OK(cleave_diff(&differences, in, width, axis, NULL));
    trial_bound(moved_once_home(t, differences) - before, (t->device_count - 1) * edge, 1, 0);
}

/* Each device is sent the numbers of the axis that is not split, and a seed. */
BYTES_PROPERTY(triangles_and_generated_values_move_no_element, 8) {
    int64_t side = random_between(&t->random, 60, 120);
    trial_start(t, 0);
    cleave_view matrix = matrix_split_along(t, any_axis(t), side, side), lower = {0};
    cleave_view seed = trial_array(t, CLEAVE_INT64, 1, (int64_t[]){1}, NULL);
    int64_t before = trial_moved(t);
    OK(cleave_linspace(matrix, cleave_int(0), cleave_int(9), NULL));
    OK(cleave_random(matrix, 0, &CLEAVE_OPTIONS(.seed_array = &seed)));
    trial_bound(trial_moved(t) - before, (t->device_count - 1) * ITEM, 1, 0);
    before = trial_moved(t);
    OK(cleave_tril(&lower, matrix, 0, NULL));
    OK(cleave_eye(matrix, 0, NULL));
    trial_bound(moved_once_home(t, lower) - before,
                2 * side * (t->device_count - 1) * (int64_t)sizeof(int32_t), 1, 0);
}
