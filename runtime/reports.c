/* Begins the environment's files with a runtime, and ends them with it or with the process. */
#include "runtime/reports.h"

#include "core/file.h"
#include "core/fork.h"
#include "device/gpu_work.h"
#include "ranks/agreement.h"
#include "runtime/collect.h"
#include "runtime/ranks.h"
#include "runtime/trace.h"

#include <cleave/statistics.h>

#include <stdio.h>

enum {
    STATS,
    TRACE,
    COPIES,
    REPORTS
};

static const char *const variables[REPORTS] = {"CLEAVE_STATS", "CLEAVE_TRACE", "CLEAVE_COPIES"};

struct reports {
    cleave_runtime *runtime;
    list link;
    bool is_wanted[REPORTS];
    cleave_file *files[REPORTS]; /* the writer's */
    packed_error error;          /* of writing them */
};

static struct {
    pthread_mutex_t lock;
    list live;
    bool has_handler[2]; /* for runtimes of one process, and for those that span ranks */
    atomic_int count;    /* of the runtimes that have had files here */
} process = {PTHREAD_MUTEX_INITIALIZER, {&process.live, &process.live}};

static const char *path_for(int report) {
    const char *path = secure_getenv(variables[report]);
    if (!path || !*path)
        return NULL;
    return strcmp(path, "-") == 0 ? "/dev/stdout" : path;
}

static bool any_is_named(void) {
    return path_for(STATS) || path_for(TRACE) || path_for(COPIES);
}

/* Unless the runtime is the first of the first process, "stats.json" becomes "stats.rank3.2.json".
 * What is written directly, such as a pipe, loses nothing by being shared. */
static cleave_status begin_file(const char *path, int rank, int number, cleave_file **file) {
    CLEAVE_TRY(cleave_file_begin(path, file));
    if ((rank == 0 && number == 1) || file_is_written_directly(*file))
        return CLEAVE_OK;
    (void)cleave_file_end(*file, CLEAVE_ERR_IO);
    *file = NULL;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name + 1, '.'), *extension = dot ? dot : name + strlen(name);
    char of_rank[24] = "", of_runtime[24] = "", numbered[PATH_MAX + 48];
    if (rank > 0)
        snprintf(of_rank, sizeof of_rank, ".rank%d", rank);
    if (number > 1)
        snprintf(of_runtime, sizeof of_runtime, ".%d", number);
    snprintf(numbered, sizeof numbered, "%.*s%s%s%s", (int)(extension - path), path, of_rank,
             of_runtime, extension);
    return cleave_file_begin(numbered, file);
}

static cleave_status blame(int report, cleave_status status) {
    if (status == CLEAVE_OK)
        return CLEAVE_OK;
    packed_error error;
    error_pack(status, &error);
    return FAIL(status, "%s: %.480s", variables[report], error.message);
}

static cleave_status begin_files(reports *r) {
    int rank = ranks_launched_as(r->runtime), number = ++process.count;
    for (int i = 0; i < REPORTS; i++) {
        r->is_wanted[i] = path_for(i) != NULL;
        if (r->is_wanted[i])
            CLEAVE_TRY(blame(i, begin_file(path_for(i), rank, number, &r->files[i])));
        for (int j = 0; j < i; j++)
            if (r->files[i] && r->files[j] && files_have_one_target(r->files[i], r->files[j]))
                return FAIL(CLEAVE_ERR_INVALID, "%s and %s name the same file", variables[j],
                            variables[i]);
    }
    return CLEAVE_OK;
}

static cleave_status end_files(reports *r, cleave_status status) {
    for (int i = 0; i < REPORTS; i++) {
        cleave_status ended = cleave_file_end(r->files[i], status);
        status = status == CLEAVE_OK ? blame(i, ended) : status;
    }
    return status;
}

static void write_files(reports *r) {
    /* Or a file on standard output could land within a line that the program has printed. */
    for (int i = 0; i < REPORTS; i++)
        if (r->files[i] && file_is_written_directly(r->files[i]))
            (void)fflush(stdout);
    cleave_status status = CLEAVE_OK;
    if (r->is_wanted[STATS])
        status = cleave_stats_write(r->runtime, r->files[STATS]);
    if (status == CLEAVE_OK && (r->is_wanted[TRACE] || r->is_wanted[COPIES]))
        status =
            trace_end_all(r->runtime, TRACE_FOR_ENVIRONMENT, r->files[TRACE], r->files[COPIES]);
    error_pack(status, &r->error);
}

