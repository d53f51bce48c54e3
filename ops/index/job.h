/* A gather or scatter in its plain form: between `data` and `values`, whose rows lie one after
 * another and which do not overlap. Data that is served in place may have any strides. */
#ifndef CLEAVE_OPS_INDEX_JOB_H
#define CLEAVE_OPS_INDEX_JOB_H

#include "core/device_range.h"
#include "ops/base/index_plan.h"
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
    bool has_locality; /* see routing_problem */
    index_plan **kept; /* where the caller keeps the plan, instead of the runtime */
    index_params params;
    int64_t budget;
    bool may_regroup, has_only_gpus, uses_all_to_all, is_on_host;
    bool has_read_across; /* chunks of that way were gathered while the plan was made */
} index_job;

static inline const char *job_name(const index_job *work) {
    return work->action == INDEX_GATHER ? "gather" : "scatter";
}

/* Submits all the job's tasks, within one rank. The caller fills in the members up to `index`,
 * those from `is_in_place` to `kept`, and `is_on_host` to insist on that. */
cleave_status job_submit(operation *op, index_job *work);

/* In its place where runtime_spans_ranks. */
cleave_status job_submit_across_ranks(operation *op, const index_job *work);

/* The first step of both, which fills in the job's params, its budget and `may_regroup`. */
void job_prepare(const operation *op, index_job *work);

/* Describes a job for its routing. Even after a failure, job_forget_runs is due. */
cleave_status job_describe(const operation *op, const index_job *work, routing_problem *problem);
void job_forget_runs(routing_problem *problem);

/* Among the devices of runtime_scope. */
bool job_has_only_gpus(const cleave_runtime *rt);
bool job_has_only_host(const cleave_runtime *rt);

/* The tile's home, or else the first device that may be used. */
static inline int job_device_of(const operation *op, const cleave_part *tile) {
    cleave_device_range scope = runtime_scope(op->runtime);
    return range_has(scope, tile->device) ? tile->device : scope.first;
}

/* Makes the index a plain vector. */
cleave_status job_flatten_index(operation *op, index_job *work);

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

/* For a dry run: the hint for a kernel of kernels.h or in_place.h, or NULL. */
cost_hint job_cost_hint(const cleave_kernel *kernel);

/* Where a chunk may be sorted and reordered: on a GPU if it is sorted by row, else anywhere. */
cleave_device_range job_sorter(const index_job *work, const row_range *chunk);

/* Broadcasts the data to the devices of the chunks. Leaves *done NULL if there is only one. */
cleave_status job_replicate(const index_job *work, const routing *r, cleave_group *group,
                            cleave_future **done);

/* Makes a vector of memory from malloc, which it takes over even if it fails. */
cleave_status job_bind_table(const index_job *work, const char *name, const cleave_dtype *dtype,
                             int64_t length, void *memory, cleave_view *array);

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
cleave_status survey_table(const cleave_view *data, int axes, int64_t indices, int64_t budget,
                           table_survey *table);

/* The runs of rows that share a home, for the caller to free. A view that is not split by rows, or
 * is split very finely, is shared out evenly instead. */
cleave_status find_row_runs(const cleave_view *view, row_range **runs, int *count);

/* The same, with cuts only at multiples of `grain`. */
cleave_status find_grain_runs(cleave_view view, int64_t grain, row_range **runs, int *count);

/* Puts each device's rank in its place. */
void runs_to_ranks(const cleave_runtime *rt, row_range *runs, int count);

#define MOST_RUNS_PER_DEVICE 4

/* A layout with those runs, each `scale` times as long. The caller frees it. */
cleave_status layout_like_rows(const cleave_view *view, int64_t scale, cleave_layout *layout);

/* Returns `status`. */
static inline cleave_status layout_free(const cleave_layout *layout, cleave_status status) {
    free((void *)layout->shares);
    return status;
}

static inline cleave_view rows_in(cleave_view view, const row_range *range) {
    return cleave_rows(view, range->begin, range->end);
}

#endif
