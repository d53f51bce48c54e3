/* The CPU's choices for an elementwise task: the loop's type, and the order of the walk. */
#include "ops/base/loop_order.h"
#include "ops/elementwise/elementary_runs.h"
#include "ops/elementwise/program_cpu.h"
#include "ops/elementwise/run_plan.h"
#include "tests/unit/grid.h"

#define SAMPLES 2003

static formula_operand array_operand(number_type type, int arg) {
    return (formula_operand){arg, type, number_wide(type)};
}

static void integers_are_computed_at_their_own_width(void **state) {
    (void)state;
    const opcode ops[] = {OP_ADD, OP_MULTIPLY, OP_MINIMUM, OP_AND, OP_WHERE, OP_ABS, OP_COMPARE};
    for (number_type type = NUMBER_BOOL; type <= NUMBER_INT64; type++)
        for (int i = 0; i < COUNT_OF(ops); i++) {
            number_type result = made_type(ops[i], type);
            formula f = {
                ops[i], IS_LESS, number_wide(type),
                result, result,  .operands = {array_operand(type, 1), array_operand(type, 2)}};
            run_plan plan = run_plan_of(&f);
            assert_true(plan.each && plan.takes[FIRST] == type && plan.makes == result);
            static program_runner runner;
            program p;
            program_of_formula(&p, &f, 2);
            program_runner_start(&runner, &p, 1);
            assert_int_equal(runner.list.count, 1);
            assert_int_equal(runner.block_length * number_size(type), sizeof(block_storage));
        }
}

static void a_comparison_widens_only_for_a_scalar_that_needs_it(void **state) {
    (void)state;
    const struct {
        int64_t scalar;
        number_type type;
    } cases[] = {{255, NUMBER_UINT8}, {256, NUMBER_UINT16}, {-1, NUMBER_INT16}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        formula_operand scalar = {0, NUMBER_INT64, NUMBER_INT64, {.i = cases[i].scalar}};
        formula f = {OP_COMPARE,  IS_LESS,     NUMBER_INT64,
                     NUMBER_BOOL, NUMBER_BOOL, {array_operand(NUMBER_UINT8, 1), scalar}};
        assert_int_equal(run_plan_of(&f).takes[SECOND], cases[i].type);
    }
}

static void a_walk_follows_most_of_the_bytes(void **state) {
    (void)state;
    const int64_t shape[] = {500, 600}, c[] = {4800, 8}, fortran[] = {8, 4000}, row[] = {0, 8};
    const struct {
        const int64_t *strides[LOOP_OPERANDS];
        unsigned turned;
        int64_t columns;
    } cases[] = {{{fortran, fortran, fortran}, 0, (int64_t)500 * 600},
                 {{fortran, fortran, row}, 0, 500},
                 {{c, fortran, fortran}, 1u << 0, 500},
                 {{c, c, fortran}, 1u << 2, 600}};
    const loop_operand operands[LOOP_OPERANDS] = {{NULL, 8}, {NULL, 8}, {NULL, 8}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        loop_nest nest;
        loop_order order;
        loop_init(&nest, 2, shape, cases[i].strides);
        loop_order_choose(&order, &nest, operands);
        assert_int_equal(order.turned, cases[i].turned);
        assert_int_equal(order.nest.axis[order.nest.depth - 1].count, cases[i].columns);
        assert_in_range(order.patch_rows * order.patch_columns * 8, 0, 512 * KIB);
    }
}

static void check_widths(opcode op, number_type type, run r) {
    double expected[SAMPLES];
    char *actual = r.out;
    r.out = (char *)expected;
    elementary_run(widest_vectors(), op, type, &r);
    r.out = actual;
    for (vector_width width = NO_VECTORS; width < widest_vectors(); width++) {
        elementary_run(width, op, type, &r);
        for (int64_t at = 0; at < r.count * number_size(type); at += number_size(type)) {
            const double x = number_to_double(type, number_load(type, (char *)expected + at));
            const double y = number_to_double(type, number_load(type, actual + at));
            const double leeway =
                width == NO_VECTORS ? ldexp(fmax(fabs(x), 1), 2 - number_digits(type)) : 0;
            assert_true(x == y || (isnan(x) && isnan(y)) || fabs(x - y) <= leeway);
        }
    }
}

static void every_kind_of_vector_gives_the_same_bits(void **state) {
    (void)state;
    double in[2][SAMPLES], out[SAMPLES];
    for (number_type type = NUMBER_FLOAT32; type <= NUMBER_FLOAT64; type++) {
        for (int i = 0; i < 2 * SAMPLES; i++) {
            const uint64_t bits = scramble((uint64_t)i);
            const double value = ldexp((double)(int64_t)bits, (int)(bits % (i % 3 ? 8 : 130)) - 67);
            number_store(type, (char *)in[i % 2] + i / 2 * number_size(type), NUMBER_FLOAT64,
                         (number){.d = value});
        }
        for (opcode op = 0; op < OP_COUNT; op++)
            if (is_elementary(op))
                check_widths(op, type, (run){(char *)out, {(char *)in[0], (char *)in[1]}, SAMPLES});
    }
}

UNIT_MAIN(cmocka_unit_test(every_kind_of_vector_gives_the_same_bits),
          cmocka_unit_test(integers_are_computed_at_their_own_width),
          cmocka_unit_test(a_comparison_widens_only_for_a_scalar_that_needs_it),
          cmocka_unit_test(a_walk_follows_most_of_the_bytes))
