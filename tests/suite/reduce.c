/* Reductions: the known faults, and every type and layout against the oracle, bit for bit. */
#include "ops/reduce/loops.h"
#include "tests/support/harness.h"
#include "tests/support/reduce_oracle.h"

#include <cleave/expression.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define ALL CLEAVE_ALL_AXES

static const int64_t part_counts[] = {1, 2, 3, 9};

static cleave_view reduced(cleave_view in, cleave_reduction op, int axis) {
    cleave_view out = {0};
    OK(cleave_reduce(&out, in, op, axis, NULL));
    return out;
}

static bool has_gpus(cleave_runtime *rt) {
    return cleave_devices_of_kind(rt, CLEAVE_DEVICE_CUDA) != 0;
}

/* Floats lie near 1 or -1, so that products stay finite and every rounding shows. `ties` takes
 * them from a few values instead, special ones among them. */
static void fill_element(random_source *r, number_type type, bool ties, void *to) {
    static const double few[] = {0.0, -0.0, 1, -1, 2, INFINITY, -INFINITY, NAN};
    double parts[2];
    for (int i = 0; i < 2; i++)
        parts[i] = ties ? few[random_between(r, 0, random_one_in(r, 400) ? 7 : 4)]
                        : (random_one_in(r, 2) ? 1 : -1) *
                              (1 + (double)random_between(r, -99999, 99999) * 1e-7) * (i ? .01 : 1);
    if (type >= NUMBER_FLOAT16 || ties)
        number_store(type, to, NUMBER_COMPLEX128, (number){.z = {parts[0], parts[1]}});
    else /* odd, so that products do not vanish */
        number_store(type, to, NUMBER_UINT64, (number){.u = random_bits(r) | 1});
}

static cleave_view make_random(cleave_runtime *rt, random_source *r, cleave_array_spec spec,
                               bool ties) {
    cleave_view array;
    const cleave_buffer *values;
    OK(cleave_array_create(rt, &spec, &array));
    OK(cleave_acquire(array, CLEAVE_OUT, &values));
    number_type type = number_type_of(spec.dtype);
    for (int64_t i = 0; i < values->count; i++)
        fill_element(r, type, ties, cleave_element(values, i));
    cleave_release(values);
    return array;
}

static void check_against_oracle(cleave_view in, cleave_reduction op, int axis) {
    size_t in_size = (size_t)(cleave_count(in) * cleave_dtype_size(in.dtype)), size;
    char *values = malloc(in_size + 1);
    OK(cleave_read(in, values, in_size));
    char *expected = oracle_reduce(&in, values, op, axis, &size);
    cleave_view out = reduced(in, op, axis);
    check_bytes(out, expected, size, __FILE__, __LINE__);
    OK(cleave_array_destroy(out));
    free(expected);
    free(values);
}

static void check_every_axis(cleave_view in, cleave_reduction op) {
    check_against_oracle(in, op, ALL);
    for (int axis = 0; in.ndim > 1 && axis < in.ndim; axis++)
        check_against_oracle(in, op, axis);
}

static void known_faults_are_absent(void **state) {
    for (int i = 0; i < COUNT_OF(part_counts); i++) {
        int64_t parts = part_counts[i];
        cleave_view pair = make_vector(*state, CLEAVE_INT32, 2, parts, (int32_t[]){7, 4});
        HOLDS(reduced(pair, CLEAVE_MIN, ALL), int32_t, 4);
        HOLDS(reduced(pair, CLEAVE_ARGMIN, 0), int64_t, 1);
        HOLDS(reduced(pair, CLEAVE_MEAN, -1), double, 5.5);
        HOLDS(reduced(cleave_at(pair, 0, 0), CLEAVE_PROD, ALL), int64_t, 7);
        cleave_view nans =
            make_vector(*state, CLEAVE_FLOAT64, 5, parts, (double[]){2, NAN, -5, NAN, 9});
        HOLDS(reduced(nans, CLEAVE_MIN, ALL), double, NAN);
        HOLDS(reduced(nans, CLEAVE_ARGMAX, ALL), int64_t, 1);
        cleave_view narrow = make_vector(*state, CLEAVE_INT8, 3, parts, (int8_t[]){100, 100, 100});
        HOLDS(reduced(narrow, CLEAVE_SUM, ALL), int64_t, 300);
        HOLDS(reduced(narrow, CLEAVE_ARGMAX, ALL), int64_t, 0);
        cleave_view truths = make_vector(*state, CLEAVE_BOOL, 4, parts, (uint8_t[]){0, 1, 255, 2});
        HOLDS(reduced(truths, CLEAVE_SUM, ALL), int64_t, 3);
        HOLDS(reduced(truths, CLEAVE_ARGMAX, ALL), int64_t, 1);
    }
}

