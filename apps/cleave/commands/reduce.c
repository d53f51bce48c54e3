/* cleave reduce: a sum, an extreme or a statistic, of the whole or along some axes. */
#include "app.h"
#include "reduce/time_text.h"

#include <cleave/create.h>
#include <cleave/elementwise.h>
#include <cleave/feed.h>

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A smaller file is loaded whole, so that --parts shapes the work as it does for other commands. */
#define SMALLEST_STREAMED ((int64_t)32 << 20)

typedef struct reducing {
    cleave_reduction op;
    int axes[CLEAVE_MAX_DIMS], axis_count;
    cleave_options options; /* with the keywords, which other operations would refuse */
    const char *field;
    cleave_view data, result;
    cleave_source file;
    int64_t elements, elements_read;
} reducing;

static cleave_status reduce_in_place(app *a, void *context) {
    (void)a;
    reducing *r = context;
    return cleave_reduce_axes(&r->result, r->data, r->op, r->axes, r->axis_count, &r->options);
}

static cleave_status read_with_progress(void *context, int64_t first, int64_t count, void *values) {
    reducing *r = context;
    r->elements_read = r->elements_read % r->elements + count; /* a variance reads twice */
    app_progress("reducing", r->elements_read, r->elements);
    return r->file.read(r->file.context, first, count, values);
}

static cleave_status reduce_streamed(app *a, void *context) {
    reducing *r = context;
    cleave_source source = r->file;
    source.read = read_with_progress;
    source.context = r;
    return cleave_reduce_source(a->runtime, &r->result, &source, r->field, r->op, r->axes[0],
                                &r->options);
}

static cleave_status reduce_array(app *a, reducing *r) {
    if (r->field)
        r->data = cleave_field(r->data, r->field);
    CLEAVE_TRY(app_place(a, r->data));
    return app_time(a, reduce_in_place, NULL, r);
}

/* Streams the file if it is large or cannot be opened twice. */
static cleave_status try_streaming(app *a, reducing *r, bool *is_streamed) {
    cleave_npy *file;
    CLEAVE_TRY(cleave_npy_open(app_text(a, "DATA"), &file));
    r->file = cleave_npy_source(file);
    r->elements = 1;
    for (int d = 0; d < r->file.ndim; d++)
        r->elements *= r->file.shape[d];
    *is_streamed =
        r->file.sequential || r->elements * cleave_dtype_size(r->file.dtype) >= SMALLEST_STREAMED;
    cleave_status status = *is_streamed ? app_time(a, reduce_streamed, NULL, r) : CLEAVE_OK;
    cleave_npy_close(file);
    return status;
}

static cleave_status reduce_file(app *a, reducing *r) {
    bool is_streamed = false;
    /* Every rank would stream the whole file; loading gives each only its part. */
    if (a->repeat == 0 && r->axis_count == 1 && cleave_rank_count(a->runtime) == 1)
        CLEAVE_TRY(try_streaming(a, r, &is_streamed));
    app_statistic(a, "streamed", is_streamed);
    if (is_streamed)
        return CLEAVE_OK;
    CLEAVE_TRY(app_load(a, "DATA", &r->data));
    return reduce_array(a, r);
}

/* A serial loop's state, which goes from part to part so that the data can stay where it is. */
typedef struct tally {
    long double sum, product, squares;
    int64_t nonzero;
    double least, most;
    int64_t least_at, most_at;
} tally;

static cleave_status tally_part(const cleave_call *call) {
    const cleave_buffer values = call->args[1];
    bool multiplies = *(const cleave_reduction *)call->params == CLEAVE_PROD;
    tally t;
    memcpy(&t, call->args[0].data, sizeof t);
    for (int64_t i = 0; i < values.count; i++) {
        double x = CLEAVE_AT(double, values, i);
        t.sum += x;
        t.squares += (long double)x * x;
        t.nonzero += x != 0;
        t.product *= multiplies ? x : 1;
        t.least_at = x < t.least ? values.origin[0] + i : t.least_at;
        t.most_at = x > t.most ? values.origin[0] + i : t.most_at;
        t.least = x < t.least ? x : t.least;
        t.most = x > t.most ? x : t.most;
    }
    memcpy(call->args[0].data, &t, sizeof t);
    return CLEAVE_OK;
}

