/* Numbers the machine's resources, and applies the description's rates. */
#include "scheduler/graph/dry/work.h"

#include "scheduler/graph/position.h"
#include <math.h>

/* Each of these has a resource for each GPU. */
typedef enum gpu_resource {
    COMPUTE,
    PEER_IN,
    PEER_OUT,
    UPLOAD,
    DOWNLOAD,
    CARD_IN,
    CARD_OUT,
    GPU_RESOURCES
} gpu_resource;

enum {
    SUBMITTING_THREAD = GPU_RESOURCES * CLEAVE_MAX_DEVICES,
    MPI_THREAD,
    FIRST_CORE
};

static step_work on(gpu_resource which, int number, cleave_resource kind, double seconds) {
    return (step_work){kind, (int)which * CLEAVE_MAX_DEVICES + number, 1, seconds};
}

step_work work_on_cpu(const dry_run *dry, double seconds) {
    return (step_work){CLEAVE_RESOURCE_CPU, FIRST_CORE, (int)dry->machine.host_cores, seconds};
}

work_pair work_on_gpu(const kernel_time *time, int ordinal) {
    work_pair work = {on(COMPUTE, ordinal, CLEAVE_RESOURCE_GPU, time->seconds)};
    if (time->peer_seconds > 0)
        work.second = on(PEER_IN, ordinal, CLEAVE_RESOURCE_PEER_LINK, time->peer_seconds);
    return work;
}

static kernel_cost default_cost(const task *t) {
    kernel_cost cost = {.launches = 1};
    for (int i = 0; i < t->arg_count; i++) {
        const need *n = &t->needs[i];
        if (n->slice->region && !t->args[i].is_scratch)
            cost.bytes += (double)(region_volume(n->slice->region) * n->store->geometry.cell_size) *
                          (n->reads + n->writes);
    }
    /* In a ring, each GPU's buffer goes round twice, but for its own share. */
    if (t->traits.is_collective)
        cost.peer_bytes = cost.bytes * (t->arg_count - 1) / t->arg_count;
    return cost;
}

static uint64_t gpus_spanned(const task *t) {
    uint64_t gpus = UINT64_C(1) << t->device->ordinal;
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++)
        gpus |= device_is_gpu(n->device) ? UINT64_C(1) << n->device->ordinal : 0;
    return gpus;
}

/* This machine's own models are of no use for a machine with other GPUs. A planner's would count
 * the submission of its children a second time. */
static double modelled_seconds(const dry_run *dry, const task *t) {
    bool applies = (*dry->machine.models_from || !t->runtime->machine.gpu) && !t->traits.only_plans;
    return applies ? timing_seconds(t->ticket.timing, t->device) : 0;
}

static double seconds_on_gpu(const machine_description *m, const kernel_cost *cost) {
    return fmax(cost->bytes / m->gpu_bandwidth + cost->scattered_reads / m->scattered_reads +
                    cost->scattered_writes / m->scattered_writes,
                cost->instructions / m->instructions);
}

kernel_time work_time_kernel(const dry_run *dry, const task *t, const cleave_call *call) {
    const machine_description *m = &dry->machine;
    const kernel_rate *rate = description_find_kernel(m, task_name(t));
    const bool on_gpu = device_is_gpu(t->device);
    kernel_cost cost = default_cost(t);
    const double bytes = cost.bytes, modelled = modelled_seconds(dry, t);
    if (t->hooks.cost)
        t->hooks.cost(call, &cost);
    kernel_time time = {.source = t->hooks.cost ? FROM_HINT : FROM_BYTES};
    if (on_gpu)
        time.gpus = cost.is_on_one_gpu ? UINT64_C(1) << t->device->ordinal : gpus_spanned(t);
    const double sharers = on_gpu ? __builtin_popcountll(time.gpus) : 1;
    const double launches = on_gpu ? cost.launches * m->launch_time : 0;
    time.peer_seconds = cost.peer_bytes / m->peer_bandwidth / sharers;
    if (rate) {
        double elements = t->position           ? (double)position_count(t->position)
                          : call->arg_count > 0 ? (double)call->args[0].count
                                                : 0;
        double seconds = rate->bytes_per_second > 0 ? bytes / rate->bytes_per_second
                                                    : elements / rate->elements_per_second;
        time.source = FROM_DESCRIPTION;
        time.seconds = launches + seconds / sharers;
    } else if (modelled > 0) {
        time.source = FROM_MODEL;
        time.seconds = modelled;
    } else if (on_gpu) {
        time.seconds = launches + seconds_on_gpu(m, &cost) / sharers;
    } else {
        time.seconds = (cost.bytes + (cost.scattered_reads + cost.scattered_writes) * CACHE_LINE) /
                       m->core_bandwidth;
    }
    return time;
}

