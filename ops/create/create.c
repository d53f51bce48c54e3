/* Constructors: each creates an array and submits what fills it. */
#include "core/error.h"
#include "core/float_mode.h"
#include "core/options.h"
#include "core/shape.h"
#include "ops/base/operation.h"
#include "ops/base/scalar.h"
#include "ops/create/generate.h"

#include <cleave/copy.h>
#include <cleave/create.h>
#include <cleave/elementwise.h>

#include <inttypes.h>

static cleave_status check_output(const cleave_view *array) {
    return array ? CLEAVE_OK : FAIL(CLEAVE_ERR_INVALID, "the output is NULL");
}

/* Gives the caller the array if filling it could be submitted. */
static cleave_status return_if_filled(cleave_view made, cleave_status status, cleave_view *array) {
    if (status == CLEAVE_OK)
        *array = made;
    else
        (void)cleave_array_destroy(made);
    return status;
}

/* A NULL value means zero bytes. */
static cleave_status fill_and_return(cleave_view made, const cleave_view *value, cleave_view *array,
                                     const cleave_options *options) {
    cleave_status status =
        value ? cleave_cast(&made, *value, NULL, options) : cleave_fill(made, NULL, 0, options);
    return return_if_filled(made, status, array);
}

static cleave_status create_filled(cleave_runtime *runtime, const cleave_array_spec *spec,
                                   const cleave_view *value, cleave_view *array,
                                   const cleave_options *options) {
    cleave_view made;
    CLEAVE_TRY(check_output(array));
    CLEAVE_TRY(cleave_array_create(runtime, spec, &made));
    return fill_and_return(made, value, array, options);
}

static cleave_status create_filled_like(cleave_view like, const cleave_dtype *dtype,
                                        const cleave_view *value, cleave_view *array,
                                        const cleave_options *options) {
    cleave_view made;
    CLEAVE_TRY(check_output(array));
    CLEAVE_TRY(cleave_view_check(like));
    CLEAVE_TRY(operation_check_size(cleave_runtime_of(like), like.ndim, like.shape,
                                    dtype ? dtype : like.dtype));
    CLEAVE_TRY(cleave_array_create_like(like, dtype, &made));
    return fill_and_return(made, value, array, options);
}

cleave_status cleave_zeros(cleave_runtime *runtime, const cleave_array_spec *spec,
                           cleave_view *array, const cleave_options *options) {
    return create_filled(runtime, spec, NULL, array, options);
}

cleave_status cleave_ones(cleave_runtime *runtime, const cleave_array_spec *spec,
                          cleave_view *array, const cleave_options *options) {
    cleave_view one = cleave_int(1);
    return create_filled(runtime, spec, &one, array, options);
}

cleave_status cleave_full(cleave_runtime *runtime, const cleave_array_spec *given,
                          cleave_view value, cleave_view *array, const cleave_options *options) {
    cleave_array_spec spec;
    if (!view_is_scalar(&value))
        CLEAVE_TRY(cleave_view_check(value));
    CLEAVE_TRY(options_read(&spec, sizeof spec, given, "cleave_array_spec"));
    spec.size = sizeof spec;
    spec.dtype = spec.dtype ? spec.dtype : value.dtype;
    return create_filled(runtime, &spec, &value, array, options);
}

cleave_status cleave_zeros_like(cleave_view like, const cleave_dtype *dtype, cleave_view *array,
                                const cleave_options *options) {
    return create_filled_like(like, dtype, NULL, array, options);
}

cleave_status cleave_ones_like(cleave_view like, const cleave_dtype *dtype, cleave_view *array,
                               const cleave_options *options) {
    return cleave_full_like(like, dtype, cleave_int(1), array, options);
}

cleave_status cleave_full_like(cleave_view like, const cleave_dtype *dtype, cleave_view value,
                               cleave_view *array, const cleave_options *options) {
    return create_filled_like(like, dtype, &value, array, options);
}

/* One of a range's three scalars. Integers are kept exact. */
__extension__ typedef __int128 exact_integer;
typedef struct range_term {
    bool is_float;
    exact_integer integer;
    double real;
} range_term;

static cleave_status read_term(const cleave_view *scalar, const char *name, range_term *term) {
    if (!view_is_scalar(scalar) || cleave_dtype_kind(scalar->dtype) == CLEAVE_KIND_COMPLEX)
        return FAIL(CLEAVE_ERR_INVALID, "the %s of a range must be a real scalar", name);
    number_type type = number_wide(number_type_of(scalar->dtype));
    number value;
    CLEAVE_TRY(scalar_convert(scalar, type, &value));
    *term = (range_term){.is_float = type == NUMBER_FLOAT64, .real = number_to_double(type, value)};
    if (!isfinite(term->real))
        return FAIL(CLEAVE_ERR_INVALID, "the %s of a range is %g", name, term->real);
    if (!term->is_float)
        term->integer = type == NUMBER_INT64 ? (exact_integer)value.i : (exact_integer)value.u;
    return CLEAVE_OK;
}

