/* New arrays with values, and random numbers. */
#include "ops/create/random.h"
#include "tests/support/harness.h"

#include <cleave/create.h>

static void constants_fill_any_type(void **state) {
    const cleave_dtype *text;
    OK(cleave_dtype_parse("S3", &text));
    cleave_view halves, words, pairs, counts;
    OK(cleave_ones(*state, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT16, CLEAVE_SHAPE(2)), &halves, NULL));
    OK(cleave_zeros_like(halves, text, &words, NULL));
    OK(cleave_full(*state, &CLEAVE_ARRAY(CLEAVE_SHAPE(2)), cleave_complex(1, -2), &pairs, NULL));
    OK(cleave_full(*state,
                   &CLEAVE_ARRAY(.dtype = CLEAVE_UINT8, CLEAVE_SHAPE(2, 3), .fortran_order = true),
                   make_counting(*state, 3, 2), &counts, NULL));
    HOLDS(halves, uint16_t, 0x3C00, 0x3C00);
    HOLDS(words, char, 0, 0, 0, 0, 0, 0);
    HOLDS(pairs, double, 1, -2, 1, -2);
    HOLDS(counts, uint8_t, 0, 1, 2, 0, 1, 2);
    assert_int_equal(counts.strides[0], 1);
    FAILS(cleave_ones_like(words, NULL, &halves, NULL), CLEAVE_ERR_INVALID, "S3");
    cleave_dtype_release(text);
}

static cleave_view range(cleave_runtime *rt, const cleave_array_spec *spec, cleave_view start,
                         cleave_view stop, cleave_view step) {
    cleave_view array;
    OK(cleave_arange(rt, spec, start, stop, step, &array, NULL));
    return array;
}

static void ranges_count_in_c_order(void **state) {
    HOLDS(range(*state, NULL, cleave_int(5), cleave_int(-2), cleave_int(-3)), int64_t, 5, 2, -1);
    HOLDS(range(*state, NULL, cleave_int(0), cleave_int(1), cleave_float(0.25)), double, 0, 0.25,
          0.5, 0.75);
    HOLDS(range(*state,
                &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32, CLEAVE_SHAPE(2, 3), .fortran_order = true),
                cleave_int(0), cleave_int(6), cleave_int(1)),
          float, 0, 1, 2, 3, 4, 5);
    cleave_view a = make_counting(*state, 5, 2);
    OK(cleave_iota(cleave_index(a, "::-2"), cleave_int(10), cleave_int(10), NULL));
    HOLDS(a, int64_t, 30, 1, 20, 3, 10);
}

static void ranges_of_large_integers_are_exact(void **state) {
    HOLDS(range(*state, NULL, cleave_int(INT64_MIN), cleave_int(INT64_MAX), cleave_int(INT64_MAX)),
          int64_t, INT64_MIN, -1, INT64_MAX - 1);
    HOLDS(range(*state, &CLEAVE_ARRAY(.dtype = CLEAVE_UINT64), cleave_uint(UINT64_MAX),
                cleave_uint(UINT64_MAX - 2), cleave_int(-1)),
          uint64_t, UINT64_MAX, UINT64_MAX - 1);
}

static void spaced_values_end_at_the_stop_or_before_it(void **state) {
    cleave_view reals = make_vector(*state, CLEAVE_FLOAT64, 4, 3, NULL);
    cleave_view integers = make_vector(*state, CLEAVE_INT8, 4, 2, NULL);
    OK(cleave_linspace(reals, cleave_int(0), cleave_float(0.9), NULL));
    OK(cleave_linspace(integers, cleave_int(-1), cleave_int(1),
                       &CLEAVE_OPTIONS(.exclusive = true)));
    HOLDS(reals, double, 0, 0.3, 0.6, 0.9); /* 3 * 0.3 is less than 0.9 */
    HOLDS(integers, int8_t, -1, -1, 0, 0);
    FAILS(cleave_linspace(reals, cleave_int(0), cleave_complex(0, 1), NULL), CLEAVE_ERR_INVALID,
          "complex range");
}