cleave_status reports_end(reports *r, cleave_status status) {
    if (!r)
        return status;
    status = end_files(r, status == CLEAVE_OK ? error_unpack(&r->error) : status);
    status = agreement_on_status(r->runtime, status);
    free(r);
    return status;
}

static reports *take(cleave_runtime *rt) {
    reports *r = rt->reports;
    rt->reports = NULL;
    if (r)
        list_remove(&r->link);
    return r;
}

reports *reports_write(cleave_runtime *rt) {
    pthread_mutex_lock(&process.lock);
    reports *r = take(rt);
    pthread_mutex_unlock(&process.lock);
    if (r)
        write_files(r);
    return r;
}

/* Leaving the job would skip the queued kernels next. They must not run while files are written,
 * since what they use may have gone with `main`. */
static bool all_ranks_are_exiting(cleave_runtime *rt) {
    if (agreement_check(rt, "exit") != CLEAVE_OK)
        return false;
    runtime_lock(rt);
    cleave_fail(CLEAVE_ERR_UNSUPPORTED, "the program is exiting");
    machine_lose(&rt->machine, failure_capture(CLEAVE_ERR_UNSUPPORTED, 0));
    runtime_unlock(rt);
    return true;
}

/* The files then cover the tasks that had started. A program that fails leaves none. */
static void write_at_exit(int exit_status, void *handler) {
    bool for_ranks = handler == &process.has_handler[1];
    if (exit_status != 0 || forked_from_live_runtime || !runtime_may_wait())
        return;
    pthread_mutex_lock(&process.lock);
    LIST_EACH (reports, r, &process.live, link) {
        cleave_runtime *rt = r->runtime;
        if ((rt->cluster != NULL) != for_ranks || (for_ranks && !all_ranks_are_exiting(rt)))
            continue;
        write_files(take(rt));
        (void)reports_end(r, CLEAVE_OK);
    }
    pthread_mutex_unlock(&process.lock);
}

/* Handlers run in reverse order, so one that is added after joining ranks runs before they part. */
static cleave_status add_exit_handler(bool for_ranks) {
    pthread_mutex_lock(&process.lock);
    bool *has_handler = &process.has_handler[for_ranks];
    bool is_there = *has_handler = *has_handler || on_exit(write_at_exit, has_handler) == 0;
    pthread_mutex_unlock(&process.lock);
    return is_there ? CLEAVE_OK : out_of_memory();
}

cleave_status reports_prepare_for_exit(void) {
    return any_is_named() ? add_exit_handler(false) : CLEAVE_OK;
}

static cleave_status keep(const reports *begun) {
    cleave_runtime *rt = begun->runtime;
    CLEAVE_TRY(add_exit_handler(rt->cluster != NULL));
    if (begun->is_wanted[TRACE] || begun->is_wanted[COPIES])
        CLEAVE_TRY(trace_begin(rt, TRACE_FOR_ENVIRONMENT));
    rt->reports = malloc(sizeof *begun);
    if (!rt->reports)
        return out_of_memory();
    *rt->reports = *begun;
    return CLEAVE_OK;
}

cleave_status reports_begin(cleave_runtime *rt, cleave_status status) {
    reports r = {rt};
    if (status == CLEAVE_OK && collect_is_here(rt) && any_is_named())
        status = begin_files(&r);
    status = collect_announce(rt, status, r.is_wanted, sizeof r.is_wanted);
    if (status == CLEAVE_OK && !r.is_wanted[STATS] && !r.is_wanted[TRACE] && !r.is_wanted[COPIES])
        return CLEAVE_OK;
    if (status == CLEAVE_OK)
        status = agreement_on_status(rt, keep(&r));
    if (status != CLEAVE_OK) {
        free(rt->reports);
        rt->reports = NULL;
        return end_files(&r, status);
    }
    pthread_mutex_lock(&process.lock);
    list_append(&process.live, &rt->reports->link);
    pthread_mutex_unlock(&process.lock);
    return CLEAVE_OK;
}
