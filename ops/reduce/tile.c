/* Chooses the tiles in which a GPU reduces a job. tile.h explains the terms. */
#include "ops/reduce/tile.h"

/* The data of one pass: enough to dwarf a tile's own cost, while an SM holds several tiles. */
#define PASS_BYTES (32 * KIB)

/* All 32 banks of shared memory, and a line of the cache. */
#define LINE_BYTES 128

/* A warp that has this much of one sequence before it needs no tile to keep memory busy. */
#define STREAMED_BYTES (4 * KIB)

#define STRIP_BYTES 256
#define NARROWEST_STRIP_BYTES 64
#define MOST_STRIP_ROWS 128

static int64_t power_of_two_from(int64_t least) {
    int64_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}

static bool fits_int(int64_t value) {
    return abs64(value) < INT32_MAX - MOST_TILE_BYTES;
}

static bool find_axes(const reduce_job *job, tile_plan *p) {
    int depth = job->kept.depth;
    const job_axis single = {.count = 1}, *innermost = &job->kept.axis[depth - 1];
    bool has_columns = innermost->count > 1 && innermost->in_stride == p->item_stride;
    p->columns = has_columns ? *innermost : single;
    p->outer = has_columns && depth == 1 ? single : job->kept.axis[0];
    p->row_stride =
        job->along.axis[0].count > 1 ? job_stride(job) : p->columns.count * p->item_stride;
    return job->along.depth == 1 && depth <= 1 + has_columns &&
           (has_columns || p->row_stride == p->item_stride) &&
           fits_int(p->outer.count * job->blocks);
}

static void find_dense_bytes(const cleave_buffer *in, tile_plan *p) {
    int64_t lowest = 0, span = in->item_size;
    for (int d = 0; d < in->ndim; d++) {
        if (in->shape[d] > 1 && in->strides[d] == 0)
            return;
        lowest += min64(in->strides[d], 0) * (in->shape[d] - 1);
        span += abs64(in->strides[d]) * (in->shape[d] - 1);
    }
    if (span == in->count * in->item_size) {
        p->dense_begin = (const char *)in->data + lowest;
        p->dense_end = p->dense_begin + span;
    }
}

/* A warp that reads one float16 from each of 32 slots must find them in enough banks. */
static bool has_short_slots(const reduce_job *job, const tile_plan *p) {
    int64_t bytes = (int64_t)p->longest * p->item_stride;
    if (p->item_stride >= 4 || job->blocks > 1)
        return false;
    if (order_matters(&job->step))
        return p->longest <= LANES && (p->columns.count > 1 || bytes % (LINE_BYTES / 4) != 0);
    return finds_extreme(job->step.op) && bytes <= LINE_BYTES / 4;
}

/* In any order, a thread takes a line of a long block. Short blocks are not padded, so there it
 * takes a quarter of one, or a warp would ask one bank for too many words. */
static int64_t threads_for_slot(const reduce_job *job, const tile_plan *p) {
    if (p->has_short_slots)
        return 1;
    if (order_matters(&job->step))
        return power_of_two_from(ceil_div(min64(p->longest, LANES), LANES_PER_THREAD));
    int64_t bytes = (int64_t)p->longest * p->item_stride;
    int64_t threads = ceil_div(bytes, LINE_BYTES);
    if (p->columns.count == 1)
        threads = max64(threads, min64(bytes / (LINE_BYTES / 4), 4));
    int64_t width = min64(p->columns.count, STRIP_BYTES / p->item_stride);
    return min64(power_of_two_from(min64(threads, LANES)), TILE_THREADS / power_of_two_from(width));
}

/* A low bit that is clear here is clear in the address of every group. */
static int64_t group_address_bits(const tile_plan *p) {
    return (int64_t)(uintptr_t)p->in | p->outer.in_stride |
           (p->blocks.divisor > 1 ? p->longest * p->row_stride : 0);
}

/* An odd number of vectors from one run to the next spreads them over the banks. */
static void lay_out_runs(tile_plan *p, int64_t run_bytes) {
    int64_t address_bits =
        group_address_bits(p) | (p->runs == RUN_FOR_EACH_ROW ? p->row_stride : 0);
    int64_t slack = address_bits % VECTOR_BYTES == 0 ? 0 : VECTOR_BYTES - 1;
    int64_t vectors = ceil_div(run_bytes + slack, VECTOR_BYTES);
    p->run_vectors = divider_of((uint32_t)vectors);
    p->run_pitch = (int)(vectors | 1) * VECTOR_BYTES;
}

