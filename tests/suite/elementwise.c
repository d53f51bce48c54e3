/* NumPy itself is the reference in tests/app. Here are the cases worth reading, the refusals, and
 * the agreement of every device with the host. */
#include "ops/base/number.h"
#include "tests/support/harness.h"

#include <cleave/create.h>
#include <cleave/elementwise.h>

#include <math.h>

#define VECTOR_OF(dtype, type, ...)                                                                \
    make_vector(*state, dtype, COUNT_OF(((type[]){__VA_ARGS__})), 2, (type[]){__VA_ARGS__})

typedef cleave_status (*unary)(cleave_view *, cleave_view, const cleave_options *);
typedef cleave_status (*binary)(cleave_view *, cleave_view, cleave_view, const cleave_options *);

static cleave_view apply(binary function, cleave_view a, cleave_view b) {
    cleave_view out = {0};
    OK(function(&out, a, b, NULL));
    return out;
}

static void integers_wrap_and_divide_downward(void **state) {
    cleave_view a = VECTOR_OF(CLEAVE_INT8, int8_t, 100, -7, 7, -128, 5);
    cleave_view b = VECTOR_OF(CLEAVE_INT8, int8_t, 100, 2, -2, -1, 0);
    HOLDS(apply(cleave_add, a, b), int8_t, -56, -5, 5, 127, 5);
    HOLDS(apply(cleave_floor_divide, a, b), int8_t, 1, -4, -4, -128, 0);
    HOLDS(apply(cleave_remainder, a, b), int8_t, 0, 1, -1, 0, 0);
    HOLDS(apply(cleave_divide, a, b), double, 1, -3.5, -3.5, 128, INFINITY);
    HOLDS(apply(cleave_pow, a, cleave_int(3)), int8_t, 64, -87, 87, 0, 125);
    cleave_view least = VECTOR_OF(CLEAVE_INT64, int64_t, INT64_MIN);
    HOLDS(apply(cleave_floor_divide, least, cleave_int(-1)), int64_t, INT64_MIN);
    HOLDS(apply(cleave_remainder, least, cleave_int(-1)), int64_t, 0);
}

static void signed_and_unsigned_compare_exactly(void **state) {
    cleave_view s = VECTOR_OF(CLEAVE_INT64, int64_t, -1, INT64_MAX, INT64_MAX, 5);
    cleave_view u = VECTOR_OF(CLEAVE_UINT64, uint64_t, UINT64_MAX, (uint64_t)1 << 63, INT64_MAX, 4);
    HOLDS(apply(cleave_less, s, u), bool, 1, 1, 0, 0);
    HOLDS(apply(cleave_less_equal, u, s), bool, 0, 0, 1, 1);
    HOLDS(apply(cleave_equal, s, u), bool, 0, 0, 1, 0);
    HOLDS(apply(cleave_greater, u, cleave_int(-1)), bool, 1, 1, 1, 1);
    assert_ptr_equal(apply(cleave_add, s, u).dtype, CLEAVE_FLOAT64);
}

static void a_nan_wins_and_equals_nothing(void **state) {
    cleave_view a = VECTOR_OF(CLEAVE_FLOAT32, float, NAN, 1, 2);
    cleave_view b = VECTOR_OF(CLEAVE_FLOAT32, float, 0, NAN, 3);
    cleave_view least = apply(cleave_minimum, a, b), most = apply(cleave_maximum, a, b);
    HOLDS(apply(cleave_not_equal, least, least), bool, 1, 1, 0);
    HOLDS(apply(cleave_equal, most, most), bool, 0, 0, 1);
    HOLDS(apply(cleave_less_equal, a, b), bool, 0, 0, 1);
}

