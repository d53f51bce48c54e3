/* cleave scan: OP.accumulate(data), along an axis or of the flattened data. */
#include "matrix.h"

#include <inttypes.h>

typedef struct scanning {
    cleave_view data, result;
    cleave_reduction op;
    int axis;
    cleave_options options;
} scanning;

static cleave_status generate(app *a, cleave_view *data) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "data", .dtype = CLEAVE_INT64,
                                          CLEAVE_SHAPE(a->size), .layout = a->layout);
    CLEAVE_TRY(cleave_array_create(a->runtime, &spec, data));
    return cleave_random(*data, a->seed, &a->options);
}

static cleave_status scan(app *a, void *context) {
    (void)a;
    scanning *s = context;
    return cleave_scan(&s->result, s->data, s->op, s->axis, &s->options);
}

static cleave_reduction chosen_operator(const app *a) {
    return (cleave_reduction)(CLEAVE_SUM + app_integer(a, "--op"));
}

static int64_t combine(cleave_reduction op, int64_t a, int64_t b) {
    if (op == CLEAVE_MIN || op == CLEAVE_MAX)
        return (b < a) == (op == CLEAVE_MIN) ? b : a;
    return (int64_t)(op == CLEAVE_SUM ? (uint64_t)a + (uint64_t)b : (uint64_t)a * (uint64_t)b);
}

static cleave_status check(app *a, const cleave_buffer *buffers) {
    static const int64_t identities[] = {
        [CLEAVE_PROD] = 1, [CLEAVE_MIN] = INT64_MAX, [CLEAVE_MAX] = INT64_MIN};
    const cleave_reduction op = chosen_operator(a);
    const bool is_exclusive = app_given(a, "--exclusive");
    int64_t running = identities[op];
    for (int64_t i = 0; i < buffers[0].count; i++) {
        int64_t before = running;
        running = combine(op, running, CLEAVE_AT(int64_t, buffers[0], i));
        if (CLEAVE_AT(int64_t, buffers[1], i) != (is_exclusive ? before : running))
            return cleave_fail(CLEAVE_ERR_TASK, "the check failed at element %" PRId64, i);
    }
    app_checked(a, "%" PRId64 " results match a serial loop", buffers[0].count);
    return CLEAVE_OK;
}

static cleave_status run(app *a) {
    scanning s = {.op = chosen_operator(a),
                  .axis = app_given(a, "--axis") ? (int)app_integer(a, "--axis") : CLEAVE_ALL_AXES,
                  .options = a->options};
    s.options.exclusive = app_given(a, "--exclusive");
    CLEAVE_TRY(a->generates ? generate(a, &s.data) : app_load(a, "DATA", &s.data));
    CLEAVE_TRY(app_place(a, s.data));
    CLEAVE_TRY(app_time(a, scan, NULL, &s));
    if (a->checks)
        CLEAVE_TRY(app_check(a, check, (cleave_view[]){s.data, s.result}, 2));
    return app_save(a, s.result);
}

const app_command scan_command = {
    .name = "scan",
    .summary = "give the running sum, product, minimum or maximum",
    .details = "Without --axis, the data is flattened. The bits are the same on any devices.\n"
               "--size makes that many random int64.",
    .parameters = {{"DATA", APP_INPUT, .help = "a .npy file of booleans, numbers or times"},
                   {"--op", APP_CHOICE, "OP", "the operator", .required = true,
                    .choices = "sum prod min max"},
                   {"--axis", APP_INTEGER, "K", "scan along this axis", .minimum = -INT32_MAX,
                    .maximum = INT32_MAX},
                   {"--exclusive", APP_FLAG, .help = "leave each element out of its own result"},
                   APP_RESULT(true)},
    .run = run};
