/* Chooses how to group rows, from sizes alone. */
#ifndef CLEAVE_OPS_GROUPBY_PLAN_H
#define CLEAVE_OPS_GROUPBY_PLAN_H

#include "core/base.h"

#include <stdbool.h>

typedef struct group_request {
    int64_t rows, row_bytes, groups;
    int devices;
    int64_t task_bytes;
    bool with_gpus;
} group_request;

typedef struct group_plan {
    bool uses_tables;  /* rows are added to tables of all groups, and otherwise listed */
    bool sends_tables; /* as they are, and otherwise as lists */
    bool on_host, on_gpus;
    int bucket_shift;
} group_plan;

group_plan group_plan_make(const group_request *request);

#endif
