/* Scatter with operators, several indices, repeat and histograms, at sizes that reach each way of
 * doing them; and from kernels and replays. tests/app has the comparisons with NumPy. */
#include "ops/index/fold.h"
#include "tests/support/harness.h"

#include <stdlib.h>

#define TERMS 2500

/* Runs of equal rows are longer than a GPU's window with 2 rows, and short with many. */
static void fold_and_compare(cleave_runtime *rt, random_source *r, fold_rule rule, int64_t rows) {
    const int64_t size = number_size(rule.type);
    const cleave_dtype *dtype = number_dtype(rule.type);
    char *serial = malloc((size_t)((rows + TERMS) * size)), *terms = serial + rows * size;
    int32_t chosen[TERMS];
    for (int64_t i = 0; i < rows + TERMS; i++) {
        number n = {.u = random_bits(r) | (rule.op == CLEAVE_PROD)};
        if (!has_only_bits(rule.type))
            n.z = (complex128){1 + (double)(n.u % 201) / 4096 - 0.025, (double)(n.u % 7) / 64};
        number_store(rule.type, serial + i * size,
                     has_only_bits(rule.type) ? NUMBER_UINT64 : NUMBER_COMPLEX128, n);
    }
    cleave_view data = make_vector(rt, dtype, rows, 2, serial);
    cleave_view values = make_vector(rt, dtype, TERMS, 1, terms);
    for (int64_t i = 0; i < TERMS; i++) {
        chosen[i] = random_one_in(r, 9) ? (int32_t)random_between(r, 0, rows - 1) : 1;
        element_fold(rule.op, rule.type, serial + chosen[i] * size, terms + i * size);
    }
    cleave_view index = make_vector(rt, CLEAVE_INT32, TERMS, 1, chosen);
    OK(cleave_scatter_reduce(data, index, values, rule.op, 0, NULL));
    check_bytes(data, serial, (size_t)(rows * size), __FILE__, __LINE__);
    free(serial);
}

static void every_kind_of_fold(void **state) {
    static const fold_rule rules[] = {
        {CLEAVE_MIN, NUMBER_INT64},      {CLEAVE_MAX, NUMBER_UINT32},
        {CLEAVE_MAX, NUMBER_INT32},      {CLEAVE_XOR, NUMBER_UINT64},
        {CLEAVE_AND, NUMBER_INT32},      {CLEAVE_OR, NUMBER_INT64},
        {CLEAVE_PROD, NUMBER_INT32},     {CLEAVE_MIN, NUMBER_INT8},
        {CLEAVE_MAX, NUMBER_FLOAT16},    {CLEAVE_MIN, NUMBER_FLOAT64},
        {CLEAVE_PROD, NUMBER_COMPLEX64}, {CLEAVE_MAX, NUMBER_COMPLEX128}};
    random_source r = {1};
    for (int i = 0; i < COUNT_OF(rules); i++) {
        fold_and_compare(*state, &r, rules[i], 2);
        if (rule_is_atomic(rules[i]))
            fold_and_compare(*state, &r, rules[i], 1500);
    }
}

static void tallies_write_nothing_after_a_bad_index(void **state) {
    int64_t chosen[100] = {[70] = -3, [90] = 2};
    cleave_view data = INTEGERS(*state, 1, 5, 6);
    cleave_view index = make_vector(*state, CLEAVE_INT64, COUNT_OF(chosen), 2, chosen);
    OK(cleave_scatter_reduce(data, index, cleave_int(1), CLEAVE_MIN, 0, NULL));
    FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, "index -3 at position 70");
    OK(cleave_clear_failure(data, NULL));
    HOLDS(data, int64_t, 5, 6);
}

static cleave_status take_from_rows(void *context) {
    cleave_view *views = context;
    return cleave_take_along_axis(&views[0], views[1], views[2], 1, NULL);
}

static void rows_are_read_where_they_lie(void **state) {
    cleave_view views[3];
    for (int i = 0; i < COUNT_OF(views); i++)
        OK(cleave_array_create(
            *state, &CLEAVE_ARRAY(.dtype = CLEAVE_INT16, CLEAVE_SHAPE(3, 2), .layout.parts = 3),
            &views[i]));
    OK(cleave_write(views[1], (int16_t[]){1, 2, 3, 4, 5, 6}, 6 * sizeof(int16_t)));
    OK(cleave_write(views[2], (int16_t[]){1, 0, -1, 1, -2, 1}, 6 * sizeof(int16_t)));
    cleave_recording *recording;
    OK(cleave_record(*state, take_from_rows, views, &recording));
    HOLDS(views[0], int16_t, 2, 1, 4, 4, 5, 6);
    OK(cleave_write(views[2], (int16_t[]){1, 0, 0, -3, 2, 1}, 6 * sizeof(int16_t)));
    OK(cleave_replay(recording, 1, NULL));
    FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, "index -3 at position 3");
}

