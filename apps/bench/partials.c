/* Reductions of a matrix in any layout, and group-by. Beside its seconds, a run gives its CPU time,
 * the bytes that it moved, and how far the process's peak memory has risen since the inputs were
 * made. */
#include "inputs.h"
#include "runtime.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static cleave_runtime *runtime;
static cleave_view data, keys, result;
static cleave_reduction op;
static int64_t rows, columns, groups;
static double first_peak;

static double peak_memory(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024.0 * (double)usage.ru_maxrss;
}

/* Whole numbers, which add up exactly in any order. */
static double value_at(int64_t position) {
    return (double)(1 + (scramble((uint64_t)position) >> 44));
}

static void start(void) {
    const char *name = setting_text("op", "sum");
    op = strcmp(name, "min") == 0      ? CLEAVE_MIN
         : strcmp(name, "max") == 0    ? CLEAVE_MAX
         : strcmp(name, "argmax") == 0 ? CLEAVE_ARGMAX
                                       : CLEAVE_SUM;
    rows = setting("rows", 1);
    must(cleave_runtime_create(&CLEAVE_CONFIG(.devices = setting_text("devices", "host"),
                                              .device_memory = setting("budget", 0)),
                               &runtime));
}

static void create_data(cleave_array_spec spec) {
    bool is_single = setting("single", 0);
    const cleave_buffer *values;
    spec.dtype = is_single ? CLEAVE_FLOAT32 : CLEAVE_FLOAT64;
    must(cleave_array_create(runtime, &spec, &data));
    must(cleave_acquire(data, CLEAVE_OUT, &values));
    for (int64_t i = 0; i < values->count; i++) {
        if (is_single)
            ((float *)values->data)[i] = (float)value_at(i);
        else
            ((double *)values->data)[i] = value_at(i);
    }
    cleave_release(values);
}

/* Writing the data again leaves it at home alone, whatever the last run fetched. */
static void clear(void) {
    if (cleave_device_count(runtime) > 1)
        must(cleave_add(&data, data, cleave_float(0), NULL));
    if (result.array)
        must(cleave_fill(result, NULL, 0, NULL));
    must(cleave_wait(runtime));
    first_peak = first_peak > 0 ? first_peak : peak_memory();
}

static void measure(cleave_status (*step)(const cleave_options *)) {
    double bytes = bytes_moved(runtime);
    clock_t started = clock();
    restart_clock();
    must(step(&CLEAVE_OPTIONS(.any_order = setting("any_order", 0))));
    must(cleave_wait(runtime));
    stop_clock();
    report("cpu_seconds", (double)(clock() - started) / CLOCKS_PER_SEC);
    report("bytes", bytes_moved(runtime) - bytes);
    report("more_memory", peak_memory() - first_peak);
}

/* Frees `expected`, in which NaN stands for no value. */
static bool result_is(double *expected) {
    cleave_view wide = {0};
    const cleave_buffer *found;
    must(cleave_cast(&wide, result, CLEAVE_FLOAT64, NULL));
    must(cleave_acquire(wide, CLEAVE_IN, &found));
    bool is_single = cleave_dtype_equal(result.dtype, CLEAVE_FLOAT32), is_right = true;
    for (int64_t i = 0; i < found->count; i++) {
        double x = *(const double *)cleave_element(found, i);
        is_right &= isnan(expected[i]) ? isnan(x) || (op == CLEAVE_SUM && x == 0)
                                       : x == (is_single ? (float)expected[i] : expected[i]);
    }
    cleave_release(found);
    must(cleave_array_destroy(wide));
    free(expected);
    return is_right;
}

static double *no_values(int64_t count) {
    double *values = allocate(count * (int64_t)sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

static void take(double *total, double x) {
    *total = isnan(*total)      ? x
             : op == CLEAVE_SUM ? *total + x
             : op == CLEAVE_MIN ? fmin(*total, x)
                                : fmax(*total, x);
}

static void prepare_matrix(void) {
    start();
    columns = setting("columns", 1);
    int64_t tile = setting("tile", 0);
    create_data(CLEAVE_ARRAY(CLEAVE_SHAPE(rows, columns), .fortran_order = setting("fortran", 0),
                             .layout.tile = {tile, tile}));
}

static cleave_status reduce_matrix(const cleave_options *options) {
    return cleave_reduce(&result, data, op, setting("by_column", 0) ? 0 : CLEAVE_ALL_AXES, options);
}

static void run_matrix(void) {
    measure(reduce_matrix);
}

static bool matrix_is_right(void) {
    bool by_column = setting("by_column", 0), is_fortran = setting("fortran", 0);
    double *expected = no_values(columns), greatest = 0;
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j++) {
            double x = value_at(is_fortran ? j * rows + i : i * columns + j);
            if (op != CLEAVE_ARGMAX)
                take(&expected[by_column ? j : 0], x);
            else if (x > greatest)
                expected[0] = (double)(i * columns + j);
            greatest = x > greatest ? x : greatest;
        }
    }
    return result_is(expected);
}

static int64_t key_at(int64_t position) {
    return (int64_t)(scramble(~(uint64_t)position) % (uint64_t)groups);
}

static void prepare_groups(void) {
    start();
    groups = setting("groups", 1);
    create_data(CLEAVE_ARRAY(CLEAVE_SHAPE(rows)));
    const cleave_buffer *values;
    must(cleave_array_create_like(data, CLEAVE_INT64, &keys));
    must(cleave_acquire(keys, CLEAVE_OUT, &values));
    for (int64_t i = 0; i < rows; i++)
        CLEAVE_AT(int64_t, *values, i) = key_at(i);
    cleave_release(values);
    must(cleave_update_device(keys, NULL));
}

static cleave_status group(const cleave_options *options) {
    return cleave_groupby(&result, data, op, &CLEAVE_GROUPING(.keys = keys, .groups = groups),
                          options);
}

static void run_groups(void) {
    measure(group);
}

static bool groups_are_right(void) {
    double *expected = no_values(groups);
    for (int64_t i = 0; i < rows; i++)
        take(&expected[key_at(i)], value_at(i));
    return result_is(expected);
}

const contestant partial_contestants[] = {
    {"cleave-matrix", prepare_matrix, clear, run_matrix, matrix_is_right},
    {"cleave-groupby", prepare_groups, clear, run_groups, groups_are_right},
    {0}};
