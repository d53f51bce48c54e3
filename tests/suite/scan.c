/* Scans and segmented reductions: their bits in every layout, their limits and their refusals. */
#include "core/shape.h"
#include "ops/base/number.h"
#include "tests/support/harness.h"
#include "tests/support/scan_oracle.h"

#include <stdlib.h>

typedef struct problem {
    number_type type;
    cleave_reduction op;
    int axis, ndim;
    int64_t shape[3];
    cleave_layout layout;
    bool is_fortran;
} problem;

/* Floats of both signs whose sums round, and whose products stay near 1. */
static void *draw_values(random_source *r, const problem *p) {
    int64_t count = shape_count(p->ndim, p->shape), size = number_size(p->type);
    char *values = malloc((size_t)(count * size) + 1);
    random_fill(r, values, (size_t)(count * size));
    for (int64_t i = 0; i < count && p->type >= NUMBER_FLOAT16; i++) {
        double x = (double)random_between(r, -999999, 999999) / 999983;
        double y = (double)random_between(r, -999999, 999999) / 999983;
        number n = {.z = {p->op == CLEAVE_PROD ? 1 + x / 64 : x * 100, y / 64}};
        number_store(p->type, values + i * size, NUMBER_COMPLEX128, n);
    }
    for (int64_t i = 0; i < count && p->type < NUMBER_FLOAT16 && p->op == CLEAVE_PROD; i++)
        values[i * size] |= 1;
    return values;
}

static cleave_view make_input(cleave_runtime *rt, const problem *p, const void *values) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = number_dtype(p->type), .ndim = p->ndim,
                                          .fortran_order = p->is_fortran, .layout = p->layout);
    memcpy(spec.shape, p->shape, sizeof p->shape);
    cleave_view in;
    OK(cleave_array_create(rt, &spec, &in));
    OK(cleave_write(in, values, (size_t)(cleave_count(in) * number_size(p->type))));
    return in;
}

static void check_and_destroy(cleave_view out, char *expected, size_t size) {
    check_bytes(out, expected, size, __FILE__, __LINE__);
    OK(cleave_array_destroy(out));
    free(expected);
}

/* Segments of one typical length, among which are empty ones and some very long ones. */
static int64_t draw_offsets(random_source *r, int64_t length, int64_t *offsets, int64_t most) {
    int64_t typical = (int64_t)1 << random_between(r, 0, 11), count = 0;
    offsets[0] = random_one_in(r, 3) ? random_between(r, 0, length) : 0;
    for (; count < most && !(offsets[count] == length && random_one_in(r, 3)); count++) {
        int64_t longest = random_one_in(r, 4)                      ? 0
                          : random_one_in(r, length / typical + 1) ? length
                                                                   : typical;
        offsets[count + 1] = min64(offsets[count] + random_between(r, 0, longest), length);
    }
    return count;
}

static void check_segments(cleave_view in, const void *values, const problem *p,
                           const int64_t *offsets, int64_t count, const cleave_dtype *dtype) {
    cleave_view wide = make_vector(cleave_runtime_of(in), CLEAVE_INT64, count + 1, 3, offsets);
    cleave_view narrow = {0}, out = {0};
    size_t size;
    OK(cleave_cast(&narrow, wide, dtype, NULL));
    OK(cleave_reduce_segments(&out, in, p->op, narrow, p->axis, NULL));
    char *expected = oracle_segments(&in, values, p->op, p->axis, offsets, count, &size);
    check_and_destroy(out, expected, size);
    OK(cleave_array_destroy(wide));
    OK(cleave_array_destroy(narrow));
}

static void check_problem(cleave_runtime *rt, random_source *r, const problem *p) {
    void *values = draw_values(r, p);
    cleave_view in = make_input(rt, p, values), out = {0};
    bool is_exclusive = random_one_in(r, 2);
    size_t size;
    OK(cleave_scan(&out, in, p->op, p->axis, &CLEAVE_OPTIONS(.exclusive = is_exclusive)));
    char *expected = oracle_scan(&in, values, p->op, p->axis, is_exclusive, &size);
    check_and_destroy(out, expected, size);
    int64_t length = p->axis == CLEAVE_ALL_AXES ? cleave_count(in) : in.shape[p->axis];
    int64_t *offsets = malloc((size_t)(length + 3) * sizeof *offsets);
    int64_t count = draw_offsets(r, length, offsets, length + 2);
    const cleave_dtype *types[] = {CLEAVE_INT32, CLEAVE_UINT64, CLEAVE_UINT16};
    check_segments(in, values, p, offsets, count,
                   types[random_between(r, 0, 1 + (length < 65536))]);
    free(offsets);
    OK(cleave_array_destroy(in));
    free(values);
}

