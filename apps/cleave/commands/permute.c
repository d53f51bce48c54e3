/* cleave permute: data[index], or its inverse with --scatter. */
#include "app.h"

#include <inttypes.h>

#define FIRST_VALUE 0.25

typedef struct permutation {
    cleave_view data, index, out;
    cleave_reduction op;
} permutation;

/* Every value says where it stands in the indexed array, so each part can be checked where it is.
 */
static cleave_status generate(app *a, permutation *p, bool scatters) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "data", .dtype = CLEAVE_FLOAT64,
                                          CLEAVE_SHAPE(a->size), .layout = a->layout);
    CLEAVE_TRY(cleave_array_create(a->runtime, &spec, &p->data));
    spec.name = "index";
    spec.dtype = CLEAVE_INT64;
    CLEAVE_TRY(cleave_array_create(a->runtime, &spec, &p->index));
    CLEAVE_TRY(cleave_random_permutation(p->index, app_random(a, 1), NULL));
    return scatters ? cleave_add(&p->data, p->index, cleave_float(FIRST_VALUE), NULL)
                    : cleave_iota(p->data, cleave_float(FIRST_VALUE), cleave_float(1), NULL);
}

static cleave_status gather(app *a, void *context) {
    permutation *p = context;
    return cleave_gather(&p->out, p->data, p->index, 0, &a->options);
}

static cleave_status scatter(app *a, void *context) {
    const permutation *p = context;
    CLEAVE_TRY(cleave_fill(p->out, NULL, 0, &a->options));
    return cleave_scatter_reduce(p->out, p->index, p->data, p->op, 0, &a->options);
}

/* Without an index, the output is that of a scatter, and every value must be back in its place,
 * unless the operator keeps the zero that was there. */
static cleave_status check_part(const cleave_call *call) {
    const cleave_buffer out = call->args[0];
    const cleave_reduction op = *(const cleave_reduction *)call->params;
    const bool keeps_zero = op == CLEAVE_PROD || op == CLEAVE_MIN;
    for (int64_t i = 0; i < out.count; i++) {
        int64_t position = out.origin[0] + i;
        int64_t source = call->arg_count > 1 ? CLEAVE_AT(int64_t, call->args[1], i) : position;
        if (CLEAVE_AT(double, out, i) != (keeps_zero ? 0 : (double)source + FIRST_VALUE))
            return cleave_fail(CLEAVE_ERR_TASK, "the check failed at index %" PRId64, position);
    }
    return CLEAVE_OK;
}

static cleave_status check(app *a, const permutation *p, bool scatters) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "check", .cpu = check_part);
    cleave_arg args[] = {cleave_in(p->out), cleave_in(p->index)};
    CLEAVE_TRY(cleave_launch(a->runtime,
                             &CLEAVE_TASK(.kernel = &kernel, .on_host = true, .args = args,
                                          .arg_count = 2 - scatters, CLEAVE_PARAMS(p->op)),
                             NULL));
    CLEAVE_TRY(cleave_wait(a->runtime));
    app_checked(a, "%" PRId64 " rows match a serial loop", a->size);
    return CLEAVE_OK;
}

static cleave_status load(app *a, permutation *p) {
    CLEAVE_TRY(app_load(a, "DATA", &p->data));
    return app_load(a, "INDEX", &p->index);
}

static cleave_status run(app *a) {
    static const cleave_reduction operators[] = {CLEAVE_SUM, CLEAVE_PROD, CLEAVE_MIN, CLEAVE_MAX,
                                                 CLEAVE_AND, CLEAVE_OR,   CLEAVE_XOR};
    permutation p = {.op =
                         app_given(a, "--op") ? operators[app_integer(a, "--op")] : CLEAVE_ASSIGN};
    bool scatters = app_given(a, "--scatter");
    if (p.op != CLEAVE_ASSIGN && !scatters)
        return app_usage(a, "--op needs --scatter");
    CLEAVE_TRY(a->generates ? generate(a, &p, scatters) : load(a, &p));
    CLEAVE_TRY(app_place(a, p.data));
    CLEAVE_TRY(app_place(a, p.index));
    if (scatters)
        CLEAVE_TRY(cleave_array_create_like(p.data, NULL, &p.out));
    CLEAVE_TRY(app_time(a, scatters ? scatter : gather, NULL, &p));
    cleave_drop_plans(a->runtime);
    if (a->checks)
        CLEAVE_TRY(check(a, &p, scatters));
    return app_save(a, p.out);
}

const app_command permute_command = {
    .name = "permute",
    .summary = "take data[index], or scatter with it",
    .details = "Negative and repeated indices are allowed, and a boolean INDEX is a mask.\n"
               "--size makes float64 values and a random permutation.",
    .parameters = {{"DATA", APP_INPUT, .help = "a .npy file of any dtype, indexed by row"},
                   {"INDEX", APP_INPUT, .help = "a .npy file of integers or booleans"},
                   {"--scatter", APP_FLAG,
                    .help = "out = zeros_like(data); out[index] = data; the last duplicate wins"},
                   {"--op", APP_CHOICE, "OP", "with --scatter: OP.at(out, index, data) instead",
                    .choices = "sum prod min max and or xor"},
                   APP_RESULT(true)},
    .run = run};
