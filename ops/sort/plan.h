/* How a sort is cut up, and the arithmetic that its tasks share.
 *
 * The input is cut into *chunks*. A sample of it yields *splitters*, which divide the values into
 * *buckets*, each about as long as a range of the output that has one home. Each chunk is grouped
 * by bucket; then each bucket collects its piece of every chunk and sorts them into the output. */
#ifndef CLEAVE_OPS_SORT_PLAN_H
#define CLEAVE_OPS_SORT_PLAN_H

#include "ops/sort/key.h"

#include <cleave/dtype.h>

/* The pieces number chunks times buckets, and each is an argument of a task. */
#define SORT_MOST_BUCKETS 1024

/* Across ranks each has only its own pieces, so the limit is that of the tables for grouping. */
#define SORT_LONGEST_TABLE 4096

/* Chunks end where partitions do, unless there are more than this many. */
#define SORT_MOST_PARTS 64

typedef struct sort_request {
    const cleave_dtype *dtype;
    int64_t count;
    bool with_positions; /* an argsort */
    bool with_gpus;
    int devices, workers;
    int64_t fewest_buckets; /* that a chunk's tables must have room for */
    int64_t task_bytes;     /* see operation_task_bytes */
    bool descending, carries, gives_both;
} sort_request;

/* Every kernel's parameters start with this. */
typedef struct sort_plan {
    key_format format;
    bool with_positions, with_gpus;
    bool carries;         /* an array takes the place of the positions */
    bool gives_both;      /* the sorted keys are wanted beside the positions */
    bool on_host;         /* every task, since the devices could take only tiny pieces */
    bool samples_on_host; /* where most of the input then is */
    int64_t count, longest_chunk, longest_bucket, buckets, samples;
    int64_t table_length; /* of the splitters: the buckets, rounded up to a power of two */
} sort_plan;

/* A chunk, or a bucket. The last two members are only for a sort across ranks. */
typedef struct stretch {
    int64_t begin, end;
    int device, rank;
    int turn; /* its place among those of its rank */
} stretch;

static inline int64_t stretch_length(const stretch *s) {
    return s->end - s->begin;
}

/* Fails for a type that has no order here. */
cleave_status sort_plan_make(const sort_request *request, sort_plan *plan);

/* Buckets end where the output's partitions do, unless there are more than this many. */
int64_t sort_most_output_parts(int64_t count, int devices);

/* For when partitions have added buckets, at most one each. */
void sort_plan_set_buckets(sort_plan *plan, int64_t buckets, int devices);

/* count * sample / samples. Unlike even_cut it spreads the longer stretches, which would otherwise
 * leave the start of the input with too few samples. */
static inline CLEAVE_HOST_DEVICE int64_t stretch_begin(const sort_plan *plan, int64_t sample) {
    return plan->count / plan->samples * sample +
           plan->count % plan->samples * sample / plan->samples;
}

/* One from each stretch, at an offset that no period in the data can match. */
static inline CLEAVE_HOST_DEVICE int64_t sample_position(const sort_plan *plan, int64_t sample) {
    int64_t begin = stretch_begin(plan, sample), length = stretch_begin(plan, sample + 1) - begin;
    return begin + (int64_t)(scramble((uint64_t)sample + 1) % (uint64_t)length);
}

/* The first sample taken at or after `position`, or the number of samples. */
int64_t first_sample_from(const sort_plan *plan, int64_t position);

static inline int64_t samples_between(const sort_plan *plan, int64_t begin, int64_t end) {
    return first_sample_from(plan, end) - first_sample_from(plan, begin);
}

/* Among the sorted samples, for the bucket that should begin at this position of the output. */
static inline int32_t first_sample_of_bucket(const sort_plan *plan, int64_t position) {
    return (int32_t)min64(first_sample_from(plan, position), plan->samples - 1);
}

/* For a dry run: how many of a chunk's values belong before a position of the output. */
static inline int64_t assumed_offset(const sort_plan *plan, int64_t length, int64_t position) {
    return (int64_t)((double)position / (double)plan->count * (double)length);
}

/* `splitters` holds `length` keys and then their positions, padded with the largest of each.
 * Positions break ties, which spreads equal keys over the buckets and keeps them in order. */
static inline CLEAVE_HOST_DEVICE int64_t bucket_of(const uint64_t *splitters, int64_t length,
                                                   uint64_t key, int64_t position) {
    int64_t bucket = 0;
    for (int64_t step = length / 2; step > 0; step /= 2) {
        const uint64_t *next = splitters + bucket + step - 1;
        bool passes = (*next < key) | ((*next == key) & (next[length] <= (uint64_t)position));
        bucket += passes * step;
    }
    return bucket;
}

/* Scratch memory is a few arrays of 64-bit words, this far apart, and then room for CUB. */
static inline int64_t scratch_pitch(int64_t count) {
    return round_up(count, 8);
}

static inline int64_t choice_scratch_words(const sort_plan *plan) {
    return 4 * scratch_pitch(plan->samples);
}

int64_t grouping_scratch_bytes(const sort_plan *plan, int64_t count);
int64_t bucket_scratch_bytes(const sort_plan *plan, int64_t count);

#endif