static void results_have_numpys_dtypes(void **state) {
    const cleave_dtype *table[][3] = {/* input, sum, mean */
                                      {CLEAVE_BOOL, CLEAVE_INT64, CLEAVE_FLOAT64},
                                      {CLEAVE_INT16, CLEAVE_INT64, CLEAVE_FLOAT64},
                                      {CLEAVE_UINT8, CLEAVE_UINT64, CLEAVE_FLOAT64},
                                      {CLEAVE_FLOAT16, CLEAVE_FLOAT16, CLEAVE_FLOAT16},
                                      {CLEAVE_COMPLEX64, CLEAVE_COMPLEX64, CLEAVE_COMPLEX64}};
    for (int i = 0; i < COUNT_OF(table); i++) {
        cleave_view in = make_vector(*state, table[i][0], 1, 1, (int64_t[]){0});
        assert_ptr_equal(reduced(in, CLEAVE_SUM, ALL).dtype, table[i][1]);
        assert_ptr_equal(reduced(in, CLEAVE_PROD, ALL).dtype, table[i][1]);
        assert_ptr_equal(reduced(in, CLEAVE_MEAN, ALL).dtype, table[i][2]);
        assert_ptr_equal(reduced(in, CLEAVE_MAX, ALL).dtype, table[i][0]);
        assert_ptr_equal(reduced(in, CLEAVE_ARGMIN, ALL).dtype, CLEAVE_INT64);
    }
}

static void empty_inputs_give_identities_or_errors(void **state) {
    cleave_view empty, out = {0};
    OK(cleave_array_create(*state, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32, CLEAVE_SHAPE(0, 2)),
                           &empty));
    HOLDS(reduced(empty, CLEAVE_SUM, ALL), float, 0);
    HOLDS(reduced(empty, CLEAVE_PROD, 0), float, 1, 1);
    HOLDS(reduced(empty, CLEAVE_MEAN, 0), float, NAN, NAN);
    assert_int_equal(cleave_count(reduced(empty, CLEAVE_MIN, 1)), 0);
    FAILS(cleave_reduce(&out, empty, CLEAVE_MIN, 0, NULL), CLEAVE_ERR_INVALID, "is empty");
    FAILS(cleave_reduce(&out, empty, CLEAVE_ARGMAX, ALL, NULL), CLEAVE_ERR_INVALID, "is empty");
    assert_null(out.array);
}

static void bad_requests_are_refused(void **state) {
    cleave_view in = make_counting(*state, 4, 2), out = {0};
    const cleave_dtype *text;
    OK(cleave_dtype_parse("S4", &text));
    FAILS(cleave_reduce(&out, make_vector(*state, text, 1, 1, "wxyz"), CLEAVE_SUM, ALL, NULL),
          CLEAVE_ERR_INVALID, "holds S4");
    cleave_dtype_release(text);
    FAILS(cleave_reduce(&out, in, 0, ALL, NULL), CLEAVE_ERR_INVALID, "no reduction");
    assert_int_not_equal(cleave_reduce(&out, in, CLEAVE_SUM, 1, NULL), CLEAVE_OK);
    assert_non_null(strstr(cleave_error_message(), "axis 1"));
    FAILS(cleave_reduce(NULL, in, CLEAVE_SUM, ALL, NULL), CLEAVE_ERR_INVALID, "output");
    out = cleave_at(in, 0, 0);
    FAILS(cleave_reduce(&out, in, CLEAVE_MEAN, ALL, NULL), CLEAVE_ERR_INVALID, "float64");
    OK(cleave_reduce(&out, in, CLEAVE_SUM, ALL, NULL));
    HOLDS(in, int64_t, 6, 1, 2, 3);
}

