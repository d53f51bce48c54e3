/* Descriptions that would mean different things on different devices. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

static cleave_status launch_copy(cleave_arg out, cleave_arg in) {
    affine_params params = {1, 1};
    return cleave_launch(
        cleave_runtime_of(out.view),
        &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_ARGS(out, in), CLEAVE_PARAMS(params)), NULL);
}

static void a_launch_whose_parts_would_meet_is_refused_whole(void **state) {
    for (int64_t parts = 1; parts <= 5; parts++) {
        cleave_view a = make_counting(*state, 4, parts);
        const cleave_arg inputs[] = {cleave_in(cleave_index(a, "::-1")),
                                     cleave_halo(cleave_in(a), 1), cleave_shared(cleave_in(a)),
                                     cleave_accumulate(cleave_rows(a, 0, 1), CLEAVE_SUM)};
        for (int i = 0; i < COUNT_OF(inputs); i++)
            FAILS(launch_copy(cleave_out(a), inputs[i]), CLEAVE_ERR_INVALID,
                  "arguments 0 and 1 of a launch overlap");
        OK(launch_copy(cleave_out(a), cleave_in(a)));
        OK(launch_copy(cleave_out(cleave_index(a, "::2")), cleave_in(cleave_index(a, "::-2"))));
        HOLDS(a, int64_t, 5, 2, 3, 4);
    }
}

static void a_task_cannot_be_sent_to_two_places(void **state) {
    require_private_devices(*state, 2);
    cleave_view a = make_counting(*state, 4, 1);
    cleave_stream *stream;
    OK(cleave_stream_create(*state, 1, &stream));
    cleave_task on_stream = CLEAVE_TASK(.kernel = &idle_kernel, .stream = stream);
    cleave_task by_argument =
        CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_on(1, cleave_in(a))));
    on_stream.devices = by_argument.devices = CLEAVE_ON(0);
    FAILS(cleave_submit(*state, &on_stream, NULL), CLEAVE_ERR_INVALID, "not among its devices");
    FAILS(cleave_submit(*state, &by_argument, NULL), CLEAVE_ERR_INVALID, "not among its devices");
    on_stream.devices |= CLEAVE_ON(1);
    OK(cleave_submit(*state, &on_stream, NULL));
}

static void a_scalar_is_told_from_an_array(void **state) {
    cleave_view a = make_counting(*state, 4, 1);
    FAILS(cleave_assign(cleave_int(1), a, NULL), CLEAVE_ERR_INVALID, "not a scalar");
    FAILS(cleave_scatter(a, cleave_int(1), a, 0, NULL), CLEAVE_ERR_INVALID, "not a scalar");
}

static void reserved_members_must_be_zero(void **state) {
    cleave_view a = make_counting(*state, 4, 2), made;
    for (int i = 0; i < 2; i++) {
        cleave_arg arg = cleave_in(a);
        arg.reserved[i] = 1;
        cleave_task task = CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_in(a), arg));
        FAILS(cleave_submit(*state, &task, NULL), CLEAVE_ERR_UNSUPPORTED, "cleave_arg");
        FAILS(cleave_launch(*state, &task, NULL), CLEAVE_ERR_UNSUPPORTED, "cleave_arg");
    }
    int64_t memory[4];
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(4));
    spec.layout.reserved[0] = 1; /* the others have been given a meaning */
    FAILS(cleave_array_create(*state, &spec, &made), CLEAVE_ERR_UNSUPPORTED, "cleave_layout");
    FAILS(cleave_array_bind(*state, &spec, memory, &made), CLEAVE_ERR_UNSUPPORTED, "cleave_layout");
}

static void a_keyword_that_would_be_ignored_is_refused(void **state) {
    cleave_view a = make_counting(*state, 4, 2), made = {0};
    cleave_group *group;
    FAILS(cleave_copy(&made, a, &CLEAVE_OPTIONS(.descending = true)), CLEAVE_ERR_INVALID,
          "`descending`");
    FAILS(cleave_add(&made, a, a, &CLEAVE_OPTIONS(.keep_dims = true)), CLEAVE_ERR_INVALID,
          "`keep_dims`");
    FAILS(cleave_group_begin(*state, &CLEAVE_OPTIONS(.correction = 1), &group), CLEAVE_ERR_INVALID,
          "`correction`");
    assert_null(made.array);
}

SUITE_MAIN(SUITE_TEST(a_keyword_that_would_be_ignored_is_refused),
           SUITE_TEST(reserved_members_must_be_zero),
           SUITE_TEST(a_launch_whose_parts_would_meet_is_refused_whole),
           SUITE_TEST(a_task_cannot_be_sent_to_two_places),
           SUITE_TEST(a_scalar_is_told_from_an_array))
