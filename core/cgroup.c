/* Finds the process's group in a controller's mounted hierarchy, and walks up to the mount. */
#include "core/cgroup.h"

#include "core/base.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int64_t (*limit_reader)(const char *group);

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* The file's word at that position. Both "max" and -1 mean that there is no limit. */
static int64_t read_amount(const char *group, const char *name, int position) {
    char line[64] = "", *rest = line;
    FILE *file = open_in(group, name);
    if (!file)
        return INT64_MAX;
    (void)!fgets(line, sizeof line, file);
    fclose(file);
    for (int i = 0; i < position; i++)
        strsep(&rest, " ");
    int64_t amount = rest ? strtoll(rest, NULL, 10) : 0;
    return amount > 0 ? amount : INT64_MAX;
}

/* Version 1 writes nearly INT64_MAX for no limit. Above memory.high a process all but stops. */
static int64_t read_memory(const char *group) {
    int64_t limit =
        min64(read_amount(group, "memory.limit_in_bytes", 0),
              min64(read_amount(group, "memory.max", 0), read_amount(group, "memory.high", 0)));
    return limit > INT64_MAX / 2 ? INT64_MAX : limit;
}

static int64_t read_cores(const char *group) {
    int64_t quota =
        min64(read_amount(group, "cpu.cfs_quota_us", 0), read_amount(group, "cpu.max", 0));
    int64_t period =
        min64(read_amount(group, "cpu.cfs_period_us", 0), read_amount(group, "cpu.max", 1));
    return quota == INT64_MAX || period == INT64_MAX ? INT64_MAX : ceil_div(quota, period);
}

static bool lists(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ',') && (at[length] == ',' || at[length] == '\0'))
            return true;
    return false;
}

/* Lines are "number:controllers:path". Version 2 has whichever controllers version 1 has not. */
static bool find_group(const char *process, const char *controller, char group[PATH_MAX],
                       bool *is_version_1) {
    FILE *file = open_in(process, "cgroup");
    char line[PATH_MAX];
    *group = '\0';
    *is_version_1 = false;
    while (file && !*is_version_1 && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        *is_version_1 = path && lists(controllers, controller);
        if (*is_version_1 || (path && *controllers == '\0'))
            snprintf(group, PATH_MAX, "%s", path);
    }
    if (file)
        fclose(file);
    return *group != '\0';
}

/* In a mount's paths, spaces and backslashes are three octal digits after a backslash. */
static char *unescape(char *path) {
    for (char *c = path; (c = strchr(c, '\\')) && strspn(c + 1, "01234567") >= 3; c++) {
        *c = (char)((c[1] - '0') << 6 | (c[2] - '0') << 3 | (c[3] - '0'));
        memmove(c + 1, c + 4, strlen(c + 4) + 1);
    }
    return path;
}

/* A mount shows the part of the hierarchy below `root`, as in a container. */
static int64_t tightest_under(const char *mount, const char *root, const char *group,
                              limit_reader read) {
    char folder[PATH_MAX];
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group, root, hidden) != 0 || (group[hidden] != '/' && group[hidden] != '\0') ||
        snprintf(folder, sizeof folder, "%s%s", mount, group + hidden) >= (int)sizeof folder)
        return INT64_MAX;
    int64_t limit = read(folder);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        limit = min64(limit, read(folder));
    }
    return limit;
}

/* A line of mountinfo is "id parent device root mount ... - type source options". The pieces of
 * one that is too long match nothing. */
static int64_t tightest(const char *process, const char *controller, limit_reader read) {
    char group[PATH_MAX], line[PATH_MAX];
    bool is_version_1;
    int64_t limit = INT64_MAX;
    FILE *mounts = find_group(process, controller, group, &is_version_1)
                       ? open_in(process, "mountinfo")
                       : NULL;
    while (mounts && fgets(line, sizeof line, mounts)) {
        char *rest = line, *kind = strstr(line, " - "), *words[5], *kinds[5];
        for (int i = 0; i < COUNT_OF(kinds); i++)
            kinds[i] = strsep(&kind, " \n");
        for (int i = 0; i < COUNT_OF(words); i++)
            words[i] = strsep(&rest, " ");
        if (words[4] && kinds[4] && strcmp(kinds[2], is_version_1 ? "cgroup" : "cgroup2") == 0 &&
            (!is_version_1 || lists(kinds[4], controller)))
            limit =
                min64(limit, tightest_under(unescape(words[4]), unescape(words[3]), group, read));
    }
    if (mounts)
        fclose(mounts);
    return limit;
}

int64_t cgroup_memory(const char *process) {
    return tightest(process, "memory", read_memory);
}

int64_t cgroup_cores(const char *process) {
    return tightest(process, "cpu", read_cores);
}
