/* Measures a workload on real devices, by its time. */
#include "stopwatch.h"
#include "trial.h"

#include <stdio.h>

static void take_step(void *t) {
    trial_step(t);
}

void measure(trial *t) {
    printf(", \"seconds\": %.9g", median_seconds(take_step, t));
}
