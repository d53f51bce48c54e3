/* A dry run's figures. */
#ifndef CLEAVE_RUNTIME_DRY_STATS_H
#define CLEAVE_RUNTIME_DRY_STATS_H

#include "core/text_file.h"
#include "scheduler/graph/runtime.h"

#include <cleave/dry_run.h>

/* With the lock: running totals, of which only differences mean anything. */
cleave_dry_run_stats dry_stats_so_far(cleave_runtime *rt);

/* Without the lock: the value of the statistics' key "dry_run". */
cleave_status dry_stats_print(cleave_runtime *rt, text_file *out);

#endif
