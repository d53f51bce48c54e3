/* Starts StarPU for the first runtime, or joins the one that the program has started, and lets go
 * of it with the last. */
#include "scheduler/starpu/engine.h"

#include "core/file_limit.h"
#include "core/float_mode.h"
#include "core/fork.h"
#include "scheduler/starpu/cores.h"
#include "scheduler/starpu/startup.h"
#include "scheduler/starpu/variables.h"
#include "scheduler/starpu/workers.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* A guess at what CUDA starts for each context. */
#define DRIVER_THREADS_PER_GPU 2

static struct {
    pthread_mutex_t lock;
    int references;
    char stock_policy[64]; /* empty for Cleave's */
} engine = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A StarPU that the program has started is as much beyond a child's reach as Cleave's. */
static _Thread_local bool starpu_runs_at_fork;

static void before_fork(void) {
    starpu_runs_at_fork = !forked_from_live_runtime && starpu_is_initialized();
}

static void in_forked_child(void) {
    bool is_changing = pthread_mutex_trylock(&engine.lock) != 0;
    if (!is_changing)
        pthread_mutex_unlock(&engine.lock);
    forked_from_live_runtime |= starpu_runs_at_fork || is_changing || engine.references > 0;
    exit_guard_forget_threads();
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(before_fork, NULL, in_forked_child);
}

int engine_usable_cores(void) {
    return cores_usable();
}

/* The others expect data handles or parallel workers, and assert without. */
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

/* Under StarPU's cap CPU work comes first, since a GPU does as well with a plain thread. But a
 * stock policy needs one worker that stands for the GPUs. Under the job's limits CPU work comes
 * last, since only the number of CPU workers is free. */
static cleave_status start_starpu(int64_t workers, int gpus, int other_threads) {
    bool keeps_one_for_gpus = roster.has_stock_policy && gpus > 0 && STARPU_MAXCPUS > 1;
    workers = min64(workers > 0 ? workers : cores_usable(), STARPU_MAXCPUS - keeps_one_for_gpus);
    int needed = gpus + other_threads, beside_workers = needed + gpus * DRIVER_THREADS_PER_GPU;
    int allowed = threads_plan(needed + 1, beside_workers + (int)workers);
    if (allowed <= needed)
        return threads_refuse("a worker");
    roster.cpu_count = (int)max64(allowed - beside_workers, 1);
    roster.gpu_count = (int)min64(gpus, STARPU_MAXCPUS - roster.cpu_count);
    for (int i = 0; i < roster.cpu_count + roster.gpu_count; i++)
        roster.ids[i] = i;
    struct starpu_sched_policy *policy =
        workers_policy(roster.has_stock_policy ? engine.stock_policy : NULL, roster.cpu_count);
    if (!policy)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "this StarPU has no policy '%s'", engine.stock_policy);
    return startup_run(policy, roster.cpu_count + roster.gpu_count);
}

/* Turns are ordinary tasks to the program's policy. A stock policy gets a context of its own. */
static cleave_status join_starpu(int64_t workers) {
    if (getenv("STARPU_LIMIT_MAX_SUBMITTED_TASKS") && getenv("STARPU_LIMIT_MIN_SUBMITTED_TASKS"))
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "the program's StarPU has STARPU_LIMIT_MAX_SUBMITTED_TASKS, under which its "
                    "workers cannot submit tasks as Cleave's do");
    int found =
        (int)starpu_worker_get_ids_by_type(STARPU_CPU_WORKER, roster.ids, STARPU_NMAXWORKERS);
    if (found <= 0)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "the program has started StarPU without CPU workers");
    roster.cpu_count = (int)(workers > 0 ? min64(workers, found) : found);
    (void)threads_plan(0, 0);
    int error = starpu_init(NULL); /* which now only counts a reference */
    if (error != 0)
        return FAIL(CLEAVE_ERR_DEVICE, "StarPU did not start: %s", strerror(-error));
    if (!roster.has_stock_policy)
        return CLEAVE_OK;
    environment_changes changes = {0};
    variables_hide_harmful(&changes, true);
    roster.context = starpu_sched_ctx_create(roster.ids, roster.cpu_count, "cleave",
                                             STARPU_SCHED_CTX_POLICY_NAME, engine.stock_policy, 0);
    environment_restore(&changes);
    return CLEAVE_OK;
}

static cleave_status start(const char *stock_policy, int64_t workers, int gpus, int other_threads) {
    CLEAVE_TRY(exit_guard_install());
    snprintf(engine.stock_policy, sizeof engine.stock_policy, "%s", stock_policy);
    roster = (struct worker_roster){.is_guest = starpu_is_initialized(),
                                    .has_stock_policy = *stock_policy != '\0'};
    CLEAVE_TRY(roster.is_guest ? join_starpu(workers) : start_starpu(workers, gpus, other_threads));
    for (int i = 0; i < roster.cpu_count; i++)
        worker_set_add(&roster.cpu_set, roster.ids[i]);
    return CLEAVE_OK;
}

cleave_status engine_start(const char *stock_policy, int64_t workers, int gpus, int other_threads) {
    if (stock_policy)
        CLEAVE_TRY(check_stock_policy(stock_policy));
    const char *wanted = stock_policy ? stock_policy : "";
    cleave_status status = CLEAVE_OK;
    pthread_mutex_lock(&engine.lock);
    if (engine.references == 0)
        status = start(wanted, workers, gpus, other_threads);
    else if (strcmp(wanted, engine.stock_policy) != 0)
        status =
            FAIL(CLEAVE_ERR_UNSUPPORTED, "another live runtime has fixed StarPU's policy as %s",
                 *engine.stock_policy ? engine.stock_policy : "Cleave's own");
    engine.references += status == CLEAVE_OK;
    pthread_mutex_unlock(&engine.lock);
    return status;
}

/* The program's own tasks are not waited for. */
static void stop(void) {
    engine_queue_close(NULL);
    if (roster.is_guest && roster.has_stock_policy) {
        starpu_task_wait_for_all_in_ctx(roster.context);
        starpu_sched_ctx_delete(roster.context);
    }
    environment_changes changes = {0};
    variables_hide_harmful(&changes, roster.is_guest);
    bool has_muted = file_limit_mute();
    workers_shut_down();
    file_limit_unmute(has_muted);
    environment_restore(&changes);
}

void engine_stop(void) {
    pthread_mutex_lock(&engine.lock);
    /* During exit a worker may be in a kernel that the exit guard has given up waiting for. */
    if (--engine.references == 0 && !process_is_exiting())
        stop();
    pthread_mutex_unlock(&engine.lock);
}

int engine_worker_count(void) {
    return roster.cpu_count;
}

int engine_current_worker(void) {
    return starpu_worker_get_id();
}

bool engine_has_stock_policy(void) {
    return roster.has_stock_policy;
}

void engine_describe(cleave_runtime_info *info) {
    starpu_get_version(&info->starpu_version[0], &info->starpu_version[1],
                       &info->starpu_version[2]);
    info->workers = engine_worker_count();
    info->worker_limit = STARPU_MAXCPUS;
    info->cores = engine_usable_cores();
}

void engine_submit(engine_item *item) {
    USE_STANDARD_FLOAT_MODE();
    if (item->place)
        item->place(item);
    if (item->offer)
        offer_submit(item);
    else
        engine_push(item);
}
