#include "ops/histogram/edges.h"

#include "core/float_mode.h"
#include "ops/base/arithmetic.h"

#include <cleave/reduce.h>

#include <inttypes.h>

/* Past this, a float does not hold the number of every bin. */
#define MOST_EVEN_BINS ((int64_t)1 << 24)

static number element_of(const cleave_buffer *array, int64_t i) {
    return number_load(number_type_of(array->dtype), cleave_element(array, i));
}

static double real_of(const cleave_buffer *array, int64_t i) {
    return number_to_double(number_wide(number_type_of(array->dtype)), element_of(array, i));
}

static double rounded(number_type type, double x) {
    return number_to_double(number_wide(type),
                            number_convert(type, NUMBER_FLOAT64, (number){.d = x}));
}

/* The params are a range, unless two more arguments give it. Then NumPy computes in the edges' own
 * type, and so each step is rounded to that. */
static cleave_status write_even_edges(const cleave_call *call) {
    const cleave_buffer *edges = &call->args[0];
    const double *range = call->params;
    const bool is_found = call->arg_count > 1;
    const number_type type = number_type_of(edges->dtype), steps = is_found ? type : NUMBER_FLOAT64;
    const int64_t bins = edges->count - 1;
    double first = is_found ? real_of(&call->args[1], 0) : range[0];
    double last = is_found ? real_of(&call->args[2], 0) : range[1];
    if (!isfinite(first) || !isfinite(last))
        return FAIL(CLEAVE_ERR_INVALID, "the values span [%g, %g], which is not finite", first,
                    last);
    if (first == last) {
        first = rounded(steps, first - 0.5);
        last = rounded(steps, last + 0.5);
    }
    const double step = rounded(steps, rounded(steps, last - first) / rounded(steps, (double)bins));
    for (int64_t i = 0; i <= bins; i++) {
        double rise = rounded(steps, rounded(steps, (double)i) * step);
        number edge = {.d = i < bins ? rounded(steps, rise + first) : last};
        number_store(type, cleave_element(edges, i), NUMBER_FLOAT64, edge);
        if (i > 0 && !(real_of(edges, i - 1) < real_of(edges, i)))
            return FAIL(CLEAVE_ERR_INVALID, "%s cannot cut [%g, %g] into %" PRId64 " bins",
                        cleave_dtype_name(edges->dtype), first, last, bins);
    }
    return CLEAVE_OK;
}

static cleave_status find_extreme(operation *op, cleave_view values, cleave_reduction which,
                                  cleave_arg *arg) {
    cleave_view extreme = {0};
    CLEAVE_TRY(cleave_reduce(&extreme, values, which, CLEAVE_ALL_AXES, WITHIN(op)));
    *arg = cleave_in(extreme);
    return operation_own(op, extreme);
}

cleave_status edges_make_even(operation *op, cleave_view values, int64_t bins, const double *range,
                              cleave_view *edges) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "histogram", .cpu = write_even_edges);
    USE_STANDARD_FLOAT_MODE();
    const double bounds[] = {range ? range[0] : 0, range ? range[1] : 1};
    if (!isfinite(bounds[0]) || !isfinite(bounds[1]) || bounds[0] > bounds[1])
        return FAIL(CLEAVE_ERR_INVALID, "a range must be finite and not fall, unlike [%g, %g]",
                    bounds[0], bounds[1]);
    operation_note(op, bounds, sizeof bounds);
    bool are_floats = number_kind(number_type_of(values.dtype)) == CLEAVE_KIND_FLOAT;
    CLEAVE_TRY(operation_temporary(
        op,
        &CLEAVE_ARRAY(.name = "edges", .dtype = are_floats ? values.dtype : CLEAVE_FLOAT64,
                      CLEAVE_SHAPE(bins + 1), .layout.replicated = true),
        edges));
    cleave_arg args[3] = {cleave_out(*edges)};
    bool is_found = !range && cleave_count(values) > 0;
    if (is_found) {
        CLEAVE_TRY(find_extreme(op, values, CLEAVE_MIN, &args[1]));
        CLEAVE_TRY(find_extreme(op, values, CLEAVE_MAX, &args[2]));
    }
    return operation_submit(op, CLEAVE_TASK(.kernel = &kernel, .on_host = true, .args = args,
                                            .arg_count = is_found ? 3 : 1, CLEAVE_PARAMS(bounds)));
}

/* An edge in each domain. Floats are rounded into the bin, which keeps every comparison as it was.
 */