work_pair work_of_copy(const dry_run *dry, const device *to, const device *from, int64_t bytes,
                       bool is_pinned, bool is_call) {
    const machine_description *m = &dry->machine;
    const double size = (double)bytes, call = is_call ? m->launch_time : 0;
    const step_work by_a_core = work_on_cpu(dry, size / m->core_bandwidth);
    if (!device_is_gpu(to) && !device_is_gpu(from))
        return (work_pair){by_a_core};
    if (to == from)
        return (work_pair){
            on(COMPUTE, to->ordinal, CLEAVE_RESOURCE_GPU, call + 2 * size / m->gpu_bandwidth)};
    if (device_is_gpu(to) && device_is_gpu(from)) {
        double seconds = size / m->peer_bandwidth;
        return (work_pair){on(PEER_IN, to->ordinal, CLEAVE_RESOURCE_PEER_LINK, call + seconds),
                           on(PEER_OUT, from->ordinal, CLEAVE_RESOURCE_PEER_LINK, seconds)};
    }
    /* Pageable memory goes no faster than a core fills the staging buffers. */
    double seconds = call + fmax(size / m->host_link_bandwidth, is_pinned ? 0 : by_a_core.seconds);
    return (work_pair){device_is_gpu(to)
                           ? on(UPLOAD, to->ordinal, CLEAVE_RESOURCE_HOST_LINK, seconds)
                           : on(DOWNLOAD, from->ordinal, CLEAVE_RESOURCE_HOST_LINK, seconds)};
}

step_work work_of_submission(const dry_run *dry) {
    return (step_work){CLEAVE_RESOURCE_RUNTIME, SUBMITTING_THREAD, 1, dry->machine.task_time};
}

step_work work_of_collective(const dry_run *dry, int64_t bytes) {
    const machine_description *m = &dry->machine;
    return (step_work){.kind = CLEAVE_RESOURCE_NETWORK,
                       .seconds = (double)bytes / m->network_bandwidth,
                       .latency = ceil(log2(dry->setting.ranks)) * m->network_latency};
}

step_work work_of_hops(const dry_run *dry, message_pattern pattern, int hops, int64_t bytes_each) {
    const machine_description *m = &dry->machine;
    const double on_devices =
        pattern == PATTERN_CHAIN ? 2 * m->launch_time * dry->setting.devices : 0;
    return (step_work){.kind = CLEAVE_RESOURCE_NETWORK,
                       .seconds = hops * (double)bytes_each / m->network_bandwidth,
                       .latency = hops * (m->network_latency + 2 * m->message_time + on_devices)};
}

step_work work_of_posting(const dry_run *dry) {
    return (step_work){CLEAVE_RESOURCE_RUNTIME, MPI_THREAD, 1, dry->machine.message_time};
}

step_work work_on_wire(const dry_run *dry, const device *d, int64_t bytes, bool is_send) {
    const machine_description *m = &dry->machine;
    const int sharers = (int)m->gpus_per_card;
    step_work work = on(is_send ? CARD_OUT : CARD_IN, device_is_gpu(d) ? d->ordinal / sharers : 0,
                        CLEAVE_RESOURCE_NETWORK, (double)bytes / m->network_bandwidth);
    if (!device_is_gpu(d))
        work.servers = (int)ceil_div(dry->setting.devices, sharers);
    work.latency = m->network_latency;
    return work;
}
