/* The services that an application calls. */
#include "invocation.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool app_given(const app *a, const char *name) {
    return arguments_get(&invocation_of(a)->arguments, name)->given;
}

const char *app_text(const app *a, const char *name) {
    return arguments_get(&invocation_of(a)->arguments, name)->text;
}

int64_t app_integer(const app *a, const char *name) {
    return arguments_get(&invocation_of(a)->arguments, name)->integer;
}

cleave_status app_load(app *a, const char *name, cleave_view *array) {
    app_progress("reading", 0, 0);
    return cleave_npy_load(a->runtime, app_text(a, name), &CLEAVE_ARRAY(.layout = a->layout),
                           array);
}

const char *app_input_name(const app *a, int position) {
    const arguments *parsed = &invocation_of(a)->arguments;
    return position < parsed->named_count ? parsed->named[position].name : NULL;
}

cleave_status app_place(app *a, cleave_view view) {
    app_progress("sending to the devices", 0, 0);
    return cleave_update_device(view, &a->options);
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *seconds, size_t count) {
    qsort(seconds, count, sizeof *seconds, compare_seconds);
    return (seconds[(count - 1) / 2] + seconds[count / 2]) / 2;
}

typedef struct traffic {
    double all, between_ranks;
} traffic;

static cleave_status count_bytes(const app *a, traffic *moved) {
    cleave_stats stats = {.size = sizeof stats};
    CLEAVE_TRY(cleave_total_stats(a->runtime, &stats));
    moved->between_ranks = (double)stats.bytes_between_ranks;
    moved->all = moved->between_ranks + (double)(stats.bytes_to_device + stats.bytes_to_host +
                                                 stats.bytes_between_devices);
    return CLEAVE_OK;
}

static cleave_status time_runs(app *a, app_step operation, app_step reset, void *context,
                               double *seconds) {
    for (int64_t run = 0; run <= a->repeat; run++) {
        if (run > 0 && reset)
            CLEAVE_TRY(reset(a, context));
        CLEAVE_TRY(cleave_wait(a->runtime));
        app_progress("running", run, a->repeat > 0 ? a->repeat + 1 : 0);
        traffic before, after;
        CLEAVE_TRY(count_bytes(a, &before));
        CLEAVE_TRY(cleave_dry_run_begin_step(a->runtime));
        double start = app_now();
        CLEAVE_TRY(operation(a, context));
        CLEAVE_TRY(cleave_dry_run_end_step(a->runtime));
        CLEAVE_TRY(cleave_wait(a->runtime));
        seconds[run] = cleave_is_dry_run(a->runtime) ? NAN : app_now() - start;
        CLEAVE_TRY(count_bytes(a, &after));
        if (run == 0) {
            app_statistic(a, "first_bytes_moved", after.all - before.all);
            app_statistic(a, "first_bytes_between_ranks",
                          after.between_ranks - before.between_ranks);
        }
        app_statistic(a, "last_bytes_moved", after.all - before.all);
    }
    return CLEAVE_OK;
}

cleave_status app_time(app *a, app_step operation, app_step reset, void *context) {
    double *seconds = calloc((size_t)a->repeat + 1, sizeof *seconds);
    if (!seconds)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    cleave_status status = time_runs(a, operation, reset, context, seconds);
    app_statistic(a, "first_seconds", seconds[0]);
    app_set_seconds(a, a->repeat > 0 ? median(seconds + 1, (size_t)a->repeat) : seconds[0]);
    invocation_of(a)->is_timed = true;
    app_progress(a->checks ? "checking" : "finishing", 0, 0);
    free(seconds);
    return status;
}

void app_set_seconds(app *a, double seconds) {
    invocation_of(a)->seconds = seconds;
}

double app_seconds(const app *a) {
    return invocation_of(a)->seconds;
}

cleave_status app_save(app *a, cleave_view result) {
    if (!app_given(a, "-o"))
        return CLEAVE_OK;
    app_progress("writing", 0, 0);
    return cleave_npy_write(app_output(a, "-o"), result);
}

void app_print(app *a, const char *format, ...) {
    if (!app_speaks(a))
        return;
    progress_stop();
    invocation_of(a)->uses_stdout = true;
    va_list values;
    va_start(values, format);
    vprintf(format, values);
    va_end(values);
}

void app_checked(app *a, const char *format, ...) {
    invocation *s = invocation_of(a);
    va_list values;
    va_start(values, format);
    vsnprintf(s->checked, sizeof s->checked, format, values);
    va_end(values);
}

void app_statistic(app *a, const char *name, double value) {
    app_statistic_as(a, name, APP_NUMBER, value);
}

void app_statistic_as(app *a, const char *name, app_notation notation, double value) {
    invocation *s = invocation_of(a);
    int i = 0;
    while (i < s->statistic_count && strcmp(s->statistics[i].name, name) != 0)
        i++;
    if (i == MAX_STATISTICS)
        return;
    s->statistics[i] = (struct statistic){name, notation, value};
    s->statistic_count += i == s->statistic_count;
}

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

/* SplitMix64, which can jump to any position. */
uint64_t app_random(const app *a, uint64_t position) {
    return mix(mix(a->seed) + (position + 1) * 0x9E3779B97F4A7C15u);
}

double app_uniform(const app *a, uint64_t position) {
    return (double)(app_random(a, position) >> 11) * 0x1p-53;
}
