/* Questions about a runtime. */
#include "core/fork.h"
#include "core/job_memory.h"
#include "core/options.h"
#include "scheduler/graph/runtime.h"

int cleave_device_count(const cleave_runtime *rt) {
    return rt ? rt->machine.count : 0;
}

int cleave_worker_count(const cleave_runtime *rt) {
    return rt ? rt->placement.workers : 0;
}

cleave_devices cleave_devices_of_kind(const cleave_runtime *rt, cleave_device_kind kind) {
    cleave_devices set = 0;
    for (int d = 0; d < cleave_device_count(rt); d++)
        set |= rt->machine.devices[d].kind == kind ? CLEAVE_ON(d) : 0;
    return set;
}

static cleave_status check_runtime(const cleave_runtime *rt) {
    CLEAVE_TRY(fork_check());
    return rt ? CLEAVE_OK : FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
}

cleave_status cleave_device_describe(const cleave_runtime *rt, int index,
                                     cleave_device_info *info) {
    CLEAVE_TRY(check_runtime(rt));
    CLEAVE_TRY(runtime_check_device(rt, index));
    const device *d = &rt->machine.devices[index];
    cleave_device_info ours = {.name = d->name,
                               .model = d->model,
                               .kind = d->kind,
                               .ordinal = d->ordinal,
                               .memory = d->memory,
                               .budget = d->budget,
                               .peers = d->peers,
                               .rank = d->rank};
    return options_write(info, &ours, sizeof ours, "cleave_device_info");
}

cleave_status cleave_runtime_describe(const cleave_runtime *rt, cleave_runtime_info *info) {
    CLEAVE_TRY(check_runtime(rt));
    cleave_runtime_info ours = {0};
    engine_describe(&ours);
    cuda_versions(&ours.cuda_version, &ours.nccl_version);
    return options_write(info, &ours, sizeof ours, "cleave_runtime_info");
}

cleave_status cleave_runtime_stats(cleave_runtime *rt, cleave_stats *stats) {
    CLEAVE_TRY(check_runtime(rt));
    runtime_lock(rt);
    cleave_stats ours = rt->machine.stats;
    runtime_unlock(rt);
    ours.peak_process_bytes = peak_resident_bytes();
    return options_write(stats, &ours, sizeof ours, "cleave_stats");
}
