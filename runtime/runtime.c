/* Starting and stopping a runtime. */
#include "core/float_mode.h"
#include "core/options.h"
#include "ranks/agreement.h"
#include "runtime/borrow.h"
#include "runtime/defaults.h"
#include "runtime/dry_start.h"
#include "runtime/progress.h"
#include "runtime/ranks.h"
#include "runtime/reports.h"
#include "runtime/stats_file.h"
#include "runtime/stream.h"
#include "runtime/wait.h"
#include "scheduler/execute/export_registry.h"
#include "scheduler/execute/trace.h"
#include "scheduler/graph/fallback.h"
#include "scheduler/graph/recording.h"

#define DEFAULT_WINDOW 2048

/* For polling, brief work, moves to the host, and exports. */
#define THREADS_BESIDE_GPUS 4

static void close_devices(cleave_runtime *rt) {
    coherence_free(&rt->coherence);
    machine_close(&rt->machine);
}

static cleave_status start_on_devices(cleave_runtime *rt) {
    machine_take_census(&rt->machine);
    cleave_status status = coherence_init(&rt->coherence, &rt->machine);
    if (status == CLEAVE_OK)
        status = placement_start(&rt->placement);
    if (status == CLEAVE_OK)
        status = progress_thread_start(rt);
    status = agreement_on_status(rt, status);
    if (status == CLEAVE_OK)
        return CLEAVE_OK;
    progress_thread_stop(rt);
    placement_stop(&rt->placement);
    ranks_close(rt);
    close_devices(rt);
    return status;
}

static cleave_status read_settings(cleave_runtime *rt, cleave_config *config) {
    CLEAVE_TRY(defaults_apply(config));
    if (config->device_memory < 0 || config->workers < 0 || config->window < 0)
        return FAIL(CLEAVE_ERR_INVALID, "device_memory, workers and window cannot be negative");
    rt->window = config->window > 0 ? config->window : DEFAULT_WINDOW;
    const char *check = getenv("CLEAVE_CHECK");
    rt->checks_strictly = config->strict_check || (check && strcmp(check, "strict") == 0);
    rt->prints_warnings = check && *check && strcmp(check, "0") != 0;
    rt->checks = config->check || config->strict_check || rt->prints_warnings;
    return CLEAVE_OK;
}

/* A list that is at fault is reported when the devices are opened. */
static int count_gpus(const char *spec) {
    device_list wanted;
    int gpus = 0;
    if (device_spec_parse(spec, machine_count_gpus, &wanted) == CLEAVE_OK)
        for (int i = 0; i < wanted.count; i++)
            gpus += wanted.items[i].kind == CLEAVE_DEVICE_CUDA;
    return gpus;
}

static cleave_status start(cleave_runtime *rt, cleave_config *config) {
    const char *stock_policy;
    job_position position;
    CLEAVE_TRY(threads_check_own_stack());
    CLEAVE_TRY(read_settings(rt, config));
    CLEAVE_TRY(dry_run_open(rt, config));
    CLEAVE_TRY(reports_prepare_for_exit());
    CLEAVE_TRY(placement_init(&rt->placement, &rt->machine, config, &stock_policy));
    CLEAVE_TRY(ranks_join(config, &position));
    int gpus = count_gpus(config->devices);
    int other_threads = (gpus > 0 ? THREADS_BESIDE_GPUS : 0) + (position.count > 0);
    CLEAVE_TRY(engine_start(stock_policy, config->workers, gpus, other_threads));
    rt->placement.workers = engine_worker_count();
    cleave_status status = ranks_open_devices(rt, config, &position);
    if (status == CLEAVE_OK)
        status = start_on_devices(rt);
    if (status != CLEAVE_OK && !ranks_are_cut_off())
        engine_stop();
    return status;
}

/* Last of all, so that the clock of the statistics leaves the start out. */
static cleave_status begin_observing(cleave_runtime *rt, const cleave_config *config) {
    packed_error error;
    error_pack(reports_begin(rt, stats_sheet_open(rt, config)), &error);
    if (error.status != CLEAVE_OK)
        (void)cleave_runtime_destroy(rt);
    return error_unpack(&error);
}