static void every_type_matches_the_oracle(void **state) {
    cleave_runtime *rt = *state;
    random_source r = {1};
    for (number_type type = 0; type < NUMBER_NONE; type++) {
        for (int ties = 0; ties <= 1; ties++) {
            cleave_view in = make_random(
                rt, &r, CLEAVE_ARRAY(.dtype = number_dtype(type), CLEAVE_SHAPE(19, 549)), ties);
            for (cleave_reduction op = CLEAVE_SUM; op <= CLEAVE_ARGMAX; op++) {
                /* A CPU's emulation of a GPU is slow where there are many sequences. */
                check_against_oracle(in, op, ALL);
                check_against_oracle(has_gpus(rt) ? cleave_rows(in, 0, 2) : in, op, 1);
                check_against_oracle(cleave_range(in, 1, 0, has_gpus(rt) ? 3 : 549), op, 0);
            }
            OK(cleave_array_destroy(in));
        }
    }
}

static void so_do_the_portable_loops(void **state) {
    if (!cleave_devices_of_kind(*state, CLEAVE_DEVICE_HOST))
        skip();
    reduce_avoids_avx2 = true;
    every_type_matches_the_oracle(state);
    reduce_avoids_avx2 = false;
}

static cleave_layout random_layout(random_source *r, int ndim, const int64_t *shape) {
    cleave_layout layout = {.axis = (int)random_between(r, 0, ndim - 1)};
    int64_t kind = random_between(r, 0, 4), length = shape[layout.axis];
    if (kind == 0) {
        layout.block = random_between(r, length / 20 + 1, length / 2 + 1);
    } else if (kind == 1 && layout.axis + 1 < ndim) {
        layout.tile[0] = random_between(r, length / 5 + 1, length);
        layout.tile[1] = random_between(r, shape[layout.axis + 1] / 5 + 1, shape[layout.axis + 1]);
    } else if (kind == 2) {
        layout.replicated = true;
    } else {
        layout.parts = random_between(r, 0, 7);
    }
    return layout;
}

static cleave_view random_view(random_source *r, cleave_view view) {
    int axis = (int)random_between(r, 0, view.ndim - 1);
    cleave_view flat = cleave_reshape(view, 1, (int64_t[]){-1});
    switch (random_between(r, 0, 6)) {
    case 0:
        return cleave_transpose(view, NULL);
    case 1:
        return cleave_slice(view, axis, CLEAVE_NONE, CLEAVE_NONE, random_one_in(r, 2) ? 2 : -1);
    case 2:
        return cleave_slice(view, axis, 1, CLEAVE_NONE, 1);
    case 3:
        return flat.status == CLEAVE_OK ? flat : view;
    case 4:
        return cleave_broadcast(cleave_range(view, axis, 1, 2), view.ndim, view.shape);
    default:
        return view;
    }
}

static void any_layout_view_and_budget_give_the_same_bits(void **state) {
    static const int64_t shapes[][4] = {{1, 70001},     {2, 3, 34003}, {2, 1300, 37},
                                        {2, 9001, 3},   {2, 130, 600}, {3, 2, 9000, 3},
                                        {3, 5, 530, 18}};
    static const int64_t budgets[] = {0, 0, 150 * KIB, 20 * KIB};
    static const cleave_reduction ops[] = {CLEAVE_SUM, CLEAVE_ARGMAX, CLEAVE_SUM, CLEAVE_MIN};
    random_source r = {2};
    for (int round = 0, rounds = has_gpus(*state) ? 14 : 56; round < rounds; round++) {
        int64_t budget = budgets[random_between(&r, 0, COUNT_OF(budgets) - 1)];
        cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = budget));
        const int64_t *shape = shapes[round % COUNT_OF(shapes)];
        cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, .ndim = (int)shape[0],
                                              .shape = {shape[1], shape[2], shape[3]},
                                              .fortran_order = random_one_in(&r, 3));
        spec.layout = random_layout(&r, spec.ndim, spec.shape);
        cleave_reduction op = ops[round % COUNT_OF(ops)];
        check_every_axis(random_view(&r, make_random(rt, &r, spec, op != CLEAVE_SUM)), op);
        if (budget > 0)
            assert_in_range(settled_stats(rt).peak_device_bytes, 0, budget);
    }
}

