/* A reduction with the program's own operator, as docs/reductions.md describes it. */
#include "peak.h"

#include <cleave/cleave.h>

#include <math.h>
#include <stdio.h>

cleave_status higher_cuda(const cleave_call *call) __attribute__((weak)); /* NULL if not linked */

CLEAVE_COMBINE_CPU(higher_cpu, sample, higher)

static cleave_status print_peak(cleave_runtime *rt, cleave_view samples) {
    const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "higher", .cpu = higher_cpu, .cuda = higher_cuda);
    cleave_operator definition =
        CLEAVE_OPERATOR(.dtype = samples.dtype, .identity = &(sample){-INFINITY, -1},
                        .combine = &kernel);
    cleave_reduction op;
    cleave_view peak = {0};
    CLEAVE_TRY(cleave_operator_define(rt, &definition, &op));
    CLEAVE_TRY(cleave_reduce(&peak, samples, op, CLEAVE_ALL_AXES, NULL));

    sample found;
    CLEAVE_TRY(cleave_read(peak, &found, sizeof found));
    printf("%g at %d\n", found.value, (int)found.time);
    return CLEAVE_OK;
}

static cleave_status run(cleave_runtime *rt) {
    cleave_member members[] = {CLEAVE_MEMBER(sample, value, CLEAVE_FLOAT64),
                               CLEAVE_MEMBER(sample, time, CLEAVE_INT64)};
    const cleave_dtype *dtype;
    cleave_view samples;
    CLEAVE_TRY(cleave_dtype_record(members, 2, sizeof(sample), &dtype));
    cleave_status status =
        cleave_array_create(rt, &CLEAVE_ARRAY(.dtype = dtype, CLEAVE_SHAPE(5000)), &samples);
    cleave_dtype_release(dtype);
    CLEAVE_TRY(status);

    cleave_view values = cleave_field(samples, "value");
    CLEAVE_TRY(cleave_iota(cleave_field(samples, "time"), cleave_int(0), cleave_int(1), NULL));
    CLEAVE_TRY(cleave_random(values, 1, NULL));
    CLEAVE_TRY(cleave_assign(cleave_index(values, "700::1000"), cleave_float(2.5), NULL));
    return print_peak(rt, samples);
}

int main(void) {
    cleave_runtime *rt = NULL;
    cleave_status status = cleave_runtime_create(NULL, &rt);
    status = status == CLEAVE_OK ? run(rt) : status;
    if (status != CLEAVE_OK)
        fprintf(stderr, "%s\n", cleave_error_message());
    return cleave_runtime_destroy(rt) != CLEAVE_OK || status != CLEAVE_OK;
}
