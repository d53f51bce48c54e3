/* The elementary functions of floats have their stated accuracy on every device, and a result does
 * not depend on where its element lies. */
#include "ops/base/number.h"
#include "tests/support/harness.h"

#include <cleave/elementwise.h>

#include <float.h>
#include <stdlib.h>

typedef struct function {
    const char *name;
    cleave_status (*unary)(cleave_view *, cleave_view, const cleave_options *);
    long double (*exact_unary)(long double);
    cleave_status (*binary)(cleave_view *, cleave_view, cleave_view, const cleave_options *);
    long double (*exact_binary)(long double, long double);
} function;

static long double logaddexpl(long double a, long double b) {
    return a == b ? a + logl(2) : fmaxl(a, b) + log1pl(expl(-fabsl(a - b)));
}

#define UNARY(name) {#name, cleave_##name, name##l},
#define BINARY(name) {#name, .binary = cleave_##name, name##l},
/* clang-format off */
static const function functions[] = {
    UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(log2) UNARY(log10)
    UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
    UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
    BINARY(atan2) BINARY(hypot) BINARY(logaddexp)};
/* clang-format on */

/* $ELEMENTARY_SAMPLES asks for more. */
static int64_t sample_count(void) {
    const char *given = getenv("ELEMENTARY_SAMPLES");
    return given ? max64(strtoll(given, NULL, 10), 1) : 301;
}

static double between(random_source *r, double low, double high) {
    return low + (high - low) * (double)(random_bits(r) >> 11) * 0x1p-53;
}

/* Of any size, or where a function cancels, changes its method or overflows. */
static double draw(random_source *r, number_type type) {
    static const double special[] = {0, 1, INFINITY, NAN};
    const double most = type == NUMBER_FLOAT32 ? FLT_MAX : DBL_MAX, digits = number_digits(type);
    const double sign = random_one_in(r, 3) ? -1 : 1;
    switch (random_between(r, 0, 8)) {
    case 0:
        return sign * special[random_between(r, 0, COUNT_OF(special) - 1)];
    case 1:
        return sign * exp2(between(r, -log2(most) - digits, log2(most) - 0.01));
    case 2:
        return sign * (1 + between(r, -1, 1) * exp2(between(r, -digits, 0)));
    case 3:
        return sign * (log(most) + between(r, -2, 2) * (random_one_in(r, 3) ? 1e-6 : 1));
    case 4:
        return sign * (random_one_in(r, 2) ? most : 4 * sqrt(most)) * exp2(between(r, -5, 0));
    case 5:
        return sign * M_PI_2 * floor(exp2(between(r, 0, 40)));
    default:
        return sign * exp2(between(r, -5, 5));
    }
}

static cleave_view draw_array(cleave_runtime *rt, random_source *r, number_type type,
                              char *values) {
    for (int64_t i = 0, count = sample_count(); i < count; i++)
        number_store(type, values + i * number_size(type), NUMBER_FLOAT64,
                     (number){.d = draw(r, type)});
    return make_vector(rt, number_dtype(type), sample_count(), 2, values);
}

static double value_at(number_type type, const char *values, int64_t i) {
    return number_to_double(type, number_load(type, values + i * number_size(type)));
}

/* Reads the results backwards if `index` takes the operands so. */
static void compute(const function *f, cleave_view a, cleave_view b, const char *index,
                    char *results) {
    cleave_view out = {0};
    a = cleave_index(a, index);
    OK(f->unary ? f->unary(&out, a, NULL) : f->binary(&out, a, cleave_index(b, index), NULL));
    OK(cleave_read(cleave_index(out, index), results,
                   (size_t)(sample_count() * cleave_dtype_size(a.dtype))));
    OK(cleave_array_destroy(out));
}

/* Units in the last place of the correctly rounded result, or of `least_size` if that is larger. */
static double places_off(number_type type, double found, long double exact, double least_size) {
    const double rounded = type == NUMBER_FLOAT32 ? (float)exact : (double)exact;
    if (!isfinite(rounded) || exact == 0)
        return (isnan(found) && isnan(rounded)) || bits_of_double(found) == bits_of_double(rounded)
                   ? 0
                   : HUGE_VAL;
    const double size =
        fmax(fmax(fabs(rounded), least_size), type == NUMBER_FLOAT32 ? FLT_MIN : DBL_MIN);
    return fabs(found - rounded) / ldexp(1, ilogb(size) + 1 - number_digits(type));
}

static void check_type(cleave_runtime *rt, number_type type) {
    const bool has_gpus = cleave_devices_of_kind(rt, CLEAVE_DEVICE_CUDA) != 0;
    const size_t bytes = (size_t)(sample_count() * number_size(type));
    char *x = malloc(4 * bytes), *y = x + bytes, *forwards = y + bytes,
         *backwards = forwards + bytes;
    random_source r = {type};
    const cleave_view a = draw_array(rt, &r, type, x), b = draw_array(rt, &r, type, y);
    for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
        compute(f, a, b, ":", forwards);
        compute(f, a, b, "::-1", backwards);
        for (int64_t i = 0, count = sample_count(); i < count; i++) {
            const double u = value_at(type, x, i), v = value_at(type, y, i),
                         found = value_at(type, forwards, i);
            const long double exact = f->unary ? f->exact_unary(u) : f->exact_binary(u, v);
            const double off = places_off(type, found, exact, f->binary == cleave_logaddexp);
            if (!(off <= (has_gpus ? 4 : 1)))
                fail_msg("%s of %a and %a is %a, which is %g places off", f->name, u, v, found,
                         off);
            const double again = value_at(type, backwards, i);
            assert_true(bits_of_double(again) == bits_of_double(found) ||
                        (isnan(again) && isnan(found)));
        }
    }
    free(x);
}

static void float32_is_accurate(void **state) {
    check_type(*state, NUMBER_FLOAT32);
}

static void float64_is_accurate(void **state) {
    check_type(*state, NUMBER_FLOAT64);
}

SUITE_MAIN(SUITE_TEST(float32_is_accurate), SUITE_TEST(float64_is_accurate))
