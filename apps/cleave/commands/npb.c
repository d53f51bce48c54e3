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

static cleave_status run(app *a) {
    int64_t kernel = app_integer(a, "KERNEL");
    npb b = {a, a->runtime, (npb_class)app_integer(a, "--class"),
             a->layout.parts > 0 ? a->layout.parts : CLEAVE_PER_WORKER};
    double value = NAN;
    app_progress("making the input", 0, 0);
    CLEAVE_TRY(kernels[kernel].run(&b, &value));
    app_statistic_as(a, "verified", APP_TRUTH, b.checks > 0 ? 1 : NAN);
    app_statistic(a, "value", value);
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
