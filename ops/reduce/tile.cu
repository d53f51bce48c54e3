/* The GPU kernel that reduces tiles in shared memory. tile.h explains the terms. */
#include "ops/reduce/rules.cuh"
#include "ops/reduce/tile.h"

#include <cleave/cuda.cuh>

#include <cub/util_ptx.cuh>

namespace {

/* This many vectors in flight for each thread cover the latency of memory. */
constexpr int VECTOR_BATCH = 4;

/* The part of a run that is copied in whole vectors. */
struct __align__(16) vector_run {
    const uint4 *from;
    int to, count;
};

struct group_place {
    int outer, block, length;
};

__device__ group_place place_of(const tile_plan &p, int group) {
    if (p.blocks.divisor == 1)
        return {group, 0, p.longest};
    const int outer = int(divide(group, p.blocks)), block = group - outer * int(p.blocks.divisor);
    return {outer, block, block + 1 == int(p.blocks.divisor) ? p.last_length : p.longest};
}

/* What this thread block reduces. */
struct tile_box {
    int first_group, groups, columns;
    int64_t first_column;

    __device__ explicit tile_box(const tile_plan &p) {
        const uint32_t band = divide(blockIdx.x, p.strips);
        first_group = int(band) * p.tile_groups;
        groups = min(p.tile_groups, p.groups - first_group);
        first_column = int64_t(blockIdx.x - band * p.strips.divisor) * p.tile_columns.divisor;
        columns = int(min64(p.tile_columns.divisor, p.columns.count - first_column));
    }

