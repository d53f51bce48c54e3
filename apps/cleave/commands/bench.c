/* cleave bench tasks: the cost of a task, from graphs of tasks that only check and count. */
#include "app.h"
#include "bench/pattern.h"
#include "bench/skewed.h"

#include <inttypes.h>
#include <string.h>

typedef struct benchmark {
    task_graph graph;
    cleave_view rows[2]; /* each step reads one and writes the other */
    int64_t work;
    interval recorded; /* the steps of the loop body, while it is being recorded */
} benchmark;

static cleave_status step_cpu(const cleave_call *call) {
    const task_params *params = call->params;
    task_blocks blocks;
    find_blocks(call, &blocks);
    if (run_task(params, &blocks))
        return CLEAVE_OK;
    return cleave_fail(CLEAVE_ERR_TASK,
                       "the check failed: point %" PRId64 " got a wrong input in step %" PRId64,
                       params->point, params->step);
}

cleave_status bench_cuda(const cleave_call *call);

static const cleave_kernel step_kernel =
    CLEAVE_KERNEL(.name = "stencil", .cpu = step_cpu, .cuda = APP_IF_CUDA(bench_cuda));

static cleave_view blocks(const benchmark *b, int64_t step, interval points) {
    return cleave_rows(b->rows[step % 2], points.begin * BLOCK_WORDS, points.end * BLOCK_WORDS);
}

static cleave_status submit_task(const benchmark *b, task_params *params) {
    cleave_arg args[1 + MOST_INPUT_RUNS];
    point_list *inputs = &params->inputs;
    list_inputs(&b->graph, params->step, params->point, inputs);
    args[0] = cleave_out(blocks(b, params->step + 1, (interval){params->point, params->point + 1}));
    for (int i = 0; i < inputs->count; i++)
        args[1 + i] = cleave_in(blocks(b, params->step, inputs->runs[i]));
    return cleave_submit(b->graph.app->runtime,
                         &CLEAVE_TASK(.kernel = &step_kernel, .args = args,
                                      .arg_count = 1 + inputs->count, .params = params,
                                      .params_size = params_size(inputs->count)),
                         NULL);
}

static cleave_status submit_steps(const benchmark *b, interval steps, int64_t period) {
    task_params params = {.work = b->work, .period = period};
    for (params.step = steps.begin; params.step < steps.end; params.step++) {
        interval points = points_in_step(&b->graph, params.step);
        for (params.point = points.begin; params.point < points.end; params.point++)
            CLEAVE_TRY(submit_task(b, &params));
    }
    return CLEAVE_OK;
}

static cleave_status submit_graph(app *a, void *context) {
    const benchmark *b = context;
    (void)a;
    return submit_steps(b, (interval){0, b->graph.steps}, 0);
}

static cleave_status submit_loop_body(void *context) {
    const benchmark *b = context;
    return submit_steps(b, b->recorded, b->recorded.end - b->recorded.begin);
}

/* The recording is part of what is timed. Its length is even, so that the rows keep their roles. */
static cleave_status replay_graph(app *a, void *context) {
    benchmark *b = context;
    interval repeating = repeating_steps(&b->graph);
    int64_t period = pattern_period(&b->graph), length = period % 2 == 0 ? period : 2 * period;
    int64_t times = (repeating.end - repeating.begin) / length;
    if (times < 1)
        return submit_graph(a, b);
    CLEAVE_TRY(submit_steps(b, (interval){0, repeating.begin}, 0));
    b->recorded = (interval){repeating.begin, repeating.begin + length};
    cleave_recording *recording;
    CLEAVE_TRY(cleave_record(a->runtime, submit_loop_body, b, &recording));
    cleave_status status = cleave_replay(recording, times - 1, NULL);
    cleave_recording_destroy(recording);
    CLEAVE_TRY(status);
    return submit_steps(b, (interval){repeating.begin + times * length, b->graph.steps}, 0);
}

static cleave_status clear(app *a, void *context) {
    const benchmark *b = context;
    CLEAVE_TRY(cleave_fill(b->rows[0], NULL, 0, &a->options));
    return cleave_fill(b->rows[1], NULL, 0, &a->options);
}

