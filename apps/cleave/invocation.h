/* One invocation of the command: what the frame keeps behind an `app`. */
#ifndef CLEAVE_APP_INVOCATION_H
#define CLEAVE_APP_INVOCATION_H

#include "arguments.h"

#define MAX_STATISTICS 32

typedef struct invocation {
    app app; /* first, so that the two convert */
    arguments arguments;
    bool is_wrong_usage;
    bool uses_stdout;
    bool is_timed; /* app_time has been called */
    double seconds;
    char checked[256];
    struct statistic {
        const char *name;
        app_notation notation;
        double value;
    } statistics[MAX_STATISTICS];
    int statistic_count;
} invocation;

static inline invocation *invocation_of(const app *a) {
    return (invocation *)a;
}

/* Whether this process prints and writes for the job: rank 0, or the rank that a dry run plays. */
bool app_speaks(const app *a);

/* outputs.c: begins every output that was given, and ends them all like cleave_file_end. */
cleave_status outputs_begin(invocation *s);
cleave_status outputs_end(cleave_status status);

/* report.c: the first gives the runtime what its statistics lack. */
cleave_status report_figures(const invocation *s);
void report_summary(const invocation *s, const cleave_stats *stats);
cleave_status report_dry_run(invocation *s);

/* progress.c: the bar shows only if stderr is a terminal. Stopping erases it for good. */
void progress_start(void);
void progress_stop(void);

#endif
