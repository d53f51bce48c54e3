/* Reductions and accumulation with a program's own operator. */
#include "tests/support/kernels.h"
#include "tests/support/memory_source.h"
#include "tests/support/operators.h"

#include <stdlib.h>

static const cleave_dtype *matrix_dtype(void) {
    static const cleave_dtype *record;
    const cleave_member members[] = {
        CLEAVE_MEMBER(matrix2, a, CLEAVE_UINT16), CLEAVE_MEMBER(matrix2, b, CLEAVE_UINT16),
        CLEAVE_MEMBER(matrix2, c, CLEAVE_UINT16), CLEAVE_MEMBER(matrix2, d, CLEAVE_UINT16)};
    if (!record)
        OK(cleave_dtype_record(members, COUNT_OF(members), sizeof(matrix2), &record));
    return record;
}

static cleave_reduction matrix_product(cleave_runtime *rt) {
    cleave_reduction op;
    OK(define_matrix2_product(rt, matrix_dtype(), &op));
    return op;
}

static matrix2 serial_product(const matrix2 *all, int64_t count) {
    matrix2 product = {1, 0, 0, 1};
    for (int64_t i = 0; i < count; i++)
        product = matrix2_product(product, all[i]);
    return product;
}

static void matrices_multiply_in_their_order(void **state) {
    const int64_t lengths[] = {0, 1, 2, 16, 17, 257, 4096, 30011};
    matrix2 *all = random_matrices(&(random_source){1}, lengths[COUNT_OF(lengths) - 1]);
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        cleave_view in = make_vector(*state, matrix_dtype(), lengths[i], 7, all), out = {0};
        OK(cleave_reduce(&out, in, matrix_product(*state), CLEAVE_ALL_AXES, NULL));
        HOLDS(out, matrix2, serial_product(all, lengths[i]));
        if (lengths[i] == 0)
            continue;
        cleave_view last = cleave_rows(in, lengths[i] - 1, lengths[i]);
        OK(cleave_reduce(&last, in, matrix_product(*state), 0, &CLEAVE_OPTIONS(.keep_dims = true)));
        HOLDS(last, matrix2, serial_product(all, lengths[i]));
    }
    free(all);
}

static void check_grouping(cleave_view in, unsigned axes) {
    cleave_reduction op;
    cleave_view out = {0};
    int list[CLEAVE_MAX_DIMS], count = 0;
    for (int d = 0; d < in.ndim; d++)
        if (axes >> d & 1)
            list[count++] = d;
    size_t size = (size_t)cleave_count(in) * sizeof(uint64_t);
    uint64_t *values = malloc(size);
    OK(define_tangle(cleave_runtime_of(in), in.dtype, &op));
    OK(cleave_reduce_axes(&out, in, op, list, count, NULL));
    OK(cleave_read(in, values, size));
    size = (size_t)oracle_tangle(&in, values, axes) * sizeof *values;
    check_bytes(out, values, size, __FILE__, __LINE__);
    OK(cleave_array_destroy(out));
    free(values);
}

static void check_every_layout(cleave_runtime *rt) {
    const cleave_array_spec specs[] = {
        CLEAVE_ARRAY(CLEAVE_SHAPE(9001), .layout.block = 1500),
        CLEAVE_ARRAY(CLEAVE_SHAPE(35, 290), .layout.axis = 1),
        CLEAVE_ARRAY(CLEAVE_SHAPE(3001, 2), .fortran_order = true),
        CLEAVE_ARRAY(CLEAVE_SHAPE(19, 33, 18), .layout.tile = {10, 17})};
    for (int i = 0; i < COUNT_OF(specs); i++) {
        cleave_array_spec spec = specs[i];
        cleave_view in;
        spec.dtype = CLEAVE_UINT64;
        OK(cleave_array_create(rt, &spec, &in));
        OK(cleave_random(in, 1, NULL));
        for (unsigned axes = 0; axes < 1u << in.ndim; axes++)
            check_grouping(axes % 2 ? in : cleave_index(in, "::-1"), axes);
        check_grouping(cleave_transpose(in, NULL), ~0u);
        OK(cleave_array_destroy(in));
    }
}