static void plan_strips(tile_plan *p, int64_t slots) {
    int64_t width = min64(p->columns.count, slots);
    p->runs = RUN_FOR_EACH_ROW;
    p->tile_groups = 1;
    p->tile_columns = divider_of((uint32_t)width);
    p->pass_rows = (int)min64(p->pass_rows, MOST_STRIP_ROWS);
    lay_out_runs(p, width * p->item_stride);
    p->run_pitch += (int)(p->row_stride & (VECTOR_BYTES - 1));
    p->row_pitch = p->run_pitch;
    p->round_length = TILE_THREADS >> p->slot_shift;
    p->round_axis = p->columns;
    p->round_pitch = p->item_stride;
    p->bytes = p->pass_rows * p->run_pitch + VECTOR_BYTES;
}

static void plan_groups(const reduce_job *job, tile_plan *p, int64_t slots) {
    int64_t group_bytes = p->pass_rows * p->row_stride, round_slots = TILE_THREADS >> p->slot_shift;
    p->round_length = (int)(round_slots / p->columns.count);
    p->round_axis = p->outer;
    int64_t groups = slots / round_slots * p->round_length;
    bool needs_padding =
        p->columns.count == 1 && group_bytes >= LINE_BYTES && group_bytes % VECTOR_BYTES == 0;
    p->tile_columns = divider_of((uint32_t)p->columns.count);
    p->row_pitch = (int)p->row_stride;
    if (job->blocks == 1 && p->pass_rows == p->longest && !needs_padding &&
        p->outer.in_stride == group_bytes) {
        p->runs = RUN_FOR_ALL;
        p->tile_groups = (int)min64(groups, p->groups);
        lay_out_runs(p, p->tile_groups * group_bytes);
        p->group_pitch = (int)group_bytes;
        p->bytes = p->run_pitch;
    } else {
        p->runs = RUN_FOR_EACH_GROUP;
        lay_out_runs(p, group_bytes);
        if (p->round_length * p->outer.in_stride % VECTOR_BYTES != 0)
            groups = p->round_length; /* or a thread's next group would be aligned differently */
        groups = min64(groups, min64(TILE_THREADS, MOST_TILE_BYTES / p->run_pitch));
        p->tile_groups = (int)min64(groups, p->groups);
        p->group_pitch = p->run_pitch;
        p->bytes = p->tile_groups * p->run_pitch;
    }
    p->round_pitch = p->group_pitch;
}

bool tile_plan_make(const reduce_job *job, const cleave_buffer *in, tile_plan *p) {
    *p = (tile_plan){.item_stride = (int)in->item_size,
                     .longest = (int)job_block_length(job, 0),
                     .last_length = (int)job_block_length(job, job->blocks - 1)};
    if (job->step.by_index || !find_axes(job, p))
        return false;
    int64_t slot_bytes = (int64_t)p->longest * p->item_stride;
    if (p->columns.count == 1 && p->item_stride > 1 && p->longest >= SHORT_BLOCK &&
        slot_bytes >= STREAMED_BYTES)
        return false;
    p->in = job->in + job->step.skip * p->row_stride;
    p->groups = (int)(p->outer.count * job->blocks);
    p->blocks = divider_of((uint32_t)job->blocks);
    find_dense_bytes(in, p);
    p->has_short_slots = has_short_slots(job, p);

    /* Threads hold their values from pass to pass, so only one pass can have more slots. */
    int64_t threads = threads_for_slot(job, p), slots = TILE_THREADS / threads;
    p->slot_shift = lowest_bit((uint64_t)threads);
    while (2 * slots * slot_bytes <= PASS_BYTES && p->longest <= MOST_STRIP_ROWS)
        slots *= 2;
    p->pass_rows = (int)min64(p->longest, PASS_BYTES / (slots * p->item_stride));
    if (p->pass_rows < p->longest)
        p->pass_rows -= p->pass_rows % LANES;

    int64_t row_bytes = p->columns.count * p->item_stride;
    if (p->columns.count <= TILE_THREADS / threads && p->row_stride == row_bytes)
        plan_groups(job, p, slots);
    else if (row_bytes >= NARROWEST_STRIP_BYTES)
        plan_strips(p, slots);
    else
        return false;
    int64_t address_bits =
        group_address_bits(p) | slot_bytes | (int64_t)p->last_length * p->item_stride;
    p->in_words = p->columns.count == 1 && p->item_stride < 4 && address_bits % 4 == 0;
    int64_t strips = ceil_div(p->columns.count, p->tile_columns.divisor);
    int64_t tiles = strips * ceil_div(p->groups, p->tile_groups);
    if (!fits_int(tiles))
        return false;
    p->strips = divider_of((uint32_t)strips);
    p->tiles = (int)tiles;
    return true;
}
