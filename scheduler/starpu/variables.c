/* A table of the variables that StarPU may see, each with a test of its value. */
#include "scheduler/starpu/variables.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_NUMBER 9

static bool is_count(const char *value) {
    return strlen(value) <= LONGEST_NUMBER && value[strspn(value, "0123456789")] == '\0';
}

static bool is_weight(const char *value) {
    char *end;
    double weight = strtod(value, &end);
    return end != value && *end == '\0' && weight >= 0 && weight < 1e9;
}

static bool is_writable_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode) && access(path, W_OK | X_OK) == 0;
}

static bool is_writable_file(const char *path) {
    struct stat about;
    if (stat(path, &about) == 0)
        return !S_ISDIR(about.st_mode) && access(path, W_OK) == 0;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    return *name && strlen(name) <= NAME_MAX && is_writable_folder(folder);
}

static bool is_file_name(const char *value) {
    return !strchr(value, '/') && strlen(value) < NAME_MAX / 2;
}

static bool is_anything(const char *value) {
    (void)value;
    return true;
}

/* When StarPU may see a variable. */
enum {
    AT_START = 1,
    LATER = 2 /* as it creates a context or shuts down */
};

static const struct variable {
    const char *name;
    bool (*is_sound)(const char *value);
    int when;
} variables[] = {{"STARPU_BUS_STATS", is_count, LATER},
                 {"STARPU_BUS_STATS_FILE", is_writable_file, LATER},
                 {"STARPU_CALIBRATE", is_count, AT_START},
                 {"STARPU_CALIBRATE_MINIMUM", is_count, AT_START},
                 {"STARPU_COMM_STATS", is_count, AT_START},
                 {"STARPU_FXT_EVENTS", is_anything, AT_START},
                 {"STARPU_FXT_PREFIX", is_writable_folder, AT_START},
                 {"STARPU_FXT_SUFFIX", is_file_name, AT_START},
                 {"STARPU_FXT_TRACE", is_count, AT_START},
                 {"STARPU_GENERATE_TRACE", is_count, AT_START | LATER},
                 {"STARPU_HISTORY_MAX_ERROR", is_count, AT_START},
                 {"STARPU_IDLE_POWER", is_weight, LATER},
                 {"STARPU_MAX_MEMORY_USE", is_count, LATER},
                 {"STARPU_MEMORY_STATS", is_count, LATER},
                 {"STARPU_MPI_STATS", is_count, AT_START},
                 {"STARPU_PROFILING", is_count, AT_START},
                 {"STARPU_SCHED_ALPHA", is_weight, AT_START | LATER},
                 {"STARPU_SCHED_BETA", is_weight, LATER},
                 {"STARPU_SCHED_GAMMA", is_weight, LATER},
                 {"STARPU_STATS", is_count, LATER},
                 {"STARPU_WORKER_STATS", is_count, LATER},
                 {"STARPU_WORKER_STATS_FILE", is_writable_file, LATER}};

/* NULL unless the entry is that of a variable for that time. */
static const struct variable *find_variable(const char *entry, int when) {
    size_t length = strcspn(entry, "=");
    for (const struct variable *v = variables; v < variables + COUNT_OF(variables); v++)
        if ((v->when & when) && strlen(v->name) == length && strncmp(entry, v->name, length) == 0)
            return v;
    return NULL;
}

static bool is_safe_at_start(const char *entry) {
    const struct variable *v = find_variable(entry, AT_START);
    return v && v->is_sound(strchr(entry, '=') + 1);
}

static bool is_harmless_later(const char *entry) {
    const struct variable *v = find_variable(entry, LATER);
    return !v || v->is_sound(strchr(entry, '=') + 1);
}

cleave_status variables_hide_all_but_safe(environment_changes *changes) {
    return environment_hide(changes, "STARPU_", is_safe_at_start);
}

/* At its shutdown StarPU would join a watchdog that it was kept from starting. */
void variables_hide_harmful(environment_changes *changes, bool is_guest) {
    static const char watchdog[] = "STARPU_WATCHDOG_TIMEOUT";
    (void)environment_hide(changes, "STARPU_", is_harmless_later);
    if (!is_guest && getenv(watchdog))
        (void)environment_set(changes, watchdog, NULL);
}
