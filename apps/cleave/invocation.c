/* The services that the frame's own files call too: refusing a usage, and the clock. */
#include "invocation.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

cleave_status app_usage(app *a, const char *format, ...) {
    char message[512];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    invocation_of(a)->is_wrong_usage = true;
    return cleave_fail(CLEAVE_ERR_INVALID, "%s", message);
}

double app_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Without a runtime, the variable is all there is to go by. */
bool app_speaks(const app *a) {
    const char *dry_run = getenv("CLEAVE_DRY_RUN");
    return cleave_rank(a->runtime) == 0 || (dry_run && strchr(dry_run, ':'));
}