    __device__ const char *address_of(const reduce_job &job, const tile_plan &p,
                                      group_place place) const {
        return p.in + place.outer * p.outer.in_stride +
               place.block * job.step.block * p.row_stride + first_column * p.item_stride;
    }
};

__device__ int misalignment(const char *address) {
    return int(uintptr_t(address) % VECTOR_BYTES);
}

/* Fewer than a vector's, all in flight at once. */
__device__ void copy_bytes(char *to, const char *from, int count) {
    char bytes[VECTOR_BYTES - 1];
#pragma unroll
    for (int i = 0; i < VECTOR_BYTES - 1; i++)
        if (i < count)
            bytes[i] = from[i];
#pragma unroll
    for (int i = 0; i < VECTOR_BYTES - 1; i++)
        if (i < count)
            to[i] = bytes[i];
}

/* Run number threadIdx.x of one pass. */
struct run_bytes {
    const char *from;
    int to, count;
};

__device__ run_bytes own_run(const reduce_job &job, const tile_plan &p, const tile_box &box,
                             int first_row) {
    const int run = int(threadIdx.x);
    const group_place place =
        place_of(p, box.first_group + (p.runs == RUN_FOR_EACH_GROUP ? run : 0));
    const char *from = box.address_of(job, p, place) + first_row * p.row_stride;
    const int to = run * p.run_pitch + misalignment(from), row_bytes = box.columns * p.item_stride;
    const int rows = max(min(place.length - first_row, p.pass_rows), 0);
    if (p.runs == RUN_FOR_EACH_ROW)
        return {from + run * p.row_stride, to, run < rows ? row_bytes : 0};
    return {from, to, (p.runs == RUN_FOR_ALL ? box.groups : 1) * rows * row_bytes};
}

/* A run is widened to whole vectors where the bytes beside it may be read, and else narrowed. */
__device__ vector_run vectors_of(const tile_plan &p, run_bytes run) {
    int begin = -misalignment(run.from);
    int end = run.count + (-misalignment(run.from + run.count) & (VECTOR_BYTES - 1));
    const bool is_dense = p.dense_begin != nullptr;
    if (begin < 0 && !(is_dense && run.from + begin >= p.dense_begin))
        begin += VECTOR_BYTES;
    if (end > run.count && !(is_dense && run.from + end <= p.dense_end))
        end -= VECTOR_BYTES;
    return {reinterpret_cast<const uint4 *>(run.from + begin), run.to + begin,
            run.count > 0 ? max(end - begin, 0) / VECTOR_BYTES : 0};
}

__device__ void copy_ends(char *tile, run_bytes run, vector_run vectors) {
    const int head = min(vectors.to - run.to, run.count);
    const int tail = vectors.to - run.to + vectors.count * VECTOR_BYTES;
#pragma unroll 1
    for (int end = 0; end < 2; end++) {
        const int at = end == 0 ? 0 : max(tail, 0), count = end == 0 ? head : run.count - at;
        if (count > 0)
            copy_bytes(tile + run.to + at, run.from + at, count);
    }
}

/* Waits until the last pass has been reduced, and then until this one is in the tile. */
__device__ void copy_pass(const reduce_job &job, const tile_plan &p, const tile_box &box,
                          int first_row, char *tile) {
    __shared__ vector_run table[TILE_THREADS];
    const int runs = p.runs == RUN_FOR_EACH_ROW ? p.pass_rows
                     : p.runs == RUN_FOR_ALL    ? 1
                                                : box.groups;
    run_bytes own = {};
    if (int(threadIdx.x) < runs) {
        own = own_run(job, p, box, first_row);
        table[threadIdx.x] = vectors_of(p, own);
    }
    __syncthreads();
    const int total = runs * int(p.run_vectors.divisor);
    for (int first = int(threadIdx.x); first < total; first += VECTOR_BATCH * TILE_THREADS) {
        uint4 vectors[VECTOR_BATCH];
        int to[VECTOR_BATCH];
#pragma unroll
        for (int k = 0; k < VECTOR_BATCH; k++) {
            const int i = first + k * TILE_THREADS;
            const int run = min(int(divide(i, p.run_vectors)), runs - 1);
            const int vector = i - run * int(p.run_vectors.divisor);
            const vector_run r = table[run];
            to[k] = vector < r.count ? r.to + vector * VECTOR_BYTES : -1;
            if (to[k] >= 0)
                vectors[k] = __ldg(r.from + vector);
        }
#pragma unroll
        for (int k = 0; k < VECTOR_BATCH; k++)
            if (to[k] >= 0)
                *reinterpret_cast<uint4 *>(tile + to[k]) = vectors[k];
    }
    if (own.count > 0)
        copy_ends(tile, own, table[threadIdx.x]);
    __syncthreads();
}

template <typename T>
__device__ T shuffle_down(T value, int offset) {
    return cub::ShuffleDown<LANES>(value, offset, LANES - 1, 0xFFFFFFFFu);
}

/* One pass over one slot, as one of the threads that share it sees it. */
struct slot_pass {
    const char *first; /* the slot's first element in this pass */
    int first_row, rows;
    int thread, threads;
};

/* Thread t of T holds lanes t, t + T, ..., so the tree of job.h starts in its own registers. */
template <typename Rule>
struct lanes_in_order {
    Rule lanes[LANES_PER_THREAD];

    __device__ void start() {
#pragma unroll
        for (Rule &lane : lanes)
            lane.start(0);
    }

    template <typename Reader>
    __device__ void take(const reduce_job &job, const tile_plan &p, slot_pass s) {
        using element = typename Reader::element;
        const char *from = s.first + s.thread * p.row_pitch;
        const int step = s.threads * p.row_pitch;
        int left = (s.rows - s.thread + s.threads - 1) >> p.slot_shift;
#pragma unroll 1
        for (; left >= LANES_PER_THREAD; left -= LANES_PER_THREAD)
#pragma unroll
            for (int k = 0; k < LANES_PER_THREAD; k++, from += step)
                lanes[k].template take<Reader>(job, *reinterpret_cast<const element *>(from), 0);
#pragma unroll
        for (int k = 0; k < LANES_PER_THREAD - 1; k++, from += step) {
            if (k >= left)
                break;
            lanes[k].template take<Reader>(job, *reinterpret_cast<const element *>(from), 0);
        }
    }

