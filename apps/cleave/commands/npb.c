/* cleave npb: the five kernels of the NAS Parallel Benchmarks. Each is a file in npb/. */
#include "npb/npb.h"
#include "app.h"

#define KERNEL_NAMES "is cg mg ep ft"

static const struct {
    const char *value_name;
    cleave_status (*run)(npb *b, double *value);
} kernels[] = {
    {"the number of right ranks", npb_is},
    {"zeta", npb_cg},
    {"the norm", npb_mg},
    {"the sum of X", npb_ep},
    {"the real part of the last checksum", npb_ft},
};

int64_t npb_steps(const npb *b, int64_t prescribed) {
    return app_given(b->app, "--steps") ? app_integer(b->app, "--steps") : prescribed;
}

typedef struct phases {
    npb_phase start, solve;
    void *state;
} phases;

static cleave_status call_start(app *a, void *context) {
    const phases *p = context;
    (void)a;
    return p->start ? p->start(p->state) : CLEAVE_OK;
}

static cleave_status call_solve(app *a, void *context) {
    const phases *p = context;
    (void)a;
    return p->solve(p->state);
}

cleave_status npb_time(npb *b, npb_phase start, npb_phase solve, void *state) {
    phases p = {start, solve, state};
    CLEAVE_TRY(call_start(b->app, &p));
    return app_time(b->app, call_solve, call_start, &p);
}

cleave_status npb_check(npb *b, const char *what, double found, double published,
                        double relative_tolerance) {
    if (app_given(b->app, "--steps"))
        return CLEAVE_OK;
    if (!npb_is_close(found, published, relative_tolerance))
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed: %s is %.14g, not %.14g", what, found,
                           published);
    b->checks++;
    return CLEAVE_OK;
}

static cleave_status run(app *a) {
    int64_t kernel = app_integer(a, "KERNEL");
    npb b = {a, a->runtime, (npb_class)app_integer(a, "--class"),
             a->layout.parts > 0 ? a->layout.parts : CLEAVE_PER_WORKER};
    double value = 0;
    app_progress("making the input", 0, 0);
    CLEAVE_TRY(kernels[kernel].run(&b, &value));
    app_statistic_as(a, "verified", APP_TRUTH, b.checks > 0 ? 1 : NAN);
    app_statistic_as(a, "value", APP_EXACT, value);
    app_checked(a, "%s, class %s: %s is %.14g, %s", app_text(a, "KERNEL"), app_text(a, "--class"),
                kernels[kernel].value_name, value,
                b.checks > 0 ? "as published" : "with no published value to compare");
    return CLEAVE_OK;
}

const app_command npb_command = {
    .name = "npb",
    .summary = "run one of the NAS Parallel Benchmarks, and verify its result",
    .details = "is: integer sort. cg: conjugate gradients. mg: multigrid. ep: embarrassingly\n"
               "parallel. ft: 3-D FFT. By default there is a part for each GPU or CPU worker.",
    .parameters = {{"KERNEL", APP_CHOICE, .help = "which one", .choices = KERNEL_NAMES},
                   {"--class", APP_CHOICE, "C", "the problem's size", .fallback = "S",
                    .choices = NPB_CLASS_NAMES},
                   {"--steps", APP_INTEGER, "N", "take this many steps, and verify nothing",
                    .minimum = 1, .maximum = 1000000}},
    .run = run};