static void a_scalar_half_as_exponent_takes_a_square_root(void **state) {
    cleave_view a = VECTOR_OF(CLEAVE_FLOAT64, double, -HUGE_VAL, 4);
    cleave_view root = apply(cleave_pow, a, cleave_float(0.5));
    HOLDS(apply(cleave_equal, root, root), bool, 0, 1);
    HOLDS(apply(cleave_pow, a, VECTOR_OF(CLEAVE_FLOAT64, double, 0.5, 0)), double, HUGE_VAL, 1);
}

static void casts_truncate_and_wrap_on_every_device(void **state) {
    cleave_view a = VECTOR_OF(CLEAVE_FLOAT64, double, -1.9, 300.5, NAN, 1e19, -1e30);
    cleave_view octets = {0}, words = {0};
    OK(cleave_cast(&octets, a, CLEAVE_UINT8, NULL));
    OK(cleave_cast(&words, a, CLEAVE_UINT64, NULL));
    HOLDS(octets, uint8_t, 255, 44, 0, 0, 0);
    HOLDS(words, uint64_t, UINT64_MAX, 300, (uint64_t)1 << 63, 10000000000000000000u,
          (uint64_t)1 << 63);
}

static void a_column_and_a_row_broadcast(void **state) {
    cleave_view row = make_counting(*state, 3, 3), out = {0};
    cleave_view column = cleave_new_axis(VECTOR_OF(CLEAVE_BOOL, bool, 1, 0), 1);
    OK(cleave_where(&out, column, row, cleave_float(0.5), NULL));
    assert_int_equal(out.ndim, 2);
    HOLDS(out, double, 0, 1, 2, 0.5, 0.5, 0.5);
    assert_int_equal(cleave_count(apply(cleave_add, cleave_rows(row, 0, 0), column)), 0);
    HOLDS(apply(cleave_add, cleave_at(row, 0, 2), cleave_int(1)), int64_t, 3);
}

static void overlapping_operands_are_read_first(void **state) {
    cleave_view a = make_counting(*state, 6, 3), tail = cleave_index(a, "1:");
    OK(cleave_add(&tail, tail, cleave_index(a, ":-1"), NULL));
    HOLDS(a, int64_t, 0, 1, 3, 5, 7, 9);
    OK(cleave_subtract(&a, a, cleave_index(a, "::-1"), NULL));
    HOLDS(a, int64_t, -9, -6, -2, 2, 6, 9);
    OK(cleave_multiply(&a, a, cleave_at(a, 0, 3), NULL));
    HOLDS(a, int64_t, -18, -12, -4, 4, 12, 18);
}

static void operands_at_home_do_not_move(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.policy = "owner"));
    cleave_view a, b;
    OK(cleave_ones(rt,
                   &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32, CLEAVE_SHAPE(6, 50), .layout.axis = 1),
                   &a, NULL));
    OK(cleave_full_like(a, CLEAVE_INT16, cleave_int(3), &b, NULL));
    cleave_view sum = apply(cleave_add, apply(cleave_multiply, cleave_float(0.5), a), b);
    cleave_stats stats = settled_stats(rt);
    assert_int_equal(stats.bytes_to_device + stats.bytes_to_host + stats.bytes_between_devices, 0);
    HOLDS(cleave_index(sum, "5, ::49"), float, 3.5f, 3.5f);
}

static void data_larger_than_the_devices_is_cut_to_fit(void **state) {
    enum {
        BUDGET = 4096,
        COUNT = 3000
    };
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = BUDGET));
    cleave_view a = make_counting(rt, COUNT, 3);
    cleave_view product = apply(cleave_multiply, a, cleave_index(a, "::-1"));
    static int64_t expected[COUNT];
    for (int64_t i = 0; i < COUNT; i++)
        expected[i] = i * (COUNT - 1 - i);
    check_bytes(product, expected, sizeof expected, __FILE__, __LINE__);
    assert_in_range(settled_stats(rt).peak_device_bytes, 0, BUDGET);
}

