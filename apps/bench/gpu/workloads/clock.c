/* Times a trial as its peers are timed: on the host's clock, from an idle GPU to the work's end. */
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MOST_STEPS 21
#define ENOUGH_SECONDS 0.25

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int compare_seconds(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

void measure(trial *t) {
    double seconds[MOST_STEPS], began = now();
    size_t steps = 0;
    do {
        double start = now();
        trial_step(t);
        seconds[steps++] = now() - start;
    } while (steps < MOST_STEPS && now() - began < ENOUGH_SECONDS);
    qsort(seconds, steps, sizeof *seconds, compare_seconds);
    printf(", \"seconds\": %.9g", seconds[(steps - 1) / 2]);
}
