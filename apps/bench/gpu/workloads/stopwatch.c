/* The median time of a step. */
#include "stopwatch.h"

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

double median_seconds(void (*step)(void *context), void *context) {
    double seconds[MOST_STEPS], began = now();
    size_t steps = 0;
    do {
        double start = now();
        step(context);
        seconds[steps++] = now() - start;
    } while (steps < MOST_STEPS && now() - began < ENOUGH_SECONDS);
    qsort(seconds, steps, sizeof *seconds, compare_seconds);
    return seconds[(steps - 1) / 2];
}
