/* Measures, provides and checks the applications' matrices. */
#include "matrix.h"

#include <cleave/create.h>
#include <math.h>
#include <sys/stat.h>

#define MOST_CHECKED 3

app_capacity app_measure(const app *a) {
    app_capacity capacity = {cleave_device_count(a->runtime), INT64_MAX};
    int64_t workers = (int64_t)cleave_worker_count(a->runtime) * cleave_rank_count(a->runtime);
    if (!cleave_device_count_of_kind(a->runtime, CLEAVE_DEVICE_CUDA))
        capacity.tasks *= (workers + capacity.tasks - 1) / capacity.tasks;
    /* A third leaves room for the next task's data to arrive meanwhile. */
    cleave_device_info device = {.size = sizeof device};
    for (int d = 0; cleave_device_describe(a->runtime, d, &device) == CLEAVE_OK; d++)
        if (device.budget / 3 < capacity.task_bytes)
            capacity.task_bytes = device.budget / 3 + 1;
    return capacity;
}

/* One part for each worker, or several each if the budget has no room for parts that large. */
static int64_t parts_for(const app *a, double bytes) {
    app_capacity capacity = app_measure(a);
    double rounds = ceil(bytes / (double)capacity.task_bytes / (double)capacity.tasks);
    return rounds <= 1 ? CLEAVE_PER_WORKER : capacity.tasks * (int64_t)fmin(rounds, 1 << 16);
}

/* A pipe cannot be opened twice, and an archive's size says little of its array's. */
static double file_bytes(const char *path) {
    struct stat about;
    bool exists = stat(path, &about) == 0;
    double bytes = exists ? (double)about.st_size : 0;
    cleave_npy *file;
    if ((exists && !S_ISREG(about.st_mode)) || cleave_npy_open(path, &file) != CLEAVE_OK)
        return bytes;
    const cleave_array_spec *spec = cleave_npy_spec(file);
    double unpacked = (double)cleave_dtype_size(spec->dtype);
    for (int d = 0; d < spec->ndim; d++)
        unpacked *= (double)spec->shape[d];
    cleave_npy_close(file);
    return fmax(bytes, unpacked);
}

cleave_status app_matrix(app *a, const char *name, int64_t rows, int64_t columns, int arrays,
                         cleave_view *matrix) {
    double bytes =
        a->generates ? 8 * (double)rows * (double)columns : file_bytes(app_text(a, name));
    if (arrays > 0 && a->layout.parts == 0)
        a->layout.parts = parts_for(a, bytes * arrays);
    cleave_array_spec spec = CLEAVE_ARRAY(.layout = a->layout);
    if (arrays == 0)
        spec.layout = (cleave_layout){.replicated = true};
    if (a->generates) {
        spec = CLEAVE_ARRAY(.name = name, .dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(rows, columns),
                            .layout = spec.layout);
        CLEAVE_TRY(cleave_array_create(a->runtime, &spec, matrix));
        return cleave_random(*matrix, a->seed, &a->options);
    }
    app_progress("reading", 0, 0);
    CLEAVE_TRY(cleave_npy_load(a->runtime, app_text(a, name), &spec, matrix));
    if (matrix->ndim != 2)
        return cleave_fail(CLEAVE_ERR_INVALID, "%s: expected 2 dimensions, not %d",
                           app_text(a, name), matrix->ndim);
    if (matrix->dtype != CLEAVE_FLOAT32 && matrix->dtype != CLEAVE_FLOAT64)
        return cleave_fail(CLEAVE_ERR_INVALID, "%s: expected float32 or float64, not %s",
                           app_text(a, name), cleave_dtype_name(matrix->dtype));
    return CLEAVE_OK;
}

typedef struct checking {
    app *app;
    app_checker check;
} checking;

static cleave_status run_check(const cleave_call *call) {
    const checking *c = call->params;
    return c->check(c->app, call->args);
}

/* As a task at home on the first device, it takes the data to rank 0 alone. */
cleave_status app_check(app *a, app_checker check, const cleave_view *views, int count) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "check", .cpu = run_check);
    cleave_arg args[MOST_CHECKED];
    for (int i = 0; i < count; i++)
        args[i] = cleave_in(views[i]);
    checking c = {a, check};
    CLEAVE_TRY(cleave_submit(a->runtime,
                             &CLEAVE_TASK(.kernel = &kernel, .on_host = true, .home = CLEAVE_ON(0),
                                          .args = args, .arg_count = count, CLEAVE_PARAMS(c)),
                             NULL));
    return cleave_wait(a->runtime);
}