static cleave_status serial_result(app *a, const reducing *r, long double *result) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "check", .cpu = tally_part);
    tally t = {.product = 1, .least = INFINITY, .most = -INFINITY};
    cleave_view state;
    CLEAVE_TRY(cleave_array_create(
        a->runtime,
        &CLEAVE_ARRAY(.dtype = CLEAVE_UINT8, CLEAVE_SHAPE(sizeof t), .layout.replicated = true),
        &state));
    CLEAVE_TRY(cleave_write(state, &t, sizeof t));
    for (cleave_part part = {0}; cleave_next_part(r->data, &part);)
        CLEAVE_TRY(
            cleave_submit(a->runtime,
                          &CLEAVE_TASK(.kernel = &kernel, .on_host = true,
                                       CLEAVE_ARGS(cleave_inout(state), cleave_in(part.view)),
                                       CLEAVE_PARAMS(r->op)),
                          NULL));
    CLEAVE_TRY(cleave_read(state, &t, sizeof t));
    const long double variance = fmaxl(t.squares - t.sum * t.sum / (long double)a->size, 0) /
                                 fmaxl((long double)a->size - r->options.correction, 0);
    const long double results[] = {[CLEAVE_SUM] = t.sum,
                                   [CLEAVE_PROD] = t.product,
                                   [CLEAVE_MIN] = t.least,
                                   [CLEAVE_MAX] = t.most,
                                   [CLEAVE_MEAN] = t.sum / (long double)a->size,
                                   [CLEAVE_ARGMIN] = (long double)t.least_at,
                                   [CLEAVE_ARGMAX] = (long double)t.most_at,
                                   [CLEAVE_ANY] = t.nonzero > 0,
                                   [CLEAVE_ALL] = t.nonzero == a->size,
                                   [CLEAVE_COUNT_NONZERO] = (long double)t.nonzero,
                                   [CLEAVE_VAR] = variance,
                                   [CLEAVE_STD] = sqrtl(variance),
                                   [CLEAVE_NORM] = sqrtl(t.squares)};
    *result = results[r->op];
    return CLEAVE_OK;
}

static cleave_status check(app *a, const reducing *r) {
    cleave_view real = {0};
    double result;
    long double expected;
    CLEAVE_TRY(cleave_cast(&real, r->result, CLEAVE_FLOAT64, &a->options));
    CLEAVE_TRY(cleave_read(real, &result, sizeof result));
    CLEAVE_TRY(serial_result(a, r, &expected));
    long double actual = result;
    /* Every factor may round, but a sum's error grows only with the depth of its tree. A serial
     * variance is itself less exact than that. */
    double roundings = r->op == CLEAVE_PROD                          ? (double)a->size
                       : r->op == CLEAVE_SUM || r->op == CLEAVE_MEAN ? 256
                       : r->op >= CLEAVE_VAR                         ? 1 << 20
                                                                     : 0;
    if (actual != expected && !(fabsl(actual - expected) <= roundings * DBL_EPSILON * expected) &&
        !(isnan(actual) && isnan(expected)))
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed: got %.17Lg, but expected %.17Lg",
                           actual, expected);
    app_checked(a, "the %s of %" PRId64 " elements matches a serial loop", app_text(a, "--op"),
                a->size);
    return CLEAVE_OK;
}

static cleave_status reduce_generated(app *a, reducing *r) {
    CLEAVE_TRY(cleave_array_create(a->runtime,
                                   &CLEAVE_ARRAY(.name = "data", .dtype = CLEAVE_FLOAT64,
                                                 CLEAVE_SHAPE(a->size), .layout = a->layout),
                                   &r->data));
    CLEAVE_TRY(cleave_random(r->data, a->seed, &a->options));
    if (r->op == CLEAVE_PROD) { /* factors near 1, or the product would be 0 whatever went wrong */
        CLEAVE_TRY(cleave_multiply(&r->data, r->data, cleave_float(2e-4), &a->options));
        CLEAVE_TRY(cleave_add(&r->data, r->data, cleave_float(1 - 1e-4), &a->options));
    }
    CLEAVE_TRY(reduce_array(a, r));
    return a->checks ? check(a, r) : CLEAVE_OK;
}

/* With the fewest digits that read back as the same double or float. */
static void print_real(app *a, double value, bool is_double, const char *sign) {
    char text[40] = "nan";
    for (int digits = 1; !isnan(value) && digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        bool is_needlessly_scaled = strstr(text, "e+") && fabs(value) < 1e16;
        if ((is_double ? strtod(text, NULL) : strtof(text, NULL)) == value && !is_needlessly_scaled)
            break;
    }
    app_print(a, "%s%s", text[0] == '-' ? "" : sign, text);
}

