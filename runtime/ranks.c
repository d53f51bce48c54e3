/* The public calls of ranks.h. */
#include "ranks/agreement.h"
#include "ranks/network.h"

#include <cleave/ranks.h>

static job_position position_of(const cleave_runtime *rt) {
    bool is_wanted = false;
    if (rt && rt->cluster)
        return rt->cluster->position;
    if (!rt && network_is_wanted(NULL, &is_wanted) == CLEAVE_OK && is_wanted)
        return network_launched();
    return (job_position){.count = 1};
}

int cleave_rank(const cleave_runtime *rt) {
    return position_of(rt).rank;
}

int cleave_rank_count(const cleave_runtime *rt) {
    return position_of(rt).count;
}

cleave_status cleave_agree(cleave_runtime *rt, cleave_status status) {
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    return agreement_on_status(rt, status);
}

static void add_stats(cleave_stats *total, const cleave_stats *its) {
    total->tasks += its->tasks;
    total->bytes_to_device += its->bytes_to_device;
    total->bytes_to_host += its->bytes_to_host;
    total->bytes_between_devices += its->bytes_between_devices;
    total->bytes_between_ranks += its->bytes_between_ranks;
    total->bytes_within_devices += its->bytes_within_devices;
    total->broadcasts += its->broadcasts;
    total->evictions += its->evictions;
    total->peak_device_bytes = max64(total->peak_device_bytes, its->peak_device_bytes);
    total->device_bytes += its->device_bytes;
    total->peak_process_bytes = max64(total->peak_process_bytes, its->peak_process_bytes);
    total->host_waits += its->host_waits;
}

cleave_status cleave_total_stats(cleave_runtime *rt, cleave_stats *stats) {
    if (!rt || !rt->cluster)
        return cleave_runtime_stats(rt, stats);
    cleave_stats own = {.size = sizeof own}, total = {0};
    CLEAVE_TRY(cleave_runtime_stats(rt, &own));
    CLEAVE_TRY(agreement_exchange(rt->cluster, "cleave_total_stats", CLEAVE_OK, &own, sizeof own));
    for (int rank = 0; rank < rt->cluster->position.count; rank++)
        add_stats(&total, agreement_note(rank));
    return options_write(stats, &total, sizeof total, "cleave_stats");
}