static void check_axes(cleave_view in, cleave_reduction op, unsigned set, bool keeps_dims) {
    size_t in_size = (size_t)(cleave_count(in) * cleave_dtype_size(in.dtype)), size;
    char *values = malloc(in_size + 1);
    OK(cleave_read(in, values, in_size));
    int axes[CLEAVE_MAX_DIMS], count = 0;
    for (int d = in.ndim - 1; d >= 0; d--)
        if (set >> d & 1)
            axes[count++] = d % 2 ? d - in.ndim : d;
    double correction = op == CLEAVE_STD;
    char *expected = oracle_reduce_axes(&in, values, op, set, correction, &size);
    cleave_view out = {0};
    OK(cleave_reduce_axes(&out, in, op, axes, count,
                          &CLEAVE_OPTIONS(.keep_dims = keeps_dims, .correction = correction)));
    assert_int_equal(out.ndim, keeps_dims ? in.ndim : in.ndim - count);
    for (int d = 0, own = 0; d < in.ndim; d++)
        if (keeps_dims || !(set >> d & 1))
            assert_int_equal(out.shape[own++], set >> d & 1 ? 1 : in.shape[d]);
    check_bytes(out, expected, size, __FILE__, __LINE__);
    OK(cleave_array_destroy(out));
    free(expected);
    free(values);
}

/* $REDUCE_ROUNDS asks for a longer search. */
static void any_operator_along_any_axes_matches_the_oracle(void **state) {
    static const int64_t shapes[][4] = {{190, 1, 9, 3},  {3, 5, 2, 700}, {2, 530, 5, 2},
                                        {7, 3, 20, 17},  {600, 2, 3, 5}, {3, 21, 1, 300},
                                        {2, 2, 2, 2100}, {40, 3, 2, 33}};
    static const int64_t budgets[] = {0, 0, 150 * KIB, 20 * KIB};
    const char *asked = getenv("REDUCE_ROUNDS");
    long rounds = asked ? strtol(asked, NULL, 10) : has_gpus(*state) ? 32 : 128;
    random_source r = {7};
    int64_t budget = 0;
    for (long round = 0; round < rounds; round++) {
        if (round % 8 == 7) {
            budget = budgets[(round / 8 + 2) % COUNT_OF(budgets)];
            (void)restart_with(state, &CLEAVE_CONFIG(.device_memory = budget));
        }
        cleave_reduction op = (cleave_reduction)(CLEAVE_SUM + round % CLEAVE_NORM);
        number_type type =
            (number_type)random_between(&r, 0, is_bitwise(op) ? NUMBER_INT64 : NUMBER_NONE - 1);
        const int64_t *shape = shapes[random_between(&r, 0, COUNT_OF(shapes) - 1)];
        cleave_array_spec spec = CLEAVE_ARRAY(.dtype = number_dtype(type),
                                              CLEAVE_SHAPE(shape[0], shape[1], shape[2], shape[3]),
                                              .fortran_order = random_one_in(&r, 3));
        spec.layout = random_layout(&r, spec.ndim, spec.shape);
        cleave_view array = make_random(*state, &r, spec, finds_extreme(op) || counts_truths(op));
        cleave_view in = random_view(&r, array);
        in = in.status == CLEAVE_OK && cleave_count(in) > 0 ? in : array;
        /* A CPU's emulation of a GPU is slow where there are many sequences. */
        unsigned set = (unsigned)random_between(&r, 0, 15);
        while (has_gpus(*state) && !asked && __builtin_popcount(set) < 2)
            set = (unsigned)random_between(&r, 0, 15);
        check_axes(in, op, set, random_one_in(&r, 2));
        OK(cleave_array_destroy(array));
        if (budget > 0)
            assert_in_range(settled_stats(*state).peak_device_bytes, 0, budget);
    }
}

