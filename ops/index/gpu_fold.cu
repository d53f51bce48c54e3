/* Folding entries that are sorted by row. Each run of equal rows is folded in a register, in order,
 * by the thread at its head. */
#include "ops/index/rows.cuh"

#include <type_traits>

namespace {

/* In rows of this many elements, lanes that go alone still read whole sectors together. */
constexpr uint32_t WIDE_ROW = 8;

template <typename T>
constexpr bool IS_COMPLEX = std::is_class_v<T>;

/* A sum may be one long chain, whose every instruction counts, so each type has its own code. */
template <typename T, number_type Type>
struct adder {
    using element = T;
    /* Loads in flight in each lane, for a chain of its own and for one that the warp shares. */
    static constexpr int AHEAD = 8, SHARED_AHEAD = 8;
    static constexpr bool HAS_WINDOWS = Type <= NUMBER_INT64;

    __device__ T identity() const {
        return T(0);
    }

    __device__ T operator()(T total, T term) const {
        element_fold(CLEAVE_SUM, Type, &total, &term);
        return total;
    }
};

/* The other operators share their code among the types of one size, and choose as they go. */
template <typename T>
struct folder {
    using element = T;
    static constexpr int AHEAD = 2, SHARED_AHEAD = IS_COMPLEX<T> ? 2 : 8;
    static constexpr bool HAS_WINDOWS = true;
    fold_rule rule;
    T start;

    __device__ T identity() const {
        return start;
    }

    template <number_type Type>
    __device__ T fold_if_own(T total, T term) const {
        if (rule.type != Type)
            return total;
        any_element held, other;
        memcpy(&held, &total, sizeof total);
        memcpy(&other, &term, sizeof term);
        element_fold(rule.op, Type, &held, &other);
        memcpy(&total, &held, sizeof total);
        return total;
    }