    /* An empty lane changes no bit of a real product, nor of a sum, whose lanes are never -0. */
    __device__ Rule finish(int length, int thread, int threads) {
        constexpr bool joins_empty = !std::is_same_v<Rule, fold_rule<wide_complex, true>>;
#pragma unroll
        for (int half = LANES_PER_THREAD / 2; half > 0; half /= 2)
#pragma unroll
            for (int k = 0; k < half; k++)
                if (joins_empty || thread + (k + half) * threads < length)
                    lanes[k].join(lanes[k + half]);
#pragma unroll 1
        for (int half = threads / 2; half > 0; half /= 2)
            if (Rule other = shuffle_down(lanes[0], half); joins_empty || thread + half < length)
                lanes[0].join(other);
        return lanes[0];
    }
};

/* An extreme goes with its own bits, since the tile that held it may be gone at the end. */
template <typename Rule>
struct bits_of_winner {};
template <typename Key>
struct bits_of_winner<locate_rule<Key>> {
    Key winner;
};

template <typename Rule>
struct lanes_in_any_order : bits_of_winner<Rule> {
    Rule rule;

    __device__ void start() {
        rule.start(INT32_MAX);
    }

    template <typename Reader>
    __device__ void take_words(const reduce_job &job, slot_pass s) {
        using element = typename Reader::element;
        constexpr int per_word = 4 / sizeof(element);
#pragma unroll 1
        for (int row = s.thread * per_word; row < s.rows; row += s.threads * per_word) {
            const uint32_t word =
                *reinterpret_cast<const uint32_t *>(s.first + row * int(sizeof(element)));
#pragma unroll
            for (int k = 0; k < per_word; k++)
                rule.template take<Reader>(job, element(word >> 8 * sizeof(element) * k),
                                           s.first_row + row + k);
        }
    }

    template <typename Reader>
    __device__ void take_elements(const reduce_job &job, const tile_plan &p, slot_pass s) {
        using element = typename Reader::element;
        constexpr int batch = sizeof(element) < 4 ? 4 : 1;
        const char *from = s.first + s.thread * p.row_pitch;
        const int step = s.threads * p.row_pitch, end = s.first_row + s.rows;
        int row = s.first_row + s.thread;
#pragma unroll 1
        while (batch > 1 && row + (batch - 1) * s.threads < end)
#pragma unroll
            for (int k = 0; k < batch; k++, row += s.threads, from += step)
                rule.template take<Reader>(job, *reinterpret_cast<const element *>(from), row);
#pragma unroll 1
        for (; row < end; row += s.threads, from += step)
            rule.template take<Reader>(job, *reinterpret_cast<const element *>(from), row);
    }

    template <typename Reader>
    __device__ void take(const reduce_job &job, const tile_plan &p, slot_pass s) {
        using element = typename Reader::element;
        if constexpr (sizeof(element) >= 4)
            take_elements<Reader>(job, p, s);
        else if (p.in_words && p.item_stride == sizeof(element))
            take_words<Reader>(job, s);
        else
            take_elements<Reader>(job, p, s);
        if constexpr (locates<Rule>) {
            /* If no key is below the largest, the slot's first element wins. */
            if (s.thread == 0 && rule.first == INT32_MAX && s.rows > 0)
                rule.first = 0;
            if (const unsigned row = rule.first - s.first_row; row < unsigned(s.rows)) {
                const element x = *reinterpret_cast<const element *>(s.first + row * p.row_pitch);
                memcpy(&this->winner, &x, sizeof x);
            }
        }
    }

