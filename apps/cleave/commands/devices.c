/* cleave devices: what this machine and this build offer. */
#include "app.h"

static cleave_status describe(const app *a, int device, cleave_device_info *info) {
    *info = (cleave_device_info){.size = sizeof *info};
    return cleave_device_describe(a->runtime, device, info);
}

static cleave_status print_device(app *a, int device) {
    cleave_device_info info, peer;
    CLEAVE_TRY(describe(a, device, &info));
    app_print(a, "%-14s %10s %10s  %s", info.name, app_bytes(info.memory).text,
              info.budget == INT64_MAX ? "-" : app_bytes(info.budget).text, info.model);
    const cleave_device_range nearby = cleave_rank_devices(a->runtime, info.rank);
    int peers = 0;
    for (int other = nearby.first; other < nearby.first + nearby.count; other++) {
        if (!cleave_device_has_peer(a->runtime, device, other))
            continue;
        CLEAVE_TRY(describe(a, other, &peer));
        app_print(a, "%s %s", peers++ == 0 ? "; peer links:" : "", peer.name);
    }
    app_print(a, "%s\n", peers == 0 ? "; no peer links" : "");
    return CLEAVE_OK;
}

static void print_versions(app *a, const cleave_runtime_info *info) {
    app_print(a, "\nCleave %s\n", cleave_version());
    app_print(a, "StarPU %d.%d.%d, with %d worker%s on %d core%s\n", info->starpu_version[0],
              info->starpu_version[1], info->starpu_version[2], info->workers,
              info->workers == 1 ? "" : "s", info->cores, info->cores == 1 ? "" : "s");
    if (info->cuda_version)
        app_print(a, "CUDA %d.%d\n", info->cuda_version / 1000, info->cuda_version % 1000 / 10);
    else
        app_print(a, "CUDA is not in this build\n");
    if (info->nccl_version)
        app_print(a, "NCCL %d.%d.%d\n", info->nccl_version / 10000,
                  info->nccl_version % 10000 / 100, info->nccl_version % 100);
    else
        app_print(a, "NCCL %s\n",
                  info->cuda_version ? "was not found; GPUs use peer copies instead"
                                     : "is not in this build");
}

static cleave_status run(app *a) {
    cleave_runtime_info info = {.size = sizeof info};
    CLEAVE_TRY(cleave_runtime_describe(a->runtime, &info));
    app_print(a, "%-14s %10s %10s  %s\n", "DEVICE", "MEMORY", "BUDGET", "DESCRIPTION");
    for (int device = 0; device < cleave_device_count(a->runtime); device++)
        CLEAVE_TRY(print_device(a, device));
    print_versions(a, &info);
    if (cleave_device_count_of_kind(a->runtime, CLEAVE_DEVICE_EMU))
        app_print(a, "\nEmulated devices share the host's cores and memory: more of them show how "
                     "data moves,\nbut add no speed.\n");
    if (info.worker_limit < info.cores)
        app_print(
            a,
            "\nThis build of StarPU allows %d workers, so CPU work uses only that many of "
            "the %d cores.\nA StarPU configured with --enable-maxcpus=%d would use them all;\n"
            "scripts/build-starpu makes one.\n",
            info.worker_limit, info.cores, info.cores);
    return CLEAVE_OK;
}

const app_command devices_command = {
    .name = "devices",
    .summary = "list the devices, their memory and peer links, and library versions",
    .run = run};
