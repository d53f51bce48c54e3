/* Folding 32- and 64-bit integers among peers, by atomics, since their order is free. */
#include "ops/index/owner.cuh"

#include <type_traits>

namespace {

constexpr int CACHED_TOTALS = 1024;
constexpr unsigned long long NO_ELEMENT = UINT64_MAX;

template <typename Word>
struct atomic_sum {
    using word = Word;

    __host__ __device__ Word identity() const {
        return 0;
    }

    __device__ Word operator()(Word a, Word b) const {
        return a + b;
    }

    __device__ void update(Word *total, Word term) const {
        atomicAdd(total, term);
    }

    /* Only 32-bit additions are native in shared memory. */
    __device__ void update_shared(Word *total, Word term) const {
        uint32_t *halves = reinterpret_cast<uint32_t *>(total);
        const uint32_t before = atomicAdd(&halves[0], uint32_t(term));
        if constexpr (sizeof(Word) == 8) {
            const uint32_t carried = uint32_t(term >> 32) + (before + uint32_t(term) < before);
            if (carried != 0)
                atomicAdd(&halves[1], carried);
        }
    }
};

/* Extremes and the bitwise operators. */
template <typename Word>
struct atomic_rule {
    using word = Word;
    using Signed = std::make_signed_t<Word>;
    cleave_reduction op;
    Word sign, start; /* the sign bit, if the type has one; and the identity */

    __host__ __device__ Word identity() const {
        return start;
    }

    __device__ Word operator()(Word a, Word b) const {
        if (is_extreme(op))
            return ((a ^ sign) < (b ^ sign)) == (op == CLEAVE_MIN) ? a : b;
        return op == CLEAVE_AND ? a & b : op == CLEAVE_OR ? a | b : a ^ b;
    }

    __device__ void update(Word *total, Word term) const {
        if (op == CLEAVE_MIN && sign)
            atomicMin(reinterpret_cast<Signed *>(total), Signed(term));
        else if (op == CLEAVE_MAX && sign)
            atomicMax(reinterpret_cast<Signed *>(total), Signed(term));
        else if (op == CLEAVE_MIN)
            atomicMin(total, term);
        else if (op == CLEAVE_MAX)
            atomicMax(total, term);
        else if (op == CLEAVE_AND)
            atomicAnd(total, term);
        else if (op == CLEAVE_OR)
            atomicOr(total, term);
        else
            atomicXor(total, term);
    }

    /* Totals move one way only, so a term that would not change an earlier one can be left out. */
    __device__ void update_shared(Word *total, Word term) const {
        const Word seen = *static_cast<volatile Word *>(total);
        if ((*this)(seen, term) != seen)
            update(total, term);
    }
};

/* Gives each lane the fold of its own term and those of the later lanes in `companions`. */
template <typename Fold, typename Word>
__device__ Word fold_onwards(Fold fold, Word term, unsigned companions) {
    int next = __ffs(int(companions & (~1u << lane_id()))) - 1;
    while (__any_sync(ALL_LANES, next >= 0)) {
        const Word more = __shfl_sync(ALL_LANES, term, next);
        const int after = __shfl_sync(ALL_LANES, next, next);
        term = fold(term, next >= 0 ? more : fold.identity());
        next = next >= 0 ? after : -1;
    }
    return term;
}

/* Atomics on one address of global memory are slow. So a block keeps, in shared memory, the totals
 * of the first elements that it meets, among which the frequent ones are likely to be. */
template <typename Fold, typename Word = typename Fold::word>
struct total_cache {
    unsigned long long elements[CACHED_TOTALS];
    Word totals[CACHED_TOTALS];

    __device__ void open(Fold fold) {
        for (int slot = threadIdx.x; slot < CACHED_TOTALS; slot += BLOCK) {
            elements[slot] = NO_ELEMENT;
            totals[slot] = fold.identity();
        }
        __syncthreads();
    }

    __device__ bool takes(Fold fold, unsigned long long element, Word term) {
        const uint32_t slot = uint32_t(element) % CACHED_TOTALS;
        unsigned long long holder = elements[slot];
        if (holder == NO_ELEMENT)
            holder = atomicCAS(&elements[slot], NO_ELEMENT, element);
        if (holder != NO_ELEMENT && holder != element)
            return false;
        fold.update_shared(&totals[slot], term);
        return true;
    }

    /* The whole warp calls this. It folds its own duplicates among what the cache refuses. */
    __device__ void put(Fold fold, Word *data, unsigned long long element, Word term) {
        const bool is_left = element != NO_ELEMENT && !takes(fold, element, term);
        const unsigned left = __ballot_sync(ALL_LANES, is_left);
        if (left == 0)
            return;
        const unsigned companions = __match_any_sync(ALL_LANES, element) & left;
        const Word total = fold_onwards(fold, term, companions);
        if (is_left && lanes_before(companions) == 0)
            fold.update(&data[element], total);
    }

    __device__ void close(Fold fold, Word *data) {
        __syncthreads();
        for (int slot = threadIdx.x; slot < CACHED_TOTALS; slot += BLOCK)
            if (elements[slot] != NO_ELEMENT)
                fold.update(&data[elements[slot]], totals[slot]);
    }
};

template <typename Fold, typename Word>
__global__ void __launch_bounds__(BLOCK, 4)
    fold_entries(Fold fold, const __grid_constant__ shard_walk w,
                 const __grid_constant__ shard_rows r) {
    __shared__ total_cache<Fold> cache;
    Word *data = static_cast<Word *>(r.data);
    if (has_bad_index(w))
        return;
    cache.open(fold);
    each_slice(w, [&](const tile_slice &s) {
        each_batch(w, s, r.words, [&](const word_batch &b) {
            Word *values[BATCH], terms[BATCH];
            locate_values(w, r, s, b, values);
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                terms[k] = b.offsets[k] != DROPPED ? *values[k] : 0;
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                const uint64_t element = uint64_t(b.offsets[k]) * r.words + b.columns[k];
                cache.put(fold, data, b.offsets[k] != DROPPED ? element : NO_ELEMENT, terms[k]);
            }
        });
    });
    cache.close(fold, data);
}