static void statistics_need_no_temporary_of_the_inputs_size(void **state) {
    static const struct {
        cleave_reduction op; /* or 0 for a dot product */
        int axis_count, axes[2];
    } requests[] = {{CLEAVE_VAR, 1, {2}},
                    {CLEAVE_STD, 2, {0, 2}},
                    {CLEAVE_NORM, 1, {ALL}},
                    {CLEAVE_ANY, 2, {1, 2}},
                    {0}};
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG());
    require_private_devices(rt, 1);
    const cleave_layout layout = {.parts = 1, .devices = CLEAVE_ON(0)};
    cleave_view in;
    OK(cleave_array_create(
        rt, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(2048, 4, 16), .layout = layout),
        &in));
    OK(cleave_fill(in, NULL, 0, NULL));
    for (int i = 0; i < COUNT_OF(requests); i++) {
        cleave_view out = {0};
        OK(requests[i].op ? cleave_reduce_axes(&out, in, requests[i].op, requests[i].axes,
                                               requests[i].axis_count, NULL)
                          : cleave_vecdot(&out, in, in, 2, NULL));
        /* A result takes up to a sixteenth, and a GPU's buffer an eighth of so small an input. */
        int64_t needed = (cleave_count(in) + cleave_count(in) / 4) * (int64_t)sizeof(double);
        assert_in_range(settled_stats(rt).peak_device_bytes, 0, needed);
        OK(cleave_array_destroy(out));
    }
}

static void check_sum_of(const char *terms, cleave_view a, cleave_view b, int axis) {
    char text[64];
    cleave_view stored = {0}, fused = {0};
    double expected[6];
    snprintf(text, sizeof text, "sum(%s, %s)", terms, axis == ALL ? "None" : "-1");
    OK(cleave_eval(&stored, terms, CLEAVE_VARIABLES({"a", a}, {"b", b}), NULL));
    OK(cleave_eval(&fused, text, CLEAVE_VARIABLES({"a", a}, {"b", b}), NULL));
    size_t size = (size_t)(cleave_count(fused) * cleave_dtype_size(fused.dtype));
    OK(cleave_read(reduced(stored, CLEAVE_SUM, axis), expected, size));
    check_bytes(fused, expected, size, __FILE__, __LINE__);
}

/* A CPU has loops of its own for the first three, if both factors are dense. */
static void sums_of_products_have_the_bits_of_stored_ones(void **state) {
    static const char *const terms[] = {"a * b", "float64(b) * a", "b ** 2", "-a * b",
                                        "float64(a * b)"};
    if (has_gpus(*state))
        skip();
    random_source r = {8};
    for (int round = 0; round < 4; round++) {
        cleave_array_spec spec = CLEAVE_ARRAY(.dtype = round % 2 ? CLEAVE_FLOAT32 : CLEAVE_FLOAT64,
                                              CLEAVE_SHAPE(2, 3, 6007));
        cleave_view a = make_random(*state, &r, spec, false);
        cleave_view b = make_random(*state, &r, spec, false);
        reduce_avoids_avx2 = round >= 2;
        for (int i = 0; i < COUNT_OF(terms); i++) {
            check_sum_of(terms[i], a, b, ALL);
            check_sum_of(terms[i], a, cleave_index(b, "1, ::-1"), -1);
            check_sum_of(terms[i], cleave_index(a, "..., 1:41"), cleave_index(b, "..., :80:2"), -1);
        }
    }
    reduce_avoids_avx2 = false;
}

