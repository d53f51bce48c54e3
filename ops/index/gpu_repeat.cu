/* Adding up counts and repeating elements on a GPU, with a warp to each strip or piece of one. */
#include "ops/index/repeat.h"
#include "ops/index/rows.cuh"

namespace {

/* Strips are cut into pieces at each multiple of this in the output, so that large counts are
 * shared among many warps. */
constexpr int64_t WINDOW = 32768;
constexpr int SCANNERS = 1024;

struct count_array {
    index_array integers;
    uint32_t length;
    bool are_booleans;

    /* BATCH counts, a warp apart. Past the end they are 0. */
    __device__ void load(uint32_t first, uint64_t (&counts)[BATCH]) const {
        uint32_t positions[BATCH];
        int64_t values[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            positions[k] = min(first + k * WARP, length - 1);
        integers.load(positions, values);
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            counts[k] = first + k * WARP >= length ? 0 : are_booleans ? values[k] != 0 : values[k];
    }
};

template <typename T>
__device__ T sum_through_lane(T value) {
#pragma unroll
    for (int step = 1; step < WARP; step *= 2) {
        const T earlier = __shfl_up_sync(ALL_LANES, value, step);
        value += lane_id() >= step ? earlier : 0;
    }
    return value;
}

__global__ void add_up_strips(count_array counts, uint64_t *sums, int64_t strips) {
    if (warp_id() >= strips)
        return;
    uint64_t sum = 0;
#pragma unroll 2
    for (uint32_t at = lane_id(); at < REPEAT_STRIP; at += BATCH * WARP) {
        uint64_t held[BATCH];
        counts.load(uint32_t(warp_id()) * REPEAT_STRIP + at, held);
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            sum += at_most_too_many(held[k]);
    }
    sum = sum_through_lane(sum);
    if (lane_id() == WARP - 1)
        sums[warp_id()] = at_most_too_many(sum);
}

/* One block turns the sums into starts. Each thread takes a run of them. */
__global__ void __launch_bounds__(SCANNERS)
    scan_strips(uint64_t *starts, uint32_t strips, uint64_t *total) {
    __shared__ uint64_t of_warp[SCANNERS / WARP];
    const uint32_t share = (strips + blockDim.x - 1) / blockDim.x;
    const uint32_t begin = min(threadIdx.x * share, strips), end = min(begin + share, strips);
    uint64_t own = 0;
#pragma unroll 8
    for (uint32_t i = begin; i < end; i++)
        own += starts[i];
    own = at_most_too_many(own);
    uint64_t start = sum_through_lane(own);
    if (lane_id() == WARP - 1)
        of_warp[threadIdx.x / WARP] = start;
    __syncthreads();
    for (unsigned w = 0; w < threadIdx.x / WARP; w++)
        start += of_warp[w];
    if (threadIdx.x == blockDim.x - 1)
        *total = at_most_too_many(start);
    start -= own;
    for (uint32_t first = begin; first < end; first += 8) {
        uint64_t sums[8];
#pragma unroll
        for (int k = 0; k < 8; k++)
            sums[k] = starts[min(first + k, end - 1)];
#pragma unroll
        for (int k = 0; k < 8; start += sums[k++])
            if (first + k < end)
                starts[first + k] = start;
    }
}

struct expansion {
    count_array counts;
    const int64_t *starts;
    int64_t strips, skipped, length, first_position;

    /* Where a strip starts in the output, or the end that is nearer. */
    __device__ int64_t start_of(int64_t strip) const {
        return strip < strips ? min64(max64(starts[strip] - skipped, 0), length) : length;
    }

