/* The GPU kernel that reduces tiles in shared memory. tile.h explains the terms. */
#include "ops/base/gpu.cuh"
#include "ops/reduce/rules.cuh"
#include "ops/reduce/tile_copy.cuh"
#include "ops/reduce/words.cuh"

#include <cleave/cuda.cuh>

#include <cub/util_ptx.cuh>

namespace {

template <typename Rule>
__device__ Rule shuffle_down(Rule rule, int offset) {
    return cub::ShuffleDown<LANES>(rule, offset, LANES - 1, ALL_LANES);
}

/* One pass over one slot, as one of the threads that share it sees it. */
struct slot_pass {
    const char *first; /* the slot's first element in this pass */
    int first_row, rows;
    int thread, threads;

    template <typename Reader>
    __device__ typename Reader::element at(int offset) const {
        return *reinterpret_cast<const typename Reader::element *>(first + offset);
    }
};

/* Thread t of T holds lanes t, t + T, ..., so the tree of job.h starts in its own registers. */
template <typename Rule>
struct lanes_in_order {
    Rule lanes[LANES_PER_THREAD];

    __device__ void start(int) {
#pragma unroll
        for (Rule &lane : lanes)
            lane.start(0);
    }

    template <typename Reader>
    __device__ void take(const reduce_job &job, const tile_plan &p, slot_pass s) {
        const int step = s.threads * p.row_pitch;
        int left = (s.rows - s.thread + s.threads - 1) >> p.slot_shift;
        s.first += s.thread * p.row_pitch;
#pragma unroll 1
        for (; left >= LANES_PER_THREAD; left -= LANES_PER_THREAD)
#pragma unroll
            for (int k = 0; k < LANES_PER_THREAD; k++, s.first += step)
                lanes[k].template take<Reader>(job, s.at<Reader>(0), 0);
#pragma unroll
        for (int k = 0; k < LANES_PER_THREAD - 1 && k < left; k++, s.first += step)
            lanes[k].template take<Reader>(job, s.at<Reader>(0), 0);
    }

    __device__ Rule join(int length, int thread, int threads) {
#pragma unroll
        for (int half = LANES_PER_THREAD / 2; half > 0; half /= 2)
#pragma unroll
            for (int k = 0; k < half; k++)
                if (joins_empty<Rule> || thread + (k + half) * threads < length)
                    lanes[k].join(lanes[k + half]);
#pragma unroll 1
        for (int half = threads >> 1; half > 0; half >>= 1)
            if (Rule other = shuffle_down(lanes[0], half);
                joins_empty<Rule> || thread + half < length)
                lanes[0].join(other);
        return lanes[0];
    }
};

template <typename Rule>
struct lanes_in_any_order {
    Rule rule;

    __device__ void start(int thread) {
        rule.start(thread);
    }

    /* Calls take(offset, row) for rows `row`, `row + rows_step`, ... of the pass. */
    template <typename Take>
    static __device__ void each_row(slot_pass s, int row, int rows_step, int pitch, Take take) {
        constexpr int batch = 8;
        int offset = row * pitch;
        const int end = s.first_row + s.rows, step = rows_step * pitch;
        row += s.first_row;
#pragma unroll 1
        while (row + (batch - 1) * rows_step < end)
#pragma unroll
            for (int k = 0; k < batch; k++, row += rows_step, offset += step)
                take(offset, row);
#pragma unroll 1
        for (; row < end; row += rows_step, offset += step)
            take(offset, row);
    }

    template <typename Reader>
    __device__ void take(const reduce_job &job, const tile_plan &p, slot_pass s) {
        constexpr int size = sizeof(typename Reader::element);
        if constexpr (size < 4)
            if (p.in_words)
                return each_row(s, s.thread * (4 / size), s.threads * (4 / size), size,
                                [&](int offset, int row) {
                                    take_word<Reader>(
                                        rule, job,
                                        *reinterpret_cast<const uint32_t *>(s.first + offset), row);
                                });
        each_row(s, s.thread, s.threads, p.row_pitch, [&](int offset, int row) {
            rule.template take<Reader>(job, s.at<Reader>(offset), row);
        });
    }

