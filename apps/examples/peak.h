/* The element and the operator of peak.c, for the CPU and a GPU alike. */
#ifndef CLEAVE_EXAMPLES_PEAK_H
#define CLEAVE_EXAMPLES_PEAK_H

#include <cleave/status.h>

typedef struct sample {
    double value;
    int64_t time;
} sample;

static inline CLEAVE_HOST_DEVICE sample higher(sample left, sample right) {
    return right.value > left.value ? right : left;
}

#endif
