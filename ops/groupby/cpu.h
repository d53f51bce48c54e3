/* The CPU kernels of grouped reductions. */
#ifndef CLEAVE_OPS_GROUPBY_CPU_H
#define CLEAVE_OPS_GROUPBY_CPU_H

#include "ops/groupby/entry.h"

cleave_status group_add_cpu(const cleave_call *call);
cleave_status group_merge_cpu(const cleave_call *call);
cleave_status group_finish_cpu(const cleave_call *call);

cleave_status group_list_rows_cpu(const cleave_call *call);
cleave_status group_list_table_cpu(const cleave_call *call);
cleave_status group_settle_cpu(const cleave_call *call);

/* The scratch memory that listing rows and settling need for each group of a bucket. */
#define LISTING_BYTES ((int64_t)(sizeof(tally) + sizeof(uint32_t)))
#define SETTLING_BYTES ((int64_t)(sizeof(tally) + 3 * sizeof(uint64_t)))

/* Fails if slot 0 has tallied a key that is out of range. */
cleave_status group_check_keys(const tally *bad, const group_params *params);

/* (verdict, slot 0). Fails if a key was out of range, which poisons the verdict. */
cleave_status group_check_cpu(const cleave_call *call);

#endif
