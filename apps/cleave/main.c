/* The `cleave` command: everything before and after an application's own work. */
#include "invocation.h"

#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINGERING_SECONDS 10

enum {
    EXIT_OK,
    EXIT_FAILED,
    EXIT_WRONG_USAGE
};

static void prepare_process(void) {
    /* A closed pipe and a limit on file sizes become failed writes, with a message. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* A preloaded library may have changed the mode, which the commands' kernels would inherit. */
    fesetenv(FE_DFL_ENV);
    /* Or cholesky's library would start a thread for each core, and die if it could not. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    /* An output file must not take the number of a closed stdout or stderr. Writes still fail. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

static cleave_status flush_stdout(void) {
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return CLEAVE_OK;
    return cleave_fail(CLEAVE_ERR_IO, "cannot write to standard output: %s",
                       strerror(errno ? errno : EIO));
}

static cleave_status start_runtime(app *a) {
    a->layout.parts = app_integer(a, "--parts");
    a->options = CLEAVE_OPTIONS(.no_plan_cache = app_given(a, "--no-plan-cache"));
    a->generates = app_given(a, "--size");
    a->size = app_integer(a, "--size");
    a->seed = (uint64_t)app_integer(a, "--seed");
    a->repeat = app_integer(a, "--repeat");
    cleave_status status = cleave_runtime_create(
        &CLEAVE_CONFIG(.devices = app_text(a, "--devices"), .policy = app_text(a, "--policy"),
                       .device_memory = app_integer(a, "--device-memory")),
        &a->runtime);
    a->checks = a->generates && !cleave_is_dry_run(a->runtime);
    return status == CLEAVE_ERR_INVALID ? app_usage(a, "%s", cleave_error_message()) : status;
}

/* Ranks that opened a pipe would each take some of it, or wait for a writer that has gone. */
static cleave_status check_inputs(const invocation *s) {
    for (int i = 0; i < s->arguments.count && cleave_rank_count(s->app.runtime) > 1; i++) {
        const setting *input = &s->arguments.settings[i];
        struct stat about;
        if (input->parameter->kind == APP_INPUT && input->text && stat(input->text, &about) == 0 &&
            !S_ISREG(about.st_mode))
            return cleave_fail(CLEAVE_ERR_UNSUPPORTED,
                               "'%s' is not a regular file, so the ranks cannot each read it",
                               input->text);
    }
    return CLEAVE_OK;
}

/* A launcher may have passed a variable on to some ranks only. */
static bool holds_on_any_rank(const app *a, bool holds) {
    return cleave_agree(a->runtime, holds ? cleave_fail(CLEAVE_ERR_INVALID, "it holds")
                                          : CLEAVE_OK) == CLEAVE_ERR_INVALID;
}

static cleave_status run_command(invocation *s) {
    app *a = &s->app;
    bool traces = holds_on_any_rank(a, app_given(a, "--trace") || app_given(a, "--copies"));
    if (traces)
        CLEAVE_TRY(cleave_trace_begin(a->runtime));
    CLEAVE_TRY(s->arguments.command->run(a));
    CLEAVE_TRY(cleave_wait(a->runtime));
    return traces ? cleave_trace_end_all(a->runtime, app_output(a, "--trace"),
                                         app_output(a, "--copies"))
                  : CLEAVE_OK;
}

static cleave_status run_and_report(invocation *s) {
    bool speaks = app_speaks(&s->app);
    CLEAVE_TRY(cleave_agree(s->app.runtime, check_inputs(s)));
    CLEAVE_TRY(cleave_agree(s->app.runtime, outputs_begin(s)));
    if (speaks)
        progress_start();
    CLEAVE_TRY(run_command(s));
    progress_stop();

    cleave_stats stats = {.size = sizeof stats};
    CLEAVE_TRY(cleave_total_stats(s->app.runtime, &stats));
    CLEAVE_TRY(flush_stdout());
    CLEAVE_TRY(report_figures(s));
    if (holds_on_any_rank(&s->app, app_given(&s->app, "--stats")))
        CLEAVE_TRY(cleave_stats_write(s->app.runtime, app_output(&s->app, "--stats")));
    if (cleave_is_dry_run(s->app.runtime))
        CLEAVE_TRY(report_dry_run(s));
    else if (speaks && s->checked[0] != '\0')
        report_summary(s, &stats);
    return flush_stdout();
}

static cleave_status run(invocation *s) {
    bool wants_help = app_given(&s->app, "--help");
    if (wants_help || app_given(&s->app, "--version")) {
        if (app_speaks(&s->app) && wants_help)
            print_help(s->arguments.command);
        else if (app_speaks(&s->app))
            printf("cleave %s\n", cleave_version());
        return flush_stdout();
    }
    CLEAVE_TRY(start_runtime(&s->app));
    /* Rank 0 commits the outputs only if every rank has succeeded, and tells them how that went. */
    cleave_status status = cleave_agree(s->app.runtime, run_and_report(s));
    progress_stop();
    return cleave_agree(s->app.runtime, outputs_end(status));
}

static void print_failure(const invocation *s) {
    const app_command *command = s->arguments.command;
    const char *space = command ? " " : "", *name = command ? command->name : "";
    if (s->is_wrong_usage)
        fprintf(stderr, "cleave%s%s: %s (see 'cleave%s%s --help')\n", space, name,
                cleave_error_message(), space, name);
    else
        fprintf(stderr, "cleave%s%s: %s\n", space, name, cleave_error_message());
}

/* Rank 0 speaks for all, and destroying the runtime keeps the others until it has. Without one they
 * could end the job first, so they linger. One that is still there then has failed alone. */
static bool is_left_to_speak(const invocation *s) {
    if (app_speaks(&s->app))
        return true;
    /* MPICH's launcher, which sets this, neither needs that nor ends the ranks that linger. */
    if (s->is_wrong_usage && getenv("MPI_LOCALNRANKS"))
        return false;
    if (!s->app.runtime)
        sleep(LINGERING_SECONDS);
    return !s->app.runtime;
}

int main(int argc, char **argv) {
    static invocation s;
    prepare_process();
    cleave_status status = arguments_parse(argc, argv, &s.arguments);
    s.is_wrong_usage = status != CLEAVE_OK;
    if (status == CLEAVE_OK)
        status = run(&s);
    if (status != CLEAVE_OK && is_left_to_speak(&s))
        print_failure(&s);
    /* Any failure that this could return has been reported, or follows from one that has. */
    cleave_runtime_destroy(s.app.runtime);
    return status == CLEAVE_OK ? EXIT_OK : s.is_wrong_usage ? EXIT_WRONG_USAGE : EXIT_FAILED;
}
