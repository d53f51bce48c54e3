/* Sorts lines on a GPU, in a few launches however many there are. */
#include "ops/base/gpu.cuh"
#include "ops/sort/line_kernel.h"

namespace {

constexpr int THREADS = 256;

int bits_for(int64_t count) {
    return count > 1 ? 64 - __builtin_clzll(uint64_t(count - 1)) : 0;
}

__device__ uint64_t key_at(const line_job &job, const int64_t *offsets, int64_t position) {
    return key_of(job.p.format,
                  load_bits(line_element(&job, offsets, LINE_KEYS, position), job.p.format.bytes));
}

/* Positions break ties, which makes the sort stable and puts padding last. */
struct tile {
    uint64_t keys[LINE_TILE];
    uint32_t positions[LINE_TILE];

    __device__ void put(int slot, uint64_t key, uint32_t position) {
        keys[slot] = key;
        positions[slot] = position;
    }

    __device__ void pad(int slot) {
        put(slot, UINT64_MAX, UINT32_MAX);
    }

    __device__ void order_pair(int low, int high) {
        const uint64_t a = keys[low], b = keys[high];
        const uint32_t i = positions[low], j = positions[high];
        if (a > b || (a == b && i > j)) {
            put(low, b, j);
            put(high, a, i);
        }
    }

    /* A bitonic network for each `width` of the first `count` slots. A merge begins by pairing
     * slots with their mirror images, so that every comparison is ascending. */
    __device__ void sort(int count, int width) {
        __syncthreads();
        for (int size = 2; size <= width; size *= 2)
            for (int distance = size / 2, flip = size - 1; distance > 0; flip = distance /= 2) {
                for (int pair = int(threadIdx.x); pair < count / 2; pair += THREADS) {
                    const int low = 2 * pair - (pair & (distance - 1));
                    order_pair(low, low ^ flip);
                }
                __syncthreads();
            }
    }
};

/* Each line is padded to 2^shift slots, and a block takes as many as fill its tile. */
__global__ void sort_short_lines(const __grid_constant__ line_job job, int shift) {
    __shared__ tile t;
    const int width = 1 << shift;
    const int64_t first = int64_t(blockIdx.x) * (LINE_TILE >> shift);
    const int count = int(min64(job.lines - first, LINE_TILE >> shift)) << shift;
    int64_t offsets[SHORT_OPERANDS];
    for (int slot = int(threadIdx.x); slot < count; slot += THREADS) {
        const int position = slot & (width - 1);
        short_locate(&job.starts, first + (slot >> shift), offsets);
        if (position < job.p.length)
            t.put(slot, key_at(job, offsets, position), uint32_t(position));
        else
            t.pad(slot);
    }
    t.sort(count, width);
    for (int slot = int(threadIdx.x); slot < count; slot += THREADS) {
        const int rank = slot & (width - 1);
        if (rank >= job.p.kept)
            continue;
        short_locate(&job.starts, first + (slot >> shift), offsets);
        line_deliver(&job, offsets, rank, t.keys[slot], t.positions[slot]);
    }
}

/* Which elements of each line a launch goes through, and where it leaves the best. */
struct selection {
    const uint32_t *given; /* `length` positions for each line; or NULL for the line itself */
    int64_t length, segments;
    uint32_t *found; /* the positions kept for each segment; or NULL to write the outputs */
};

/* A block adds to its tile whatever does not lose to the last key kept so far, and sorts the tile
 * when another step might overfill it. That soon becomes rare. */
__global__ void select_first(const __grid_constant__ line_job job, selection s) {
    constexpr int STEP = LINE_TILE / 2, BATCH = STEP / THREADS;
    __shared__ tile t;
    __shared__ int filled;
    const int kept = int(job.p.kept), thread = int(threadIdx.x);
    const int64_t line = blockIdx.x / s.segments, segment = blockIdx.x % s.segments;
    const uint32_t end = uint32_t(even_cut(s.length, s.segments, segment + 1));
    const uint32_t *given = s.given ? s.given + line * s.length : nullptr;
    int64_t offsets[SHORT_OPERANDS];
    short_locate(&job.starts, line, offsets);
    uint64_t last_key = UINT64_MAX;
    uint32_t last_position = UINT32_MAX;
    if (thread == 0)
        filled = 0;
    __syncthreads();
    for (uint32_t at = uint32_t(even_cut(s.length, s.segments, segment)); at < end; at += STEP) {
        uint64_t keys[BATCH];
        uint32_t positions[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const uint32_t i = uint32_t(min64(at + k * THREADS + thread, end - 1));
            positions[k] = given ? given[i] : i;
            keys[k] = key_at(job, offsets, positions[k]);
        }
        bool is_crowded = end - at <= STEP;
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if ((keys[k] < last_key || (keys[k] == last_key && positions[k] < last_position)) &&
                at + k * THREADS + thread < end) {
                const int slot = atomicAdd(&filled, 1);
                t.put(slot, keys[k], positions[k]);
                is_crowded |= slot + 1 >= STEP;
            }
        if (!__syncthreads_or(is_crowded))
            continue;
        const int count = filled, width = count > 1 ? 1 << (32 - __clz(count - 1)) : 1;
        for (int slot = count + thread; slot < width; slot += THREADS)
            t.pad(slot);
        __syncthreads();
        if (thread == 0)
            filled = kept;
        t.sort(width, width);
        last_key = t.keys[kept - 1];
        last_position = t.positions[kept - 1];
    }
    for (int rank = thread; rank < kept; rank += THREADS)
        if (s.found)
            s.found[int64_t(blockIdx.x) * kept + rank] = t.positions[rank];
        else
            line_deliver(&job, offsets, rank, t.keys[rank], t.positions[rank]);
}

/* Lines too few to fill the GPU are cut into segments, whose winners meet in a second launch. */
cleave_status select(const cleave_call *call, const line_job &job, void *scratch) {
    const int64_t blocks_wanted = 4 * gpu_sm_count(call);
    const int64_t segments =
        min64(ceil_div(blocks_wanted, job.lines), job.p.length / LINE_SHORTEST_SEGMENT);
    selection last = {nullptr, job.p.length, 1, nullptr};
    if (segments > 1) {
        const selection first = {nullptr, job.p.length, segments, static_cast<uint32_t *>(scratch)};
        CLEAVE_TRY(cleave_cuda_launch(call, select_first, dim3(unsigned(job.lines * segments)),
                                      dim3(THREADS), job, first));
        last = {first.found, segments * job.p.kept, 1, nullptr};
    }
    return cleave_cuda_launch(call, select_first, dim3(unsigned(job.lines)), dim3(THREADS), job,
                              last);
}

/* A tag is an element's line, above `shift` bits of its position. */
__global__ void make_pairs(const __grid_constant__ line_job job, int shift, uint64_t *keys,
                           uint64_t *tags) {
    CLEAVE_CUDA_EACH (i, job.lines * job.p.length) {
        const int64_t line = i / job.p.length, position = i - line * job.p.length;
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&job.starts, line, offsets);
        keys[i] = key_at(job, offsets, position);
        tags[i] = uint64_t(line << shift | position);
    }
}