static float edge_float32(const bin_params *p, const cleave_buffer *edges, int64_t i) {
    const double edge = real_of(edges, i);
    const float near = (float)edge;
    if (i == p->bins)
        return (double)near > edge ? nextafterf(near, -INFINITY) : near;
    return (double)near < edge ? nextafterf(near, INFINITY) : near;
}

static double edge_float64(const bin_params *p, const cleave_buffer *edges, int64_t i) {
    (void)p;
    return real_of(edges, i);
}

static int64_t edge_int64(const bin_params *p, const cleave_buffer *edges, int64_t i) {
    return element_of(edges, i).i ^ sign_flip(p);
}

#define DEFINE_FILL_FINDER(domain, VALUE, REAL, lowest)                                            \
    static void fill_finder_##domain(const bin_params *p, const cleave_buffer *given,              \
                                     char *finder) {                                               \
        bin_range_##domain r = {edge_##domain(p, given, 0), edge_##domain(p, given, p->bins)};     \
        r.scale = (REAL)p->bins / ((REAL)r.last - (REAL)r.first);                                  \
        r.last_bin = (REAL)(p->bins - 1);                                                          \
        r.is_even = isfinite(r.scale) && r.scale > 0 && p->bins <= MOST_EVEN_BINS;                 \
        VALUE *edges = (void *)(finder + FINDER_EDGES); /* NOLINT(bugprone-macro-parentheses) */   \
        for (int64_t i = 0; i < p->bins; i++) {                                                    \
            edges[i] = edge_##domain(p, given, i);                                                 \
            r.is_even = r.is_even && nearest_edge_##domain(r, edges[i]) == i;                      \
        }                                                                                          \
        edges[p->bins] = lowest;                                                                   \
        memcpy(finder, &r, sizeof r);                                                              \
    }

DEFINE_FILL_FINDER(float32, float, float, -INFINITY)
DEFINE_FILL_FINDER(float64, double, double, -(double)INFINITY)
DEFINE_FILL_FINDER(int64, int64_t, double, INT64_MIN)

static cleave_status write_finder(const cleave_call *call) {
    const bin_params *p = call->params;
    const cleave_buffer *edges = &call->args[1];
    const number_type wide = number_wide(number_type_of(edges->dtype));
    for (int64_t i = 1; i <= p->bins; i++)
        if (!compare(IS_LESS | IS_EQUAL, wide, element_of(edges, i - 1), element_of(edges, i)))
            return FAIL(CLEAVE_ERR_INVALID,
                        "edges must not fall, but %g at position %" PRId64 " follows %g",
                        real_of(edges, i), i, real_of(edges, i - 1));
    char *finder = memset(call->args[0].data, 0, (size_t)call->args[0].count * sizeof(uint64_t));
    if (p->domain == NUMBER_FLOAT32)
        fill_finder_float32(p, edges, finder);
    else if (p->domain == NUMBER_FLOAT64)
        fill_finder_float64(p, edges, finder);
    else
        fill_finder_int64(p, edges, finder);
    return CLEAVE_OK;
}

/* NumPy compares in the type that both promote to. A narrower one that holds every value gives the
 * same outcomes. */
static number_type choose_domain(number_type values, number_type edges) {
    if (number_size(values) <= 2 || values == NUMBER_FLOAT32)
        return NUMBER_FLOAT32;
    bool are_whole = edges == NUMBER_BOOL || number_is_integer(edges);
    if (values == NUMBER_INT64 && are_whole && edges != NUMBER_UINT64)
        return NUMBER_INT64;
    if (values == NUMBER_UINT64 && are_whole && number_kind(edges) != CLEAVE_KIND_INT)
        return NUMBER_INT64;
    return NUMBER_FLOAT64;
}

cleave_status edges_make_finder(operation *op, cleave_view edges, bin_params *p,
                                cleave_view *finder) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "histogram", .cpu = write_finder);
    p->domain = choose_domain(p->type, number_type_of(edges.dtype));
    int64_t words = ceil_div(FINDER_EDGES + edge_bytes_of(p), sizeof(uint64_t));
    CLEAVE_TRY(operation_temporary(op,
                                   &CLEAVE_ARRAY(.name = "bin finder", .dtype = CLEAVE_UINT64,
                                                 CLEAVE_SHAPE(words), .layout.replicated = true),
                                   finder));
    return operation_submit(op, CLEAVE_TASK(.kernel = &kernel, .on_host = true, CLEAVE_PARAMS(*p),
                                            CLEAVE_ARGS(cleave_out(*finder), cleave_in(edges))));
}