/* `wide` holds the element as int64, uint64 or complex128. */
static void print_element(app *a, const cleave_dtype *dtype, const void *wide) {
    const double *parts = wide;
    int64_t size = cleave_dtype_size(dtype);
    switch (cleave_dtype_kind(dtype)) {
    case CLEAVE_KIND_BOOL:
        app_print(a, "%s", *(const int64_t *)wide ? "True" : "False");
        break;
    case CLEAVE_KIND_INT:
        app_print(a, "%" PRId64, *(const int64_t *)wide);
        break;
    case CLEAVE_KIND_UINT:
        app_print(a, "%" PRIu64, *(const uint64_t *)wide);
        break;
    case CLEAVE_KIND_DATETIME:
    case CLEAVE_KIND_TIMEDELTA:
        print_time(a, dtype, *(const int64_t *)wide);
        break;
    case CLEAVE_KIND_FLOAT:
    case CLEAVE_KIND_BFLOAT:
        print_real(a, parts[0], size == 8, "");
        break;
    default:
        print_real(a, parts[0], size == 16, "");
        print_real(a, parts[1], size == 16, "+");
        app_print(a, "j");
    }
}

/* In C order: a vector takes a line for each value, and anything more a line for each row. */
static cleave_status print_result(app *a, cleave_view result) {
    cleave_kind kind = cleave_dtype_kind(result.dtype);
    const cleave_dtype *dtype = kind == CLEAVE_KIND_FLOAT || kind == CLEAVE_KIND_BFLOAT
                                    ? CLEAVE_FLOAT64
                                : kind == CLEAVE_KIND_COMPLEX ? CLEAVE_COMPLEX128
                                : kind == CLEAVE_KIND_UINT    ? CLEAVE_UINT64
                                                              : CLEAVE_INT64;
    cleave_view wide = {0};
    CLEAVE_TRY(cleave_cast(&wide, result, dtype, &a->options));
    const cleave_buffer *values;
    CLEAVE_TRY(cleave_acquire(wide, CLEAVE_IN, &values));
    int64_t row = result.ndim > 1 ? result.shape[result.ndim - 1] : 1;
    for (int64_t i = 0; i < values->count; i++) {
        print_element(a, result.dtype, cleave_element(values, i));
        app_print(a, (i + 1) % row == 0 ? "\n" : " ");
    }
    cleave_release(values);
    return CLEAVE_OK;
}

static cleave_status parse_axes(app *a, reducing *r) {
    const char *text = app_text(a, "--axis");
    char *end;
    for (r->axis_count = 0; r->axis_count < CLEAVE_MAX_DIMS; text = end + 1) {
        errno = 0;
        long axis = strtol(text, &end, 10);
        if (end == text || errno != 0 || axis < -INT32_MAX || axis > INT32_MAX)
            break;
        r->axes[r->axis_count++] = (int)axis;
        if (*end == '\0')
            return CLEAVE_OK;
        if (*end != ',')
            break;
    }
    return app_usage(a, "--axis needs up to %d whole numbers with commas between, not '%s'",
                     CLEAVE_MAX_DIMS, app_text(a, "--axis"));
}

static cleave_status run(app *a) {
    reducing r = {.op = (cleave_reduction)(CLEAVE_SUM + app_integer(a, "--op")),
                  .axes = {CLEAVE_ALL_AXES},
                  .axis_count = 1,
                  .options = a->options,
                  .field = app_text(a, "--field")};
    if (app_given(a, "--axis"))
        CLEAVE_TRY(parse_axes(a, &r));
    if (app_given(a, "--ddof") && r.op != CLEAVE_VAR && r.op != CLEAVE_STD)
        return app_usage(a, "--ddof is for var and std");
    r.options.any_order = app_given(a, "--any-order");
    r.options.keep_dims = app_given(a, "--keep-dims");
    r.options.correction = app_given(a, "--ddof") ? (double)app_integer(a, "--ddof") : 0;
    CLEAVE_TRY(a->generates ? reduce_generated(a, &r) : reduce_file(a, &r));
    return app_given(a, "-o") || cleave_is_dry_run(a->runtime) ? app_save(a, r.result)
                                                               : print_result(a, r.result);
}

const app_command reduce_command = {
    .name = "reduce",
    .summary = "sum an array, or find its extremes, mean, variance or norm",
    .details = "Without -o the result is printed. A large file is streamed, unless --repeat keeps\n"
               "it in place or several axes are given. --size makes a vector of float64.",
    .parameters =
        {{"DATA", APP_INPUT, .help = "a .npy file of booleans, numbers, times or records"},
         {"--op", APP_CHOICE, "OP", "the reduction", .required = true,
          .choices =
              "sum prod min max mean argmin argmax and or xor any all count_nonzero var std norm"},
         {"--axis", APP_TEXT, "K,L", "reduce along these axes only"},
         {"--keep-dims", APP_FLAG, .help = "keep the reduced axes, with length 1"},
         {"--ddof", APP_INTEGER, "N", "var and std divide by the count minus this"},
         {"--field", APP_TEXT, "a.b", "reduce this field of the records"},
         {"--any-order", APP_FLAG,
          .help = "add or multiply floats in any order; the last bits may vary"},
         APP_RESULT(false)},
    .run = run};
