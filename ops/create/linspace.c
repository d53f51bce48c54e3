/* Evenly spaced values, with the bits of NumPy's linspace. */
#include "core/float_mode.h"
#include "core/options.h"
#include "ops/base/scalar.h"
#include "ops/create/generate.h"

#include <cleave/create.h>

/* NumPy multiplies by the step, unless that underflows. It divides a complex number by way of the
 * reciprocal. */
static void describe_spacing(generator *g, int64_t count, bool has_stop) {
    double intervals = (double)max64(count - has_stop, 1);
    complex128 span = {g->second.z.re - g->first.z.re, g->second.z.im - g->first.z.im};
    g->step.z = g->made == NUMBER_COMPLEX128
                    ? (complex128){span.re * (1 / intervals), span.im * (1 / intervals)}
                    : (complex128){span.re / intervals, 0};
    g->divisor = 1;
    if (g->step.z.re == 0 && g->step.z.im == 0) {
        g->step.z = span;
        g->divisor = intervals;
    }
    g->largest = has_stop && count > 1 ? (uint64_t)count - 1 : UINT64_MAX;
}

cleave_status cleave_linspace(cleave_view out, cleave_view start, cleave_view stop,
                              const cleave_options *options) {
    USE_STANDARD_FLOAT_MODE();
    cleave_options keywords;
    CLEAVE_TRY(options_read(&keywords, sizeof keywords, options, "cleave_options"));
    CLEAVE_TRY(cleave_view_check(out));
    if (!view_is_scalar(&start) || !view_is_scalar(&stop))
        return FAIL(CLEAVE_ERR_INVALID, "the start and stop of linspace must be scalars");
    bool is_complex = cleave_dtype_kind(start.dtype) == CLEAVE_KIND_COMPLEX ||
                      cleave_dtype_kind(stop.dtype) == CLEAVE_KIND_COMPLEX;
    generator g = {.kind = GENERATE_SPACED,
                   .type = number_type_of(out.dtype),
                   .made = is_complex ? NUMBER_COMPLEX128 : NUMBER_FLOAT64};
    if (g.type == NUMBER_NONE || g.type == NUMBER_BOOL ||
        (is_complex && cleave_dtype_kind(out.dtype) != CLEAVE_KIND_COMPLEX))
        return FAIL(CLEAVE_ERR_INVALID, "%s of array '%s' cannot hold a %srange",
                    cleave_dtype_name(out.dtype), cleave_name_of(out),
                    is_complex ? "complex " : "");
    CLEAVE_TRY(scalar_convert(&start, NUMBER_COMPLEX128, &g.first));
    CLEAVE_TRY(scalar_convert(&stop, NUMBER_COMPLEX128, &g.second));
    describe_spacing(&g, cleave_count(out), !keywords.exclusive);
    return generate(out, &g, options, TAKES_EXCLUSIVE);
}
