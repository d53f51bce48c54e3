/* The files that $CLEAVE_STATS, $CLEAVE_TRACE and $CLEAVE_COPIES ask for. Across ranks, the
 * writer's variables count, and all of this is collective. */
#ifndef CLEAVE_RUNTIME_REPORTS_H
#define CLEAVE_RUNTIME_REPORTS_H

#include "scheduler/graph/runtime.h"

typedef struct reports reports;

/* Before the engine starts, so that at exit its workers have stopped before the files are written.
 */
cleave_status reports_prepare_for_exit(void);

/* For a runtime that is otherwise ready. Fails on all ranks if `status` is a failure on any, and
 * there is then nothing to end. */
cleave_status reports_begin(cleave_runtime *rt, cleave_status status);

/* Takes the runtime's reports, or NULL, and writes them. reports_end is then due, which commits the
 * files if `status` and their writing are fine, and returns the first failure. */
reports *reports_write(cleave_runtime *rt);
cleave_status reports_end(reports *r, cleave_status status);

#endif