static problem draw_problem(random_source *r, int64_t most) {
    static const cleave_reduction ops[] = {CLEAVE_SUM, CLEAVE_SUM, CLEAVE_PROD, CLEAVE_MIN,
                                           CLEAVE_MAX, CLEAVE_AND, CLEAVE_OR,   CLEAVE_XOR};
    problem p = {(number_type)random_between(r, 0, NUMBER_NONE - 1)};
    if (random_one_in(r, 3))
        p.type = NUMBER_FLOAT64;
    p.op = ops[random_between(r, 0, p.type < NUMBER_FLOAT16 ? 7 : 4)];
    p.ndim = (int)random_between(r, 1, 3);
    int longest = (int)random_between(r, 0, p.ndim - 1);
    for (int d = 0; d < p.ndim; d++)
        if (d != longest)
            most /= p.shape[d] = random_between(r, 1, random_one_in(r, 2) ? 4 : min64(most, 40));
    p.shape[longest] = random_between(r, 1, max64(most, 1));
    p.axis = random_one_in(r, 2) ? longest : (int)random_between(r, -1, p.ndim - 1);
    p.axis = p.axis < 0 ? CLEAVE_ALL_AXES : p.axis;
    p.is_fortran = random_one_in(r, 3);
    p.layout.axis = (int)random_between(r, 0, p.ndim - 1);
    int64_t block = p.shape[p.layout.axis] / random_between(r, 1, 6) + 1;
    if (random_one_in(r, 2))
        p.layout.parts = random_between(r, 1, 3);
    else if (p.layout.axis == p.ndim - 1 || random_one_in(r, 2))
        p.layout.block = block;
    else
        memcpy(p.layout.tile, (int64_t[]){block, p.shape[p.layout.axis + 1] / 2 + 1},
               sizeof p.layout.tile);
    return p;
}

static int64_t from_environment(const char *name, int64_t fallback) {
    return getenv(name) ? strtoll(getenv(name), NULL, 10) : fallback;
}

static void check_drawn_problems(cleave_runtime *rt, uint64_t seed, int64_t count) {
    for (int64_t i = 0; i < count * from_environment("SCAN_ROUNDS", 1); i++) {
        random_source r = {seed + (uint64_t)i};
        problem p = draw_problem(&r, from_environment("SCAN_ELEMENTS", 6000));
        check_problem(rt, &r, &p);
    }
}

static void every_type_and_layout_has_the_stated_bits(void **state) {
    check_drawn_problems(*state, 1, 30);
}

static void a_budget_does_not_change_the_bits(void **state) {
    check_drawn_problems(restart_with(state, &CLEAVE_CONFIG(.device_memory = 24 * KIB)), 1 << 20,
                         6);
}

/* The first two parts have whole spans, and neither ends with one. */
static void carries_skip_whole_spans(void **state) {
    int last = cleave_device_count(*state) - 1;
    cleave_share shares[] = {{0, 65536 + 1234}, {last, 2 * 65536 - 1000}, {0, 777}};
    problem p = {
        NUMBER_FLOAT64, CLEAVE_SUM, 0, 1, {3 * 65536 + 1011}, {.parts = 3, .shares = shares}};
    check_problem(*state, &(random_source){1}, &p);
}

static void columns_and_rows_span_several_tiles(void **state) {
    const problem problems[] = {
        {NUMBER_FLOAT64, CLEAVE_SUM, 0, 2, {5500, 3}, {.parts = 1}},
        {NUMBER_FLOAT32, CLEAVE_PROD, 0, 2, {700, 19}, {.parts = 2}},
        {NUMBER_COMPLEX64, CLEAVE_SUM, 1, 2, {2, 6500}, {.parts = 1}},
        {NUMBER_FLOAT64, CLEAVE_PROD, 1, 2, {1100, 2}, {.axis = 1, .parts = 2}},
        {NUMBER_INT32, CLEAVE_SUM, 1, 2, {2, 9000}, {.parts = 1}}};
    for (int i = 0; i < COUNT_OF(problems); i++)
        check_problem(*state, &(random_source){2}, &problems[i]);
}