static void bad_axes_and_keywords_are_refused(void **state) {
    cleave_view in = cleave_reshape(make_counting(*state, 8, 2), 3, (int64_t[]){2, 2, 2});
    cleave_view reals = make_vector(*state, CLEAVE_FLOAT32, 1, 1, (float[]){1}), out = {0};
    FAILS(cleave_reduce_axes(&out, in, CLEAVE_SUM, CLEAVE_AXES(2, -1), NULL), CLEAVE_ERR_INVALID,
          "axis 2 is listed twice");
    FAILS(cleave_reduce_axes(&out, in, CLEAVE_SUM, NULL, 1, NULL), CLEAVE_ERR_INVALID, "NULL");
    assert_int_not_equal(cleave_reduce_axes(&out, in, CLEAVE_SUM, CLEAVE_AXES(0, 3), NULL), 0);
    assert_non_null(strstr(cleave_error_message(), "axis 3"));
    FAILS(cleave_reduce_axes(&out, cleave_rows(in, 0, 0), CLEAVE_MAX, CLEAVE_AXES(0, 2), NULL),
          CLEAVE_ERR_INVALID, "empty along those axes");
    FAILS(cleave_reduce(&out, in, CLEAVE_MEAN, 0, &CLEAVE_OPTIONS(.correction = 1)),
          CLEAVE_ERR_INVALID, "correction");
    FAILS(cleave_reduce(&out, reals, CLEAVE_XOR, 0, NULL), CLEAVE_ERR_INVALID,
          "xor needs booleans or integers");
    cleave_view row = cleave_broadcast(reals, 1, (int64_t[]){1LL << 40});
    FAILS(cleave_eval(&out, "max(a * b)",
                      CLEAVE_VARIABLES({"a", row}, {"b", cleave_new_axis(row, 1)}), NULL),
          CLEAVE_ERR_UNSUPPORTED, "overflows");
    assert_null(out.array);
    OK(cleave_reduce_axes(&out, in, CLEAVE_SUM, CLEAVE_AXES(0, 2), NULL));
    HOLDS(out, int64_t, 10, 18);
}

static void packed_fields_are_reduced(void **state) {
    const cleave_dtype *inner, *pair, *record;
    OK(cleave_dtype_record((cleave_member[]){{"tag", CLEAVE_UINT8, 0}, {"x", CLEAVE_INT32, 1}}, 2,
                           5, &inner));
    OK(cleave_dtype_subarray(inner, 1, (int64_t[]){2}, &pair));
    OK(cleave_dtype_record((cleave_member[]){{"p", pair, 0}, {"y", CLEAVE_INT64, 11}}, 2, 19,
                           &record));
    static char bytes[5000 * 19];
    random_fill(&(random_source){3}, bytes, sizeof bytes);
    cleave_view records = make_vector(*state, record, 5000, 3, bytes);
    check_every_axis(cleave_field(records, "y"), CLEAVE_MEAN);
    check_every_axis(cleave_field(records, "p.x"), CLEAVE_ARGMIN);
    cleave_dtype_release(record);
    cleave_dtype_release(pair);
    cleave_dtype_release(inner);
}

static void float32_sums_do_not_stick(void **state) {
    cleave_view one = make_vector(*state, CLEAVE_FLOAT32, 2, 1, (float[]){1, 1});
    cleave_view ones = cleave_broadcast(one, 2, (int64_t[]){20000000, 2});
    HOLDS(reduced(cleave_at(ones, 1, 0), CLEAVE_SUM, ALL), float, 20000000);
    if (!has_gpus(*state))
        HOLDS(reduced(ones, CLEAVE_SUM, 0), float, 20000000, 20000000);
}

/* Untouched pages all map the one page of zeros, so this takes next to no memory. */
static void positions_beyond_32_bits_are_right(void **state) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    skip(); /* a sanitizer takes too long over so many bytes */
#endif
    if (!cleave_devices_of_kind(*state, CLEAVE_DEVICE_HOST))
        skip();
    int64_t count = ((int64_t)1 << 31) + 9;
    uint8_t *bytes = calloc((size_t)count, 1);
    assert_non_null(bytes);
    bytes[count - 4] = 3;
    cleave_view in;
    OK(cleave_array_bind(
        *state, &CLEAVE_ARRAY(.dtype = CLEAVE_UINT8, CLEAVE_SHAPE(count), .layout.parts = 3), bytes,
        &in));
    HOLDS(reduced(in, CLEAVE_ARGMAX, ALL), int64_t, 2147483653);
    OK(cleave_array_destroy(in));
    free(bytes);
}

