/* A loop nest for precompiled kernels of a few operands. A whole one would make their parameters
 * several times as large, and their launches slower. */
#ifndef CLEAVE_OPS_MAP_SHORT_NEST_CUH
#define CLEAVE_OPS_MAP_SHORT_NEST_CUH

#include "ops/base/loop_nest.h"

template <int operands>
struct short_nest {
    int depth;
    struct {
        int64_t count, stride[operands];
    } axis[LOOP_MAX_DEPTH];

    explicit short_nest(const loop_nest &nest) : depth(nest.depth), axis() {
        for (int a = 0; a < depth; a++) {
            axis[a].count = nest.axis[a].count;
            memcpy(axis[a].stride, nest.axis[a].stride, sizeof axis[a].stride);
        }
    }

    /* As loop_locate. */
    __device__ void locate(int64_t position, int64_t (&offsets)[operands]) const {
        for (int k = 0; k < operands; k++)
            offsets[k] = 0;
        for (int a = depth - 1; a >= 0; a--) {
            const int64_t outer = a > 0 ? position / axis[a].count : 0;
            for (int k = 0; k < operands; k++)
                offsets[k] += (position - outer * axis[a].count) * axis[a].stride[k];
            position = outer;
        }
    }
};

#endif
