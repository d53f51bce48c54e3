/* StarPU on its own: the stencil with a data handle for each block, and starting and stopping. */
#include "inputs.h"
#include "stencil.h"

#include <starpu.h>
#include <stdlib.h>
#include <string.h>

static int64_t *counts, width, steps, work;
static starpu_data_handle_t *handles;
static bool has_started;

static void start_starpu(void) {
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.sched_policy_name = setting_text("policy", "lws");
    int workers = thread_count() < STARPU_MAXCPUS ? thread_count() : STARPU_MAXCPUS;
    conf.ncpus = workers;
    conf.ncuda = conf.nopencl = 0;
    int error = starpu_init(&conf);
    if (error != 0)
        give_up("StarPU does not start: %s", strerror(-error));
    has_started = (int)starpu_cpu_worker_get_count() == workers;
}

static int64_t *block_in(void *buffer) {
    return (int64_t *)STARPU_VECTOR_GET_PTR(buffer); // NOLINT(performance-no-int-to-ptr)
}

static void step_cpu(void *buffers[], void *unused) {
    (void)unused;
    int last = starpu_task_get_current()->nbuffers - 1;
    stencil_step(block_in(buffers[0]), *block_in(buffers[1]), *block_in(buffers[(last + 2) / 2]),
                 *block_in(buffers[last]), work);
}

/* dmda needs a model; the first run calibrates it. */
static struct starpu_perfmodel model = {.type = STARPU_HISTORY_BASED, .symbol = "stencil"};
static struct starpu_codelet codelet = {.cpu_funcs = {step_cpu},
                                        .nbuffers = STARPU_VARIABLE_NBUFFERS};

/* Idle workers spin, so they are paused while other contestants have their turns. */
static void prepare_tasks(void) {
    width = setting("width", 1);
    steps = setting("steps", 1);
    work = setting("work", 0);
    counts = allocate(2 * width * BLOCK_WORDS * (int64_t)sizeof *counts);
    handles = allocate(2 * width * (int64_t)sizeof(starpu_data_handle_t));
    /* A window like Cleave's keeps the tasks in the cache, and makes StarPU a third faster. */
    setenv("STARPU_LIMIT_MAX_SUBMITTED_TASKS", "2048", 0);
    setenv("STARPU_LIMIT_MIN_SUBMITTED_TASKS", "1024", 0);
    start_starpu();
    codelet.model = strncmp(setting_text("policy", "lws"), "dm", 2) == 0 ? &model : NULL;
    for (int64_t i = 0; i < 2 * width; i++)
        starpu_vector_data_register(&handles[i], STARPU_MAIN_RAM,
                                    (uintptr_t)&counts[i * BLOCK_WORDS], BLOCK_WORDS,
                                    sizeof *counts);
    starpu_pause();
}

/* With CPU workers alone, the registered memory is the only copy. */
static void clear_tasks(void) {
    memset(counts, 0, (size_t)(2 * width * BLOCK_WORDS) * sizeof *counts);
}

static void submit_task(int64_t step, int64_t b) {
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    task->handles[0] = handles[(step + 1) % 2 * width + b];
    task->modes[0] = STARPU_W;
    task->nbuffers = 1;
    for (int64_t from = b - (b > 0); from <= b + (b + 1 < width); from++) {
        task->handles[task->nbuffers] = handles[step % 2 * width + from];
        task->modes[task->nbuffers++] = STARPU_R;
    }
    if (starpu_task_submit(task) != 0)
        give_up("StarPU refuses a task");
}

static void tasks(void) {
    starpu_resume();
    restart_clock();
    for (int64_t step = 0; step < steps; step++)
        for (int64_t b = 0; b < width; b++)
            submit_task(step, b);
    starpu_task_wait_for_all();
    stop_clock();
    starpu_pause();
}

static bool tasks_are_right(void) {
    for (int64_t b = 0; b < width; b++)
        if (counts[(steps % 2 * width + b) * BLOCK_WORDS] != steps)
            return false;
    return has_started;
}

static void clear_start(void) {
    has_started = false;
}

static void start_and_stop(void) {
    start_starpu();
    starpu_shutdown();
}

static bool start_is_right(void) {
    return has_started;
}

const contestant starpu_contestants[] = {
    {"starpu-tasks", prepare_tasks, clear_tasks, tasks, tasks_are_right},
    {"starpu-start", NULL, clear_start, start_and_stop, start_is_right},
    {0}};
