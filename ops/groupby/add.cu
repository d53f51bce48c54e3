/* Adds rows to a table on a GPU. Each thread block takes an equal share of the rows, and tallies
 * them in shared memory. If that cannot hold every slot, the rows are read once for each range of
 * slots that it can. For many ranges they are first sorted into *buckets* of slots instead. Either
 * costs far less than atomics scattered over memory.
 *
 * The block in whose share a bucket begins merges its tallies into the table. Any other writes them
 * to a spare table of its own, and a last kernel merges those. */
#include "ops/base/gpu.cuh"
#include "ops/groupby/rows.cuh"
#include "ops/groupby/shared_table.cuh"

#include <cleave/cuda.cuh>

namespace {

constexpr int BLOCKS_PER_SM = 2;

/* What one pass of CUB's sort tells apart. */
constexpr int64_t BUCKETS_PER_PASS = 256;

/* Sorting the rows moves their bytes about five times. */
constexpr int64_t MOST_READINGS = 4;

/* A block counts in 32 bits. */
constexpr int64_t LONGEST_SHARE = int64_t(1) << 31;

struct shares {
    int64_t rows;                 /* of each block */
    int bucket_slots, copy_shift; /* each slot has 2^copy_shift entries, which lanes take in turn */
    int bucket_shift;             /* if the rows are sorted */
    sorted_rows sorted;
    tally *spares;           /* block b has table b - 1 */
    uint32_t *spare_buckets; /* the bucket of each, or NO_SLOT */
};

/* Lanes that add to one entry take turns. So a warp follows the slot and tier that most of its rows
 * have, and adds those rows up in registers. */
struct common_rows {
    int entry = -1;
    uint32_t tier = 0, count = 0;
    uint64_t digits[TERM_DIGITS] = {};

    __device__ bool has(int other_entry, const term &added) const {
        return other_entry == entry && uint32_t(added.tier) == tier;
    }

    __device__ void add(const term &added) {
        count++;
        for (int i = 0; i < TERM_DIGITS; i++)
            digits[i] += added.digits[i];
    }

    template <typename Table>
    __device__ void flush(const Table &table) {
        if (count > 0)
            table.add(entry, {tier, {digits[0], digits[1], digits[2]}}, count);
        *this = common_rows();
    }

