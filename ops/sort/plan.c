/* Sizes a sort's tasks and their scratch memory. */
#include "ops/sort/plan.h"

#include "core/error.h"
#include "ops/base/gpu_sort.h"

/* A bucket and its spare copy then stay in a core's share of the last-level cache. */
#define CACHED_LENGTH ((int64_t)1 << 18)
#define SHORTEST_SHARED_LENGTH ((int64_t)1 << 15)
#define TASKS_PER_WORKER 4

/* A bucket then strays from the mean by a sixth, and a device from its share by 3%. */
#define SAMPLES_PER_BUCKET 32
#define SAMPLES_PER_DEVICE 1024

/* The pieces number chunks times buckets. Beyond a few buckets for each device they must be this
 * long, which keeps their number in proportion to the elements. */
#define FEW_BUCKETS_PER_DEVICE 8
#define FEW_BUCKETS 16
#define SHORTEST_PIECE 4096

#define MOST_EVEN_BUCKETS (SORT_MOST_BUCKETS - SORT_MOST_PARTS)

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
    bool gives_keys = plan->gives_both || !plan->with_positions;
    int64_t in_and_out = plan->format.bytes * (1 + gives_keys) + (plan->with_positions ? 16 : 0);
    return count * in_and_out + bucket_scratch_bytes(plan, count);
}

/* The longest bucket that takes at most `bytes`. */
static int64_t longest_within(const sort_plan *plan, int64_t bytes) {
    int64_t fixed = bucket_bytes(plan, 0), per_eight = bucket_bytes(plan, 8) - fixed;
    return max64(bytes - fixed, 0) / per_eight * 8;
}

int64_t sort_most_output_parts(int64_t count, int devices) {
    const int64_t worthwhile_piece = 256;
    int64_t parts = SORT_MOST_PARTS;
    while (parts > (int64_t)2 * devices && parts * parts * worthwhile_piece > count)
        parts--;
    return parts;
}

void sort_plan_set_buckets(sort_plan *plan, int64_t buckets, int devices) {
    plan->buckets = buckets;
    plan->samples = min64(
        plan->count, max64(buckets * SAMPLES_PER_BUCKET, (int64_t)devices * SAMPLES_PER_DEVICE));
    for (plan->table_length = 1; plan->table_length < plan->buckets;)
        plan->table_length *= 2;
}

static bool suits_devices(const sort_request *r, int64_t longest) {
    if (longest == 0)
        return false;
    int64_t needed = ceil_div(r->count, longest);
    bool are_few = needed <= max64(FEW_BUCKETS, (int64_t)r->devices * FEW_BUCKETS_PER_DEVICE);
    return needed <= MOST_EVEN_BUCKETS && (are_few || longest / needed >= SHORTEST_PIECE);
}

/* Chooses chunks and buckets of at most `longest` elements. */
static void cut_up(const sort_request *r, int64_t longest, sort_plan *plan) {
    int64_t tasks = r->devices;
    if (!plan->with_gpus)
        tasks = max64(tasks, min64(ceil_div(r->count, SHORTEST_SHARED_LENGTH),
                                   (int64_t)r->workers * TASKS_PER_WORKER));
    int64_t wanted = plan->with_gpus ? tasks : max64(tasks, ceil_div(r->count, CACHED_LENGTH));
    int64_t buckets = round_up(max64(ceil_div(r->count, longest), wanted), r->devices);
    plan->longest_chunk = min64(longest, ceil_div(r->count, tasks));
    plan->longest_bucket = ceil_div(r->count, min64(buckets, MOST_EVEN_BUCKETS));
    sort_plan_set_buckets(plan, ceil_div(r->count, plan->longest_bucket), r->devices);
}

/* Beside a chunk, a device holds the splitters and one row of offsets. */
static int64_t table_bytes(sort_plan plan, const sort_request *r) {
    int64_t buckets = plan.buckets + sort_most_output_parts(r->count, r->devices);
    sort_plan_set_buckets(&plan, max64(buckets, r->fewest_buckets), r->devices);
    return 16 * plan.table_length + 8 * (plan.buckets + 1);
}

cleave_status sort_plan_make(const sort_request *r, sort_plan *plan) {
    if (!has_key_format(r->dtype))
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "cannot sort %s: expected booleans, integers, floats or times; "
                    "cleave_sort_axis and cleave_argsort_by take any type",
                    cleave_dtype_name(r->dtype));
    key_format format = key_format_of(r->dtype, r->with_positions);
    *plan = (sort_plan){.format = r->descending ? key_format_reversed(format) : format,
                        .with_positions = r->with_positions,
                        .with_gpus = r->with_gpus,
                        .carries = r->carries,
                        .gives_both = r->gives_both,
                        .count = r->count};
    if (r->count == 0)
        return CLEAVE_OK;
    int64_t longest = longest_within(plan, r->task_bytes);
    plan->samples_on_host = r->count / r->devices * plan->format.bytes / 3 > r->task_bytes;
    if (suits_devices(r, longest)) {
        cut_up(r, longest, plan);
        if (table_bytes(*plan, r) <= r->task_bytes)
            return CLEAVE_OK;
    }
    plan->on_host = plan->samples_on_host = true;
    plan->with_gpus = false;
    cut_up(r, r->count, plan);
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
