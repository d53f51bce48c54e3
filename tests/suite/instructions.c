/* CUDA's intrinsics give what plain C gives, at the edges of their ranges and for random bits. On a
 * GPU this checks the expectations, and on the double it checks the interpreter of PTX. */
#include "tests/suite/instructions.h"

#include "tests/support/harness.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define PAIRS 4096

static uint32_t reversed(uint32_t bits) {
    uint32_t result = 0;
    for (int n = 0; n < 32; n++)
        result |= (bits >> n & 1) << (31 - n);
    return result;
}

static uint32_t permuted(uint32_t low, uint32_t high, uint32_t choices) {
    uint32_t result = 0;
    for (int n = 0; n < 4; n++)
        result |= (uint32_t)(((uint64_t)high << 32 | low) >> (choices >> 4 * n & 7) * 8 & 255)
                  << 8 * n;
    return result;
}

static uint32_t dot_of_bytes(uint32_t x, uint32_t y) {
    uint32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += (x >> shift & 255) * (y >> shift & 255);
    return sum;
}

static void check(const instruction_results *r, const char *name, bool agrees) {
    if (!agrees)
        fail_msg("%s differs for %#" PRIx64 " and %#" PRIx64, name, r->a, r->b);
}

static bool is_same(double actual, double expected) {
    return isnan(expected) ? isnan(actual)
                           : actual == expected && !signbit(actual) == !signbit(expected);
}

static void check_results(const instruction_results *r) {
    INSTRUCTION_INPUTS(r);
    const uint64_t *integer = r->integers;
    const double *floating = r->floats;
#define CHECK_INTEGER(intrinsic, plain) check(r, #intrinsic, *integer++ == (uint64_t)(plain));
#define CHECK_FLOAT(intrinsic, plain) check(r, #intrinsic, is_same(*floating++, (double)(plain)));
    INTEGER_INSTRUCTIONS(CHECK_INTEGER)
    FLOAT_INSTRUCTIONS(CHECK_FLOAT)
}

static void intrinsics_agree_with_plain_c(void **state) {
    if (!cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA))
        skip();
    /* Integers' limits, and zeros, ones, halves, infinities and NaNs of both widths. */
    static const uint64_t edges[] = {0,
                                     1,
                                     32,
                                     INT32_MAX,
                                     0x80000000,
                                     UINT32_MAX,
                                     INT64_MAX,
                                     0x8000000000000000,
                                     UINT64_MAX,
                                     0x3FF000003F800000,
                                     0x4004000040200000,
                                     0x7FF0000000000000,
                                     0xFF800000,
                                     0x7FF800007FC00000,
                                     0xC1E0000000200000};
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "instructions", .cuda = IF_CUDA(run_instructions));
    static instruction_results results[PAIRS];
    random_source source = {1};
    random_fill(&source, results, sizeof results);
    for (int i = 0; i < COUNT_OF(edges) * COUNT_OF(edges); i++) {
        results[i].a = edges[i / COUNT_OF(edges)];
        results[i].b = edges[i % COUNT_OF(edges)];
    }
    cleave_view all = make_vector(*state, CLEAVE_INT64, (int64_t)sizeof results / 8, 1, results);
    OK(cleave_submit(*state, &CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(cleave_inout(all))),
                     NULL));
    OK(cleave_read(all, results, sizeof results));
    for (int i = 0; i < PAIRS; i++)
        check_results(&results[i]);
}

SUITE_MAIN(SUITE_TEST(intrinsics_agree_with_plain_c))