static void a_seed_array_may_lie_in_the_output(void **state) {
    cleave_view a = INTEGERS(*state, 4, 5, 0, 0, 0), seed = cleave_at(a, 0, 0);
    cleave_view b = make_counting(*state, 4, 1);
    OK(cleave_random(a, 1, &CLEAVE_OPTIONS(.seed_array = &seed)));
    OK(cleave_random(b, 6, NULL));
    OK(cleave_subtract(&a, a, b, NULL));
    HOLDS(a, int64_t, 0, 0, 0, 0);
}

static void the_host_copy_stays_untouched(void **state) {
    require_private_devices(*state, 1);
    const cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_INT32, CLEAVE_SHAPE(100));
    cleave_view made[4];
    OK(cleave_zeros(*state, &spec, &made[0], NULL));
    OK(cleave_full(*state, &spec, cleave_int(7), &made[1], NULL));
    made[2] = range(*state, &spec, cleave_int(0), cleave_int(100), cleave_int(1));
    OK(cleave_array_create(*state, &spec, &made[3]));
    OK(cleave_random_permutation(made[3], 1, NULL));
    cleave_stats stats = settled_stats(*state);
    assert_int_equal(stats.bytes_to_device + stats.bytes_to_host, 0);
    for (int i = 0; i < COUNT_OF(made); i++) {
        cleave_location location;
        OK(cleave_locate(cleave_at(made[i], 0, 50), &location));
        assert_true(location.devices && !location.host);
    }
}

static cleave_status digits(cleave_view out, uint64_t seed, const cleave_options *options) {
    return cleave_random_integers(out, 0, 10, seed, options);
}

static void random_bits_do_not_depend_on_devices_parts_or_budget(void **state) {
    enum {
        COUNT = 1100
    };
    const struct {
        cleave_status (*draw)(cleave_view, uint64_t, const cleave_options *);
        const cleave_dtype *dtype;
    } cases[] = {{cleave_random, CLEAVE_FLOAT64},          {cleave_random, CLEAVE_FLOAT16},
                 {cleave_random, CLEAVE_COMPLEX64},        {cleave_random, CLEAVE_INT64},
                 {cleave_random_normal, CLEAVE_FLOAT64},   {digits, CLEAVE_UINT8},
                 {cleave_random_permutation, CLEAVE_INT32}};
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = 2048)), *host;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &host));
    cleave_view seed = INTEGERS(rt, 1, -8);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cleave_view whole = make_vector(host, cases[i].dtype, COUNT, 1, NULL);
        cleave_view split = cleave_index(make_vector(rt, cases[i].dtype, COUNT, 3, NULL), "::-1");
        OK(cases[i].draw(whole, 42, NULL));
        OK(cases[i].draw(split, 42, NULL));
        int64_t expected[COUNT];
        size_t size = (size_t)(COUNT * cleave_dtype_size(cases[i].dtype));
        OK(cleave_read(whole, expected, size));
        check_bytes(split, expected, size, __FILE__, __LINE__);
        OK(cleave_fill(split, NULL, 0, NULL));
        OK(cases[i].draw(split, 50, &CLEAVE_OPTIONS(.seed_array = &seed)));
        check_bytes(split, expected, size, __FILE__, __LINE__);
    }
    OK(cleave_runtime_destroy(host));
}

/* Users keep seeds, so a change to the numbers that they give must be a deliberate one. */
static void a_seed_keeps_its_numbers(void **state) {
    assert_int_equal(mix64(GOLDEN_GAMMA), 0xE220A8397B1DCDAFu); /* SplitMix64's first from 0 */
    cleave_view a = make_vector(*state, CLEAVE_UINT8, 8, 2, NULL);
    OK(cleave_random(a, 1, NULL));
    HOLDS(a, uint8_t, 135, 123, 227, 246, 69, 187, 173, 173);
    OK(cleave_random_permutation(a, 1, NULL));
    HOLDS(a, uint8_t, 0, 3, 5, 2, 4, 6, 7, 1);
}

