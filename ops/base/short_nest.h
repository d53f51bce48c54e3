/* A loop nest of a few operands, to pass to a GPU kernel. A whole one would make its parameters
 * several times as large, and its launch slower. */
#ifndef CLEAVE_OPS_BASE_SHORT_NEST_H
#define CLEAVE_OPS_BASE_SHORT_NEST_H

#include "ops/base/loop_nest.h"

#include <string.h>

#define SHORT_OPERANDS 4

typedef struct short_axis {
    int64_t count, stride[SHORT_OPERANDS];
} short_axis;

typedef struct short_nest {
    int depth;
    short_axis axis[LOOP_MAX_DEPTH];
} short_nest;

static inline short_nest short_nest_of(const loop_nest *nest) {
    short_nest made = {nest->depth, {{0, {0}}}};
    for (int a = 0; a < nest->depth; a++) {
        made.axis[a].count = nest->axis[a].count;
        memcpy(made.axis[a].stride, nest->axis[a].stride, sizeof made.axis[a].stride);
    }
    return made;
}

/* As loop_locate. */
ELEMENT_FUNCTION void short_locate(const short_nest *nest, int64_t position,
                                   int64_t offsets[SHORT_OPERANDS]) {
    for (int k = 0; k < SHORT_OPERANDS; k++)
        offsets[k] = 0;
    for (int a = nest->depth - 1; a >= 0; a--) {
        const int64_t outer = a > 0 ? position / nest->axis[a].count : 0;
        for (int k = 0; k < SHORT_OPERANDS; k++)
            offsets[k] += (position - outer * nest->axis[a].count) * nest->axis[a].stride[k];
        position = outer;
    }
}

#endif