static void the_grouping_depends_on_positions_alone(void **state) {
    check_every_layout(*state);
    cleave_view row = make_counting(*state, 40, 2);
    check_grouping(cleave_broadcast(row, 2, (int64_t[]){300, 40}), 1);
    check_grouping(cleave_at(row, 0, 7), 0);
}

static void a_small_budget_changes_nothing(void **state) {
    check_every_layout(restart_with(state, &CLEAVE_CONFIG(.device_memory = 48 * KIB)));
}

static void an_input_of_many_tasks_keeps_the_grouping(void **state) {
    cleave_view in = make_counting(*state, 1 << 19, 1);
    check_grouping(in, 1);
    check_grouping(cleave_reshape(in, 2, (int64_t[]){-1, 2}), 3);
    check_grouping(cleave_reshape(in, 2, (int64_t[]){32, -1}), 1);
}

static cleave_status multiply_part(const cleave_call *call) {
    for (int64_t i = 0; i < call->args[0].count; i++) {
        matrix2 *partial = cleave_element(&call->args[0], i);
        *partial =
            matrix2_product(*partial, serial_product(call->args[1].data, call->args[1].count));
    }
    return CLEAVE_OK;
}

static void tasks_accumulate_in_their_order_unless_it_commutes(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = multiply_part);
    matrix2 *all = random_matrices(&(random_source){2}, 50), start = all[0];
    cleave_view in = cleave_rows(make_vector(*state, matrix_dtype(), 50, 9, all), 1, 50);
    cleave_view totals =
        make_vector(*state, matrix_dtype(), 3, 1, (matrix2[]){start, start, start});
    cleave_reduction op = matrix_product(*state);
    cleave_arg args[] = {cleave_accumulate(cleave_at(totals, 0, 1), op),
                         cleave_accumulate_any_order(cleave_index(totals, "::-2"), op)};
    for (int i = 0; i < COUNT_OF(args); i++)
        OK(cleave_launch(
            *state, &CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(args[i], cleave_in(in))), NULL));
    matrix2 product = serial_product(all, 50);
    HOLDS(totals, matrix2, product, product, product);
    free(all);
}

static cleave_status reduce_into_first(void *context) {
    cleave_view all = *(cleave_view *)context, first = cleave_at(all, 0, 0);
    cleave_reduction op;
    CLEAVE_TRY(define_tangle(cleave_runtime_of(all), all.dtype, &op));
    return cleave_reduce(&first, all, op, 0, NULL);
}

static cleave_status reduce_in_children(const cleave_call *call) {
    return reduce_into_first(&(cleave_view[]){*(const cleave_view *)call->params});
}

static void replays_and_kernels_reduce_too(void **state) {
    static const cleave_kernel parent = CLEAVE_KERNEL(.cpu = reduce_in_children);
    uint64_t expected = 0, values[40];
    cleave_view all = make_counting(*state, COUNT_OF(values), 2);
    cleave_recording *recording;
    OK(cleave_record(*state, reduce_into_first, &all, &recording));
    OK(cleave_replay(recording, 2, NULL));
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &parent, CLEAVE_PARAMS(all),
                                  CLEAVE_ARGS(cleave_for_children(cleave_inout(all)))),
                     NULL));
    for (int pass = 0; pass < 4; pass++, expected = values[0]) {
        for (int i = 0; i < COUNT_OF(values); i++)
            values[i] = i == 0 ? expected : (uint64_t)i;
        oracle_tangle(&all, values, 1);
    }
    HOLDS(cleave_at(all, 0, 0), uint64_t, expected);
}

static cleave_status fail_to_combine(const cleave_call *call) {
    (void)call;
    return cleave_fail(CLEAVE_ERR_TASK, "overflow");
}

