/* The GPU kernels of a segmented reduction, whose segments lie wholly in its input.
 *
 * A tile adds up its runs and groups without regard to segments. A thread then puts each segment
 * that ends in the tile together from those totals and from the elements at its two ends. A segment
 * that began earlier comes by the look back, so they run only as PTX. */
#include "ops/scan/survey.h"
#include "ops/scan/tile.cuh"

namespace {

__device__ offset_list offsets_of(const scan_job &job) {
    return {job.data[SCAN_OFFSETS], job.stride[SCAN_OFFSETS], job.segments + 1,
            job.step.offset_type};
}

__device__ int64_t *first_segments(const tile_plan &plan) {
    return reinterpret_cast<int64_t *>(plan.job.data[SCAN_SCRATCH] + plan.grid.first_segments);
}

/* For each tile, and for the end, the first segment that does not end before it. It also clears the
 * ticket counter and the flags. */
__global__ void find_first_segments(const __grid_constant__ tile_plan plan) {
    CLEAVE_CUDA_EACH (word, plan.grid.totals / WORD_BYTES)
        reinterpret_cast<uint64_t *>(plan.job.data[SCAN_SCRATCH])[word] = 0;
    CLEAVE_CUDA_EACH (number, plan.grid.tiles + 1) {
        const int64_t start = (plan.grid.first_tile + number)
                              << tile_length_bits(plan.job.step.tile);
        first_segments(plan)[number] =
            number == 0 ? 0
            : number == plan.grid.tiles
                ? plan.job.segments
                : max64(first_offset_from(offsets_of(plan.job), start + 1) - 1, 0);
    }
}

template <typename Rule>
__device__ void add_up(const tile<Rule> &t) {
    t.add_up_run(scan_identity(t.r));
    __syncthreads();
    if (t.thread < Rule::threads / SCAN_RADIX)
        t.set_group_total(t.thread,
                          t.add_up_runs(scan_identity(t.r), t.thread * SCAN_RADIX, SCAN_RADIX));
    __syncthreads();
}

template <typename Rule>
__device__ void take_elements(const tile<Rule> &t, int sequence, scan_state &s, int at, int stop) {
    const int first = t.slot(sequence, at);
#pragma unroll(Rule::unrolled == SCAN_RUN ? 4 : 1)
    for (int slot = first; slot < first + stop - at; slot++)
        s.level[LEVEL_OF_ELEMENTS] = scan_add(t.r, s.level[LEVEL_OF_ELEMENTS], t.element(slot));
}

template <typename Rule>
__device__ void take_runs(const tile<Rule> &t, int sequence, scan_state &s, int at, int stop) {
    const int first = sequence << t.height_bits;
#pragma unroll 1
    for (int run = first + (at >> SCAN_RADIX_BITS); run < first + (stop >> SCAN_RADIX_BITS); run++)
        s.level[LEVEL_OF_RUNS] = scan_combine(t.r, s.level[LEVEL_OF_RUNS], t.run_total(run));
}

__device__ void pass_up(scan_rule r, scan_state &s, int level) {
    s.level[level + 1] = scan_combine(r, s.level[level + 1], s.level[level]);
    s.level[level] = scan_identity(r);
}

/* Takes positions [at, end) of the tile into a state whose two lowest levels hold the identity. It
 * climbs to whole groups and down again, and closes no block. */
template <typename Rule>
__device__ void take_range(const tile<Rule> &t, int sequence, scan_state &s, int at, int end) {
    const int first_run = (at + SCAN_RUN - 1) & -SCAN_RUN, last_run = end & -SCAN_RUN;
    const int first_group = (at + SCAN_GROUP - 1) & -SCAN_GROUP, last_group = end & -SCAN_GROUP;
    if (first_run <= last_run) {
        take_elements(t, sequence, s, at, first_run);
        pass_up(t.r, s, LEVEL_OF_ELEMENTS);
        at = first_run;
        if (first_group <= last_group) {
            take_runs(t, sequence, s, at, first_group);
            pass_up(t.r, s, LEVEL_OF_RUNS);
            s.level[LEVEL_OF_GROUPS] =
                t.add_up_groups(s.level[LEVEL_OF_GROUPS],
                                ((sequence << t.height_bits) * SCAN_RUN + first_group) / SCAN_GROUP,
                                (last_group - first_group) / SCAN_GROUP);
            at = last_group;
        }
        take_runs(t, sequence, s, at, last_run);
        at = last_run;
    }
    take_elements(t, sequence, s, at, end);
}

/* Tells later tiles the state of the segment that is open at the tile's end. */
template <typename Rule>
__device__ void publish_open_segment(const tile<Rule> &t, int64_t begin) {
    if (t.thread < t.width) {
        const int length = 1 << tile_length_bits(t.plan.job.step.tile);
        scan_state s = begin < t.start ? t.state_at_start(t.thread) : state_of_nothing(t.r);
        take_range(t, t.thread, s, int(min64(max64(begin - t.start, 0), length)), length);
        state_close(t.r, &s, LEVEL_OF_GROUPS, t.start + length);
        t.publish_state(t.thread, s);
    }
    t.announce(TILE_HAS_STATE);
}

template <typename Rule>
__device__ void reduce_segments(const tile<Rule> &t, int64_t first, int count) {
    const scan_job &job = t.plan.job;
    const int sequence = t.thread & (t.width - 1), step = Rule::threads >> job.step.tile.width_bits;
    if (sequence >= t.sequences)
        return;
    char *const out = t.sequence_in(SCAN_OUT, sequence);
#pragma unroll 1
    for (int i = t.thread >> job.step.tile.width_bits; i < count; i += step) {
        const int64_t begin = offset_at(offsets_of(job), first + i) - t.start;
        const int end = int(offset_at(offsets_of(job), first + i + 1) - t.start);
        scan_state s = state_of_nothing(t.r);
        if (begin < 0)
            s = t.state_at_start(sequence);
        take_range(t, sequence, s, int(max64(begin, 0)), end);
        const scan_value v =
            begin == end ? result_of_nothing(t.r) : unscale(t.r, state_value(t.r, &s));
        char *to = out + (first + i) * job.stride[SCAN_OUT];
        with_result_type<Rule::wide>(
            job.step.out_type, [&](auto element) { element_store(t.r, element.type, to, v); });
    }
}

/* After the tiles comes a *helper* for every SEGMENTS_IN_A_TILE segments. It takes those that their
 * tile has left, which are all in the tile of its first. */
template <typename Rule>
__global__ void __launch_bounds__(Rule::threads, Rule::blocks_on_an_sm)
    reduce_tiles(const __grid_constant__ tile_plan plan) {
    __shared__ tile_memory<Rule> memory;
    const offset_list offsets = offsets_of(plan.job);
    const unsigned chains = unsigned(plan.grid.chains), block = block_number(plan, memory);
    int64_t number = block / chains, from = (number - plan.grid.tiles + 1) * SEGMENTS_IN_A_TILE;
    const bool is_helper = number >= plan.grid.tiles;
    if (is_helper)
        number =
            max64(((offset_at(offsets, from + 1) - 1) >> tile_length_bits(plan.job.step.tile)) -
                      plan.grid.first_tile,
                  0);
    const int64_t first = first_segments(plan)[number], open = first_segments(plan)[number + 1];
    const int64_t stop = min64(open, (is_helper ? from : first) + SEGMENTS_IN_A_TILE);
    from = is_helper ? max64(from, first + SEGMENTS_IN_A_TILE) : first;
    if (is_helper && from >= stop)
        return;
    const tile<Rule> t(plan, memory, block % chains, number);
    const int64_t first_begin = offset_at(offsets, first), open_begin = offset_at(offsets, open);
    const bool publishes = !is_helper && number < plan.grid.tiles - 1;
    const bool is_inside_one = open_begin < t.start;
    t.load();
    add_up(t);
    if (publishes && is_inside_one)
        t.publish_totals();
        /* A tile in which a segment begins knows its state without looking back, and tells it
         * first. */
#pragma unroll 1
    for (int turn = 0; turn < 2; turn++) {
        if (publishes && (is_inside_one ? turn == 1 && t.owes_state() : turn == 0))
            publish_open_segment(t, open_begin);
        if (turn == 0 && !is_helper && first_begin < t.start)
            t.look_back();
    }
    reduce_segments(t, from, int(stop - from));
}

} // namespace

CUDA_VARIANT(segments_cuda) {
    const tile_plan plan = plan_tiles(call);
    const int64_t helpers = (plan.job.segments - 1) / SEGMENTS_IN_A_TILE;
    CLEAVE_TRY(
        cleave_cuda_each(call, find_first_segments, plan.grid.chains * plan.grid.tiles + 1, plan));
    return with_kernel_rule(plan.job.step.rule, [&](auto rule) {
        return launch_tiles(call, reduce_tiles<decltype(rule)>, plan,
                            plan.grid.chains * (plan.grid.tiles + helpers));
    });
}
