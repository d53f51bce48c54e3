/* cleave sort: sort(data), or argsort(data, kind="stable"). */
#include "matrix.h"

#include <cleave/create.h>
#include <cleave/sort.h>
#include <inttypes.h>

typedef struct sorting {
    cleave_view data, result;
} sorting;

static cleave_status generate(app *a, cleave_view *data) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "data", .dtype = CLEAVE_FLOAT64,
                                          CLEAVE_SHAPE(a->size), .layout = a->layout);
    CLEAVE_TRY(cleave_array_create(a->runtime, &spec, data));
    return cleave_random_normal(*data, a->seed, &a->options);
}

static cleave_status sort(app *a, void *context) {
    sorting *s = context;
    if (app_given(a, "--argsort"))
        return cleave_argsort(&s->result, s->data, &a->options);
    return cleave_sort(&s->result, s->data, &a->options);
}

/* A sum of hashes shows that the values are the same ones, in whatever order. */
static cleave_status check_values(app *a, const cleave_buffer *buffers) {
    const cleave_buffer data = buffers[0], result = buffers[1];
    uint64_t difference = 0;
    for (int64_t i = 0; i < data.count; i++) {
        if (i > 0 && !(CLEAVE_AT(double, result, i - 1) <= CLEAVE_AT(double, result, i)))
            return cleave_fail(CLEAVE_ERR_TASK, "the check failed at element %" PRId64, i);
        difference += app_random(a, CLEAVE_AT(uint64_t, data, i)) -
                      app_random(a, CLEAVE_AT(uint64_t, result, i));
    }
    if (difference != 0)
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed: the sorted values are other ones");
    app_checked(a, "%" PRId64 " values are all there, in order", data.count);
    return CLEAVE_OK;
}

/* Pairs of value and position that rise strictly cannot repeat a position. */
static cleave_status check_positions(app *a, const cleave_buffer *buffers) {
    const double *data = buffers[0].data;
    const int64_t *order = buffers[1].data, count = buffers[0].count;
    for (int64_t i = 0; i < count; i++) {
        int64_t at = order[i], last = order[i - (i > 0)];
        if (at < 0 || at >= count ||
            (i > 0 && (data[at] == data[last] ? at <= last : data[at] < data[last])))
            return cleave_fail(CLEAVE_ERR_TASK, "the check failed at element %" PRId64, i);
    }
    app_checked(a, "%" PRId64 " positions put the values in order", count);
    return CLEAVE_OK;
}

static cleave_status run(app *a) {
    sorting s = {0};
    CLEAVE_TRY(a->generates ? generate(a, &s.data) : app_load(a, "DATA", &s.data));
    CLEAVE_TRY(app_place(a, s.data));
    CLEAVE_TRY(app_time(a, sort, NULL, &s));
    if (a->generates)
        CLEAVE_TRY(app_check(a, app_given(a, "--argsort") ? check_positions : check_values,
                             (cleave_view[]){s.data, s.result}, 2));
    return app_save(a, s.result);
}

const app_command sort_command = {
    .name = "sort",
    .summary = "sort a vector, or give the positions that would",
    .details = "NaNs go last. --size makes that many normally distributed float64.",
    .parameters = {{"DATA", APP_INPUT, .help = "a 1-D .npy file of booleans, numbers or times"},
                   {"--argsort", APP_FLAG,
                    .help = "write int64 positions; equal values keep their order"},
                   APP_RESULT(true)},
    .run = run};
