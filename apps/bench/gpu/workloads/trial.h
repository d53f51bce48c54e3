/* What main.c and the meters do with a trial. Each ends the program if it fails. */
#ifndef CLEAVE_BENCH_TRIAL_H
#define CLEAVE_BENCH_TRIAL_H

#include "workload.h"

/* Takes a step, and waits for it. */
void trial_step(trial *t);

/* Compares the result with the reference's, which has taken as many steps. */
void trial_check(const trial *t);

void trial_end(trial *t);

/* Measures steps of a trial that is warm, and prints the figures as further members of a JSON
 * object. Each program has its own: clock.c, ../cub.cu, and tests/cost/counter.c for the double. */
void measure(trial *t);

#endif
