/* Scatter-add of entries that are sorted by row. Each run of equal rows is added up in a register,
 * in order, by the thread at its head. */
#include "ops/index/rows.cuh"

namespace {

/* Loads in flight for one chain of additions, in each lane. */
constexpr int AHEAD = 8;
/* In rows of this many elements, lanes that go alone still read whole sectors together. */
constexpr uint32_t WIDE_ROW = 8;

template <typename T, number_type Type>
struct adder {
    static __device__ T add(T sum, T term) {
        element_add(Type, &sum, &term);
        return sum;
    }

    static __device__ T add_alone(T sum, const T *terms, uint32_t count, uint32_t stride) {
        for (; count >= AHEAD; count -= AHEAD) {
            T held[AHEAD];
#pragma unroll
            for (int k = 0; k < AHEAD; k++, terms += stride)
                held[k] = *terms;
#pragma unroll
            for (int k = 0; k < AHEAD; k++)
                sum = add(sum, held[k]);
        }
#pragma unroll 1
        for (; count > 0; count--, terms += stride)
            sum = add(sum, *terms);
        return sum;
    }

    /* The warp shares the loads of one chain, and every lane makes all its additions. */
    static __device__ T add_together(T sum, const T *terms, uint32_t count, uint32_t stride) {
        for (uint32_t first = 0; first < count; first += AHEAD * WARP) {
            T held[AHEAD];
#pragma unroll
            for (int k = 0; k < AHEAD; k++)
                held[k] = terms[uint64_t(min(first + k * WARP + lane_id(), count - 1)) * stride];
#pragma unroll
            for (int k = 0; k < AHEAD; k++) {
                const int lanes = min(int(count - first) - k * WARP, WARP);
#pragma unroll 4
                for (int lane = 0; lane < lanes; lane++)
                    sum = add(sum, T(__shfl_sync(ALL_LANES, held[k], lane)));
            }
        }
        return sum;
    }

