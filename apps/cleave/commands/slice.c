/* cleave slice: data[EXPR], or data[EXPR] = data[FROM]. */
#include "app.h"

#include <inttypes.h>

typedef struct slicing {
    cleave_view data, original; /* `original` restores `data` between repeats of an assignment */
    cleave_view from, to;
    cleave_view result;
} slicing;

static cleave_status generate(app *a, cleave_view *data) {
    CLEAVE_TRY(cleave_array_create(a->runtime,
                                   &CLEAVE_ARRAY(.name = "data", .dtype = CLEAVE_UINT64,
                                                 CLEAVE_SHAPE(a->size), .layout = a->layout),
                                   data));
    const cleave_buffer *values;
    CLEAVE_TRY(cleave_acquire(*data, CLEAVE_OUT, &values));
    for (int64_t i = 0; i < values->count && !cleave_is_dry_run(a->runtime); i++)
        CLEAVE_AT(uint64_t, *values, i) = app_random(a, (uint64_t)i);
    cleave_release(values);
    return CLEAVE_OK;
}

/* An expression that no array would accept is wrong usage. As in NumPy's data[EXPR][FIELD], the
 * expression does not see the dimensions that a sub-array field adds. */
static cleave_status select_view(app *a, cleave_view data, const char *parameter,
                                 cleave_view *view) {
    *view = cleave_index(data, app_text(a, parameter));
    if (cleave_view_check(*view) == CLEAVE_ERR_INVALID)
        return app_usage(a, "%s", cleave_error_message());
    if (app_given(a, "--field"))
        *view = cleave_field(*view, app_text(a, "--field"));
    return cleave_view_check(*view);
}

static cleave_status extract(app *a, void *context) {
    slicing *s = context;
    return cleave_copy(&s->result, s->from, &a->options);
}

static cleave_status assign(app *a, void *context) {
    const slicing *s = context;
    return cleave_assign(s->to, s->from, &a->options);
}

static cleave_status restore(app *a, void *context) {
    const slicing *s = context;
    return cleave_assign(s->data, s->original, &a->options);
}

/* The position in generated data, which is 1-D, of the `k`th element of a view of it. At most one
 * of the view's axes is longer than 1. */
static int64_t position_of(const cleave_view *view, int64_t k) {
    int64_t offset = view->offset;
    for (int d = 0; d < view->ndim; d++)
        offset += view->shape[d] > 1 ? k * view->strides[d] : 0;
    return offset / (int64_t)sizeof(uint64_t);
}

/* Where the result's `i`th element was in the generated data. */
static int64_t source_of(const slicing *s, int64_t i) {
    if (!s->to.array)
        return position_of(&s->from, i);
    int64_t first = position_of(&s->to, 0), step = position_of(&s->to, 1) - first;
    int64_t k = step ? (i - first) / step : 0;
    bool is_assigned = k >= 0 && k < cleave_count(s->to) && position_of(&s->to, k) == i;
    return is_assigned ? position_of(&s->from, k) : i;
}

static cleave_status check(app *a, const slicing *s) {
    const cleave_buffer *values;
    CLEAVE_TRY(cleave_acquire(s->result, CLEAVE_IN, &values));
    int64_t i = 0, count = values->count;
    while (i < count &&
           *(const uint64_t *)cleave_element(values, i) == app_random(a, (uint64_t)source_of(s, i)))
        i++;
    cleave_release(values);
    if (i < count)
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed at element %" PRId64, i);
    app_checked(a, "%" PRId64 " elements match a serial loop", count);
    return CLEAVE_OK;
}

static cleave_status run(app *a) {
    slicing s = {0};
    bool assigns = app_given(a, "--assign");
    CLEAVE_TRY(a->generates ? generate(a, &s.data) : app_load(a, "DATA", &s.data));
    CLEAVE_TRY(select_view(a, s.data, "EXPR", assigns ? &s.to : &s.from));
    if (assigns) {
        CLEAVE_TRY(select_view(a, s.data, "--assign", &s.from));
        s.result = s.data;
    }
    CLEAVE_TRY(app_place(a, s.from));
    if (assigns && a->repeat > 0)
        CLEAVE_TRY(cleave_copy(&s.original, s.data, &a->options));
    CLEAVE_TRY(app_time(a, assigns ? assign : extract, assigns ? restore : NULL, &s));
    if (a->checks)
        CLEAVE_TRY(check(a, &s));
    return app_save(a, s.result);
}

const app_command slice_command = {
    .name = "slice",
    .summary = "take data[EXPR], or assign to it",
    .details = "EXPR is NumPy's basic indexing, such as '1:-1, ::-2, ...'. --size makes a vector.",
    .parameters = {{"DATA", APP_INPUT, .help = "a .npy file of any dtype"},
                   {"EXPR", APP_TEXT, .help = "integers, slices, ... and None, between commas"},
                   {"--assign", APP_TEXT, "FROM",
                    "set data[EXPR] = data[FROM], and write all data"},
                   {"--field", APP_TEXT, "a.b", "take or assign only this field of the records"},
                   APP_RESULT(true)},
    .run = run};
