/* Measures a workload on the double: one step's counts, its estimate, and the rates behind that. */
#include "apps/bench/gpu/workloads/trial.h"
#include "tests/double/double.h"

#include <inttypes.h>
#include <stdio.h>

#define PRINT_COUNT(name) printf(", \"" #name "\": %" PRId64, costs.name)

void measure(trial *t) {
    /* A loop is steady only once a step has run with no kernel timed, which takes other events. */
    if (t->row->on_eight.busy_share > 0)
        trial_step(t);
    cuda_double_begin_timing();
    trial_step(t);
    cuda_double_costs costs = cuda_double_take_costs();
    cuda_double_rates rates = cuda_double_get_rates();
    PRINT_COUNT(launches);
    PRINT_COUNT(cuda_calls);
    PRINT_COUNT(instructions);
    PRINT_COUNT(sector_bytes);
    PRINT_COUNT(peer_bytes);
    PRINT_COUNT(longest_warp_requests);
    PRINT_COUNT(host_round_trips);
    printf(", \"seconds\": %.9g, \"busy_seconds\": %.9g, \"request_seconds\": %.9g",
           costs.estimated_seconds, costs.busy_seconds, rates.request_seconds);
    printf(", \"rates\": {\"bytes\": %.9g, \"scattered_reads\": %.9g, \"scattered_writes\": %.9g, "
           "\"peer_bytes\": %.9g}",
           rates.bytes, rates.scattered_reads, rates.scattered_writes, rates.peer_bytes);
}
