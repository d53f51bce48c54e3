/* Reads a dry run's variables, and chooses its devices. */
#include "runtime/dry_start.h"

#include "core/host_time.h"
#include "runtime/dry_stats.h"
#include "scheduler/graph/dry/log.h"
#include "scheduler/graph/dry/state.h"
#include "scheduler/graph/dry_run.h"

#include <stdio.h>

/* Steps' numbers are far apart in different runtimes, since a future may outlive its own. */
#define STEPS_PER_RUNTIME ((int64_t)1 << 44)

static cleave_status count_any_gpus(int *count) {
    *count = 1;
    return CLEAVE_OK;
}

static cleave_status count_most_gpus(int *count) {
    *count = CLEAVE_MAX_DEVICES;
    return CLEAVE_OK;
}

/* The program or the user chooses the kind, and the dry run how many there are. */
static cleave_status choose_devices(cleave_runtime *rt, cleave_config *config) {
    dry_run *dry = rt->dry_run;
    device_list named;
    if (device_spec_parse(config->devices, count_any_gpus, &named) != CLEAVE_OK)
        CLEAVE_TRY(device_spec_parse(config->devices, count_most_gpus, &named));
    bool has[CLEAVE_DEVICE_CUDA + 1] = {0};
    for (int i = 0; i < named.count; i++)
        has[named.items[i].kind] = true;
    const char *host = has[CLEAVE_DEVICE_HOST] ? "host+" : "";
    if (has[CLEAVE_DEVICE_CUDA])
        snprintf(dry->devices, sizeof dry->devices, "%scuda", host);
    else if (has[CLEAVE_DEVICE_EMU])
        snprintf(dry->devices, sizeof dry->devices, "%semu:%d", host, dry->setting.devices);
    else
        snprintf(dry->devices, sizeof dry->devices, "host");
    config->devices = dry->devices;
    if (!has[CLEAVE_DEVICE_CUDA] && !has[CLEAVE_DEVICE_EMU] && dry->setting.devices > 1)
        dry_run_assume(rt, "The host was asked for, so it is each rank's only device.");
#ifndef CLEAVE_WITH_CUDA
    if (has[CLEAVE_DEVICE_CUDA])
        dry_run_assume(rt, "Every kernel has a cuda variant; this build of Cleave cannot tell.");
#endif
    return CLEAVE_OK;
}

static cleave_status read_variables(dry_run *dry) {
    const char *zeros = getenv("CLEAVE_DRY_RUN_ZEROS"), *path = getenv("CLEAVE_DRY_RUN_MACHINE");
    dry->accepts_zeros = zeros && strcmp(zeros, "1") == 0;
    if (zeros && *zeros && !dry->accepts_zeros && strcmp(zeros, "0") != 0)
        return FAIL(CLEAVE_ERR_INVALID, "CLEAVE_DRY_RUN_ZEROS must be 0 or 1, not '%.40s'", zeros);
    return description_read(path && *path ? path : NULL, &dry->machine);
}

cleave_status dry_run_open(cleave_runtime *rt, cleave_config *config) {
    static _Atomic int64_t runtimes;
    dry_setting setting;
    CLEAVE_TRY(dry_setting_parse(getenv("CLEAVE_DRY_RUN"), &setting));
    if (setting.ranks == 0)
        return CLEAVE_OK;
    dry_run *dry = rt->dry_run = calloc(1, sizeof *dry);
    if (!dry)
        return out_of_memory();
    dry->runtime = rt;
    dry->setting = setting;
    dry->log.first = runtimes++ % (INT64_MAX / STEPS_PER_RUNTIME) * STEPS_PER_RUNTIME + 1;
    dry->log.thread = NO_SIMULATED_STEP;
    dry_run_enrol(rt);
    CLEAVE_TRY(read_variables(dry));
    CLEAVE_TRY(choose_devices(rt, config));
    const machine_description *m = &dry->machine;
    dry->hardware = (phantom_hardware){.gpu_name = m->name,
                                       .models_from = *m->models_from ? m->models_from : NULL,
                                       .gpus = setting.devices,
                                       .gpu_memory = (int64_t)m->gpu_memory,
                                       .host_memory = (int64_t)m->host_memory};
    phantom_to_open = &dry->hardware;
    return CLEAVE_OK;
}

/* Starting up is no part of the figures. */
void dry_run_start(cleave_runtime *rt) {
    dry_run *dry = rt->dry_run;
    if (!dry)
        return;
    phantom_to_open = NULL;
    dry_run_assume(rt, "No kernel submits tasks of its own, fails or has other effects.");
    if (rt->cluster)
        dry_run_assume(rt, "The other ranks behave as this one does.");
    else if (dry->setting.ranks > 1)
        dry_run_assume(rt, "The ranks were asked to stay alone, so this is one process.");
    runtime_lock(rt);
    dry_log_open(rt);
    dry->start = dry_stats_so_far(rt);
    runtime_unlock(rt);
}

void dry_run_close(cleave_runtime *rt) {
    dry_run *dry = rt->dry_run;
    if (!dry)
        return;
    if (phantom_to_open == &dry->hardware)
        phantom_to_open = NULL;
    dry_run_withdraw(rt);
    for (int64_t i = 0; i < dry->assumptions.count; i++)
        free(dry->assumptions.items[i]);
    VECTOR_FREE(&dry->assumptions);
    VECTOR_FREE(&dry->steps);
    VECTOR_FREE(&dry->log.messages);
    VECTOR_FREE(&dry->log.calls);
    simulation_free(&dry->log.simulation);
    description_free(&dry->machine);
    free(dry);
    rt->dry_run = NULL;
}