static void short_sequences_lie_between_other_axes(void **state) {
    problem p = {NUMBER_FLOAT64, CLEAVE_SUM, 1, 3, {400, 3, 2}, {.parts = 1}};
    check_problem(*state, &(random_source){4}, &p);
}

static void check_offsets(cleave_runtime *rt, const problem *p, const int64_t *offsets,
                          int64_t count) {
    void *values = draw_values(&(random_source){3}, p);
    check_segments(make_input(rt, p, values), values, p, offsets, count, CLEAVE_INT32);
    free(values);
}

static void a_segment_may_cross_every_device(void **state) {
    problem p = {NUMBER_FLOAT64, CLEAVE_SUM, 0, 1, {300000}, {.parts = 2}};
    check_offsets(*state, &p, (int64_t[]){3, 9000, 299990}, 2);
}

static void empty_segments_may_outnumber_the_elements(void **state) {
    static int64_t offsets[20000];
    for (int i = 0; i < COUNT_OF(offsets); i++)
        offsets[i] = 4000 + i / 7;
    for (int i = 700; i < 19000; i++)
        offsets[i] = 4100 + i / 9000;
    problem p = {NUMBER_INT16, CLEAVE_MIN, 0, 1, {7000}, {.parts = 1}};
    check_offsets(*state, &p, offsets, COUNT_OF(offsets) - 1);
    p.shape[0] = 0;
    check_offsets(*state, &p, (int64_t[]){0, 0, 0}, 2);
    check_offsets(*state, &p, (int64_t[]){0}, 0);
}

static void check_bad_offsets(cleave_view offsets, const char *text) {
    cleave_runtime *rt = cleave_runtime_of(offsets);
    cleave_view out = {0};
    OK(cleave_reduce_segments(&out, make_counting(rt, 9, 2), CLEAVE_SUM, offsets, 0, NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, text);
    OK(cleave_array_destroy(out));
}

static void the_first_bad_offset_is_named(void **state) {
    check_bad_offsets(INTEGERS(*state, 2, 0, 5, 4, 10), "4 at position 2 is less than the 5");
    check_bad_offsets(INTEGERS(*state, 2, 0, 5, 9, 10), "10 at position 3 is out of range");
    check_bad_offsets(INTEGERS(*state, 1, -1), "-1 at position 0 is out of range");
    check_bad_offsets(make_vector(*state, CLEAVE_UINT64, 2, 1, (uint64_t[]){0, UINT64_MAX}),
                      "18446744073709551615 at position 1");
    int16_t many[3000] = {[2044] = 1};
    check_bad_offsets(make_vector(*state, CLEAVE_INT16, 3000, 1, many), "0 at position 2045");
}

typedef struct row_sums {
    cleave_view out, in, offsets;
} row_sums;

static cleave_status sum_rows(void *context) {
    row_sums *s = context;
    return cleave_reduce_segments(&s->out, s->in, CLEAVE_SUM, s->offsets, 0, NULL);
}

static void offsets_are_surveyed_once_for_each_write(void **state) {
    row_sums s = {.in = make_counting(*state, 8, 4), .offsets = INTEGERS(*state, 2, 0, 3, 8)};
    OK(sum_rows(&s));
    uint64_t cold = (uint64_t)settled_stats(*state).tasks;
    OK(sum_rows(&s));
    assert_true((uint64_t)settled_stats(*state).tasks - cold < cold);
    HOLDS(s.out, int64_t, 3, 25);
    cleave_recording *loop;
    OK(cleave_record(*state, sum_rows, &s, &loop));
    OK(cleave_write(s.offsets, (int64_t[]){1, 7, 7}, 3 * sizeof(int64_t)));
    OK(cleave_replay(loop, 2, NULL));
    HOLDS(s.out, int64_t, 21, 0);
    cleave_recording_destroy(loop);
    OK(cleave_write(s.offsets, (int64_t[]){2, 2, 4}, 3 * sizeof(int64_t)));
    OK(sum_rows(&s));
    HOLDS(s.out, int64_t, 0, 5);
}

static cleave_status scan_and_sum(const cleave_call *call) {
    row_sums s = *(const row_sums *)call->params;
    CLEAVE_TRY(cleave_scan(&s.in, s.in, CLEAVE_SUM, 0, NULL));
    return sum_rows(&s);
}

static void a_kernel_may_call_both(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "parent", .cpu = scan_and_sum);
    row_sums s = {INTEGERS(*state, 1, 0, 0), make_counting(*state, 5, 3),
                  INTEGERS(*state, 2, 0, 3, 5)};
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &kernel, .on_host = true, CLEAVE_PARAMS(s),
                                  CLEAVE_ARGS(cleave_for_children(cleave_out(s.out)),
                                              cleave_for_children(cleave_inout(s.in)),
                                              cleave_for_children(cleave_in(s.offsets)))),
                     NULL));
    HOLDS(s.out, int64_t, 4, 16);
}

