/* Cleave's side of the comparisons that the `cleave` command cannot make itself. */
#include "inputs.h"
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

#define TIMED_SUBMISSIONS 20000

static cleave_runtime *runtime;
static cleave_view data, indices, result;

static void start_runtime(int64_t window) {
    must(cleave_runtime_create(
        &CLEAVE_CONFIG(.devices = setting_text("devices", "host"), .window = window), &runtime));
}

/* Host memory, with its partitions sent to their homes. */
static cleave_view place(void *memory, cleave_array_spec spec) {
    cleave_view view;
    spec.layout.parts = setting("parts", 0);
    must(cleave_array_bind(runtime, &spec, memory, &view));
    must(cleave_update_device(view, NULL));
    must(cleave_wait(runtime));
    return view;
}

static void clear_result(void) {
    if (!setting("cold", 0))
        must(cleave_fill(result, NULL, 0, NULL));
    must(cleave_wait(runtime));
}

static gather_input input;

static void prepare_rows(void) {
    input = make_gather_input();
    start_runtime(0);
    data = place(input.data, input.row_bytes == sizeof(double)
                                 ? CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(input.rows))
                                 : CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32,
                                                CLEAVE_SHAPE(input.rows, input.row_bytes / 4)));
    indices = place(input.index, CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(input.rows)));
    must(cleave_array_create_like(data, NULL, &result));
}

static void gather(void) {
    must(cleave_gather(&result, data, indices, 0,
                       &CLEAVE_OPTIONS(.no_plan_cache = !setting("plan", 0))));
    must(cleave_wait(runtime));
}

static void scatter(void) {
    must(cleave_scatter(result, indices, data, 0,
                        &CLEAVE_OPTIONS(.no_plan_cache = !setting("plan", 0))));
    must(cleave_wait(runtime));
}

static bool rows_pass(bool (*test)(const gather_input *, const uint32_t *)) {
    const cleave_buffer *out;
    must(cleave_acquire(result, CLEAVE_IN, &out));
    bool passes = out->contiguous && test(&input, out->data);
    cleave_release(out);
    return passes;
}

static bool gather_is_right(void) {
    return rows_pass(is_gathered);
}

static bool scatter_is_right(void) {
    return rows_pass(is_scattered);
}

static double *values;
static cleave_reduction reduction;

static void prepare_reduction(void) {
    const char *name = setting_text("op", "sum");
    reduction = strcmp(name, "min") == 0      ? CLEAVE_MIN
                : strcmp(name, "argmax") == 0 ? CLEAVE_ARGMAX
                                              : CLEAVE_SUM;
    if (reduction == CLEAVE_SUM && strcmp(name, "sum") != 0)
        give_up("op is sum, min or argmax, not '%s'", name);
    values = make_values(setting("count", 1));
    start_runtime(0);
    data = place(values, CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(setting("count", 1))));
    must(cleave_array_create(
        runtime, &CLEAVE_ARRAY(.dtype = reduction == CLEAVE_ARGMAX ? CLEAVE_INT64 : CLEAVE_FLOAT64),
        &result));
}

static void reduce(void) {
    must(cleave_reduce(&result, data, reduction, CLEAVE_ALL_AXES, NULL));
    must(cleave_wait(runtime));
}

static bool reduction_is_right(void) {
    double sum = 0, least = values[0];
    int64_t greatest = 0;
    for (int64_t i = 0, count = cleave_count(data); i < count; i++) {
        sum += values[i];
        least = values[i] < least ? values[i] : least;
        greatest = values[i] > values[greatest] ? i : greatest;
    }
    union {
        double value;
        int64_t position;
    } found;
    must(cleave_read(result, &found, sizeof found));
    return reduction == CLEAVE_ARGMAX ? found.position == greatest
                                      : found.value == (reduction == CLEAVE_MIN ? least : sum);
}

static int64_t slices;

static void prepare_slices(void) {
    slices = setting("slices", 1);
    start_runtime(2 * (slices + TIMED_SUBMISSIONS));
    must(cleave_array_create(runtime, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(slices)),
                             &result));
}

static cleave_status count_call(const cleave_call *call) {
    ++*(int64_t *)call->args[0].data;
    return CLEAVE_OK;
}

/* Every task waits behind an acquired view, so all the slices stay live, and only submission is
 * timed. The timed tasks take the slices in turn, or in a scattered order. */
static void submit_among_slices(void) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "count", .cpu = count_call);
    const cleave_buffer *held;
    bool scatters = setting("scattered", 0);
    must(cleave_acquire(result, CLEAVE_INOUT, &held));
    for (int64_t i = 0; i < slices + TIMED_SUBMISSIONS; i++) {
        if (i == slices)
            restart_clock();
        int64_t at = (int64_t)((i >= slices && scatters ? scramble((uint64_t)i) : (uint64_t)i) %
                               (uint64_t)slices);
        must(cleave_submit(runtime,
                           &CLEAVE_TASK(.kernel = &kernel,
                                        CLEAVE_ARGS(cleave_inout(cleave_rows(result, at, at + 1)))),
                           NULL));
    }
    stop_clock();
    report("tasks", TIMED_SUBMISSIONS);
    cleave_release(held);
    must(cleave_wait(runtime));
}

static bool every_task_ran(void) {
    const cleave_buffer *calls;
    int64_t total = 0;
    must(cleave_acquire(result, CLEAVE_IN, &calls));
    for (int64_t i = 0; i < slices; i++)
        total += CLEAVE_AT(int64_t, *calls, i);
    cleave_release(calls);
    return total == slices + TIMED_SUBMISSIONS;
}

static int device_count;

static void forget_start(void) {
    device_count = 0;
}

static void start_and_stop(void) {
    start_runtime(0);
    device_count = cleave_device_count(runtime);
    must(cleave_runtime_destroy(runtime));
}

static bool has_started(void) {
    return device_count > 0;
}

const contestant cleave_contestants[] = {
    {"cleave-gather", prepare_rows, clear_result, gather, gather_is_right},
    {"cleave-scatter", prepare_rows, clear_result, scatter, scatter_is_right},
    {"cleave-reduce", prepare_reduction, clear_result, reduce, reduction_is_right},
    {"cleave-submit", prepare_slices, clear_result, submit_among_slices, every_task_ran},
    {"cleave-start", NULL, forget_start, start_and_stop, has_started},
    {0}};