static void refusals_name_their_cause_and_change_nothing(void **state) {
    cleave_view a = VECTOR_OF(CLEAVE_INT8, int8_t, 1, 2, 3), two = cleave_rows(a, 0, 2), out = {0};
    cleave_view mask = apply(cleave_less, a, cleave_int(1000));
    cleave_view repeated = cleave_broadcast(cleave_at(a, 0, 0), 1, a.shape);
    const cleave_dtype *text;
    OK(cleave_dtype_parse("S2", &text));
    cleave_view words = make_vector(*state, text, 3, 1, NULL);
    FAILS(cleave_add(&out, a, two, NULL), CLEAVE_ERR_INVALID, "does not broadcast with (3,)");
    FAILS(cleave_add(&two, a, a, NULL), CLEAVE_ERR_INVALID, "(2,)");
    FAILS(cleave_add(&a, a, cleave_int(128), NULL), CLEAVE_ERR_INVALID, "128 does not fit int8");
    FAILS(cleave_add(&a, a, cleave_float(1), NULL), CLEAVE_ERR_INVALID, "add gives float64");
    FAILS(cleave_add(&repeated, a, a, NULL), CLEAVE_ERR_INVALID, "cannot be written");
    FAILS(cleave_add(&out, a, words, NULL), CLEAVE_ERR_INVALID, "add is not defined for S2");
    FAILS(cleave_add(&out, a, cleave_index(a, "7"), NULL), CLEAVE_ERR_INDEX, "7");
    FAILS(cleave_add(&out, cleave_int(1), cleave_int(2), NULL), CLEAVE_ERR_INVALID, "scalars");
    FAILS(cleave_add(NULL, a, a, NULL), CLEAVE_ERR_INVALID, "NULL");
    FAILS(cleave_negative(&out, mask, NULL), CLEAVE_ERR_INVALID, "not defined for bool");
    FAILS(cleave_pow(&a, a, cleave_int(-2), NULL), CLEAVE_ERR_INVALID, "power -2");
    FAILS(cleave_cast(&out, a, text, NULL), CLEAVE_ERR_INVALID, "int8 cannot be cast to S2");
    FAILS(cleave_cast(&out, a, NULL, NULL), CLEAVE_ERR_INVALID, "dtype");
    FAILS(cleave_cast(&a, a, CLEAVE_INT16, NULL), CLEAVE_ERR_INVALID, "the cast is to int16");
    cleave_dtype_release(text);
    assert_null(out.array);
    HOLDS(a, int8_t, 1, 2, 3);
}

static void a_negative_exponent_fails_before_anything_is_written(void **state) {
    cleave_view a = VECTOR_OF(CLEAVE_INT32, int32_t, 2, 3, 4, 5);
    cleave_view exponents = VECTOR_OF(CLEAVE_INT8, int8_t, 3, 2, 0, -4);
    cleave_future *done;
    int32_t first;
    OK(cleave_pow(&a, a, exponents, &CLEAVE_OPTIONS(.done = &done)));
    FAILS(cleave_future_wait(done), CLEAVE_ERR_INVALID, "power -4");
    cleave_future_release(done);
    FAILS(cleave_read(cleave_at(a, 0, 0), &first, sizeof first), CLEAVE_ERR_INVALID, "power -4");
    FAILS(cleave_wait(*state), CLEAVE_ERR_INVALID, "power -4");
    OK(cleave_clear_failure(a, NULL));
    HOLDS(apply(cleave_pow, cleave_rows(a, 0, 3), cleave_rows(exponents, 0, 3)), int32_t, 8, 9, 1);
}

/* The same values on the devices under test, and in a runtime of the host alone. */
typedef struct twins {
    cleave_view on[2];
} twins;

#define TWIN_LENGTH 150

