/* The CPU kernels of grouped reductions. */
#ifndef CLEAVE_OPS_GROUPBY_CPU_H
#define CLEAVE_OPS_GROUPBY_CPU_H

#include "ops/groupby/kernel.h"

cleave_status group_add_cpu(const cleave_call *call);
cleave_status group_merge_cpu(const cleave_call *call);
cleave_status group_finish_cpu(const cleave_call *call);

/* (verdict, slot 0). Fails if a key was out of range, which poisons the verdict. */
cleave_status group_check_cpu(const cleave_call *call);

#endif
