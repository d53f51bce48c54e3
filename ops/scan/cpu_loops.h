/* A CPU's inner loops, over consecutive elements of the rule's batch type. `y` receives the
 * inclusive results, or is NULL. No two arrays overlap. */
#ifndef CLEAVE_OPS_SCAN_CPU_LOOPS_H
#define CLEAVE_OPS_SCAN_CPU_LOOPS_H

#include "ops/scan/order.h"

typedef struct scan_loops {
    /* Elements of one sequence, from `position` on. */
    void (*along)(const scan_rule *r, scan_state *s, int64_t position, const void *x, void *y,
                  int64_t count);
    /* Whole sequences, one after another. */
    void (*rows)(const scan_rule *r, const void *x, void *y, int64_t length, int64_t rows);
    /* `count` positions of `width` interleaved sequences. Word w of the state of sequence i is
     * states[w * width + i]. */
    void (*across)(const scan_rule *r, uint64_t *states, int64_t width, int64_t position,
                   const void *x, void *y, int64_t count);
    /* The results of whole segments, given their `count` + 1 offsets. x[0] is at `position`. */
    void (*segments)(const scan_rule *r, const int64_t *offsets, int64_t position, const void *x,
                     void *y, int64_t count);
} scan_loops;

const scan_loops *scan_loops_for(const scan_rule *r);

#endif
