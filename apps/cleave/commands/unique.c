/* cleave unique: the distinct elements, with their counts and the inverse. */
#include "matrix.h"

#include <cleave/create.h>
#include <cleave/sort.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct distinct {
    cleave_view data, values, counts, inverse;
} distinct;

static cleave_status generate(app *a, cleave_view *data) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "data", .dtype = CLEAVE_INT64,
                                          CLEAVE_SHAPE(a->size), .layout = a->layout);
    CLEAVE_TRY(cleave_array_create(a->runtime, &spec, data));
    return cleave_random_integers(*data, 0, a->size + 1, a->seed, &a->options);
}

static cleave_status find(app *a, void *context) {
    distinct *d = context;
    return cleave_unique(&d->values, app_given(a, "--counts") ? &d->counts : NULL, NULL,
                         app_given(a, "--inverse") ? &d->inverse : NULL, d->data, &a->options);
}

static cleave_status check(app *a, const cleave_buffer *buffers) {
    const cleave_buffer data = buffers[0], values = buffers[1];
    bool *occurs = calloc((size_t)a->size + 1, sizeof *occurs);
    if (!occurs)
        return cleave_fail(CLEAVE_ERR_MEMORY, "there is no memory for the check");
    for (int64_t i = 0; i < data.count; i++)
        occurs[CLEAVE_AT(int64_t, data, i)] = true;
    int64_t found = 0;
    bool agree = true;
    for (int64_t value = 0; agree && value <= a->size; value++)
        if (occurs[value])
            agree = found < values.count && CLEAVE_AT(int64_t, values, found++) == value;
    free(occurs);
    if (!agree || found != values.count)
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed after %" PRId64 " values", found);
    app_checked(a, "%" PRId64 " distinct values match a serial loop", found);
    return CLEAVE_OK;
}

static cleave_status save_if_asked(app *a, const char *option, cleave_view view) {
    return app_given(a, option) ? cleave_npy_write(app_output(a, option), view) : CLEAVE_OK;
}

static cleave_status run(app *a) {
    distinct d = {0};
    CLEAVE_TRY(a->generates ? generate(a, &d.data) : app_load(a, "DATA", &d.data));
    CLEAVE_TRY(app_place(a, d.data));
    CLEAVE_TRY(app_time(a, find, NULL, &d));
    if (a->checks)
        CLEAVE_TRY(app_check(a, check, CLEAVE_VIEWS(d.data, d.values)));
    CLEAVE_TRY(app_save(a, d.values));
    CLEAVE_TRY(save_if_asked(a, "--counts", d.counts));
    return save_if_asked(a, "--inverse", d.inverse);
}

const app_command unique_command = {
    .name = "unique",
    .summary = "list an array's distinct elements, in order",
    .details = "All NaNs count as one. --size N makes N random int64 from 0 to N.",
    .parameters = {{"DATA", APP_INPUT, .help = "a .npy file of any shape and type"},
                   {"--counts", APP_OUTPUT, "FILE", "also write how often each occurs"},
                   {"--inverse", APP_OUTPUT, "FILE", "also write each element's place in OUT"},
                   APP_RESULT(true)},
    .run = run};