template <typename Fold, typename Word>
__global__ void __launch_bounds__(BLOCK)
    tally_chunk(Fold fold, Word *tally, const Word *values, uint32_t words, index_array index,
                uint32_t count, chunk_survey *survey) {
    __shared__ total_cache<Fold> cache;
    cache.open(fold);
    const int64_t total = int64_t(count) * words, stride = int64_t(gridDim.x) * BLOCK * BATCH;
    for (int64_t first = warp_id() * (BATCH * WARP); first < total; first += stride) {
        const row_batch b(first + lane_id(), count, words);
        int64_t indices[BATCH];
        Word terms[BATCH];
        index.load(b.positions, indices);
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            terms[k] = values[uint64_t(b.positions[k]) * words + b.columns[k]];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const uint64_t row = index.row_of(indices[k]);
            if (!index.has(row))
                note_bad_index(survey, b.positions[k], indices[k]);
            const bool counts = b.exists[k] && index.has(row);
            cache.put(fold, tally, counts ? row * words + b.columns[k] : NO_ELEMENT, terms[k]);
        }
    }
    cache.close(fold, tally);
}

/* The chunks' `values` are their tallies, of which the shard has `count` elements from `first`. */
template <typename Fold, typename Word>
__global__ void __launch_bounds__(BLOCK)
    fold_tallies(Fold fold, const __grid_constant__ shard_walk w,
                 const __grid_constant__ shard_rows r, int64_t first, int64_t count) {
    if (has_bad_index(w))
        return;
    CLEAVE_CUDA_EACH (i, count) {
        Word total = static_cast<Word *>(r.data)[i];
        for (uint32_t chunk = 0; chunk < w.chunk_count; chunk++)
            total = fold(total, static_cast<const Word *>(r.values[chunk])[first + i]);
        static_cast<Word *>(r.data)[i] = total;
    }
}

template <typename Word>
__global__ void fill_words(Word *words, int64_t count, Word value) {
    CLEAVE_CUDA_EACH (i, count)
        words[i] = value;
}

template <typename Fold, typename Word = typename Fold::word>
cleave_status tally_by(const cleave_call *call, Fold fold) {
    const index_params &p = peer_params_of(call).index;
    const cleave_buffer &index = call->args[SPLIT_INDEX];
    const int64_t words = p.row_bytes / int64_t(sizeof(Word)), total = p.rows * words;
    auto *survey = data_of<chunk_survey>(call, SPLIT_ROUTE);
    Word *tally = data_of<Word>(call, TALLY_TOTALS);
    CLEAVE_TRY(clear_bytes(call, survey, sizeof *survey));
    CLEAVE_TRY(fold.identity() == 0 ? clear_bytes(call, tally, p.rows * p.row_bytes)
                                    : cleave_cuda_each(call, fill_words<Word>, total, tally, total,
                                                       fold.identity()));
    return cleave_cuda_launch(call, tally_chunk<Fold, Word>,
                              few_waves(call, ceil_div(index.count * words, BATCH * BLOCK)),
                              dim3(BLOCK), fold, tally, data_of<const Word>(call, TALLY_VALUES),
                              uint32_t(words), callers_indices(p, index), uint32_t(index.count),
                              survey);
}

template <typename Fold, typename Word = typename Fold::word>
cleave_status fold_by(const cleave_call *call, Fold fold) {
    const peer_params &p = peer_params_of(call);
    return on_each_shard(call, sizeof(Word), [&](const cleave_call *there, auto &w, auto &r) {
        if (!p.tallies)
            return cleave_cuda_launch(there, fold_entries<Fold, Word>, grid_for(there, w),
                                      dim3(BLOCK), fold, w, r);
        const int64_t first = p.shard_starts[w.shard] * r.words;
        const int64_t count = p.shard_starts[w.shard + 1] * r.words - first;
        return cleave_cuda_launch(there, fold_tallies<Fold, Word>,
                                  few_waves(there, ceil_div(count, BLOCK)), dim3(BLOCK), fold, w, r,
                                  first, count);
    });
}

template <typename Word, typename Launch>
cleave_status with_operator_of(fold_rule rule, Launch launch) {
    if (rule.op == CLEAVE_SUM)
        return launch(atomic_sum<Word>());
    const bool is_signed = number_kind(rule.type) == CLEAVE_KIND_INT;
    atomic_rule<Word> fold = {rule.op, Word(Word(is_signed) << (8 * sizeof(Word) - 1)), 0};
    any_element identity = {};
    element_set_identity(rule, &identity);
    memcpy(&fold.start, &identity, sizeof fold.start);
    return launch(fold);
}

template <typename Launch>
cleave_status with_operator(const cleave_call *call, Launch launch) {
    const fold_rule rule = peer_params_of(call).index.fold;
    return number_size(rule.type) == 8 ? with_operator_of<unsigned long long>(rule, launch)
                                       : with_operator_of<unsigned>(rule, launch);
}

} // namespace

CUDA_VARIANT(peers_tally_cuda) {
    return with_operator(call, [&](auto fold) { return tally_by(call, fold); });
}

CUDA_VARIANT(peers_fold_cuda) {
    return with_operator(call, [&](auto fold) { return fold_by(call, fold); });
}