static void a_failing_operator_poisons_the_result(void **state) {
    const cleave_kernel kernel = CLEAVE_KERNEL(.name = "checked sum", .cpu = fail_to_combine);
    cleave_reduction op;
    cleave_view out = {0};
    int64_t value = 0;
    OK(cleave_operator_define(
        *state, &CLEAVE_OPERATOR(.dtype = CLEAVE_INT64, .identity = &value, .combine = &kernel),
        &op));
    OK(cleave_reduce(&out, make_counting(*state, 9, 1), op, 0, NULL));
    FAILS(cleave_read(out, &value, sizeof value), CLEAVE_ERR_TASK, "'checked sum': overflow");
    FAILS(cleave_wait(*state), CLEAVE_ERR_TASK, "overflow");
}

static void definitions_are_checked_shared_and_limited(void **state) {
    cleave_reduction op, first = matrix_product(*state);
    int64_t identity = 0;
    cleave_operator definition = CLEAVE_OPERATOR(.dtype = CLEAVE_INT64, .identity = &identity);
    FAILS(cleave_operator_define(*state, &definition, &op), CLEAVE_ERR_INVALID, "and a kernel");
    definition.combine = &idle_kernel;
    FAILS(cleave_operator_define(NULL, &definition, &op), CLEAVE_ERR_INVALID, "needs a runtime");
    for (; identity < CLEAVE_LAST_DEFINED - CLEAVE_FIRST_DEFINED; identity++)
        OK(cleave_operator_define(*state, &definition, &op));
    assert_int_equal(op, CLEAVE_LAST_DEFINED);
    FAILS(cleave_operator_define(*state, &definition, &op), CLEAVE_ERR_UNSUPPORTED, "at most 1024");
    assert_int_equal(matrix_product(*state), first);
}

static void calls_refuse_an_operator_that_they_cannot_take(void **state) {
    cleave_view in = make_counting(*state, 4, 1), out = {0};
    FAILS(cleave_reduce(&out, in, CLEAVE_FIRST_DEFINED, 0, NULL), CLEAVE_ERR_INVALID,
          "no operator of this runtime");
    cleave_reduction op = matrix_product(*state);
    FAILS(cleave_reduce(&out, in, op, 0, NULL), CLEAVE_ERR_INVALID, "'matrix product' takes");
    FAILS(cleave_submit(
              *state, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_accumulate(in, op))),
              NULL),
          CLEAVE_ERR_INVALID, "'matrix product' takes");
    OK(define_tangle(*state, CLEAVE_INT64, &op));
    FAILS(cleave_groupby(&out, in, op, &CLEAVE_GROUPING(.keys = in, .groups = 4), NULL),
          CLEAVE_ERR_INVALID, "a grouped reduction is");
    FAILS(cleave_scan(&out, in, op, 0, NULL), CLEAVE_ERR_INVALID, "scan");
    memory_source m = {CLEAVE_SOURCE(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2)), (int64_t[]){1, 2}};
    FAILS(cleave_reduce_source(*state, &out, from_memory(&m), NULL, op, 0, NULL),
          CLEAVE_ERR_INVALID, "own operator");
    assert_null(out.array);
}

SUITE_MAIN(SUITE_TEST(matrices_multiply_in_their_order),
           SUITE_TEST(the_grouping_depends_on_positions_alone),
           SUITE_TEST(a_small_budget_changes_nothing),
           SUITE_TEST(an_input_of_many_tasks_keeps_the_grouping),
           SUITE_TEST(tasks_accumulate_in_their_order_unless_it_commutes),
           SUITE_TEST(replays_and_kernels_reduce_too),
           SUITE_TEST(a_failing_operator_poisons_the_result),
           SUITE_TEST(definitions_are_checked_shared_and_limited),
           SUITE_TEST(calls_refuse_an_operator_that_they_cannot_take))