    /* Pieces are numbered by their strip plus their window, which rises from each to the next. */
    __device__ int64_t strip_of(int64_t piece) const {
        int64_t low = max64(piece - length / WINDOW, 0);
        for (int64_t span = min64(piece + 1, strips) - low; span > 1; span -= span / 2) {
            const int64_t middle = low + span / 2;
            low = middle + start_of(middle) / WINDOW <= piece ? middle : low;
        }
        return low;
    }
};

/* Each lane has a value, and the place in `out` at which its copies end. Every place from `begin`
 * on then searches the lanes for its value. */
template <typename Word>
__device__ void write_copies(Word *out, int begin, int own_end, Word value) {
    const int end = __shfl_sync(ALL_LANES, own_end, WARP - 1);
    const int middle = __shfl_sync(ALL_LANES, own_end, WARP / 2 - 1);
    for (int first = begin; first < end; first += WARP) {
        const int at = first + lane_id();
        int lane = middle <= at ? WARP / 2 : 0;
#pragma unroll
        for (int step = WARP / 4; step > 0; step /= 2)
            lane += __shfl_sync(ALL_LANES, own_end, lane + step - 1) <= at ? step : 0;
        const Word copy = Word(__shfl_sync(ALL_LANES, value, lane));
        if (at < end)
            out[at] = copy;
    }
}

template <typename Word>
__global__ void expand(expansion e, Word *out, const Word *values, int64_t pieces) {
    const int64_t piece = warp_id();
    if (piece >= pieces)
        return;
    const int64_t strip = e.strip_of(piece), window = (piece - strip) * WINDOW;
    const int64_t begin = max64(e.start_of(strip), window);
    const int64_t length = min64(e.start_of(strip + 1), window + WINDOW) - begin;
    int64_t at = e.starts[strip] - e.skipped - begin;
    for (uint32_t first = uint32_t(strip) * REPEAT_STRIP + lane_id(); at < length && length > 0;
         first += BATCH * WARP) {
        uint64_t counts[BATCH];
        Word held[BATCH];
        e.counts.load(first, counts);
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            held[k] = values ? values[min(first + k * WARP, e.counts.length - 1)]
                             : Word(e.first_position + first + k * WARP);
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int64_t end = at + int64_t(sum_through_lane(counts[k]));
            write_copies(out + begin, int(min64(max64(at, 0), length)),
                         int(min64(max64(end, 0), length)), held[k]);
            at = __shfl_sync(ALL_LANES, end, WARP - 1);
        }
    }
}

const repeat_params &params_of(const cleave_call *call) {
    return *static_cast<const repeat_params *>(call->params);
}

count_array counts_of(const cleave_call *call) {
    index_params integers = {};
    integers.index_type = params_of(call).count_type;
    const cleave_buffer &counts = call->args[REPEAT_COUNTS];
    return {callers_indices(integers, counts), uint32_t(counts.count),
            integers.index_type == NUMBER_BOOL};
}

template <typename Word>
cleave_status expand_as(const cleave_call *call) {
    const expansion e = {counts_of(call),
                         data_of<const int64_t>(call, REPEAT_STARTS),
                         call->args[REPEAT_STARTS].count,
                         params_of(call).skipped,
                         call->args[REPEAT_OUT].count,
                         params_of(call).first_position};
    const Word *values =
        call->arg_count > REPEAT_VALUES ? data_of<const Word>(call, REPEAT_VALUES) : nullptr;
    const int64_t pieces = e.strips + e.length / WINDOW;
    return launch_warps(call, expand<Word>, pieces, e, data_of<Word>(call, REPEAT_OUT), values,
                        pieces);
}

} // namespace

CUDA_VARIANT(repeat_add_up_cuda) {
    uint64_t *starts = data_of<uint64_t>(call, REPEAT_STARTS);
    const int64_t strips = call->args[REPEAT_STARTS].count;
    CLEAVE_TRY(launch_warps(call, add_up_strips, strips, counts_of(call), starts, strips));
    return cleave_cuda_launch(call, scan_strips, dim3(1),
                              dim3(unsigned(min64(round_up(strips, WARP), SCANNERS))), starts,
                              uint32_t(strips), data_of<uint64_t>(call, REPEAT_OUT));
}

CUDA_VARIANT(repeat_expand_cuda) {
    switch (call->args[REPEAT_OUT].item_size) {
    case 1:
        return expand_as<uint8_t>(call);
    case 2:
        return expand_as<uint16_t>(call);
    case 4:
        return expand_as<uint32_t>(call);
    default:
        return expand_as<uint64_t>(call);
    }
}
