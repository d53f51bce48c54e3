/* Sizes a sort's tasks and their scratch memory. */
#include "ops/sort/plan.h"

#include "core/error.h"
#include "core/time_unit.h"
#include "ops/base/gpu_sort.h"

#include <inttypes.h>

/* A bucket and its spare copy then stay in a core's share of the last-level cache. */
#define CACHED_LENGTH ((int64_t)1 << 18)
#define SHORTEST_SHARED_LENGTH ((int64_t)1 << 15)
#define TASKS_PER_WORKER 4

/* A bucket then strays from the mean by a sixth, and a device from its share by 3%. */
#define SAMPLES_PER_BUCKET 32
#define SAMPLES_PER_DEVICE 1024

static cleave_status choose_format(const cleave_dtype *dtype, bool merges_equals, key_format *f) {
    cleave_kind kind = cleave_dtype_kind(dtype);
    bool is_time = kind_is_time(kind);
    bool is_signed = is_time || kind == CLEAVE_KIND_INT || kind == CLEAVE_KIND_FLOAT;
    if ((!is_signed && kind != CLEAVE_KIND_UINT && kind != CLEAVE_KIND_BOOL) ||
        cleave_dtype_size(dtype) > 8)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "cannot sort %s: expected booleans, integers, floats or times",
                    cleave_dtype_name(dtype));
    int bytes = (int)cleave_dtype_size(dtype);
    uint64_t sign = (uint64_t)1 << (8 * bytes - 1);
    *f = (key_format){.bytes = bytes,
                      .mask = sign | (sign - 1),
                      .sign = sign,
                      .flip = is_signed ? sign : 0,
                      .rotation = is_time};
    if (kind == CLEAVE_KIND_FLOAT) {
        uint64_t fraction = ((uint64_t)1 << (bytes == 8 ? 52 : bytes == 4 ? 23 : 10)) - 1;
        f->negative_flip = sign - 1;
        f->rotation = fraction;
        f->infinity = merges_equals ? sign - 1 - fraction : 0;
    }
    return CLEAVE_OK;
}

static int64_t cub_bytes(const sort_plan *plan, int64_t count) {
    return plan->with_gpus ? gpu_sort_scratch_bytes(count) : 0;
}

int64_t grouping_scratch_bytes(const sort_plan *plan, int64_t count) {
    return scratch_pitch(count) * (plan->with_gpus ? 16 : 2) + cub_bytes(plan, count);
}

int64_t bucket_scratch_bytes(const sort_plan *plan, int64_t count) {
    return scratch_pitch(count) * (plan->with_positions ? 32 : 16) + cub_bytes(plan, count);
}

/* A chunk needs no more for each element than a bucket does. */
static int64_t bucket_bytes(const sort_plan *plan, int64_t count) {
    int64_t in_and_out = plan->format.bytes + (plan->with_positions ? 16 : plan->format.bytes);
    return count * in_and_out + bucket_scratch_bytes(plan, count);
}

/* The longest bucket that takes at most `bytes`. */
static int64_t longest_within(const sort_plan *plan, int64_t bytes) {
    int64_t fixed = bucket_bytes(plan, 0), per_eight = bucket_bytes(plan, 8) - fixed;
    return max64(bytes - fixed, 0) / per_eight * 8;
}

cleave_status sort_plan_make(const sort_request *r, sort_plan *plan) {
    *plan = (sort_plan){
        .with_positions = r->with_positions, .with_gpus = r->with_gpus, .count = r->count};
    CLEAVE_TRY(choose_format(r->dtype, r->with_positions, &plan->format));
    if (r->count == 0)
        return CLEAVE_OK;
    int64_t longest = longest_within(plan, r->task_bytes);
    int64_t needed = longest > 0 ? ceil_div(r->count, longest) : INT64_MAX;
    int64_t tasks = r->devices;
    if (!r->with_gpus)
        tasks = max64(tasks, min64(ceil_div(r->count, SHORTEST_SHARED_LENGTH),
                                   (int64_t)r->workers * TASKS_PER_WORKER));
    int64_t wanted = r->with_gpus ? tasks : max64(tasks, ceil_div(r->count, CACHED_LENGTH));
    plan->buckets = round_up(min64(max64(needed, wanted), SORT_MOST_BUCKETS), r->devices);
    plan->buckets = min64(plan->buckets, min64(r->count, SORT_MOST_BUCKETS));
    plan->longest_chunk = min64(longest, ceil_div(r->count, tasks));
    plan->samples = min64(r->count, max64(plan->buckets * SAMPLES_PER_BUCKET,
                                          (int64_t)r->devices * SAMPLES_PER_DEVICE));
    for (plan->table_length = 1; plan->table_length < plan->buckets;)
        plan->table_length *= 2;
    /* Beside a chunk, a device holds the splitters and one row of offsets. */
    int64_t tables = 16 * plan->table_length + 8 * (plan->buckets + 1);
    if (needed > SORT_MOST_BUCKETS || tables > r->task_bytes)
        return FAIL(CLEAVE_ERR_MEMORY,
                    "the devices' memory budget is too small to sort %" PRId64 " elements of %s",
                    r->count, cleave_dtype_name(r->dtype));
    return CLEAVE_OK;
}

int64_t first_sample_from(const sort_plan *plan, int64_t position) {
    int64_t low = 0, high = plan->samples;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (sample_position(plan, middle) < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
