/* cleave sort: sort(data), or argsort(data, kind="stable"), along an axis. */
#include "matrix.h"

#include <cleave/create.h>
#include <cleave/sort.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_KEYS 32

typedef struct sorting {
    cleave_view data, result, keys[MOST_KEYS];
    int key_count;
} sorting;

static cleave_status generate(app *a, cleave_view *data) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "data", .dtype = CLEAVE_FLOAT64,
                                          CLEAVE_SHAPE(a->size), .layout = a->layout);
    CLEAVE_TRY(cleave_array_create(a->runtime, &spec, data));
    return cleave_random_normal(*data, a->seed, &a->options);
}

/* A sub-array field counts as one key for each of its elements. */
static cleave_status add_key(app *a, sorting *s, cleave_view key) {
    CLEAVE_TRY(cleave_view_check(key));
    int axis = s->data.ndim;
    if (key.ndim > axis) {
        for (int64_t i = 0; i < key.shape[axis]; i++)
            CLEAVE_TRY(add_key(a, s, cleave_at(key, axis, i)));
        return CLEAVE_OK;
    }
    if (s->key_count == MOST_KEYS)
        return app_usage(a, "--field names more than %d keys", MOST_KEYS);
    s->keys[s->key_count++] = key;
    return CLEAVE_OK;
}

static cleave_status choose_keys(app *a, sorting *s) {
    if (!app_given(a, "--field"))
        return add_key(a, s, s->data);
    char *list = strdup(app_text(a, "--field"));
    if (!list)
        return cleave_fail(CLEAVE_ERR_MEMORY, "there is no memory for the fields' names");
    cleave_status status = CLEAVE_OK;
    for (char *rest = list; rest && status == CLEAVE_OK;)
        status = add_key(a, s, cleave_field(s->data, strsep(&rest, ",")));
    free(list);
    return status;
}

static cleave_status sort(app *a, void *context) {
    sorting *s = context;
    int axis = (int)app_integer(a, "--axis");
    cleave_options options = a->options;
    options.descending = app_given(a, "--descending");
    if (app_given(a, "--argsort"))
        return cleave_argsort_by(&s->result, s->keys, s->key_count, axis, &options);
    if (app_given(a, "--field"))
        return cleave_sort_by(&s->result, &s->data, 1, s->keys, s->key_count, axis, &options);
    return cleave_sort_axis(&s->result, s->data, axis, &options);
}

/* Values times this ascend. */
static double direction(const app *a) {
    return app_given(a, "--descending") ? -1 : 1;
}

/* A sum of hashes shows that the values are the same ones, in whatever order. */
static cleave_status check_values(app *a, const cleave_buffer *buffers) {
    const cleave_buffer data = buffers[0], result = buffers[1];
    const double sign = direction(a);
    uint64_t difference = 0;
    for (int64_t i = 0; i < data.count; i++) {
        if (i > 0 &&
            !(sign * CLEAVE_AT(double, result, i - 1) <= sign * CLEAVE_AT(double, result, i)))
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
    const double *data = buffers[0].data, sign = direction(a);
    const int64_t *order = buffers[1].data, count = buffers[0].count;
    for (int64_t i = 0; i < count; i++) {
        int64_t at = order[i], last = order[i - (i > 0)];
        if (at < 0 || at >= count ||
            (i > 0 && (data[at] == data[last] ? at <= last : sign * data[at] < sign * data[last])))
            return cleave_fail(CLEAVE_ERR_TASK, "the check failed at element %" PRId64, i);
    }
    app_checked(a, "%" PRId64 " positions put the values in order", count);
    return CLEAVE_OK;
}

static cleave_status run(app *a) {
    sorting s = {0};
    CLEAVE_TRY(a->generates ? generate(a, &s.data) : app_load(a, "DATA", &s.data));
    CLEAVE_TRY(choose_keys(a, &s));
    CLEAVE_TRY(app_place(a, s.data));
    CLEAVE_TRY(app_time(a, sort, NULL, &s));
    if (a->checks)
        CLEAVE_TRY(app_check(a, app_given(a, "--argsort") ? check_positions : check_values,
                             (cleave_view[]){s.data, s.result}, 2));
    return app_save(a, s.result);
}

const app_command sort_command = {
    .name = "sort",
    .summary = "sort along an axis, or give the positions that would",
    .details = "NaNs count as the largest. --size makes that many normally distributed float64.",
    .parameters = {{"DATA", APP_INPUT, .help = "a .npy file of any type"},
                   {"--axis", APP_INTEGER, "K", "sort along this axis", .fallback = "-1",
                    .minimum = -INT32_MAX, .maximum = INT32_MAX},
                   {"--descending", APP_FLAG, .help = "put the largest first"},
                   {"--field", APP_TEXT, "a,b", "sort records by these fields alone, stably"},
                   {"--argsort", APP_FLAG,
                    .help = "write int64 positions; equal values keep their order"},
                   APP_RESULT(true)},
    .run = run};