/* Several strips, and a count that fills several windows. Counting the result gives them back. */
static void bincount_undoes_repeat(void **state) {
    int64_t given[TERMS];
    for (int64_t i = 0; i < TERMS; i++)
        given[i] = i == 1500 ? 70000 : i % 5 * (i < 2100);
    cleave_view counts = make_vector(*state, CLEAVE_INT64, TERMS, 1, given);
    cleave_view repeated = {0}, found = {0}, single = {0}, binned = {0};
    OK(cleave_repeat(&repeated, make_counting(*state, TERMS, 1), counts, 0, NULL));
    OK(cleave_bincount(&found, repeated, NULL, TERMS, NULL));
    check_bytes(found, given, sizeof given, __FILE__, __LINE__);
    OK(cleave_cast(&single, cleave_rows(repeated, 0, 5000), CLEAVE_FLOAT32, NULL));
    OK(cleave_histogram(&binned, NULL, single, NULL, cleave_int(3), (double[]){0, 1500}, NULL));
    HOLDS(binned, int64_t, 1000, 1000, 3000);
}

/* Each pass rotates the counts, which keeps their sum. */
typedef struct loop_arrays {
    cleave_view counts, repeated, found, totals, turn;
} loop_arrays;

static cleave_status one_pass(void *context) {
    loop_arrays a = *(const loop_arrays *)context;
    cleave_view row = cleave_new_axis(a.counts, 0), turn = cleave_new_axis(a.turn, 0);
    CLEAVE_TRY(cleave_take_along_axis(&row, row, turn, 1, NULL));
    CLEAVE_TRY(cleave_repeat(&a.repeated, a.turn, a.counts, 0, NULL));
    CLEAVE_TRY(cleave_bincount(&a.found, a.repeated, NULL, 0, NULL));
    CLEAVE_TRY(cleave_scatter_reduce(a.totals, a.turn, a.found, CLEAVE_PROD, 0, NULL));
    return cleave_histogram(&a.found, NULL, a.repeated, NULL, cleave_int(3), NULL, NULL);
}

static loop_arrays make_loop_arrays(cleave_runtime *rt) {
    return (loop_arrays){INTEGERS(rt, 2, 1, 2, 3), make_counting(rt, 6, 2), make_counting(rt, 3, 1),
                         INTEGERS(rt, 3, 1, 1, 1), INTEGERS(rt, 1, 1, 2, 0)};
}

static void replayed(void **state) {
    loop_arrays a = make_loop_arrays(*state);
    cleave_recording *recording;
    OK(cleave_record(*state, one_pass, &a, &recording));
    OK(cleave_replay(recording, 1, NULL));
    HOLDS(a.repeated, int64_t, 1, 1, 1, 2, 0, 0);
    HOLDS(a.found, int64_t, 2, 3, 1);
    HOLDS(a.totals, int64_t, 3, 2, 6);
}

static cleave_status pass_in_a_kernel(const cleave_call *call) {
    loop_arrays a = *(const loop_arrays *)call->params;
    return one_pass(&a);
}

static void from_a_kernel(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "pass", .cpu = pass_in_a_kernel);
    loop_arrays a = make_loop_arrays(*state);
    const cleave_view all[] = {a.counts, a.repeated, a.found, a.totals, a.turn};
    cleave_arg args[COUNT_OF(all)];
    for (int i = 0; i < COUNT_OF(all); i++)
        args[i] = cleave_for_children(cleave_inout(all[i]));
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &kernel, .on_host = true, .args = args,
                                  .arg_count = COUNT_OF(args), CLEAVE_PARAMS(a)),
                     NULL));
    HOLDS(a.found, int64_t, 1, 2, 3);
    HOLDS(a.totals, int64_t, 3, 1, 2);
}

SUITE_MAIN(SUITE_TEST(every_kind_of_fold), SUITE_TEST(tallies_write_nothing_after_a_bad_index),
           SUITE_TEST(rows_are_read_where_they_lie), SUITE_TEST(bincount_undoes_repeat),
           SUITE_TEST(replayed), SUITE_TEST(from_a_kernel))