/* As NumPy does, rounds the first two elements to the dtype and steps by their difference. */
static cleave_status describe_steps(const cleave_view *start, const cleave_view *step,
                                    generator *g) {
    range_term from, by;
    CLEAVE_TRY(read_term(start, "start", &from));
    CLEAVE_TRY(read_term(step, "step", &by));
    CLEAVE_TRY(scalar_convert(start, g->type, &g->first));
    bool is_integer = number_is_integer(g->type);
    g->made = is_integer ? NUMBER_UINT64 : number_wide(g->type);
    if (from.is_float || by.is_float)
        g->second = number_convert(g->type, NUMBER_FLOAT64, (number){.d = from.real + by.real});
    else if (is_integer)
        g->second.u = (uint64_t)(from.integer + by.integer);
    else
        g->second = number_convert(g->type, NUMBER_FLOAT64,
                                   (number){.d = (double)(from.integer + by.integer)});
    /* A complex array steps in its real parts, which lie where a real number would. */
    g->made = g->made == NUMBER_COMPLEX64    ? NUMBER_FLOAT32
              : g->made == NUMBER_COMPLEX128 ? NUMBER_FLOAT64
                                             : g->made;
    if (is_integer)
        g->step.u = g->second.u - g->first.u;
    else if (g->made == NUMBER_FLOAT32)
        g->step.f = g->second.f - g->first.f;
    else
        g->step.d = g->second.d - g->first.d;
    return CLEAVE_OK;
}

cleave_status cleave_iota(cleave_view out, cleave_view start, cleave_view step,
                          const cleave_options *options) {
    USE_STANDARD_FLOAT_MODE();
    CLEAVE_TRY(cleave_view_check(out));
    generator g = {.kind = GENERATE_STEPS, .type = number_type_of(out.dtype)};
    if (g.type == NUMBER_NONE || g.type == NUMBER_BOOL)
        return FAIL(CLEAVE_ERR_INVALID, "%s of array '%s' cannot hold a range",
                    cleave_dtype_name(out.dtype), cleave_name_of(out));
    CLEAVE_TRY(describe_steps(&start, &step, &g));
    return generate(out, &g, options, 0);
}

static cleave_status count_range(range_term from, range_term to, range_term by, int64_t *count) {
    if (by.real == 0)
        return FAIL(CLEAVE_ERR_INVALID, "the step of a range cannot be 0");
    exact_integer span = to.integer - from.integer;
    double real_span = from.is_float || to.is_float ? to.real - from.real : (double)span;
    double steps = ceil(real_span / by.real);
    if (steps > (double)SHAPE_MAX_BYTES)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a range of %g elements is past the limit of 2^60",
                    steps);
    if (real_span == 0 || (real_span < 0) != (by.real < 0))
        *count = 0;
    else if (from.is_float || to.is_float || by.is_float)
        *count = max64((int64_t)steps, 1);
    else
        *count = (int64_t)(span / by.integer + (span % by.integer != 0));
    return CLEAVE_OK;
}

cleave_status cleave_arange(cleave_runtime *runtime, const cleave_array_spec *given,
                            cleave_view start, cleave_view stop, cleave_view step,
                            cleave_view *array, const cleave_options *options) {
    USE_STANDARD_FLOAT_MODE();
    cleave_array_spec spec;
    range_term from, to, by;
    int64_t count;
    CLEAVE_TRY(check_output(array));
    CLEAVE_TRY(options_read(&spec, sizeof spec, given, "cleave_array_spec"));
    CLEAVE_TRY(read_term(&start, "start", &from));
    CLEAVE_TRY(read_term(&stop, "stop", &to));
    CLEAVE_TRY(read_term(&step, "step", &by));
    CLEAVE_TRY(count_range(from, to, by, &count));
    spec.size = sizeof spec;
    if (!spec.dtype)
        spec.dtype = from.is_float || to.is_float || by.is_float ? CLEAVE_FLOAT64 : CLEAVE_INT64;
    if (spec.ndim == 0)
        spec.shape[spec.ndim++] = count;
    cleave_view made;
    CLEAVE_TRY(cleave_array_create(runtime, &spec, &made));
    if (cleave_count(made) == count)
        return return_if_filled(made, cleave_iota(made, start, step, options), array);
    (void)cleave_array_destroy(made);
    return FAIL(CLEAVE_ERR_INVALID, "a range of %" PRId64 " elements does not fill shape %s", count,
                shape_format(spec.ndim, spec.shape).text);
}
