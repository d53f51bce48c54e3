/* Reads the variables that stand in for a program's settings. */
#include "runtime/defaults.h"

#include "core/error.h"
#include "scheduler/placement/policy.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *variable(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

/* The power of 1024 that "", "K", "MB" or "GiB" stands for, or -1. */
static int unit_power(const char *unit) {
    static const char letters[] = "KMGT";
    if (*unit == '\0' || strcmp(unit, "B") == 0)
        return 0;
    const char *letter = strchr(letters, toupper((unsigned char)*unit++));
    bool ends_well = *unit == '\0' || strcmp(unit, "B") == 0 || strcmp(unit, "iB") == 0;
    return letter && ends_well ? (int)(letter - letters) + 1 : -1;
}

static cleave_status read_budget(const char *text, int64_t *bytes) {
    char *unit;
    errno = 0;
    int64_t count = strtoll(text, &unit, 10);
    int power = unit_power(unit);
    if (errno != 0 || count < 1 || power < 0 ||
        __builtin_mul_overflow(count, (int64_t)1 << 10 * power, bytes))
        return FAIL(CLEAVE_ERR_INVALID,
                    "CLEAVE_DEVICE_MEMORY is '%.40s': expected a positive whole number of bytes, "
                    "which may end in K, M, G or T",
                    text);
    return CLEAVE_OK;
}

static cleave_status read_workers(const char *text, int64_t *workers) {
    char *end;
    *workers = strtoll(text, &end, 10);
    if (*end != '\0' || *workers < 0)
        return FAIL(CLEAVE_ERR_INVALID, "CLEAVE_WORKERS is '%.40s': expected a number of workers",
                    text);
    return CLEAVE_OK;
}

/* StarPU's own policies are checked when the engine starts. */
static cleave_status read_policy(const char *text, const char **name) {
    *name = text;
    if (!policy_named(text) && strncmp(text, STOCK_PREFIX, strlen(STOCK_PREFIX)) != 0)
        return FAIL(CLEAVE_ERR_INVALID, "CLEAVE_POLICY is '%.40s': expected " POLICY_NAMES, text);
    return CLEAVE_OK;
}

cleave_status defaults_apply(cleave_config *config) {
    const char *devices = variable("CLEAVE_DEVICES"), *named = variable("CLEAVE_POLICY");
    const char *budget = variable("CLEAVE_DEVICE_MEMORY"), *workers = variable("CLEAVE_WORKERS");
    if (!config->devices)
        config->devices = devices ? devices : "auto";
    if (named && !config->policy && !config->placer)
        CLEAVE_TRY(read_policy(named, &config->policy));
    if (budget && config->device_memory == 0)
        CLEAVE_TRY(read_budget(budget, &config->device_memory));
    if (workers && config->workers == 0)
        CLEAVE_TRY(read_workers(workers, &config->workers));
    return CLEAVE_OK;
}