    /* Each lane adds `count` terms of its own to its sum. The whole warp must call this. */
    static __device__ T add_chains(T sum, const T *terms, uint32_t count, uint32_t stride) {
        const bool wants_help = count > WARP && stride < WIDE_ROW;
        if (!wants_help)
            sum = add_alone(sum, terms, count, stride);
        for (unsigned rest = __ballot_sync(ALL_LANES, wants_help); rest != 0; rest &= rest - 1) {
            const int lane = __ffs(int(rest)) - 1;
            const T total = add_together(
                T(__shfl_sync(ALL_LANES, sum, lane)),
                reinterpret_cast<const T *>(__shfl_sync(ALL_LANES, uintptr_t(terms), lane)),
                __shfl_sync(ALL_LANES, count, lane), stride);
            sum = lane == lane_id() ? total : sum;
        }
        return sum;
    }
};

/* Doubles its step and then halves it, so that a short run takes few loads. */
__device__ uint32_t end_of_run(const sorted_segment &s, uint32_t head) {
    const uint32_t offset = s.offsets[head];
    uint32_t last = head, step = 1;
    for (; step < s.count - last && s.offsets[last + step] == offset; step *= 2)
        last += step;
    for (step /= 2; step > 0; step /= 2)
        if (step < s.count - last && s.offsets[last + step] == offset)
            last += step;
    return last + 1;
}

__device__ word_cursor own_element(uint32_t columns) {
    return word_cursor(int64_t(blockIdx.x) * BLOCK + threadIdx.x, columns);
}

/* Sums the windows that lie within one run, so that a long run is shared among many warps. */
template <typename T, number_type Type>
__global__ void __launch_bounds__(BLOCK) sum_windows(sorted_segment s, uint32_t columns, T *sums) {
    const word_cursor at = own_element(columns);
    const uint64_t first = uint64_t(at.row) * FOLD_WINDOW;
    const bool is_one_run =
        at.row < s.count / FOLD_WINDOW && s.offsets[first] == s.offsets[first + FOLD_WINDOW - 1];
    const T sum = adder<T, Type>::add_chains(
        T(0), static_cast<const T *>(s.values) + first * columns + at.word,
        is_one_run ? FOLD_WINDOW : 0, columns);
    if (is_one_run)
        sums[uint64_t(at.row) * columns + at.word] = sum;
}

template <typename T, number_type Type>
__global__ void __launch_bounds__(BLOCK)
    fold_runs(sorted_segment s, uint32_t columns, const T *window_sums) {
    const word_cursor at = own_element(columns);
    const uint32_t row = at.row < s.count ? s.offsets[at.row] - s.first_offset : s.rows;
    const bool is_head =
        row < s.rows && (at.row == 0 || s.offsets[at.row - 1] != s.offsets[at.row]);
    T *target = static_cast<T *>(s.data) + uint64_t(row) * columns + at.word;
    T sum = is_head ? *target : T(0);
    const uint32_t end = is_head ? end_of_run(s, at.row) : at.row;
    /* A run is taken in pieces: entries up to a whole window, the windows' sums, and the rest. */
    for (uint32_t next = at.row; __any_sync(ALL_LANES, next < end);) {
        const uint32_t window = next / FOLD_WINDOW, within = next % FOLD_WINDOW;
        const bool has_windows = window_sums && end - next >= FOLD_WINDOW;
        const bool takes_sums = has_windows && within == 0;
        const uint32_t count = takes_sums    ? (end - next) / FOLD_WINDOW
                               : has_windows ? FOLD_WINDOW - within
                                             : end - next;
        const T *terms = takes_sums ? window_sums + uint64_t(window) * columns
                                    : static_cast<const T *>(s.values) + uint64_t(next) * columns;
        sum = adder<T, Type>::add_chains(sum, terms + at.word, count, columns);
        next += takes_sums ? count * FOLD_WINDOW : count;
    }
    if (is_head)
        *target = sum;
}

template <typename T, number_type Type>
cleave_status fold_as(const cleave_call *call, const sorted_segment &s, void *window_sums) {
    const int64_t columns = static_cast<const index_params *>(call->params)->row_bytes / sizeof(T);
    const auto grid = [&](int64_t rows) { return dim3(unsigned(ceil_div(rows * columns, BLOCK))); };
    if constexpr (Type < NUMBER_FLOAT16)
        CLEAVE_TRY(cleave_cuda_launch(call, sum_windows<T, Type>,
                                      grid(window_sums ? s.count / FOLD_WINDOW : 0), dim3(BLOCK), s,
                                      uint32_t(columns), static_cast<T *>(window_sums)));
    return cleave_cuda_launch(call, fold_runs<T, Type>, grid(s.count), dim3(BLOCK), s,
                              uint32_t(columns), static_cast<const T *>(window_sums));
}

} // namespace

/* Signed integers add as unsigned ones do, and a complex number is two columns. */
cleave_status fold_segment(const cleave_call *call, const sorted_segment &s, void *window_sums) {
    switch (static_cast<const index_params *>(call->params)->added_type) {
    case NUMBER_BOOL:
        return fold_as<uint8_t, NUMBER_BOOL>(call, s, window_sums);
    case NUMBER_INT8:
    case NUMBER_UINT8:
        return fold_as<uint8_t, NUMBER_UINT8>(call, s, window_sums);
    case NUMBER_INT16:
    case NUMBER_UINT16:
        return fold_as<uint16_t, NUMBER_UINT16>(call, s, window_sums);
    case NUMBER_INT32:
    case NUMBER_UINT32:
        return fold_as<uint32_t, NUMBER_UINT32>(call, s, window_sums);
    case NUMBER_INT64:
    case NUMBER_UINT64:
        return fold_as<uint64_t, NUMBER_UINT64>(call, s, window_sums);
    case NUMBER_FLOAT16:
        return fold_as<uint16_t, NUMBER_FLOAT16>(call, s, nullptr);
    case NUMBER_BFLOAT16:
        return fold_as<uint16_t, NUMBER_BFLOAT16>(call, s, nullptr);
    case NUMBER_FLOAT32:
    case NUMBER_COMPLEX64:
        return fold_as<float, NUMBER_FLOAT32>(call, s, nullptr);
    default:
        return fold_as<double, NUMBER_FLOAT64>(call, s, nullptr);
    }
}