    /* Only the slot's first thread gets its value. The others take in the next slot's threads, so
     * nothing of this may be kept for the next pass. */
    __device__ Rule join(int, int, int threads) const {
        Rule joined = rule;
#pragma unroll 1
        for (int half = threads >> 1; half > 0; half >>= 1)
            joined.join(shuffle_down(joined, half));
        return joined;
    }
};

/* A thread's slot in the first round. */
struct slot {
    int offset, length; /* in the tile */
    int reach;          /* how far along the rounds' axis the thread has slots */
    char *out;
    /* For argmin and argmax: the index of its first element or, at later levels, that index's
     * address. */
    int64_t index;

    __device__ slot(const reduce_job &job, const tile_plan &p, const tile_box &box) {
        const int number = int(threadIdx.x) >> p.slot_shift;
        const int group = int(divide(number, p.tile_columns));
        const int in_tile = number - group * int(p.tile_columns.divisor);
        const int64_t column = box.first_column + in_tile;
        const group_place place = place_of(p, box.first_group + group);
        const char *in = box.address_of(job, p, place);
        const char *run = p.runs == RUN_FOR_ALL ? in - group * p.group_pitch : in;
        offset = group * p.group_pitch + in_tile * p.item_stride + misalignment(run);
        length = place.length;
        if (p.runs == RUN_FOR_EACH_ROW)
            reach = group == 0 ? box.columns - in_tile : 0;
        else
            reach = group < p.round_length ? box.groups - group : 0;
        out = job.out + place.outer * p.outer.out_stride + place.block * job.out_block_stride +
              column * p.columns.out_stride;
        index = job.step.is_first
                    ? job.step.first_index + place.outer * p.outer.index_stride +
                          column * p.columns.index_stride +
                          place.block * job.step.block * job.index_step
                    : int64_t(in + in_tile * p.item_stride + index_offset(job.item_size));
    }
};

template <typename Element>
__device__ void store_winner(const reduce_job &job, const tile_plan &p, const slot &own, int along,
                             int row, Element winner, char *to) {
    const reduce_step &step = job.step;
    if (!gives_index(step.op)) {
        *reinterpret_cast<Element *>(to) = winner;
        return;
    }
    const int64_t index =
        step.is_first ? own.index + along * p.round_axis.index_stride + row * job.index_step
                      : __ldg(reinterpret_cast<const int64_t *>(
                            own.index + along * p.round_axis.in_stride + row * p.row_stride));
    if (!step.is_last)
        *reinterpret_cast<Element *>(to) = winner;
    *reinterpret_cast<int64_t *>(step.is_last ? to : to + index_offset(sizeof winner)) = index;
}

/* What a thread carries from pass to pass. An extreme's own bits are noted while its pass is still
 * in the tile. */
template <typename Rule>
struct thread_state {
    std::conditional_t<Rule::is_ordered, lanes_in_order<Rule>, lanes_in_any_order<Rule>> lanes;
    complex128 winner;
};

template <typename Reader, typename Rule>
__device__ void reduce_pass(const reduce_job &job, const tile_plan &p, const slot &own, int extent,
                            int first_row, const char *tile, thread_state<Rule> &state) {
    using element = typename Reader::element;
    const int threads = 1 << p.slot_shift, thread = int(threadIdx.x) & (threads - 1);
    const int rows = max(min(own.length - first_row, p.pass_rows), 0);
    const bool is_last_pass = first_row + p.pass_rows >= p.longest;
    const int stores_within = thread == 0 && is_last_pass ? own.reach : 0;
    const char *first = tile + own.offset;
    char *out = own.out;
    element winner;
    memcpy(&winner, &state.winner, sizeof winner);
    /* Every thread goes through every round, since a warp shuffles together. */
#pragma unroll 1
    for (int along = 0;; along += p.round_length) {
        const slot_pass s = {first, first_row, along < own.reach ? rows : 0, thread, threads};
        state.lanes.template take<Reader>(job, p, s);
        if constexpr (Rule::locates) {
            const int row = state.lanes.join(own.length, thread, threads).position();
            if (unsigned(row - first_row) < unsigned(s.rows))
                winner = s.at<Reader>((row - first_row) * p.row_pitch);
            if (along < stores_within)
                store_winner(job, p, own, along, row, winner, out);
        } else if (is_last_pass) {
            const Rule rule = state.lanes.join(own.length, thread, threads);
            if (along < stores_within)
                rule.store(job.step, out);
        }
        if (along + p.round_length >= extent)
            break;
        state.lanes.start(thread);
        first += p.round_length * p.round_pitch;
        out += p.round_length * p.round_axis.out_stride;
    }
    if constexpr (Rule::locates)
        memcpy(&state.winner, &winner, sizeof winner);
}

/* Short slots cost less than the loops around them, so a thread takes several rounds at once. */
template <typename Reader, typename Rule>
__device__ void locate_in_short_slots(const reduce_job &job, const tile_plan &p, const slot &own,
                                      const char *tile) {
    using element = typename Reader::element;
    constexpr int together = 4, size = sizeof(element);
    const char *next = tile + own.offset;
    char *out = own.out;
#pragma unroll 1
    for (int along = 0; along < own.reach; along += together * p.round_length) {
        Rule rules[together];
        const char *firsts[together]; /* a round beyond the thread's reach repeats its first */
#pragma unroll
        for (int k = 0; k < together; k++, next += p.round_length * p.round_pitch) {
            rules[k].start(0);
            firsts[k] = along + k * p.round_length < own.reach ? next : tile + own.offset;
        }
        const auto at = [&](int k, int row) {
            return *reinterpret_cast<const element *>(firsts[k] + row * p.row_pitch);
        };
        if (p.in_words) {
#pragma unroll 1
            for (int row = 0; row < p.longest; row += 4 / size)
#pragma unroll
                for (int k = 0; k < together; k++)
                    take_word<Reader>(rules[k], job,
                                      *reinterpret_cast<const uint32_t *>(firsts[k] + row * size),
                                      row);
        } else {
#pragma unroll 2
            for (int row = 0; row < p.longest; row++)
#pragma unroll
                for (int k = 0; k < together; k++)
                    rules[k].template take<Reader>(job, at(k, row), row);
        }
#pragma unroll
        for (int k = 0; k < together && along + k * p.round_length < own.reach; k++) {
            const int row = rules[k].position();
            store_winner(job, p, own, along + k * p.round_length, row, at(k, row), out);
            out += p.round_length * p.round_axis.out_stride;
        }
    }
}

/* What `lane` holds in the tree of job.h once it has taken in lane `lane + width`, for a slot in
 * which no lane has two elements. */
template <typename Reader, typename Rule, int lane, int width>
__device__ Rule fold_tree(const reduce_job &job, const tile_plan &p, const char *first) {
    Rule rule;
    if constexpr (width == LANES) {
        rule.start(lane);
        rule.template take<Reader>(
            job, *reinterpret_cast<const typename Reader::element *>(first + lane * p.row_pitch),
            lane);
    } else {
        rule = fold_tree<Reader, Rule, lane, 2 * width>(job, p, first);
        if (lane + width < p.longest)
            rule.join(fold_tree<Reader, Rule, lane + width, 2 * width>(job, p, first));
    }
    return rule;
}

template <typename Reader, typename Rule>
__device__ void fold_short_slots(const reduce_job &job, const tile_plan &p, const slot &own,
                                 const char *tile) {
    const char *first = tile + own.offset;
    char *out = own.out;
#pragma unroll 1
    for (int along = 0; along < own.reach; along += p.round_length) {
        fold_tree<Reader, Rule, 0, 1>(job, p, first).store(job.step, out);
        first += p.round_length * p.round_pitch;
        out += p.round_length * p.round_axis.out_stride;
    }
}

template <typename Rule>
__global__ void __launch_bounds__(TILE_THREADS)
    reduce_tile(const __grid_constant__ reduce_job job, const __grid_constant__ tile_plan p) {
    extern __shared__ uint4 vectors[];
    char *tile = reinterpret_cast<char *>(vectors);
    const tile_box box(p);
    const slot own(job, p, box);
    const int extent = p.runs == RUN_FOR_EACH_ROW ? box.columns : box.groups;
    thread_state<Rule> state = {};
    state.lanes.start(int(threadIdx.x) & ((1 << p.slot_shift) - 1));
    for (int first_row = 0; first_row < p.longest; first_row += p.pass_rows) {
        copy_pass(job, p, box, first_row, tile);
        Rule::with_reader(job, [&](auto reader) {
            using Reader = decltype(reader);
            constexpr bool is_narrow = sizeof(typename Reader::element) < 4;
            if constexpr (is_narrow && Rule::locates)
                if (p.has_short_slots)
                    return locate_in_short_slots<Reader, Rule>(job, p, own, tile);
            if constexpr (is_narrow && Rule::is_ordered)
                if (p.has_short_slots)
                    return fold_short_slots<Reader, Rule>(job, p, own, tile);
            reduce_pass<Reader>(job, p, own, extent, first_row, tile, state);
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