cleave_status cleave_runtime_create(const cleave_config *given, cleave_runtime **runtime) {
    float_mode callers_mode = float_mode_inherit();
    USE_STANDARD_FLOAT_MODE();
    cleave_config config;
    CLEAVE_TRY(options_read(&config, sizeof config, given, "cleave_config"));
    CLEAVE_TRY(runtime_check_may_wait("creating a runtime"));
    if (!runtime)
        return FAIL(CLEAVE_ERR_INVALID, "creating a runtime needs an output");
    cleave_runtime *rt = calloc(1, sizeof *rt);
    if (!rt)
        return out_of_memory();
    rt->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    list_init(&rt->arrays);
    list_init(&rt->streams);
    list_init(&rt->recordings);
    list_init(&rt->sleepers);
    list_init(&rt->startable);
    list_init(&rt->short_of_memory);
    list_init(&rt->holds.live);
    rt->kernels_float_mode = callers_mode;
    cleave_status status = start(rt, &config);
    if (status != CLEAVE_OK) {
        dry_run_close(rt);
        free(rt);
        return status;
    }
    dry_run_start(rt);
    CLEAVE_TRY(begin_observing(rt, &config));
    *runtime = rt;
    return CLEAVE_OK;
}

/* An agreement check that fails has made it safe to wait, and its error lasts. */
static void agree_and_wait(cleave_runtime *rt) {
    (void)agreement_check(rt, "destroying the runtime");
    runtime_lock(rt);
    runtime_end_holds_and_wait(rt);
    runtime_unlock(rt);
}

static void write_back_borrowed(cleave_runtime *rt) {
    runtime_lock(rt);
    LIST_EACH (recording_object, r, &rt->recordings, link)
        recording_release(r);
    LIST_EACH (array_object, array, &rt->arrays, link) {
        if (!array->lender || array->last_write == 0)
            continue;
        runtime_unlock(rt);
        cleave_status status = borrow_write_back(array);
        runtime_lock(rt);
        if (status != CLEAVE_OK && !rt->unreported)
            rt->unreported = failure_capture(status, 0);
    }
    runtime_unlock(rt);
}

static cleave_status free_contents(cleave_runtime *rt) {
    runtime_lock(rt);
    trace_discard(rt);
    LIST_EACH (stream_object, stream, &rt->streams, link)
        stream_free(stream);
    LIST_EACH (array_object, array, &rt->arrays, link)
        array_release(array);
    coherence_collect(&rt->coherence);
    runtime_await_quiet(rt);
    cleave_status status = runtime_take_failure(rt);
    runtime_unlock(rt);
    return status;
}

static bool has_no_errands(const cleave_runtime *rt, const void *unused) {
    (void)unused;
    return rt->running_jobs == 0;
}

/* The release of an export may have left a thread freeing its memory. */
static void free_runtime(cleave_runtime *rt) {
    runtime_lock(rt);
    runtime_sleep(rt, has_no_errands, NULL, 0);
    runtime_unlock(rt);
    close_devices(rt);
    runtime_extension *operators = rt->operators;
    if (operators)
        operators->destroy(operators);
    fallback_free_warnings(rt);
    dry_run_close(rt);
    VECTOR_FREE(&rt->predecessors);
    VECTOR_FREE(&rt->found_lists);
    VECTOR_FREE(&rt->waits);
    pthread_mutex_destroy(&rt->lock);
    free(rt);
}

cleave_status cleave_runtime_destroy(cleave_runtime *rt) {
    if (!rt)
        return CLEAVE_OK;
    USE_STANDARD_FLOAT_MODE();
    CLEAVE_TRY(runtime_check_may_wait("destroying a runtime"));
    if (rt->cluster)
        CLEAVE_TRY(agreement_thread_may_join("destroying a runtime"));
    agree_and_wait(rt);
    runtime_extension *extension = atomic_exchange(&rt->extension, NULL);
    if (extension)
        extension->destroy(extension);
    write_back_borrowed(rt);
    agree_and_wait(rt);
    reports *written = reports_write(rt);
    packed_error outcome;
    error_pack(reports_end(written, agreement_on_status(rt, free_contents(rt))), &outcome);
    stats_sheet_free(rt);

    progress_thread_stop(rt);
    placement_stop(&rt->placement);
    if (rt->cluster && ranks_are_cut_off())
        return error_unpack(&outcome);
    ranks_close(rt);
    engine_stop();
    export_close(rt, free_runtime);
    return error_unpack(&outcome);
}
