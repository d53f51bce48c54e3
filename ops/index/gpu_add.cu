/* Scatter-add of 32- and 64-bit integers among peers, by atomics, since their order is free. */
#include "ops/index/owner.cuh"

namespace {

constexpr int CACHED_SUMS = 1024;
constexpr unsigned long long NO_ELEMENT = UINT64_MAX;

/* Gives each lane the sum of its own term and those of the later lanes in `companions`. */
template <typename Word>
__device__ Word sum_onwards(Word term, unsigned companions) {
    int next = __ffs(int(companions & (~1u << lane_id()))) - 1;
    while (__any_sync(ALL_LANES, next >= 0)) {
        const Word more = __shfl_sync(ALL_LANES, term, next);
        const int after = __shfl_sync(ALL_LANES, next, next);
        term += next >= 0 ? more : 0;
        next = next >= 0 ? after : -1;
    }
    return term;
}

/* Atomics on one address of global memory are slow. So a block keeps, in shared memory, the sums of
 * the first elements that it meets, among which the frequent ones are likely to be. The sums are in
 * halves, because only 32-bit additions are native there. */
template <typename Word>
struct sum_cache {
    unsigned long long elements[CACHED_SUMS];
    uint32_t low[CACHED_SUMS], high[CACHED_SUMS];

    __device__ void open() {
        for (int slot = threadIdx.x; slot < CACHED_SUMS; slot += BLOCK) {
            elements[slot] = NO_ELEMENT;
            low[slot] = high[slot] = 0;
        }
        __syncthreads();
    }

    __device__ bool takes(unsigned long long element, Word term) {
        const uint32_t slot = uint32_t(element) % CACHED_SUMS;
        unsigned long long holder = elements[slot];
        if (holder == NO_ELEMENT)
            holder = atomicCAS(&elements[slot], NO_ELEMENT, element);
        if (holder != NO_ELEMENT && holder != element)
            return false;
        const uint32_t before = atomicAdd(&low[slot], uint32_t(term));
        if constexpr (sizeof(Word) == 8) {
            const uint32_t carried = uint32_t(term >> 32) + (before + uint32_t(term) < before);
            if (carried != 0)
                atomicAdd(&high[slot], carried);
        }
        return true;
    }

    /* The whole warp calls this. It adds up its own duplicates among what the cache refuses. */
    __device__ void add(Word *data, unsigned long long element, Word term) {
        const bool is_left = element != NO_ELEMENT && !takes(element, term);
        const unsigned left = __ballot_sync(ALL_LANES, is_left);
        if (left == 0)
            return;
        const unsigned companions = __match_any_sync(ALL_LANES, element) & left;
        const Word sum = sum_onwards(term, companions);
        if (is_left && lanes_before(companions) == 0)
            atomicAdd(&data[element], sum);
    }

    __device__ void close(Word *data) {
        __syncthreads();
        for (int slot = threadIdx.x; slot < CACHED_SUMS; slot += BLOCK)
            if (elements[slot] != NO_ELEMENT)
                atomicAdd(&data[elements[slot]], Word(uint64_t(high[slot]) << 32 | low[slot]));
    }
};

template <typename Word>
__global__ void __launch_bounds__(BLOCK, 4)
    add_entries(const __grid_constant__ shard_walk w, const __grid_constant__ shard_rows r) {
    __shared__ sum_cache<Word> cache;
    Word *data = static_cast<Word *>(r.data);
    if (has_bad_index(w))
        return;
    cache.open();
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
                cache.add(data, b.offsets[k] != DROPPED ? element : NO_ELEMENT, terms[k]);
            }
        });
    });
    cache.close(data);
}

template <typename Word>
__global__ void __launch_bounds__(BLOCK)
    tally_chunk(Word *tally, const Word *values, uint32_t words, index_array index, uint32_t count,
                chunk_survey *survey) {
    __shared__ sum_cache<Word> cache;
    cache.open();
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
            const bool adds = b.exists[k] && index.has(row);
            cache.add(tally, adds ? row * words + b.columns[k] : NO_ELEMENT, terms[k]);
        }
    }
    cache.close(tally);
}

/* The chunks' `values` are their tallies, of which the shard has `count` elements from `first`. */
template <typename Word>
__global__ void __launch_bounds__(BLOCK)
    add_tallies(const __grid_constant__ shard_walk w, const __grid_constant__ shard_rows r,
                int64_t first, int64_t count) {
    if (has_bad_index(w))
        return;
    CLEAVE_CUDA_EACH (i, count) {
        Word sum = static_cast<Word *>(r.data)[i];
        for (uint32_t chunk = 0; chunk < w.chunk_count; chunk++)
            sum += static_cast<const Word *>(r.values[chunk])[first + i];
        static_cast<Word *>(r.data)[i] = sum;
    }
}

template <typename Word>
cleave_status tally_as(const cleave_call *call) {
    const index_params &p = peer_params_of(call).index;
    const cleave_buffer &index = call->args[SPLIT_INDEX], &tally = call->args[TALLY_SUMS];
    const int64_t words = p.row_bytes / int64_t(sizeof(Word));
    auto *survey = data_of<chunk_survey>(call, SPLIT_ROUTE);
    CLEAVE_TRY(clear_bytes(call, survey, sizeof *survey));
    CLEAVE_TRY(clear_bytes(call, tally.data, tally.count));
    return cleave_cuda_launch(
        call, tally_chunk<Word>, few_waves(call, ceil_div(index.count * words, BATCH * BLOCK)),
        dim3(BLOCK), static_cast<Word *>(tally.data), data_of<const Word>(call, TALLY_VALUES),
        uint32_t(words), callers_indices(p, index), uint32_t(index.count), survey);
}

template <typename Word>
cleave_status add_as(const cleave_call *call) {
    const peer_params &p = peer_params_of(call);
    return on_each_shard(call, sizeof(Word), [&](const cleave_call *there, auto &w, auto &r) {
        if (!p.tallies)
            return cleave_cuda_launch(there, add_entries<Word>, grid_for(there, w), dim3(BLOCK), w,
                                      r);
        const int64_t first = p.shard_starts[w.shard] * r.words;
        const int64_t count = p.shard_starts[w.shard + 1] * r.words - first;
        return cleave_cuda_launch(there, add_tallies<Word>,
                                  few_waves(there, ceil_div(count, BLOCK)), dim3(BLOCK), w, r,
                                  first, count);
    });
}

bool is_wide(const cleave_call *call) {
    return number_size(peer_params_of(call).index.added_type) == 8;
}

} // namespace

CUDA_VARIANT(peers_tally_cuda) {
    return is_wide(call) ? tally_as<unsigned long long>(call) : tally_as<unsigned>(call);
}

CUDA_VARIANT(peers_add_cuda) {
    return is_wide(call) ? add_as<unsigned long long>(call) : add_as<unsigned>(call);
}