__global__ void deliver_pairs(const __grid_constant__ line_job job, int shift, const uint64_t *keys,
                              const uint64_t *tags) {
    CLEAVE_CUDA_EACH (i, job.lines * job.p.length) {
        const int64_t line = int64_t(tags[i] >> shift), rank = i - line * job.p.length;
        if (rank >= job.p.kept)
            continue;
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&job.starts, line, offsets);
        line_deliver(&job, offsets, rank, keys[i], int64_t(tags[i]) - (line << shift));
    }
}

/* All lines together: by key, and then stably by line. */
cleave_status sort_long_lines(const cleave_call *call, const line_job &job,
                              const cleave_buffer &scratch) {
    const int64_t count = job.lines * job.p.length, pitch = round_up(count, 8);
    const int shift = bits_for(job.p.length);
    uint64_t *arrays = static_cast<uint64_t *>(scratch.data);
    gpu_sort_job by_key = {};
    for (int i = 0; i < 2; i++) {
        by_key.keys[i] = arrays + i * pitch;
        by_key.values[i] = arrays + (2 + i) * pitch;
    }
    by_key.key_bytes = by_key.value_bytes = 8;
    by_key.count = count;
    by_key.end_bit = 8 * job.p.format.bytes;
    by_key.scratch = arrays + 4 * pitch;
    by_key.scratch_bytes = scratch.count - 32 * pitch;
    gpu_sort_job by_line = by_key;
    CLEAVE_TRY(cleave_cuda_each(call, make_pairs, count, job, shift, arrays, arrays + 2 * pitch));
    CLEAVE_TRY(gpu_sort(call, &by_key));
    for (int i = 0; i < 2; i++) {
        by_line.keys[i] = by_key.values[i];
        by_line.values[i] = by_key.keys[i];
    }
    by_line.begin_bit = shift;
    by_line.end_bit = shift + bits_for(job.lines);
    if (job.lines > 1)
        CLEAVE_TRY(gpu_sort(call, &by_line));
    return cleave_cuda_each(call, deliver_pairs, count, job, shift,
                            static_cast<const uint64_t *>(by_line.values[0]),
                            static_cast<const uint64_t *>(by_line.keys[0]));
}

__global__ void follow(const __grid_constant__ line_job job) {
    CLEAVE_CUDA_EACH (i, job.lines * job.p.kept) {
        const int64_t line = i / job.p.kept;
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&job.starts, line, offsets);
        line_follow(&job, offsets, i - line * job.p.kept);
    }
}

} // namespace

CUDA_VARIANT(sort_follow_cuda) {
    const line_job job = line_job_of(call);
    return cleave_cuda_each(call, follow, job.lines * job.p.kept, job);
}

CUDA_VARIANT(sort_lines_cuda) {
    const line_job job = line_job_of(call);
    const cleave_buffer &scratch = call->args[call->arg_count - 1];
    if (job.p.length > LINE_TILE)
        return job.p.kept <= LINE_MOST_SELECTED ? select(call, job, scratch.data)
                                                : sort_long_lines(call, job, scratch);
    const int shift = bits_for(job.p.length);
    return cleave_cuda_launch(call, sort_short_lines,
                              dim3(unsigned(ceil_div(job.lines, LINE_TILE >> shift))),
                              dim3(THREADS), job, shift);
}
