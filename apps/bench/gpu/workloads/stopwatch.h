/* How Cleave and CUB are timed on a GPU. peers.py does the same. */
#ifndef CLEAVE_BENCH_STOPWATCH_H
#define CLEAVE_BENCH_STOPWATCH_H

/* On the host's clock, over up to 21 steps or a quarter of a second. A step starts on an idle GPU,
 * and returns when its work is complete. */
double median_seconds(void (*step)(void *context), void *context);

#endif
