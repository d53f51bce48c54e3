/* cleave eval: a fused expression of arrays in files. */
#include "app.h"

typedef struct evaluating {
    cleave_variable variables[APP_MAX_NAMED_INPUTS];
    int count;
    cleave_view result;
} evaluating;

static cleave_status evaluate(app *a, void *context) {
    evaluating *e = context;
    const cleave_status status =
        cleave_eval(&e->result, app_text(a, "EXPR"), e->variables, e->count, &a->options);
    if (status == CLEAVE_ERR_INVALID || status == CLEAVE_ERR_UNSUPPORTED)
        return app_usage(a, "%s", cleave_error_message());
    return status;
}

static cleave_status run(app *a) {
    evaluating e = {0};
    for (const char *name; (name = app_input_name(a, e.count)); e.count++) {
        e.variables[e.count].name = name;
        CLEAVE_TRY(app_load(a, name, &e.variables[e.count].view));
        CLEAVE_TRY(app_place(a, e.variables[e.count].view));
    }
    a->options.any_order = app_given(a, "--any-order");
    CLEAVE_TRY(app_time(a, evaluate, NULL, &e));
    return app_save(a, e.result);
}

const app_command eval_command = {
    .name = "eval",
    .summary = "evaluate a formula of arrays in one pass",
    .details = "EXPR is written as for NumPy, without 'np.': 'where(a > 0, exp(-a) * b, 1)'.\n"
               "Its outermost call may be a reduction: 'max(abs(a - b), axis=0)'.",
    .parameters = {{"EXPR", APP_FORMULA, .help = "numbers, names, operators and functions"},
                   {"NAME=FILE...", APP_NAMED_INPUTS,
                    .help = "a .npy file of booleans or numbers for each name"},
                   {"--any-order", APP_FLAG,
                    .help = "let a reduction combine floats in any order; the last bits may vary"},
                   APP_RESULT(true)},
    .run = run};