    __device__ T operator()(T total, T term) const {
#define X(name, kind, size, wide)                                                                  \
    if constexpr ((size) == sizeof(T) && (NUMBER_##name >= NUMBER_COMPLEX64) == IS_COMPLEX<T>)     \
        total = fold_if_own<NUMBER_##name>(total, term);
        EACH_NUMBER_TYPE(X)
#undef X
        return total;
    }
};

template <typename T>
__device__ T from_lane(T value, int lane) {
    if constexpr (IS_COMPLEX<T>)
        return {from_lane(value.re, lane), from_lane(value.im, lane)};
    else
        return T(__shfl_sync(ALL_LANES, value, lane));
}

template <typename Fold, typename T>
__device__ T fold_alone(Fold fold, T total, const T *terms, uint32_t count, uint32_t stride) {
    for (; count >= Fold::AHEAD; count -= Fold::AHEAD) {
        T held[Fold::AHEAD];
#pragma unroll
        for (int k = 0; k < Fold::AHEAD; k++, terms += stride)
            held[k] = *terms;
#pragma unroll
        for (int k = 0; k < Fold::AHEAD; k++)
            total = fold(total, held[k]);
    }
#pragma unroll 1
    for (; count > 0; count--, terms += stride)
        total = fold(total, *terms);
    return total;
}

/* The warp shares the loads of one chain, and every lane takes all its steps. */
template <typename Fold, typename T>
__device__ T fold_together(Fold fold, T total, const T *terms, uint32_t count, uint32_t stride) {
    for (uint32_t first = 0; first < count; first += Fold::SHARED_AHEAD * WARP) {
        T held[Fold::SHARED_AHEAD];
#pragma unroll
        for (int k = 0; k < Fold::SHARED_AHEAD; k++)
            held[k] = terms[uint64_t(min(first + k * WARP + lane_id(), count - 1)) * stride];
#pragma unroll
        for (int k = 0; k < Fold::SHARED_AHEAD; k++) {
            const int lanes = min(int(count - first) - k * WARP, WARP);
#pragma unroll(Fold::AHEAD / 2)
            for (int lane = 0; lane < lanes; lane++)
                total = fold(total, from_lane(held[k], lane));
        }
    }
    return total;
}

/* Each lane folds `count` terms of its own into its total. The whole warp must call this. */
template <typename Fold, typename T>
__device__ T fold_chains(Fold fold, T total, const T *terms, uint32_t count, uint32_t stride) {
    const bool wants_help = count > WARP && stride < WIDE_ROW;
    if (!wants_help)
        total = fold_alone(fold, total, terms, count, stride);
    for (unsigned rest = __ballot_sync(ALL_LANES, wants_help); rest != 0; rest &= rest - 1) {
        const int lane = __ffs(int(rest)) - 1;
        const T helped =
            fold_together(fold, from_lane(total, lane),
                          reinterpret_cast<const T *>(from_lane(uintptr_t(terms), lane)),
                          from_lane(count, lane), stride);
        total = lane == lane_id() ? helped : total;
    }
    return total;
}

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

/* Folds the windows that lie within one run, so that a long run is shared among many warps. */
template <typename Fold, typename T>
__global__ void __launch_bounds__(BLOCK)
    fold_windows(Fold fold, sorted_segment s, uint32_t columns, T *totals) {
    const word_cursor at = own_element(columns);
    const uint64_t first = uint64_t(at.row) * FOLD_WINDOW;
    const bool is_one_run =
        at.row < s.count / FOLD_WINDOW && s.offsets[first] == s.offsets[first + FOLD_WINDOW - 1];
    const T total = fold_chains(fold, fold.identity(),
                                static_cast<const T *>(s.values) + first * columns + at.word,
                                is_one_run ? FOLD_WINDOW : 0, columns);
    if (is_one_run)
        totals[uint64_t(at.row) * columns + at.word] = total;
}

template <typename Fold, typename T>
__global__ void __launch_bounds__(BLOCK)
    fold_runs(Fold fold, sorted_segment s, uint32_t columns, const T *window_totals) {
    const word_cursor at = own_element(columns);
    const uint32_t row = at.row < s.count ? s.offsets[at.row] - s.first_offset : s.rows;
    const bool is_head =
        row < s.rows && (at.row == 0 || s.offsets[at.row - 1] != s.offsets[at.row]);
    T *target = static_cast<T *>(s.data) + uint64_t(row) * columns + at.word;
    T total = is_head && !s.is_fresh ? *target : fold.identity();
    const uint32_t end = is_head ? end_of_run(s, at.row) : at.row;
    /* A run is taken in pieces: entries up to a whole window, the windows' totals, and the rest. */
    for (uint32_t next = at.row; __any_sync(ALL_LANES, next < end);) {
        const uint32_t window = next / FOLD_WINDOW, within = next % FOLD_WINDOW;
        const bool has_windows = window_totals && end - next >= FOLD_WINDOW;
        const bool takes_totals = has_windows && within == 0;
        const uint32_t count = takes_totals  ? (end - next) / FOLD_WINDOW
                               : has_windows ? FOLD_WINDOW - within
                                             : end - next;
        const T *terms = takes_totals ? window_totals + uint64_t(window) * columns
                                      : static_cast<const T *>(s.values) + uint64_t(next) * columns;
        total = fold_chains(fold, total, terms + at.word, count, columns);
        next += takes_totals ? count * FOLD_WINDOW : count;
    }
    if (is_head)
        *target = total;
}

struct segment_launch {
    const cleave_call *call;
    const index_params &p;
    const sorted_segment &s;
    void *window_totals;

    template <typename Fold>
    cleave_status by(Fold fold) const {
        using T = typename Fold::element;
        const int64_t columns = p.row_bytes / sizeof(T);
        const auto grid = [&](int64_t rows) {
            return dim3(unsigned(ceil_div(rows * columns, BLOCK)));
        };
        T *totals = Fold::HAS_WINDOWS ? static_cast<T *>(window_totals) : nullptr;
        if constexpr (Fold::HAS_WINDOWS)
            CLEAVE_TRY(cleave_cuda_launch(call, fold_windows<Fold, T>,
                                          grid(totals ? s.count / FOLD_WINDOW : 0), dim3(BLOCK),
                                          fold, s, uint32_t(columns), totals));
        return cleave_cuda_launch(call, fold_runs<Fold, T>, grid(s.count), dim3(BLOCK), fold, s,
                                  uint32_t(columns), static_cast<const T *>(totals));
    }

    template <typename T>
    cleave_status by_rule() const {
        any_element identity = {};
        folder<T> fold = {p.fold, {}};
        element_set_identity(p.fold, &identity);
        memcpy(&fold.start, &identity, sizeof fold.start);
        return by(fold);
    }
};

cleave_status fold_by_size(const segment_launch &l) {
    if (l.p.fold.type == NUMBER_COMPLEX64)
        return l.by_rule<complex64>();
    switch (number_size(l.p.fold.type)) {
    case 1:
        return l.by_rule<uint8_t>();
    case 2:
        return l.by_rule<uint16_t>();
    case 4:
        return l.by_rule<uint32_t>();
    case 8:
        return l.by_rule<uint64_t>();
    default:
        return l.by_rule<complex128>();
    }
}

} // namespace

/* Signed integers add as unsigned ones do, and a complex sum is two columns. Sums of short integers
 * are rare, and go the way of the other operators. */
cleave_status fold_segment(const cleave_call *call, const sorted_segment &s, void *window_totals) {
    const segment_launch l = {call, *static_cast<const index_params *>(call->params), s,
                              window_totals};
    switch (l.p.fold.op == CLEAVE_SUM ? number_unsigned(l.p.fold.type) : NUMBER_NONE) {
    case NUMBER_UINT32:
        return l.by(adder<uint32_t, NUMBER_UINT32>());
    case NUMBER_UINT64:
        return l.by(adder<uint64_t, NUMBER_UINT64>());
    case NUMBER_FLOAT16:
        return l.by(adder<uint16_t, NUMBER_FLOAT16>());
    case NUMBER_BFLOAT16:
        return l.by(adder<uint16_t, NUMBER_BFLOAT16>());
    case NUMBER_FLOAT32:
    case NUMBER_COMPLEX64:
        return l.by(adder<float, NUMBER_FLOAT32>());
    case NUMBER_FLOAT64:
    case NUMBER_COMPLEX128:
        return l.by(adder<double, NUMBER_FLOAT64>());
    default:
        return fold_by_size(l);
    }
}
