/* What Cleave's contestants share. A process runs one of them, on one runtime. */
#ifndef CLEAVE_BENCH_RUNTIME_H
#define CLEAVE_BENCH_RUNTIME_H

#include "contestant.h"

#include <cleave/cleave.h>

static inline void must(cleave_status status) {
    if (status != CLEAVE_OK)
        give_up("%s", cleave_error_message());
}

/* On the setting "devices", or else on emu:4. */
static inline cleave_runtime *start_with_budget(int64_t budget) {
    cleave_runtime *runtime = NULL;
    must(cleave_runtime_create(
        &CLEAVE_CONFIG(.devices = setting_text("devices", "emu:4"), .device_memory = budget),
        &runtime));
    return runtime;
}

/* From one memory to another, once every task has finished. */
static inline double bytes_moved(cleave_runtime *runtime) {
    cleave_stats stats = {.size = sizeof stats};
    must(cleave_wait(runtime));
    must(cleave_runtime_stats(runtime, &stats));
    return (double)(stats.bytes_to_device + stats.bytes_to_host + stats.bytes_between_devices);
}

#endif