static void the_portable_logarithm_is_accurate(void **state) {
    (void)state;
    random_source r = {1};
    for (int i = 0; i < 10000; i++) {
        double x = ldexp(1 - random_fraction(random_bits(&r), 53), i % 2 ? 0 : -i % 105);
        assert_true(fabs(portable_log(x) - log(x)) <= 0x1p-50 * fabs(log(x)));
    }
}

static void bad_requests_are_refused_and_make_nothing(void **state) {
    cleave_runtime *rt = *state;
    cleave_view out = {0}, zero = cleave_int(0), one = cleave_int(1);
    cleave_view octets = make_vector(rt, CLEAVE_INT8, 129, 1, NULL);
    cleave_view extended = make_vector(rt, cleave_dtype_number(CLEAVE_KIND_FLOAT, 16), 1, 1, NULL);
    FAILS(cleave_arange(rt, NULL, zero, one, zero, &out, NULL), CLEAVE_ERR_INVALID, "cannot be 0");
    FAILS(cleave_arange(rt, NULL, zero, cleave_float(NAN), one, &out, NULL), CLEAVE_ERR_INVALID,
          "stop");
    FAILS(cleave_arange(rt, NULL, zero, cleave_float(1e30), one, &out, NULL),
          CLEAVE_ERR_UNSUPPORTED, "1e+30");
    FAILS(cleave_arange(rt, NULL, octets, one, one, &out, NULL), CLEAVE_ERR_INVALID, "start");
    FAILS(cleave_arange(rt, &CLEAVE_ARRAY(CLEAVE_SHAPE(2, 2)), zero, one, one, &out, NULL),
          CLEAVE_ERR_INVALID, "(2, 2)");
    FAILS(cleave_full_like(octets, NULL, cleave_int(-129), &out, NULL), CLEAVE_ERR_INVALID, "-129");
    FAILS(cleave_zeros_like(octets, NULL, NULL, NULL), CLEAVE_ERR_INVALID, "NULL");
    FAILS(cleave_random(extended, 1, NULL), CLEAVE_ERR_INVALID, "longdouble");
    FAILS(cleave_random_normal(octets, 1, NULL), CLEAVE_ERR_INVALID, "int8");
    FAILS(cleave_random_integers(octets, 3, 3, 1, NULL), CLEAVE_ERR_INVALID, "empty");
    FAILS(cleave_random_integers(octets, 0, 129, 1, NULL), CLEAVE_ERR_INVALID, "[0, 129)");
    FAILS(cleave_random_permutation(octets, 1, NULL), CLEAVE_ERR_INVALID, "129 elements");
    FAILS(cleave_random_permutation(cleave_new_axis(octets, 0), 1, NULL), CLEAVE_ERR_INVALID,
          "(1, 129)");
    OK(cleave_random_permutation(cleave_rows(octets, 0, 128), 1, NULL));
    assert_null(out.array);
}

SUITE_MAIN(SUITE_TEST(constants_fill_any_type), SUITE_TEST(ranges_count_in_c_order),
           SUITE_TEST(ranges_of_large_integers_are_exact),
           SUITE_TEST(spaced_values_end_at_the_stop_or_before_it),
           SUITE_TEST(a_seed_array_may_lie_in_the_output),
           SUITE_TEST(the_host_copy_stays_untouched),
           SUITE_TEST(random_bits_do_not_depend_on_devices_parts_or_budget),
           SUITE_TEST(a_seed_keeps_its_numbers),
           cmocka_unit_test(the_portable_logarithm_is_accurate),
           SUITE_TEST(bad_requests_are_refused_and_make_nothing))