/* Half the elements are random bits, and the rest small numbers for which more can go right. */
static twins make_twins(cleave_runtime *const runtimes[2], random_source *r, number_type type) {
    any_element storage[TWIN_LENGTH];
    random_fill(r, storage, sizeof storage);
    for (int64_t i = 0; i < TWIN_LENGTH; i += type == NUMBER_BOOL ? 1 : 2) {
        number small = {.z = {(double)random_between(r, -6, 6) / 2, (double)(i % 3 - 1)}};
        number_store(type, (char *)storage + i * number_size(type), NUMBER_COMPLEX128, small);
    }
    twins made;
    for (int side = 0; side < 2; side++)
        made.on[side] = make_vector(runtimes[side], number_dtype(type), TWIN_LENGTH, 1, storage);
    return made;
}

static bool agree(double ours, double theirs, double tolerance) {
    return (ours == theirs && signbit(ours) == signbit(theirs)) || (isnan(ours) && isnan(theirs)) ||
           fabs(ours - theirs) < tolerance;
}

/* Destroys the results. `rounds_freely` allows for the devices' different maths libraries. */
static void check_twins(twins out, bool rounds_freely) {
    any_element storage[2][TWIN_LENGTH];
    number_type type = number_type_of(out.on[0].dtype), wide = number_wide(type);
    int64_t size = number_size(type), count = cleave_count(out.on[0]);
    for (int side = 0; side < 2; side++) {
        OK(cleave_read(out.on[side], storage[side], (size_t)(count * size)));
        OK(cleave_array_destroy(out.on[side]));
    }
    if (type < NUMBER_FLOAT16)
        assert_memory_equal(storage[0], storage[1], (size_t)(count * size));
    for (int64_t i = 0; i < count && type >= NUMBER_FLOAT16; i++) {
        number ours = number_load(type, (char *)storage[0] + i * size);
        number theirs = number_load(type, (char *)storage[1] + i * size);
        double re = number_to_double(wide, theirs), im = number_imaginary_part(wide, theirs);
        double tolerance = rounds_freely ? hypot(re, im) * (size == 2 ? 2e-3 : 1e-6) + 1e-44 : 0;
        if (!agree(number_to_double(wide, ours), re, tolerance) ||
            !agree(number_imaginary_part(wide, ours), im, tolerance))
            fail_msg("element %d of %s", (int)i, cleave_dtype_name(number_dtype(type)));
    }
}

static void check_binary(binary function, twins a, twins b, const char *index) {
    twins out = {0};
    cleave_status status[2];
    for (int side = 0; side < 2; side++)
        status[side] = function(&out.on[side], cleave_index(a.on[side], index),
                                cleave_index(b.on[side], index), NULL);
    assert_int_equal(status[0], status[1]);
    if (status[0] == CLEAVE_OK)
        check_twins(out, function == cleave_pow);
}

static void check_unary(unary function, twins in) {
    twins out = {0};
    cleave_status status = function(&out.on[0], in.on[0], NULL);
    assert_int_equal(function(&out.on[1], in.on[1], NULL), status);
    if (status == CLEAVE_OK)
        check_twins(out, cleave_dtype_kind(in.on[0].dtype) == CLEAVE_KIND_COMPLEX);
}

