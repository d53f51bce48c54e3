/* Chooses how to group rows. */
#include "ops/groupby/plan.h"

#include "ops/groupby/entry.h"

/* A table of this many groups costs less to send than a list does to plan. */
#define FEW_GROUPS 256
#define FEW_GROUPS_ON_GPUS 1024

/* A CPU's table pays off from this many rows to a group, or from more if it outgrows the cache. */
#define ROWS_PER_CACHED_GROUP 4
#define ROWS_PER_GROUP 64
#define CACHED_GROUPS 16384

/* A GPU numbers the slots of a table in 32 bits. */
#define MOST_GROUPS ((int64_t)1 << 30)

static bool suits_tables(const group_request *r, int devices) {
    int64_t rows_per_group = r->groups <= CACHED_GROUPS ? ROWS_PER_CACHED_GROUP : ROWS_PER_GROUP;
    return r->groups <= FEW_GROUPS || r->rows / devices / rows_per_group >= r->groups;
}

/* What does not fit the devices lives on the host, which then takes it in one pass. */
group_plan group_plan_make(const group_request *r) {
    group_plan plan = {0};
    while (r->groups > (int64_t)MOST_BUCKETS << plan.bucket_shift)
        plan.bucket_shift++;
    bool table_fits = r->groups < min64(r->task_bytes / (int64_t)sizeof(tally), MOST_GROUPS);
    int64_t list_bytes = r->rows / r->devices * (r->row_bytes + (int64_t)sizeof(entry));
    plan.uses_tables = r->with_gpus || suits_tables(r, r->devices);
    plan.on_host = plan.uses_tables
                       ? !table_fits
                       : list_bytes > r->task_bytes ||
                             r->groups / r->devices > r->task_bytes / (int64_t)sizeof(uint64_t);
    if (plan.on_host)
        plan.uses_tables = suits_tables(r, 1);
    plan.on_gpus = r->with_gpus && !plan.on_host;
    bool are_few = r->groups <= (plan.on_gpus ? FEW_GROUPS_ON_GPUS : FEW_GROUPS);
    plan.sends_tables = plan.uses_tables && (are_few || r->devices == 1 || plan.on_host);
    return plan;
}
