/* A gather or scatter in its plain form: between `data` and `values`, whose rows lie one after
 * another and which do not overlap. Data that is served in place may have any strides. */
#ifndef CLEAVE_OPS_INDEX_JOB_H
#define CLEAVE_OPS_INDEX_JOB_H

#include "ops/base/operation.h"
#include "ops/index/ravel.h"
#include "scheduler/graph/task.h"

typedef enum index_action {
    INDEX_GATHER,
    INDEX_SCATTER,
    INDEX_SCATTER_FOLD
} index_action;

typedef struct index_job {
    index_action action;
    cleave_reduction op; /* of a fold */
    ravelled_axes ravelled;
    int axes; /* of the data, that number its rows; 1 unless it is served in place */
    int64_t grain, value_grain; /* see row_grain */
    cleave_view data, values;
    cleave_view index;                 /* as the caller gave it; 1-D where tasks use it */
    cleave_view table, route, offsets; /* the plan's */
    cleave_view in_transit;            /* among peers: the packed values, or the tallies */
    bool is_in_place;
    index_params params;
    int64_t budget;
    bool may_regroup, has_only_gpus, uses_all_to_all, is_on_host;
    bool has_read_across;   /* chunks of that way were gathered while the plan was made */
    cleave_devices sorters; /* where chunks may be sorted and reordered; 0 for anywhere */
    cleave_group *group;    /* see planner_group */
} index_job;

/* Submits all the job's tasks. The caller fills in the members up to `index`, and
 * `is_in_place`. */
cleave_status job_submit(operation *op, index_job *work);

/* Submits the task that reads the plan's table, refuses a bad index, and has children do the
 * moving. Without a routing's buckets it only checks. */
cleave_status job_submit_exchange(const operation *op, const index_job *work, const routing *r,
                                  cleave_group *group);

/* Submits the task that lists the indices, refuses a bad one, and has children move the rows. */
cleave_status job_submit_in_place(const operation *op, const index_job *work, const routing *r);

/* On the host: submits all the tasks of a routing that tallies. It needs no plan. */
cleave_status job_submit_tallies(operation *op, const index_job *work, const routing *r);

/* Submits one of a job's plain tasks, on the host if the job is. */
cleave_status job_submit_task(const index_job *work, cleave_task description,
                              cleave_future **future);

/* A task's `prepare` hook that sends it to the host, if less of what it reads is lacking there. */
cleave_status job_follow_data(task *t, obstacle *o);

/* A replay must plan all chunks again or none, since a chunk drops duplicates for the sake of
 * others. So in a memoised group this gives an argument that orders a task after every write of the
 * index, and returns 1. */
int job_follow_whole_index(const index_job *work, const cleave_group *group, cleave_arg *arg);

/* Puts the data, a run for each device in turn, in the arguments from `first` on, and ties the task
 * to the chunk's device. Returns their number. */
int job_add_runs(const index_job *work, const routing *r, const row_range *chunk, cleave_arg *args,
                 int first, index_params *params);

/* A new array for values in transit, as rows of bytes. */
cleave_status job_create_staging(const index_job *work, int64_t rows, cleave_view *staged);

/* Turns a task that packs values into one that combines them, by a route of positions and then
 * slots. `args` is the task's, and has room for COMBINE_ARGUMENTS. */
void job_combine_by_positions(const index_job *work, cleave_view route, cleave_arg *args,
                              cleave_task *description);

/* Fails with the message for a bad index. */
cleave_status refuse_index(const index_params *p, const ravelled_axes *ravelled, int64_t position,
                           uint64_t value);
/* The same for a bad_row. */
cleave_status refuse_ravelled(const ravelled_axes *ravelled, int64_t position, uint64_t row);

/* Among peers: submits the tasks that fill in a new plan's `table` and `route`, in `group`. */
cleave_status peers_submit_plan(operation *op, index_job *work, const routing *r,
                                cleave_group *group);
/* Submits the tasks that move the values by that plan, and the one that refuses a bad index. */
cleave_status peers_submit_moves(operation *op, index_job *work, const routing *r);
/* The length of its `route`, in bytes. */
int64_t peers_route_bytes(const routing *r);

/* The task for one chunk of a direct gather. `args` has room for DIRECT_TABLE + 1. */
cleave_task job_direct_task(const index_job *work, const row_range *chunk, cleave_arg *args);

/* Whether rows of the view can be handed to kernels as they are. */
bool has_plain_rows(const cleave_view *view);

/* The view with one axis for its first `axes`, or with an error if their strides forbid that. */
cleave_view merge_row_axes(cleave_view view, int axes);

/* Such a merged view has plain rows if it is cut only at multiples of the number that this gives.
 * Other cuts would run through a row of its array. 0 if the view must be copied. */
int64_t row_grain(const cleave_view *view, int axes, int64_t budget);

/* The first row, with all the view's axes. */
cleave_view first_row_of(cleave_view view, int axes);

/* For routing_stays_in_place. Whether rows are at home is looked up now, and so is only a guess. */
table_survey survey_table(const cleave_view *data, int axes, int64_t indices, int64_t budget);

/* The runs of rows that share a home, for the caller to free. A view that is not split by rows, or
 * is split very finely, is shared out evenly instead. */
cleave_status find_row_runs(const cleave_view *view, row_range **runs, int *count);

#define MOST_RUNS_PER_DEVICE 4
#define MOST_RUNS (CLEAVE_MAX_DEVICES * MOST_RUNS_PER_DEVICE)

/* A layout with those runs. `shares` is room for MOST_RUNS. */
cleave_status layout_like_rows(const cleave_view *view, cleave_share *shares,
                               cleave_layout *layout);

static inline cleave_view rows_in(cleave_view view, const row_range *range) {
    return cleave_rows(view, range->begin, range->end);
}

#endif
