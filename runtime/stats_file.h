/* What a statistics file holds beside the counts. */
#ifndef CLEAVE_RUNTIME_STATS_FILE_H
#define CLEAVE_RUNTIME_STATS_FILE_H

#include "scheduler/graph/runtime.h"

/* Makes rt->sheet, and starts the clock for "seconds". */
cleave_status stats_sheet_open(cleave_runtime *rt, const cleave_config *config);
void stats_sheet_free(cleave_runtime *rt);

#endif
