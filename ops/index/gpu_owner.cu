/* A shard's part among peers: moving its rows to or from the chunks' GPUs. Only its own memory is
 * used at random; a peer's is read and written in runs. */
#include "ops/index/owner.cuh"

namespace {

constexpr int CACHE_BITS = 10;

struct shard_rows {
    void *data, *values[MOST_PEER_RANGES];
    uint32_t words;
    bool uses_origins; /* the values are in the indices' order, not in tile order */
};

/* A scatter writes nothing if any chunk has a bad index. The whole block must call this. */
__device__ bool has_bad_index(const shard_walk &w) {
    return __syncthreads_or(threadIdx.x < w.chunk_count &&
                            w.chunks[threadIdx.x].survey->bad_low != 0);
}

template <typename Word>
__device__ void locate_values(const shard_walk &w, const shard_rows &r, const tile_slice &s,
                              const word_batch &b, Word *(&values)[BATCH]) {
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        uint32_t row = b.entries[k];
        if (r.uses_origins && row >= s.begin && row < s.end)
            row = s.first + w.chunks[s.chunk].origins[row];
        values[k] = static_cast<Word *>(r.values[s.chunk]) + uint64_t(row) * r.words + b.columns[k];
    }
}

template <typename Word>
__global__ void __launch_bounds__(BLOCK)
    move_entries(const __grid_constant__ shard_walk w, const __grid_constant__ shard_rows r,
                 bool gathers) {
    if (!gathers && has_bad_index(w))
        return;
    each_slice(w, [&](const tile_slice &s) {
        each_batch(w, s, r.words, [&](const word_batch &b) {
            Word *values[BATCH], *targets[BATCH], held[BATCH];
            locate_values(w, r, s, b, values);
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                Word *own =
                    static_cast<Word *>(r.data) + uint64_t(b.offsets[k]) * r.words + b.columns[k];
                targets[k] = gathers ? values[k] : own;
                if (b.offsets[k] != DROPPED)
                    held[k] = *(gathers ? own : values[k]);
            }
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (b.offsets[k] != DROPPED)
                    *targets[k] = held[k];
        });
    });
}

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

/* Atomics on one address are slow. So a warp first adds up its duplicates, and a block keeps the
 * sums of the first elements that it meets, among which the frequent ones are likely to be. */
template <typename Word>
__global__ void __launch_bounds__(BLOCK)
    add_entries(const __grid_constant__ shard_walk w, const __grid_constant__ shard_rows r) {
    constexpr unsigned long long NONE = UINT64_MAX;
    __shared__ unsigned long long cached[1 << CACHE_BITS];
    __shared__ Word sums[1 << CACHE_BITS];
    Word *data = static_cast<Word *>(r.data);
    for (int i = threadIdx.x; i < 1 << CACHE_BITS; i += BLOCK) {
        cached[i] = NONE;
        sums[i] = 0;
    }
    if (has_bad_index(w))
        return;
    each_slice(w, [&](const tile_slice &s) {
        each_batch(w, s, r.words, [&](const word_batch &b) {
            Word *values[BATCH], terms[BATCH];
            locate_values(w, r, s, b, values);
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                terms[k] = b.offsets[k] != DROPPED ? *values[k] : 0;
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                const unsigned long long element =
                    b.offsets[k] != DROPPED ? uint64_t(b.offsets[k]) * r.words + b.columns[k]
                                            : NONE;
                const unsigned companions = __match_any_sync(ALL_LANES, element);
                const Word sum = sum_onwards(terms[k], element != NONE ? companions : 0);
                if (element == NONE || lanes_before(companions) > 0)
                    continue;
                const uint32_t slot = uint32_t(element) % (1 << CACHE_BITS);
                unsigned long long holder = cached[slot];
                if (holder == NONE)
                    holder = atomicCAS(&cached[slot], NONE, element);
                if (holder == NONE || holder == element)
                    atomicAdd(&sums[slot], sum);
                else
                    atomicAdd(&data[element], sum);
            }
        });
    });
    __syncthreads();
    for (int i = threadIdx.x; i < 1 << CACHE_BITS; i += BLOCK)
        if (cached[i] != NONE)
            atomicAdd(&data[cached[i]], sums[i]);
}

/* Calls launch(call on its GPU, grid, walk, rows) for each shard. */
template <typename Launch>
cleave_status on_each_shard(const cleave_call *call, int64_t word_size, Launch launch) {
    const peer_params &p = peer_params_of(call);
    const int64_t row_bytes = p.index.row_bytes;
    shard_rows r = {nullptr,
                    {},
                    uint32_t(row_bytes / word_size),
                    p.shard_count > 1 && !travels_in_tile_order(row_bytes, p.shard_count)};
    for (int c = 0; c < p.chunk_count; c++)
        r.values[c] = call->args[p.chunk_count + c].data;
    shard_walk w = walk_of(call, r.words);
    for (int shard = 0; shard < p.shard_count; shard++) {
        const int data = 2 * p.chunk_count + shard;
        w.shard = uint32_t(shard);
        r.data = call->args[data].data;
        cleave_call there;
        CLEAVE_TRY(gpu_call_beside(call, data, &there));
        CLEAVE_TRY(launch(&there, grid_for(&there, w), w, r));
    }
    return CLEAVE_OK;
}

} // namespace

CUDA_VARIANT(peers_move_cuda) {
    const peer_params &p = peer_params_of(call);
    if (p.index.added_type != NUMBER_NONE) {
        const int64_t size = number_size(p.index.added_type);
        const auto kernel = size == 8 ? add_entries<unsigned long long> : add_entries<unsigned>;
        return on_each_shard(call, size,
                             [&](const cleave_call *there, dim3 grid, auto &w, auto &r) {
                                 return cleave_cuda_launch(there, kernel, grid, dim3(BLOCK), w, r);
                             });
    }
    uint64_t bits = uint64_t(p.index.row_bytes);
    for (int a = p.chunk_count; a < call->arg_count; a++)
        bits |= uintptr_t(call->args[a].data);
    return with_word(bits, [&](auto word) {
        const auto kernel = move_entries<decltype(word)>;
        return on_each_shard(
            call, sizeof word, [&](const cleave_call *there, dim3 grid, auto &w, auto &r) {
                return cleave_cuda_launch(there, kernel, grid, dim3(BLOCK), w, r, p.gathers);
            });
    });
}
