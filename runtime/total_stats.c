/* Adding up the statistics of all ranks. */
#include "core/options.h"
#include "ranks/agreement.h"

#include <cleave/ranks.h>

/* Every member after the size is a count. */
#define WORDS ((sizeof(cleave_stats) - offsetof(cleave_stats, tasks)) / sizeof(int64_t))

cleave_status cleave_total_stats(cleave_runtime *rt, cleave_stats *stats) {
    if (!rt || !runtime_spans_ranks(rt))
        return cleave_runtime_stats(rt, stats);
    const char *what = "cleave_total_stats";
    cleave_stats total = {.size = sizeof total};
    CLEAVE_TRY(cleave_runtime_stats(rt, &total));
    char *counts = (char *)&total + offsetof(cleave_stats, tasks);
    int64_t sums[WORDS], peaks[] = {total.peak_device_bytes, total.peak_process_bytes};
    memcpy(sums, counts, sizeof sums);
    CLEAVE_TRY(agreement_reduce(rt->cluster, what, CLEAVE_OK, sums, COUNT_OF(sums), WORDS_SUM));
    CLEAVE_TRY(agreement_reduce(rt->cluster, what, CLEAVE_OK, peaks, COUNT_OF(peaks), WORDS_MAX));
    memcpy(counts, sums, sizeof sums);
    total.peak_device_bytes = peaks[0];
    total.peak_process_bytes = peaks[1];
    return options_write(stats, &total, sizeof total, "cleave_stats");
}
