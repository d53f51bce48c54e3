/* The table of GPU workloads: what each row does, the traffic that it needs, and its goals.
 *
 * The same rows are timed on a GPU (scripts/gpu-check) and counted on the test double
 * (scripts/bench gpu-estimate, tests/cost). Each family of operations has a file of rows. */
#ifndef CLEAVE_BENCH_WORKLOAD_H
#define CLEAVE_BENCH_WORKLOAD_H

#include <cleave/cleave.h>

#define MOST_TRIAL_ARRAYS 6
#define LONGEST_ROW 65536 /* elements */

typedef struct trial trial;

typedef struct operation {
    const char *name;          /* spellings.py has the same step under this name */
    void (*prepare)(trial *t); /* makes the arrays, and states t->least */
    void (*step)(trial *t);    /* submits the work once */
    bool rounds_freely;        /* its floats depend on the order of atomics, or a maths library */
} operation;

/* What an array holds before the first step. */
typedef enum contents {
    RANDOM = 0,  /* as cleave_random makes them */
    PERMUTATION, /* each position once, in random order */
    ASCENDING,   /* each position once, in order */
    BINNED,      /* uniform below the row's `bins` */
    SKEWED,      /* a permutation, of which half is replaced by 0 */
    SKEWED_BINS, /* binned, of which half is replaced by 0 */
    ZEROS
} contents;

/* A zero is no goal. */
typedef struct goals_on_eight {
    bool is_run;       /* on eight GPUs too */
    double speedup;    /* at least, over one GPU with all the data */
    double link_share; /* at least */
    double busy_share; /* of the time, at least */
    int launches;      /* at most, for each GPU; the host must then not be asked either */
    int cuda_calls;    /* at most, for each GPU */
} goals_on_eight;

typedef struct workload {
    const char *name;
    const operation *operation;
    const char *dtype; /* of the data, as cleave_dtype_parse reads it */
    double goal;       /* the most time on one GPU, over the least that the traffic needs; or 0 */
    /* The operation says what the rest mean. */
    const char *other_dtype;
    int64_t width, bins;
    int axis;
    contents index;
    bool keeps_plan;
    goals_on_eight on_eight;
} workload;

/* Each list ends with a nameless row. */
extern const workload elementwise_workloads[], reduce_workloads[], index_workloads[],
    stream_workloads[];
extern const workload manipulate_workloads[];
extern const workload ordering_workloads[];
extern const workload operator_workloads[];
extern const workload scan_workloads[];
extern const workload expression_workloads[];
extern const workload statistics_workloads[];
extern const workload counting_workloads[];

/* What no way of doing a step can avoid, over all GPUs. */
typedef struct traffic {
    int64_t streamed_bytes;
    int64_t scattered_reads, scattered_writes; /* of up to 32 bytes each */
    int64_t link_bytes;
} traffic;

/* A row, set up on one runtime. */
struct trial {
    const workload *row;
    cleave_runtime *runtime;
    int64_t count; /* elements over all GPUs: a multiple of LONGEST_ROW for each */
    int gpus;
    const trial *reference; /* the same on the host, which then supplies the contents; or NULL */
    cleave_view arrays[MOST_TRIAL_ARRAYS]; /* in the order made; the last is the result */
    contents contents[MOST_TRIAL_ARRAYS];
    int array_count;
    traffic least;
};

/* Adds an array to the trial, filled and at home. Without a dtype it has the row's. */
cleave_view add_array(trial *t, contents kind, cleave_array_spec spec);
#define ADD_ARRAY(t, kind, ...) add_array(t, kind, CLEAVE_ARRAY(__VA_ARGS__))

const cleave_dtype *dtype_named(const char *name);
int64_t bytes_of(cleave_view view);

/* States that a step needs each of the arrays read or written once. */
void stream_every_array(trial *t);

/* Ends the program if Cleave has failed. */
void must(cleave_status status);

#endif
