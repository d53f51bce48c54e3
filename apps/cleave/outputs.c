/* The output files, from before the work until the commit or a fatal signal. */
#include "invocation.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* By the position of their settings. */
static cleave_file *_Atomic files[MAX_SETTINGS];

/* Ending frees the files, so from then on a signal waits for that to finish. */
static atomic_bool is_ending;
static atomic_int fatal_signal;

static void die_by(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void on_fatal_signal(int number) {
    fatal_signal = number;
    if (is_ending)
        return;
    for (int i = 0; i < MAX_SETTINGS; i++)
        cleave_file_abandon(files[i]);
    die_by(number);
}

static void catch_fatal_signals(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction old, action = {.sa_handler = on_fatal_signal};
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

static bool is_same_node(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_stdout(const char *path) {
    struct stat its, ours;
    return stat(path, &its) == 0 && fstat(STDOUT_FILENO, &ours) == 0 && is_same_node(&its, &ours);
}

/* A file that does not exist yet is known by its folder and its name there. */
static bool identify(const char *path, struct stat *about, const char **name) {
    *name = "";
    if (stat(path, about) == 0)
        return !S_ISCHR(about->st_mode);
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];
    *name = slash ? slash + 1 : path;
    snprintf(folder, sizeof folder, "%.*s.", (int)(*name - path), path);
    return stat(folder, about) == 0;
}

static bool name_one_file(const char *a, const char *b) {
    struct stat first, second;
    const char *first_name, *second_name;
    return identify(a, &first, &first_name) && identify(b, &second, &second_name) &&
           is_same_node(&first, &second) && strcmp(first_name, second_name) == 0;
}

/* Whether `input` is FILE:NAME, and that FILE is `output`. */
static bool lies_within(const char *input, const char *output) {
    char archive[PATH_MAX];
    snprintf(archive, sizeof archive, "%s", input);
    for (char *colon; access(archive, F_OK) != 0 && (colon = strrchr(archive, ':'));)
        *colon = '\0';
    return strcmp(archive, input) != 0 && access(archive, F_OK) == 0 &&
           name_one_file(archive, output);
}

/* The result may replace an input, but not the other arrays of its archive. Any other clash would
 * lose one of the two files. */
static cleave_status check_distinct(invocation *s, const setting *output) {
    bool is_result = strcmp(output->parameter->name, "-o") == 0;
    for (int i = 0; i < s->arguments.count; i++) {
        const setting *other = &s->arguments.settings[i];
        app_kind kind = other->parameter->kind;
        if (other != output && other->text &&
            (kind == APP_OUTPUT || (kind == APP_INPUT && !is_result)) &&
            name_one_file(output->text, other->text))
            return app_usage(&s->app, "%s and %s name the same file", output->parameter->name,
                             other->parameter->name);
        if (kind == APP_INPUT && other->text && lies_within(other->text, output->text))
            return app_usage(&s->app, "%s would replace the whole archive that holds %s",
                             output->parameter->name, other->parameter->name);
    }
    return CLEAVE_OK;
}

cleave_status outputs_begin(invocation *s) {
    catch_fatal_signals();
    for (int i = 0; i < s->arguments.count; i++) {
        const setting *output = &s->arguments.settings[i];
        if (output->parameter->kind != APP_OUTPUT || !output->text)
            continue;
        cleave_file *file;
        CLEAVE_TRY(check_distinct(s, output));
        if (!app_speaks(&s->app))
            continue;
        CLEAVE_TRY(cleave_file_begin(output->text, &file));
        files[i] = file;
        s->uses_stdout |= is_stdout(output->text);
    }
    return CLEAVE_OK;
}

cleave_file *app_output(const app *a, const char *name) {
    const arguments *parsed = &invocation_of(a)->arguments;
    const setting *output = arguments_get(parsed, name);
    return output->parameter ? files[output - parsed->settings] : NULL;
}

/* The command's own outputs go last, so that a run which reports failure has not touched them. */
cleave_status outputs_end(cleave_status status) {
    is_ending = true;
    if (fatal_signal)
        status = CLEAVE_ERR_IO;
    for (int i = 0; i < MAX_SETTINGS; i++)
        status = cleave_file_end(atomic_exchange(&files[i], NULL), status);
    is_ending = false;
    if (fatal_signal)
        die_by(fatal_signal);
    return status;
}