static int64_t bytes_moved_by(cleave_runtime *rt, cleave_array_spec spec, cleave_reduction op,
                              int axis) {
    cleave_view in;
    spec.dtype = CLEAVE_FLOAT64;
    OK(cleave_array_create(rt, &spec, &in));
    OK(cleave_fill(in, NULL, 0, NULL));
    cleave_stats before = settled_stats(rt);
    (void)reduced(in, op, axis);
    cleave_stats after = settled_stats(rt);
    assert_int_equal(after.bytes_to_host, before.bytes_to_host);
    assert_in_range(after.bytes_within_devices - before.bytes_within_devices, 0, 128 * KIB);
    return after.bytes_between_devices - before.bytes_between_devices;
}

static void only_seams_and_block_values_move(void **state) {
    require_private_devices(*state, 4);
    const int64_t three_seams = 3 * (32 * KIB), values = 32 * KIB;
    assert_in_range(bytes_moved_by(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(600003)), CLEAVE_SUM, ALL), 1,
                    three_seams + values);
    assert_in_range(bytes_moved_by(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(4, 150003)), CLEAVE_SUM, ALL),
                    1, three_seams + values);
    assert_in_range(bytes_moved_by(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(2048, 64)), CLEAVE_SUM, 0), 1,
                    values);
    assert_int_equal(bytes_moved_by(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(64, 2001)), CLEAVE_SUM, 1),
                     0);
    assert_in_range(bytes_moved_by(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(64, 2048), .layout.axis = 1),
                                   CLEAVE_ARGMIN, ALL),
                    1, values);
}

static void partial_results_are_all_that_moves(void **state) {
    require_private_devices(*state, 4);
    const int64_t senders = cleave_device_count(*state) - 1, row = 2048 * (int64_t)sizeof(double);
    cleave_array_spec spec = CLEAVE_ARRAY(CLEAVE_SHAPE(64, 2048));
    assert_int_equal(bytes_moved_by(*state, spec, CLEAVE_MAX, 0), senders * row);
    spec.layout.block = 4; /* so that indices must go along */
    assert_int_equal(bytes_moved_by(*state, spec, CLEAVE_MAX, 0), senders * 2 * row);
}

static void rows_that_straddle_partitions_stay(void **state) {
    require_private_devices(*state, 4);
    cleave_view own = {0};
    OK(cleave_cast(&own, make_counting(*state, 30000, 4), CLEAVE_INT32, NULL));
    int64_t before = settled_stats(*state).bytes_between_devices;
    cleave_view sums = reduced(cleave_reshape(own, 2, (int64_t[]){3, 10000}), CLEAVE_SUM, 1);
    assert_int_equal(settled_stats(*state).bytes_between_devices - before, 3 * sizeof(int64_t));
    HOLDS(sums, int64_t, 49995000, 149995000, 249995000);
}

/* The option may be the operation's own, or that of a group around it. */
static void any_order_lets_sums_send_partial_results(void **state) {
    require_private_devices(*state, 4);
    cleave_view in = cleave_reshape(make_counting(*state, 4096, 4), 2, (int64_t[]){64, 64});
    for (int way = 0; way < 3; way++) {
        cleave_view reals = {0}, sums = {0};
        cleave_group *outer, *inner;
        OK(cleave_cast(&reals, in, CLEAVE_FLOAT64, NULL));
        int64_t before = settled_stats(*state).bytes_between_devices;
        OK(cleave_group_begin(*state, &CLEAVE_OPTIONS(.any_order = way == 1), &outer));
        OK(cleave_group_begin(*state, &CLEAVE_OPTIONS(.group = outer), &inner));
        cleave_options options = CLEAVE_OPTIONS(.group = inner, .any_order = way == 2);
        OK(cleave_group_end(
            outer, cleave_group_end(inner, cleave_reduce(&sums, reals, CLEAVE_SUM, 0, &options))));
        int64_t rows = (settled_stats(*state).bytes_between_devices - before) / 512;
        assert_int_equal(rows, way == 0 ? 48 : 3);
        HOLDS(cleave_rows(sums, 0, 2), double, 129024, 129088);
    }
}