static cleave_view scanned(void **state, cleave_reduction op, bool is_exclusive, int64_t count,
                           const double *values) {
    cleave_view out = {0};
    OK(cleave_scan(&out, make_vector(*state, CLEAVE_FLOAT64, count, 2, values), op, 0,
                   &CLEAVE_OPTIONS(.exclusive = is_exclusive)));
    return out;
}

static void zeros_and_nans_keep_their_meaning(void **state) {
    HOLDS(scanned(state, CLEAVE_SUM, true, 3, (double[]){-0.0, -0.0, 1}), double, 0.0, -0.0, -0.0);
    HOLDS(scanned(state, CLEAVE_SUM, false, 3, (double[]){INFINITY, -INFINITY, 1}), double,
          INFINITY, NAN, NAN);
    HOLDS(scanned(state, CLEAVE_MIN, true, 5, (double[]){0.0, -0.0, -NAN, -1, 0}), double, INFINITY,
          0.0, 0.0, NAN, NAN);
}

static void a_product_overflows_only_where_its_result_does(void **state) {
    double values[600];
    for (int i = 0; i < COUNT_OF(values); i++)
        values[i] = i;
    HOLDS(cleave_at(scanned(state, CLEAVE_PROD, false, 600, values), 0, -1), double, 0);
    HOLDS(scanned(state, CLEAVE_PROD, false, 6,
                  (double[]){0x1p1000, 0x1p1000, 0x3p-1074, 0x1p-1000, 0x1p-1000, 0x1p-9}),
          double, 0x1p1000, INFINITY, 0x3p926, 0x3p-74, 0x3p-1074, 0);
}

static void bad_scans_are_refused(void **state) {
    cleave_view out = {0}, floats = make_vector(*state, CLEAVE_FLOAT32, 4, 1, NULL);
    FAILS(cleave_scan(&out, floats, CLEAVE_MEAN, 0, NULL), CLEAVE_ERR_INVALID, "not operator");
    FAILS(cleave_scan(&out, floats, CLEAVE_XOR, 0, NULL), CLEAVE_ERR_INVALID, "or integers");
    FAILS(cleave_scan(&out, floats, CLEAVE_SUM, 1, NULL), CLEAVE_ERR_INVALID, "axis");
    FAILS(cleave_scan(&out, floats, CLEAVE_SUM, 0, &CLEAVE_OPTIONS(.descending = true)),
          CLEAVE_ERR_INVALID, "descending");
    FAILS(cleave_scan(&floats, make_counting(*state, 4, 1), CLEAVE_SUM, 0, NULL),
          CLEAVE_ERR_INVALID, "the result is int64");
    FAILS(cleave_reduce_segments(&out, floats, CLEAVE_SUM, floats, 0, NULL), CLEAVE_ERR_INVALID,
          "offsets must be");
    FAILS(cleave_reduce_segments(&out, floats, CLEAVE_SUM, make_counting(*state, 0, 1), 0, NULL),
          CLEAVE_ERR_INVALID, "at least one");
    assert_null(out.array);
}

SUITE_MAIN(SUITE_TEST(every_type_and_layout_has_the_stated_bits),
           SUITE_TEST(a_budget_does_not_change_the_bits), SUITE_TEST(carries_skip_whole_spans),
           SUITE_TEST(columns_and_rows_span_several_tiles),
           SUITE_TEST(short_sequences_lie_between_other_axes),
           SUITE_TEST(zeros_and_nans_keep_their_meaning),
           SUITE_TEST(a_product_overflows_only_where_its_result_does),
           SUITE_TEST(a_segment_may_cross_every_device),
           SUITE_TEST(empty_segments_may_outnumber_the_elements),
           SUITE_TEST(the_first_bad_offset_is_named),
           SUITE_TEST(offsets_are_surveyed_once_for_each_write), SUITE_TEST(a_kernel_may_call_both),
           SUITE_TEST(bad_scans_are_refused))
