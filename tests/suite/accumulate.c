/* Arguments into which tasks reduce. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <math.h>

static const cleave_reduction operators[] = {CLEAVE_SUM, CLEAVE_PROD, CLEAVE_MIN, CLEAVE_MAX};

/* Each part of 0, 1, ..., 15 gives (its first + 1, its second + 1). */
static void a_launch_combines_every_part(void **state) {
    cleave_runtime *rt = *state;
    const int64_t expected[][2] = {{69, 77}, {5 * 2027025L, 5 * 10321920L}, {1, 2}, {15, 16}};
    cleave_view values = make_counting(rt, 16, 8);
    affine_params plus_one = {1, 1};
    for (int i = 0; i < 2 * COUNT_OF(operators); i++) {
        cleave_view total = make_vector(rt, CLEAVE_INT64, 2, 0, (int64_t[]){5, 5});
        cleave_arg arg = i % 2 ? cleave_accumulate_any_order(total, operators[i / 2])
                               : cleave_accumulate(total, operators[i / 2]);
        OK(cleave_launch(rt,
                         &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(plus_one),
                                      CLEAVE_ARGS(arg, cleave_in(values))),
                         NULL));
        check_bytes(total, expected[i / 2], sizeof expected[0], __FILE__, __LINE__);
    }
}

static void accumulate_nothing(cleave_view view) {
    for (int i = 0; i < COUNT_OF(operators); i++)
        OK(cleave_submit(cleave_runtime_of(view),
                         &CLEAVE_TASK(.kernel = &idle_kernel,
                                      CLEAVE_ARGS(cleave_accumulate(view, operators[i]))),
                         NULL));
}

static void an_untouched_partial_changes_nothing(void **state) {
    cleave_view bytes = make_vector(*state, CLEAVE_INT8, 3, 0, (int8_t[]){-128, 0, 127});
    cleave_view sizes = make_vector(*state, CLEAVE_UINT32, 2, 0, (uint32_t[]){0, UINT32_MAX});
    cleave_view truths = make_vector(*state, CLEAVE_BOOL, 2, 0, (uint8_t[]){0, 1});
    cleave_view floats =
        make_vector(*state, CLEAVE_FLOAT32, 4, 0, (float[]){-0.0f, 0, INFINITY, -INFINITY});
    accumulate_nothing(bytes);
    accumulate_nothing(sizes);
    accumulate_nothing(truths);
    accumulate_nothing(cleave_index(floats, "::-1"));
    HOLDS(bytes, int8_t, -128, 0, 127);
    HOLDS(sizes, uint32_t, 0, UINT32_MAX);
    HOLDS(truths, uint8_t, 0, 1);
    HOLDS(floats, float, -0.0f, 0, INFINITY, -INFINITY);
}

static cleave_status give_term(const cleave_call *call) {
    *(double *)call->args[0].data = *(const double *)call->params;
    return CLEAVE_OK;
}

/* The first task is held up until the others have run, and is still added first. */
static void tasks_run_concurrently_and_combine_in_order(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = give_term);
    const double terms[] = {1e16, 1, 1, -1e16, 1};
    cleave_view total = make_vector(*state, CLEAVE_FLOAT64, 1, 0, &(double){0});
    cleave_view late = make_counting(*state, 1, 1), ran = make_counting(*state, 5, 1);
    const cleave_buffer *held, *others;
    OK(cleave_acquire(late, CLEAVE_OUT, &held));
    for (int i = 0; i < COUNT_OF(terms); i++) {
        cleave_arg args[] = {cleave_accumulate(total, CLEAVE_SUM),
                             cleave_inout(cleave_at(ran, 0, i)), cleave_in(late)};
        OK(cleave_submit(*state,
                         &CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(terms[i]), .args = args,
                                      .arg_count = i == 0 ? 3 : 2),
                         NULL));
    }
    OK(cleave_acquire(cleave_rows(ran, 1, 5), CLEAVE_IN, &others));
    cleave_release(others);
    cleave_release(held);
    HOLDS(total, double, 1);
}

/* The parts give 1 and 2, 3 and 4, and 5 and 6. */
static void bits_accumulate_too(void **state) {
    const cleave_reduction bitwise[] = {CLEAVE_AND, CLEAVE_OR, CLEAVE_XOR};
    const int64_t expected[][2] = {{1, 0}, {15, 15}, {14, 9}};
    cleave_view values = make_counting(*state, 6, 3);
    affine_params plus_one = {1, 1};
    for (int i = 0; i < COUNT_OF(bitwise); i++) {
        cleave_view total = INTEGERS(*state, 0, 9, 9);
        cleave_view truths = make_vector(*state, CLEAVE_BOOL, 2, 0, (uint8_t[]){0, 1});
        cleave_arg arg = cleave_accumulate_any_order(total, bitwise[i]);
        OK(cleave_launch(*state,
                         &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(plus_one),
                                      CLEAVE_ARGS(arg, cleave_in(values))),
                         NULL));
        check_bytes(total, expected[i], sizeof expected[0], __FILE__, __LINE__);
        arg = cleave_accumulate(truths, bitwise[i]);
        OK(cleave_submit(*state, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(arg)), NULL));
        HOLDS(truths, uint8_t, 0, 1);
    }
    cleave_arg floats =
        cleave_accumulate(make_vector(*state, CLEAVE_FLOAT32, 1, 0, NULL), CLEAVE_OR);
    FAILS(cleave_submit(*state, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(floats)), NULL),
          CLEAVE_ERR_UNSUPPORTED, "cannot accumulate float32");
}

static void other_operators_are_refused(void **state) {
    cleave_view total = make_counting(*state, 1, 1);
    for (cleave_reduction op = CLEAVE_MEAN; op <= CLEAVE_NORM; op++)
        if (op < CLEAVE_AND || op > CLEAVE_XOR)
            FAILS(cleave_submit(*state,
                                &CLEAVE_TASK(.kernel = &idle_kernel,
                                             CLEAVE_ARGS(cleave_accumulate(total, op))),
                                NULL),
                  CLEAVE_ERR_INVALID, "sum, product, minimum or maximum");
}

SUITE_MAIN(SUITE_TEST(a_launch_combines_every_part),
           SUITE_TEST(an_untouched_partial_changes_nothing),
           SUITE_TEST(tasks_run_concurrently_and_combine_in_order), SUITE_TEST(bits_accumulate_too),
           SUITE_TEST(other_operators_are_refused))
