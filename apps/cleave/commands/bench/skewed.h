/* `cleave bench skewed`: a graph whose tasks differ in size, on devices that differ in speed. */
#ifndef CLEAVE_APP_BENCH_SKEWED_H
#define CLEAVE_APP_BENCH_SKEWED_H

#include "task.h"

/* The kernel's parameters. Every second device does its arithmetic `slowdown` times over. */
typedef struct skewed_params {
    int64_t work, slowdown;
} skewed_params;

static inline int64_t rounds_on_device(const cleave_call *call) {
    const skewed_params *params = (const skewed_params *)call->params;
    return params->work * (call->device % 2 == 1 ? params->slowdown : 1);
}

#ifndef __cplusplus
#include "app.h"

cleave_status bench_skewed(app *a);
#endif

#endif