static cleave_status check_last_step(const benchmark *b) {
    if (cleave_is_dry_run(b->graph.app->runtime))
        return CLEAVE_OK;
    int64_t steps = b->graph.steps;
    interval points = points_in_step(&b->graph, steps - 1);
    const cleave_buffer *row;
    CLEAVE_TRY(cleave_acquire(b->rows[steps % 2], CLEAVE_IN, &row));
    cleave_status status = CLEAVE_OK;
    for (int64_t point = points.begin; point < points.end && status == CLEAVE_OK; point++) {
        const int64_t *block = &CLEAVE_AT(int64_t, *row, point * BLOCK_WORDS);
        if (!block_holds(block, point, steps))
            status = cleave_fail(CLEAVE_ERR_TASK,
                                 "the check failed: block %" PRId64 " counted %" PRId64 " steps",
                                 point, block[0]);
    }
    cleave_release(row);
    return status;
}

static void report(app *a, const task_graph *g) {
    int64_t tasks = 0, dependences = 0;
    for (int64_t step = 0; step < g->steps; step++) {
        interval points = points_in_step(g, step);
        tasks += points.end - points.begin;
        for (int64_t point = points.begin; point < points.end && step > 0; point++) {
            point_list inputs;
            list_inputs(g, step, point, &inputs);
            for (int i = 0; i < inputs.count; i++)
                dependences += inputs.runs[i].end - inputs.runs[i].begin;
        }
    }
    double each = app_seconds(a) / (double)tasks;
    app_statistic(a, "seconds_per_task", each);
    app_statistic(a, "dependences", (double)dependences);
    app_checked(a, "%" PRId64 " kernels ran in order, at %.3f microseconds a task", tasks,
                each * 1e6);
}

static cleave_status run(app *a) {
    if (strcmp(app_text(a, "WHAT"), "skewed") == 0)
        return bench_skewed(a);
    benchmark b = {.graph = {a, (pattern)app_integer(a, "--pattern"), app_integer(a, "--width"),
                             app_integer(a, "--steps"), app_integer(a, "--radix")},
                   .work = app_integer(a, "--work")};
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = "counts", .dtype = CLEAVE_INT64,
                     CLEAVE_SHAPE(b.graph.width * BLOCK_WORDS),
                     .layout.parts = a->layout.parts > 0 ? a->layout.parts : b.graph.width);
    for (int i = 0; i < 2; i++)
        CLEAVE_TRY(cleave_array_create(a->runtime, &spec, &b.rows[i]));
    CLEAVE_TRY(clear(a, &b));
    CLEAVE_TRY(app_time(a, app_given(a, "--replay") ? replay_graph : submit_graph, clear, &b));
    CLEAVE_TRY(check_last_step(&b));
    report(a, &b.graph);
    return CLEAVE_OK;
}

const app_command bench_command = {
    .name = "bench",
    .summary = "time the runtime itself",
    .details =
        "In each step, a task writes its block of one array from blocks of the other, which\n"
        "one of Task Bench's patterns chooses. It only checks them and counts the step.\n"
        "skewed times placement instead: chains of unequal tasks on unequal devices, by\n"
        "default for 50 steps with 200 rounds for each element.",
    .parameters = {{"WHAT", APP_CHOICE, .help = "what to time", .choices = "tasks skewed"},
                   {"--pattern", APP_CHOICE, "NAME", "which blocks a task reads",
                    .fallback = "stencil_1d", .choices = PATTERN_NAMES},
                   {"--radix", APP_INTEGER, "N", "how many, for the last three patterns",
                    .fallback = "3", .minimum = 1, .maximum = MOST_INPUT_RUNS},
                   {"--width", APP_INTEGER, "N", "tasks in each step", .fallback = "8",
                    .minimum = 1, .maximum = 1 << 24},
                   {"--steps", APP_INTEGER, "N", "how many steps to take", .fallback = "25000",
                    .minimum = 1, .maximum = INT32_MAX},
                   {"--work", APP_INTEGER, "N", "rounds of arithmetic in each task",
                    .fallback = "0"},
                   {"--slowdown", APP_INTEGER, "N", "for skewed: of every second device",
                    .fallback = "4", .minimum = 1, .maximum = 1000},
                   {"--replay", APP_FLAG, .help = "record the steps that repeat, and replay them"}},
    .run = run};
