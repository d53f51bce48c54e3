/* What each of the five benchmarks of `cleave npb` is given.
 *
 * A benchmark makes its input, hands its loop to npb_time, and then reads and checks the result. */
#ifndef CLEAVE_APP_NPB_H
#define CLEAVE_APP_NPB_H

#include "rules.h"

#include <cleave/cleave.h>

typedef struct npb {
    struct app *app;
    cleave_runtime *runtime;
    npb_class size_class;
    int64_t parts; /* for layouts: --parts, or else CLEAVE_PER_WORKER */
    int checks;    /* how many have passed */
} npb;

/* Each gives the number that --stats calls `value`, but a dry run ends after npb_time. */
cleave_status npb_is(npb *b, double *right_ranks);
cleave_status npb_cg(npb *b, double *zeta);
cleave_status npb_mg(npb *b, double *value);
cleave_status npb_ep(npb *b, double *sum_x);
cleave_status npb_ft(npb *b, double *value);

/* --steps, or else the number that the class prescribes. */
int64_t npb_steps(const npb *b, int64_t prescribed);

/* Times `solve` from an idle runtime until its last task is done, once and then --repeat more
 * times. `start` may be NULL; it runs untimed before each of those. */
typedef cleave_status (*npb_phase)(void *state);
cleave_status npb_time(npb *b, npb_phase start, npb_phase solve, void *state);

/* Fails unless `found` is the published value of `what`. With --steps there is none to compare. */
cleave_status npb_check(npb *b, const char *what, double found, double published,
                        double relative_tolerance);

#endif