    /* One lane proposes its row, which takes over if that is clearly more common. */
    template <typename Table>
    __device__ void review(const Table &table, int copy, int own_entry, const term &own, int lane) {
        constexpr int margin = 3;
        const int new_entry = __shfl_sync(ALL_LANES, own_entry - copy, lane) + copy;
        const uint32_t new_tier = __shfl_sync(ALL_LANES, uint32_t(own.tier), lane);
        const bool agrees = own_entry == new_entry && uint32_t(own.tier) == new_tier;
        if (__popc(__ballot_sync(ALL_LANES, own_entry >= 0 && agrees)) <
            __popc(__ballot_sync(ALL_LANES, own_entry >= 0 && has(own_entry, own))) + margin)
            return;
        flush(table);
        entry = new_entry;
        tier = new_tier;
    }
};

template <typename Table, typename Rows>
__device__ void tally_rows(const Table &table, const Rows &rows, group_statistic statistic,
                           int copy_shift, int64_t begin, int64_t end) {
    const int copy = int(threadIdx.x) & ((1 << copy_shift) - 1);
    const bool lanes_share_entries = (1 << copy_shift) < WARP;
    common_rows common;
    unsigned proposer = 0;
    for (int64_t at = begin; at < end; at += BATCH_ROWS) {
        const row_batch batch = rows.read(statistic, row_span(at, end));
        int entries[BATCH]; /* negative for NO_SLOT */
        term terms[BATCH];
        EACH_IN_BATCH (k) {
            entries[k] = int(batch.slots[k] << copy_shift) + copy;
            terms[k] = term_of_operand(statistic, batch.operands[k]);
        }
        if constexpr (Table::raises) {
            __syncthreads();
            EACH_IN_BATCH (k)
                if (entries[k] >= 0)
                    table.raise(entries[k], uint32_t(terms[k].tier));
            __syncthreads();
        }
        if constexpr (Table::combines)
            if (lanes_share_entries)
                common.review(table, copy, entries[0], terms[0], int(proposer++ % WARP));
        EACH_IN_BATCH (k) {
            if (entries[k] < 0)
                continue;
            if (Table::combines && common.has(entries[k], terms[k]))
                common.add(terms[k]);
            else
                table.add_row(entries[k], terms[k]);
        }
    }
    if constexpr (Table::combines)
        common.flush(table);
}

__device__ tally shuffle_down(tally t, int offset) {
    t.count = __shfl_down_sync(ALL_LANES, t.count, offset);
    t.tier = __shfl_down_sync(ALL_LANES, t.tier, offset);
    for (unsigned long long &digit : t.digits)
        digit = __shfl_down_sync(ALL_LANES, digit, offset);
    return t;
}

__device__ void merge_into(tally *to, tally other) {
    if (other.count == 0)
        return;
    tally t = *to;
    tally_merge(&t, other);
    *to = t;
}

/* Tallies rows [begin, end), which are in one bucket. */
template <typename Table, typename Rows>
__device__ void add_bucket(const given_rows &given, const shares &s, const Rows &rows,
                           uint32_t bucket, bool continues, int64_t begin, int64_t end) {
    extern __shared__ unsigned long long memory[];
    const Table table = {{reinterpret_cast<uint32_t *>(memory), s.bucket_slots << s.copy_shift}};
    __syncthreads();
    for (int i = int(threadIdx.x); i < table.entries * Table::WORDS; i += GROUP_THREADS)
        table.words[i] = 0;
    __syncthreads();
    tally_rows(table, rows, Table::statistic(given.params.statistic), s.copy_shift, begin, end);
    __syncthreads();
    const int64_t spare = int64_t(blockIdx.x) - 1, first_slot = int64_t(bucket) * s.bucket_slots;
    if (continues && threadIdx.x == 0)
        s.spare_buckets[spare] = bucket;
    for (int first = int(threadIdx.x / WARP * WARP); first < table.entries;
         first += GROUP_THREADS) {
        const int entry = first + int(threadIdx.x % WARP), slot = entry >> s.copy_shift;
        tally t = entry < table.entries ? table.read(entry) : tally();
#pragma unroll 1
        for (int half = (1 << s.copy_shift) / 2; half > 0; half /= 2)
            tally_merge(&t, shuffle_down(t, half));
        if (entry >= table.entries || entry != slot << s.copy_shift)
            continue;
        if (continues)
            s.spares[spare * s.bucket_slots + slot] = t;
        else
            merge_into(&given.rows.table[first_slot + slot], t);
    }
}

template <typename Table>
__global__ void __launch_bounds__(GROUP_THREADS, BLOCKS_PER_SM)
    add_given_rows(const __grid_constant__ given_rows given, const shares s) {
    const int64_t begin = blockIdx.x * s.rows, end = min64(begin + s.rows, given.rows.keys.count);
    add_bucket<Table>(given, s, given, 0, blockIdx.x > 0, begin, end);
}

/* The end of the bucket that row `low` is in, at most `high`. */
__device__ int64_t end_of_bucket(const shares &s, uint32_t bucket, int64_t low, int64_t high) {
    while (high - low > 1) {
        const int64_t middle = (low + high) / 2;
        if (s.sorted.slots[middle] >> s.bucket_shift == bucket)
            low = middle;
        else
            high = middle;
    }
    return high;
}

template <typename Table>
__global__ void __launch_bounds__(GROUP_THREADS, BLOCKS_PER_SM)
    add_sorted_rows(const __grid_constant__ given_rows given, const shares s) {
    int64_t begin = blockIdx.x * s.rows;
    const int64_t end = min64(begin + s.rows, given.rows.keys.count);
    if (blockIdx.x > 0 && threadIdx.x == 0)
        s.spare_buckets[blockIdx.x - 1] = NO_SLOT;
    while (begin < end && s.sorted.slots[begin] != NO_SLOT) {
        const uint32_t bucket = s.sorted.slots[begin] >> s.bucket_shift;
        const bool continues = begin > 0 && s.sorted.slots[begin - 1] >> s.bucket_shift == bucket;
        const int64_t stop = end_of_bucket(s, bucket, begin, end);
        add_bucket<Table>(given, s, s.sorted, bucket, continues, begin, stop);
        begin = stop;
    }
}

__global__ void __launch_bounds__(GROUP_THREADS)
    prepare_to_sort(const __grid_constant__ given_rows given, uint32_t *slots, uint64_t *operands) {
    const row_span span(int64_t(blockIdx.x) * BATCH_ROWS, given.rows.keys.count);
    const row_batch batch = given.read(given.params.statistic, span);
    EACH_IN_BATCH (k) {
        if (span.has(k))
            slots[span.first + k * GROUP_THREADS] = batch.slots[k];
        if (span.has(k) && operands)
            operands[span.first + k * GROUP_THREADS] = batch.operands[k];
    }
}

constexpr int MOST_MERGING_ROWS = GROUP_THREADS / WARP;

/* The spare tables of a bucket follow one another. The blocks of its first merge them all, and each
 * row of threads takes some. */
__global__ void __launch_bounds__(GROUP_THREADS)
    merge_spares(const __grid_constant__ given_rows given, const shares s, int spares) {
    __shared__ tally sums[MOST_MERGING_ROWS][WARP];
    const int first = int(blockIdx.y), slot = int(blockIdx.x * WARP + threadIdx.x);
    if (first == 0 && slot == 0 && threadIdx.y == 0 && given.params.first_slot == 0)
        tally_bad_key(given.rows, given.params);
    const uint32_t bucket = first < spares ? s.spare_buckets[first] : NO_SLOT;
    if (bucket == NO_SLOT || (first > 0 && s.spare_buckets[first - 1] == bucket))
        return;
    tally sum = {};
    for (int spare = first + int(threadIdx.y);
         slot < s.bucket_slots && spare < spares && s.spare_buckets[spare] == bucket;
         spare += int(blockDim.y))
        tally_merge(&sum, s.spares[int64_t(spare) * s.bucket_slots + slot]);
    sums[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0)
        return;
#pragma unroll 1
    for (int row = 1; row < int(blockDim.y); row++)
        tally_merge(&sum, sums[row][threadIdx.x]);
    merge_into(&given.rows.table[int64_t(bucket) * s.bucket_slots + slot], sum);
}

cleave_status sort_rows(const cleave_call *call, const given_rows &given, char *scratch,
                        shares &s) {
    const int64_t count = given.rows.keys.count, pitch = round_up(count, 64);
    const bool has_operands = given.params.statistic != GROUP_COUNT;
    gpu_sort_job job = {};
    for (int i = 0; i < 2; i++) {
        job.values[i] = has_operands ? scratch + i * pitch * SORTED_ROW_BYTES : nullptr;
        job.keys[i] = scratch + i * pitch * SORTED_ROW_BYTES + pitch * sizeof(uint64_t);
    }
    job.key_bytes = sizeof(uint32_t);
    job.value_bytes = has_operands ? sizeof(uint64_t) : 0;
    job.count = count;
    job.begin_bit = job.end_bit = s.bucket_shift;
    /* The last value of these bits is left to NO_SLOT. */
    while ((int64_t(1) << job.end_bit) - s.bucket_slots < given.rows.slots)
        job.end_bit++;
    job.scratch = scratch + 2 * pitch * SORTED_ROW_BYTES;
    job.scratch_bytes = gpu_sort_scratch_bytes(pitch);
    CLEAVE_TRY(cleave_cuda_launch(
        call, prepare_to_sort, dim3(unsigned(ceil_div(count, BATCH_ROWS))), dim3(GROUP_THREADS),
        given, static_cast<uint32_t *>(job.keys[0]), static_cast<uint64_t *>(job.values[0])));
    CLEAVE_TRY(gpu_sort(call, &job));
    s.sorted = {static_cast<uint32_t *>(job.keys[0]), static_cast<uint64_t *>(job.values[0]),
                uint32_t(s.bucket_slots - 1)};
    return CLEAVE_OK;
}

/* `most` entries fill an SM's shared memory. Two blocks should fit, unless one spares the sort or
 * a pass of it. */
shares choose_buckets(int64_t slots, int64_t rows_per_block, int64_t most) {
    shares s = {};
    if (slots <= most) {
        s.bucket_slots = int(slots);
        while ((1 << s.copy_shift) < WARP &&
               slots << (s.copy_shift + 1) <= min64(most / BLOCKS_PER_SM, rows_per_block / WARP))
            s.copy_shift++;
        return s;
    }
    while (int64_t(2) << s.bucket_shift <= most / BLOCKS_PER_SM)
        s.bucket_shift++;
    const int64_t buckets = ceil_div(slots, int64_t(1) << s.bucket_shift);
    s.bucket_shift += buckets >= BUCKETS_PER_PASS && buckets < 2 * BUCKETS_PER_PASS - 1;
    s.bucket_slots = 1 << s.bucket_shift;
    return s;
}

template <typename Table>
constexpr int64_t ENTRY_BYTES = Table::WORDS * sizeof(uint32_t);

template <typename Table>
int64_t most_entries(int shared_bytes) {
    return (shared_bytes - KIB) / ENTRY_BYTES<Table>;
}

template <typename Table>
cleave_status add_in_one_reading(const cleave_call *call, const given_rows &given,
                                 int shared_bytes) {
    const int64_t count = given.rows.keys.count, slots = given.rows.slots;
    const int64_t sms = gpu_sm_count(call);
    shares s =
        choose_buckets(slots, count / (sms * BLOCKS_PER_SM), most_entries<Table>(shared_bytes));
    const bool sorts = s.bucket_slots < slots;
    const int64_t table_bytes = ENTRY_BYTES<Table> * s.bucket_slots << s.copy_shift;
    const int64_t resident = sms * min64(shared_bytes / table_bytes, BLOCKS_PER_SM);
    const int64_t spare_size = s.bucket_slots * int64_t(sizeof(tally)) + sizeof(uint32_t);
    const int64_t wanted = max64(ceil_div(count, BATCH_ROWS), slots / s.bucket_slots);
    const int64_t allowed = 1 + spare_bytes(count, slots) / spare_size;
    s.rows = min64(round_up(ceil_div(count, min64(min64(wanted, resident), allowed)), WARP),
                   LONGEST_SHARE);
    const int blocks = int(ceil_div(count, s.rows));

    char *scratch = data_of<char>(call, ADD_SCRATCH);
    s.spares = reinterpret_cast<tally *>(scratch + sorting_bytes(count, slots));
    s.spare_buckets = reinterpret_cast<uint32_t *>(s.spares + int64_t(blocks - 1) * s.bucket_slots);
    auto kernel = add_given_rows<Table>;
    if (sorts) {
        CLEAVE_TRY(sort_rows(call, given, scratch, s));
        kernel = add_sorted_rows<Table>;
    }
    if (table_bytes > 48 * KIB)
        CLEAVE_TRY(cleave_cuda_check(
            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
            "allowing a kernel more shared memory"));
    CLEAVE_TRY(cleave_cuda_launch_shared(call, kernel, dim3(blocks), dim3(GROUP_THREADS),
                                         size_t(table_bytes), given, s));
    const dim3 grid(unsigned(ceil_div(s.bucket_slots, WARP)), sorts ? max(blocks - 1, 1) : 1);
    const int64_t spares_of_a_bucket = ceil_div(blocks, ceil_div(slots, s.bucket_slots));
    const dim3 block(WARP, unsigned(min64(ceil_div(spares_of_a_bucket, 4), MOST_MERGING_ROWS)));
    return cleave_cuda_launch(call, merge_spares, grid, block, given, s, blocks - 1);
}

template <typename Table>
cleave_status add_with(const cleave_call *call, const given_rows &given) {
    const int shared_bytes = gpu_shared_bytes(call);
    const int64_t slots = given.rows.slots,
                  ranges = ceil_div(slots, most_entries<Table>(shared_bytes));
    const int64_t length = ranges <= MOST_READINGS ? ceil_div(slots, ranges) : slots;
    for (int64_t first = 0; first < slots; first += length)
        CLEAVE_TRY(add_in_one_reading<Table>(
            call, given.for_slots(first, min64(length, slots - first)), shared_bytes));
    return CLEAVE_OK;
}

} // namespace

CUDA_VARIANT(group_add_cuda) {
    const given_rows given(group_rows_of(call), *static_cast<const group_params *>(call->params));
    const group_params &p = given.params;
    if (p.is_fresh)
        CLEAVE_TRY(clear_bytes(call, given.rows.table, given.rows.slots * int64_t(sizeof(tally))));
    if (given.rows.keys.count == 0)
        return CLEAVE_OK;
    if (p.statistic == GROUP_SUM || p.statistic == GROUP_MEAN)
        return add_with<float_table>(call, given);
    if (p.statistic == GROUP_MIN || p.statistic == GROUP_MAX)
        return add_with<extreme_table>(call, given);
    return add_with<integer_table>(call, given);
}
