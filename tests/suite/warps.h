/* What the tests of warps share with their kernels. */
#ifndef CLEAVE_TESTS_SUITE_WARPS_H
#define CLEAVE_TESTS_SUITE_WARPS_H

#include "ops/base/kernel.h"

#define WARPS_BLOCKS 5
#define WARPS_THREADS 96

/* What one thread saw. */
typedef struct warp_report {
    int64_t mirrored, multiples_of_three, total;
    int64_t from_lane_five, up, down, flipped;
    int64_t odd_lanes, same_remainder, low_votes_in_half;
} warp_report;

CUDA_VARIANT(report_warps);

#endif
