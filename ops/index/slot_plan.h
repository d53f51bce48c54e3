/* One rank's plan for a gather or scatter across ranks, and the steps that make and use it. See
 * rank_routing.h for the method. */
#ifndef CLEAVE_OPS_INDEX_SLOT_PLAN_H
#define CLEAVE_OPS_INDEX_SLOT_PLAN_H

#include "ops/index/job.h"
#include "ops/index/rank_routing.h"
#include "ranks/section.h"

#define MOST_RANK_RUNS (CLEAVE_MAX_DEVICES * MOST_RUNS_PER_DEVICE)

/* The jobs within the rank that a round takes. Lower and higher ranks are served apart only where
 * the order counts. */
enum {
    NESTED_SLOTS,
    NESTED_OWN,
    NESTED_OTHERS,
    NESTED_HIGHER,
    NESTED_JOBS
};

/* The slots that this rank serves itself come first, run by run, and then each other rank's. */
typedef struct rank_round {
    int64_t number;
    int64_t *own_lengths; /* for each run */
    int64_t *asked;       /* where each rank's slots start, and where they end */
    int64_t *served;      /* the same for its requests */
    cleave_view slots;    /* for each of the round's indices */
    cleave_view own;      /* the row in this rank's slab, for each slot that it serves itself */
    cleave_view requests; /* the same for the other ranks' slots */
    index_plan *nested[NESTED_JOBS];
} rank_round;

typedef struct slot_plan {
    const rank_routing *routing;
    int rank;
    bool uses_replicas;
    row_range *runs; /* of this rank's values */
    int run_count;
    rank_round rounds[MOST_ROUNDS];
} slot_plan;

/* A job inside one of its sections. */
typedef struct rank_job {
    const index_job *work;
    slot_plan *plan;
    section section;
} rank_job;

static inline row_range own_slab(const slot_plan *plan, const int64_t *cuts) {
    return (row_range){cuts[plan->rank], cuts[plan->rank + 1]};
}

/* What sorting this rank's indices by owner has found. */
typedef struct rank_survey {
    /* By round and then by position. Each has its run's number in `first_bucket`. */
    VECTOR(row_range) chunks;
    int64_t first_chunk[MOST_ROUNDS + 1];
    index_params params;
    bool is_on_host;
    cleave_view index; /* this rank's part; in place, its rows numbered as data_cuts has it */
    cleave_view ends, routes[MOST_ROUNDS];
    uint32_t *table; /* a row for each chunk, as in kernels.h */
    int64_t bad_position;
    uint64_t bad_value;
} rank_survey;

static inline uint32_t *survey_row(const rank_survey *s, int64_t chunk) {
    return s->table + chunk * (s->params.bucket_count + 1 + TAIL_WORDS);
}

/* rank_survey.c. Blocks until the indices are sorted. The caller frees `chunks` and `table`. */
cleave_status rank_survey_make(operation *op, const rank_job *j, rank_survey *s);

/* slot_plan.c. Collective, and blocks once. A failure is the same on all ranks. The caller fills in
 * the routing and the rank of a zeroed plan. */
cleave_status slot_plan_make(const operation *op, const index_job *work, slot_plan *plan);
void slot_plan_free(void *given);

/* rank_rounds.c. Calls `submit` for each round, with an operation that starts when the one of the
 * round before last is over. */
typedef cleave_status (*round_submitter)(operation *op, rank_job *j, rank_round *round,
                                         void *context);
cleave_status rank_each_round(const operation *op, rank_job *j, round_submitter submit,
                              void *context);

/* Which rows an array of a round has. */
typedef enum round_rows {
    ROWS_OF_INDICES,
    ROWS_OF_OWN_SLOTS,
    ROWS_OF_SLOTS,
    ROWS_OF_REQUESTS
} round_rows;

/* Creates an array from a spec that lacks only its length and layout. */
cleave_status round_create(const rank_job *j, const rank_round *round, round_rows rows,
                           cleave_array_spec spec, cleave_view *array);

/* Sends each other rank its stretch of the slots and receives its requests' rows, or the reverse.
 */
cleave_status round_exchange(rank_job *j, const rank_round *round, cleave_view slots,
                             cleave_view requests, bool to_owners);

#endif