/* Blocks are shorter and longer than rows, begin with them or not, and span tasks and bands. */
static void interleaved_rows_keep_the_order(void **state) {
    static const int64_t shapes[][3] = {{1100, 1, 3},  {70, 1, 4096}, {37, 1, 5003},
                                        {3, 1, 13000}, {9, 41, 101},  {40, 7, 37}};
    random_source r = {5};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        const int64_t *shape = shapes[i];
        if (has_gpus(*state) && shape[0] * shape[2] > 50000)
            continue;
        for (number_type type = NUMBER_INT64; type < NUMBER_NONE; type++) {
            cleave_view in =
                make_random(*state, &r,
                            CLEAVE_ARRAY(.dtype = number_dtype(type), .fortran_order = true,
                                         CLEAVE_SHAPE(shape[0], shape[1], shape[2])),
                            false);
            check_against_oracle(in, CLEAVE_MEAN, ALL);
            check_against_oracle(cleave_transpose(cleave_index(in, "::-2"), (int[]){1, 0, 2}),
                                 CLEAVE_PROD, ALL);
            OK(cleave_array_destroy(in));
        }
    }
}

/* Tiles and Fortran order meet elements out of turn, and equal ones may differ in their bits. */
static void the_first_extreme_wins_in_any_layout(void **state) {
    random_source r = {6};
    for (number_type type = 0; type < NUMBER_NONE; type++) {
        cleave_view in =
            make_random(*state, &r,
                        CLEAVE_ARRAY(.dtype = number_dtype(type), CLEAVE_SHAPE(130, 9),
                                     .fortran_order = type % 2, .layout.tile = {70, 2}),
                        true);
        for (int axis = -1; axis < 2; axis++) {
            check_against_oracle(in, CLEAVE_MAX, axis < 0 ? ALL : axis);
            check_against_oracle(in, CLEAVE_ARGMIN, axis < 0 ? ALL : axis);
        }
    }
    cleave_view zeros;
    double values[8 * 8] = {-1, -0.0}, first;
    OK(cleave_array_create(
        *state, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(8, 8), .layout.tile = {4, 1}),
        &zeros));
    OK(cleave_write(zeros, values, sizeof values));
    OK(cleave_read(reduced(zeros, CLEAVE_MAX, ALL), &first, sizeof first));
    assert_true(first == 0 && signbit(first));
}

/* The devices must do the work themselves: the host would take it without any upload. */
static void data_may_be_four_times_the_devices_memory(void **state) {
    const int64_t budget = 128 * KIB;
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = budget));
    require_private_devices(rt, 1);
    int64_t bytes = 4 * budget * cleave_device_count(rt);
    random_source r = {4};
    cleave_view in = make_random(
        rt, &r, CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(2, bytes / 16 + 1)), false);
    check_against_oracle(in, CLEAVE_SUM, ALL);
    assert_true(settled_stats(rt).bytes_to_device >= bytes);
    check_against_oracle(in, CLEAVE_SUM, 1);
    assert_in_range(settled_stats(rt).peak_device_bytes, 1, budget);
}

SUITE_MAIN(SUITE_TEST(known_faults_are_absent), SUITE_TEST(results_have_numpys_dtypes),
           SUITE_TEST(empty_inputs_give_identities_or_errors), SUITE_TEST(bad_requests_are_refused),
           SUITE_TEST(every_type_matches_the_oracle), SUITE_TEST(so_do_the_portable_loops),
           SUITE_TEST(any_layout_view_and_budget_give_the_same_bits),
           SUITE_TEST(any_operator_along_any_axes_matches_the_oracle),
           SUITE_TEST(statistics_need_no_temporary_of_the_inputs_size),
           SUITE_TEST(sums_of_products_have_the_bits_of_stored_ones),
           SUITE_TEST(bad_axes_and_keywords_are_refused), SUITE_TEST(packed_fields_are_reduced),
           SUITE_TEST(float32_sums_do_not_stick), SUITE_TEST(positions_beyond_32_bits_are_right),
           SUITE_TEST(only_seams_and_block_values_move),
           SUITE_TEST(partial_results_are_all_that_moves),
           SUITE_TEST(rows_that_straddle_partitions_stay),
           SUITE_TEST(any_order_lets_sums_send_partial_results),
           SUITE_TEST(interleaved_rows_keep_the_order),
           SUITE_TEST(the_first_extreme_wins_in_any_layout),
           SUITE_TEST(data_may_be_four_times_the_devices_memory))
