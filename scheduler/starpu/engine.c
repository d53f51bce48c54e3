/* Starts and stops StarPU, and hands it ready tasks. */
#include "scheduler/starpu/engine.h"

#include "core/error.h"
#include "scheduler/starpu/ready_queue.h"
#include "scheduler/starpu/startup.h"
#include "scheduler/starpu/tsan.h"

#include <pthread.h>
#include <sched.h>
#include <starpu.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXIT_PATIENCE_MS 1000

static struct {
    pthread_mutex_t lock;
    int references;
    char stock_policy[64]; /* empty for Cleave's */
    bool watches_exit;
} engine = {.lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_int busy_threads;
static atomic_bool exiting;
static _Thread_local bool thread_is_busy;

void engine_enter(void) {
    busy_threads++;
    if (exiting) {
        busy_threads--;
        for (;;)
            pause();
    }
    thread_is_busy = true;
}

void engine_leave(void) {
    thread_is_busy = false;
    busy_threads--;
}

/* Stops starting queued work, so that none runs while libraries are being torn down. */
static void quiesce_at_exit(void) {
    exiting = true;
    for (int waited = 0; busy_threads > thread_is_busy && waited < EXIT_PATIENCE_MS; waited++)
        usleep(1000);
}

int engine_usable_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/* The others expect data handles, performance models or parallel workers, and assert without. */
static cleave_status check_stock_policy(const char *name) {
    static const char *const usable[] = {"eager", "prio", "random", "ws",    "lws",
                                         "dm",    "dmda", "dmdar",  "dmdas", "dmdasd"};
    for (int i = 0; i < COUNT_OF(usable); i++)
        if (strcmp(name, usable[i]) == 0)
            return CLEAVE_OK;
    cleave_fail(CLEAVE_ERR_INVALID, "unknown StarPU policy '%.40s': expected %s", name, usable[0]);
    for (int i = 1; i < COUNT_OF(usable); i++)
        cleave_fail(CLEAVE_ERR_INVALID, "%s, %s", cleave_error_message(), usable[i]);
    return CLEAVE_ERR_INVALID;
}

static cleave_status start_starpu(const char *stock_policy, int64_t workers) {
    if (starpu_is_initialized())
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "the program has started StarPU itself, so Cleave cannot set its policy");
    if (!engine.watches_exit && atexit(quiesce_at_exit) != 0)
        return out_of_memory();
    engine.watches_exit = true;
    snprintf(engine.stock_policy, sizeof engine.stock_policy, "%s", stock_policy);

    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.precedence_over_environment_variables = 1;
    conf.catch_signals = 0;
    conf.ncuda = conf.nopencl = 0;
    conf.reserve_ncpus = 0;
    int64_t most = min64(engine_usable_cores(), STARPU_MAXCPUS);
    conf.ncpus = (int)(workers > 0 ? min64(workers, most) : most);
    conf.sched_policy_name = *stock_policy ? engine.stock_policy : NULL;
    conf.sched_policy = *stock_policy ? NULL : ready_queue_open();
    return startup_run(&conf);
}

cleave_status engine_start(const char *stock_policy, int64_t workers) {
    if (stock_policy)
        CLEAVE_TRY(check_stock_policy(stock_policy));
    const char *wanted = stock_policy ? stock_policy : "";
    cleave_status status = CLEAVE_OK;
    pthread_mutex_lock(&engine.lock);
    if (engine.references == 0)
        status = start_starpu(wanted, workers);
    else if (strcmp(wanted, engine.stock_policy) != 0)
        status =
            FAIL(CLEAVE_ERR_UNSUPPORTED, "another live runtime has fixed StarPU's policy as %s",
                 *engine.stock_policy ? engine.stock_policy : "Cleave's own");
    engine.references += status == CLEAVE_OK;
    pthread_mutex_unlock(&engine.lock);
    return status;
}

void engine_stop(void) {
    pthread_mutex_lock(&engine.lock);
    /* After the workers have been parked for exit, a shutdown would wait for them for ever. */
    if (--engine.references == 0 && !exiting) {
        starpu_task_wait_for_all();
        ready_queue_close();
        starpu_shutdown();
    }
    pthread_mutex_unlock(&engine.lock);
}

int engine_worker_count(void) {
    return (int)starpu_cpu_worker_get_count();
}

int engine_current_worker(void) {
    return starpu_worker_get_id();
}

void engine_describe(cleave_runtime_info *info) {
    starpu_get_version(&info->starpu_version[0], &info->starpu_version[1],
                       &info->starpu_version[2]);
    info->workers = engine_worker_count();
    info->worker_limit = STARPU_MAXCPUS;
    info->cores = engine_usable_cores();
}

static void run_node(void *buffers[], void *argument) {
    (void)buffers;
    HAPPENS_AFTER(starpu_task_get_current());
    engine_item *item = argument;
    engine_enter();
    worker_is_between_tasks = false;
    item->run(item, starpu_worker_get_id());
    worker_is_between_tasks = true;
    engine_leave();
}

static struct starpu_codelet codelet = {
    .where = STARPU_CPU, .cpu_funcs = {run_node}, .nbuffers = 0, .name = "cleave"};

/* StarPU frees the task. It refuses one only if no worker can run it, and there is always one. */
void engine_submit(engine_item *item) {
    struct starpu_task *node = starpu_task_create();
    node->cl = &codelet;
    node->cl_arg = item;
    if (*engine.stock_policy)
        node->priority = (int)max64(starpu_sched_get_min_priority(),
                                    min64(item->priority, starpu_sched_get_max_priority()));
    HAPPENS_BEFORE(node);
    int no_worker = starpu_task_submit(node);
    (void)no_worker;
}