static void every_device_agrees_with_the_host(void **state) {
    static const unary unaries[] = {cleave_negative, cleave_abs, cleave_sqrt, cleave_invert};
    static const binary binaries[] = {cleave_add,         cleave_subtract,     cleave_multiply,
                                      cleave_divide,      cleave_floor_divide, cleave_remainder,
                                      cleave_minimum,     cleave_maximum,      cleave_not_equal,
                                      cleave_less_equal,  cleave_greater,      cleave_equal,
                                      cleave_bitwise_and, cleave_bitwise_or};
    cleave_runtime *runtimes[2] = {*state};
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &runtimes[1]));
    random_source r = {1};
    twins first[NUMBER_NONE], second[NUMBER_NONE];
    for (number_type type = 0; type < NUMBER_NONE; type++) {
        first[type] = make_twins(runtimes, &r, type);
        second[type] = make_twins(runtimes, &r, type);
    }
    for (number_type type = 0; type < NUMBER_NONE; type++) {
        for (int i = 0; i < COUNT_OF(unaries); i++)
            check_unary(unaries[i], first[type]);
        for (int i = 0; i < COUNT_OF(binaries); i++) {
            check_binary(binaries[i], first[type], second[type], ":");
            check_binary(binaries[i], first[type], second[(type + (unsigned)i) % NUMBER_NONE],
                         "::-3");
        }
        bool is_signed = number_kind(type) == CLEAVE_KIND_INT;
        check_binary(cleave_pow, first[type], second[is_signed ? NUMBER_UINT8 : type], "::2");
        for (number_type other = 0; other < NUMBER_NONE; other++) {
            twins cast = {0}, chosen = {0};
            for (int side = 0; side < 2; side++) {
                OK(cleave_cast(&cast.on[side], first[type].on[side], number_dtype(other), NULL));
                OK(cleave_where(&chosen.on[side], first[other].on[side], second[type].on[side],
                                cleave_int(1), NULL));
            }
            check_twins(cast, false);
            check_twins(chosen, false);
        }
    }
    OK(cleave_runtime_destroy(runtimes[1]));
}

static cleave_status clip_below_two(cleave_view *out, cleave_view in, cleave_view min,
                                    const cleave_options *options) {
    return cleave_clip(out, in, min, cleave_int(2), options);
}

/* The suite's `elementary` has the elementary functions of floats. */
static void every_device_rounds_and_classifies_as_the_host_does(void **state) {
    static const unary unaries[] = {
        cleave_ceil,  cleave_floor,    cleave_trunc,   cleave_round,       cleave_isnan,
        cleave_isinf, cleave_isfinite, cleave_signbit, cleave_logical_not, cleave_real,
        cleave_imag,  cleave_conj,     cleave_sign,    cleave_square,      cleave_reciprocal};
    static const unary elementary[] = {cleave_expm1, cleave_log1p, cleave_log2,  cleave_cos,
                                       cleave_tan,   cleave_asinh, cleave_acosh, cleave_atan};
    static const binary binaries[] = {cleave_bitwise_left_shift,
                                      cleave_bitwise_right_shift,
                                      cleave_logical_and,
                                      cleave_logical_xor,
                                      cleave_copysign,
                                      cleave_nextafter,
                                      clip_below_two};
    cleave_runtime *runtimes[2] = {*state};
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &runtimes[1]));
    random_source r = {2};
    for (number_type type = 0; type < NUMBER_NONE; type++) {
        const twins a = make_twins(runtimes, &r, type), b = make_twins(runtimes, &r, type);
        for (int i = 0; i < COUNT_OF(unaries); i++)
            check_unary(unaries[i], a);
        for (int i = 0; i < COUNT_OF(elementary) && type >= NUMBER_COMPLEX64; i++)
            check_unary(elementary[i], a);
        for (int i = 0; i < COUNT_OF(binaries); i++)
            check_binary(binaries[i], a, b, ":");
    }
    OK(cleave_runtime_destroy(runtimes[1]));
}

SUITE_MAIN(SUITE_TEST(integers_wrap_and_divide_downward),
           SUITE_TEST(signed_and_unsigned_compare_exactly),
           SUITE_TEST(a_nan_wins_and_equals_nothing),
           SUITE_TEST(a_scalar_half_as_exponent_takes_a_square_root),
           SUITE_TEST(casts_truncate_and_wrap_on_every_device),
           SUITE_TEST(a_column_and_a_row_broadcast),
           SUITE_TEST(overlapping_operands_are_read_first),
           SUITE_TEST(operands_at_home_do_not_move),
           SUITE_TEST(data_larger_than_the_devices_is_cut_to_fit),
           SUITE_TEST(refusals_name_their_cause_and_change_nothing),
           SUITE_TEST(a_negative_exponent_fails_before_anything_is_written),
           SUITE_TEST(every_device_agrees_with_the_host),
           SUITE_TEST(every_device_rounds_and_classifies_as_the_host_does))