    __device__ Rule finish(int, int, int threads) {
#pragma unroll 1
        for (int half = threads / 2; half > 0; half /= 2) {
            const lanes_in_any_order other = shuffle_down(*this, half);
            if constexpr (!locates<Rule>)
                rule.join(other.rule);
            else if (rule.loses_to(other.rule))
                *this = other;
        }
        return rule;
    }
};

template <typename Element, typename Lanes>
__device__ void store_winner(const reduce_job &job, const tile_plan &p, const tile_box &box,
                             group_place place, int column, const Lanes &lanes, char *to) {
    const reduce_step &step = job.step;
    if (!gives_index(step.op) || !step.is_last) {
        Element x;
        memcpy(&x, &lanes.winner, sizeof x);
        *reinterpret_cast<Element *>(to) = x;
    }
    if (!gives_index(step.op))
        return;
    const int64_t offset = index_offset(sizeof(Element)), row = lanes.rule.first;
    int64_t *index = reinterpret_cast<int64_t *>(step.is_last ? to : to + offset);
    if (step.is_first)
        *index = step.first_index + place.outer * p.outer.index_stride +
                 (box.first_column + column) * p.columns.index_stride + place.block * step.block +
                 row;
    else
        *index = *reinterpret_cast<const int64_t *>(box.address_of(job, p, place) + offset +
                                                    row * p.row_stride + column * p.item_stride);
}

template <typename Reader, typename Lanes>
__device__ void reduce_pass(const reduce_job &job, const tile_plan &p, const tile_box &box,
                            int first_row, const char *tile, Lanes &lanes) {
    const int threads = 1 << p.slot_shift, thread = int(threadIdx.x) & (threads - 1);
    const int width = int(p.tile_columns.divisor), slots = (box.groups - 1) * width + box.columns;
    const group_place origin = place_of(p, box.first_group);
    const int skew = p.runs == RUN_FOR_EACH_GROUP ? int(p.outer.in_stride) : 0;
    const int origin_skew = misalignment(box.address_of(job, p, origin)) - origin.outer * skew;
    char *const out = job.out + box.first_column * p.columns.out_stride;
    /* A warp stays together for its shuffles. Threads past the last slot repeat that one. */
#pragma unroll 1
    for (int first = int(threadIdx.x / LANES * LANES) >> p.slot_shift; first < slots;
         first += TILE_THREADS >> p.slot_shift) {
        const int slot = min(first + (int(threadIdx.x % LANES) >> p.slot_shift), slots - 1);
        const int group = int(divide(slot, p.tile_columns)), column = slot - group * width;
        const group_place place = place_of(p, box.first_group + group);
        const int at = group * p.group_pitch + column * p.item_stride +
                       ((origin_skew + place.outer * skew) & (VECTOR_BYTES - 1));
        if (first_row == 0)
            lanes.start();
        lanes.template take<Reader>(job, p,
                                    {tile + at, first_row,
                                     max(min(place.length - first_row, p.pass_rows), 0), thread,
                                     threads});
        if (first_row + p.pass_rows < p.longest)
            continue;
        const auto rule = lanes.finish(place.length, thread, threads);
        char *to = out + int64_t(place.outer) * int(p.outer.out_stride) +
                   int64_t(place.block) * int(job.out_block_stride) +
                   int64_t(column) * int(p.columns.out_stride);
        if (thread != 0)
            continue;
        if constexpr (locates<std::remove_const_t<decltype(rule)>>)
            store_winner<typename Reader::element>(job, p, box, place, column, lanes, to);
        else
            rule.store(job.step, to);
    }
}

template <typename Rule>
__global__ void __launch_bounds__(TILE_THREADS)
    reduce_tile(const __grid_constant__ reduce_job job, const __grid_constant__ tile_plan p) {
    extern __shared__ uint4 vectors[];
    char *tile = reinterpret_cast<char *>(vectors);
    const tile_box box(p);
    std::conditional_t<Rule::is_ordered, lanes_in_order<Rule>, lanes_in_any_order<Rule>> lanes = {};
    for (int first_row = 0; first_row < p.longest; first_row += p.pass_rows) {
        copy_pass(job, p, box, first_row, tile);
        Rule::with_reader(job, [&](auto reader) {
            reduce_pass<decltype(reader)>(job, p, box, first_row, tile, lanes);
        });
    }
}

} // namespace

cleave_status reduce_tiles_cuda(const cleave_call *call, const reduce_job &job,
                                const tile_plan &plan) {
    return with_rule(job, [&](auto rule) {
        return cleave_cuda_launch_shared(call, reduce_tile<decltype(rule)>, dim3(plan.tiles),
                                         dim3(TILE_THREADS), size_t(plan.bytes), job, plan);
    });
}
