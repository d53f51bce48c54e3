/* EP: turns pairs of uniform numbers into normal ones, adds them up, and counts them by size. */
#include "npb.h"

#include <cleave/kernel.h>

CLEAVE_DEFINE_KERNEL(ep_tally, (batch), over(batches), sum(double, sum_x), sum(double, sum_y),
                     sum(int64_t, rings)) {
    uint64_t state = npb_skip(EP_SEED, 2 * batch * EP_BATCH);
    for (int pair = 0; pair < EP_BATCH; pair++) {
        double x = 2 * npb_draw(&state) - 1;
        double y = 2 * npb_draw(&state) - 1;
        double t = x * x + y * y;
        if (t > 1)
            continue;
        double scale = sqrt(-2 * log(t) / t);
        CLEAVE_CONTRIBUTE(sum_x, x * scale);
        CLEAVE_CONTRIBUTE(sum_y, y * scale);
        CLEAVE_CONTRIBUTE(rings, 1, (int)((fabs(x) > fabs(y) ? fabs(x) : fabs(y)) * scale));
    }
}

#ifndef CLEAVE_GPU_PASS

typedef struct tally {
    cleave_view batches, sum_x, sum_y, rings;
    int64_t steps; /* each does the same */
} tally;

static cleave_status solve(void *state) {
    const tally *t = state;
    for (int64_t step = 0; step < t->steps; step++)
        CLEAVE_TRY(ep_tally(t->batches, t->sum_x, t->sum_y, t->rings, NULL));
    return CLEAVE_OK;
}

cleave_status npb_ep(npb *b, double *sum_x) {
    CLEAVE_SCOPE();
    const ep_class *c = &ep_classes[b->size_class];
    tally t = {.batches = CLEAVE_NEW(b->runtime, CLEAVE_BOOL, CLEAVE_SHAPE(c->pairs / EP_BATCH),
                                     .layout.parts = b->parts),
               .sum_x = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64),
               .sum_y = CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64),
               .rings =
                   CLEAVE_NEW(b->runtime, CLEAVE_INT64, CLEAVE_SHAPE(EP_RINGS), .layout.parts = 1),
               .steps = npb_steps(b, 1)};
    CLEAVE_TRY(npb_time(b, NULL, solve, &t));
    if (cleave_is_dry_run(b->runtime))
        return CLEAVE_OK;

    double sum_y;
    int64_t rings[EP_RINGS], accepted = 0;
    CLEAVE_TRY(cleave_read(t.sum_x, sum_x, sizeof *sum_x));
    CLEAVE_TRY(cleave_read(t.sum_y, &sum_y, sizeof sum_y));
    CLEAVE_TRY(cleave_read(t.rings, rings, sizeof rings));
    for (int ring = 0; ring < EP_RINGS; ring++)
        accepted += rings[ring];
    CLEAVE_TRY(npb_check(b, "the sum of X", *sum_x, c->sum_x, EP_TOLERANCE));
    CLEAVE_TRY(npb_check(b, "the sum of Y", sum_y, c->sum_y, EP_TOLERANCE));
    return npb_check(b, "the number of pairs", (double)accepted, (double)c->accepted, 0);
}

#endif
