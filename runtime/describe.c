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

int cleave_device_count_of_kind(const cleave_runtime *rt, cleave_device_kind kind) {
    bool is_kind = kind >= CLEAVE_DEVICE_HOST && kind <= CLEAVE_DEVICE_CUDA;
    return rt && is_kind ? rt->machine.job.of_kind[kind] : 0;
}

/* Among more devices than it can name, a set with every bit would stand for them all. */
extern inline cleave_devices cleave_detail_on(uint64_t device);

cleave_devices cleave_devices_of_kind(const cleave_runtime *rt, cleave_device_kind kind) {
    const int count = cleave_device_count(rt), of_kind = cleave_device_count_of_kind(rt, kind);
    if (of_kind == 0 || of_kind == count)
        return device_set_bits_from((device_set){.count = of_kind}, 0);
    cleave_devices set = 0;
    for (int d = 0; d < (count > CLEAVE_MAX_DEVICES ? CLEAVE_MAX_DEVICES - 1 : count); d++)
        set |= rt->machine.devices[d].kind == kind ? CLEAVE_ON(d) : 0;
    return set;
}

bool cleave_device_has_peer(const cleave_runtime *rt, int index, int other) {
    return index >= 0 && other >= 0 && max64(index, other) < cleave_device_count(rt) &&
           device_has_peer(&rt->machine.devices[index], &rt->machine.devices[other]);
}

static cleave_devices nameable_peers(const cleave_runtime *rt, int index) {
    cleave_devices peers = 0;
    for (int other = (int)max64(index - CLEAVE_MAX_DEVICES, 0); other < CLEAVE_MAX_DEVICES; other++)
        peers |= cleave_device_has_peer(rt, index, other) ? CLEAVE_ON(other) : 0;
    return peers;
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
                               .peers = nameable_peers(rt, index),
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
