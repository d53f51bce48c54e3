/* Adding up the statistics of all ranks. */
#include "core/options.h"
#include "ranks/agreement.h"

#include <cleave/ranks.h>

static void add_stats(cleave_stats *total, const cleave_stats *its) {
    total->tasks += its->tasks;
    total->bytes_to_device += its->bytes_to_device;
    total->bytes_to_host += its->bytes_to_host;
    total->bytes_between_devices += its->bytes_between_devices;
    total->bytes_between_ranks += its->bytes_between_ranks;
    total->bytes_within_devices += its->bytes_within_devices;
    total->bytes_staged += its->bytes_staged;
    total->broadcasts += its->broadcasts;
    total->evictions += its->evictions;
    total->peak_device_bytes = max64(total->peak_device_bytes, its->peak_device_bytes);
    total->device_bytes += its->device_bytes;
    total->peak_process_bytes = max64(total->peak_process_bytes, its->peak_process_bytes);
    total->host_waits += its->host_waits;
    total->host_fallbacks += its->host_fallbacks;
    total->messages += its->messages;
}

cleave_status cleave_total_stats(cleave_runtime *rt, cleave_stats *stats) {
    if (!rt || !rt->cluster)
        return cleave_runtime_stats(rt, stats);
    cleave_stats own = {.size = sizeof own}, total = {0};
    CLEAVE_TRY(cleave_runtime_stats(rt, &own));
    CLEAVE_TRY(agreement_exchange(rt->cluster, "cleave_total_stats", CLEAVE_OK, &own, sizeof own));
    for (int rank = 0; rank < cleave_rank_count(rt); rank++)
        add_stats(&total, agreement_note(rank));
    return options_write(stats, &total, sizeof total, "cleave_stats");
}
