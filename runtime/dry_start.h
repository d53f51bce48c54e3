/* A dry run's part in starting and stopping a runtime. */
#ifndef CLEAVE_RUNTIME_DRY_START_H
#define CLEAVE_RUNTIME_DRY_START_H

#include "scheduler/graph/runtime.h"

/* If $CLEAVE_DRY_RUN asks for one: sets rt->dry_run, names the rank's devices in `config`, and has
 * this thread open phantoms. dry_run_close is due whatever it returns. */
cleave_status dry_run_open(cleave_runtime *rt, cleave_config *config);

/* These two do nothing outside a dry run. The first is due once the runtime has started. */
void dry_run_start(cleave_runtime *rt);
void dry_run_close(cleave_runtime *rt);

#endif
